"""A file's cells, row by row, before anything is made of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from steadfit._columns.cells import MOST_EXACT
from steadfit._columns.dates import DATE_TYPES, DAY_ZERO
from steadfit._columns.numerals import Cell
from steadfit._errors import SteadfitError
from steadfit._tables.rows import SheetRows

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 500_000_000, 5_000_000, 20_000, 50_000_000

# Stands for a formula with no value. Like a spreadsheet's errors, it is a blank to the layout.
UNCALCULATED = "#UNCALCULATED!"
_KEPT = (float, str, timedelta, *DATE_TYPES)


class Merge(NamedTuple):
    """Cells that a workbook shows as one: rows by their numbers, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        return f"{letters(self.left)}{self.top}:{letters(self.right)}{self.bottom}"


@dataclass
class Grid:
    rows: SheetRows  # those that are not empty
    delimiter: str | None = None  # None unless it is text
    notes: list[str] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    hidden: list[int] = field(default_factory=list)  # the numbers of rows that are not shown
    day_zero: datetime = DAY_ZERO
    # Only for a format that stores a name and a type for each column: those that hold categories.
    categories: set[str] | None = None


def letters(place: int) -> str:
    """A column's name in a spreadsheet."""
    return (letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def filled_places(row: list[Cell]) -> list[int]:
    return [place for place, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def is_filled(row: Iterable[Cell]) -> bool:
    for cell in row:  # noqa: SIM110 (a generator costs more than the usual single step)
        if not isinstance(cell, str) or cell.strip():
            return True
    return False


def put(row: list[Cell], place: int, cell: Cell) -> None:
    row.extend([""] * (place + 1 - len(row)))
    row[place] = cell


def as_cell(value: Any) -> Cell:
    """A truth value becomes a label, and so do the digits that a float cannot hold."""
    if isinstance(value, _KEPT):
        return value  # type: ignore[return-value]
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value) if abs(value) <= MOST_EXACT else str(value)
    if isinstance(value, time):
        return datetime.combine(date.min, value, tzinfo=None) - datetime.min
    return float(value) if hasattr(value, "as_integer_ratio") else str(value)


def check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise SteadfitError(f"it is larger than the limit of {MOST_BYTES // 10**6} MB unpacked.")


def check_size(rows: int, columns: int) -> None:
    if rows <= MOST_ROWS and columns <= MOST_COLUMNS and rows * columns <= MOST_CELLS:
        return  # at once, since each row of a text file comes through here
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise SteadfitError(f"it has more than the limit of {most:,} {what}.")
