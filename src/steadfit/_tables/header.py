"""Which of a sheet's first rows is its header."""

import re
from collections import Counter
from itertools import islice, pairwise

from steadfit._columns.dates import moment
from steadfit._columns.numerals import Cell, is_blank, is_starred, limit, numeral, text_of
from steadfit._errors import refusal
from steadfit._notes import Mention
from steadfit._tables.grid import filled_places
from steadfit._tables.rows import SheetRows

# The header is among the first so many rows; so many more say which columns hold numbers.
_TOP, _SAMPLE = 100, 300
# A header is followed by so many rows of data. Export details are not.
_RUN = 3
_UNIT = (
    r"(?:[kMGTcdhmµμunp]?(?:m|g|s|l|L|N|J|W|Wh|V|A|Pa|Hz|mol|M|K|T|Ω|bar|cal|eV)|°[CF]?|"
    r"deg ?[CF]?|[CF%‰$€£1-]"
    r"|ha|t|min|sec|h|hrs?|hours?|d|days?|wks?|weeks?|yrs?|years?|in|ft|mi|lbs?|oz|gal|mph|mpg|hp"
    r"|psi|atm|rpm|pp[mb]|rad|dB|USD|EUR|GBP|counts?|units?|pcs)(?:\^?-?\d|[²³])?"
)
_UNITS = re.compile(rf"\(.*\)|\[.*\]|(?:in )?{_UNIT}(?:[/·* ]{_UNIT}){{0,4}}")


def is_word(cell: Cell) -> bool:
    found = numeral(bound[1] if (bound := limit(cell)) else cell)
    is_plain = found is not None and not found.unit[:1].isalpha()  # "2nd" can name a column
    return not (is_plain or is_blank(cell, among_numbers=True) or moment(cell) or is_starred(cell))


def is_hashed(row: list[Cell]) -> bool:
    """Whether it starts with #, as a comment does. A spreadsheet's #N/A does not count."""
    return isinstance(row[0], str) and row[0].lstrip().startswith("#") and not is_blank(row[0])


def numeric_places(rows: list[list[Cell]]) -> set[int]:
    """The columns that hold mostly numbers or dates."""
    values, filled = Counter[int](), Counter[int]()
    for row in rows:
        present = [p for p in filled_places(row) if not is_blank(row[p], among_numbers=True)]
        filled.update(present)
        values.update(place for place in present if not is_word(row[place]))
    return {place for place in values if 2 * values[place] >= filled[place]}


