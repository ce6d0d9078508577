"""Writing files whole or not at all."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
# What is too large to hold comes as an open file, which is read from where it stands, and closed.
Content: TypeAlias = str | bytes | IO[bytes]


def as_file(content: Content) -> IO[bytes]:
    content = content.encode() if isinstance(content, str) else content
    return io.BytesIO(content) if isinstance(content, bytes) else content


def write_whole(path: PathLike, content: Content) -> None:
    """Replace `path` in one step, so that a failure leaves any old file as it was."""
    write_together({Path(path): content})


def write_together(files: Mapping[Path, Content]) -> None:
    """Write all the files, or leave them all as they were. A pipe or a device is written into."""
    streams = [path for path in files if path.exists() and not path.is_file()]
    with ExitStack() as scratch, ExitStack() as undo:
        contents = {path: scratch.enter_context(as_file(x)) for path, x in files.items()}
        drafts = {}
        for path in (path for path in contents if path not in streams):
            with _blaming(path):
                drafts[path] = scratch.enter_context(_beside(path))
                _write_draft(drafts[path], contents[path], path)
        for path in streams:
            with _blaming(path):
                _write(path, contents[path])
        while drafts:
            path, draft = drafts.popitem()
            destination, existed = path.resolve(), path.exists()
            with _blaming(path):
                if existed and drafts:  # a later one may yet fail, as when Excel has it open
                    old = scratch.enter_context(_beside(path))
                    _write_draft(old, as_file(path.read_bytes()), path)
                draft.replace(destination)
            if not existed:
                undo.callback(destination.unlink)
            elif drafts:
                undo.callback(old.replace, destination)
        undo.pop_all()


@contextmanager
def made_folder(folder: Path) -> Iterator[None]:
    """The folders that this makes are removed again if the work in them fails."""
    with ExitStack() as undo:
        for each in reversed([folder, *folder.parents]):
            if not each.exists():
                each.mkdir(exist_ok=True)
                undo.callback(each.rmdir)
        yield
        undo.pop_all()


def _write(path: Path, content: IO[bytes]) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)


def _write_draft(draft: Path, content: IO[bytes], replaced: Path) -> None:
    if not replaced.exists():
        _write(draft, content)
        return
    draft.touch(0o600)  # the old file may be private
    _write(draft, content)
    shutil.copymode(replaced, draft)


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A spare name in the same folder, since only there is renaming one step."""
    spare = path.resolve().with_name(f".steadfit-{secrets.token_hex(6)}")
    try:
        yield spare
    finally:
        if spare.exists():
            spare.unlink()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """An error names the user's file, and not our draft of it."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
