"""What is remembered of each training column, and how new rows are read against it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeAlias, cast

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats
from steadfit._columns.cells import as_labels, as_numbers, is_categorical, name_order
from steadfit._columns.dates import are_whole_days, date_text, floored
from steadfit._columns.limited_columns import input_numbers
from steadfit._columns.missing_codes import CODES, is_far
from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import level_key
from steadfit._columns.writing import PLAIN, Writing, code_of
from steadfit._errors import SteadfitError, unknown
from steadfit._expression.digits import roughly, round_within
from steadfit._expression.tree import Blank, Feature, Label, Labels, Level, Numeric

# By column name: floats with NaN for a blank, or labels with None.
Cells: TypeAlias = Mapping[str, np.ndarray]

MOST_LEVELS = 1000

# A fill is the median, rounded by up to this share of the column's standard deviation.
_FILL_PRECISION = 0.02
# Dates that span more than this many years, about two months, are rounded to a day.
_LONG_SPAN = 1 / 6
# A float holds this many digits, so it cannot stand for a longer code.
_LONGEST_CODE = 15


@dataclass(frozen=True)
class NumericColumn:
    name: str
    fill: float
    low: float
    high: float
    had_blanks: bool
    written: Writing = PLAIN
    missing_codes: tuple[float, ...] = ()  # such as −999: they stood for blanks in training

    def read(self, column: pd.Series) -> np.ndarray:
        numbers = input_numbers(column, self.written)
        if not self.missing_codes:
            return numbers
        return np.where(np.isin(numbers, self.missing_codes), np.nan, numbers)

    @property
    def is_date(self) -> bool:
        return self.written.kind == "date"

    def shown(self, value: float, digits: int = 6) -> str:
        return date_text(value) if self.is_date else roughly(value, digits)

    def rounded_date(self, years: float) -> float:
        """A date rounded to the day, or to the second if the column is short and has times."""
        ends = np.array([self.low, self.high])
        in_days = self.high - self.low > _LONG_SPAN or are_whole_days(ends)
        return float(floored(np.array([years]), "D" if in_days else "s")[0])

    def unfamiliar_rows(self, cells: np.ndarray) -> dict[str, Flags]:
        """The rows that are unlike any in training, under the reason why."""
        outside = f"{self.name} is outside {self.shown(self.low)} to {self.shown(self.high)}"
        is_outside = (cells < self.low) | (cells > self.high)
        is_code = is_outside.copy()
        far_codes = [code for code in CODES if is_far(code, self.low, self.high)]
        is_code[is_outside] = np.isin(cells[is_outside], far_codes)
        return {
            outside: is_outside,
            f"{self.name} looks like a code for a missing value, but counts as a number": is_code,
            f"{self.name} is blank": np.isnan(cells) & (not self.had_blanks),
        }


@dataclass(frozen=True)
class CategoryColumn:
    name: str
    labels: tuple[Label, ...]  # all of one type
    had_blanks: bool
    written: Writing = PLAIN
    commonest: Label | None = None  # format 1 does not record it
    any_spelling: bool = False  # whether a cell need only have a label's `level_key`
    too_short: tuple[Label, ...] = ()  # levels of `by` whose rows were too few for their curves

    is_date: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if len(set(map(type, self.labels))) != 1:
            raise ValueError(f"the labels of column {self.name!r} are not of one kind")
        if self.commonest not in (None, *self.labels):
            raise ValueError(f"the commonest level of column {self.name!r} is not among its labels")

    @cached_property
    def codes(self) -> dict[Label, float]:
        """The labels that a number or a boolean can stand for, with no doubt which is meant."""
        short = (x for x in self.labels if not isinstance(x, str) or len(x) <= _LONGEST_CODE)
        found = {label: code for label in short if (code := code_of(label)) is not None}
        uses = Counter(found.values())
        return {label: code for label, code in found.items() if uses[code] == 1}

    def read(self, column: pd.Series) -> np.ndarray:
        """The cells as the known labels. 4, 4.0 and "4" are one label, as True and "TRUE" are."""
        by_text = {text_of(label): label for label in self.labels}
        by_code: dict[float | None, Label] = {code: label for label, code in self.codes.items()}
        by_key = {level_key(text): label for text, label in by_text.items() if self.any_spelling}

        def recognise(cell: Label | None) -> Label | None:
            if cell is None:
                return None
            text = text_of(cell)
            if text in by_text:
                return by_text[text]
            return by_code.get(code_of(cell), by_key.get(level_key(text), text))

        return np.array([recognise(cell) for cell in as_labels(column)], object)

    def is_unseen(self, cells: np.ndarray) -> Flags:
        """Whether each cell has a label that training did not have."""
        return ~pd.Series(cells, dtype=object).isin(self.labels).to_numpy() & ~pd.isna(cells)

    def unfamiliar_rows(self, cells: np.ndarray) -> dict[str, Flags]:
        is_short = pd.Series(cells, dtype=object).isin(self.too_short).to_numpy()
        return {
            f"{self.name} is a category that training did not have": self.is_unseen(cells),
            f"{self.name} is a level that had too few rows for its curve": is_short,
            f"{self.name} is blank": pd.isna(cells) & (not self.had_blanks),
        }


Column: TypeAlias = NumericColumn | CategoryColumn


def training_cells(frame: pd.DataFrame, categorical: Collection[str] = ()) -> dict[str, np.ndarray]:
    """Decide each column's kind and read it. Columns come in the order of their names."""
    cells = {}
    for name in sorted(frame.columns, key=name_order):
        if name in categorical or is_categorical(frame[name]):
            labels = as_labels(frame[name])
            if len({type(label) for label in labels if label is not None}) > 1:
                labels = np.array([a if a is None else text_of(a) for a in labels], object)
            cells[name] = labels
        else:
            cells[name] = as_numbers(frame[name])
    return cells


