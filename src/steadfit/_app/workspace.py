"""All that the user has opened, chosen and fitted. It lives here, so a reload loses nothing."""

import re
import shlex
import tempfile
import threading
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from steadfit._app.controls import READING, Fields, field_texts, fit_texts
from steadfit._errors import SteadfitError, SteadfitWarning
from steadfit._model.result import Result
from steadfit._notes import as_note
from steadfit._options.table import Options
from steadfit._options.typed import arguments, as_control, typed_options
from steadfit._progress import Monitor, Progress
from steadfit._service.fitting import fit_inputs
from steadfit._service.inputs import hints_of, read_inputs
from steadfit._service.preview import Preview, preview
from steadfit._service.script import python_script
from steadfit._tables.table import Hints

_SUFFIX = re.compile(r"(\.[a-zA-Z0-9]{1,8})?(\.gz)?$")


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


@dataclass(frozen=True)
class File:
    name: str  # as the user knows it
    path: Path  # of our copy


@dataclass
class Fit:
    result: Result
    name: str  # of its table, or of the model's file
    table: File | None = None
    fields: dict[str, str] = field(default_factory=dict)
    sources: tuple[File, ...] = ()
    command: str = ""  # empty for a saved model
    script: str = ""
    was_stopped: bool = False
    predictions: File | None = None  # the last that were asked for
    # What the page shows, by the number of terms that it was asked for.
    shown: dict[int | None, dict[str, Any]] = field(default_factory=dict)


@dataclass
class Job:
    stage: str = "Reading the table"
    share: float = 0.0
    best: str = ""
    stop: threading.Event = field(default_factory=threading.Event)
    is_done: bool = False
    fit: int | None = None  # its number, from 1
    error: str = "The fit failed unexpectedly. The terminal has the details."

    def hear(self, progress: Progress) -> None:
        self.stage, self.share, self.best = (
            progress.stage,
            progress.share,
            progress.best or self.best,
        )


class Workspace:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: list[File] = []
        self._previews: dict[tuple[File, Hints], Preview] = {}
        self.table: File | None = None
        self.sources: tuple[File, ...] = ()
        self.fields: dict[str, str] = {}
        self.fits: list[Fit] = []
        self.job: Job | None = None
        self.message = ""  # shown once

    def stored(self, name: str, content: str | bytes) -> File:
        """Save a copy of a file. Of its name, only the ending reaches the disk, for the format."""
        suffix = found[0] if (found := _SUFFIX.search(name)) else ""
        file = File(name, Path(tempfile.mkdtemp(dir=self._folder)) / f"table{suffix}")
        file.path.write_bytes(as_bytes(content))
        self._files.append(file)
        return file

    def worded(self, message: object) -> str:
        """A note or an error as the page shows it: with controls, and the user's names of files."""
        text: str = as_note(message).reworded(as_control)
        for file in self._files:
            text = text.replace(str(file.path), file.name)
        return text

    def open(self, table: File, fields: dict[str, str], sources: tuple[File, ...] = ()) -> None:
        self.table, self.fields, self.sources = table, dict(fields), sources

    def hints(self, fields: Fields) -> Hints:
        return hints_of(typed_options(field_texts(fields, READING)))

    def preview(self) -> Preview:
        if self.table is None:
            raise SteadfitError("Open a table first.")
        key = self.table, self.hints(self.fields)
        if key not in self._previews:
            self._previews = {key: preview(self.table.path, key[1])}
        return self._previews[key]

    def options(self) -> tuple[Options, str]:
        """What the fields ask for, and the command that asks for the same."""
        texts = fit_texts(self.fields, [column.name for column in self.preview().columns])
        texts = {**texts, "source": [each.name for each in self.sources]}
        assert self.table is not None
        name = f"./{self.table.name}" if self.table.name.startswith("-") else self.table.name
        copies = [each.path for each in self.sources]
        # One core gives the same formula as many, and leaves no worker to wait for or to end.
        options = replace(typed_options(texts), source=copies or None, n_jobs=1)
        return options, shlex.join(["steadfit", "fit", name, *arguments(texts)])

    @property
    def is_fitting(self) -> bool:
        return self.job is not None and not self.job.is_done

    def start_fit(self) -> None:
        if self.is_fitting:
            raise SteadfitError("A fit is running. Stop it, or wait for it, before the next.")
        (options, command), table, sources = self.options(), self.table, self.sources
        fields, job = dict(self.fields), Job()
        assert table is not None

        def work() -> None:
            try:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", SteadfitWarning)
                    inputs = read_inputs(table.path, options, lambda _: None)
                    result = fit_inputs(inputs, Monitor(job.hear, job.stop)).worded(as_control)
                notes = [
                    *result.table_notes,
                    *(w.message for w in caught if w.category is SteadfitWarning),
                ]
                result = replace(result, table_notes=list(dict.fromkeys(map(self.worded, notes))))
                script = python_script(inputs, [each.name for each in (table, *sources)])
                self.fits.append(
                    Fit(
                        result,
                        table.name,
                        table,
                        fields,
                        sources,
                        command,
                        script,
                        job.stop.is_set(),
                    )
                )
                job.fit = len(self.fits)
            except SteadfitError as error:
                job.error = self.worded(error)
            finally:
                job.is_done = True

        self.job = job
        threading.Thread(target=work, daemon=True).start()
