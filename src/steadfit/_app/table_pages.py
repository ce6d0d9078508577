"""From opening a table to a running fit."""

from typing import Any

from flask import Blueprint, abort, request

from steadfit._app.controls import KNOWN, MORE, PARTS
from steadfit._app.examples import EXAMPLES
from steadfit._app.pages import go_to, show, workspace
from steadfit._app.workspace import File, Fit, Workspace
from steadfit._errors import SteadfitError
from steadfit._fitting.curves import CURVES
from steadfit._model.model_file import read_model
from steadfit._model.result import Result
from steadfit._service.preview import Preview, form_reading
from steadfit._tables.formats import sheet_names

pages = Blueprint("table", __name__)
_FAMILY_OFFERS = {
    "binomial": "This target looks like yes or no.",
    "poisson": "This target looks like a count.",
}


def uploaded(field: str = "file") -> File:
    upload = request.files.get(field)
    if upload is None or not upload.filename:
        raise SteadfitError("Choose a file first.")
    return workspace().stored(upload.filename, upload.read())


def open_file(space: Workspace, file: File) -> bool:
    """Whether it was a saved model, and not a table."""
    if is_model := file.path.suffix.lower() == ".json":
        space.fits.append(Fit(Result(read_model(file.path)), file.name))
    else:
        space.open(file, {})
    return is_model


@pages.get("/")
def start() -> str:
    return show("start.html", examples=EXAMPLES)


@pages.post("/open")
def open_upload() -> Any:
    if open_file(workspace(), uploaded()):
        return go_to("result.result", number=len(workspace().fits))
    return go_to(".table")


@pages.post("/paste")
def paste() -> Any:
    if not request.form["cells"].strip():
        raise SteadfitError("Paste some cells first, with the columns' names in the first row.")
    workspace().open(workspace().stored("pasted.tsv", request.form["cells"]), {})
    return go_to(".table")


@pages.post("/example")
def example() -> Any:
    name, space = request.form["name"], workspace()
    found = EXAMPLES.get(name) or abort(404)
    space.open(space.stored(f"{name}.csv", found.table().to_csv(index=False)), found.fields)
    return go_to(".table")


@pages.get("/table")
def table() -> Any:
    space, fault = workspace(), ""
    if space.table is None:
        return go_to(".start")
    try:
        preview = space.preview()
    except SteadfitError as error:
        preview, fault = Preview(), space.worded(error)
    names = sheet_names(space.table.path)
    sheets = {"": "As found", **{name: name for name in names}} if names else {}
    return show(
        "table.html",
        preview=preview,
        fault=fault,
        sheets=sheets,
        parts=PARTS,
        known=KNOWN,
        more=MORE,
        curves=CURVES,
    )


@pages.post("/table")
def choose() -> Any:
    space, action = workspace(), request.form.get("action")
    _keep_fields(space)
    if action == "fit":
        space.start_fit()
        return go_to(".progress")
    if action == "source":
        space.sources += (uploaded("source"),)
    elif action == "no source":
        space.sources = ()
    return go_to(".table")


@pages.post("/check")
def check() -> dict[str, Any]:
    """As the user types."""
    space = workspace()
    _keep_fields(space)
    found = {"form": "", "is_wrong": False, "family": "", "offer": ""}
    try:
        options, columns = space.options()[0], {c.name: c for c in space.preview().columns}
        if options.family is None and (family := columns[options.columns("target")[0]].family):
            found |= {"family": family, "offer": _FAMILY_OFFERS[family]}
        found["form"] = form_reading(options, list(columns))
    except SteadfitError as error:
        if space.fields.get("form", "").strip():
            found |= {"form": space.worded(error), "is_wrong": True}
    return found


def _keep_fields(space: Workspace) -> None:
    """Columns that a wrong reading hides keep their parts."""
    space.fields |= {name: value for name, value in request.form.items() if name != "action"}


@pages.get("/progress")
def progress() -> Any:
    space = workspace()
    if space.is_fitting:
        return show("progress.html")
    if space.job is not None and space.job.fit is not None:
        return go_to("result.result", number=space.job.fit)
    space.message = space.message if space.job is None else space.job.error
    return go_to(".table")


@pages.get("/progress.json")
def progress_now() -> dict[str, Any]:
    job = workspace().job or abort(404)
    stage = "Stopping" if job.stop.is_set() else job.stage
    return {"stage": stage, "share": job.share, "best": job.best, "is_done": job.is_done}


@pages.post("/stop")
def stop() -> Any:
    (workspace().job or abort(404)).stop.set()
    return go_to(".progress")
