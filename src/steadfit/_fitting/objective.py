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
from steadfit._fitting.least_squares import LevenbergMarquardt, scaled_svd
from steadfit._model.estimates import Parameter
from steadfit._model.family import Family


@dataclass(frozen=True)
class Observations:
    values: Values
    target: Floats
    weights: Floats
    family: Family
    levels: np.ndarray | None = None  # each row's label in the `by` column
    censored: Integers | None = None
    is_linked: bool = False  # whether the form gives the link of the mean, and not the mean
    is_binary: bool = False
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values={feature: column[rows] for feature, column in self.values.items()},
            target=self.target[rows],
            weights=self.weights[rows],
            levels=None if self.levels is None else self.levels[rows],
            censored=None if self.censored is None else self.censored[rows],
            times=None if self.times is None else self.times[rows],
        )

    @cached_property
    def unit(self) -> float:
        """The solver's residuals are in these units, so that their squares cannot overflow."""
        means = self.family.first_means(self.target)
        sizes = np.abs(means) / self.family.deviation(means) * np.sqrt(self.weights)
        return float(sizes.max()) or 1.0

    @cached_property
    def factors(self) -> Floats:
        return np.sqrt(self.weights) / self.unit

    def means(self, outputs: Floats) -> Floats:
        return self.family.mean(outputs) if self.is_linked else outputs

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

    def means(self, sets: Floats) -> Floats:
        outputs = evaluate(self._expression, self._values(sets))
        return self.data.means(np.broadcast_to(outputs, (*sets.shape[:-1], len(self.data))))

    def residuals(self, sets: Floats) -> Floats:
        return self.data.residuals(self.means(sets))

    def linearise(self, constants: Floats) -> tuple[Floats, Floats]:
        """For a step of Fisher scoring, which for normal errors is one of Gauss-Newton."""
        data, rows, family = self.data, np.arange(len(self.data)), self.data.family
        outputs, gradient = differentiate(self._expression, self._values(constants))
        slopes = np.zeros((len(constants), len(data)))
        for symbol, slope in gradient.items():
            slopes[self._places[symbol], rows] = slope
        with np.errstate(all="ignore"):
            means = data.means(np.broadcast_to(outputs, len(data)))
            slopes *= data.factors * family.deviation(means) ** (1 if data.is_linked else -1)
            return slopes, family.pearson_residuals(data.target, means) * data.factors

    def leverages(self, constants: Floats) -> Floats:
        free = [not each.is_fixed for each in self.parameters]
        *_, singular, right = scaled_svd(np.nan_to_num(self.linearise(constants)[0][free]))
        return (right[singular > 1e-12] ** 2).sum(axis=0)

    def solved(self, steps: int, tolerance: float) -> LevenbergMarquardt:
        free = np.array([not each.is_fixed for each in self.parameters], bool)
        solver = LevenbergMarquardt(
            self.residuals, self.start, free, bounds_of(self.parameters), self.linearise
        )
        return solver.run(steps, tolerance) if free.any() else solver
