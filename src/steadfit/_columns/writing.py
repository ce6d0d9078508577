"""How a column was written in its file, and the spellings that `predict` and the exports take."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers
from steadfit._columns.dates import moment, period_start
from steadfit._expression.tree import Label

Kind: TypeAlias = Literal["plain", "percent", "date", "time"]

# These patterns mean the same in Python, PostgreSQL and DuckDB.
DECIMAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)"
NUMBER = f"{DECIMAL}([eE][-+]?[0-9]{{1,2}})?"
ISO_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_DATE = re.compile(rf"{ISO_DAY}([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?")
_PERCENTAGE = re.compile(f"{DECIMAL} ?%")
TRUTHS = {"false": 0.0, "true": 1.0}

_ATTRIBUTE = "steadfit"
# The key in a frame's `attrs` of the cells in its file's row of units, by column.
ROW_OF_UNITS = "steadfit units"


@dataclass(frozen=True)
class Writing:
    """How a file wrote a column. Percentages are held as shares, dates as years, times as hours."""

    kind: Kind = "plain"
    standard: bool = True  # False if some cells, such as 03/04/2024 or 1,5, need the file reader
    day_first: bool | None = None  # None where no date left that open
    local_clock: bool = False  # whether a date's offset is ignored; if not, it is converted to UTC
    minutes_first: bool = False  # whether 6:30 is minutes and seconds
    below: float = 0.0  # how far below its limit a cell such as <2 is taken to lie
    above: float = 0.0  # the same for >10

    def past_limits(self, values: Floats, sides: Integers) -> Floats:
        """Moves each limit's number to its side (−1 for `<`, 1 for `>`), at most halfway to 0."""
        steps = np.where(sides > 0, self.above, self.below)
        steps = np.where(sides * values < 0, np.minimum(steps, np.abs(values) / 2), steps)
        return values + sides * steps

    def with_limits(self, values: Floats, sides: Integers) -> Self:
        """Learns `below` and `above` from a column, where `values` has each limit's own number.

        The rows past a limit are taken to lie as far from it as that many rows just inside it do.
        A side with no such rows takes the other's distance.
        """
        exact = values[(sides == 0) & ~np.isnan(values)]

        def step(side: int) -> float:
            if not len(limits := values[sides == side]):
                return 0.0
            inside = side * (np.median(limits) - exact)
            nearest = np.sort(inside[inside > 0])[: len(limits)]
            return float(f"{nearest.mean():.2g}") if len(nearest) else 0.0

        below, above = step(-1), step(1)
        return replace(self, standard=False, below=below or above, above=above or below)

    def converted(self, cell: Label | None) -> Label | None:
        """The number that a standard cell of this kind stands for. Any other stays as it is."""
        text = cell.strip() if isinstance(cell, str) else ""
        utc = not self.local_clock
        if self.kind == "percent" and _PERCENTAGE.fullmatch(text):
            return float(text.rstrip(" %") + "e-2")
        if self.kind == "date" and re.match(ISO_DAY, text) and (found := moment(text, utc=utc)):
            return found.day_first
        if self.kind == "date" and (found := period_start(text)):
            return found.day_first
        return cell


PLAIN, DATES = Writing(), Writing("date", local_clock=True)


def is_standard(text: str, kind: Kind) -> bool:
    """Whether every export reads this cell of a column of numbers."""
    pattern = {"percent": _PERCENTAGE, "date": _ISO_DATE}.get(kind, NUMBER)
    return not text or bool(re.fullmatch(pattern, text))


def code_of(cell: Label) -> float | None:
    """The number that a database may store for it: 2 for "2" or "02", and 1 for "True"."""
    if not isinstance(cell, str):
        return float(cell)
    return float(cell) if re.fullmatch(NUMBER, cell.strip()) else TRUTHS.get(cell.lower())


def remember(frame: pd.DataFrame, writings: Mapping[str, Writing]) -> pd.DataFrame:
    """Record how the columns were written in the frame's `attrs`, as plain data."""
    for name, writing in writings.items():
        if writing != PLAIN:
            ends = None if writing.kind == "plain" else _ends(frame[name])
            frame.attrs.setdefault(_ATTRIBUTE, {})[name] = [asdict(writing), ends]
    return frame


def recall(frame: pd.DataFrame) -> dict[str, Writing]:
    """How the frame's columns were written. One that has left its range counts as plain."""

    def is_within(column: pd.Series, low: float, high: float) -> bool:
        return column.dtype == float and bool(column.dropna().between(low, high).all())

    return {
        name: Writing(**fields)
        for name, (fields, ends) in frame.attrs.get(_ATTRIBUTE, {}).items()
        if name in frame.columns and (ends is None or is_within(frame[name], *ends))
    }


def _ends(column: pd.Series) -> list[float]:
    return [float(column.min()), float(column.max())]
