"""From the files that `fit` is given to the arguments of an estimator's `fit`."""

import copy
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from steadfit._columns.dates import period_start
from steadfit._columns.writing import ROW_OF_UNITS, recall, remember
from steadfit._design.subjects import names_subjects_once
from steadfit._errors import SteadfitError, refusal
from steadfit._estimators.forms import (
    NamedColumns,
    barred_from_form,
    declared_constants,
    named_columns,
    parsed_forms,
)
from steadfit._estimators.several_classes import require_suited
from steadfit._model.family import FAMILIES
from steadfit._model.model_file import read_model
from steadfit._notes import Note, as_note
from steadfit._options.checking import with_column_names
from steadfit._options.kinds import Column, split_units
from steadfit._options.table import NOT_INPUTS, OPTIONS, Options
from steadfit._service.opening import OnNote, hints_of, opened, respelled
from steadfit._service.own_files import is_model
from steadfit._service.replicates import stack_again, stack_targets, without_replicates
from steadfit._service.targets import Target, chosen_family, read_source_target, read_target
from steadfit._tables.table import SERIES, Hints, Sheet, idle_columns

# These describe the table's own file, and so cannot mend a source.
_LAYOUT_OPTIONS = {"sheet", "encoding", "header_row", "skip_row"}
_SOURCE_ADVICE = "Save the source as UTF-8 CSV, with its columns' names in the first row."
# Codes with a leading zero, or too long for a float, are not numbers.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


@dataclass(frozen=True)
class Inputs:
    """The arguments of an estimator's `fit`, as read from files, with notes on the reading."""

    X: pd.DataFrame
    y: pd.Series
    options: Options
    notes: list[str] = field(default_factory=list)  # what was done to the tables
    stacked: dict[str, str] = field(default_factory=dict)  # the series of each column in the target
    unused: list[pd.DataFrame] = field(default_factory=list)  # columns that the form lacks
    left_out: list[int] = field(default_factory=list)  # stacked cells, by their places from 0

    @property
    def table(self) -> pd.DataFrame:
        """`X` and the unused columns, which may hold subjects or dates."""
        parts = [self.X, *(each.loc[self.X.index] for each in self.unused)]
        writings = {name: written for each in parts for name, written in recall(each).items()}
        table = pd.concat(parts, axis=1)
        if ROW_OF_UNITS in self.X.attrs:
            table.attrs[ROW_OF_UNITS] = self.X.attrs[ROW_OF_UNITS]
        return remember(table, writings)


def read_inputs(path: Path, options: Options, on_note: OnNote) -> Inputs:
    with opened(path, hints_of(options), on_note) as sheet:
        sheet.leave_out([row for row in options.skip_row if isinstance(row, int)])
        name, stacked = stack_targets(sheet, options)
        sheet.leave_out_cells(name, [row for row in options.skip_row if isinstance(row, str)])
        options = replace(options, target=name)
        options = with_column_names(options, lambda _, column: sheet.name(column))
        names, in_forms = _input_columns(sheet, options)
        is_closed_form = bool(options.forms) and set(in_forms.used) <= set(in_forms.named)
        named = {*in_forms.named, *options.columns(*OPTIONS)}
        names = without_replicates(sheet, options.target, stacked, names, named)
        target = read_target(sheet, options.target, options)
        frame = _read_columns(sheet, names, in_forms, options).loc[target.values.index]
        if options.time:
            _require_readable(sheet, options.time, frame.index)
        doubted = [name for name in names if name not in named and not _may_be_design(frame[name])]
        for name, why in idle_columns(frame, doubted).items():
            text = f"Left out column {name!r}, which {why}."
            sheet.notes.append(Note(text, kind="column left out", column=name))
            names.remove(name)
    options = _with_units_named(options, sheet, names)
    unused = _unused_columns(sheet, options, {*frame, *stacked}) if is_closed_form else []
    left_out = list(map(sheet.numbers.index, sheet.left_out))
    inputs = Inputs(frame[names], target.values, options, sheet.notes, stacked, unused, left_out)
    if target.has_several_classes:
        require_suited(options)
    sources = [
        read_model(each) if is_model(each) else _read_source(each, inputs, target, on_note)
        for each in options.source or ()
    ]
    for_estimator = _with_values(options, frame, names, target)
    return replace(inputs, options=replace(for_estimator, source=sources or None))


def _with_units_named(options: Options, sheet: Sheet, names: list[str]) -> Options:
    """With typed units under the sheet's own names, for the target and the inputs `names` alone."""
    typed, others = split_units(options.units)
    if typed:
        typed = {sheet.name(column): unit for column, unit in typed.items()}
        target_unit = typed.get(options.target, options.target_unit)
        units = {name: typed[name] for name in names if name in typed} | others
        options = replace(options, units=units or None, target_unit=target_unit)
    has_units = options.units or options.target_unit
    # Cells such as 12% are held as shares.
    is_share = sheet.columns[options.target].written.kind == "percent"
    return replace(options, target_unit="1") if has_units and is_share else options


def _input_columns(sheet: Sheet, options: Options) -> tuple[list[str], NamedColumns]:
    """The columns to read as inputs, and those that the forms name."""
    # Subjects that are held out together may also have constants of their own.
    taken = set(options.columns(*NOT_INPUTS)) - set(options.columns("exposure", "by"))
    free = [name for name in sheet.names if name not in taken]
    forms = parsed_forms(options, free, options.target)
    # Since it is not read, such a column would pass for a constant.
    typed = {word for form in forms for word in re.findall(r"\w+", form.text) if word in form.names}
    if barred := (typed - declared_constants(options) - {options.target}) & taken:
        raise barred_from_form(min(barred))
    in_forms = named_columns(forms, options.by, free)
    wanted = {*in_forms.used, *options.columns("require", "monotonic", "exposure", "time")}
    return [name for name in free if name in wanted], in_forms


