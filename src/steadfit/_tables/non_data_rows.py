"""Rows below the header that are not data: comments, remarks, totals and other tables."""

import re
from dataclasses import dataclass

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import rows_named
from steadfit._tables.grid import filled_places
from steadfit._tables.header import is_hashed, is_word, numeric_places
from steadfit._tables.totals import find_totals

_REMARK = re.compile(r"[#*]|```|(?:sources?|notes?|generated|exported)\b", re.IGNORECASE)
# Among names, these are names too: a rank and a colour.
_HASHED_NAME = re.compile(r"#(?:\d+\b.*|[0-9a-f]{6})", re.IGNORECASE)
# So many rows show what the columns hold, and no fewer do.
_SAMPLE, _FEWEST = 100, 3

Rows = dict[int, list[Cell]]


@dataclass(frozen=True)
class NonData:
    rows: dict[str, list[int]]  # their numbers, under the reason to skip them
    notes: list[str]


def find_non_data_rows(body: Rows, header: list[Cell]) -> NonData:
    rows, skipped = dict(body), dict[str, list[int]]()

    def skip(why: str, numbers: list[int]) -> None:
        skipped[why] = sorted([*skipped.get(why, []), *numbers])
        for number in numbers:
            del rows[number]

    gaps = {number for number in list(body)[1:] if number - 1 not in body}
    names = _texts(header)
    first = filled_places(header)[0]
    repeats = [
        n
        for n, row in rows.items()
        if first < len(row) and text_of(row[first]).strip() == names[first]
    ]
    skip("as a repeat of the header", [n for n in repeats if _texts(rows[n]) == names])
    skip("as commented out with #", _comments(rows, len(names)))
    if len(header) > 1:
        skip("as a remark", _closing_remarks(rows, len(header), max(gaps, default=None)))
        if (end := _end_of_table(rows, gaps, len(names))) is not None:
            below = [number for number in rows if number >= end]
            # A row of totals is better called that.
            if set(below) - set(find_totals(_padded(rows, names), gaps).firm):
                skip(f"below the table, which ends at the empty row {end - 1}", below)
    totals = find_totals(_padded(rows, names), gaps)
    skip("as totals", totals.firm)
    notes = [
        f"Kept {rows_named([number])} as data. If it holds totals, delete it."
        for number in totals.doubtful
    ]
    return NonData(skipped, notes)


def _texts(row: list[Cell]) -> list[str]:
    """Up to the last that is filled."""
    return [text_of(cell).strip() for cell in row[: max(filled_places(row), default=-1) + 1]]


def _padded(rows: Rows, names: list[str]) -> Rows:
    return {
        n: r if len(r) >= len(names) else [*r, *[""] * (len(names) - len(r))]
        for n, r in rows.items()
    }


def _comments(rows: Rows, width: int) -> list[int]:
    hashed = [number for number, row in rows.items() if is_hashed(row)]
    if not hashed:
        return []
    others = [row[:1] for row in rows.values() if not is_hashed(row)]
    if len(others) >= min(_FEWEST, len(hashed)) and numeric_places(others[:_SAMPLE]):
        return hashed
    return [
        number
        for number in hashed
        if len(filled_places(rows[number])) == 1 < width
        or (len(hashed) < len(others) and not _HASHED_NAME.fullmatch(text_of(rows[number][0])))
    ]


def _closing_remarks(rows: Rows, width: int, last_gap: int | None) -> list[int]:
    remarks = []
    numeric = numeric_places(list(rows.values())[:_SAMPLE])
    for number in list(rows)[:0:-1]:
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


def _end_of_table(rows: Rows, gaps: set[int], width: int) -> int | None:
    """The first row of something else. An empty row alone may only set groups apart."""
    numbers, table = list(rows), list(rows.values())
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
    for place, number in enumerate(numbers):
        if number not in gaps or place < _FEWEST:
            continue
        if sampled < _SAMPLE:
            sampled, above = place, table[: min(place, _SAMPLE)]
            numeric = numeric_places(above)
            always = set.intersection(*(set(filled_places(row)) for row in above))
        places = filled_places(table[place])
        titled = len(places) == 1 and is_word(table[place][places[0]])
        if not (below := table[place + titled : place + _SAMPLE]):
            continue
        names = set(words(below[0]))
        is_headed = len(names) >= max(min(2, len(numeric)), 1) and all(
            is_word(below[0][p]) for p in filled_places(below[0])
        )
        # With one column of numbers, a word in it is more often a stray than a name.
        if is_headed and len(below) > 1 and (titled or len(names) > 1):
            return number
        if (titled or is_unlike(below[0], titled=False)) and 2 * sum(
            is_unlike(row, titled=titled) for row in below
        ) > len(below):
            return number
    return None
