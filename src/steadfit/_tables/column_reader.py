"""What a column's cells mean: numbers, dates or categories."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import compress
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.cells import MOST_CODES, MOST_EXACT
from steadfit._columns.dates import (
    DAY_ZERO,
    Moment,
    from_serial,
    moment,
    period_start,
    starts_in_minutes,
)
from steadfit._columns.numerals import (
    Cell,
    Numeral,
    Plain,
    as_plain,
    is_blank,
    is_starred,
    limit,
    merge_as_floats,
    numeral,
    plain_values,
    text_of,
)
from steadfit._columns.spelling import level_key, spelling_key
from steadfit._columns.writing import DATES, PLAIN, Writing, is_standard
from steadfit._errors import SteadfitError, listed, refusal, rows_named
from steadfit._notes import Mention, Note, Part, Quoted
from steadfit._tables.counting import count_cells
from steadfit._tables.grid import UNCALCULATED
from steadfit._tables.rows import SheetRows, packed_blocks

# So few words are strays, however few the numerals. More than this share are not.
_FEW_STRAYS, _MOST_STRAY_SHARE = 2, 0.25
# A column of such a name whose numbers all lie between 1954 and 2064, as a spreadsheet counts
# days, holds dates that have lost their format.
_DATE_NAME, _SERIALS = (
    re.compile(r"(?<![a-z])date(?![a-z])|^day$", re.IGNORECASE),
    (20_000, 60_000),
)

# So many cells keep their values while a column is read, since a date is slow to parse.
_REMEMBERED = 50_000

# A row's number in a spreadsheet. Once columns are stacked, the column's name stands beside it.
Row: TypeAlias = int | str


@dataclass(frozen=True)
class Conventions:
    """How a file writes what can be read in two ways; None where that is not known."""

    decimal: str | None = None
    day_first: bool | None = None
    # Whether 1.234 is a little over one, for want of other signs. If "likely", not beside 950.
    point: Literal["sure", "likely", "unknown"] = "sure"
    day_zero: datetime = DAY_ZERO
    trained: Writing | None = None  # how the column was written for the model that now reads it


def _has_value(cell: Cell) -> bool:
    return not (is_blank(cell, among_numbers=True) or is_starred(cell))


def _dates_among(found: dict[Cell, Moment]) -> dict[Cell, Moment]:
    return {cell: each for cell, each in found.items() if each.is_date}


class ColumnReader:
    def __init__(
        self, name: str, cells: Sequence[Cell], rows: Sequence[Row], *, is_typed: bool = False
    ) -> None:
        """Where `is_typed`, the file has blanks of its own, so NA is a level like any other."""
        self.name, self.cells, self._rows, self._is_typed = name, cells, rows, is_typed
        self.notes: list[str] = []
        self.unread: dict[Row, str] = {}  # words that were counted as blank
        self.written = PLAIN  # known once the column is read
        self.limits: pd.DataFrame | None = None  # the `limit` and `side` of the rows that have one

    @cached_property
    def _plain(self) -> Plain | None:
        return as_plain(packed_blocks(self.cells))

    @cached_property
    def _all_counts(self) -> Counter[Cell]:
        return count_cells(self.cells)

    @cached_property
    def _counts(self) -> Counter[Cell]:
        return Counter({cell: n for cell, n in self._all_counts.items() if _has_value(cell)})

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
        return {cell: value for cell in self._counts if (value := moment(cell))}

    @cached_property
    def _periods(self) -> dict[Cell, Moment]:
        cells = self._counts if self._plain is None else ()
        return {cell: value for cell in cells if (value := period_start(text_of(cell)))}

    @cached_property
    def _limits(self) -> dict[Cell, tuple[int, str]]:
        cells = self._counts if self._plain is None else ()
        return {cell: found for cell in cells if (found := limit(cell))}

    def at_limits(self) -> tuple["ColumnReader", pd.Series]:
        """The column with 2 for `<2`, and each row's side: −1 for `<`, 1 for `>`, else 0."""
        cells = self.cells
        sides: Floats = np.zeros(len(cells))
        if self._limits:
            sides = self._each(lambda cell: bound[0] if (bound := limit(cell)) else 0)
            bare = ([bound[1] if (bound := limit(cell)) else cell] for cell in cells)
            cells = SheetRows(enumerate(bare)).column(0)
        reader = ColumnReader(self.name, cells, self._rows)
        return reader, pd.Series(sides, np.asarray(self._rows), int)

    @property
    def holds_labels(self) -> bool:
        """Limits count as numbers, unless they are two labels such as `<=50` and `>50`."""
        if self.holds_numbers or self._is_mostly(self._moments):
            return False
        sides = {side for side, _ in self._limits.values()}
        if self._limits and (len(self._counts) > 2 or self._numerals or len(sides) == 1):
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

    def _holds_identifiers(self, plain: Floats | None) -> bool:
        """Whether it has whole numbers so long that some would merge as floats."""
        if plain is not None and not (np.abs(plain) >= MOST_EXACT).any():
            return False
        if not all(re.fullmatch("[0-9]{1,300}", text_of(cell)) for cell in self._counts):
            return False
        return merge_as_floats({int(text_of(cell)) for cell in set(self.cells) if _has_value(cell)})

    @property
    def decimal_marks(self) -> set[str]:
        """Those that some cell of this column proves."""
        if self._plain is not None:
            return {"."} if self._plain.proves_point else set()
        numerals = self._numerals.values() if self.holds_numbers else ()
        return {"." if n.with_comma is None else "," for n in numerals if None in n[:2]}

    def read(
        self, conventions: Conventions, *, numbers: bool | None, keep_case: bool
    ) -> Floats | pd.Categorical:
        """`numbers` says what the column must be; None lets its cells decide."""
        if self._plain is None and UNCALCULATED in self.cells:
            raise SteadfitError(
                f"the formula in row {self._rows[self.cells.index(UNCALCULATED)]} of column "
                f"{self.name!r} has never been calculated. Open the file in a spreadsheet "
                "program, recalculate it, and save it."
            )
        plain = None if numbers is False else self._plain_values()
        if numbers is False or (numbers is None and self._holds_identifiers(plain)):
            return self._as_levels(keep_case=keep_case)
        if not self.holds_numbers and self._is_mostly(self._moments):
            return self._as_moments(self._moments, conventions)
        if numbers and self._periods and self._is_mostly(found := self._moments | self._periods):
            return self._as_dates(_dates_among(found), conventions, with_periods=True)
        if self._limits and (numbers or (self._numerals and not self.holds_labels)):
            return self._past_limits(conventions)
        if numbers or self.holds_numbers:
            return self._as_numbers(plain, conventions, asked=bool(numbers))
        return self._as_levels(keep_case=keep_case)

    def _plain_values(self) -> Floats | None:
        if self._plain is None:
            return None
        values, start = np.empty(len(self.cells)), 0
        for block in map(plain_values, packed_blocks(self.cells)):
            values[start : start + len(block)] = block
            start += len(block)
        return values

    def _each(self, value_of: Callable[[Cell], float | None]) -> Floats:
        """A value for each row, with NaN for None."""
        values = map(lru_cache(_REMEMBERED)(value_of), self.cells)
        return np.fromiter(values, np.float64, len(self.cells))

    def _row_of(self, cell: Cell) -> str:
        row = self._rows[self.cells.index(cell)]
        return f"{text_of(cell).strip()!r} in row {row} of column {self.name!r}"

    def _past_limits(self, conventions: Conventions) -> Floats:
        bare, by_row = self.at_limits()
        values = bare._as_numbers(bare._plain_values(), conventions, asked=True)
        sides = by_row.to_numpy()
        self.written = conventions.trained or bare.written.with_limits(values, sides)
        self.limits = pd.DataFrame({"limit": values, "side": by_row})[sides != 0]
        values = self.written.past_limits(values, sides)
        moved = zip(compress(self.cells, sides), values[sides != 0], strict=True)
        taken = listed(dict.fromkeys(f"{text_of(cell).strip()!r} as {x:g}" for cell, x in moved))
        where = rows_named(by_row.index[sides != 0])
        self.notes += [*bare.notes, f"{self.name!r} is only a limit in {where}. Took {taken}."]
        self.unread = bare.unread
        return values

    def _as_numbers(self, plain: Floats | None, conventions: Conventions, *, asked: bool) -> Floats:
        marks = self.decimal_marks
        mark = next(iter(marks)) if len(marks) == 1 else None if marks else conventions.decimal
        is_point = mark == "." or (mark is None and conventions.point == "sure")
        if self._plain and plain is not None and (is_point or not self._plain.has_points):
            self.written = Writing(standard=not self._plain.has_words)
            return self._with_day_numbers(plain, conventions)
        if mark is None:
            self._check_marks(conventions)
        units = {found.unit for found in self._numerals.values()}

        def value_of(cell: Cell) -> float | None:
            found = self._numerals.get(cell) or numeral(cell)
            if found is None or found.unit not in units:
                return None
            is_comma = found.with_point is None or (mark == "," and found.is_ambiguous)
            return found.with_comma if is_comma else found.with_point

        with_comma = any(value_of(c) != found.with_point for c, found in self._numerals.items())
        if with_comma:
            self.notes.append(f"Read {self.name!r} with a decimal comma.")
        elif any(
            found.with_point != found.with_comma and "," in str(c)
            for c, found in self._numerals.items()
        ):
            self.notes.append(f"Read the commas in {self.name!r} as thousands marks.")
        self._check_units()
        # With a decimal comma, 1.234 only looks standard.
        self._set_written(Writing("percent" if "%" in units else "plain", standard=not with_comma))
        return self._with_day_numbers(self._mapped(value_of, "a number", asked=asked), conventions)

    def _check_marks(self, conventions: Conventions) -> None:
        """Refuses 1,234 and its like, where nothing shows which mark is the decimal one."""
        doubtful = [cell for cell, found in self._numerals.items() if found.is_ambiguous]
        if not doubtful:
            return
        cell = next((each for each in doubtful if "," in str(each)), doubtful[0])
        found, is_mixed = self._numerals[cell], bool(self.decimal_marks)
        beside_wholes = any(n.with_point == n.with_comma != 0 for n in self._numerals.values())
        is_likely = not (is_mixed or "," in str(cell) or conventions.point == "unknown")
        if is_likely and conventions.point == "sure":
            return
        point, comma = Mention("decimal", "."), Mention("decimal", ",")
        remedy: tuple[Part, ...] = ("If its point marks thousands, use ", comma, ".")
        if is_likely and not beside_wholes:
            text = f"Read {self._row_of(cell)} as {found.with_point:g}."
            self.notes.append(Note(text, kind="decimal mark", column=self.name, remedy=remedy))
            return
        remedy = ("Use ", point, " or ", comma, " to say which is the decimal mark.")
        if is_mixed:
            remedy = ("The column mixes decimal marks; make them all alike.",)
        text = f"{self._row_of(cell)} may be {found.with_point:g} or {found.with_comma:g}."
        raise refusal(text, kind="decimal mark", column=self.name, remedy=remedy)

    def _set_written(self, written: Writing) -> None:
        texts = (cell for cell in self._all_counts if isinstance(cell, str))
        standard = written.standard and all(is_standard(text, written.kind) for text in texts)
        self.written = replace(written, standard=standard)

    def _check_units(self) -> None:
        typed = {c: found for c, found in reversed(self._numerals.items()) if found.with_point != 0}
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
        if self._is_mostly(dates := _dates_among(found)):
            return self._as_dates(dates, conventions, with_periods=False)
        return self._as_times(conventions)

    def _as_dates(
        self, found: dict[Cell, Moment], conventions: Conventions, *, with_periods: bool
    ) -> Floats:
        day_first = self._puts_day_first(found, conventions)
        self.notes.append(f"Read the dates in {self.name!r} as years: 2 July 2023 is 2023.5.")
        utc = bool(conventions.trained and not conventions.trained.local_clock)
        if not utc and any(each.has_zone for each in found.values()):
            self.notes.append(f"Took each date in {self.name!r} by its own local clock.")
        self._set_written(replace(DATES, day_first=day_first))

        def value_of(cell: Cell) -> float | None:
            when = found[cell] if cell in found and not utc else moment(cell, utc=utc)
            if when is None and with_periods:
                when = period_start(text_of(cell))
            if when is None or not when.is_date:
                return None
            return when.day_first if day_first else when.month_first

        return self._mapped(value_of, "a date", asked=False)

    def _puts_day_first(self, found: dict[Cell, Moment], conventions: Conventions) -> bool | None:
        """None where no date leaves that open."""
        proven = {m.month_first is None: cell for cell, m in found.items() if None in m[:2]}
        if len(proven) > 1:
            raise SteadfitError(
                f"{self._row_of(proven[True])} puts the day first, but {proven[False]!r} the month."
            )
        if not (open_ones := [cell for cell, m in found.items() if m.day_first != m.month_first]):
            return None
        if (day_first := next(iter(proven), conventions.day_first)) is not None:
            return day_first
        if undotted := [cell for cell in open_ones if not found[cell].is_dotted]:
            raise refusal(
                f"{self._row_of(undotted[0])} may put the day or the month first.",
                kind="order of dates",
                column=self.name,
                remedy=(
                    "Use ",
                    Mention("day_first", True),
                    " or ",
                    Mention("day_first", False),
                    ".",
                ),
            )
        return True

    def _as_times(self, conventions: Conventions) -> Floats:
        @lru_cache(_REMEMBERED)
        def time_of(cell: Cell) -> Moment:
            found = self._moments.get(cell) or moment(cell)
            return found if found and not found.is_date else Moment(None, None)

        hours = self._mapped(lambda cell: time_of(cell).day_first, "a time", asked=False)
        is_short = self._each(lambda cell: time_of(cell).may_be_minutes) > 0
        minutes_first = bool(conventions.trained and conventions.trained.minutes_first)
        minutes_first |= starts_in_minutes(hours, is_short)
        example = "6:30 is 6.5"
        if minutes_first:
            example = "6:30 is six and a half minutes, and 1:30:00 is 1.5"
        elif is_short.any():
            example += ", taken as hours and minutes, not minutes and seconds"
        self.notes.append(f"Read the times in {self.name!r} as hours: {example}.")
        self._set_written(Writing("time", minutes_first=minutes_first))
        return np.where(is_short & minutes_first, hours / 60, hours)

    def _mapped(
        self, value_of: Callable[[Cell], float | None], kind: str, *, asked: bool
    ) -> Floats:
        """Each row's value. A cell that has none is a blank, a starred number or a stray."""
        values, starred, self.unread = self._each(value_of), {}, {}
        for row, cell in compress(zip(self._rows, self.cells, strict=True), np.isnan(values)):
            if is_starred(cell):
                starred[row] = text_of(cell)
            elif not is_blank(cell, among_numbers=True):
                self.unread[row] = sys.intern(text_of(cell).strip())
        if len(self.unread) > max(_FEW_STRAYS, _MOST_STRAY_SHARE * self._counts.total()):
            example = self._row_of(self.cells[self._rows.index(next(iter(self.unread)))])
            others = ("Mend it, or use ", Mention("categorical"), " or ", Mention("exclude"), ".")
            raise refusal(
                f"{example} is not {kind}, nor are {len(self.unread) - 1:,} more cells.",
                kind="unreadable cell",
                column=self.name,
                remedy=("It must be numeric.",) if asked else others,
            )
        if self.unread:
            words = listed(map(repr, dict.fromkeys(self.unread.values())))
            text = f"Counted what is not {kind} in {self.name!r} as blank"
            self.notes.append(Note(text, Quoted(f": {words}"), f" in {rows_named(self.unread)}."))
        if starred:
            self.notes.append(
                f"A star marks a value as excluded, so {self.name!r} is blank in "
                f"{rows_named(starred)}."
            )
        self.unread |= starred
        return values

    def _with_day_numbers(self, values: Floats, conventions: Conventions) -> Floats:
        present = values[~np.isnan(values)]
        serials = len(present) and _SERIALS[0] < present.min() <= present.max() < _SERIALS[1]
        was_dated = conventions.trained is not None and conventions.trained.kind == "date"
        if not (serials and (was_dated or _DATE_NAME.search(self.name))):
            return values
        self.notes.append(f"Read the spreadsheet day numbers in {self.name!r} as years.")
        self.written = replace(DATES, standard=False)
        years = (x if math.isnan(x) else from_serial(x, conventions.day_zero) for x in values)
        return np.fromiter(years, np.float64, len(values))

    def _as_levels(self, *, keep_case: bool) -> pd.Categorical:
        counts = Counter(self.cells)
        filled = (c for c in counts if (text_of(c).strip() if self._is_typed else not is_blank(c)))
        labels = {cell: " ".join(text_of(cell).split()) for cell in filled}
        spellings: dict[str, Counter[str]] = {}
        for cell, label in labels.items():
            key = spelling_key(label, keep_case=True) if keep_case else level_key(label)
            spellings.setdefault(key, Counter())[label] += counts[cell]
        usual = {label: each.most_common(1)[0][0] for each in spellings.values() for label in each}
        merged = {cell: usual[label] for cell, label in labels.items()}
        if len(set(merged.values())) < len(merged):
            changes = listed(
                f"{cell!r} as {label!r}" for cell, label in merged.items() if text_of(cell) != label
            )
            merging = Quoted(f"read {changes}", "merged labels that differ only in spelling")
            self.notes.append(Note(f"In {self.name!r}, ", merging, "."))
        self.written = Writing(standard=all(text_of(c) == merged.get(c, "") for c in counts))
        return pd.Categorical([merged.get(cell) for cell in self.cells])
