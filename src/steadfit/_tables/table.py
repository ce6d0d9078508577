"""Read a table as people save it."""

import re
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import pandas as pd

from steadfit._collector import collector_paused
from steadfit._columns.cells import MOST_CODES, is_categorical
from steadfit._columns.limited_columns import remember_limits
from steadfit._columns.numerals import Cell
from steadfit._columns.spelling import spelling_key
from steadfit._columns.writing import ROW_OF_UNITS, Writing, remember
from steadfit._errors import SteadfitError, prefaced, rows_named, unknown
from steadfit._files import PathLike
from steadfit._notes import as_note
from steadfit._tables.column_reader import ColumnReader, Conventions, Row
from steadfit._tables.formats import read_grid
from steadfit._tables.grid import letters
from steadfit._tables.layout import find_layout

# The column that says which of several stacked ones a row came from.
SERIES = "series"
# On request, the column of what those headers are without their replicates' numbers.
CONDITION = "condition"

_IDENTIFIER_NAME = re.compile(
    r"(?i:.*[_ .-]|)(?:ID|Id|id)|.*[a-z](?:ID|Id)|(?i:#|no\.?|nr\.?|index|idx|row|rownames|"
    r"row number|unnamed: \d+)"
)
# Text that is different in this share of the rows names them, and describes nothing.
_DISTINCT_SHARE = 0.9


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by the row numbers that a spreadsheet shows
    notes: list[str]  # what was done to it


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What settles an ambiguous file."""

    sheet: str | int | None = None
    encoding: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    day_first: bool | None = None


class Sheet:
    """A table whose columns are read only when asked for, so that one left out cannot fail."""

    @collector_paused()
    def __init__(self, path: PathLike, hints: Hints) -> None:
        if hints.decimal not in {None, ".", ","}:
            raise SteadfitError(f'The decimal mark must be "." or ",", not {hints.decimal!r}.')
        self.label = "standard input" if str(path) == "-" else str(path)
        try:
            grid = read_grid(path, hints.sheet, hints.encoding)
            self.layout = find_layout(grid, hints.header_row)
        except SteadfitError as error:
            raise prefaced(error, f"Cannot read {self.label}: ") from error
        except MemoryError:
            raise SteadfitError(f"Cannot read {self.label}: it does not fit in memory.") from None
        self.notes, self.names = grid.notes + self.layout.notes, self.layout.names
        self._data = self.layout.rows.without(self.layout.non_data)
        self.numbers: Sequence[Row] = array("i", self._data)
        self.headers = dict(zip(self.names, self.layout.headers, strict=True))
        self.spans = dict(zip(self.names, self.layout.spans, strict=True))
        self.left_out: list[Row] = []  # the stacked cells that were blanked on request
        self._categories = grid.categories
        self.columns = self._readers()
        marks = {mark for column in self.columns.values() for mark in column.decimal_marks}
        decimal = hints.decimal or (next(iter(marks)) if len(marks) == 1 else None)
        self._conventions = Conventions(decimal, hints.day_first, "likely", grid.day_zero)
        if grid.delimiter == ";" or "," in marks:
            self._conventions = replace(self._conventions, point="unknown")
        elif grid.delimiter == ",":
            self._conventions = replace(self._conventions, point="sure")

    @property
    def index(self) -> pd.Index:
        """The rows' `numbers`, for a frame."""
        is_stacked = isinstance(self.numbers, list)
        return pd.Index(self.numbers if is_stacked else np.array(self.numbers, int), copy=False)

    def _readers(self) -> dict[str, ColumnReader]:
        reader = partial(ColumnReader, rows=self.numbers, is_typed=self._categories is not None)
        return {name: reader(name, self._data.column(at)) for at, name in enumerate(self.names)}

    def leave_out(self, numbers: Collection[int]) -> None:
        """Rows as a spreadsheet numbers them."""
        if strange := sorted({number for number in numbers if number not in self._data}):
            raise SteadfitError(f"{self.label} has no data in {rows_named(strange)} to leave out.")
        if numbers:
            self._data = self._data.without(numbers)
            self.numbers = array("i", self._data)
            self.columns = self._readers()
            self.notes.append(f"Left out {rows_named(sorted(set(numbers)))}, as asked.")

    def stack(self, series: Mapping[str, str], name: str) -> None:
        """Puts those columns below one another as `name`, beside a column of their `series`.

        Each row is then called by its number and its column, such as `7 (Y2)`.
        """
        places = dict(zip(self.layout.names, self.layout.places, strict=True))
        rows: list[Row] = []
        for column in series:
            is_own = column == " ".join(self.headers[column].split())
            called = column if is_own else f"column {letters(places[column])}"
            rows += [f"{number} ({called})" for number in self.numbers]
        values = [cell for column in series for cell in self.columns[column].cells]
        labels = [label for label in series.values() for _ in self.numbers]
        self.columns = {other: self.columns[other] for other in self.names if other not in series}
        self.columns[SERIES] = ColumnReader(SERIES, labels, rows, is_typed=True)
        self.columns[name] = ColumnReader(name, values, rows, is_typed=self._categories is not None)
        self.names, self.numbers = list(self.columns), rows
        self.spans = {other: self.spans[other] for other in self.names[:-2]}

    def leave_out_cells(self, name: str, rows: Collection[str]) -> None:
        """Blanks some cells of a stacked column, unless their whole rows are out already."""
        whole = {str(number) for number in self.layout.rows}
        gone = whole - {str(row).split()[0] for row in self.numbers}
        wanted = {row for row in rows if row.split()[0] not in gone}
        if strange := sorted(wanted.difference(self.numbers)):
            raise SteadfitError(f"{self.label} has no replicate {strange[0]!r} to leave out.")
        if wanted:
            pairs = zip(self.numbers, self.columns[name].cells, strict=True)
            self.put_column(name, ["" if row in wanted else cell for row, cell in pairs])
            self.left_out = [row for row in self.numbers if row in wanted]
            self.notes.append(f"Left out {rows_named(self.left_out)}, as asked.")

    def put_column(self, name: str, cells: Sequence[Cell]) -> None:
        is_typed = self._categories is not None
        self.columns[name] = ColumnReader(name, cells, self.numbers, is_typed=is_typed)
        self.names = list(self.columns)

    def peek(self, name: str) -> pd.Series:
        """A column's numbers, with no note; all blank if it cannot be read as numbers."""
        reader, _ = self.columns[name].at_limits()
        with suppress(SteadfitError):
            return pd.Series(reader.read(self._conventions, numbers=True, keep_case=False))
        return pd.Series(np.nan, range(len(reader.cells)))

    def find(self, wanted: str) -> str | None:
        """The column of that name, whatever its case and spaces."""
        pairs = [(name, self.headers.get(name, name)) for name in self.names]
        for key in (partial(spelling_key, keep_case=True), spelling_key):
            matches = [name for name, header in pairs if key(wanted) in (key(name), key(header))]
            if len(matches) > 1:
                raise SteadfitError(
                    f"{wanted!r} could be any of the columns {matches} of {self.label}. "
                    "Rename all but one."
                )
            if matches:
                return matches[0]
        return None

    def name(self, wanted: str) -> str:
        if (found := self.find(wanted)) is None:
            raise unknown("column", wanted, self.names, self.label)
        return found

    def frame(
        self,
        kinds: Mapping[str, bool | None],
        codes: Collection[str] = (),
        trained: Writing | None = None,
    ) -> pd.DataFrame:
        """The named columns: numbers where True, categories where False, else as they look.

        Levels that differ only in spelling are merged, except in `codes`. For a model to read the
        columns, `trained` is how its own table wrote them.
        """
        read, conventions = {}, replace(self._conventions, trained=trained)
        for name, numbers in kinds.items():
            numbers = False if numbers is None and self._is_stored_as_levels(name) else numbers
            try:
                values = self.columns[name].read(
                    conventions, numbers=numbers, keep_case=name in codes
                )
            except SteadfitError as error:
                raise prefaced(error, f"In {self.label}, ") from error
            # Beside stacked columns, the others repeat.
            if len(values) < len(self.numbers):
                values = values.take(np.arange(len(self.numbers)) % len(values))
            read[name] = values
            self.notes += self.columns[name].notes
        frame = pd.DataFrame(read, self.index, copy=False)
        if self.layout.units:
            frame.attrs[ROW_OF_UNITS] = self.layout.units
        return remember(frame, {name: self.columns[name].written for name in read})

    def column(self, name: str, *, numbers: bool | None = True) -> pd.Series:
        """One column of `frame`."""
        return self.frame({name: numbers})[name]

    def _is_stored_as_levels(self, name: str) -> bool:
        """As in a DataFrame, text with only a few different numerals is a set of codes."""
        if self._categories is None or name in self._categories:
            return self._categories is not None
        cells = self.columns[name].cells
        is_text = all(isinstance(cell, str) for cell in cells)
        return is_text and self.columns[name].holds_numbers and is_categorical(pd.Series(cells))