def describe(
    cells: Cells,
    writings: Mapping[str, Writing] | None = None,
    missing_codes: Mapping[str, tuple[float, ...]] | None = None,
) -> dict[str, Column]:
    """Summaries of the columns that are not wholly blank."""
    columns: dict[str, Column] = {}
    for name, column in cells.items():
        present = column[~pd.isna(column)]
        had_blanks, written = len(present) < len(column), (writings or {}).get(name, PLAIN)
        if len(present) and column.dtype == object:
            written = written if written.kind == "plain" else PLAIN  # the labels are its numbers
            labels = tuple(sorted(counts := Counter(present)))
            commonest = max(labels, key=counts.__getitem__)
            # Where two labels differ only in their spelling, spelling must matter.
            keys = {level_key(label) for label in labels if isinstance(label, str)}
            any_spelling = len(keys) == len(labels)
            columns[name] = CategoryColumn(
                name, labels, had_blanks, written, commonest, any_spelling
            )
        elif len(present):
            low, high = float(present.min()), float(present.max())
            median = float(np.median(present))
            fill = round_within(median, _FILL_PRECISION * bulk_spread(present))
            codes = (missing_codes or {}).get(name, ())
            found = NumericColumn(name, median, low, high, had_blanks, written, codes)
            fill = found.rounded_date(median) if found.is_date else fill
            columns[name] = replace(found, fill=fill) if low <= fill <= high else found
    return columns


def spread(values: Floats, weights: Floats | None = None) -> float:
    """The standard deviation, safe from overflow and underflow whatever the units."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return 0.0
    unit = max(-low, high)
    scaled = values / unit
    if weights is None:
        scaled -= scaled.sum() / len(scaled)
        return unit * math.sqrt(scaled @ scaled / len(scaled))
    shares = weights / weights.sum()
    return unit * math.sqrt(shares @ (scaled - shares @ scaled) ** 2)


def bulk_spread(values: Floats) -> float:
    """The standard deviation, or the interquartile range where a long tail inflates the first."""
    ordered, deviation = np.sort(values), spread(values)
    quartiles = float(ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4])
    return min(deviation, quartiles or deviation)


def new_cells(frame: pd.DataFrame, columns: Iterable[Column]) -> dict[str, np.ndarray]:
    cells = {}
    for column in columns:
        if column.name not in frame.columns:
            raise unknown("column", column.name, frame.columns, "the table")
        cells[column.name] = column.read(frame[column.name])
    return cells


def read(feature: Feature, columns: Mapping[str, Column], cells: Cells) -> Floats:
    column, found = columns[feature.column], cells[feature.column]
    if isinstance(feature, Blank):
        return pd.isna(found).astype(float)
    if isinstance(feature, Labels):
        return cast(Floats, pd.Categorical.from_codes(*pd.factorize(found)))
    if isinstance(feature, Level):
        return (found == feature.label).astype(float)
    assert isinstance(column, NumericColumn)
    return np.where(np.isnan(found), column.fill, found)


def encode(columns: Mapping[str, Column], cells: Cells) -> dict[Feature, Floats]:
    """Every feature that can teach something: numbers, one-hot levels, and which are blank."""
    values = {}
    for name, column in columns.items():
        options: list[Feature] = [Numeric(name)]
        if isinstance(column, CategoryColumn):
            # Of two levels, one says it all.
            first = 1 if len(column.labels) == 2 and not column.had_blanks else 0
            counts = Counter(cells[name])
            options = [Level(name, label) for label in column.labels[first:] if counts[label] > 1]
            if len(options) > MOST_LEVELS:
                raise SteadfitError(
                    f"Column {name!r} has {len(options):,} levels that recur, and the limit is "
                    f"{MOST_LEVELS:,}. Exclude it, or merge its rare levels."
                )
        for feature in [*options, *[Blank(name)] * column.had_blanks]:
            value = read(feature, columns, cells)
            # An indicator of a single row could only memorise that row.
            if value.min() < value.max() and (isinstance(feature, Numeric) or value.sum() > 1):
                values[feature] = value
    return values


def require_usable(values: Mapping[Feature, Floats]) -> None:
    if not values:
        raise SteadfitError(
            "There is no usable column: each is blank, constant, or text that never repeats."
        )


class FeatureValues(dict[Feature, Floats]):
    """Reads each feature when it is first asked for."""

    def __init__(self, columns: Mapping[str, Column], cells: Cells) -> None:
        self._columns, self._cells = columns, cells

    def __missing__(self, feature: Feature) -> Floats:
        return self.setdefault(feature, read(feature, self._columns, self._cells))
