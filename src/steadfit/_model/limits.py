"""Limits that make finite inputs give finite predictions, and leave the training range alone.

The training range is the box of the columns' ranges, with all that lies between the rows.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from steadfit._columns.columns import NumericColumn
from steadfit._expression.digits import round_outwards
from steadfit._expression.operators import Domain, Values, evaluate, restriction
from steadfit._expression.tree import Call, Constant, Expression, Numeric, Symbol, call
from steadfit._model.equation import Equation, Limit
from steadfit._model.spans import Span, Spans, magnitude

# Values stay under this, which leaves room to add up the terms.
_CEILING = 1e305
# Inputs are held within the first of these that rules out overflow and is far from the data.
_REACHES = (math.inf, 1e100, 1e30, 1e12)
_FAR = 1e6
# Where that is not enough, a part of a term is held to such a multiple of its training range.
_HEADROOMS = (1e6, 1e2, 10.0, 1.0)
# Where a term overflows even inside that range, its parts are held to the first size that will do.
_CAPS = (1e300, 1e250, 1e200, 1e150, 1e100, 1e50, 1e30, 1e20, 1e12, 1e6, 1e3, 10.0, 1.0)
# exp(±200) is beyond any measurement, and a product with it neither overflows nor underflows.
_USUAL_EXPONENT = 200.0
# The training range may ask for more, up to this, whose exp is just under the ceiling.
_LARGEST_EXPONENT = 700.0
# How near a pole a part may come, as a share of the nearest that it comes in the training range.
_POLE_SHARE = 1e-3
# Where that range reaches the pole, the share is of the nearest row, and in effect nothing.
_AT_THE_POLE = 1e-100
# An ordinary input is up to this many times its column's largest in training, of either sign.
_ORDINARY = 10.0


def with_limits(equation: Equation, values: Values) -> Equation:
    """Add the limits that the terms need. `values` are training rows."""
    ranges = _training_ranges(equation, values)
    equation = replace(equation, limits=tuple(_widened(x, ranges) for x in equation.limits))
    inputs = [feature for feature in equation.features if isinstance(feature, Numeric)]
    largest = max((magnitude(ranges(feature)) for feature in inputs), default=1.0)
    nearest = _power_of_ten_above(min(max(largest, 1.0) * _FAR, _CEILING))
    for reach in [*(reach for reach in _REACHES if reach > nearest), nearest]:
        proof = _Proof(equation, values, reach)
        for term in equation.terms:
            proof.span(call("mul", term.coefficient, term.expression))
        if not proof.overflowed:
            break
    return replace(equation, limits=tuple(proof.limits))


def spans(equation: Equation, values: Values) -> Callable[[Expression], Span]:
    """Bounds on any expression, over all inputs that the equation's limits allow."""
    return _Proof(equation, values, math.inf).span


def stated_limits(equation: Equation) -> tuple[Limit, ...]:
    """The limits for people to read: all but the guards that no ordinary input can reach."""
    sizes = {name: _ORDINARY * magnitude(span) for name, span in _column_ranges(equation).items()}
    limits = list(dict.fromkeys(equation.limits))

    def ordinary(node: Numeric) -> Span:
        size = sizes.get(node.column, math.inf)
        return -size, size

    def can_act(guard: Limit) -> bool:
        without = Spans([limit for limit in limits if limit != guard], ordinary)
        return without.span(guard.subject) != Spans(limits, ordinary).span(guard.subject)

    def is_stated(limit: Limit) -> bool:
        # A curve is for print, and its exponentials are beyond any measurement by then.
        is_remote = bool(equation.form) and (limit.high or 0) >= _USUAL_EXPONENT
        return not limit.against_overflow or bool(limit.gap) or (not is_remote and can_act(limit))

    return tuple(filter(is_stated, limits))


def _column_ranges(equation: Equation) -> dict[str, Span]:
    return {c.name: (c.low, c.high) for c in equation.columns if isinstance(c, NumericColumn)}


def _training_ranges(equation: Equation, values: Values) -> Callable[[Numeric], Span]:
    """A large table's columns reach further than the rows that were searched."""
    known = _column_ranges(equation)

    @cache
    def range_of(node: Numeric) -> Span:
        seen = np.append(values[node], known.get(node.column, ()))
        return float(seen.min()), float(seen.max())

    return range_of


def _widened(limit: Limit, ranges: Callable[[Numeric], Span]) -> Limit:
    """A limit on a column, made to take in the column's whole range."""
    if not isinstance(limit.subject, Numeric) or limit.low is None or limit.high is None:
        return limit
    least, most = ranges(limit.subject)
    low, high = round_outwards(least, most, digits=2)
    return replace(
        limit,
        low=low if least < limit.low else limit.low,
        high=high if most > limit.high else limit.high,
    )


def _power_of_ten_above(value: float) -> float:
    return float(f"1e{math.ceil(math.log10(max(value, sys.float_info.min)))}")


