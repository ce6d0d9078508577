"""A saved model beside a table, so that plots can show the rows, and a check can score them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from steadfit._columns.columns import Cells, NumericColumn, new_cells
from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import spelling_key
from steadfit._errors import SteadfitError, listed, rows_named, unknown
from steadfit._estimators.classifier import event_name
from steadfit._expression.digits import roughly
from steadfit._expression.tree import Label
from steadfit._model.family import FAMILIES, GAUSSIAN
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._notes import unquoted
from steadfit._options.table import Options
from steadfit._service.inputs import Inputs
from steadfit._service.opening import OnNote, opened
from steadfit._service.predicting import model_cells, with_date_order
from steadfit._service.replicates import stack_again
from steadfit._service.targets import Target, read_target, share_name
from steadfit._tables.table import SERIES, Hints, Sheet
from steadfit._transfer.check import Check, check

# A formula seldom misses its own rows by more than it missed held-out ones, let alone twice that.
_WORSE = 2


def as_rows(name: str, cells: Cells, target: Target, classes: Sequence[Label] = ()) -> Rows:
    """Rows from the `cells` of those that have a target. Several classes become their places."""
    values = target.values
    if target.event is not None:
        values = values == target.event
    elif len(classes) > 2 or not pd.api.types.is_numeric_dtype(values):
        values = pd.Series(pd.Categorical(values, classes or None).codes, values.index)
    trials = None if target.trials is None else target.trials.to_numpy(float)
    return Rows(
        name,
        cells,
        values.to_numpy(float),
        np.ones(len(values)) if trials is None else trials,
        np.arange(len(values)),
        values.index.to_numpy(object),
        family=GAUSSIAN if target.event is None else FAMILIES["binomial"],
        censored=None if target.censored is None else target.censored.to_numpy(int),
        trials=trials,
    )


def _for_model(model: SavedModel, cells: Cells, target: Target) -> Rows:
    equation = model.equation
    rows = as_rows(equation.target, cells, target, model.classes)
    times = None if equation.horizon is None else cells[equation.horizon.column.name]
    return replace(rows, family=FAMILIES[equation.family], times=times)


def rows_in(model: SavedModel, sheet: Sheet) -> Rows:
    """The rows of a sheet that have the model's target, with the model's columns."""
    options, columns = _target_options(model, sheet), model.equation.columns_with_time
    series = [x for c in columns if c.name == SERIES for x in getattr(c, "labels", ())]
    name = stack_again(sheet, options.target, series)
    target = _labels(model, sheet, name) if model.classes else read_target(sheet, name, options)
    places = np.flatnonzero(pd.Index(sheet.numbers).isin(target.values.index))
    cells = {name: column[places] for name, column in model_cells(sheet, columns).items()}
    return replace(_for_model(model, cells, target), positions=places)


def with_own_rows(model: SavedModel, inputs: Inputs, unfitted: Collection[int]) -> Result:
    """A model beside the inputs that it was fitted to, less the rows at those positions."""
    options, event = inputs.options, model.classes[1] if len(model.classes) == 2 else None
    trials = options.sample_weight if model.equation.family == "binomial" else None
    target = Target(inputs.y, event, trials=trials, censored=options.censored)
    rows = _for_model(model, new_cells(inputs.table, model.equation.columns_with_time), target)
    return Result(model, rows.take(~np.isin(rows.positions, list(unfitted))), table_rows=len(rows))


def with_rows(model: SavedModel, path: Path, hints: Hints) -> Result:
    """A model beside a table that may or may not be its own. The first note says which."""
    rows = rows_in(model, sheet := Sheet(path, with_date_order(hints, model)))
    note = "The points are from a table that was opened beside the saved model."
    if signs := list(_signs_of_another_table(model, rows)):
        note = f"This does not look like the table that the model was fitted to: {listed(signs)}."
    notes = [
        f"{note} The constants and the scores are the saved ones.",
        *map(unquoted, sheet.notes),
    ]
    return Result(model, rows, table_notes=notes, is_beside_a_table=True)


def check_file(model: SavedModel, path: Path, hints: Hints, on_note: OnNote) -> Check:
    """Whether the model does as well on a file's rows as it stated."""
    with opened(path, with_date_order(hints, model), on_note) as sheet:
        rows, sigma = rows_in(model, sheet), None
        known = model.ladder and model.ladder.chosen.intervals.sigma
        if known and known.column and (name := sheet.find(known.column)):
            sigma = sheet.column(name).to_numpy(float)[rows.positions]
    is_value = np.ones(len(rows), bool) if rows.censored is None else rows.censored == 0
    if not is_value.all():
        on_note(f"Left out {rows_named(rows.labels[~is_value])}: a check needs values, not limits.")
    return check(model, rows.cells, rows.target, rows.weights * is_value, sigma)


def _labels(model: SavedModel, sheet: Sheet, name: str) -> Target:
    """A column of classes, spelt as the model's are. It need not have them all."""
    classes = {spelling_key(text_of(label)): label for label in model.classes}

    def known(cell: Label) -> Label:
        if (key := spelling_key(text_of(cell))) not in classes:
            raise unknown("class", text_of(cell), map(text_of, model.classes), "the model")
        return classes[key]

    cells = sheet.column(name, numbers=None).dropna().astype(object)
    return Target(cells.map(known), model.classes[1] if len(classes) == 2 else None)


def _signs_of_another_table(model: SavedModel, rows: Rows) -> Iterator[str]:
    for column in model.equation.columns_with_time:
        cells = pd.Series(rows.cells[column.name]).dropna()
        if isinstance(column, NumericColumn):
            if not np.allclose([cells.min(), cells.max()], [column.low, column.high], 1e-9, 0):
                ends = f"{column.shown(column.low)} to {column.shown(column.high)}"
                yield f"{column.name} ran from {ends} there"
        elif set(cells) != set(column.labels):
            yield f"{column.name} had other levels there"
    if model.ladder is not None and len(model.classes) <= 2:
        misses = rows.target - model.equation.predict(rows.cells, len(rows))
        error, stated = float(np.sqrt(np.mean(misses**2))), model.ladder.chosen.rmse
        if error > _WORSE * stated:
            yield f"the typical error is {roughly(error)} here, and was {roughly(stated)}"


def _target_options(model: SavedModel, sheet: Sheet) -> Options:
    """The options that read the model's target from `sheet`.

    A chance or a share has no column of its own name, so the columns are tried that could have
    given it that name.
    """
    name = model.equation.target
    key = spelling_key(name)
    if len(model.classes) > 2:
        return Options(target=name, family=model.equation.family)
    if model.classes:
        event = model.classes[1]
        for column in sheet.names:
            if spelling_key(event_name(column, event)) == key:
                return Options(target=column, pos_label=text_of(event))
        raise SteadfitError(f"{sheet.label} has no column that says whether {name}.")
    if sheet.find(name) is None and model.equation.family == "binomial":
        columns = [column for column in sheet.names if spelling_key(column) in key]
        for successes, trials in permutations(columns, 2):
            if spelling_key(share_name(successes, trials)) == key:
                return Options(target=successes, trials=trials)
    return Options(target=name, family="gaussian")
