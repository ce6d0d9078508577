"""A saved standard curve and a file of unknowns in, each unknown's value and interval out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Flags
from steadfit._columns.columns import CategoryColumn, Column
from steadfit._columns.dates import iso_text
from steadfit._errors import SteadfitError, counted
from steadfit._expression.digits import roughly
from steadfit._inference.curve import Curve
from steadfit._inference.solving import Inverse, Readings, checked_readings
from steadfit._model.intervals import Intervals
from steadfit._model.model_file import SavedModel
from steadfit._service.opening import OnNote, opened
from steadfit._service.predicting import PredictedTable, model_cells, unlike
from steadfit._service.questions import curve_of, held_notes, named, with_names
from steadfit._service.targets import share_name
from steadfit._tables.table import Hints, Sheet

_ADDED = ["value", "low", "high", "note"]


def read_back_file(
    model: SavedModel,
    column: str,
    path: Path,
    hints: Hints,
    on_note: OnNote,
    *,
    at: Mapping[str, Any],
    readings: int = 1,
    average: str | None = None,
) -> PredictedTable:
    """The file's rows with their values of `column`. Each is the mean of so many `readings`.

    Rows with one label in the column `average` are one sample's replicates, and share its value.
    The formula's other columns, such as `by`, come from `at`, or else from the file.
    """
    curve, name, held = curve_of(model, "solve"), named(model, column), with_names(model, at)
    free, intervals = curve.free_column(name, held), model.sizes().chosen.intervals
    checked_readings("value", readings, intervals)
    with opened(path, hints, on_note) as sheet:
        unknowns = _unknowns(sheet, model.equation.target, intervals)
        others = [
            c for c in curve.equation.columns if c.name not in {name, *held} and sheet.find(c.name)
        ]
        settings = pd.DataFrame(model_cells(sheet, others), index=unknowns.index)
        samples = _samples(sheet, average, settings)
    usual = curve.held_or_typical(held, name)
    for note in held_notes(model, {name, *held, *settings}):
        on_note(note)
    unknowns = _averaged(unknowns, samples, curve, readings)
    parts = []
    keys = [unknowns["count"], unknowns["unit"], *(settings[each] for each in settings)]
    for (count, unit, *_), rows in unknowns.groupby(keys, dropna=False, sort=False):
        cells = usual | {
            each: settings[each].loc[rows.index[:1]].to_numpy(usual[each].dtype)
            for each in settings
        }
        parts.append(_one_each(Inverse(curve, free, cells, Readings(count, unit)), rows["reading"]))
    found = pd.concat(parts).sort_index() if parts else pd.DataFrame(columns=_ADDED)
    for reason, rows in _unreadable(unknowns, settings, others).items():
        found.loc[rows, _ADDED[:3]], found.loc[rows, "note"] = np.nan, reason
    if lacking := int(found["value"].isna().sum()):
        on_note(f"Warning: no value for {counted(lacking, 'row')}; see the note column.")
    return _beside_the_file(sheet, found)


def _unknowns(sheet: Sheet, target: str, intervals: Intervals) -> pd.DataFrame:
    """Each row's `reading`, whether it `is_limit`, and the `unit` of its noise, by row number."""
    figure = intervals.sigma or intervals.trials
    known = None if figure is None or figure.column is None else sheet.find(figure.column)
    successes = next((x for x in sheet.names if known and share_name(x, known) == target), None)
    name = successes or sheet.name(target)
    sheet.columns[name], sides = sheet.columns[name].at_limits()
    table = pd.DataFrame({"reading": sheet.column(name).astype(float)})
    table["is_limit"], table["unit"] = sides[table.index] != 0, Readings.usual(1, intervals).unit
    if known is not None:
        figures = sheet.column(known).astype(float)
        if (figures <= 0).any():
            raise SteadfitError(f"{known} must be a number above zero in every row.")
        table["reading"] /= figures if successes else 1
        table["unit"] = (figures if intervals.sigma else figures**-0.5).fillna(table["unit"])
    return table


def _samples(sheet: Sheet, average: str | None, settings: pd.DataFrame) -> pd.Series:
    """A number for each row, which replicates share. A row with no label is a sample by itself."""
    own = pd.Series(-1 - np.arange(len(settings)), settings.index)
    if average is None:
        return own
    labels = sheet.column(sheet.name(average), numbers=False)
    keys = [labels.astype(object), *(settings[each] for each in settings)]
    return own.groupby(keys, dropna=False).ngroup().where(labels.notna(), own)


def _averaged(
    unknowns: pd.DataFrame, samples: pd.Series, curve: Curve, readings: int
) -> pd.DataFrame:
    """Each row with its sample's mean reading, in logs if the fit was, and their `count`.

    A sample `lacks_log` if the fit was in logs and one of its readings is not above zero.
    """
    in_logs, values = curve.constants.estimates.in_logs, unknowns["reading"]
    lacks_log = (values <= 0) & in_logs
    if in_logs:
        values = np.log(values.mask(lacks_log))
    weights = (unknowns["unit"] ** -2).where(values.notna(), 0)
    total, count = (each.groupby(samples).transform("sum") for each in (weights, values.notna()))
    means = (weights * values).groupby(samples).transform("sum") / total
    return unknowns.assign(
        reading=np.exp(means) if in_logs else means,
        unit=(count / total) ** 0.5,
        count=count.clip(lower=1) * readings,
        is_limit=unknowns["is_limit"].groupby(samples).transform("any"),
        lacks_log=lacks_log.groupby(samples).transform("any"),
    )


def _unreadable(
    unknowns: pd.DataFrame, settings: pd.DataFrame, columns: list[Column]
) -> dict[str, Flags]:
    """The rows that have no curve or no reading to go by, under the reason why."""
    reasons = {
        "below the standards: zero or less has no logarithm": unknowns["lacks_log"].to_numpy(bool),
        "the reading is only a limit": unknowns["is_limit"].to_numpy(bool),
    }
    for column in columns:
        cells = settings[column.name].to_numpy()
        reasons[f"its {column.name} is blank"] = pd.isna(cells)
        if isinstance(column, CategoryColumn):
            is_new = column.is_unseen(cells)
            reasons[f"its {column.name} is a level that training did not have"] = is_new
    return reasons


def _one_each(inverse: Inverse, readings: pd.Series) -> pd.DataFrame:
    """A reading that the curve gives at several places gets a note of them, and no value."""
    found = inverse.table(readings.to_numpy())
    if inverse.column.is_date:
        found[_ADDED[:3]] = found[_ADDED[:3]].map(lambda x: np.nan if pd.isna(x) else iso_text(x))
    several = found[found.index.duplicated(keep=False)]
    places = several["value"].map(lambda x: x if isinstance(x, str) else roughly(x, 4))
    found = found.loc[~found.index.duplicated(), _ADDED]
    for place, own in places.groupby(level=0):
        note = f"the curve gives this at {' and at '.join(own)}"
        found.loc[place] = [np.nan, np.nan, np.nan, note]
    return found.set_axis(readings.index)


def _beside_the_file(sheet: Sheet, found: pd.DataFrame) -> PredictedTable:
    added = dict(zip(found.index, found.to_numpy().tolist(), strict=True))
    headers = sheet.layout.headers
    rows = [
        [*typed, *added.get(number, ["", "", "", "Not a row of data"])]
        for number, typed in sheet.layout.rows.items()
    ]
    return PredictedTable([*headers, *(unlike(headers, each) for each in _ADDED)], rows)
