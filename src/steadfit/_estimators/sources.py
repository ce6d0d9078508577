"""A related table, checked and matched to the user's own."""

from typing import Any

import numpy as np
import pandas as pd

from steadfit._columns.cells import has_names
from steadfit._columns.columns import describe, new_cells
from steadfit._design.design import Design
from steadfit._design.missing_codes import without_codes
from steadfit._errors import SteadfitError, listed
from steadfit._estimators.refusals import refusing
from steadfit._estimators.training import as_table, as_target
from steadfit._model.rows import Rows
from steadfit._notes import as_note


def as_pairs(source: Any) -> list[tuple[Any, Any]]:
    """`source` is None, a pair (X, y), or a list of such pairs."""

    def is_pair(value: Any) -> bool:
        return isinstance(value, tuple | list) and len(value) == 2

    if source is None:
        return []
    if isinstance(source, list | tuple) and all(
        isinstance(x, tuple) and is_pair(x) for x in source
    ):
        return list(source)
    if is_pair(source):
        return [tuple(source)]
    raise SteadfitError("source must be a pair (X, y), or a list of such pairs.")


def source_rows(
    source: Any, own: Rows, names: list[str], *, whole: bool, keep_all: bool = False
) -> list[tuple[Rows, int]]:
    """Each source's rows that have a target, with the columns it shares; and its length.

    `names` are the columns of the user's table. With `whole`, a source must have them all.
    """
    pairs, found = as_pairs(source), []
    for place, (X, y) in enumerate(pairs, 1):
        label = "The source" if len(pairs) == 1 else f"Source {place}"
        with refusing(f"{label} is not a table: "):
            shape = np.shape(X)
        if shape[:1] == (0,):
            raise SteadfitError(f"{label} has no rows.")
        frame = matched(X, names, label)
        target = as_target(y, len(frame), f"{label}'s target")[1]
        (used,) = np.nonzero(~np.isnan(target))
        if not len(used):
            raise SteadfitError(f"{label} has no usable rows: its target is blank in every one.")
        columns = describe(own.cells, own.writings)
        missing = [name for name in columns if name not in frame.columns]
        if missing and (whole or len(missing) == len(columns)):
            raise SteadfitError(
                f"{label} lacks the column{'s' * (len(missing) > 1)} {listed(map(repr, missing))}."
            )
        try:
            cells = new_cells(frame.iloc[used], (columns[n] for n in columns if n not in missing))
        except SteadfitError as error:
            note = as_note(error).reworded(preface=f"{label} does not match the table. ")
            raise SteadfitError(note) from None
        labels = frame.index.to_numpy(object)[used]
        rows = Rows(own.target_name, cells, target[used], np.ones(len(used)), used, labels)
        design = Design(rows) if keep_all else without_codes(rows)
        design.warn(preface=f"{label}: ")
        found.append((design.rows, len(frame)))
    return found


def matched(X: Any, names: list[str], label: str) -> pd.DataFrame:
    frame = as_table(X)
    if has_names(X):
        return frame
    if frame.shape[1] != len(names):
        raise SteadfitError(
            f"{label} has {frame.shape[1]} columns with no names, and the table has {len(names)}."
        )
    return frame.set_axis(names, axis=1)
