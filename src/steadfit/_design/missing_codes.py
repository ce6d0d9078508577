"""Reading codes such as −999 as blanks."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from steadfit._columns.missing_codes import missing_codes
from steadfit._design.design import KEEP_ALL, Design
from steadfit._errors import listed, rows_named
from steadfit._model.rows import Rows
from steadfit._notes import Note

_LEAST_ROWS = 5


def without_codes(
    rows: Rows, *, needed: Collection[str] = (), spared: Collection[str] = ()
) -> Design:
    """The rows with blanks for codes, less those that then lack the target or a `needed` column.

    The `spared` columns stay as they are. So does all, if too few rows would be left to fit.
    """
    found = {
        name: codes
        for name, cells in rows.cells.items()
        if cells.dtype != object and name not in spared and (codes := missing_codes(cells))
    }
    coded = {name: np.isin(rows.cells[name], codes) for name, codes in found.items()}
    places = [f"{_shown(codes)} in {name}" for name, codes in found.items()]
    lacking = np.isin(rows.target, target_codes := missing_codes(rows.target))
    if target_codes:
        places.insert(0, f"{_shown(target_codes)} in {rows.target_name}")
    for name in coded.keys() & needed:
        lacking |= coded[name]
    if not places or np.sum(~lacking) < min(len(rows), _LEAST_ROWS):
        return Design(rows)

    blanked = {name: np.where(flags, np.nan, rows.cells[name]) for name, flags in coded.items()}
    labels = rows.labels[np.any([lacking, *coded.values()], axis=0)]
    text = f"Read {listed(places)} as missing ({rows_named(labels)})"
    if lacking.any():
        text += f", and so set aside {rows_named(rows.labels[lacking])}"
    note = Note(f"{text}.", kind="missing codes", rows=labels, remedy=KEEP_ALL)
    read = replace(rows, cells={**rows.cells, **blanked}, missing_codes=found)
    return Design(read).without(rows.positions[lacking]).noting(note)


def _shown(codes: tuple[float, ...]) -> str:
    return " or ".join(f"{code:.7g}".replace("-", "−") for code in codes)
