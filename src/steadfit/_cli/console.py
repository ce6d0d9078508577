"""Printing that works on any terminal."""

import codecs
import io
import os
import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

from steadfit._errors import SteadfitError
from steadfit._files import Content, as_file, write_whole
from steadfit._notes import as_note
from steadfit._options.typed import as_flag

_WIDEST = 100
_PLAIN = {
    "−": "-",
    "×": "*",
    "²": "^2",
    "³": "^3",
    "√": "sqrt ",
    "±": "+/-",
    "∞": "inf",
    "χ": "chi",
}


def _in_plain_letters(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letters = error.object[error.start : error.end]
    return "".join(_PLAIN.get(letter, ascii(letter)[1:-1]) for letter in letters), error.end


def use_forgiving_streams() -> None:
    """Where a terminal lacks a sign, print its ASCII spelling."""
    codecs.register_error("steadfit", _in_plain_letters)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="steadfit")


def wrapped(lines: list[str]) -> str:
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    fill = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False).fill
    return "\n".join(map(fill, lines))


def warn(message: object, preface: str = "") -> None:
    """Print a note, a warning or an error on standard error, with its options named as flags."""
    print(as_note(message).reworded(as_flag, preface=preface), file=sys.stderr)


def deliver(content: Content, out: Path | None) -> None:
    """Send a file's content, as UTF-8, to `out` or to standard output."""
    if out is not None:
        write_whole(out, content)
    elif isinstance(content, bytes):
        raise SteadfitError("A workbook cannot be printed. Name its file with --out formula.xlsx.")
    else:
        with as_file(content) as file:
            sys.stdout.flush()
            if sys.stdout.isatty():
                sys.stdout.writelines(line.decode() for line in file)
            else:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()


def refuse_to_overwrite(out: Path | None, *inputs: Path) -> None:
    """Refuse an `out` that is one of `inputs`, even through a link or as standard input."""
    # Resolved, because new/../table.csv names the table once the folder has been made.
    if out is None or not (out := out.resolve()).is_file():
        return
    for path in inputs:
        with suppress(OSError):  # reading the input will say what is wrong with it
            status = os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
            if os.path.samestat(status, out.stat()):
                name = out if str(path) == "-" else path
                raise SteadfitError(f"--out would overwrite the input {name}. Write elsewhere.")