def idle_columns(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, str]:
    """Those that cannot help to predict, and why."""
    idle = {}
    for name in names:
        present = frame[name].dropna()
        distinct, is_text = present.nunique(), isinstance(present.dtype, pd.CategoricalDtype)
        if not distinct:
            idle[name] = "is empty"
        elif distinct == 1 and len(present) == len(frame) > 1:
            idle[name] = "is constant"
        elif distinct > MOST_CODES and distinct >= _DISTINCT_SHARE * len(present):
            whole = not is_text and bool((present % 1 == 0).all())
            unnamed = (
                re.fullmatch(r"column [A-Z]+", name) and whole and (np.diff(present) > 0).all()
            )
            if is_text or unnamed or (whole and _IDENTIFIER_NAME.fullmatch(name)):
                idle[name] = "looks like an identifier"
    return idle


@collector_paused()
def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Table:
    """Read CSV or other delimited text, a workbook or Parquet; "-" is standard input.

    Where a file can be read in two ways, the error names the argument that settles it.
    docs/tables.md says what is recognised.
    """
    hints = Hints(
        sheet=sheet, encoding=encoding, header_row=header_row, decimal=decimal, day_first=day_first
    )
    found = Sheet(path, hints)
    try:
        frame = found.frame(dict.fromkeys(found.names))
    except SteadfitError as error:
        error.args = (_advised(as_note(error), "Mend those cells, or delete the column."),)
        raise
    for name, column in found.columns.items():
        if column.limits is not None:
            remember_limits(frame, name, column.limits)
    remarks = [f"Column {name!r} {why}." for name, why in idle_columns(frame, found.names).items()]
    return Table(frame, [*map(_advised, found.notes), *remarks])


def _advised(message: str, *instead: str) -> str:
    """The message, with other advice if it advises an option that `read_table` lacks."""
    note, arguments = as_note(message), {each.name for each in fields(Hints)}
    is_apt = all(each.option in arguments for each in note.remedies)
    return message if is_apt else note.reworded(remedy=instead)
