"""Numbers as people write them: 1.234,5 and (12) and € 7 and 15%."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np

from steadfit._arrays import Floats

# What a file stores as a number, a date or a duration stays one. All else is text.
Cell: TypeAlias = str | float | date | timedelta
# Cells as one text, a line each, where that is possible. A pattern then tests them all in one call.
Packed: TypeAlias = str | Sequence[Cell]

# These mean "no value" in any column. The second set does so only among numbers, since "none"
# is a fair name for a category.
_BLANKS = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>"}
_BLANKS_AMONG_NUMBERS = re.compile(r"(?i:n/?a|n\.a\.|nan|null|none|nil|missing)|--|[-–—?.]")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-ZÀ-Ü/0]+[!?])")

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|(?:USD|EUR|GBP|CHF|JPY) ?)"
_NUMERAL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,400}[0-9])?\.?)(?:[eE](?P<exponent>[-+]?[0-9]{1,3}))?"
    r"(?P<trailing>-?) ?(?P<after>%|[€$£¥₹₩₽₺₪฿]|[°A-Za-zµμΩ][A-Za-zł/²³]{0,6}|)(?(open)\))"
)
_SAME_SIGNS = {
    **str.maketrans("−–\xa0\u202f\u2009’", "--   '"),
    **{full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)},
}
_WITH_MARK = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{2,3}})*[{other}' ][0-9]{{3}})"
        rf"(?:[{mark}]([0-9]*))?"
    )
    for mark, other in (".,", ",.")
}
# Most cells are this simple, and need none of the above. With a decimal comma, only those are
# numbers that have no point, or one that can mark thousands.
_SIMPLE = re.compile(r"-?[0-9]{1,30}+(?:\.[0-9]{1,30}+)?(?:e[-+][0-9]{2})?")
_SIMPLE_WHOLE = re.compile(r"-?(?:[0-9]++|[1-9][0-9]{0,2}\.[0-9]{3})(?:e[-+][0-9]{2})?")
_SIMPLE_WITH_COMMA = re.compile(r"-?[0-9]{1,30}+,(?:[0-9]{4,30}|[0-9]{1,2})")
_SIMPLE_LINES = re.compile(rf"(?:\n|{_SIMPLE.pattern}(?:\n|\Z))*+")
_WHOLE_LINE = re.compile(rf"^{_SIMPLE_WHOLE.pattern}$", re.MULTILINE)
_PLAIN = r"[-+]?+(?:[0-9]{1,200}+\.?+[0-9]*+|\.[0-9]++)(?:[eE](?:-[0-9]{3}|[-+]?[0-9]{1,2}))?+"
_PLAIN_LINES = re.compile(
    rf"(?:-?+[0-9]{{1,200}}+\.[0-9]++\n"  # the commonest first, for speed
    rf"|{_PLAIN}\n|(?:{'|'.join(sorted(_BLANKS))})\n)*+"
)
_PROVES_POINT = re.compile(r"\.(?![0-9]{3}(?:\n|$))|(?:^|\n)[-+]?(?:0|[0-9]{4,})?\.")
_LIMIT = re.compile(r"(?:(?P<below><=?|=<|[≤≦⩽])|>=?|=>|[≥≧⩾]) *(?P<number>.+)")


class Plain(NamedTuple):
    """What is known of a column that holds only blanks and numbers such as -1.5e3."""

    has_points: bool
    proves_point: bool  # whether one of those cannot mark thousands
    has_words: bool  # whether some blanks are written as NA or the like


class Numeral(NamedTuple):
    """Its value if the decimal mark is a point, and if it is a comma; None where it cannot be."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""  # a percent sign, a currency or the like

    @property
    def is_ambiguous(self) -> bool:
        return None not in (self.with_point, self.with_comma) and self.with_point != self.with_comma


def is_blank(cell: Cell, *, among_numbers: bool = False) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, float) and math.isnan(cell)
    text = cell.strip()
    if text in _BLANKS or (text.startswith("#") and _SPREADSHEET_ERROR.fullmatch(text)):
        return True
    patterns = _BLANKS_AMONG_NUMBERS, rf"{_CURRENCY} *-"
    return among_numbers and any(re.fullmatch(pattern, text) for pattern in patterns)


