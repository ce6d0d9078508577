"""From fitted terms to a finished equation: no copies, short constants, stated limits."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._expression.digits import roundings
from steadfit._expression.operators import evaluate
from steadfit._expression.simplify import as_sum, from_powers, from_sum
from steadfit._expression.tree import Numeric, constants, features_in, walk, with_constants
from steadfit._model.equation import Equation, Term
from steadfit._model.limits import with_limits
from steadfit._model.rows import Sample

# Rounding may move the predictions by this share of the model's error.
ROUNDING_SHARE = 0.01
# An exact law has no error to speak of; count it as this share of the target's spread.
_LEAST_ERROR = 1e-8
# Log odds and log rates count as having this error, so that chances move by under 1% of themselves.
_DISCRETE_ERROR = 0.5
# Terms that differ by less than this, once standardised, are copies of one another.
_SAME = 1e-7


def simplified(intercept: float, terms: Iterable[Term], sample: Sample) -> Equation:
    """Simplify each term, and fold the constant ones and the copies into the others."""
    kept: list[tuple[Term, float, float, Floats]] = []
    for term in sorted(terms, key=lambda term: len(repr(term.expression))):
        coefficient, total = term.coefficient, as_sum(term.expression)
        while True:  # peel off outer offsets and factors, which the linear model supplies
            intercept += coefficient * total.pop((), 0.0)
            if len(total) != 1:
                expression = from_sum(total)
                break
            ((powers, factor),) = total.items()
            coefficient, expression = coefficient * factor, from_powers(powers)
            if as_sum(expression) == {powers: 1.0}:
                break
            total = as_sum(expression)
        output = np.full(len(sample.target), evaluate(expression, sample.values))
        if not np.isfinite(output).all():
            continue
        mean, deviation = sample.mean(output), spread(output, sample.weights)
        if deviation <= _SAME * abs(mean):
            intercept += coefficient * mean
            continue
        shape = (output - mean) / deviation
        for place, (twin, twin_mean, twin_deviation, twin_shape) in enumerate(kept):
            sign = math.copysign(1, shape @ twin_shape)
            if np.abs(shape - sign * twin_shape).max() < _SAME:
                extra = coefficient * sign * deviation / twin_deviation
                intercept += coefficient * mean - extra * twin_mean
                merged = Term(twin.coefficient + extra, twin.expression)
                kept[place] = merged, twin_mean, twin_deviation, twin_shape
                break
        else:
            kept.append((Term(float(coefficient), expression), mean, deviation, shape))
    kept.sort(key=lambda entry: -abs(entry[0].coefficient) * entry[2])
    return sample.equation(intercept, (entry[0] for entry in kept))


def finished(
    equation: Equation, sample: Sample, *, keep_terms: bool = False, share: float = ROUNDING_SHARE
) -> Equation:
    """With the limits that keep predictions finite, and with constants so short that they move the
    predictions by up to that `share` of the error."""
    rounded = _Rounding(equation, sample, keep_terms, share).result()
    columns = sample.equation(0, rounded.terms).columns
    parts = {*rounded.features, *(node for term in rounded.terms for node in walk(term.expression))}
    limits = tuple(limit for limit in rounded.limits if limit.subject in parts)
    return with_limits(replace(rounded, columns=columns, limits=limits), sample.values)


class _Rounding:
    """Gives each constant in turn its fewest digits, within a growing part of the allowance.

    An intercept, whose own turn comes last, takes up any shift in the mean until then.
    """

    def __init__(self, equation: Equation, sample: Sample, keep_terms: bool, share: float) -> None:
        self._equation, self._sample, self._keep_terms = equation, sample, keep_terms
        self._logarithmic = equation.scale == "log"
        self._parts = [self._output(term) for term in equation.terms]
        self._moved = np.zeros(len(sample.target))
        family, error, least_error = sample.family.on(equation.scale), _DISCRETE_ERROR, 0.0
        if not family.is_discrete:
            target = family.link(sample.target)
            error = spread(target - equation.intercept - sum(self._parts), sample.weights)
            least_error = _LEAST_ERROR * spread(target, sample.weights)
        self._allowance = share * max(error, least_error)
        self._turns = 1 + sum(1 + len(constants(term.expression)) for term in equation.terms)
        self._turn = 0

    def result(self) -> Equation:
        terms = list(map(self._round_term, self._equation.terms, self._parts))
        intercept = self._equation.intercept
        intercept -= self._sample.mean(self._moved) if intercept else 0.0
        room = math.sqrt(max(0.0, 1 - (self._size(self._moved) / (self._allowance or 1)) ** 2))
        options = self._options(intercept, as_factor=self._logarithmic)
        near = (option for option in options if abs(option - intercept) <= room * self._allowance)
        kept = tuple(term for term in terms if term.coefficient)
        return replace(self._equation, intercept=next(near, intercept), terms=kept)

    def _round_term(self, term: Term, exact: Floats) -> Term:
        numbers = [*constants(term.expression), term.coefficient]
        before = exact

        def build() -> Term:
            return Term(numbers[-1], with_constants(term.expression, iter(numbers)))

        for place, value in enumerate(numbers):
            self._turn += 1
            allowed = self._allowance * math.sqrt(self._turn / self._turns)
            if place < len(numbers) - 1:
                options = [] if self._is_in_time(term) else list(roundings(value))
            else:
                options = self._options(value, as_factor=self._logarithmic and term.is_condition)
            if self._keep_terms:
                options = [option for option in options if option]
            for option in [*options, value]:
                numbers[place] = option
                output = self._output(build())
                # A centre or an offset inside a term keeps its meaning, and is not shifted away.
                kept = (
                    place == len(numbers) - 1
                    or abs(self._sample.mean(output - before)) <= self._allowance
                )
                if kept and self._size(self._moved + output - exact) <= allowed:
                    before = output
                    break
        rounded = build()
        self._moved = self._moved + self._output(rounded) - exact
        return rounded

    def _is_in_time(self, term: Term) -> bool:
        """Its origin and its period must hold far beyond the rows, so they stay as they are."""
        horizon = self._equation.horizon
        return horizon is not None and Numeric(horizon.column.name) in features_in(term.expression)

    @staticmethod
    def _options(value: float, *, as_factor: bool) -> list[float]:
        """Zero, then ever more digits of the number that is printed."""
        if as_factor and abs(value) < 700:
            return [0.0, *map(math.log, roundings(math.exp(value)))]
        return [0.0, *roundings(value)]

    def _output(self, term: Term) -> Floats:
        value = evaluate(self._equation.limited(term.expression), self._sample.values)
        return np.full(len(self._sample.target), term.coefficient * value)

    def _size(self, move: Floats) -> float:
        if not np.isfinite(move).all():
            return math.inf
        shift = 0.0 if self._equation.intercept else self._sample.mean(move)
        return math.hypot(shift, spread(move, self._sample.weights))