class Top:
    """The first rows of a sheet, among which is the header."""

    def __init__(self, rows: SheetRows, *, spaced: bool) -> None:
        self._spaced = spaced  # whether spaces separate the cells
        self.rows, self.numbers = rows, list(islice(rows, _TOP))
        sample = rows.first(_SAMPLE)
        sample = [row for row in sample if not is_hashed(row)] or sample
        sample = sample[len(sample) // 3 :]  # past most of any preamble
        self._width = sorted(len(filled_places(row)) for row in sample)[len(sample) // 2]
        self._lengths = {len(row) for row in sample}
        self.numeric = numeric_places(sample)

    def _filled(self, number: int) -> int:
        return len(filled_places(self.rows[number]))

    def names(self, number: int) -> list[Cell]:
        """The row as a header: NumPy and gnuplot write `# x y` above two columns."""
        row = self.rows[number]
        is_marked = self._spaced and row[0] == "#" and len(row) - 1 == self._width
        return row[1:] if is_marked else row

    def is_full(self, number: int) -> bool:
        is_wide = self._filled(number) >= max(min(2, self._width), self._width / 2)
        return is_wide and not self._is_comment(number)

    def _is_comment(self, number: int) -> bool:
        """A header may start with # too."""
        row, filled = self.rows[number], len(filled_places(self.names(number)))
        if not is_hashed(row):
            return False
        if text_of(row[0]).strip() == "#" and not self._spaced:
            return filled < self._width
        if filled < self._width or filled not in {self._width, *self._lengths}:
            return True
        above = [n for n in self.numbers if n < number and not is_hashed(self.rows[n])]
        below = [n for n in self.numbers if n > number and self._filled(n) >= self._width]
        beside = above[-1:] + below[:1]
        return any(
            self.is_heading(n) and not self.is_units(n) and self._filled(n) >= self._width
            for n in beside
        )

    def words(self, number: int) -> tuple[int, int]:
        """In the columns of numbers: how many cells are words, and how many are filled."""
        row = self.rows[number]
        places = self.numeric.intersection(filled_places(row))
        names = (is_word(row[p]) or (limit(row[p]) and self._opens(number, p)) for p in places)
        return sum(map(bool, names)), len(places)

    def _opens(self, number: int, place: int) -> bool:
        """At the head of a column, `<18` is its name, and further down a value."""
        above = (self.rows[n] for n in self.numbers if n < number)
        return not any(place in filled_places(row) and len(row) >= self._width for row in above)

    def is_heading(self, number: int) -> bool:
        words, filled = self.words(number)
        return 2 * words > filled

    def is_units(self, number: int) -> bool:
        row = self.rows[number]
        places = filled_places(row)
        if len(places) > 1 and all(text_of(row[place]).strip() == "-" for place in places):
            return True  # no column has a unit
        cells = [text_of(row[place]).strip("# \t") for place in self.numeric.intersection(places)]
        units = sum(bool(_UNITS.fullmatch(cell)) for cell in cells)
        has_values = any(numeral(cell) and cell != "1" for cell in cells)
        return bool(self.words(number)[0]) and not has_values and 2 * units > len(cells)

    def header(self) -> int:
        full = [number for number in self.numbers if self.is_full(number)] or self.numbers
        if self._width == 1 and not self.numeric:  # 150 kg is a word, but no name
            for number, below in pairwise(full):
                if any(map(numeral, self.rows[below])):
                    return number
        start = self._past_settings(full)
        for place, number in enumerate(full):
            following = full[place + 1 : place + 1 + _RUN]
            if (
                number < start
                or not self.is_heading(number)
                or any(self._heads_rather(later, number) for later in following)
            ):
                continue
            above = full[place - 1] if place and self.is_heading(full[place - 1]) else None
            if above != number - 1:
                return number
            wide = len(filled_places(self.rows[number]))
            if self.is_units(number) and len(filled_places(self.rows[number - 1])) >= wide:
                return number - 1
            if len(filled_places(self.rows[number - 1])) >= wide > 2:
                raise refusal(
                    f"rows {above} and {number} both look like its header.",
                    kind="header",
                    remedy=("Name one with ", Mention("header_row"), "."),
                )
            return number
        if self.numeric and not self.words(full[0])[0]:
            if self._spans_replicates(full[0] - 1):
                return full[0] - 1
            as_header = Mention("header_row", full[0])
            raise refusal(
                f"it seems to have no header, since row {full[0]} holds numbers.",
                kind="header",
                remedy=("Add a row of names, or use ", as_header, " if those are the names."),
            )
        return full[0]

    def _spans_replicates(self, number: int) -> bool:
        """Whether the row is a header with gaps, such as `Dose,Control,,,Treated,,`."""
        return (
            number in self.rows
            and self.is_heading(number)
            and filled_places(self.rows[number])[-1] > min(self.numeric)
            and not is_hashed(self.rows[number])
        )

    def _past_settings(self, full: list[int]) -> int:
        """The row of names that follows lines such as `Mode,ABS` and `Lower,500`, or else 0."""
        start = 0
        for place, number in enumerate(full):
            words, filled = self.words(number)
            is_wide = self._filled(number) >= self._width
            if is_wide and not words:
                break
            if place and is_wide and words == filled and not self.is_units(number):
                cells, earlier = self.rows[number], [self.rows[n] for n in full[:place]]
                is_widest = all(self._filled(n) < self._filled(number) for n in full[:place])
                is_apart = number - 1 not in self.rows and len(set(cells)) > words - 1 > 0
                if cells not in earlier and (is_widest or is_apart):
                    start = number
        return start

    def _heads_rather(self, later: int, number: int) -> bool:
        """A later heading takes over, unless it is one stray word in a row of data."""
        return self.is_heading(later) and (
            later == number + 1 or len(self.numeric) > 1 or later - 1 not in self.rows
        )
