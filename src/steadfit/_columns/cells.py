"""How a user's columns become numbers or labels."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from steadfit._arrays import Floats
from steadfit._columns.dates import DATE_TYPES, from_date
from steadfit._columns.numerals import merge_as_floats, text_of
from steadfit._columns.writing import PLAIN, Writing
from steadfit._errors import SteadfitError
from steadfit._expression.tree import Label

# Text with up to this many different numerals, such as 4, 6, 8 and "rotary", is a set of codes.
# With more, it is a column of numbers that was typed or stored badly.
MOST_CODES = 12
# A float holds every whole number up to this.
MOST_EXACT = 2**53


def as_frame(table: Any, *, copy: bool | None = None) -> pd.DataFrame:
    """A DataFrame with text for names: the table's own, or else x0, x1 and so on."""
    if isinstance(table, pd.DataFrame):
        frame = table
    elif _is_arrow(table):
        frame = table.to_pandas(integer_object_nulls=True)
    elif hasattr(table, "columns"):  # Polars and the like, without their optional dependencies
        frame = pd.DataFrame({name: _as_array(table[name]) for name in table.columns})
    else:
        frame = pd.DataFrame(dict(table) if isinstance(table, Mapping) else table, copy=copy)
    if not all(type(name) is str for name in frame.columns):
        named = has_names(frame)
        names = [str(name) if named else f"x{place}" for place, name in enumerate(frame.columns)]
        frame = frame.set_axis(names, axis=1)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise SteadfitError(f"Two columns are named {name!r}. Rename one.")
    return frame


def _as_array(column: Any) -> Any:
    """A column as an array that keeps its categories, and its whole numbers beside blanks."""
    cells, dtype = list(column), str(getattr(column, "dtype", ""))
    if dtype.startswith(("Categorical", "Enum")):
        return pd.Categorical(cells)
    return pd.array(cells) if dtype.startswith(("Int", "UInt")) else cells


def unmasked(values: Any) -> Any:
    """The values, with a blank for each hidden cell if they are a NumPy masked array."""
    if not np.ma.is_masked(values):
        return values
    return values.astype(float if values.dtype.kind in "fiu" else object).filled(np.nan)


def as_exact(values: Any) -> np.ndarray:
    """The values as an object array, in which whole numbers beside a blank stay whole."""
    to_list = getattr(values, "to_pylist", None) or getattr(values, "to_list", None)
    return np.asarray(to_list() if to_list else unmasked(values), dtype=object)


def has_names(table: Any) -> bool:
    """Whether a table's columns have names. Numbers alone are positions, as in scikit-learn."""
    return _is_arrow(table) or any(isinstance(name, str) for name in getattr(table, "columns", ()))


def _is_arrow(table: Any) -> bool:
    return hasattr(type(table), "column_names")


def name_order(name: str) -> tuple[list[str], str]:
    """A sort key that is alphabetical, but puts x2 before x10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name


def is_categorical(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype) or dtypes.is_bool_dtype(column.dtype):
        return True
    if dtypes.infer_dtype(column) == "integer":  # long identifiers are not amounts
        return merge_as_floats(column.dropna().unique())
    if dtypes.is_numeric_dtype(column.dtype):
        return False
    distinct = {label for label in as_labels(column) if label is not None}
    if all(type(label) is float for label in distinct):
        return False
    numerals = pd.to_numeric(pd.Series(list(map(text_of, distinct))), errors="coerce").count()
    return bool(numerals <= MOST_CODES or 2 * numerals < len(distinct))


def as_numbers(column: pd.Series, written: Writing = PLAIN) -> Floats:
    """A column's cells as float64, with NaN for a blank."""
    if dtypes.is_numeric_dtype(column.dtype) and not dtypes.is_complex_dtype(column.dtype):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        numbers, dated = np.empty(len(column)), written.kind == "date"
        labels = as_labels(
            column, partial(from_date, utc=not written.local_clock) if dated else None
        )
        for place, label in enumerate(map(written.converted, labels)):
            try:
                numbers[place] = np.nan if label is None else float(label)
            except ValueError:
                raise SteadfitError(
                    f"Column {column.name!r} should hold {'dates' if dated else 'numbers'}, but "
                    "row "
                    f"{column.index[place]} has {label!r}."
                ) from None
    if np.isinf(numbers).any():
        row = column.index[int(np.isinf(numbers).argmax())]
        raise SteadfitError(f"Column {column.name!r} has an infinite value in row {row}.")
    return numbers


def as_labels(column: pd.Series, years: Callable[[Any], float] | None = None) -> np.ndarray:
    """An object array of text, floats and booleans, with None for a blank. `years` reads dates."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # a cell is a list or the like; `_label` names it
        codes, distinct = np.arange(len(column)), pd.Index(column)
    labels = (
        years(cell) if years and isinstance(cell, DATE_TYPES) else _label(cell, column.name)
        for cell in distinct
    )
    return np.array([*labels, None], object)[codes]


class WrongTypeError(SteadfitError, TypeError):
    """A refusal that is also a TypeError, where scikit-learn expects one."""


def _label(cell: object, column: object) -> Label | None:
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, str):
        return str(cell) or None
    if isinstance(cell, pd.Interval):  # from pd.cut
        return str(cell)
    if isinstance(cell, Integral) and abs(int(cell)) > MOST_EXACT:
        return str(cell)
    if isinstance(cell, Real) or hasattr(cell, "as_integer_ratio"):  # Decimal is not Real
        return float(cell)  # type: ignore[arg-type]
    raise WrongTypeError(
        f"Column {column!r} holds a {type(cell).__name__}, but each cell of the argument must be "
        "a string or a number. Leave the column out, or convert it (a date to days, say)."
    )
