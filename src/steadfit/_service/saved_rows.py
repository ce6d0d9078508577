"""A saved model beside its table again, so that plots can show the rows."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import spelling_key
from steadfit._errors import SteadfitError
from steadfit._estimators.classifier import event_name
from steadfit._model.family import FAMILIES
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._options.table import Options
from steadfit._service.predicting import model_cells
from steadfit._service.replicates import stack_again
from steadfit._service.targets import read_target, share_name
from steadfit._tables.table import SERIES, Hints, Sheet


def with_rows(model: SavedModel, path: Path, hints: Hints) -> Result:
    sheet, equation = Sheet(path, hints), model.equation
    options = _target_options(model, sheet)
    series = [x for c in equation.columns if c.name == SERIES for x in getattr(c, "labels", ())]
    target = read_target(sheet, stack_again(sheet, options.target, series), options)
    time = [] if equation.horizon is None else [equation.horizon.column]
    cells = model_cells(sheet, list({c.name: c for c in (*equation.columns, *time)}.values()))
    places = np.flatnonzero(np.isin(sheet.numbers, target.values.index))
    values = target.values if target.event is None else target.values == target.event
    weights = np.ones(len(places)) if target.trials is None else target.trials.to_numpy(float)
    kept = {name: column[places] for name, column in cells.items()}
    rows = Rows(
        equation.target,
        kept,
        values.to_numpy(float),
        weights,
        places,
        values.index.to_numpy(object),
        {},
    )
    rows = replace(
        rows,
        family=FAMILIES[equation.family],
        censored=None if target.censored is None else target.censored.to_numpy(int),
        times=kept[time[0].name] if time else None,
    )
    note = (
        "The points are from a table that was opened beside the saved model. The scores are the "
        "saved ones."
    )
    return Result(model, rows, table_notes=[*sheet.notes, note])


def _target_options(model: SavedModel, sheet: Sheet) -> Options:
    """The options that read the model's target from `sheet`.

    A chance or a share has no column of its own name, so the columns are tried that could have
    given it that name.
    """
    name = model.equation.target
    key = spelling_key(name)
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
