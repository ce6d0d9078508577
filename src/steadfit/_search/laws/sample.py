"""The rows that a law must explain, and a law's BIC on them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._expression.digits import is_simple
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import (
    Expression,
    Feature,
    call,
    constants,
    features_in,
    product,
    size,
)
from steadfit._model.family import GAUSSIAN, Scale
from steadfit._search.criterion import constant_price, misfit_of, penalised
from steadfit._search.evidence import NEGLIGIBLE

# An error under this share of the target's spread is the rounding of the numbers themselves.
EXACT = 3e-6
# ...unless it took more constants than this, with which an approximation can come as close.
FEW_CONSTANTS = 3
# A law or a curve that misses by up to this many times as much as a rival fits about as well.
AGREEMENT = 1.25
# A law whose error is over the first figure (R² 0.85) is not offered. Under the second (R² 0.98),
# rows are clean: a law is then likely to exist, and to hold beyond them.
NOISY, CLEAN = 0.39, 0.15
# What each node must earn of the BIC, so that no constant comes free by being simple. A searched
# expression is one of very many, and must earn more.
_NODE_PRICE, _SEARCHED_NODE_PRICE = 1.5, 2.5
# Under even noise, a target within this share of its spread from zero may be noise and no more.
_NEAR_ZERO = 0.05
# The targets share a sign if so small a share of the weight has the other.
_STRAY_SHARE = 0.02


@dataclass(frozen=True)
class Law:
    expression: Expression
    error: float  # as a share of the target's spread
    cost: float  # the penalised criterion: lower is better
    searched: bool  # rather than one of the few standard curves

    @property
    def fitted(self) -> int:
        """How many constants it has that are not simple."""
        return sum(not is_simple(value) for value in constants(self.expression))

    @property
    def is_exact(self) -> bool:
        return self.error < (EXACT if self.fitted <= FEW_CONSTANTS else NEGLIGIBLE)


@dataclass(frozen=True)
class LawSample:
    values: dict[Feature, Floats]
    target: Floats
    weights: Floats
    scale: Scale  # on which the noise is taken to be even

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def _unit(self) -> float:
        return spread(GAUSSIAN.on(self.scale).link(self.target), self.weights)

    @cached_property
    def ratio_weights(self) -> Floats:
        """Row weights for fitting the target's logarithm or inverse: small near zero."""
        if self.scale == "log":
            return self.weights
        squares = (self.target / self._unit) ** 2
        weights = self.weights * squares / (squares + _NEAR_ZERO**2)
        return weights / weights.mean()

    @cached_property
    def sign(self) -> int:
        """The target's sign, apart from a few noisy rows; or 0 if it takes both."""
        mean = np.average(np.sign(self.target), weights=self.ratio_weights)
        return int(np.sign(mean)) if abs(mean) > 1 - 2 * _STRAY_SHARE else 0

    @cached_property
    def positive_columns(self) -> list[Feature]:
        return [x for x, values in self.values.items() if values.min() > 0]

    @cached_property
    def logs(self) -> Floats:
        """The logarithms of the positive columns, in shape (columns, rows)."""
        return np.log([self.values[x] for x in self.positive_columns]).reshape(-1, len(self))

    def monomial(self, exponents: Floats) -> Expression:
        pairs = zip(self.positive_columns, exponents.tolist(), strict=True)
        return product([call("pow", x, exponent) for x, exponent in pairs if exponent])

    @cached_property
    def _row_factors(self) -> Floats:
        return np.sqrt(self.weights / len(self)) / self._unit

    @np.errstate(all="ignore")
    def misses(self, predictions: Floats) -> Floats:
        """Residuals, scaled so that their squares add up to the share of variance unexplained."""
        if self.scale == "log":
            return np.log(predictions / self.target) * self._row_factors
        return (predictions - self.target) * self._row_factors

    def miss_slopes(self, predictions: Floats) -> Floats:
        """How fast each of the `misses` grows with its prediction."""
        return self._row_factors / predictions if self.scale == "log" else self._row_factors

    def output(self, expression: Expression) -> Floats:
        return np.full(len(self), evaluate(expression, self.values))

    def has_columns_of(self, law: Law) -> bool:
        return set(features_in(law.expression)) <= set(self.values)

    def is_positive(self, expression: Expression) -> bool:
        return bool(self.output(expression).min() > 0)

    def scaled(self, shape: Expression) -> Expression:
        """The shape, multiplied by the median ratio of the target to it."""
        with np.errstate(all="ignore"):
            ratios = (self.target / self.output(shape))[self.ratio_weights >= self.weights / 2]
        return call("mul", float(np.median(ratios)), shape)

    def deviance(self, unexplained: float) -> float:
        return misfit_of(unexplained, len(self))

    @property
    def constant_price(self) -> float:
        return constant_price(len(self))

    def score(self, expression: Expression, *, searched: bool) -> Law:
        with np.errstate(all="ignore"):
            unexplained = float(np.sum(self.misses(self.output(expression)) ** 2))
        fitted = sum(not is_simple(value) for value in constants(expression))
        if not math.isfinite(unexplained) or fitted > len(self) - 2:
            return Law(expression, math.inf, math.inf, searched)
        cost = penalised(self.deviance(unexplained), fitted, len(self))
        cost += size(expression) * (_SEARCHED_NODE_PRICE if searched else _NODE_PRICE)
        # A fraction was picked from many, so it is half way to being fitted.
        fractions = sum(
            is_simple(value) and not value.is_integer() for value in constants(expression)
        )
        cost += fractions * self.constant_price / 2
        return Law(expression, math.sqrt(unexplained), cost, searched)
