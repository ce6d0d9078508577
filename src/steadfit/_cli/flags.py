"""Flags that several commands share, and the reading of values such as NAME=LOW..HIGH."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from typer import Argument, Option

from steadfit._errors import SteadfitError
from steadfit._service.typed_numbers import as_number

T = TypeVar("T")
Range: TypeAlias = tuple[float | None, float | None]

# Tells the value of --clip from a table's name, such as ../table.csv.
_RANGE = re.compile(r"[-+\d.eE]*\.\.[-+\d.eE]*")


def flag(value: str, meaning: str, **limits: Any) -> Any:
    return Option(metavar=value, help=meaning, **limits)


def column_flag(meaning: str) -> Any:
    return flag("COLUMN", f"{meaning} May be repeated.")


Names: TypeAlias = list[str] | None
TableFile = Annotated[
    Path,
    Argument(
        metavar="TABLE", help="CSV or other text, xlsx, xls, ods or Parquet; - is standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="The model.json that fit wrote.")]
OutFile = Annotated[Path | None, flag("FILE", "Write to this file, not to standard output.")]
Terms = Annotated[int | None, flag("N", "Use the ladder's formula of this size.")]
SheetName = Annotated[str | None, flag("NAME", "The workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, flag("NAME", "The text's encoding, such as latin2.")]
HeaderRow = Annotated[int | None, flag("N", "The row that names the columns.", min=1)]
DecimalMark = Annotated[str | None, flag("MARK", "What 1,234 and 1.234 take as the decimal mark.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date like 01/02/2024.")
]
Held = Annotated[Names, flag("NAME=VALUE", "Hold this column at this value. May be repeated.")]


def fields_of(kind: Any, flags: dict[str, Any], **others: Any) -> Any:
    """A dataclass, from the given flags that share its fields' names."""
    names = (each.name for each in fields(kind))
    return kind(**{name: flags[name] for name in names if flags.get(name) is not None}, **others)


def assignments(
    name: str, texts: Iterable[str] | None, read: Callable[[str, str], T]
) -> dict[str, T]:
    """From each NAME=VALUE that the flag `name` was given."""
    found = {}
    for text in texts or ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise SteadfitError(f"{name} takes NAME=VALUE, not {text!r}.")
        if key in found:
            raise SteadfitError(f"{name} gives {key} twice.")
        found[key] = read(f"{name} {key}", value)
    return found


def as_typed(_: str, text: str) -> str:
    return text


def as_range(what: str, text: str) -> Range:
    if text.count("..") != 1 or "..." in text:
        raise SteadfitError(f"{what} needs a range such as 0..1.5, 0.. or ..10, not {text!r}.")
    low, high = (as_number(what, end) if end.strip() else None for end in text.split(".."))
    return low, high


def as_number_or_range(what: str, text: str) -> float | Range:
    return as_range(what, text) if ".." in text else as_number(what, text)


def with_clip_range(arguments: list[str]) -> list[str]:
    """Typer has no flag whose value is optional, so --clip with a value becomes a hidden one."""
    return [
        word.replace("--clip", "--clip-range", 1)
        if word.startswith("--clip=") or (word == "--clip" and _RANGE.fullmatch(following))
        else word
        for word, following in zip(arguments, [*arguments[1:], ""], strict=False)
    ]
