"""Where the table lies in a sheet: its header, its rows, and what is only decoration."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

from steadfit._errors import SteadfitError, listed, rows_named
from steadfit._tables.dates import moment
from steadfit._tables.grid import Cell, Grid
from steadfit._tables.numerals import is_blank, numeral, text_of

# The header is among the first so many rows; so many more say which columns hold numbers.
_TOP, _SAMPLE = 60, 300
# A header is followed by so many rows of data. Export details are not.
_RUN = 3
# A total may differ by this share from the sum of the rounded cells above it.
_ROUNDED = 1e-3
_UNIT = (
    r"(?:[kMGTcdhmµμunp]?(?:m|g|s|l|L|N|J|W|Wh|V|A|Pa|Hz|mol|M|K|T|Ω|bar|cal|eV)|°[CF]?|"
    r"deg ?[CF]?|[CF%‰$€£1-]"
    r"|ha|t|min|sec|h|hrs?|hours?|d|days?|wks?|weeks?|yrs?|years?|in|ft|mi|lbs?|oz|gal|mph|mpg|hp"
    r"|psi|atm|rpm|pp[mb]|rad|dB|USD|EUR|GBP|counts?|units?|pcs)(?:\^?-?\d|[²³])?"
)
_UNITS = re.compile(rf"\(.*\)|\[.*\]|(?:in )?{_UNIT}(?:[/·* ]{_UNIT}){{0,4}}")
_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|sum|summe|gesamt)\b.{0,30}|.{1,40} total:?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?:mean|average|avg|median|min|max|minimum|maximum|sd|st\.? ?dev|std|count|n)[.:]?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"[#*]|```|(?:sources?|notes?|generated|exported)\b", re.IGNORECASE)


@dataclass
class Layout:
    headers: list[str]  # as typed
    names: list[str]  # distinct, and not blank
    rows: dict[int, list[Cell]]  # by the number that a spreadsheet shows
    asides: set[int] = field(default_factory=set)  # among them, those that are not data
    notes: list[str] = field(default_factory=list)


def _filled(row: list[Cell]) -> list[int]:
    return [place for place, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def _is_word(cell: Cell) -> bool:
    found = numeral(cell)
    is_plain = found is not None and not found.unit[:1].isalpha()  # "2nd" can name a column
    return not (is_plain or is_blank(cell, among_numbers=True) or moment(text_of(cell)))


class _Top:
    """The first rows of a sheet, among which is the header."""

    def __init__(self, rows: dict[int, list[Cell]]) -> None:
        self.rows, self.numbers = rows, list(rows)[:_TOP]
        sample = [rows[number] for number in list(rows)[:_SAMPLE]]
        sample = sample[len(sample) // 3 :]  # past most of any preamble
        self._width = sorted(len(_filled(row)) for row in sample)[len(sample) // 2]
        values, filled = Counter[int](), Counter[int]()
        for row in sample:
            present = [
                place for place in _filled(row) if not is_blank(row[place], among_numbers=True)
            ]
            filled.update(present)
            values.update(place for place in present if not _is_word(row[place]))
        self.numeric = {
            place for place in filled if 2 * values[place] >= filled[place] > 0 and values[place]
        }

    def is_full(self, number: int) -> bool:
        row = self.rows[number]
        is_comment = text_of(row[0]).startswith("#") and len(_filled(row)) != self._width
        return len(_filled(row)) >= max(min(2, self._width), self._width / 2) and not is_comment

    def words(self, number: int) -> tuple[int, int]:
        """In the columns of numbers: how many cells are words, and how many are filled."""
        row = self.rows[number]
        places = self.numeric.intersection(_filled(row))
        return sum(_is_word(row[place]) for place in places), len(places)

    def is_heading(self, number: int) -> bool:
        words, filled = self.words(number)
        return 2 * words > filled

    def is_units(self, number: int) -> bool:
        row = self.rows[number]
        cells = [text_of(row[place]).strip() for place in self.numeric.intersection(_filled(row))]
        units = sum(bool(_UNITS.fullmatch(cell)) for cell in cells)
        has_values = any(numeral(cell) and cell != "1" for cell in cells)
        return bool(self.words(number)[0]) and not has_values and 2 * units > len(cells)

    def header(self) -> int:
        full = [number for number in self.numbers if self.is_full(number)] or self.numbers
        for place, number in enumerate(full):
            following = full[place + 1 : place + 1 + _RUN]
            if not self.is_heading(number) or any(
                self._heads_rather(later, number) for later in following
            ):
                continue
            above = full[place - 1] if place and self.is_heading(full[place - 1]) else None
            if above != number - 1:
                return number
            wide = len(_filled(self.rows[number]))
            if self.is_units(number) and len(_filled(self.rows[number - 1])) >= wide:
                return number - 1
            if len(_filled(self.rows[number - 1])) >= wide > 2:
                raise SteadfitError(
                    f"rows {above} and {number} both look like its header. Name one with "
                    f"--header-row."
                )
            return number
        if self.numeric and not self.words(full[0])[0]:
            raise SteadfitError(
                f"it seems to have no header, since row {full[0]} holds numbers. Add a row of "
                f"names, "
                f"or pass --header-row {full[0]} if those are the names."
            )
        return full[0]

    def _heads_rather(self, later: int, number: int) -> bool:
        """A later heading takes over, unless it is one stray word in a row of data."""
        return self.is_heading(later) and (
            later == number + 1 or len(self.numeric) > 1 or later - 1 not in self.rows
        )


def find_layout(grid: Grid, header_row: int | None) -> Layout:
    rows = {number: row for number, row in enumerate(grid.rows, 1) if _filled(row)}
    if not rows:
        raise SteadfitError("it is empty.")
    if header_row is not None and header_row not in rows:
        raise SteadfitError(f"row {header_row} is empty, so it cannot be the header.")
    top = _Top(rows)
    header = header_row or (1 if grid.has_names else top.header())
    below = [number for number in rows if number > header]
    units = (
        []
        if grid.has_names
        else list(takewhile(top.is_heading if header_row else top.is_units, below[:1]))
    )
    body = {number: rows[number] for number in below[len(units) :]}
    if not body:
        raise SteadfitError(f"it has a header in row {header}, but no rows below it.")

    layout = _with_columns(rows[header], body, grid)
    dropped = {
        "above the header": [number for number in rows if number < header],
        "as units": units,
        "as empty": [number for number in range(header + 1, max(body)) if number not in rows],
    }
    for why, numbers in (dropped | _asides(layout, set(dropped["as empty"]))).items():
        if numbers:
            layout.notes.append(f"Skipped {rows_named(numbers)} {why}.")
            layout.asides.update(number for number in numbers if number in body)
    return layout


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _with_columns(header: list[Cell], body: dict[int, list[Cell]], grid: Grid) -> Layout:
    width = max(len(header), *map(len, body.values()))
    if grid.delimiter is not None:
        for number, row in body.items():
            if (
                len(row) > len(header)
                and _filled(row)[-1] >= len(header)
                and not _REMARK.match(text_of(row[0]))
            ):
                raise SteadfitError(
                    f"row {number} has {len(row)} cells, but the header has {len(header)}. "
                    f"Put any cell that contains {grid.delimiter!r} in quotation marks."
                )
        width = len(header)
    short = [number for number, row in body.items() if 1 < len(row) <= _filled(header)[-1]]
    if short and grid.delimiter == " ":
        raise SteadfitError(
            f"row {short[0]} lacks a cell, and spaces do not show which. Write NA there."
        )
    headers = [text_of(cell) for cell in header] + [""] * (width - len(header))
    padded = {
        number: row if len(row) == width else [*row, *[""] * width][:width]
        for number, row in body.items()
    }
    used = [
        p
        for p in range(width)
        if headers[p].strip() or any(text_of(row[p]).strip() for row in padded.values())
    ]
    if len(used) < width:
        padded = {number: [row[place] for place in used] for number, row in padded.items()}

    layout = Layout([headers[place] for place in used], [], padded)
    if empty := sorted(set(range(used[-1])) - set(used)):
        layout.notes.append(
            f"Skipped the empty column{'s' * (len(empty) > 1)} {listed(map(_letters, empty))}."
        )
    if short:
        layout.notes.append(
            f"Counted the cells missing at the end of {rows_named(short)} as blank."
        )
    typed, taken = {" ".join(each.split()) for each in headers}, set()
    for place in used:
        own = " ".join(headers[place].replace("\u200b", "").split())
        name, copy = own or f"column {_letters(place)}", 1
        while name in taken or (name != own and copy > 1 and name in typed):
            copy += 1
            name = f"{own or 'column'} ({copy})"
        if name != own:
            why = f"repeats the name {own!r}" if own else "has no name"
            layout.notes.append(f"Column {_letters(place)} {why}, and is called {name!r}.")
        taken.add(name)
        layout.names.append(name)
    return layout


def _asides(layout: Layout, empty: set[int]) -> dict[str, list[int]]:
    """Rows among the data that are not data."""
    rows, headers = layout.rows, [header.strip() for header in layout.headers]
    repeats = [
        n
        for n, row in rows.items()
        if text_of(row[0]).strip() == headers[0] and [text_of(c).strip() for c in row] == headers
    ]
    remarks: list[int] = []
    totals: list[int] = []
    numbers = list(rows)
    last_gap = max(empty, default=math.inf)
    while len(numbers) > 1:  # from the bottom up, until a row of data
        number, row = numbers[-1], rows[numbers[-1]]
        words = [
            (place, text_of(row[place]).strip()) for place in _filled(row) if _is_word(row[place])
        ]
        alone = len(words) == len(_filled(row)) <= len(row) / 2
        if words and len(row) > 1 and (_REMARK.match(words[0][1]) or number > last_gap) and alone:
            remarks.insert(0, number)
        elif (len(words) == 1 and _is_summary_label(*words[0], numbers, rows)) or _adds_up(
            row, [rows[n] for n in numbers[:-1]], least=2
        ):
            totals.insert(0, number)
        else:
            break
        numbers.pop()

    start = 0
    for place, number in enumerate(numbers):  # subtotals
        labels = (cell for cell in rows[number][:2] if isinstance(cell, str))
        if any(_TOTAL.fullmatch(label.strip()) for label in labels):
            if _adds_up(rows[number], [rows[n] for n in numbers[start:place]], least=1):
                totals.append(number)
            start = place + 1
    return {
        "as a repeat of the header": repeats,
        "as totals": sorted(totals),
        "as a remark": remarks,
    }


def _is_summary_label(
    place: int, word: str, numbers: list[int], rows: dict[int, list[Cell]]
) -> bool:
    """ "Average" is a level like any other if it occurs further up."""
    if not (_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word)):
        return False
    return all(text_of(rows[number][place]).strip() != word for number in numbers[:-1])


def _adds_up(row: list[Cell], above: list[list[Cell]], least: int) -> bool:
    """Whether the row holds the sums of those above in most of its numbers, and `least` or more."""
    own = {place: found for place in _filled(row) if (found := numeral(row[place]))}
    sums = 0
    for tried, (place, total) in enumerate(own.items() if len(above) >= 2 * least else ()):
        parts = list(filter(None, (numeral(earlier[place]) for earlier in above)))
        for mark, value in enumerate((total.with_point, total.with_comma)):
            addends = [addend for part in parts if (addend := part[:2][mark])]
            if value and len(addends) > 1 and math.isclose(value, sum(addends), rel_tol=_ROUNDED):
                sums += 1
                break
        if tried >= 2 and not sums:  # an ordinary row, so spare the other columns
            break
    return sums >= max(least, len(own) / 2)
