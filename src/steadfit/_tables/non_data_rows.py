"""Rows below the header that are not data: comments, remarks, totals and other tables."""

import re
from dataclasses import dataclass

import numpy as np

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import rows_named
from steadfit._tables.grid import filled_places
from steadfit._tables.header import is_hashed, is_word, numeric_places
from steadfit._tables.rows import SheetRows
from steadfit._tables.totals import find_totals

_REMARK = re.compile(r"[#*]|```|(?:sources?|notes?|generated|exported)\b", re.IGNORECASE)
# Among names, these are names too: a rank and a colour.
_HASHED_NAME = re.compile(r"#(?:\d+\b.*|[0-9a-f]{6})", re.IGNORECASE)
# So many rows show what the columns hold, and no fewer do.
_SAMPLE, _FEWEST = 100, 3


@dataclass(frozen=True)
class NonData:
    rows: dict[str, list[int]]  # their numbers, under the reason to skip them
    notes: list[str]


def find_non_data_rows(body: SheetRows, header: list[Cell]) -> NonData:
    rows, skipped = body, dict[str, list[int]]()

    def skip(why: str, numbers: list[int]) -> None:
        nonlocal rows
        skipped[why], rows = sorted([*skipped.get(why, []), *numbers]), rows.without(numbers)

    gaps = set(body.numbers[1:][np.diff(body.numbers) > 1].tolist())
    names = _texts(header)
    first = filled_places(header)[0]
    repeats = rows.where(
        first, lambda cell: text_of(cell).strip() == names[first], names[first][:1]
    )
    skip("as a repeat of the header", [n for n in repeats if _texts(rows[n]) == names])
    skip("as commented out with #", _comments(rows, len(names)))
    if len(header) > 1:
        skip("as a remark", _closing_remarks(rows, len(header), max(gaps, default=None)))
        if (end := _end_of_table(rows, gaps, len(names))) is not None:
            below = rows.numbers[rows.numbers >= end].tolist()
            # A row of totals is better called that.
            if set(below) - set(find_totals(rows, gaps).firm):
                skip(f"below the table, which ends at the empty row {end - 1}", below)
    totals = find_totals(rows, gaps)
    skip("as totals", totals.firm)
    notes = [
        f"Kept {rows_named([number])} as data. If it holds totals, delete it."
        for number in totals.doubtful
    ]
    return NonData(skipped, notes)


def _texts(row: list[Cell]) -> list[str]:
    """Up to the last that is filled."""
    return [text_of(cell).strip() for cell in row[: max(filled_places(row), default=-1) + 1]]


def _comments(rows: SheetRows, width: int) -> list[int]:
    hashed = rows.where(0, lambda cell: is_hashed([cell]), "#")
    if not hashed:
        return []
    others = rows.without(hashed).with_columns([0])
    if len(others) >= min(_FEWEST, len(hashed)) and numeric_places(others.first(_SAMPLE)):
        return hashed
    return [
        number
        for number in hashed
        if len(filled_places(rows[number])) == 1 < width
        or (len(hashed) < len(others) and not _HASHED_NAME.fullmatch(text_of(rows[number][0])))
    ]


def _closing_remarks(rows: SheetRows, width: int, last_gap: int | None) -> list[int]:
    remarks = []
    numeric = numeric_places(rows.first(_SAMPLE))
    for number in map(int, rows.numbers[:0:-1]):
        row, places = rows[number], filled_places(rows[number])
        is_apart = last_gap is not None and number >= last_gap
        opening = row[places[0]]
        is_marked = is_word(opening) and bool(_REMARK.match(text_of(opening).strip()))
        is_prose = all(is_word(row[place]) for place in places)
        if not (
            (is_prose and (is_marked or is_apart) and len(places) <= width / 2)
            or (is_marked and (places[0] in numeric or (is_prose and len(row) > width)))
            or (is_apart and places[0] >= width)
        ):
            break
        remarks.append(number)
    return remarks


def _end_of_table(rows: SheetRows, gaps: set[int], width: int) -> int | None:
    """The first row of something else. An empty row alone may only set groups apart."""
    numeric, always = set[int](), set[int]()

    def words(row: list[Cell]) -> list[str]:
        return [
            text_of(row[p]) for p in numeric.intersection(filled_places(row)) if is_word(row[p])
        ]

    def is_unlike(row: list[Cell], *, titled: bool) -> bool:
        places = filled_places(row)
        is_labelled = (
            places[0] in numeric and is_word(row[places[0]]) and places[0] <= min(always, default=0)
        )
        is_misshapen = places[-1] >= width or bool(always - set(places)) or bool(words(row))
        return is_labelled or (titled and is_misshapen)

    sampled = 0
    for place, number in enumerate(rows if gaps else ()):
        if number not in gaps or place < _FEWEST:
            continue
        if sampled < _SAMPLE:
            sampled, above = place, rows.first(min(place, _SAMPLE))
            numeric = numeric_places(above)
            always = set.intersection(*(set(filled_places(row)) for row in above))
        places = filled_places(opening := rows[number])
        titled = len(places) == 1 and is_word(opening[places[0]])
        if not (below := rows.take(slice(place + titled, place + _SAMPLE))):
            continue
        names = set(words(top := below.at(0)))
        is_headed = len(names) >= max(min(2, len(numeric)), 1) and all(
            is_word(top[p]) for p in filled_places(top)
        )
        # With one column of numbers, a word in it is more often a stray than a name.
        if is_headed and len(below) > 1 and (titled or len(names) > 1):
            return number
        if (titled or is_unlike(top, titled=False)) and 2 * sum(
            is_unlike(row, titled=titled) for row in below.values()
        ) > len(below):
            return number
    return None
