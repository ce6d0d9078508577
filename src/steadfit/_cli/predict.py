"""`steadfit predict`."""

import csv
import io
from pathlib import Path

import numpy as np

from steadfit._cli.console import deliver, refuse_to_overwrite, warn
from steadfit._errors import counted
from steadfit._formula.columns import new_cells
from steadfit._results.intervals import USUAL_LEVEL
from steadfit._results.model_file import read_model
from steadfit._tables.table import read_table


def run_predict(model_path: Path, table_path: Path, out: Path | None, level: float | None) -> None:
    refuse_to_overwrite(out, model_path, table_path)
    model, table = read_model(model_path), read_table(table_path)
    equation = model.equation
    cells = new_cells(table.frame, equation.columns)
    predictions = equation.predict(equation.values(cells), len(table.frame))
    strangers = equation.strangers(cells)
    notes = [
        "; ".join(why for why, rows in strangers.items() if rows[row])
        for row in range(len(predictions))
    ]

    low = high = np.full(len(predictions), "")
    if model.ladder is not None:
        intervals = model.ladder.chosen.intervals
        low, high = intervals.around(predictions, intervals.usual_level if level is None else level)
        if level is None and intervals.usual_level != USUAL_LEVEL:
            warn(f"So few training rows allow only {intervals.usual_level:.0%} intervals.")

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*table.typed.columns, "prediction", "low", "high", "note"])
    results = zip(predictions.tolist(), low.tolist(), high.tolist(), notes, strict=True)
    writer.writerows(
        [*typed, *result] for typed, result in zip(table.typed.to_numpy(), results, strict=True)
    )
    deliver(text.getvalue(), out)
    if count := sum(map(bool, notes)):
        warn(f"Warning: trust the prediction less on {counted(count, 'row')}; see the note column.")
