"""A DataFrame's columns of numbers, some of which are only limits, such as "<2" and ">10"."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from steadfit._arrays import Floats, Integers
from steadfit._columns.cells import as_numbers, is_categorical
from steadfit._columns.numerals import limit
from steadfit._columns.writing import PLAIN, Writing, remember

# The key in a frame's `attrs` of the cells that were limits in its file, by column.
_LIMITS = "steadfit limits"


def remember_limits(frame: pd.DataFrame, name: str, limits: pd.DataFrame) -> None:
    """Record which of a column's numbers only stand in for a limit, by `limit` and `side`."""
    column = frame[name].copy()
    # A limit is known by its stand-in alone, which so must differ from every measured value.
    stand_ins, measured = column[limits.index], column.drop(limits.index)
    stand_ins = stand_ins.mask(stand_ins.isin(measured), np.nextafter(stand_ins, np.inf))
    column[limits.index] = stand_ins
    frame[name] = column
    distinct = limits.set_index(stand_ins.to_numpy())[~stand_ins.duplicated().to_numpy()]
    # As text, since pandas copies `attrs` at every step.
    frame.attrs.setdefault(_LIMITS, {})[name] = json.dumps(distinct.to_dict("split"))


def with_limits_read(frame: pd.DataFrame, categorical: Collection[str] = ()) -> pd.DataFrame:
    """Each column that is numeric but for its limits, as numbers."""
    for name in frame.columns:
        if name in categorical or not dtypes.is_string_dtype(frame[name].dtype):
            continue
        bare, sides = without_signs(frame[name])
        if sides.any() and not is_categorical(bare):
            written = PLAIN.with_limits(as_numbers(bare), sides)
            frame = frame.copy()
            frame[name] = input_numbers(frame[name], written)
            remember(frame, {name: written})
    return frame


def input_numbers(column: pd.Series, written: Writing) -> Floats:
    """Float64, with NaN for a blank, and a number on its side of each limit."""
    bare, sides = without_signs(column)
    numbers = as_numbers(bare, written)
    return written.past_limits(numbers, sides) if sides.any() else numbers


def without_signs(column: pd.Series) -> tuple[pd.Series, Integers]:
    """The column with "2" for "<2", and each row's side: −1 for `<`, 1 for `>`, else 0.

    In a column from `read_table`, a limit is a cell that still has its stand-in.
    """
    if recorded := column.attrs.get(_LIMITS, {}).get(column.name):
        rows = pd.DataFrame(**json.loads(recorded)).reindex(column.to_numpy())
        if (is_limit := rows["side"].notna().to_numpy()).any():
            sides = rows["side"].fillna(0).to_numpy(int)
            return column.mask(is_limit, rows["limit"].to_numpy()), sides
    if dtypes.is_numeric_dtype(column.dtype):
        return column, np.zeros(len(column), int)
    pairs = [limit(cell) or (0, cell) for cell in column]
    bare = pd.Series([cell for _, cell in pairs], column.index, object, column.name)
    return bare, np.array([side for side, _ in pairs], int)
