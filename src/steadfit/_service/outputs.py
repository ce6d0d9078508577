"""A result as the content of files. The report's libraries are slow to import, and load late."""

from pathlib import Path

from steadfit._errors import SteadfitError, unknown
from steadfit._export.form_text import to_form
from steadfit._export.formats import FORMATS
from steadfit._files import made_folder, write_together
from steadfit._model.constants_table import caveat, constants_table
from steadfit._model.model_file import SavedModel, model_text
from steadfit._model.result import Result
from steadfit._service.predicting import PredictedTable
from steadfit._service.table_files import table_writer


def exported(model: SavedModel, kind: str, dialect: str, *, bare: bool = False) -> str | bytes:
    if kind == "excel":
        if bare:
            raise SteadfitError(f"--bare is for {', '.join(FORMATS)}, and not for a workbook.")
        from steadfit._report.workbook import to_workbook

        return to_workbook(Result(model))
    if kind == "form":
        return to_form(model.equation) + "\n"
    if kind not in FORMATS:
        raise unknown("format", kind, [*FORMATS, "excel", "form"])
    equation = model.equation.bare() if bare else model.equation
    return FORMATS[kind](equation, *[dialect] * (kind == "sql")).rstrip("\n") + "\n"


def result_files(folder: Path) -> list[Path]:
    return [folder / name for name in ("model.json", "report.html", "formula.xlsx")]


def write_result(result: Result, folder: Path) -> None:
    from steadfit._report.page import to_page
    from steadfit._report.workbook import to_workbook

    contents = model_text(result.model), to_page(result), to_workbook(result)
    with made_folder(folder):
        write_together(dict(zip(result_files(folder), contents, strict=True)))


def constants_sheet(model: SavedModel) -> str | bytes:
    """A workbook of the constants with their errors and intervals, for a paper's table."""
    if (estimates := model.sizes().chosen.estimates) is None:
        raise SteadfitError("This model was saved without errors for its constants. Fit it again.")
    table = constants_table(estimates).replace("", None).dropna(axis="columns", how="all")
    names = {"error": "standard error", "low": "95% low", "high": "95% high"}
    rows = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    rows += [
        [text, *[""] * (table.shape[1] - 1)]
        for text in ("", caveat(estimates))
        if caveat(estimates)
    ]
    return table_writer(Path("constants.xlsx"))(
        PredictedTable([names.get(name, name) for name in table], rows)
    )
