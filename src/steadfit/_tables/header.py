"""Which of a sheet's first rows is its header."""

import re
from collections import Counter

from steadfit._errors import SteadfitError
from steadfit._tables.dates import moment
from steadfit._tables.grid import Cell, filled_places
from steadfit._tables.numerals import is_blank, numeral, text_of

# The header is among the first so many rows; so many more say which columns hold numbers.
_TOP, _SAMPLE = 60, 300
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
    found = numeral(cell)
    is_plain = found is not None and not found.unit[:1].isalpha()  # "2nd" can name a column
    return not (is_plain or is_blank(cell, among_numbers=True) or moment(text_of(cell)))


class Top:
    """The first rows of a sheet, among which is the header."""

    def __init__(self, rows: dict[int, list[Cell]]) -> None:
        self.rows, self.numbers = rows, list(rows)[:_TOP]
        sample = [rows[number] for number in list(rows)[:_SAMPLE]]
        sample = sample[len(sample) // 3 :]  # past most of any preamble
        self._width = sorted(len(filled_places(row)) for row in sample)[len(sample) // 2]
        values, filled = Counter[int](), Counter[int]()
        for row in sample:
            present = [p for p, cell in enumerate(row) if not is_blank(cell, among_numbers=True)]
            filled.update(present)
            values.update(place for place in present if not is_word(row[place]))
        self.numeric = {
            place for place in filled if 2 * values[place] >= filled[place] > 0 and values[place]
        }

    def is_full(self, number: int) -> bool:
        row = self.rows[number]
        is_comment = text_of(row[0]).startswith("#") and len(filled_places(row)) != self._width
        return (
            len(filled_places(row)) >= max(min(2, self._width), self._width / 2) and not is_comment
        )

    def words(self, number: int) -> tuple[int, int]:
        """In the columns of numbers: how many cells are words, and how many are filled."""
        row = self.rows[number]
        places = self.numeric.intersection(filled_places(row))
        return sum(is_word(row[place]) for place in places), len(places)

    def is_heading(self, number: int) -> bool:
        words, filled = self.words(number)
        return 2 * words > filled

    def is_units(self, number: int) -> bool:
        row = self.rows[number]
        cells = [
            text_of(row[place]).strip() for place in self.numeric.intersection(filled_places(row))
        ]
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
            wide = len(filled_places(self.rows[number]))
            if self.is_units(number) and len(filled_places(self.rows[number - 1])) >= wide:
                return number - 1
            if len(filled_places(self.rows[number - 1])) >= wide > 2:
                raise SteadfitError(
                    f"rows {above} and {number} both look like its header. "
                    "Name one with --header-row."
                )
            return number
        if self.numeric and not self.words(full[0])[0]:
            raise SteadfitError(
                f"it seems to have no header, since row {full[0]} holds numbers. "
                f"Add a row of names, or pass --header-row {full[0]} if those are the names."
            )
        return full[0]

    def _heads_rather(self, later: int, number: int) -> bool:
        """A later heading takes over, unless it is one stray word in a row of data."""
        return self.is_heading(later) and (
            later == number + 1 or len(self.numeric) > 1 or later - 1 not in self.rows
        )
