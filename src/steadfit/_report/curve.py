"""A formula of one column of numbers, as a line through the measured points for each level."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import NumericColumn
from steadfit._expression.tree import Label
from steadfit._inference.curve import Curve
from steadfit._model.constants_table import CONFIDENCE
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.rows import Rows

_GRID, _MOST_LEVELS = 200, 20
# More bands than this would hide one another.
_MOST_BANDS = 5
# Doses call for a log axis where they span this ratio, and are spaced more evenly in logs.
_LEAST_RATIO = 20


@dataclass(frozen=True)
class Line:
    level: Label | None
    points: tuple[Floats, Floats]
    sides: Integers | None  # of the points, where some are censored
    curve: Floats
    band: tuple[Floats, Floats] | None


@dataclass(frozen=True)
class Curves:
    column: NumericColumn
    by: str | None
    least_dose: float | None  # the least above zero, where the axis is logarithmic
    grid: Floats
    lines: list[Line]
    levels: int  # of which only the commonest may have a line

    @property
    def caption(self) -> str:
        text = "The measured points and the formula"
        if any(line.band for line in self.lines):
            text += ", with a 95% band for the curve that takes its shape as given"
        if self.levels > len(self.lines):
            text += f", for the {len(self.lines)} commonest of {self.levels} levels"
        return f"{text}."


def _least_dose(values: Floats) -> float | None:
    doses = np.unique(values[values > 0])
    if np.nanmin(values) < 0 or len(doses) < 3 or doses[-1] < _LEAST_RATIO * doses[0]:
        return None

    def unevenness(places: Floats) -> float:
        shares = (places - places[0]) / np.ptp(places)
        return float(np.abs(shares - np.linspace(0, 1, len(places))).mean())

    return float(doses[0]) if 2 * unevenness(np.log(doses)) < unevenness(doses) else None


def _grid(column: NumericColumn, least_dose: float | None) -> Floats:
    if least_dose is None:
        return np.linspace(column.low, column.high, _GRID)
    below = np.linspace(column.low, least_dose, _GRID // 4)
    return np.union1d(below, np.geomspace(least_dose, column.high, _GRID))


def curves(equation: Equation, estimates: Estimates | None, rows: Rows) -> Curves | None:
    """None unless the formula has one column of numbers, and at most one of levels.

    With an exposure, the points and the lines are rates.
    """
    exposure = [] if equation.exposure is None else [equation.exposure]
    numeric = [
        c for c in equation.columns if isinstance(c, NumericColumn) and c.name not in exposure
    ]
    others = [each.name for each in equation.columns if not isinstance(each, NumericColumn)]
    if len(numeric) != 1 or len(others) > 1:
        return None
    (column,), by = numeric, next(iter(others), None)
    if exposure:
        rows = replace(rows, target=rows.target / rows.cells[exposure[0]])
    x = rows.cells[column.name]
    grid = _grid(column, least_dose := _least_dose(x))
    codes, labels = pd.factorize(rows.cells[by] if by else np.zeros(len(x)), use_na_sentinel=False)
    lines = []
    for code in sorted(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS]):
        level = labels[code] if by and pd.notna(labels[code]) else None
        cells = {column.name: grid} | {name: np.full(len(grid), level, object) for name in others}
        cells |= {name: np.ones(len(grid)) for name in exposure}
        curve = equation.predict(cells, len(grid))
        band = None
        if estimates is not None and len(labels) <= _MOST_BANDS:
            band = Curve(equation, estimates).band(cells, len(grid), CONFIDENCE)
        own = rows.take(codes == code)
        lines.append(Line(level, (own.cells[column.name], own.target), own.censored, curve, band))
    return Curves(column, by, least_dose, grid, lines, len(labels))
