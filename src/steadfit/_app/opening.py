"""A new project from a file: a table, a saved model, or a project that was packed."""

from pathlib import PurePath

from steadfit._app.bench import Bench
from steadfit._app.changes import guess_columns
from steadfit._app.project import Choices, Fit, Project
from steadfit._app.store import SUFFIX
from steadfit._app.workspace import Workspace
from steadfit._errors import SteadfitError
from steadfit._notes import as_note
from steadfit._service.preview import preview
from steadfit._tables.formats import sheet_names
from steadfit._tables.table import Hints

_PASTED = "pasted.tsv"  # what the script calls pasted cells


def open_file(space: Workspace, name: str, content: bytes, choices: Choices | None = None) -> str:
    """Make a project from a file, and return its id. An unreadable file is refused."""
    store, path = space.store, PurePath(name)
    with store.new_folder() as id:
        if path.suffix.lower() == SUFFIX:
            store.unpack(id, content)
            return id
        file = store.add_file(id, name, content)
        fit = Fit(number=1, figures={"curve": {"residuals": ["on"]}})
        project = Project(name=path.stem, table=file, fits=[fit])
        bench = Bench(space, id, project, fit)
        try:
            if path.suffix.lower() == ".json":
                project.table, fit.saved_model = None, file
                _ = bench.result
            else:
                _guess_or_refuse(bench)
        except SteadfitError as error:
            raise SteadfitError(bench.remark(as_note(error).reworded(remedy=())).text) from error
        if name == _PASTED and "target" in fit.choices:
            project.name = fit.plotted
        fit.choices |= choices or {}
        store.create(id, project)
    return id


def _guess_or_refuse(bench: Bench) -> None:
    """Guess the table's columns, or refuse it unless another sheet or header row may mend it."""
    assert bench.project.table is not None
    if bench.preview is not None:
        guess_columns(bench)
        return
    path = bench.path(bench.project.table)
    try:
        preview(path, Hints())
    except SteadfitError as error:
        advised = {each.option for each in as_note(error).remedies}
        if "header_row" not in advised and len(sheet_names(path)) < 2:
            raise
