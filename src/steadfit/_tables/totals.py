"""Rows that sum up others. A name is not enough, since a dog may be called Max."""

import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import chain, takewhile
from typing import Any, NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.numerals import Cell, numeral, text_of, with_mark
from steadfit._tables.grid import filled_places
from steadfit._tables.header import is_word, numeric_places
from steadfit._tables.rows import SheetRows, packed_blocks

# A total may differ by this share from the sum of the rounded cells above it.
_ROUNDED = 1e-3
# A row within this share of the sum above it belongs to a series that doubles.
_DOUBLING = 0.1
# Among fewer rows, one is too often the sum of the others by chance.
_FEWEST_ADDENDS = 4
# A table closes with so many summaries at most; so many of its rows show what its columns hold.
_MOST_SUMMARIES, _SAMPLE = 12, 100

_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|sum|summe|gesamt)\b.{0,30}|.{1,40} total:?",
    re.IGNORECASE,
)
_Statistic = Callable[[Floats], Any]
_SPREADS: list[_Statistic] = [np.std, lambda x: np.std(x, ddof=min(1, len(x) - 1))]
_STATISTICS: dict[str, list[_Statistic]] = {
    "mean|average|avg": [np.mean],
    "median": [np.median],
    "min|minimum": [np.min],
    "max|maximum": [np.max],
    r"sd|st\.? ?dev|std": _SPREADS,
    r"sem?|std\.? ?err": [lambda x: _SPREADS[1](x) / math.sqrt(len(x))],
    "var|variance": [np.var, lambda x: _SPREADS[1](x) ** 2],
    "count|n": [len],
}


class Totals(NamedTuple):
    firm: list[int]
    doubtful: list[int]  # they look like totals, but nothing proves it


def find_totals(rows: SheetRows, gaps: set[int]) -> Totals:
    """`gaps` are the rows that follow an empty one."""
    last = rows.numbers[:0:-1][:_MOST_SUMMARIES].tolist()
    closing = list(takewhile(lambda number: _label(rows[number]), last))[::-1]
    found = Totals(_subtotals(rows), [])
    skipped = {*found.firm, *closing}
    data = rows.without(skipped)
    numeric = numeric_places(data.first(_SAMPLE))
    for number in closing:
        row, label = rows[number], _label(rows[number])
        if label is None or number in found.firm:
            continue
        # "Average" is a level like any other if it occurs further up.
        is_new = row[label.place] not in data.column(label.place)
        is_apart = label.place in numeric or (number in gaps and len(gaps) < len(rows) / 2)
        if (is_new and (is_apart or number - 1 in found.firm)) or _sums_up(row, label, data):
            found.firm.append(number)
            continue
        if is_new and label.is_total:
            found.doubtful.append(number)
        skipped.remove(number)
        data = rows.without(skipped)
    if not closing and len(data) > _FEWEST_ADDENDS and (proofs := _bare_sums(data)):
        (found.firm if proofs > 1 else found.doubtful).append(last[0])
    return Totals(sorted(found.firm), found.doubtful)


class _Label(NamedTuple):
    place: int
    statistics: list[_Statistic]
    is_total: bool = False


def _label(row: list[Cell]) -> _Label | None:
    for place in filled_places(row):
        word = text_of(row[place]).strip()
        if _TOTAL.fullmatch(word):
            return _Label(place, [np.sum], is_total=True)
        for names, statistics in _STATISTICS.items():
            if re.fullmatch(f"(?:{names})[.:]?", word, re.IGNORECASE):
                return _Label(place, statistics)
        if is_word(word):
            break
    return None


def _subtotals(rows: SheetRows) -> list[int]:
    def is_label(cell: Cell) -> object:
        return isinstance(cell, str) and _TOTAL.fullmatch(cell.strip())

    labelled = sorted({n for place in (0, 1) for n in rows.where(place, is_label, "tTsS")})
    start, proven = 0, []
    for number, place in zip(labelled, rows.numbers.searchsorted(labelled), strict=True):
        above = rows.take(slice(start, place))
        if _sums_up(rows[number], _Label(0, [np.sum], is_total=True), above):
            proven.append(number)
        start = place + 1
    # Where "Total" is a level, a few of its rows add up by chance.
    return proven if 2 * len(proven) >= len(labelled) else []


def _readings(row: list[Cell], above: SheetRows, place: int) -> Iterator[tuple[float, Floats]]:
    """A cell and the numbers above it, with each decimal mark."""
    if (own := numeral(row[place])) is None:
        return
    for value, mark in zip(own[:2], ".,", strict=True):
        if value is not None:
            parts = (with_mark(block, mark) for block in packed_blocks(above.column(place)))
            if len(values := np.fromiter(chain.from_iterable(parts), np.float64)):
                yield value, values


def _numbered(row: list[Cell]) -> list[int]:
    return [place for place in filled_places(row) if numeral(row[place])]


def _half_digit(value: float) -> float:
    return 0.5 * 10.0 ** min(0, int(Decimal(repr(value)).normalize().as_tuple().exponent))


def _sums_up(row: list[Cell], label: _Label, above: SheetRows) -> bool:
    """Whether the row's numbers are what its label says."""
    places = _numbered(row)
    with np.errstate(all="ignore"):
        hits = sum(
            any(
                math.isclose(value, statistic(values), rel_tol=_ROUNDED, abs_tol=_half_digit(value))
                for value, values in _readings(row, above, place)
                for statistic in label.statistics
                if value or not label.is_total
            )
            for place in places
        )
    # A row of totals often holds a mean or a rate as well.
    return hits > 0 if label.is_total else 2 * hits > len(places)


def _bare_sums(data: SheetRows) -> int:
    """How many independent signs there are that the last row, with no label, holds totals."""
    above, row = data.take(slice(-1)), data.at(-1)
    places, shapes, hits = _numbered(row), set(), 0
    for tried, place in enumerate(places):
        for value, values in _readings(row, above, place):
            slack = min(_ROUNDED * abs(value), _half_digit(value) * math.sqrt(len(values)))
            with np.errstate(all="ignore"):
                total, earlier = values.sum(), values[:-1].sum()
            if (
                value
                and np.count_nonzero(values) > 1
                and math.isclose(value, total, abs_tol=slack)
                and not math.isclose(values[-1], earlier, rel_tol=_DOUBLING)
            ):
                # Columns in proportion add up together, so they count once.
                shapes.add(tuple(round(part / value, 3) for part in values[:_SAMPLE].tolist()))
                hits += 1
                break
        if tried >= 2 and not hits:  # an ordinary row, so spare the other columns
            break
    if not hits or 2 * hits < len(places):
        return 0
    always = set.intersection(*(set(filled_places(earlier)) for earlier in above.first(_SAMPLE)))
    return len(shapes) + bool(always - set(filled_places(row)))
