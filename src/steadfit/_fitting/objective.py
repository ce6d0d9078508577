"""What a fit of a form minimises."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.derivatives import differentiate
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Expression, Symbol
from steadfit._fitting.least_squares import LevenbergMarquardt
from steadfit._model.estimates import Parameter
from steadfit._model.family import Family


@dataclass(frozen=True)
class Observations:
    values: Values
    target: Floats
    weights: Floats
    family: Family
    levels: np.ndarray | None = None  # each row's label in the `by` column

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values={feature: column[rows] for feature, column in self.values.items()},
            target=self.target[rows],
            weights=self.weights[rows],
            levels=None if self.levels is None else self.levels[rows],
        )

    @cached_property
    def unit(self) -> float:
        """The solver's residuals are in these units, so that their squares cannot overflow."""
        sizes = np.abs(self.target) / self.family.deviation(self.target) * np.sqrt(self.weights)
        return float(sizes.max()) or 1.0

    @cached_property
    def factors(self) -> Floats:
        return np.sqrt(self.weights) / self.unit

    def residuals(self, means: Floats) -> Floats:
        return self.family.residuals(self.target, means) * self.factors


def bounds_of(parameters: Sequence[Parameter]) -> tuple[Floats, Floats]:
    lows = [-np.inf if each.least is None else each.least for each in parameters]
    return np.array(lows), np.array([np.inf if p.most is None else p.most for p in parameters])


class Objective:
    """The residuals of an expression, in which a constant may have a parameter for each level."""

    def __init__(
        self, expression: Expression, parameters: Sequence[Parameter], data: Observations
    ) -> None:
        self._expression, self.parameters, self.data = expression, parameters, data
        self._places: dict[Symbol, Integers] = {}  # among the parameters, for each row
        for place, each in enumerate(parameters):
            count = 1 if each.level is None else len(data)
            places = self._places.setdefault(Symbol(each.name), np.full(count, place))
            if each.level is not None:
                places[data.levels == each.level] = place
        self.start = np.array([each.estimate for each in parameters])

    def _values(self, constants: Floats) -> Values:
        return {**self.data.values, **{s: constants[..., p] for s, p in self._places.items()}}

    def residuals(self, sets: Floats) -> Floats:
        means = evaluate(self._expression, self._values(sets))
        return self.data.residuals(np.broadcast_to(means, (len(sets), len(self.data))))

    def linearise(self, constants: Floats) -> tuple[Floats, Floats]:
        data, rows = self.data, np.arange(len(self.data))
        means, gradient = differentiate(self._expression, self._values(constants))
        means, slopes = np.broadcast_to(means, len(data)), np.zeros((len(constants), len(data)))
        for symbol, slope in gradient.items():
            slopes[self._places[symbol], rows] = slope
        with np.errstate(all="ignore"):
            return slopes * (data.factors / data.family.deviation(means)), data.residuals(means)

    def solved(self, steps: int, tolerance: float) -> LevenbergMarquardt:
        free = np.array([not each.is_fixed for each in self.parameters], bool)
        solver = LevenbergMarquardt(
            self.residuals, self.start, free, bounds_of(self.parameters), self.linearise
        )
        return solver.run(steps, tolerance) if free.any() else solver
