"""The inputs at which a formula gives a value, with intervals from inverting its band."""

import math
import warnings
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, NumericColumn
from steadfit._columns.dates import to_datetimes
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, SteadfitWarning, listed, refusal
from steadfit._expression.tree import Numeric
from steadfit._inference.curve import LACKS_ESTIMATES, Curve, places_between, repeated
from steadfit._inference.roots import edges, roots
from steadfit._model.constants_table import CONFIDENCE
from steadfit._model.equation import Equation
from steadfit._notes import Mention

_GRID = 4001
# An interval's end is sought up to this many training ranges away, and is infinite beyond.
_FURTHEST = 100
# The formula equals a value when they differ by this share of it, which is only rounding.
_ROUNDING = 4e-16


def solve(curve: Curve, name: str, equals: float, at: Mapping[str, Any]) -> pd.DataFrame:
    equation = curve.equation
    column = _column_to_solve(equation, name)
    if not isinstance(equals, Real) or not math.isfinite(equals):
        raise SteadfitError(f"The value to solve for must be a finite number, not {equals!r}.")
    if name in at:
        raise SteadfitError(f"{name!r} is solved for, so it cannot be held at a value too.")
    held = curve.held(at)
    for other in equation.columns:
        if other.name not in {name, *held}:
            held[other.name] = _typical(other)

    def cells(x: Floats) -> Cells:
        return {**repeated(held, len(x)), name: x}

    def miss(x: Floats) -> Floats:
        found = equation.predict(cells(x), len(x)) - equals
        return np.where(np.abs(found) <= _ROUNDING * abs(equals), 0.0, found)

    # Clipping flattens the formula, which says nothing of where its band closes.
    unclipped = Curve(equation.clipped(None, None), curve.estimates)

    def band(x: Floats) -> tuple[Floats, Floats]:
        return unclipped.band(cells(x), len(x), CONFIDENCE)

    def is_plausible(x: Floats) -> Flags:
        low, high = band(x)
        return ~((low > equals) | (high < equals))

    grid = places_between(column.low, column.high, _GRID)
    values = roots(miss, grid)
    low, high = np.full((2, len(values)), np.nan)
    if curve.estimates is None:
        warnings.warn(f"There are no intervals. {LACKS_ESTIMATES}", SteadfitWarning, stacklevel=3)
    elif len(values):
        beyond = (column.high - column.low) * np.geomspace(1e-9, _FURTHEST, _GRID // 4)
        wide = np.concatenate([column.low - beyond[::-1], grid, column.high + beyond])
        ends = _stretches(is_plausible, values, wide)
        low, high = np.where(np.isnan(band(values)[0]), np.nan, ends)
    found = {"value": values, "low": low, "high": high}
    return pd.DataFrame({k: to_datetimes(x) if column.is_date else x for k, x in found.items()})


def _stretches(holds: Callable[[Floats], Flags], values: Floats, grid: Floats) -> list[Floats]:
    """The low and the high ends of the stretch around each value in which `holds` is true."""
    outside = np.concatenate([[-np.inf], grid[~holds(grid)], [np.inf]])
    ends = []
    for outer in (
        outside[np.searchsorted(outside, values) - 1],
        outside[np.searchsorted(outside, values, side="right")],
    ):
        is_open = np.isinf(outer)
        ends.append(
            np.where(is_open, outer, edges(holds, values, np.where(is_open, values, outer))[0])
        )
    return ends


def _column_to_solve(equation: Equation, name: str) -> NumericColumn:
    column = next((each for each in equation.columns if each.name == name), None)
    if isinstance(column, CategoryColumn):
        raise SteadfitError(f"{name!r} holds levels. Only a column of numbers can be solved for.")
    if column is None or Numeric(name) not in equation.features:
        used = listed(repr(x.column) for x in equation.features if isinstance(x, Numeric))
        raise SteadfitError(
            f"The formula does not depend on {name!r}. It uses {used or 'no column of numbers'}."
        )
    return column


def _typical(column: Column) -> np.ndarray:
    if isinstance(column, NumericColumn):
        return np.array([column.fill])
    if column.commonest is None:
        levels = listed(map(text_of, column.labels))
        raise refusal(
            *(f"Say which level of {column.name!r} is meant, with ", Mention("at")),
            f": this model does not record the commonest of {levels}.",
            kind="missing option",
            column=column.name,
        )
    return np.array([column.commonest], object)
