"""`steadfit predict`."""

import csv
import io
from pathlib import Path

from steadfit._cli.console import deliver, refuse_to_overwrite, warn
from steadfit._errors import counted
from steadfit._formula.columns import new_cells
from steadfit._results.model_file import read_model
from steadfit._tables.table import read_table


def run_predict(model_path: Path, table_path: Path, out: Path | None) -> None:
    refuse_to_overwrite(out, model_path, table_path)
    equation, table = read_model(model_path).equation, read_table(table_path)
    cells = new_cells(table.frame, equation.columns)
    predictions = equation.predict(equation.values(cells), len(table.frame))
    strangers = equation.strangers(cells)
    notes = [
        "; ".join(why for why, rows in strangers.items() if rows[row])
        for row in range(len(predictions))
    ]

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*table.typed.columns, "prediction", "low", "high", "note"])
    for typed, prediction, note in zip(
        table.typed.to_numpy(), predictions.tolist(), notes, strict=True
    ):
        writer.writerow([*typed, prediction, "", "", note])
    deliver(text.getvalue(), out)
    if count := sum(map(bool, notes)):
        warn(f"Warning: trust the prediction less on {counted(count, 'row')}; see the note column.")
