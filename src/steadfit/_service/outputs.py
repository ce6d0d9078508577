"""A result as the content of files. The report's libraries are slow to import, and load late."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import is_zipfile

import pandas as pd

from steadfit._errors import SteadfitError, listed, prefaced, refusal, unknown
from steadfit._export.form_text import to_form
from steadfit._export.formats import FORMATS
from steadfit._files import made_folder, write_together
from steadfit._model.levels_table import levels_table, subjects_table
from steadfit._model.model_file import SavedModel, model_text
from steadfit._model.result import Result
from steadfit._notes import Mention
from steadfit._options.table import Options
from steadfit._service import own_files
from steadfit._service.table_files import csv_file, promises_binary


@dataclass(frozen=True)
class ResultFile:
    """One of the files that `fit --out` writes."""

    name: str
    # From the result, and whether training rows may be shown. None where the result has none.
    content: Callable[[Result, bool], str | bytes | None]
    is_ours: Callable[[Path], bool]  # of a file that has this name already
    is_expected: Callable[[Options], bool] = lambda _: True  # as known before the fit


def _report(result: Result, _: bool) -> str:
    from steadfit._report.page import to_page

    return to_page(result)


def _workbook(result: Result, with_rows: bool) -> bytes:
    from steadfit._report.workbook import to_workbook

    return to_workbook(result, rows=with_rows)


def table_file(
    name: str,
    header: str,
    table: Callable[[Result], pd.DataFrame | None],
    is_expected: Callable[[Options], bool],
) -> ResultFile:
    """A CSV file, which is known for ours by a first line that matches the pattern `header`."""

    def content(result: Result, _: bool) -> str | None:
        return None if (frame := table(result)) is None else csv_file(frame)

    return ResultFile(name, content, partial(own_files.has_header, header), is_expected)


def _levels(result: Result) -> pd.DataFrame | None:
    estimates = result.model.estimates
    return levels_table(estimates) if estimates and estimates.levels else None


def _subjects(result: Result) -> pd.DataFrame | None:
    estimates = result.model.estimates
    if not (estimates and estimates.subjects) or result.rows is None:
        return None
    return subjects_table(estimates, result.rows)


def _source_weights(result: Result) -> pd.DataFrame | None:
    """A table of each source row's weight, numbered from 1 through all sources; or None."""
    weights = result.source_weights
    if weights is None or not len(weights):
        return None
    return pd.DataFrame({"row": range(1, len(weights) + 1), "weight": weights.round(4)})


RESULT_FILES = (
    ResultFile("model.json", lambda result, _: model_text(result.model), own_files.is_model),
    ResultFile("report.html", _report, own_files.is_report),
    ResultFile("formula.xlsx", _workbook, own_files.is_workbook),
    table_file("levels.csv", "level,rows,.*,rss,note", _levels, lambda x: x.by is not None),
    table_file("subjects.csv", "group,name,estimate", _subjects, lambda x: bool(x.random)),
    table_file("source_weights.csv", "row,weight", _source_weights, lambda x: bool(x.source)),
)


def result_files(folder: Path, options: Options) -> list[Path]:
    return [folder / file.name for file in RESULT_FILES if file.is_expected(options)]


def require_free_folder(folder: Path, options: Options) -> None:
    """Refuse a folder in which a fit with these options would replace a file of the user's."""
    for file in RESULT_FILES:
        if file.is_expected(options):
            require_ours(folder / file.name, file.is_ours)


def require_no_users_workbook(path: Path | None) -> None:
    """Refuse to replace a workbook that steadfit did not write. Text may be replaced."""
    if path is not None and (promises_binary(path) or (path.is_file() and is_zipfile(path))):
        require_ours(path, own_files.is_workbook)


def require_ours(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Refuse to replace a file that has content, unless steadfit wrote it."""
    # Resolved, because new/../report.html names that file once the folder has been made.
    found = path.resolve()
    if found.is_file() and found.stat().st_size and not is_ours(found):
        raise refusal(
            f"{path} exists, and is not as steadfit wrote it.",
            kind="user's file",
            remedy=("Write elsewhere, or replace it with ", Mention("force"), "."),
        )


def write_result(
    result: Result, folder: Path, *, with_rows: bool = False, force: bool = False
) -> list[str]:
    """Write the result's files, and return their names.

    One that cannot be made does not stop the others, so a faulty figure never costs the model.
    """
    contents, failures = {}, []
    for file in RESULT_FILES:
        try:
            if (content := file.content(result, with_rows)) is None:
                continue
            if not force:  # it may have appeared during the fit
                require_ours(folder / file.name, file.is_ours)
            contents[folder / file.name] = content
        except Exception as error:
            failures.append((file.name, error))
    with made_folder(folder):
        write_together(contents)
    written = [path.name for path in contents]
    if failures:
        _, cause = failures[0]
        others = f"Wrote {listed(written)} in {folder}, but could" if written else "Could"
        lost = listed(name for name, _ in failures)
        raise prefaced(cause, f"{others} not write {lost}: ") from cause
    return written


def exported(
    model: SavedModel, kind: str, dialect: str, *, bare: bool = False, features: bool = False
) -> str | bytes:
    if kind not in (kinds := [*FORMATS, "excel", "form"]):
        raise unknown("format", kind, kinds)
    if features and kind not in {"python", "sql"}:
        raise refusal(Mention("features"), f" is for python and sql, not {kind}.", kind="conflict")
    if kind == "excel":
        if bare:
            reason = f" is for {', '.join(FORMATS)}, and not for a workbook."
            raise refusal(Mention("bare"), reason, kind="conflict")
        return _workbook(Result(model), with_rows=False)
    if kind == "form":
        return to_form(model.equation) + "\n"
    equation = model.equation.bare() if bare else model.equation
    options = {"dialect": dialect} if kind == "sql" else {}
    text = FORMATS[kind](equation, **options, **({"features": True} if features else {}))
    return text.rstrip("\n") + "\n"


def constants_sheet(result: Result) -> bytes:
    """A workbook of the constants with their errors and intervals, for a paper's table."""
    from steadfit._report.constants_for_print import constants_workbook, printed_constants

    if result.model.estimates is None:
        raise SteadfitError("This model was saved without errors for its constants. Fit it again.")
    return constants_workbook(printed_constants(result))
