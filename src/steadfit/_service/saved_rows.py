"""A saved model beside its table again, so that plots can show the rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._model.family import FAMILIES
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._service.choices import Choices
from steadfit._service.predicting import model_cells
from steadfit._service.targets import read_target
from steadfit._tables.table import Hints, Sheet


def with_rows(model: SavedModel, path: Path, hints: Hints) -> Result:
    sheet, equation = Sheet(path, hints), model.equation
    choices = _target_choices(model, sheet)
    target = read_target(sheet, sheet.name(choices.target), choices)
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


def _target_choices(model: SavedModel, sheet: Sheet) -> Choices:
    """A chance is named after its column and its event, and a share after its two columns."""
    name = model.equation.target
    if model.classes:
        columns = [each for each in sheet.names if name.startswith(f"{each} is ")]
        if not columns:
            raise SteadfitError(f"{sheet.label} has no column that says whether {name}.")
        return Choices(target=max(columns, key=len), event=text_of(model.classes[1]))
    successes, _, trials = name.rpartition(" / ")
    if sheet.find(name) is None and successes and model.equation.family == "binomial":
        return Choices(target=successes, trials=trials)
    return Choices(target=name, family="gaussian")
