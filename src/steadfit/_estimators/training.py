"""What `fit` is given, checked and read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d

from steadfit._arrays import Flags, Floats, Integers
from steadfit._columns.cells import as_exact, as_frame, as_numbers, unmasked
from steadfit._columns.columns import training_cells
from steadfit._columns.dated_columns import with_years
from steadfit._columns.limited_columns import with_limits_read, without_signs
from steadfit._columns.writing import recall
from steadfit._design.design import Design
from steadfit._errors import (
    SteadfitError,
    counted,
    listed,
    prefaced,
    refusal,
    rows_named,
    unused_name,
)
from steadfit._estimators.checks import check_columns
from steadfit._estimators.refusals import refusing
from steadfit._model.rows import Rows
from steadfit._notes import Mention, Note

LEAST_ROWS = 5
_WEIGHT = Mention("sample_weight")


@refusing()
def as_table(X: Any, *, copy: bool | None = None) -> pd.DataFrame:
    """`copy=False` shares an array's memory, which suits rows that are not kept."""
    if not hasattr(X, "columns"):
        if isinstance(X, list | tuple):  # NumPy would turn the numbers of mixed rows into text
            X = np.array(X, dtype=object)
        X = check_array(unmasked(X), dtype=None, ensure_all_finite=False)
    return as_frame(X, copy=copy)


def target_name(y: Any) -> str:
    """The name of a Series or of a table's first column, or else "y". None is refused."""
    if y is None:
        raise SteadfitError("fit requires y to be passed, but the target y is None.")
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    return names[0] if names and isinstance(names[0], str) and names[0] else "y"


def as_target(y: Any, count: int, whose: str = "The target") -> tuple[str, Floats]:
    """The target's name, and its values with NaN for a blank. `whose` names it in a refusal."""
    name = target_name(y)
    cells = y if isinstance(y, pd.Series) else pd.Series(_one_column(y))
    if len(cells) != count:
        raise SteadfitError(
            f"{whose} has {counted(len(cells), 'value')} for {counted(count, 'row')}."
        )
    try:
        return name, as_numbers(cells.rename(name))
    except SteadfitError as error:
        raise prefaced(error, f"{whose} must be numeric. ") from None


def target_without_limits(
    y: Any, count: int, why: str, whose: str = "The target"
) -> tuple[pd.Series, Flags, tuple[Note, ...]]:
    """The target with a blank for each cell such as "<2", which rows those are, and any note."""
    bare, sides = without_signs(y) if isinstance(y, pd.Series) else (y, np.zeros(count))
    name, values = as_target(bare, count, whose)
    is_limit, notes = sides != 0, list[Note]()
    if is_limit.any():
        if is_limit.all():
            raise SteadfitError(f"{whose} is only a limit in every row, and {why}.")
        rows = y.index[is_limit]
        text = f"Left out {rows_named(rows)}, where {name!r} is only a limit: {why}."
        notes.append(Note(text, kind="rows left out", column=name, rows=rows))
    return pd.Series(values, name=name).mask(is_limit), is_limit, tuple(notes)


@refusing("The target must be one column of numbers: ")
def _one_column(y: Any) -> np.ndarray:
    values = np.asarray(unmasked(y))
    if values.ndim == 1:
        return values
    return column_or_1d(values.astype(object), warn=not hasattr(y, "columns"))


@refusing("sample_weight must be one number for each row: ")
def as_weights(sample_weight: Any, count: int) -> Floats:
    if sample_weight is None:
        return np.ones(count)
    weights = np.array(np.asarray(unmasked(sample_weight)), dtype=float)
    if weights.shape != (count,):
        raise SteadfitError(f"sample_weight has shape {weights.shape}, but there are {count} rows.")
    if not (np.isfinite(weights).all() and weights.min(initial=0) >= 0):
        raise refusal(
            "Every value of ", _WEIGHT, " must be finite and not negative.", kind="impossible value"
        )
    if count and not weights.any():
        raise refusal(
            _WEIGHT, " is zero in every row, which leaves none to fit.", kind="impossible value"
        )
    return weights


def training_rows(
    frame: pd.DataFrame, y: Any, sample_weight: Any, categorical: Any, *, for_form: bool = False
) -> Rows:
    """The table's rows that have weight, read and checked. A form needs no column, and two rows."""
    if not frame.shape[1] and not for_form:
        raise SteadfitError("There is no usable column besides the target.")
    name, target = as_target(y, len(frame))
    weights = as_weights(sample_weight, len(frame))
    if (blank := np.isnan(target) & (weights > 0)).any():
        raise refusal(
            f"The target {name!r} is blank (NaN) in {counted(blank.sum(), 'row')}: "
            f"{listed(frame.index[blank])}. Leave those rows out.",
            kind="blank cell",
            column=name,
            rows=frame.index[blank],
        )
    (used,) = weights.nonzero()
    if len(used) < (least := 2 if for_form else LEAST_ROWS):
        raise SteadfitError(
            f"Too few rows: {counted(len(used), 'sample')} cannot show whether a formula holds. "
            f"It takes at least {least} rows."
        )
    codes = check_columns("categorical", categorical, list(frame.columns))
    frame = with_limits_read(with_years(frame, codes), codes)
    cells, labels = training_cells(frame.iloc[used], codes), frame.index.to_numpy(object)
    if name in cells:  # a Series that was worked out from a column keeps that column's name
        name = unused_name("y", cells)
    return Rows(name, cells, target[used], weights[used], used, labels[used], recall(frame))


@refusing("groups must be one label for each row: ")
def group_codes(groups: Any, rows: Rows, count: int) -> Integers | None:
    """A number from 0 for the group of each of `rows`, from the labels of all `count` rows."""
    if groups is None or groups is False:
        return None
    labels = as_exact(groups).ravel()
    if len(labels) != count:
        raise SteadfitError(
            f"groups has {counted(len(labels), 'label')} for {counted(count, 'row')}."
        )
    codes = pd.factorize(labels[rows.positions])[0]
    if codes.min() < 0:
        blank = rows.labels[codes < 0]
        raise refusal(f"The group is blank in {rows_named(blank)}.", kind="blank cell", rows=blank)
    if codes.max() < 2:
        raise SteadfitError(
            f"There {'are only 2 groups' if codes.max() else 'is only one group'}. Holding out "
            "whole groups takes at least 3."
        )
    return codes


def with_groups(design: Design, groups: Any, count: int) -> Design:
    """The design with the `groups` that `fit` was given, for a table of `count` rows."""
    rows = replace(design.rows, groups=group_codes(groups, design.rows, count))
    name = getattr(groups, "name", None)
    return replace(design, rows=rows, groups=name if isinstance(name, str) else None)