def _read_columns(
    sheet: Sheet, names: list[str], in_forms: NamedColumns, options: Options
) -> pd.DataFrame:
    """The inputs called `names`, and the columns that give `fit` a value for each row."""
    per_row = options.columns(*options.at("fit"))
    is_numeric: dict[str, bool | None] = dict.fromkeys([*names, *per_row])
    categories = {*options.categorical, *in_forms.categories}
    is_numeric |= {name: False for name in names if name in categories}
    for name, option in OPTIONS.items():
        if isinstance(option.kind, Column) and option.kind.holds_numbers:
            is_numeric |= dict.fromkeys(options.columns(name), True)
    frame = sheet.frame(is_numeric, options.categorical)
    # The levels of `by`, and a stack's series, are names that are passed on as they were typed.
    for name in categories.intersection(names) - {options.by, SERIES}:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = _with_numeric_labels(frame[name])
    return frame


def _with_numeric_labels(column: pd.Series) -> pd.Series:
    """Levels such as "2.0" as numbers, as in `read_table`, unless two would become one."""
    labels = column.cat.categories
    if all(map(_PLAIN_NUMBER.fullmatch, labels)) and (numbers := labels.astype(float)).is_unique:
        return column.cat.rename_categories(numbers)
    return column


def _may_be_design(column: pd.Series) -> bool:
    """Whether a column of unique labels may yet be the time, as months are, or name subjects."""
    if names_subjects_once(str(column.name), column.to_numpy()):
        return True
    cells = column.dropna().unique()
    return len(cells) > 1 and all(isinstance(cell, str) and period_start(cell) for cell in cells)


def _unused_columns(sheet: Sheet, options: Options, read: Collection[str]) -> list[pd.DataFrame]:
    """The columns that a form has no use for, as far as they can be read. They get no notes."""
    quiet, readable = copy.copy(sheet), []
    quiet.notes, barred = [], {*read, *options.columns(*NOT_INPUTS)}
    for name in (name for name in sheet.names if name not in barred):
        with suppress(SteadfitError):
            readable.append(quiet.frame({name: None}))
    return readable


def _with_values(
    options: Options, frame: pd.DataFrame, names: list[str], target: Target
) -> Options:
    """The options for an estimator that is given only the columns called `names`."""
    per_row = {name: frame[c] for name in options.at("fit") for c in options.columns(name)}
    if target.trials is not None:
        per_row["sample_weight"] = target.trials
    family = FAMILIES["multinomial"] if target.has_several_classes else chosen_family(options)
    return replace(
        options,
        **per_row,
        censored=target.censored,
        pos_label=target.event,
        family=family.name if family and target.event is None else None,
        exclude=(),
        categorical=tuple(name for name in options.categorical if name in names),
    )


def _require_readable(sheet: Sheet, time: str, rows: pd.Index) -> None:
    for row, word in sheet.columns[time].unread.items():
        if row in rows:
            raise refusal(
                f"The time {time!r} is {word!r} in row {row}, which cannot be put in order. "
                "Write it like the others, or remove the row.",
                kind="unreadable cell",
                column=time,
                rows=[row],
            )


@contextmanager
def _opened_source(path: Path, hints: Hints, on_note: OnNote) -> Iterator[Sheet]:
    def is_misadvised(note: Note) -> bool:
        return any(each.option in _LAYOUT_OPTIONS for each in note.remedies)

    def reworded(text: str) -> str:
        note = as_note(text)
        return note.reworded(preface=f"{path}: ", remedy=() if is_misadvised(note) else None)

    try:
        with opened(path, hints, on_note, reworded) as sheet:
            sheet.label = f"the source {sheet.label}"
            yield sheet
    except SteadfitError as error:
        if not is_misadvised(as_note(error)):
            raise
        raise SteadfitError(as_note(error).reworded(remedy=(_SOURCE_ADVICE,))) from error


def _read_source(
    path: Path, inputs: Inputs, outcome: Target, on_note: OnNote
) -> tuple[pd.DataFrame, pd.Series]:
    own, options = inputs.X, inputs.options
    # The hints that describe a file's layout are the table's own.
    hints = Hints(decimal=options.decimal, day_first=options.day_first)
    with _opened_source(path, hints, on_note) as sheet:
        target = stack_again(sheet, options.source_target or options.target, inputs.stacked)
        find = sheet.name if options.method == "tlgp" else sheet.find
        theirs = {other: name for name in own if (other := find(name)) is not None}
        is_text = {name: isinstance(own[name].dtype, pd.CategoricalDtype) for name in own}
        y = read_source_target(sheet, target, outcome, options)
        kinds = {other: not is_text[name] for other, name in theirs.items()}
        frame = sheet.frame(kinds, codes=theirs).loc[y.index]
        others = _unused_columns(sheet, options, {*theirs, *own, target})
    X = frame[list(theirs)].rename(columns=theirs)
    for name in filter(is_text.get, X):
        X[name] = respelled(X[name], own[name].cat.categories)
    if options.method == "formula":  # these may mark out the rows that do not follow the user's
        X = X.join(others)
    inputs.notes.extend(sheet.notes)
    return X, respelled(y, inputs.y.unique()) if isinstance(outcome.event, str) else y
