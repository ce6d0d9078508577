"""What a column's cells mean: numbers, dates or categories."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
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
    as_plain_numbers,
    is_blank,
    is_starred,
    limit,
    merge_as_floats,
    numeral,
    text_of,
)
from steadfit._columns.spelling import level_key, spelling_key
from steadfit._columns.writing import DATES, PLAIN, Writing, is_standard
from steadfit._errors import SteadfitError, listed, refusal, rows_named
from steadfit._notes import Mention, Note, Part, Quoted
from steadfit._tables.grid import UNCALCULATED

# So few words are strays, however few the numerals. More than this share are not.
_FEW_STRAYS, _MOST_STRAY_SHARE = 2, 0.25
# A column of such a name whose numbers all lie between 1954 and 2064, as a spreadsheet counts
# days, holds dates that have lost their format.
_DATE_NAME, _SERIALS = (
    re.compile(r"(?<![a-z])date(?![a-z])|^day$", re.IGNORECASE),
    (20_000, 60_000),
)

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


class ColumnReader:
    def __init__(
        self, name: str, cells: Sequence[Cell], rows: Sequence[Row], *, is_typed: bool = False
    ) -> None:
        """Where `is_typed`, the file has blanks of its own, so NA is a level like any other."""
        self.name, self.cells, self._rows, self._is_typed = name, cells, rows, is_typed
        self.notes: list[str] = []
        self.unread: dict[Row, str] = {}  # words that were counted as blank
        self.written = PLAIN  # known once the column is read
        self._plain, self._plain_marks = as_plain_numbers(cells)

    @cached_property
    def _counts(self) -> Counter[Cell]:
        counts = Counter(self.cells)
        return Counter(
            {
                cell: count
                for cell, count in counts.items()
                if not (is_blank(cell, among_numbers=True) or is_starred(cell))
            }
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
        return {cell: value for cell in self._counts if (value := moment(cell))}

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
        pairs = [self._limits.get(cell, (0, cell)) for cell in self.cells]
        reader = ColumnReader(self.name, [cell for _, cell in pairs], self._rows)
        return reader, pd.Series([side for side, _ in pairs], self._rows, int)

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

    @property
    def _holds_identifiers(self) -> bool:
        """Whether it has whole numbers so long that some would merge as floats."""
        if self._plain is not None and not (np.abs(self._plain) >= MOST_EXACT).any():
            return False
        texts = list(map(text_of, self._counts))
        is_whole = all(re.fullmatch("[0-9]{1,300}", text) for text in texts)
        return is_whole and merge_as_floats(set(map(int, texts)))

    @property
    def decimal_marks(self) -> set[str]:
        """Those that some cell of this column proves."""
        if self._plain is not None:
            return self._plain_marks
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
        if numbers is False or (numbers is None and self._holds_identifiers):
            return self._as_levels(keep_case=keep_case)
        if not self.holds_numbers and self._is_mostly(self._moments):
            return self._as_moments(self._moments, conventions)
        if numbers and self._periods and self._is_mostly(found := self._moments | self._periods):
            return self._as_moments(found, conventions)
        if self._limits and (numbers or (self._numerals and not self.holds_labels)):
            return self._past_limits(conventions)
        if numbers or self.holds_numbers:
            return self._as_numbers(conventions, asked=bool(numbers))
        return self._as_levels(keep_case=keep_case)

    def _row_of(self, cell: Cell) -> str:
        row = self._rows[self.cells.index(cell)]
        return f"{text_of(cell).strip()!r} in row {row} of column {self.name!r}"

    def _past_limits(self, conventions: Conventions) -> Floats:
        bare, by_row = self.at_limits()
        values, sides = bare._as_numbers(conventions, asked=True), by_row.to_numpy()
        self.written = conventions.trained or bare.written.with_limits(values, sides)
        values = self.written.past_limits(values, sides)
        taken = listed(
            dict.fromkeys(
                f"{text_of(self.cells[place]).strip()!r} as {values[place]:g}"
                for place in np.flatnonzero(sides).tolist()
            )
        )
        where = rows_named(by_row.index[sides != 0])
        self.notes += [*bare.notes, f"{self.name!r} is only a limit in {where}. Took {taken}."]
        self.unread = bare.unread
        return values

    def _as_numbers(self, conventions: Conventions, *, asked: bool) -> Floats:
        marks = self.decimal_marks
        mark = next(iter(marks)) if len(marks) == 1 else None if marks else conventions.decimal
        if self._plain is not None and (
            mark == "."
            or (mark is None and conventions.point == "sure")
            or not any(isinstance(cell, str) and "." in cell for cell in self.cells)
        ):
            return self._with_day_numbers(self._plain, conventions)
        if mark is None:
            self._check_marks(conventions)
        values = {
            cell: found.with_comma
            if found.with_point is None or (mark == "," and found.is_ambiguous)
            else found.with_point
            for cell, found in self._numerals.items()
        }
        with_comma = any(values[cell] != found.with_point for cell, found in self._numerals.items())
        if with_comma:
            self.notes.append(f"Read {self.name!r} with a decimal comma.")
        elif any(
            found.with_point != found.with_comma and "," in str(c)
            for c, found in self._numerals.items()
        ):
            self.notes.append(f"Read the commas in {self.name!r} as thousands marks.")
        self._check_units()
        percent = any(found.unit == "%" for found in self._numerals.values())
        # With a decimal comma, 1.234 only looks standard.
        self._set_written(Writing("percent" if percent else "plain", standard=not with_comma))
        return self._with_day_numbers(self._mapped(values, "a number", asked=asked), conventions)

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
        texts = (cell for cell in set(self.cells) if isinstance(cell, str))
        standard = written.standard and all(is_standard(text, written.kind) for text in texts)
        self.written = replace(written, standard=standard)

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
        dates = {cell: each for cell, each in found.items() if each.is_date}
        if self._is_mostly(dates):
            return self._as_dates(dates, conventions)
        return self._as_times({c: m for c, m in found.items() if c not in dates}, conventions)

    def _as_dates(self, found: dict[Cell, Moment], conventions: Conventions) -> Floats:
        day_first = self._puts_day_first(found, conventions)
        self.notes.append(f"Read the dates in {self.name!r} as years: 2 July 2023 is 2023.5.")
        if conventions.trained and not conventions.trained.local_clock:
            found = {cell: moment(cell, utc=True) or each for cell, each in found.items()}
        elif any(each.has_zone for each in found.values()):
            self.notes.append(f"Took each date in {self.name!r} by its own local clock.")
        self._set_written(replace(DATES, day_first=day_first))
        values = {cell: m.day_first if day_first else m.month_first for cell, m in found.items()}
        return self._mapped(values, "a date", asked=False)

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

    def _as_times(self, found: dict[Cell, Moment], conventions: Conventions) -> Floats:
        hours = self._mapped({c: m.day_first for c, m in found.items()}, "a time", asked=False)
        is_short = np.array([cell in found and found[cell].may_be_minutes for cell in self.cells])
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

    def _mapped(self, values: Mapping[Cell, float | None], kind: str, *, asked: bool) -> Floats:
        cells = dict(zip(self._rows, self.cells, strict=True))
        strays = {cell for cell in self._counts if cell not in values}
        self.unread = {row: text_of(cell).strip() for row, cell in cells.items() if cell in strays}
        if len(self.unread) > max(_FEW_STRAYS, _MOST_STRAY_SHARE * self._counts.total()):
            example = self._row_of(next(cell for cell in self.cells if cell in strays))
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
        if starred := {row: text_of(cell) for row, cell in cells.items() if is_starred(cell)}:
            self.notes.append(
                f"A star marks a value as excluded, so {self.name!r} is blank in "
                f"{rows_named(starred)}."
            )
        self.unread |= starred
        return np.array([values.get(cell, math.nan) for cell in self.cells], float)

    def _with_day_numbers(self, values: Floats, conventions: Conventions) -> Floats:
        present = values[~np.isnan(values)]
        serials = len(present) and _SERIALS[0] < present.min() <= present.max() < _SERIALS[1]
        was_dated = conventions.trained is not None and conventions.trained.kind == "date"
        if not (serials and (was_dated or _DATE_NAME.search(self.name))):
            return values
        self.notes.append(f"Read the spreadsheet day numbers in {self.name!r} as years.")
        self.written = replace(DATES, standard=False)
        return np.array(
            [x if math.isnan(x) else from_serial(x, conventions.day_zero) for x in values]
        )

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
