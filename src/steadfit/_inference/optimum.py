"""The inputs, within their training ranges, at which a formula is highest or lowest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, NumericColumn
from steadfit._columns.dates import are_whole_days, floored, to_datetimes
from steadfit._errors import listed, unknown, unused_name
from steadfit._expression.seasons import HOURS
from steadfit._expression.tree import Season
from steadfit._inference.curve import Curve, places_between, repeated
from steadfit._model.constants_table import CONFIDENCE
from steadfit._model.equation import Equation

_SIGNS = {"max": -1.0, "min": 1.0}
# The search starts from the best few of many random points, and as many others for their variety.
_POINTS, _STARTS = 2**15, 30
# It ends once their predictions agree to this share of the formula's range.
_AGREEMENT = 1e-13


@dataclass(frozen=True)
class _Box:
    """The search space for an optimum: each free column's range or levels, mapped to 0 to 1."""

    equation: Equation
    sign: float
    free: Sequence[Column]
    held: Cells

    def cells(self, points: Floats) -> Cells:
        cells = repeated(self.held, len(points))
        for column, share in zip(self.free, points.T, strict=True):
            if isinstance(column, CategoryColumn):
                labels = [x for x in column.labels if x not in column.too_short] or column.labels
                places = np.minimum((share * len(labels)).astype(int), len(labels) - 1)
                cells[column.name] = np.array(labels, object)[places]
            else:
                found = column.low * (1 - share) + column.high * share
                if column.is_date:
                    found = floored(found, "D" if self._counts_days(column) else "s")
                cells[column.name] = np.clip(found, column.low, column.high)
        return cells

    def _counts_days(self, column: NumericColumn) -> bool:
        has_hours = any(isinstance(x, Season) and x.cycle == HOURS for x in self.equation.nodes)
        return not has_hours and are_whole_days(np.array([column.low, column.high]))

    def loss(self, points: Floats) -> Floats:
        return self.sign * self.equation.predict(self.cells(points), len(points))

    def search(self) -> Floats:
        count, shares = len(self.free), places_between(0, 1, _POINTS)
        points = np.random.default_rng(0).choice(shares, (_POINTS, count))
        losses = self.loss(points)
        found = differential_evolution(
            lambda columns: self.loss(columns.T),
            [(0, 1)] * count,
            init=np.vstack([points[np.argsort(losses)[:_STARTS]], points[:_STARTS]]),
            tol=0,
            atol=_AGREEMENT * np.ptp(losses),
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=0,
        )
        return self._snapped(found.x)

    def _snapped(self, point: Floats) -> Floats:
        """The point with each column at its median or an end of its range, if that is no worse."""
        for place, column in enumerate(self.free):
            if isinstance(column, NumericColumn):
                median = (column.fill - column.low) / (column.high - column.low or 1.0)
                trials = np.tile(point, (4, 1))
                trials[:3, place] = median, 0, 1
                point = trials[self.loss(trials).argmin()]
        return point


def optimum(curve: Curve, goal: str, at: Mapping[str, Any], order: Sequence[str]) -> pd.Series:
    """The inputs at which the formula is highest or lowest, then `prediction`, `low` and `high`.

    `attrs["note"]` says which of them lie on an edge of their ranges.
    """
    if not isinstance(goal, str) or goal not in _SIGNS:
        raise unknown("goal", goal, _SIGNS)
    equation, held = curve.equation, curve.held(at)
    columns = sorted(equation.columns, key=lambda column: order.index(column.name))
    free = [column for column in columns if column.name not in held]
    # Clipping would flatten a peak, whose middle is still the best place.
    box = _Box(equation.clipped(None, None), _SIGNS[goal], free, held)
    cells = box.cells(box.search()[None] if free else np.empty((1, 0)))
    band = np.full((2, 1), np.nan) if curve.estimates is None else curve.band(cells, 1, CONFIDENCE)
    values = [_answer(column, cells[column.name]) for column in columns]
    values += [float(each[0]) for each in (equation.predict(cells, 1), *band)]
    names = [column.name for column in columns]
    names += [unused_name(name, names, " ") for name in ("prediction", "low", "high")]
    are_numbers = all(isinstance(c, NumericColumn) and not c.is_date for c in columns)
    found = pd.Series(values, names, float if are_numbers else object)
    found.attrs["note"] = _on_edges(free, cells)
    return found


def _on_edges(free: Sequence[Column], cells: Cells) -> str:
    edges = [
        f"{column.name} is at its {side}"
        for column in free
        if isinstance(column, NumericColumn) and column.low < column.high
        for side, end in (("lowest", column.low), ("highest", column.high))
        if cells[column.name][0] == end
    ]
    text = f"The optimum lies on an edge of the rows, where {listed(edges)}."
    return f"{text} A better one may lie beyond." if edges else ""


def _answer(column: Column, cell: np.ndarray) -> Any:
    if column.is_date:
        return pd.Timestamp(to_datetimes(cell)[0])
    return cell.tolist()[0]
