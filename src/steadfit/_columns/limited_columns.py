"""A DataFrame's columns of numbers, some of which are only limits, such as "<2" and ">10"."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from steadfit._arrays import Floats, Integers
from steadfit._columns.cells import as_numbers, is_categorical
from steadfit._columns.numerals import limit
from steadfit._columns.writing import PLAIN, Writing, remember


def with_limits_read(frame: pd.DataFrame, categorical: Collection[str] = ()) -> pd.DataFrame:
    """Each column that is numeric but for its limits, as numbers."""
    for name in frame.columns:
        if name in categorical or isinstance(frame[name].dtype, pd.CategoricalDtype):
            continue
        bare, sides = _without_signs(frame[name])
        if sides.any() and not is_categorical(bare):
            written = PLAIN.with_limits(as_numbers(bare), sides)
            frame = frame.copy()
            frame[name] = input_numbers(frame[name], written)
            remember(frame, {name: written})
    return frame


def input_numbers(column: pd.Series, written: Writing) -> Floats:
    """Float64, with NaN for a blank, and a number on its side of each limit."""
    bare, sides = _without_signs(column)
    numbers = as_numbers(bare, written)
    return written.past_limits(numbers, sides) if sides.any() else numbers


def _without_signs(column: pd.Series) -> tuple[pd.Series, Integers]:
    """The column with "2" for "<2", and each row's side: −1 for `<`, 1 for `>`, else 0."""
    if dtypes.is_numeric_dtype(column.dtype):
        return column, np.zeros(len(column), int)
    pairs = [limit(cell) or (0, cell) for cell in column]
    bare = pd.Series([cell for _, cell in pairs], column.index, object, column.name)
    return bare, np.array([side for side, _ in pairs], int)
