"""The column that orders the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from steadfit._columns.cells import as_numbers
from steadfit._columns.columns import NumericColumn, describe
from steadfit._columns.writing import recall
from steadfit._errors import SteadfitError, counted, prefaced, refusal, rows_named
from steadfit._model.rows import Rows

_LEAST_TIMES = 3


def with_times(rows: Rows, frame: pd.DataFrame, name: str) -> tuple[Rows, NumericColumn]:
    """Rows of `frame` with their times from its column `name`, and that column's description."""
    try:
        times = as_numbers(frame[name].iloc[rows.positions])
    except SteadfitError as error:
        raise prefaced(error, "The time must be dates or numbers. ") from None
    if (blank := np.isnan(times)).any():
        raise refusal(
            f"The time {name!r} is blank in {rows_named(rows.labels[blank])}, which cannot be put "
            "in order. Fill that in, or leave it out.",
            kind="blank cell",
            column=name,
            rows=rows.labels[blank],
        )
    if (count := len(np.unique(times))) < _LEAST_TIMES:
        raise SteadfitError(
            f"{name!r} has only {counted(count, 'distinct time')}. Predicting later rows from "
            f"earlier ones takes at least {_LEAST_TIMES}."
        )
    column = describe({name: times}, recall(frame))[name]
    assert isinstance(column, NumericColumn)
    cells = {**rows.cells, name: times} if name in rows.cells else rows.cells
    writings = {**rows.writings, name: column.written}
    return replace(rows, cells=cells, times=times, writings=writings), column