def numeral(cell: Cell) -> Numeral | None:
    if not isinstance(cell, str):
        return Numeral(cell, cell) if isinstance(cell, float) and math.isfinite(cell) else None
    if _SIMPLE.fullmatch(cell):
        is_whole = _SIMPLE_WHOLE.fullmatch(cell)
        return Numeral(float(cell), float(cell.replace(".", "")) if is_whole else None)
    if _SIMPLE_WITH_COMMA.fullmatch(cell):
        return Numeral(None, float(cell.replace(",", ".")))
    found = _NUMERAL.fullmatch(cell.strip().lstrip("'").translate(_SAME_SIGNS))
    if found is None:
        return None
    negative = bool(found["open"] or found["sign"] == "-" or found["inner"] or found["trailing"])
    exponent = int(found["exponent"] or 0) - 2 * (found["after"] == "%")
    values: list[float | None] = []
    for pattern in _WITH_MARK.values():
        parts = pattern.fullmatch(found["digits"])
        value = math.inf
        if parts:
            value = float(
                f"{'-' * negative}0{re.sub('[^0-9]', '', parts[1])}.{parts[2] or 0}e{exponent}"
            )
        values.append(value if math.isfinite(value) else None)
    if values == [None, None]:
        return None
    return Numeral(values[0], values[1], found["before"].strip() + found["after"])


def packed(cells: Sequence[Cell]) -> Packed:
    try:
        text = "\n".join(cells)  # type: ignore[arg-type]
    except TypeError:  # a workbook's numbers
        return cells
    return text if text.count("\n") == len(cells) - 1 else cells


def unpacked(cells: Packed) -> Sequence[Cell]:
    return cells.split("\n") if isinstance(cells, str) else cells


def as_plain(blocks: Iterable[Packed]) -> Plain | None:
    """None unless every cell of a column, given in blocks, is a plain number or a blank."""
    has_points = proves_point = has_words = False
    for text in blocks:
        if not isinstance(text, str):
            stored = (cell for cell in text if not isinstance(cell, str))
            if not all(isinstance(cell, float) and not math.isinf(cell) for cell in stored):
                return None
            text = packed(["", *(cell for cell in text if isinstance(cell, str))])
        if not (isinstance(text, str) and _PLAIN_LINES.fullmatch(text + "\n")):
            return None
        has_points = has_points or "." in text
        proves_point = proves_point or ("." in text and bool(_PROVES_POINT.search(text)))
        has_words = has_words or "n" in text or "N" in text
    return Plain(has_points, proves_point, has_words)


def plain_values(block: Packed) -> Floats:
    """The values of plain numbers, with NaN for a blank."""
    cells = unpacked(block)
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([math.nan if cell in _BLANKS else cell for cell in cells], float)


def with_mark(cells: Packed, mark: str) -> list[float]:
    """The numbers among the cells, if that is the decimal mark."""
    if isinstance(cells, str) and _SIMPLE_LINES.fullmatch(cells):
        if mark == ".":
            return list(map(float, cells.split()))
        return [float(cell.replace(".", "")) for cell in _WHOLE_LINE.findall(cells)]
    found = filter(None, map(numeral, unpacked(cells)))
    values = (each.with_point if mark == "." else each.with_comma for each in found)
    return [value for value in values if value is not None]


def limit(cell: Cell) -> tuple[int, str] | None:
    """For `<2`, −1 and "2". For `>2`, 1 and "2"."""
    found = isinstance(cell, str) and _LIMIT.fullmatch(cell.strip().translate(_SAME_SIGNS))
    if not found or numeral(found["number"]) is None:
        return None
    return -1 if found["below"] else 1, found["number"]


def is_starred(cell: Cell) -> bool:
    """Whether it is a number with a star after it, as Prism marks an excluded value."""
    return isinstance(cell, str) and cell.rstrip()[-1:] == "*" and bool(numeral(cell.rstrip("* ")))


def merge_as_floats(wholes: Collection[int]) -> bool:
    """Whether some of these distinct numbers are too long for a float to tell apart."""
    return len(set(map(float, wholes))) < len(wholes)


def text_of(cell: Cell | bool) -> str:
    if isinstance(cell, timedelta):
        minutes, rest = divmod(abs(cell), timedelta(minutes=1))
        seconds = f"{rest.total_seconds():09.6f}".rstrip("0").rstrip(".")
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
    if not isinstance(cell, float):
        return str(cell)
    return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