class _Proof(Spans):
    """Bounds every node over all finite inputs, adding a limit wherever a bound is unsafe.

    A limit applies to every occurrence of its subject and only narrows it, so it never undoes
    what has been shown before.
    """

    def __init__(self, equation: Equation, values: Values, reach: float) -> None:
        self.limits = list(equation.limits)
        self.overflowed = False
        self._equation, self._values, self._reach = equation, values, reach
        self._in_training = Spans(self.limits, _training_ranges(equation, values))
        super().__init__(self.limits, self._of_input)

    def _of_input(self, node: Numeric) -> Span:
        anything = -sys.float_info.max, sys.float_info.max
        if magnitude(Spans(self.limits, lambda _: anything).span(node)) > self._reach:
            self._add(Limit(node, -self._reach, self._reach, against_overflow=True))
        return anything

    def _of_call(self, node: Call) -> Span:
        subject, domain = restriction(node)
        if domain != "any":
            self._keep_in(subject, domain)
        if node.operator == "exp" and magnitude(self.span(subject)) > _USUAL_EXPONENT:
            needed = min(magnitude(self._in_training.span(subject)), _LARGEST_EXPONENT)
            self._hold_within(subject, max(_USUAL_EXPONENT, needed))
        span = super()._of_call(node)
        return span if magnitude(span) <= _CEILING else self._guard(node)

    def _guard(self, node: Call) -> Span:
        """Hold the arguments ever more tightly, until the node cannot overflow."""
        self.overflowed = True
        parts = [part for part in node.arguments if not isinstance(part, Constant | Symbol)]
        sizes = {part: magnitude(self._in_training.span(part)) for part in parts}
        for headroom in _HEADROOMS:
            for part in parts:
                self._hold_within(part, headroom * sizes[part])
            if magnitude(span := super()._of_call(node)) <= _CEILING:
                return span
        subject, domain = restriction(node)
        # The rows themselves are spared, unless the node overflows on them too.
        for spared in (True, False):
            for cap in _CAPS:
                for part in parts:
                    seen = np.abs(self._seen(part))
                    self._hold_within(part, max(cap, seen.max()) if spared else cap)
                    if part == subject and domain in {"positive", "nonzero"}:
                        margin = min(1 / cap, seen.min()) if spared else 1 / cap
                        self._keep_from_zero(part, round_outwards(margin, margin, digits=1)[0])
                if magnitude(span := super()._of_call(node)) <= _CEILING:
                    return span
        return span

    def _seen(self, node: Expression) -> np.ndarray:
        limited = replace(self._equation, limits=tuple(self.limits)).limited(node)
        return np.atleast_1d(evaluate(limited, self._values))

    def _is_in(self, node: Expression, domain: Domain) -> bool:
        if domain == "nonzero":
            return self.distance_from_zero(node) > 0
        low, _ = self.span(node)
        return low >= 0 if domain == "nonnegative" else low > 0

    def _keep_in(self, node: Expression, domain: Domain) -> None:
        if self._is_in(node, domain):
            return
        # Limits on the factors of a product read better than one on the whole.
        if isinstance(node, Call) and node.operator in {"mul", "div", "pow", "sqrt"}:
            for part in node.arguments:
                if not isinstance(part, Constant | Symbol) and self._in_training.span(part)[0] > 0:
                    self._keep_in(part, domain)
            if self._is_in(node, domain):
                return
        if domain == "nonnegative":
            self._add(Limit(node, low=0.0))
            return
        if nearest := self._in_training.distance_from_zero(node):
            margin = _power_of_ten_above(nearest * _POLE_SHARE)
        else:
            seen = np.abs(self._seen(node))
            margin = _power_of_ten_above(seen[seen > 0].min(initial=1.0) * _AT_THE_POLE)
        if domain == "positive":
            self._add(Limit(node, low=margin))
        else:
            self._keep_from_zero(node, margin)

    def _keep_from_zero(self, node: Expression, margin: float) -> None:
        """On the side of zero where the training range lies, or on both."""
        if self.distance_from_zero(node) >= margin:
            return
        low, high = self._in_training.span(node)
        if low >= 0:
            self._add(Limit(node, low=margin))
        else:
            self._add(Limit(node, high=-margin) if high <= 0 else Limit(node, gap=margin))

    def _hold_within(self, node: Expression, bound: float) -> None:
        bound = min(bound, _CEILING)
        if magnitude(self.span(node)) > bound:
            self._add(Limit(node, *round_outwards(-bound, bound, digits=1), against_overflow=True))

    def _add(self, limit: Limit) -> None:
        """A subject has at most one limit of each kind."""
        for place, other in enumerate(self.limits):
            if (other.subject, other.against_overflow) == (limit.subject, limit.against_overflow):
                self.limits[place] = _both(other, limit)
                return
        self.limits.append(limit)


def _both(first: Limit, second: Limit) -> Limit:
    low = max((x.low for x in (first, second) if x.low is not None), default=None)
    high = min((x.high for x in (first, second) if x.high is not None), default=None)
    gap = max(first.gap, second.gap)
    # With one side of zero ruled out, a gap is only a bound.
    if gap and low is not None and low > -gap:
        low, gap = max(low, gap), 0.0
    if gap and high is not None and high < gap:
        high, gap = min(high, -gap), 0.0
    return replace(first, low=low, high=high, gap=gap)
