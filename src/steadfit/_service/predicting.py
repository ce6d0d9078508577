"""A saved model and a file in, the file's rows with their predictions out."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from steadfit._columns.columns import CategoryColumn, Cells, Column, new_cells
from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import SteadfitError, counted
from steadfit._model.equation import Equation
from steadfit._model.intervals import USUAL_LEVEL
from steadfit._model.model_file import SavedModel
from steadfit._service.inputs import OnNote, opened, respelled
from steadfit._tables.table import Hints, Sheet

# A spreadsheet would run such a label, unless an apostrophe stands before it.
_LIVE = re.compile(r"\s*(?:[=@]|[-+].*[(|!])", re.DOTALL)


class PredictedTable(NamedTuple):
    headers: list[str]
    rows: list[
        list[Cell]
    ]  # the cells as typed, then the prediction, its interval, a note and any class


def predict_file(
    model: SavedModel, path: Path, hints: Hints, level: float | None, on_note: OnNote
) -> PredictedTable:
    if model.classes and level is not None:
        raise SteadfitError("--level does not go with yes or no, whose chance has no interval.")
    time = [] if model.equation.horizon is None else [model.equation.horizon.column]
    orders = {column.written.day_first for column in (*model.equation.columns, *time)} - {None}
    remembered = hints.day_first is None and len(orders) == 1
    if remembered:
        hints = replace(hints, day_first=orders.pop())
    with opened(path, hints, on_note) as sheet:
        # The time says how far ahead a row is, even where the formula has no use for it.
        wanted = [*model.equation.columns, *(each for each in time if sheet.find(each.name))]
        cells = model_cells(sheet, list({column.name: column for column in wanted}.values()))
    if remembered and any(c.written.day_first == hints.day_first for c in sheet.columns.values()):
        on_note(
            f"Read dates with the {'day' if hints.day_first else 'month'} first, as in training."
        )
    predictions = model.equation.predict(cells, len(sheet.numbers))
    low = high = np.full(len(predictions), np.nan)
    if model.ladder is not None and not model.classes:
        intervals = model.ladder.chosen.intervals
        low, high = intervals.around(predictions, intervals.usual_level if level is None else level)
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
    headers, skipped = ["prediction", "low", "high", "note"], ["", "", "", "Not a row of data"]
    if model.classes:
        headers, skipped = [*headers, "class"], [*skipped, ""]
        no, yes = ("'" * bool(_LIVE.match(text)) + text for text in map(text_of, model.classes))
        for results in added.values():
            results.append(yes if results[0] > 0.5 else no)
    rows = [[*typed, *added.get(number, skipped)] for number, typed in sheet.layout.rows.items()]
    return PredictedTable([*sheet.layout.headers, *headers], rows)


def model_cells(sheet: Sheet, columns: list[Column]) -> Cells:
    frame = pd.DataFrame(index=sheet.numbers)
    for column in columns:
        name = sheet.name(column.name)
        labels = column.labels if isinstance(column, CategoryColumn) else None
        found = sheet.frame({name: labels is None}, codes=[name])[name]
        frame[column.name] = found if labels is None else respelled(found, labels)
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
