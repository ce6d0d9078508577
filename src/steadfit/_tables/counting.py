"""How often each of a column's cells occurs, in a memory that does not grow with the column."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import get_args

from steadfit._columns.cells import MOST_CODES
from steadfit._columns.dates import moment, period_start
from steadfit._columns.numerals import Cell, is_blank, is_starred, limit, numeral
from steadfit._columns.writing import Kind, is_standard
from steadfit._tables.rows import blocks

# So many different cells are counted each for itself.
_MOST_DISTINCT = 10_000
# Which digit stands where decides nothing about a column, unless it is a zero or opens a date.
_TO_ONES = str.maketrans("23456789", "11111111")
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.]", re.ASCII)


def count_cells(cells: Iterable[Cell]) -> Counter[Cell]:
    """Past many different cells, one stands for those that are written in the same style."""
    counts, examples = Counter[Cell](), defaultdict[Hashable, list[Cell]](list)
    for block in blocks(cells):
        for cell, count in Counter(block).items():
            if len(counts) >= _MOST_DISTINCT and cell not in counts:
                alike = examples[_style(cell)]
                if len(alike) <= MOST_CODES:  # more than could pass for a set of codes
                    alike.append(cell)
                cell = alike[-1]
            counts[cell] += count
    return counts


def _style(cell: Cell) -> Hashable:
    """All that a cell can show about how its column must be read."""
    if not isinstance(cell, str):
        has_zone = getattr(cell, "tzinfo", None) is not None
        return type(cell).__name__, cell == 0, not numeral(cell), has_zone
    style = _text_style(cell.translate(_TO_ONES))
    if date := _DAY_AND_MONTH.match(cell):
        first, second = int(date[1]), int(date[2])
        return style, first > 12, second > 12, first == second
    return style


@lru_cache(_MOST_DISTINCT)
def _text_style(text: str) -> Hashable:
    if bound := limit(text):
        return bound[0], _text_style(bound[1])
    standard = tuple(is_standard(text, kind) for kind in get_args(Kind))
    if number := numeral(text):
        marks = number.with_point is None, number.with_comma is None, number.is_ambiguous
        return standard, marks, number.unit, number.with_point == 0, "," in text
    if when := moment(text):
        return standard, when.is_date, when.has_zone, when.is_dotted
    return not period_start(text), is_blank(text, among_numbers=True), is_starred(text)
