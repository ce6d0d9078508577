"""A table as it was read, and a guess at what to plot, before anything is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from steadfit._columns.columns import NumericColumn, describe, training_cells
from steadfit._columns.dates import date_text
from steadfit._columns.headers import SUBJECTS, words_of
from steadfit._columns.writing import recall
from steadfit._errors import SteadfitError, counted
from steadfit._estimators.forms import parsed_forms
from steadfit._model.rows import Rows
from steadfit._notes import Note, as_note
from steadfit._options.table import Options
from steadfit._service.opening import hints_of
from steadfit._service.replicates import conditions, measurements_like, stack_targets
from steadfit._service.saved_rows import as_rows
from steadfit._service.targets import read_target
from steadfit._tables.formats import sheet_names
from steadfit._tables.rows import SheetRows
from steadfit._tables.table import CONDITION, SERIES, Hints, Sheet, idle_columns

# What is plotted against where the table has no other column of numbers.
ROW = "row of the table"
# A column with only such words in its name is neither the target nor what it is plotted against.
_ASIDES = {"n", "sd", "se", "sem", "sigma", "error", "err", "id"}
# One column of such a name numbers the replicates. Several hold them.
_REPLICATES = {"rep", "replicate", "repeat"}
_OUTCOMES = {"yes", "no", "true", "false", "dead", "alive", "pass", "fail"}
_MOST_CONDITION_COLUMNS = 24  # more are a plate's wells, with a curve each


@dataclass(frozen=True)
class ColumnPreview:
    kind: Literal["numbers", "dates", "levels", "unread"]
    summary: str  # how it was read, in words
    idle: str = ""  # why a fit leaves it out
    unread: frozenset[int] = frozenset()  # the rows whose cells count as blank, but are not


@dataclass(frozen=True)
class Guess:
    targets: list[str]
    x: str
    by: str | None


@dataclass(frozen=True)
class Preview:
    columns: dict[str, ColumnPreview]
    rows: SheetRows  # as typed, by a spreadsheet's numbers
    non_data: set[int]  # such as totals
    targets: dict[str, list[str]]  # the columns that each possible target stands for
    sheets: list[str]
    notes: list[str]
    faults: list[Note]  # why some columns cannot be read
    guess: Guess

    def columns_of(self, targets: Iterable[str]) -> list[str]:
        """The columns that those targets stand for."""
        return [name for each in targets for name in self.targets.get(each, ())]

    def along(self, targets: list[str]) -> list[str]:
        """The columns that those targets can be plotted against."""
        taken = set(self.columns_of(targets))
        numeric = (name for name, each in self.columns.items() if each.kind != "levels")
        return [name for name in numeric if name not in taken] or [ROW]

    def added_columns(self, targets: list[str]) -> list[str]:
        """The columns, such as `series`, that stacking those targets would add."""
        if len(self.columns_of(targets)) < 2:
            return []
        return [CONDITION] * bool(conditions(targets) and CONDITION not in self.columns) + [SERIES]


def preview(path: Path, hints: Hints) -> Preview:
    sheet, columns, values, faults = Sheet(path, hints), {}, {}, []
    for name in sheet.names:
        try:
            columns[name], values[name] = _column(sheet, name)
        except SteadfitError as error:
            columns[name] = ColumnPreview("unread", "cannot be read yet")
            faults.append(as_note(error))
    targets: dict[str, list[str]] = {}
    for name, span in sheet.spans.items():
        is_under_one_header = span and sheet.headers[name].strip() in ("", span)
        targets.setdefault(span if is_under_one_header else name, []).append(name)
    layout, guess = sheet.layout, _guess(sheet, columns, values, targets)
    sheets = sheet_names(path)
    return Preview(
        columns, layout.rows, layout.non_data, targets, sheets, sheet.notes, faults, guess
    )


def _column(sheet: Sheet, name: str) -> tuple[ColumnPreview, pd.Series]:
    as_typed, limits = sheet.columns[name], 0
    if not as_typed.holds_labels:
        plain, sides = as_typed.at_limits()
        if limits := int(np.count_nonzero(sides)):
            sheet.columns[name] = plain
    frame = sheet.frame({name: None})
    values, reader = frame[name], sheet.columns[name]
    kind: Literal["numbers", "dates", "levels"] = "numbers"
    words = ["numbers"]
    if isinstance(values.dtype, pd.CategoricalDtype):
        kind, words = "levels", [counted(values.nunique(), "level")]
    elif reader.written.kind == "date":
        kind, words = "dates", [f"{date_text(values.min())} to {date_text(values.max())}"]
    words += [counted(limits, "limit")] * bool(limits)
    words += [f"{values.isna().sum():,} blank"] * bool(values.isna().any())
    idle = idle_columns(frame, [name]).get(name, "")
    return ColumnPreview(kind, ", ".join(words), idle, frozenset(map(int, reader.unread))), values


def _guess(
    sheet: Sheet,
    columns: dict[str, ColumnPreview],
    values: dict[str, pd.Series],
    targets: dict[str, list[str]],
) -> Guess:
    """A guess at the targets, the column to plot them against, and any levels."""

    def is_outcome(name: str) -> bool:
        labels = {str(each).casefold() for each in values[name].dropna().unique()}
        return len(labels) == 2 and labels <= _OUTCOMES

    are_side_by_side = sum(_has_only(_REPLICATES, name) for name in columns) > 1
    asides = _ASIDES if are_side_by_side else _ASIDES | _REPLICATES
    useful = [n for n, each in columns.items() if not each.idle and not _has_only(asides, n)]
    levels = [name for name in useful if columns[name].kind == "levels"]
    amounts = [name for name in useful if name not in levels]
    measured = [n for n in useful if columns[n].kind in ("numbers", "unread")]
    last = [*columns, *useful, *measured, *filter(is_outcome, set(levels) & set(useful[-1:]))][-1]
    stacked = measurements_like(sheet, last) if columns[last].kind == "numbers" else [last]
    if set(amounts) <= set(stacked):  # nothing would be left to plot them against
        stacked = [last]
    chosen = [target for target, own in targets.items() if set(own) & set(stacked)]
    stacked = [name for target in chosen for name in targets[target]]
    inputs = [name for name in amounts if name not in stacked]
    x = max(inputs, key=lambda name: _bearing(name, last, columns, values), default=ROW)
    by = None
    factors = [name for name in levels if name != last and not words_of(name) & SUBJECTS]
    if len(inputs) == len(factors) == 1 and 3 * values[factors[0]].nunique() <= len(sheet.numbers):
        by = factors[0] if columns[last].kind != "levels" else None
    elif len(stacked) > _MOST_CONDITION_COLUMNS or len(stacked) > len(chosen) > 1:
        by = SERIES
    elif conditions(chosen) and CONDITION not in columns:
        by = CONDITION
    return Guess(chosen, x, by)


def _has_only(words: set[str], name: str) -> bool:
    return bool(own := words_of(name)) and own <= words


def _bearing(
    name: str, target: str, columns: dict[str, ColumnPreview], values: dict[str, pd.Series]
) -> float:
    """How well a column suits the horizontal axis: dates, and then by rank correlation."""
    if columns[name].kind == "dates":
        return 2.0
    if name not in values or target not in values:
        return 0.0
    y = values[target].cat.codes if columns[target].kind == "levels" else values[target]
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(abs(values[name].rank().corr(y.rank()))))


def plain_points(path: Path, options: Options, x: str) -> tuple[NumericColumn, str | None, Rows]:
    """The column `x`, the name of `by`, and every row that has a target, with none left out."""
    sheet = Sheet(path, hints_of(options))
    name, _ = stack_targets(sheet, options)
    target = read_target(sheet, name, replace(options, form=None))
    by = None if options.by is None else sheet.name(options.by)
    if target.event is None and not pd.api.types.is_numeric_dtype(target.values):
        by = name  # of several classes
    kinds = {by: False} if by else {}
    frame = sheet.frame(kinds | ({} if x == ROW else {x: True}))
    writings = recall(frame)
    if x == ROW:
        frame[x] = [float(str(row).split()[0]) for row in sheet.numbers]
    cells = training_cells(frame.loc[target.values.index], list(kinds))
    column = describe(cells, writings).get(x)
    if not isinstance(column, NumericColumn):
        raise SteadfitError(f"{x!r} has no numbers to plot against.")
    return column, by, as_rows(str(target.values.name), cells, target)


def constants_of(options: Options, columns: list[str]) -> list[str]:
    """The names of the constants in the options' forms."""
    targets = options.columns("target")
    inputs = [name for name in columns if name not in targets]
    forms = parsed_forms(options, inputs, next(iter(targets), ""))
    return list(dict.fromkeys(name for form in forms for name in form.names))
