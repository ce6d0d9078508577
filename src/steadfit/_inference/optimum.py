"""The inputs, within their training ranges, at which a formula is highest or lowest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, NumericColumn
from steadfit._columns.dates import are_whole_days, floored, to_datetimes
from steadfit._errors import unknown
from steadfit._expression.seasons import HOURS
from steadfit._expression.tree import Season, walk
from steadfit._inference.curve import Curve, places_between, repeated
from steadfit._model.equation import Equation

_SIGNS = {"max": -1.0, "min": 1.0}
# Random points find the basins. So many of the best descend, and the best of so many levels.
_POINTS, _STARTS = 2**15, 8
# A descent tries so many places along each column in turn, which copes with kinks and levels.
_LINE, _SWEEPS = 501, 6
_NEARBY = np.geomspace(1e-10, 1e-2, 120)


@dataclass(frozen=True)
class _Box:
    """A point has a coordinate from 0 to 1 for each free column. Levels take equal parts of it."""

    equation: Equation
    sign: float
    free: Sequence[Column]
    held: Cells

    def cells(self, points: Floats) -> Cells:
        cells = repeated(self.held, len(points))
        for column, share in zip(self.free, points.T, strict=True):
            if isinstance(column, CategoryColumn):
                count = len(column.labels)
                places = np.minimum((share * count).astype(int), count - 1)
                cells[column.name] = np.array(column.labels, object)[places]
            else:
                found = column.low * (1 - share) + column.high * share
                if column.is_date:
                    found = floored(found, "D" if self._counts_days(column) else "s")
                cells[column.name] = np.clip(found, column.low, column.high)
        return cells

    def _counts_days(self, column: NumericColumn) -> bool:
        nodes = (node for term in self.equation.terms for node in walk(term.expression))
        has_hours = any(isinstance(node, Season) and node.cycle == HOURS for node in nodes)
        return not has_hours and are_whole_days(np.array([column.low, column.high]))

    def loss(self, points: Floats) -> Floats:
        return self.sign * self.equation.predict(self.cells(points), len(points))

    def best(self, points: Floats) -> Floats:
        return np.array(points[self.loss(points).argmin()])

    def search(self) -> Floats:
        points = np.random.default_rng(0).random((_POINTS, len(self.free)))
        points = points[np.argsort(losses := self.loss(points), kind="stable")]
        levels = pd.DataFrame(self.cells(points)).select_dtypes(exclude="number")
        leaders = np.flatnonzero(~levels.duplicated())[:_STARTS]
        starts = points[np.union1d(leaders, np.arange(_STARTS))]
        unit = float(np.median(losses) - losses.min()) or 1.0
        return self.best(np.array([self._descended(start, unit) for start in starts]))

    def _descended(self, point: Floats, unit: float) -> Floats:
        point = self._swept(point)
        start = self.loss(point[None])[0]
        # Along a ridge, one column at a time makes little headway.
        smooth = minimize(
            lambda x: (self.loss(x[None])[0] - start) / unit,
            point,
            method="L-BFGS-B",
            bounds=[(0, 1)] * len(point),
            options={"maxfun": 1000, "ftol": 1e-15, "gtol": 1e-9},
        )
        return self._swept(self.best(np.array([point, smooth.x])))

    def _swept(self, point: Floats) -> Floats:
        for _ in range(_SWEEPS):
            before = point
            for place, column in enumerate(self.free):
                line = _line(column, point[place])
                trials = np.tile(point, (len(line), 1))
                trials[:, place] = line
                point = self.best(trials)
            if (point == before).all():
                break
        return point


def _line(column: Column, now: float) -> Floats:
    """The first wins a tie: the median, where the formula is flat, and then an end of the range."""
    if isinstance(column, CategoryColumn):
        return (np.arange(len(column.labels)) + 0.5) / len(column.labels)
    median = (column.fill - column.low) / (column.high - column.low or 1.0)
    near = np.clip([*(now - _NEARBY), *(now + _NEARBY)], 0, 1)
    return np.concatenate([[median, 0, 1, now], near, places_between(0, 1, _LINE)])


def optimum(curve: Curve, goal: str, at: Mapping[str, Any]) -> pd.Series:
    if not isinstance(goal, str) or goal not in _SIGNS:
        raise unknown("goal", goal, _SIGNS)
    equation, held = curve.equation, curve.held(at)
    free = [column for column in equation.columns if column.name not in held]
    # Clipping would flatten a peak, whose middle is still the best place.
    box = _Box(equation.clipped(None, None), _SIGNS[goal], free, held)
    cells = box.cells(box.search()[None] if free else np.empty((1, 0)))
    names = [column.name for column in equation.columns]
    values = [_answer(column, cells[column.name]) for column in equation.columns]
    values.append(float(equation.predict(cells, 1)[0]))
    are_numbers = all(isinstance(c, NumericColumn) and not c.is_date for c in equation.columns)
    return pd.Series(values, [*names, "prediction"], float if are_numbers else object)


def _answer(column: Column, cell: np.ndarray) -> Any:
    if isinstance(column, NumericColumn) and column.is_date:
        return pd.Timestamp(to_datetimes(cell)[0])
    return cell.tolist()[0]
