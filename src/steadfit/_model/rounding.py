"""From fitted terms to a finished equation: no copies, short constants, stated limits."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._expression.digits import is_absolute_zero, roundings, shortened
from steadfit._expression.operators import evaluate
from steadfit._expression.simplify import as_sum, from_powers, from_sum
from steadfit._expression.tree import (
    Expression,
    Numeric,
    constants,
    features_in,
    with_constants,
)
from steadfit._model.equation import Equation, Term
from steadfit._model.limits import with_limits
from steadfit._model.rows import Sample

# Rounding may move the predictions by this share of the model's error; or by the second figure,
# where the constants also stand in a table beside their errors.
ROUNDING_SHARE, FINE_ROUNDING = 0.01, 0.002
_TERMS_SHARE = 0.9  # of the allowance; the rest is for the intercept
# An exact law has no error to speak of; count it as this share of the target's spread.
EXACT_ERROR = 1e-8
# Log odds and log rates count as having this error, so that chances move by under 1% of themselves.
_DISCRETE_ERROR = 0.5
# Terms that differ by less than this, once standardised, are copies of one another.
_SAME = 1e-7


def simplified(intercept: float, terms: Iterable[Term], sample: Sample) -> Equation:
    """An equation of the terms, each simplified, with constant terms and duplicates merged away."""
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
    """The equation with limits that keep it finite, and with its constants rounded as far as moves
    the predictions by up to `share` of the error."""
    rounded = _Rounding(equation, sample, keep_terms, share).result()
    columns = sample.equation(0, rounded.terms).columns
    parts = {*rounded.features, *rounded.nodes}
    limits = tuple(limit for limit in rounded.limits if limit.subject in parts)
    return with_limits(replace(rounded, columns=columns, limits=limits), sample.values)


class _Rounding:
    """Rounds an equation's constants: first the terms', while the intercept takes up any shift in
    the mean, and then the intercept."""

    def __init__(self, equation: Equation, sample: Sample, keep_terms: bool, share: float) -> None:
        self._equation, self._sample, self._keep_terms = equation, sample, keep_terms
        self._outputs: dict[Expression, Floats] = {}
        self._exact = self._sum(equation.terms)
        self._can_shift = bool(equation.intercept) and not is_absolute_zero(equation.intercept)
        # Each constant, with its term and its place among that term's. The coefficient comes last.
        self._constants = [
            (term, place, value)
            for term in equation.terms
            for place, value in enumerate([*constants(term.expression), term.coefficient])
        ]
        family, error = sample.family.on(equation.scale), _DISCRETE_ERROR
        if not family.is_discrete:
            target = family.link(sample.target)
            least = EXACT_ERROR * spread(target, sample.weights)
            error = max(spread(target - self._exact, sample.weights), least)
        self._allowance = share * error

    def result(self) -> Equation:
        values = shortened(
            [value for *_, value in self._constants],
            lambda place: self._options(*self._constants[place]),
            lambda trials: (self._distance(self._terms(each)) for each in trials),
            _TERMS_SHARE * self._allowance,
        )
        terms, intercept = self._terms(values), self._equation.intercept
        kept = tuple(term for term in terms if term.coefficient)
        if not self._can_shift:
            return replace(self._equation, terms=kept)
        intercept -= self._sample.mean(self._sum(terms) - self._exact)
        room = math.sqrt(max(0.0, 1 - (self._distance(terms) / (self._allowance or 1)) ** 2))
        options = _shorter(intercept, as_factor=self._equation.scale == "log")
        near = (option for option in options if abs(option - intercept) <= room * self._allowance)
        return replace(self._equation, intercept=next(near, intercept), terms=kept)

    def _options(self, term: Term, place: int, value: float) -> list[float]:
        inner, horizon = constants(term.expression), self._equation.horizon
        if place == len(inner):
            options = _shorter(value, as_factor=self._equation.scale == "log" and term.is_condition)
            return [option for option in options if option or not self._keep_terms]
        if horizon is not None and Numeric(horizon.column.name) in features_in(term.expression):
            return []  # an origin and a period must hold far beyond the rows
        if is_absolute_zero(value):
            return []
        # A centre or an offset keeps its meaning only if the intercept need not make up for it.
        options, before = list(roundings(value)), self._sum([term])
        for first, option in enumerate(options):
            numbers = iter([*inner[:place], option, *inner[place + 1 :]])
            moved = Term(term.coefficient, with_constants(term.expression, numbers))
            if abs(self._sample.mean(self._sum([moved]) - before)) <= self._allowance:
                return options[first:]
        return []

    def _terms(self, values: list[float]) -> list[Term]:
        numbers = iter(values)
        return [
            Term(expression=with_constants(term.expression, numbers), coefficient=next(numbers))
            for term in self._equation.terms
        ]

    def _sum(self, terms: Iterable[Term]) -> Floats:
        total = np.zeros(len(self._sample.target))
        for term in terms:
            if term.expression not in self._outputs:
                limited = self._equation.limited(term.expression)
                self._outputs[term.expression] = evaluate(limited, self._sample.values)
            total += term.coefficient * self._outputs[term.expression]
        return total

    def _distance(self, terms: list[Term]) -> float:
        """The root mean square by which these terms move the predictions."""
        move = self._sum(terms) - self._exact
        if not np.isfinite(move).all():
            return math.inf
        shift = 0.0 if self._can_shift else self._sample.mean(move)
        return math.hypot(shift, spread(move, self._sample.weights))


def _shorter(value: float, *, as_factor: bool) -> list[float]:
    """Roundings to try: zero, then ever more digits of the value or, `as_factor`, of its exp."""
    if as_factor and abs(value) < 700:
        return [0.0, *map(math.log, roundings(math.exp(value)))]
    return [0.0, *roundings(value)]
