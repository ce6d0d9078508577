"""`steadfit predict`."""

import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from steadfit._cli.console import deliver, refuse_to_overwrite, warn
from steadfit._cli.export import open_model
from steadfit._cli.inputs import opened, respelled
from steadfit._errors import counted
from steadfit._formula.columns import CategoryColumn, Cells, new_cells
from steadfit._formula.equation import Equation
from steadfit._results.intervals import USUAL_LEVEL
from steadfit._tables.numerals import text_of
from steadfit._tables.table import Hints, Sheet


def run_predict(
    model_path: Path,
    terms: int | None,
    table_path: Path,
    hints: Hints,
    out: Path | None,
    level: float | None,
) -> None:
    refuse_to_overwrite(out, model_path, table_path)
    model = open_model(model_path, terms)
    with opened(table_path, hints) as sheet:
        cells = _cells(sheet, model.equation)
    predictions = model.equation.predict(cells, len(sheet.numbers))
    low = high = np.full(len(predictions), "")
    if model.ladder is not None:
        intervals = model.ladder.chosen.intervals
        low, high = intervals.around(predictions, intervals.usual_level if level is None else level)
        if level is None and intervals.usual_level != USUAL_LEVEL:
            warn(f"So few training rows allow only {intervals.usual_level:.0%} intervals.")
    results = dict(
        zip(
            sheet.numbers,
            zip(predictions.tolist(), low.tolist(), high.tolist(), strict=True),
            strict=True,
        )
    )
    doubts = _doubts(sheet, model.equation, cells)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*sheet.layout.headers, "prediction", "low", "high", "note"])
    for number, typed in sheet.layout.rows.items():
        # A note opens with our own word, so that no name in it can start a spreadsheet formula.
        note = f"Trust less: {'; '.join(doubts[number])}" if number in doubts else ""
        writer.writerow(
            [
                *map(text_of, typed),
                *results.get(number, ("", "", "")),
                note if number in results else "Not a row of data",
            ]
        )
    deliver(text.getvalue(), out)
    if doubts:
        rows = counted(len(doubts), "row")
        warn(f"Warning: trust the prediction less on {rows}; see the note column.")


def _cells(sheet: Sheet, equation: Equation) -> Cells:
    frame = pd.DataFrame(index=sheet.numbers)
    for column in equation.columns:
        name = sheet.name(column.name)
        labels = column.labels if isinstance(column, CategoryColumn) else None
        found = sheet.frame({name: labels is None})[name]
        frame[column.name] = found if labels is None else respelled(found, labels)
    return new_cells(frame, equation.columns)


def _doubts(sheet: Sheet, equation: Equation, cells: Cells) -> dict[int, list[str]]:
    """By row number."""
    doubts = defaultdict(list)
    for why, rows in equation.strangers(cells).items():
        for number in np.array(sheet.numbers)[rows].tolist():
            doubts[number].append(why)
    for name, column in sheet.columns.items():
        for number, word in column.unread.items():
            doubts[number].append(f"{word!r} in {name} was counted as blank")
    return doubts
