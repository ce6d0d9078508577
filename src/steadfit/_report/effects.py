"""What each column does to the prediction, and how much that varied from fold to fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import Column, NumericColumn, spread
from steadfit._model.equation import Equation
from steadfit._model.rows import Rows

_GRID, _MOST_LEVELS, _MOST_ROWS = 60, 10, 200
_MOST_TIMES = 2000
# A fold agrees where its effect correlates with the formula's by this much.
_AGREEMENT = 0.8


@dataclass(frozen=True)
class Effect:
    """The mean prediction, were every row to have each value on the grid.

    For three or more classes a curve has a column for each class, and there are no points.
    """

    column: Column
    grid: np.ndarray
    curve: Floats
    fold_curves: list[Floats]
    # Of some rows: the value, and the curve there plus the row's residual.
    points: tuple[np.ndarray, Floats] | None
    sides: Integers | None  # of those rows, where some are censored
    labels: np.ndarray  # of those rows

    @property
    def size(self) -> float:
        return float(np.ptp(self.curve, axis=0).max())

    @property
    def agreeing_folds(self) -> int:
        def shape(curve: Floats) -> Floats:
            centred = (curve - curve.mean(axis=0)).ravel()
            return centred / (spread(centred) or np.inf)

        return sum(
            bool(np.mean(shape(fold) * shape(self.curve)) > _AGREEMENT) for fold in self.fold_curves
        )


def _grid(column: Column, cells: np.ndarray) -> np.ndarray:
    if isinstance(column, NumericColumn):
        return np.linspace(column.low, column.high, _GRID)
    common = pd.Series(cells).value_counts(dropna=False).index[:_MOST_LEVELS]
    return np.array([None if pd.isna(label) else label for label in common], object)


def _grid_of_times(times: Floats) -> Floats:
    """A grid of the rows' own times, since a coarse one would make false waves of seasons."""
    distinct = np.unique(times)
    return distinct[:: -(-len(distinct) // _MOST_TIMES)]


def _curve(equation: Equation, rows: Rows, name: str, grid: np.ndarray) -> Floats:
    cells = {c.name: np.tile(rows.cells[c.name], len(grid)) for c in equation.columns}
    cells[name] = np.repeat(grid, len(rows))
    predictions = equation.predict(cells, len(cells[name]))
    return np.mean(np.split(predictions, len(grid)), axis=1)


def effects(equation: Equation, rows: Rows, folds: Sequence[Equation] = ()) -> list[Effect]:
    """Each column's effect on the mean prediction, the largest first."""
    some = rows.take(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    found = []
    for column in equation.columns:
        name = column.name
        grid = _grid(column, rows.cells[name])
        if rows.times is not None and equation.horizon and equation.horizon.column.name == name:
            grid = _grid_of_times(rows.times)
        few = some.take(np.arange(min(len(some), _MOST_ROWS * _GRID // len(grid))))
        curve, *fold_curves = (_curve(each, few, name, grid) for each in (equation, *folds))
        points = None if curve.ndim > 1 else _points(equation, some, column, grid, curve)
        found.append(Effect(column, grid, curve, fold_curves, points, some.censored, some.labels))
    return sorted(found, key=lambda effect: -effect.size)


def _points(
    equation: Equation, rows: Rows, column: Column, grid: np.ndarray, curve: Floats
) -> tuple[np.ndarray, Floats]:
    cells = rows.cells[column.name]
    residuals = rows.target - equation.predict(rows.cells, len(rows))
    if isinstance(column, NumericColumn):
        return cells, np.interp(cells, grid, curve) + residuals
    known = {label: place for place, label in enumerate(grid)}
    places = np.array([known.get(cell, np.nan) for cell in cells])
    return places, np.interp(places, np.arange(len(grid)), curve) + residuals
