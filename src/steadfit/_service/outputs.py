"""A result as the content of files. The report's libraries are slow to import, and load late."""

import csv
import io
from pathlib import Path

from steadfit._errors import unknown
from steadfit._export.formats import FORMATS
from steadfit._files import write_whole
from steadfit._model.model_file import SavedModel, model_text
from steadfit._model.result import Result
from steadfit._service.predicting import PredictedTable
from steadfit._tables.numerals import text_of


def exported(model: SavedModel, kind: str, dialect: str) -> str | bytes:
    if kind == "excel":
        from steadfit._report.workbook import to_workbook

        return to_workbook(Result(model))
    if kind not in FORMATS:
        raise unknown("format", kind, [*FORMATS, "excel"])
    return FORMATS[kind](model.equation, *[dialect] * (kind == "sql")).rstrip("\n") + "\n"


def write_result(result: Result, folder: Path) -> None:
    from steadfit._report.page import to_page
    from steadfit._report.workbook import to_workbook

    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "model.json", model_text(result.model))
    write_whole(folder / "report.html", to_page(result))
    write_whole(folder / "formula.xlsx", to_workbook(result))


def as_csv(table: PredictedTable) -> str:
    text = io.StringIO()
    rows = ([text_of(cell) for cell in row] for row in table.rows)
    csv.writer(text, lineterminator="\n").writerows([table.headers, *rows])
    return text.getvalue()
