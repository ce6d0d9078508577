"""The folder of projects. Each is a folder that only its owner can read, saved as it changes.

It holds `project.json`, and files that are named by their content and so never change. A save
writes any new files first and then replaces `project.json` in one step, so a crash at any moment
leaves the project as it was before the last change, or after it.
"""

import io
import re
import secrets
import shutil
import threading
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from steadfit._app.project import File, Project, damaged, digest, parse_project
from steadfit._errors import SteadfitError
from steadfit._files import write_whole
from steadfit._model.model_file import read_model
from steadfit._tables.grid import MOST_BYTES

SUFFIX = ".steadfit"  # of a project that is packed into one file
_INDEX, _MOST_UNDONE = "project.json", 100
_ID = re.compile(r"[0-9a-f]{12}")
_ENDING = re.compile(r"(\.[a-z0-9]{1,8})?(\.gz)?\Z")


class Listing(NamedTuple):
    id: str
    changed: datetime
    project: Project | None
    fault: str = ""  # why there is no project


@dataclass
class _History:
    """The texts of a project's `project.json`, since this run first read it."""

    present: bytes
    past: deque[bytes] = field(default_factory=lambda: deque(maxlen=_MOST_UNDONE))
    future: deque[bytes] = field(default_factory=deque)


class Store:
    def __init__(self, root: Path) -> None:
        root.mkdir(0o700, parents=True, exist_ok=True)
        self.root = root.resolve()
        self.lock = threading.RLock()
        self._histories: dict[str, _History] = {}

    def has(self, id: str) -> bool:
        return bool(_ID.fullmatch(id)) and (self.root / id / _INDEX).is_file()

    def path(self, id: str, file: File) -> Path:
        return self.root / id / file.key

    def listings(self) -> list[Listing]:
        """The projects in the folder, the latest first."""
        found = []
        for id in filter(self.has, (each.name for each in self.root.iterdir())):
            index = self.root / id / _INDEX
            changed = datetime.fromtimestamp(index.stat().st_mtime)
            try:
                found.append(Listing(id, changed, parse_project(index.read_bytes())))
            except SteadfitError as error:
                found.append(Listing(id, changed, None, str(error)))
        return sorted(found, key=lambda each: each.changed, reverse=True)

    @contextmanager
    def new_folder(self) -> Iterator[str]:
        """The id of a folder for a project, which is removed again if the work in it fails."""
        id = secrets.token_hex(6)
        (self.root / id).mkdir(0o700)
        try:
            yield id
        except BaseException:
            self.delete(id)
            raise

    def delete(self, id: str) -> None:
        with self.lock:
            self._histories.pop(id, None)
            shutil.rmtree(self.root / id)

    def add_file(self, id: str, name: str, content: bytes) -> File:
        """Save a copy. Of its name, only the ending reaches the disk."""
        ending = _ENDING.search(name.lower())
        file = File(name=name, key=digest(content) + (ending[0] if ending else ""))
        write_whole(self.path(id, file), content)
        return file

    def create(self, id: str, project: Project) -> None:
        with self.lock:
            self._histories[id] = _History(b"")
            self._write(id, _text(project))

    def load(self, id: str) -> Project:
        with self.lock:
            return parse_project(self._history(id).present)

    @contextmanager
    def editing(self, id: str, *, can_be_undone: bool = True) -> Iterator[Project]:
        """The project, which is saved afterwards unless that ends in an error."""
        with self.lock:
            history = self._history(id)
            project = parse_project(before := history.present)
            yield project
            if (text := _text(project)) != before:
                parse_project(text)  # what could not be opened again must never be saved
                if can_be_undone:
                    history.past.append(before)
                    history.future.clear()
                self._write(id, text)

    def steps(self, id: str) -> tuple[int, int]:
        """How many changes can be undone, and how many redone."""
        history = self._histories[id]
        return len(history.past), len(history.future)

    def undo(self, id: str, *, redo: bool = False) -> None:
        with self.lock:
            history = self._history(id)
            here, there = (history.future, history.past) if redo else (history.past, history.future)
            if here:
                there.append(history.present)
                self._write(id, here.pop())

    def _history(self, id: str) -> _History:
        """A project's undo history, which starts afresh if another run of the app has saved it."""
        text = (self.root / id / _INDEX).read_bytes()
        if id not in self._histories or self._histories[id].present != text:
            self._check(id, parse_project(text))
            self._histories[id] = _History(text)
        return self._histories[id]

    def _check(self, id: str, project: Project) -> None:
        for file in project.files():
            path = self.path(id, file)
            if not path.is_file() or not file.key.startswith(digest(path.read_bytes())):
                raise damaged(f"its copy of {file.name} is missing or has changed")
        for file in project.models():
            try:
                read_model(self.path(id, file))
            except SteadfitError as error:
                message = str(error).replace(str(self.path(id, file)), "A model in this project")
                raise SteadfitError(message) from error

    def _write(self, id: str, text: bytes) -> None:
        history = self._histories[id]
        write_whole(self.root / id / _INDEX, text)
        history.present = text
        wanted = b"".join([text, *history.past, *history.future])
        for path in (self.root / id).iterdir():
            if (
                re.match(r"[0-9a-f]{32}|\.steadfit-", path.name)
                and path.name.encode() not in wanted
            ):
                path.unlink(missing_ok=True)

    def packed(self, id: str) -> bytes:
        """The project as one file, to keep or to send."""
        content = io.BytesIO()
        with self.lock, zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in sorted({_INDEX, *(file.key for file in self.load(id).files())}):
                archive.writestr(name, (self.root / id / name).read_bytes())
        return content.getvalue()

    def unpack(self, id: str, content: bytes) -> None:
        """Unpack a project's file into its new folder. Only the files that it names are read."""
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(each.file_size for each in archive.infolist()) > MOST_BYTES:
                    raise damaged(f"it unpacks to more than {MOST_BYTES // 10**6} MB")
                project = parse_project(archive.read(_INDEX))
                for file in project.files():
                    write_whole(self.path(id, file), archive.read(file.key))
        except KeyError as error:
            raise damaged("one of its parts is missing") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise damaged("it cannot be unpacked") from error
        self._check(id, project)
        self.create(id, project)


def _text(project: Project) -> bytes:
    return project.model_dump_json(indent=1).encode()
