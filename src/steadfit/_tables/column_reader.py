"""What a column's cells mean: numbers, dates or categories."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.cells import MOST_CODES
from steadfit._columns.dates import Moment, from_serial, moment, period_start
from steadfit._columns.numerals import Cell, Numeral, as_lines, is_blank, limit, numeral, text_of
from steadfit._columns.spelling import spelling_key
from steadfit._columns.writing import PLAIN, Kind, Writing, is_standard
from steadfit._errors import SteadfitError, listed, rows_named

# So few words are strays, however few the numerals. More than this share are not.
_FEW_STRAYS, _MOST_STRAY_SHARE = 2, 0.25
_SENTINELS = (-999.0, -9999.0, -99999.0, 9999.0, 99999.0)
# A column of such a name whose numbers all lie between 1954 and 2064, as a spreadsheet counts
# days, holds dates that have lost their format.
_DATE_NAME, _SERIALS = re.compile(r"(?<![a-z])date(?![a-z])", re.IGNORECASE), (20_000, 60_000)

_PLAIN = re.compile(r"[-+0-9.eE\n]*")
_PROVES_POINT = re.compile(r"\.(?![0-9]{3}(?:\n|$))|(?:^|\n)[-+]?(?:0|[0-9]{4,})?\.")


@dataclass(frozen=True)
class Conventions:
    """How a file writes what can be read in two ways; None where that is not known."""

    decimal: str | None = None
    day_first: bool | None = None
    point_by_default: bool = True  # whether 1.234 is a little over one, for want of other signs


class ColumnReader:
    def __init__(self, name: str, cells: Sequence[Cell], numbers: Sequence[int]) -> None:
        self.name, self._cells, self._numbers = name, cells, numbers
        self.notes: list[str] = []
        self.unread: dict[int, str] = {}  # by row number: words that were counted as blank
        self.written = PLAIN  # known once the column is read
        self._plain, self._plain_marks = _as_plain_numbers(cells)

    @cached_property
    def _counts(self) -> Counter[Cell]:
        counts = Counter(self._cells)
        return Counter(
            {cell: n for cell, n in counts.items() if not is_blank(cell, among_numbers=True)}
        )

    @cached_property
    def _numerals(self) -> dict[Cell, Numeral]:
        found = {cell: value for cell in self._counts if (value := numeral(cell))}
        # Letters after a number are a unit only if most cells have them; "4wd" is a word.
        lettered = {cell for cell, value in found.items() if value.unit[:1].isalpha()}
        if 2 * len(lettered) <= len(self._counts) or len(lettered) <= _FEW_STRAYS:
            return {cell: value for cell, value in found.items() if cell not in lettered}
        return (
            found
            if len(lettered) > MOST_CODES or len({found[c].unit for c in lettered}) == 1
            else {}
        )

    @cached_property
    def _moments(self) -> dict[Cell, Moment]:
        texts = (
            cell for cell in self._counts if isinstance(cell, str) and cell[:1] and len(cell) < 40
        )
        return {cell: value for cell in texts if (value := moment(cell))}

    @cached_property
    def _periods(self) -> dict[Cell, Moment]:
        texts = (cell for cell in self._counts if self._plain is None and isinstance(cell, str))
        return {cell: value for cell in texts if (value := period_start(cell))}

    @cached_property
    def _limits(self) -> dict[Cell, tuple[int, str]]:
        cells = self._counts if self._plain is None else ()
        return {cell: found for cell in cells if (found := limit(cell))}

    def at_limits(self) -> tuple["ColumnReader", pd.Series]:
        """The column with 2 for `<2`, and each row's side: −1 for `<`, 1 for `>`, else 0."""
        pairs = [self._limits.get(cell, (0, cell)) for cell in self._cells]
        reader = ColumnReader(self.name, [cell for _, cell in pairs], self._numbers)
        return reader, pd.Series([side for side, _ in pairs], self._numbers, int)

    @property
    def holds_labels(self) -> bool:
        """Limits count as numbers only beside some values: `<=50` and `>50` are two labels."""
        if self.holds_numbers or self._is_mostly(self._moments):
            return False
        if self._limits and (len(self._counts) > 2 or self._numerals):
            return self.at_limits()[0].holds_labels
        return not self._is_mostly(self._numerals)

    def _is_mostly(self, found: Iterable[Cell]) -> bool:
        return 2 * sum(self._counts[cell] for cell in found) > self._counts.total()

    @cached_property
    def holds_numbers(self) -> bool:
        if self._plain is not None or not self._counts:
            return True
        numerals = sum(self._counts[cell] for cell in self._numerals)
        varied = len(self._numerals) > min(MOST_CODES, numerals / 2)
        return self._is_mostly(self._numerals) and (
            varied or self._counts.total() - numerals <= _FEW_STRAYS
        )

    @property
    def decimal_marks(self) -> set[str]:
        """Those that some cell of this column proves."""
        if self._plain is not None:
            return self._plain_marks
        numerals = self._numerals.values() if self.holds_numbers else ()
        return {"." if n.with_comma is None else "," for n in numerals if None in n[:2]}

    def read(self, conventions: Conventions, *, numbers: bool | None, keep_case: bool) -> pd.Series:
        """`numbers` says what the column must be; None lets its cells decide."""
        index = pd.Index(np.array(self._numbers, int))
        if numbers is not False and not self.holds_numbers and self._is_mostly(self._moments):
            return pd.Series(self._as_moments(self._moments, conventions), index)
        if numbers and self._periods and self._is_mostly(found := self._moments | self._periods):
            return pd.Series(self._as_moments(found, conventions), index)
        if numbers or (numbers is None and self.holds_numbers):
            return pd.Series(self._as_numbers(conventions, asked=bool(numbers)), index)
        if numbers is None and self._limits and self._numerals and not self.holds_labels:
            self.notes.append(
                f"Read {self.name!r} as categories, because of limits such as "
                f"{self._row_of(next(iter(self._limits)))}. Only a target can be censored."
            )
        return pd.Series(pd.Categorical(self._as_levels(keep_case=keep_case)), index)

    def _row_of(self, cell: Cell) -> str:
        row = self._numbers[self._cells.index(cell)]
        return f"{text_of(cell).strip()!r} in row {row} of column {self.name!r}"

    def _as_numbers(self, conventions: Conventions, *, asked: bool) -> Floats:
        marks = self.decimal_marks
        mark = next(iter(marks)) if len(marks) == 1 else None if marks else conventions.decimal
        if self._plain is not None and (
            mark == "." or (mark is None and conventions.point_by_default)
        ):
            return self._checked(self._plain)
        values: dict[Cell, float | None] = {}
        for cell, found in self._numerals.items():
            if (
                found.is_ambiguous
                and mark is None
                and (marks or "," in str(cell) or not conventions.point_by_default)
            ):
                raise SteadfitError(
                    f"{self._row_of(cell)} may be {found.with_point:g} or {found.with_comma:g}. "
                    + (
                        "The column mixes decimal marks; make them all alike."
                        if marks
                        else 'Pass --decimal "." or --decimal "," to say which is the decimal mark.'
                    )
                )
            values[cell] = (
                found.with_comma
                if found.with_point is None or (mark == "," and found.is_ambiguous)
                else found.with_point
            )
        if any(values[cell] != found.with_point for cell, found in self._numerals.items()):
            self.notes.append(f"Read {self.name!r} with a decimal comma.")
        elif any(
            found.with_point != found.with_comma and "," in str(c)
            for c, found in self._numerals.items()
        ):
            self.notes.append(f"Read the commas in {self.name!r} as thousands marks.")
        self._check_units()
        percent = any(found.unit == "%" for found in self._numerals.values())
        self.written = self._writing("percent" if percent else "plain")
        if any(values[cell] != found.with_point for cell, found in self._numerals.items()):
            self.written = replace(self.written, standard=False)  # 1.234 only looks standard
        return self._checked(self._mapped(values, "a number", asked=asked))

    def _writing(self, kind: Kind, *, day_first: bool | None = None) -> Writing:
        texts = (cell for cell in set(self._cells) if isinstance(cell, str))
        return Writing(kind, all(is_standard(text, kind) for text in texts), day_first)

    def _check_units(self) -> None:
        typed = {cell: found for cell, found in self._numerals.items() if found.with_point != 0}
        # A workbook's own numbers already are shares, whatever their format shows.
        examples = {
            found.unit: cell for cell, found in typed.items() if found.unit or isinstance(cell, str)
        }
        units = sorted(set(examples) - {""})
        if len(units) > 1 or set(examples) == {"", "%"}:
            first, second = (examples[unit] for unit in sorted(examples)[-2:])
            raise SteadfitError(
                f"{self._row_of(first)} is not in the same unit as {text_of(second).strip()!r}. "
                "Make them all alike."
            )
        if units == ["%"]:
            self.notes.append(f"Read the percentages in {self.name!r} as shares: 12% is 0.12.")
        elif units:
            self.notes.append(f"Dropped {units[0]!r} from the numbers in {self.name!r}.")

    def _as_moments(self, found: dict[Cell, Moment], conventions: Conventions) -> Floats:
        proven = {m.month_first is None: cell for cell, m in found.items() if None in m[:2]}
        if len(proven) > 1:
            raise SteadfitError(
                f"{self._row_of(proven[True])} puts the day first, but {proven[False]!r} the month."
            )
        day_first = next(iter(proven), conventions.day_first)
        if day_first is None and (
            open_ones := [c for c, m in found.items() if m.day_first != m.month_first]
        ):
            raise SteadfitError(
                f"{self._row_of(open_ones[0])} may put the day or the month first. "
                "Pass --day-first or --month-first."
            )
        dated = self._is_mostly(cell for cell, m in found.items() if m.is_date)
        kind, unit = (
            ("dates", "years: 2 July 2023 is 2023.5") if dated else ("times", "hours: 6:30 is 6.5")
        )
        self.notes.append(f"Read the {kind} in {self.name!r} as {unit}.")
        self._check_zones()
        is_open = any(m.day_first != m.month_first for m in found.values())
        self.written = self._writing(
            "date" if dated else "time", day_first=day_first if is_open else None
        )
        values = {
            c: m.day_first if day_first else m.month_first
            for c, m in found.items()
            if m.is_date == dated
        }
        return self._mapped(values, "a date" if dated else "a time", asked=False)

    def _check_zones(self) -> None:
        examples = {m.zone: cell for cell, m in reversed(self._moments.items()) if m.is_date}
        zones = sorted(set(examples) - {""})
        if len(zones) > 1:
            raise SteadfitError(
                f"{self._row_of(examples[zones[0]])} is not in the same time zone as "
                f"{examples[zones[1]]!r}, and a zone's name does not fix its offset. "
                "Write offsets such as +02:00 instead."
            )
        if zones:
            self.notes.append(f"The dates in {self.name!r} are counted in {zones[0]}.")
        if zones and "" in examples:
            self.notes.append(
                f"Took dates with no time zone, such as {self._row_of(examples[''])}, "
                f"to be in {zones[0]} too."
            )

    def _mapped(self, values: dict[Cell, float | None], kind: str, *, asked: bool) -> Floats:
        strays = {cell for cell in self._counts if cell not in values}
        self.unread = {
            n: text_of(c).strip()
            for n, c in zip(self._numbers, self._cells, strict=True)
            if c in strays
        }
        if len(self.unread) > max(_FEW_STRAYS, _MOST_STRAY_SHARE * self._counts.total()):
            example = self._row_of(next(cell for cell in self._cells if cell in strays))
            advice = (
                "It must be numeric." if asked else "Mend it, or pass --categorical or --exclude."
            )
            raise SteadfitError(
                f"{example} is not {kind}, nor are {len(self.unread) - 1:,} more cells. {advice}"
            )
        if self.unread:
            words = listed(map(repr, dict.fromkeys(self.unread.values())))
            self.notes.append(
                f"Counted what is not {kind} in {self.name!r} as blank: {words} in "
                f"{rows_named(self.unread)}."
            )
        return np.array([values.get(cell, math.nan) for cell in self._cells], float)

    def _checked(self, values: Floats) -> Floats:
        """Numbers that stand for something else."""
        present = values[~np.isnan(values)]
        serials = len(present) and _SERIALS[0] < present.min() <= present.max() < _SERIALS[1]
        if serials and _DATE_NAME.search(self.name):
            self.notes.append(f"Read the spreadsheet day numbers in {self.name!r} as years.")
            self.written = Writing("date", standard=False)
            return np.array([x if math.isnan(x) else from_serial(x) for x in values])
        for sentinel in _SENTINELS:
            rows = values == sentinel
            if rows.any() and 0 < np.nanmax(np.abs(values[~rows]), initial=0) < abs(sentinel) / 3:
                where = rows_named(np.array(self._numbers)[rows])
                self.notes.append(
                    f"Kept {sentinel:g} in {self.name!r} ({where}) as a number. "
                    "If it stands for a missing value, blank it."
                )
        return values

    def _as_levels(self, *, keep_case: bool) -> list[str | None]:
        counts = Counter(self._cells)
        labels = {c: " ".join(text_of(c).split()) for c in counts if not is_blank(c)}
        spellings: dict[str, Counter[str]] = {}
        for cell, label in labels.items():
            key = spelling_key(label, keep_case=keep_case)
            spellings.setdefault(key, Counter())[label] += counts[cell]
        usual = {label: each.most_common(1)[0][0] for each in spellings.values() for label in each}
        merged = {cell: usual[label] for cell, label in labels.items()}
        if len(set(merged.values())) < len(merged):
            changes = listed(
                f"{cell!r} as {label!r}" for cell, label in merged.items() if text_of(cell) != label
            )
            self.notes.append(f"In {self.name!r}, read {changes}.")
        self.written = Writing(standard=all(text_of(c) == merged.get(c, "") for c in counts))
        return [merged.get(cell) for cell in self._cells]


def _as_plain_numbers(cells: Sequence[Cell]) -> tuple[Floats | None, set[str]]:
    """The quick way through a column that has nothing but plain numbers and empty cells."""
    if (text := as_lines(cells)) is None:
        text = "\n".join(cell for cell in cells if isinstance(cell, str))
    else:
        cells = text.split("\n")
    if _PLAIN.fullmatch(text):
        with suppress(ValueError):
            filled = [math.nan if cell == "" else cell for cell in cells] if "" in cells else cells
            values = np.fromiter(map(float, filled), float, len(cells))
            if not np.isinf(values).any():
                return values, {"."} if _PROVES_POINT.search(text) else set()
    return None, set()
