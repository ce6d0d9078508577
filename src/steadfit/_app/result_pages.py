"""Exploring a fit, and taking it away. Its page is the report, with controls around it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, request

from steadfit._app.pages import download, go_to, show, workspace
from steadfit._app.table_pages import uploaded
from steadfit._app.workspace import Fit
from steadfit._errors import SteadfitError
from steadfit._model.model_file import model_text
from steadfit._model.result import Result
from steadfit._report.page import page_values, to_page
from steadfit._report.plots import Plots
from steadfit._report.printing import IMAGE_FORMATS, image_file
from steadfit._report.workbook import to_workbook
from steadfit._service.outputs import constants_sheet, exported
from steadfit._service.predicting import predict_file
from steadfit._service.questions import answer
from steadfit._service.saved_rows import with_rows
from steadfit._service.table_files import table_writer

pages = Blueprint("result", __name__)

# By file name: its words on the page, its format and its dialect.
_EXPORTS = {
    "formula.txt": ("Text", "text", ""),
    "formula.tex": ("LaTeX", "latex", ""),
    "formula.py": ("Python", "python", ""),
    "sqlite.sql": ("SQLite", "sql", "sqlite"),
    "postgres.sql": ("PostgreSQL", "sql", "postgres"),
    "duckdb.sql": ("DuckDB", "sql", "duckdb"),
    "form.txt": ("Form, to fit again", "form", ""),
}


def _fit(number: int) -> Fit:
    fits = workspace().fits
    return fits[number - 1] if 0 < number <= len(fits) else abort(404)


def _result(number: int) -> Result:
    """The result of that fit, with the number of terms that the request asks for."""
    found = _fit(number).result
    return replace(found, model=found.model.with_terms(request.args.get("terms", type=int)))


@pages.get("/fits/<int:number>")
def result(number: int) -> str:
    found, asked, answered = _result(number), request.args, []
    if "ask" in asked:
        held = {key[3:]: text for key, text in asked.items() if key.startswith("at:") and text}
        try:
            answered = answer(
                found.model, asked["ask"], asked.get("for", ""), asked.get("equals", ""), held
            )
        except SteadfitError as error:
            answered = [workspace().worded(error)]
    fit, terms = _fit(number), asked.get("terms", type=int)
    if terms not in fit.shown:
        fit.shown[terms] = page_values(found)
    return show(
        "result.html",
        **fit.shown[terms],
        fit=fit,
        here={"number": number, "terms": terms},
        doubtful=_doubtful_rows(found),
        exports=_EXPORTS,
        image_formats=IMAGE_FORMATS,
        answered=answered,
    )


def _doubtful_rows(found: Result) -> list[int]:
    """The rows that look mistyped, as a spreadsheet numbers them."""
    rows, ladder = found.rows, found.model.ladder
    if rows is None or ladder is None:
        return []
    labels = dict(zip(rows.positions.tolist(), rows.labels, strict=True))
    found = [labels[each] for each in ladder.chosen.assessment.suspect_rows if each in labels]
    # Among stacked targets, a label is one cell, and leaving out its row would lose the others.
    return [label for label in found if not isinstance(label, str)]


@pages.post("/fits/<int:number>/again")
def again(number: int) -> Any:
    """Back to that fit's choices; and, with a row to leave out, a new fit at once."""
    fit, space = _fit(number), workspace()
    space.open(fit.table or abort(404), fit.fields, fit.sources)
    if "row" not in request.form:
        return go_to("table.table")
    space.fields["skip-row"] = f"{fit.fields.get('skip-row', '')}\n{request.form['row']}".strip()
    space.start_fit()
    return go_to("table.progress")


@pages.post("/fits/<int:number>/rows")
def add_rows(number: int) -> Any:
    fit = _fit(number)
    fit.result = with_rows(fit.result.model, uploaded().path, workspace().hints(request.form))
    fit.shown.clear()
    return go_to(".result", number=number)


@pages.post("/fits/<int:number>/predict")
def predict(number: int) -> Any:
    model, notes = _result(number).model, list[str]()
    name = "predictions.csv" if request.form.get("as") == "csv" else "predictions.xlsx"
    space = workspace()
    table = predict_file(model, uploaded().path, space.hints(request.form), None, notes.append)
    saved = space.stored(name, table_writer(Path(name))(table))
    _fit(number).predictions = saved
    return show("predictions.html", number=number, table=table, notes=map(space.worded, notes))


@pages.get("/fits/<int:number>/files/<name>")
def file(number: int, name: str) -> Any:
    found, fit = _result(number), _fit(number)
    if name in _EXPORTS:
        return download(
            name, exported(found.model, *_EXPORTS[name][1:], bare="bare" in request.args)
        )
    if own := {"table": fit.table, "predictions": fit.predictions}.get(name):
        return download(Path(own.name).name, own.path.read_bytes())
    writers: dict[str, Callable[[], str | bytes]] = {
        "report.html": lambda: to_page(found),
        "formula.xlsx": lambda: to_workbook(found),
        "model.json": lambda: model_text(found.model),
        "constants.xlsx": lambda: constants_sheet(found),
    }
    return download(name, (writers.get(name) or abort(404))())


@pages.get("/fits/<int:number>/figures/<kind>.<any(svg, png, pdf):extension>")
def figure(number: int, kind: str, extension: str) -> Any:
    return download(
        f"{kind}.{extension}", image_file(Plots(_result(number)).figure(kind), extension)
    )
