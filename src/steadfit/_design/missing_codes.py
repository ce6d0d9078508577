"""Reading codes such as −999 as blanks."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells
from steadfit._columns.missing_codes import CODES, missing_codes
from steadfit._design.design import KEEP_ALL, Design
from steadfit._errors import listed, rows_named
from steadfit._model.rows import Rows
from steadfit._notes import Note

_LEAST_ROWS = 5
# One column can bear out a far value in another if they are this well correlated in other rows.
_RELATED = 0.7


def without_codes(
    rows: Rows,
    *,
    needed: Collection[str] = (),
    spared: Collection[str] = (),
    per_row: Cells | None = None,
) -> Design:
    """The rows with codes such as −999 made blank, less those that then lack the target or a
    `needed` column.

    `per_row` holds weights and their like, which a row needs too. The `spared` columns stay as they
    are. Nothing changes if too few rows would be left to fit.
    """
    inputs = {n: x for n, x in rows.cells.items() if x.dtype != object and n not in spared}
    in_inputs = {n: codes for n, x in inputs.items() if (codes := _codes(x, [rows.target]))}
    essential = [(name, x, _codes(x, [rows.target])) for name, x in (per_row or {}).items()]
    if rows.by is not None and rows.by in rows.cells:
        levels = pd.to_numeric(rows.cells[rows.by], errors="coerce").astype(float)
        essential.append((rows.by, levels, missing_codes(levels)))
    essential.append((rows.target_name, rows.target, _codes(rows.target, inputs.values())))
    coded = {name: np.isin(inputs[name], codes) for name, codes in in_inputs.items()}
    lacking = np.any([np.isin(cells, codes) for _, cells, codes in essential], axis=0)
    for name in coded.keys() & needed:
        lacking |= coded[name]
    found = {name: codes for name, _, codes in reversed(essential) if codes} | in_inputs
    if not found or np.sum(~lacking) < min(len(rows), _LEAST_ROWS):
        return Design(rows)

    blanked = {name: np.where(flags, np.nan, inputs[name]) for name, flags in coded.items()}
    read = replace(rows, cells={**rows.cells, **blanked}, missing_codes=in_inputs)
    labels = rows.labels[np.any([lacking, *coded.values()], axis=0)]
    note = codes_note(found, labels, rows.labels[lacking])
    return Design(read).without(rows.positions[lacking]).noting(note)


def codes_note(found: Mapping[str, tuple[float, ...]], rows: Any, set_aside: Any) -> Note:
    """The note on the codes that were read as missing, their rows, and the rows set aside."""
    places = listed(f"{_shown(codes)} in {name}" for name, codes in found.items())
    text = f"Read {places} as missing ({rows_named(rows)})"
    if len(set_aside):
        text += f", and so set aside {rows_named(set_aside)}"
    return Note(f"{text}.", kind="missing codes", rows=rows, remedy=KEEP_ALL)


def _codes(cells: Floats, witnesses: Collection[Floats]) -> tuple[float, ...]:
    """A column's codes for "missing", less any large value that another column shows to be real."""
    codes = missing_codes(cells)
    return tuple(
        code
        for code in codes
        if code < 0 or not any(_bears_out(other, cells, cells == code) for other in witnesses)
    )


def _bears_out(other: Floats, cells: Floats, large: Flags) -> bool:
    """Whether another column shows that the `large` cells are real: it lies far out in those rows
    too, on the side that its correlation with the `cells` predicts."""
    other = np.where(np.isin(other, CODES), np.nan, other)
    rest = ~(np.isin(cells, CODES) | np.isnan(cells) | np.isnan(other))
    if rest.sum() < 3 or not (np.ptp(cells[rest]) and np.ptp(other[rest])):
        return False
    correlation = np.corrcoef(cells[rest], other[rest])[0, 1]
    rising = np.sign(correlation) * other
    is_far = rising[large] > rising[rest].max() + np.ptp(rising[rest])
    return bool(abs(correlation) > _RELATED and is_far.all())


def _shown(codes: tuple[float, ...]) -> str:
    return " or ".join(f"{code:.7g}".replace("-", "−") for code in codes)
