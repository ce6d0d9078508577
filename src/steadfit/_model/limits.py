"""Limits that make finite inputs give finite predictions, found by interval arithmetic."""

import itertools
import math
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from steadfit._expression.digits import round_outwards
from steadfit._expression.operators import Domain, Values, evaluate, restriction, unfold
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Feature,
    Numeric,
    Standardised,
    call,
    spelled_out,
    walk,
)
from steadfit._model.equation import Equation, Limit

_Span: TypeAlias = tuple[float, float]

# Values stay under this, which leaves room to add up the terms.
_CEILING = 1e300
# Inputs are held within the first of these that rules out overflow and is far from the data.
_REACHES = (math.inf, 1e100, 1e30, 1e12)
_FAR = 1e6
# Where that is not enough, a part of a term is held to such a multiple of its training values.
_HEADROOMS = (1e6, 1e2, 10.0, 1.0)
# exp(±200) is beyond any measurement, and a product with it neither overflows nor underflows.
_LARGEST_EXPONENT = 200.0
# How near a pole a part may come, as a share of the nearest that a training row came.
_POLE_SHARE = 1e-3


def with_limits(equation: Equation, values: Values) -> Equation:
    """Add the limits that the terms need, wide enough to leave the rows of `values` alone."""
    inputs = [feature for feature in equation.features if isinstance(feature, Numeric)]
    largest = max((float(np.abs(values[feature]).max()) for feature in inputs), default=1.0)
    nearest = _power_of_ten_above(min(max(largest, 1.0) * _FAR, _CEILING))
    for reach in [*(reach for reach in _REACHES if reach > nearest), nearest]:
        proof = _Proof(equation, values, reach)
        for term in equation.terms:
            proof.span(call("mul", term.coefficient, term.expression))
        if not proof.overflowed:
            break
    return replace(equation, limits=tuple(proof.limits))


def spans(equation: Equation, values: Values) -> Callable[[Expression], _Span]:
    """Bounds on any expression, over all inputs that the equation's limits allow."""
    return _Proof(equation, values, math.inf).span


def _power_of_ten_above(value: float) -> float:
    return float(f"1e{math.ceil(math.log10(value))}")


class _Proof:
    """Bounds every node over all finite inputs, adding a limit wherever a bound is unsafe.

    A limit applies to every occurrence of its subject and only narrows it, so it never undoes
    what has been shown before.
    """

    def __init__(self, equation: Equation, values: Values, reach: float) -> None:
        self.limits = list(equation.limits)
        self.overflowed = False
        self._equation, self._values = equation, values
        self._reach = reach

    def span(self, node: Expression) -> _Span:
        if isinstance(node, Constant):
            return node.value, node.value
        if isinstance(node, Call):
            return self._narrow(node, self._span_of_call(node))
        if isinstance(node, Standardised):
            return self._narrow(node, self.span(spelled_out(node)))
        if not isinstance(node, Numeric):
            return 0.0, 1.0
        span = self._narrow(node, (-sys.float_info.max, sys.float_info.max))
        if _magnitude(span) > self._reach:
            self.limits.append(Limit(node, -self._reach, self._reach, against_overflow=True))
        return self._narrow(node, span)

    def _narrow(self, node: Expression, span: _Span) -> _Span:
        for limit in self.limits:
            if limit.subject == node:
                low = -math.inf if limit.low is None else limit.low
                high = math.inf if limit.high is None else limit.high
                span = min(max(span[0], low), high), min(max(span[1], low), high)
        return span

    def _span_of_call(self, node: Call) -> _Span:
        subject, domain = restriction(node)
        if domain != "any":
            self._keep_in(subject, domain)
        if node.operator == "exp" and _magnitude(self.span(subject)) > _LARGEST_EXPONENT:
            seen = min(_magnitude(self._seen(subject)), 3 * _LARGEST_EXPONENT)  # exp(600) is finite
            self._hold_within(subject, max(_LARGEST_EXPONENT, seen))
        span = self._image(node)
        for headroom in _HEADROOMS:
            if _magnitude(span) <= _CEILING:
                break
            self.overflowed = True
            for argument in node.arguments:
                if not isinstance(argument, Constant):
                    self._hold_within(argument, headroom * _magnitude(self._seen(argument)))
            span = self._image(node)
        return span

    def _image(self, node: Call) -> _Span:
        """Each operator, sin and cos aside, is monotone on either side of zero."""
        spans = [self.span(argument) for argument in node.arguments]
        if node.operator in {"sin", "cos"}:
            return -1.0, 1.0
        corners = []
        for argument, (low, high) in zip(node.arguments, spans, strict=True):
            gap = self._gap(argument)
            ends = [math.copysign(max(abs(end), gap), end) for end in (low, high)]
            corners.append(ends + [-gap, gap] * (low <= 0 <= high and bool(gap or low < 0 < high)))
        return _extremes(node.operator, tuple(map(tuple, corners)))

    def _gap(self, node: Expression) -> float:
        return max((limit.gap for limit in self.limits if limit.subject == node), default=0.0)

    def _seen(self, node: Expression) -> np.ndarray:
        return np.atleast_1d(evaluate(self._equation.limited(node), self._values))

    def _hold_within(self, node: Expression, bound: float) -> None:
        bound = min(bound, _CEILING)
        low, high = round_outwards(-bound, bound, digits=1)
        for earlier in [x for x in self.limits if x.subject == node and x.against_overflow]:
            self.limits.remove(earlier)
            low, high = max(low, earlier.low or low), min(high, earlier.high or high)
        self.limits.append(Limit(node, low, high, against_overflow=True))

    def _is_in(self, node: Expression, domain: Domain) -> bool:
        low, high = self.span(node)
        if domain == "nonzero":
            return low > 0 or high < 0 or self._gap(node) > 0
        return low >= 0 if domain == "nonnegative" else low > 0

    def _keep_in(self, node: Expression, domain: Domain) -> None:
        if self._is_in(node, domain):
            return
        seen = self._seen(node)
        # Limits on the factors of a product read better than one on the whole.
        if isinstance(node, Call) and node.operator in {"mul", "div", "pow", "sqrt"}:
            for part in node.arguments:
                if not isinstance(part, Constant) and self._seen(part).min() > 0:
                    self._keep_in(part, domain)
            if self._is_in(node, domain):
                return
        nearest = float(np.abs(seen[seen != 0]).min(initial=_CEILING))
        margin = 0.0 if domain == "nonnegative" else _power_of_ten_above(nearest * _POLE_SHARE)
        if domain != "nonzero" or seen.min() > 0:
            self.limits.append(Limit(node, low=margin))
        else:
            self.limits.append(
                Limit(node, high=-margin) if seen.max() < 0 else Limit(node, gap=margin)
            )


@lru_cache(maxsize=4096)  # a proof asks again for each enclosing node, and for each reach
def _extremes(operator: str, corners: tuple[tuple[float, ...], ...]) -> _Span:
    """The least and greatest result over all choices of one corner for each argument."""
    names: list[Feature] = [Numeric(str(place)) for place in range(len(corners))]
    points = dict(zip(names, np.array(list(itertools.product(*corners))).T, strict=True))
    # A guarded operator may overflow inside, and still give a finite value.
    *steps, results = (evaluate(step, points) for step in walk(unfold(call(operator, *names))))
    if not all(np.isfinite(step).all() for step in steps):
        return -math.inf, math.inf
    return float(results.min()), float(results.max())


def _magnitude(values: _Span | np.ndarray) -> float:
    return float(np.abs(values).max())
