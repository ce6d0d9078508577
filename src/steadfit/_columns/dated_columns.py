"""A DataFrame's columns of dates, turned into years as a file's are."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd
from pandas.api import types as dtypes

from steadfit._columns.cells import as_numbers
from steadfit._columns.dates import DATE_TYPES
from steadfit._columns.writing import DATES, Writing, is_standard, remember
from steadfit._errors import SteadfitError


def with_years(frame: pd.DataFrame, categorical: Collection[str] = ()) -> pd.DataFrame:
    """The frame with each column of dates as years, unless it has one date throughout."""
    for name in frame.columns:
        if name in categorical or dtypes.is_numeric_dtype(frame[name].dtype):
            continue
        cells = frame[name].dropna()
        if all(isinstance(cell, DATE_TYPES) for cell in cells) and cells.nunique() > 1:
            frame = _converted(frame, name, DATES)
    return frame


def with_time_in_years(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The frame with the time column as years, if it holds dates, even as text."""
    if dtypes.is_numeric_dtype(frame[name].dtype):
        return frame
    cells = [(row, cell) for row, cell in frame[name].dropna().items() if not _is_empty(cell)]
    strays = [(row, cell) for row, cell in cells if not _is_date(cell)]
    if len(strays) == len(cells):
        return frame
    if strays:
        row, cell = strays[0]
        raise SteadfitError(f"The time {name!r} holds dates, but row {row} has {cell!r}.")
    standard = all(is_standard(cell, "date") for _, cell in cells if isinstance(cell, str))
    return _converted(frame, name, replace(DATES, standard=standard))


def _is_empty(cell: object) -> bool:
    return isinstance(cell, str) and not cell


def _is_date(cell: object) -> bool:
    if isinstance(cell, str):
        return isinstance(DATES.converted(cell), float)
    return isinstance(cell, DATE_TYPES)


def _converted(frame: pd.DataFrame, name: str, written: Writing) -> pd.DataFrame:
    frame = frame.copy()
    frame[name] = as_numbers(frame[name], written)
    return remember(frame, {name: written})
