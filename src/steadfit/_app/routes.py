"""The app's addresses. Each names its project and its fit, so that tabs cannot cross."""

import io
from typing import Any

from flask import Blueprint, current_app, redirect, render_template, request, send_file, url_for
from pydantic import BaseModel

from steadfit._app import downloads
from steadfit._app.bench import Bench
from steadfit._app.changes import CHANGES, Change, ask
from steadfit._app.examples import EXAMPLES
from steadfit._app.opening import open_file
from steadfit._app.project import Project
from steadfit._app.screen import Screen
from steadfit._app.store import SUFFIX
from steadfit._app.workspace import Workspace
from steadfit._errors import SteadfitError
from steadfit._options.values import check_choice

routes = Blueprint("app", __name__)
_FIT = "/projects/<id>/<int:number>"
# In seconds. A form that is fitted within the first arrives with the screen, and shows no progress.
_PATIENCE, _PULSE = 1.5, 0.25


class _Changes(BaseModel):
    """All of a tab's changes that it has not yet seen arrive."""

    tab: str
    changes: list[Change]


def _space() -> Workspace:
    return current_app.config["WORKSPACE"]


def _existing(id: str) -> str:
    if not _space().store.has(id):
        raise SteadfitError("This project has been deleted.")
    return id


def _bench(id: str, number: int, project: Project | None = None) -> Bench:
    project = project or _space().store.load(_existing(id))
    if (fit := project.fit(number)) is None:
        raise SteadfitError(f"Fit {number} has been removed.")
    return Bench(_space(), id, project, fit)


def _upload() -> tuple[str, bytes]:
    if (upload := request.files.get("file")) is None or not upload.filename:
        raise SteadfitError("Choose a file first.")
    return upload.filename, upload.read()


def _attachment(name: str, content: str | bytes) -> Any:
    data = content.encode() if isinstance(content, str) else content
    return send_file(io.BytesIO(data), as_attachment=True, download_name=" ".join(name.split()))


@routes.get("/")
def start(message: str = "") -> str:
    store = _space().store
    return render_template("start.html", store=store, examples=EXAMPLES, message=message)


@routes.post("/projects")
def create() -> dict[str, str]:
    if name := request.form.get("example"):
        example = EXAMPLES[check_choice("example", name, EXAMPLES)]
        content = example.table().to_csv(index=False).encode()
        id = open_file(_space(), f"{name}.csv", content, example.choices)
    else:
        id = open_file(_space(), *_upload())
    return {"address": url_for(".screen", id=id, number=_space().store.load(id).fits[-1].number)}


@routes.post("/projects/<id>/delete")
def delete(id: str) -> dict[str, str]:
    _space().jobs.keep_only(id, ())
    _space().store.delete(_existing(id))
    return {}


@routes.get("/projects/<id>/file")
def packed(id: str) -> Any:
    store = _space().store
    return _attachment(store.load(_existing(id)).name + SUFFIX, store.packed(id))


@routes.get(_FIT)
def screen(id: str, number: int) -> Any:
    project = _space().store.load(_existing(id))
    if project.fit(number) is None:
        return redirect(url_for(".screen", id=id, number=project.fits[-1].number))
    bench = _bench(id, number, project)
    if job := bench.start():
        if job.done.wait(0 if bench.fit.is_search else _PATIENCE):
            bench = _bench(id, number)
        if job.done.is_set() and job.result is None:
            bench.blame(job.error, "form" * ("form" in bench.fit.choices))
    is_running = job is not None and bench.result is None and not bench.faults
    shown = Screen(bench)
    return render_template(
        "screen.html",
        bench=bench,
        screen=shown,
        picture=shown.easel.picture,
        job=job if is_running else None,
        panel=request.args.get("panel", ""),
        page=max(request.args.get("page", 1, type=int), 1),
    )


@routes.get(f"{_FIT}/progress")
def progress(id: str, number: int) -> dict[str, Any]:
    job = _space().jobs.find(id, _bench(id, number).fit.request)
    if job is None or job.done.wait(_PULSE):
        return {"is_done": True}
    stage = "Stopping" if job.stop.is_set() else job.stage
    return {"is_done": False, "stage": stage, "share": job.share, "best": job.best}


@routes.post("/projects/<id>/changes")
def change(id: str) -> dict[str, Any]:
    """Apply a tab's changes, and return the address of any fit that they added."""
    space, sent = _space(), _Changes.model_validate_json(request.data)
    with space.store.lock:
        before = {fit.number for fit in space.store.load(_existing(id)).fits}
        for each in sent.changes:
            if each.number > space.last_changes.get(sent.tab, 0):
                space.last_changes[sent.tab] = each.number
                _make(id, each)
        fits = space.store.load(id).fits
    space.jobs.keep_only(id, [fit.request for fit in fits if fit.is_asked])
    added = [fit.number for fit in fits if fit.number not in before]
    return {"address": url_for(".screen", id=id, number=added[-1])} if added else {}


def _make(id: str, change: Change) -> None:
    store = _space().store
    if change.do in ("undo", "redo"):
        store.undo(id, redo=change.do == "redo")
        return
    with store.editing(id) as project:
        bench = _bench(id, change.fit, project)
        plotted = bench.fit.plotted
        with bench.wording_refusals():
            CHANGES[check_choice("change", change.do, CHANGES)](bench, change)
        if project.name == plotted:  # as pasted cells are named, until the user names them
            project.name = bench.fit.plotted


@routes.post(f"{_FIT}/files")
def attach(id: str, number: int) -> dict[str, str]:
    """Add an uploaded file to a fit: as a source, a saved model's table, or a question's table."""
    store, part, (name, content) = _space().store, request.form["as"], _upload()
    with store.editing(_existing(id)) as project:
        bench, file = _bench(id, number, project), store.add_file(id, name, content)
        if part == "source":
            bench.fit.sources.append(file)
        elif part == "table" and bench.fit.saved_model:
            project.table, bench.fit.choices = file, {}
        else:
            fields = {key: text for key, text in request.form.items() if key != "as"}
            with bench.wording_refusals():
                ask(bench, Change(do="ask", fit=number, name=part, fields=fields), file)
    return {}


@routes.get(f"{_FIT}/downloads/<name>")
def download(id: str, number: int, name: str) -> Any:
    bench = _bench(id, number)
    if request.args.get("stamp") != bench.stamp:
        raise SteadfitError("This fit had changed, and is now shown as it is. Download it again.")
    with bench.wording_refusals():
        return _attachment(*downloads.download(bench, name, bare="bare" in request.args))
