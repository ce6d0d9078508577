"""A saved model and a file in, the file's rows with their predictions out."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, NumericColumn, new_cells
from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import counted, refusal, unused_name
from steadfit._model.decisions import USUAL_THRESHOLD
from steadfit._model.equation import Equation
from steadfit._model.intervals import USUAL_LEVEL
from steadfit._model.model_file import SavedModel
from steadfit._notes import Mention
from steadfit._options.values import wrong_value
from steadfit._service.inputs import OnNote, opened, respelled
from steadfit._tables.table import Hints, Sheet

# A spreadsheet would run such a label, unless an apostrophe stands before it.
_LIVE = re.compile(r"\s*(?:[=@]|[-+].*[(|!])", re.DOTALL)
_ADDED = ["prediction", "low", "high", "note"]


class PredictedTable(NamedTuple):
    headers: list[str]
    # The cells as typed, then the prediction, its interval, a note, and any class and chances.
    rows: list[list[Cell]]


def inert(label: str) -> str:
    """The label as a CSV file's cell that no spreadsheet will run."""
    return f"'{label}" if _LIVE.match(label) else label


def predict_file(
    model: SavedModel,
    path: Path,
    hints: Hints,
    level: float | None,
    on_note: OnNote,
    threshold: float | None = None,
) -> PredictedTable:
    _require_suited(model, level, threshold)
    time = [] if model.equation.horizon is None else [model.equation.horizon.column]
    orders = {column.written.day_first for column in (*model.equation.columns, *time)} - {None}
    remembered = hints.day_first is None and len(orders) == 1
    if remembered:
        hints = replace(hints, day_first=orders.pop())
    with opened(path, hints, on_note) as sheet:
        # The time says how far ahead a row is, even where the formula has no use for it.
        wanted = [*model.equation.columns, *(each for each in time if sheet.find(each.name))]
        cells = model_cells(sheet, list({column.name: column for column in wanted}.values()))
        figures = _row_figures(sheet, model, on_note)
    if remembered and any(c.written.day_first == hints.day_first for c in sheet.columns.values()):
        on_note(
            f"Read dates with the {'day' if hints.day_first else 'month'} first, as in training."
        )
    predictions = model.equation.predict(cells, len(sheet.numbers))
    classes = _class_columns(model, predictions, threshold)
    if len(model.classes) > 2:
        predictions = predictions.max(axis=1)
    low = high = np.full(len(predictions), np.nan)
    if model.ladder is not None and not model.classes:
        intervals = model.ladder.chosen.intervals
        asked = intervals.usual_level if level is None else level
        low, high = model.ladder.chosen.interval(cells, len(predictions), asked, **figures)
        if level is None and intervals.usual_level != USUAL_LEVEL:
            on_note(f"So few training rows allow only {intervals.usual_level:.0%} intervals.")
    added = dict(
        zip(sheet.numbers, np.column_stack([predictions, low, high]).tolist(), strict=True)
    )
    doubts = _doubts(sheet, model.equation, cells)
    for number, results in added.items():
        # A note opens with our own word, so that no name in it can start a spreadsheet formula.
        results.append(f"Trust less: {'; '.join(doubts[number])}" if number in doubts else "")
    if doubts:
        count = counted(len(doubts), "row")
        on_note(f"Warning: trust the prediction less on {count}; see the note column.")
    headers, skipped = [*_ADDED, *classes], ["", "", "", "Not a row of data", *[""] * len(classes)]
    for results, *decided in zip(added.values(), *classes.values(), strict=True):
        results += decided
    kept = _own_columns(sheet.layout.headers, model.inputs, on_note)
    rows = [
        [*(typed[place] for place in kept), *added.get(number, skipped)]
        for number, typed in sheet.layout.rows.items()
    ]
    own = [sheet.layout.headers[place] for place in kept]
    return PredictedTable([*own, *(unlike(own, header) for header in headers)], rows)


def _require_suited(model: SavedModel, level: float | None, threshold: float | None) -> None:
    if model.classes and level is not None:
        reason = " does not go with classes, whose chances have no interval."
        raise refusal(Mention("level"), reason, kind="conflict")
    if threshold is not None and len(model.classes) != 2:
        reason = " decides between two classes, and this model is not one of yes or no."
        raise refusal(Mention("threshold"), reason, kind="conflict")
    if threshold is not None and not 0 < threshold < 1:
        raise wrong_value(Mention("threshold"), "must lie between 0 and 1, like 0.2", threshold)


def _class_columns(
    model: SavedModel, chances: Floats, threshold: float | None
) -> dict[str, list[Cell]]:
    """By header: the columns that only a classifier adds."""
    if not model.classes:
        return {}
    labels = [inert(text_of(label)) for label in model.classes]
    if len(labels) == 2:
        return {"class": [labels[x] for x in (chances > (threshold or USUAL_THRESHOLD)).tolist()]}
    by_class = zip(model.equation.outputs, chances.T.tolist(), strict=True)
    return {"class": [labels[place] for place in chances.argmax(axis=1)], **dict(by_class)}


def _row_figures(sheet: Sheet, model: SavedModel, on_note: OnNote) -> dict[str, Floats]:
    """Each new row's `sigma` or `trials`, from the column that held them in the fit."""
    if model.ladder is None or model.classes:
        return {}
    intervals, found = model.ladder.chosen.intervals, {}
    for role, figure in {"sigma": intervals.sigma, "trials": intervals.trials}.items():
        if figure is None or figure.column is None:
            continue
        if (name := sheet.find(figure.column)) is None:
            median = f"the training rows' median, {figure.median:g}"
            on_note(f"There is no column {figure.column!r}, so the intervals take {median}.")
        else:
            found[role] = sheet.frame({name: True})[name].to_numpy(float)
    return found


def _own_columns(headers: list[str], inputs: Collection[str], on_note: OnNote) -> list[int]:
    """The places of a table's columns, without those that an earlier `predict` added at its end."""
    names = [re.sub(r" \d+$", "", header) for header in headers]
    for start in reversed(range(len(names))):
        found, rest = names[start : start + len(_ADDED)], names[start + len(_ADDED) :]
        is_ours = found == _ADDED and all(re.fullmatch("class|chance of .*", x) for x in rest)
        if is_ours and not set(headers[start:]) & set(inputs):
            on_note("The table had predictions already, which the new ones replace.")
            return list(range(start))
    return list(range(len(names)))


def unlike(taken: Collection[str], header: str) -> str:
    """The header, with a number after it if the table has a column of that name."""
    return unused_name(header, taken, " ")


def model_cells(sheet: Sheet, columns: list[Column]) -> Cells:
    frame = pd.DataFrame(index=sheet.numbers)
    for column in columns:
        name, is_numeric = sheet.name(column.name), isinstance(column, NumericColumn)
        found = sheet.frame({name: is_numeric}, codes=[name], trained=column.written)[name]
        if isinstance(column, CategoryColumn) and not column.any_spelling:
            found = respelled(found, column.labels)
        frame[column.name] = found
    return new_cells(frame, columns)


def _doubts(sheet: Sheet, equation: Equation, cells: Cells) -> dict[int, list[str]]:
    """By row number."""
    doubts = defaultdict(list)
    for why, rows in equation.unfamiliar_rows(cells).items():
        for number in np.array(sheet.numbers)[rows].tolist():
            doubts[number].append(why)
    for name, column in sheet.columns.items():
        for number, word in column.unread.items():
            doubts[number].append(f"{word!r} in {name} was counted as blank")
    return doubts
