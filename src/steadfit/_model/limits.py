"""Limits that make finite inputs give finite predictions, and leave the training range alone.

The training range is the box of the columns' ranges, with all that lies between the rows. A limit
acts inside it only where an operation is undefined or overflows, and then only in that operation.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from steadfit._columns.columns import NumericColumn
from steadfit._expression.digits import round_outwards
from steadfit._expression.operators import Domain, Values, evaluate, restriction
from steadfit._expression.tree import Call, Constant, Expression, Numeric, Symbol, call
from steadfit._model.equation import LARGEST, Equation, Limit
from steadfit._model.spans import Span, Spans, magnitude

# Values stay under this, which leaves room to add up the terms.
_CEILING = 1e305
# Inputs are held within the first of these that rules out overflow and is far from the data.
_REACHES = (math.inf, 1e100, 1e30, 1e12)
_FAR = 1e6
# Where that is not enough, a part of a term is held to such a multiple of its training range.
_HEADROOMS = (1e6, 1e2, 10.0, 1.0)
# Where a term overflows even inside that range, its parts are held to the first size that will do.
_CAPS = (1e300, 1e250, 1e200, 1e150, 1e100, 1e50, 1e30, 1e20, 1e12)
# exp(±200) is beyond any measurement, and a product with it neither overflows nor underflows.
_USUAL_EXPONENT = 200.0
# The training range may ask for more, up to this, whose exp is just under the ceiling.
_LARGEST_EXPONENT = 700.0
# The gamma function is under 1e300 up to here.
_LARGEST_FOR_GAMMA = 167.0
# How near a pole a part may come, as a share of the nearest that it comes in the training range.
_POLE_SHARE = 1e-3
# Where that range reaches the pole, the share is of the nearest row, and in effect nothing.
_AT_THE_POLE = 1e-100
# An ordinary input is up to this many times its column's largest in training, of either sign.
_ORDINARY = 10.0


def with_limits(equation: Equation, values: Values) -> Equation:
    """The equation with the limits that keep its terms finite. `values` are the training rows."""
    ranges = _training_ranges(equation, values)
    scopes = {None, *_operations(equation)}
    kept = (
        _covering_the_range(limit, ranges) for limit in equation.limits if limit.within in scopes
    )
    equation = replace(equation, limits=tuple(kept))
    inputs = [feature for feature in equation.features if isinstance(feature, Numeric)]
    largest = max((magnitude(ranges(feature)) for feature in inputs), default=1.0)
    nearest = _power_of_ten_above(min(max(largest, 1.0) * _FAR, _CEILING))
    for reach in [*(reach for reach in _REACHES if reach > nearest), nearest]:
        proof = _Proof(equation, values, reach)
        for term in equation.terms:
            proof.span(call("mul", term.coefficient, term.expression))
            if proof.overflowed and reach > nearest:
                break
        if not proof.overflowed:
            break
    return replace(equation, limits=tuple(proof.limits))


def spans(equation: Equation, values: Values) -> Callable[[Expression], Span]:
    """A function that bounds any expression over the inputs that the equation's limits allow."""
    return _Proof(equation, values, math.inf).span


def stated_limits(equation: Equation) -> tuple[Limit, ...]:
    """The limits for people to read: all but the guards that no ordinary input can reach."""
    sizes = {name: _ORDINARY * magnitude(span) for name, span in _column_ranges(equation).items()}
    limits = list(dict.fromkeys(equation.limits))

    def ordinary(node: Numeric) -> Span:
        size = sizes.get(node.column, math.inf)
        return -size, size

    def can_act(guard: Limit) -> bool:
        place = guard.subject, guard.within
        without = Spans([limit for limit in limits if limit != guard], ordinary)
        return without.span(*place) != Spans(limits, ordinary).span(*place)

    def is_stated(limit: Limit) -> bool:
        if not limit.against_overflow:
            return True
        if limit.by_exponent or _is_base(limit.subject, limit.within):
            return False  # the power has reached 1e300 by then
        # A curve is for print, and its exponentials are beyond any measurement by then.
        is_remote = bool(equation.form) and (limit.high or 0) >= _USUAL_EXPONENT
        return bool(limit.gap) or (not is_remote and can_act(limit))

    return tuple(filter(is_stated, limits))


def _is_base(node: Expression, power: Expression | None) -> bool:
    return isinstance(power, Call) and power.operator == "pow" and power.arguments[0] == node


def _operations(equation: Equation) -> set[Call]:
    return {n for n in equation.nodes if isinstance(n, Call)}


def _column_ranges(equation: Equation) -> dict[str, Span]:
    return {c.name: (c.low, c.high) for c in equation.columns if isinstance(c, NumericColumn)}


def _training_ranges(equation: Equation, values: Values) -> Callable[[Numeric], Span]:
    """A function that gives a column's range in training, in `values` or in the whole table."""
    known = _column_ranges(equation)

    @cache
    def range_of(node: Numeric) -> Span:
        seen = np.append(values[node], known.get(node.column, ()))
        return float(seen.min()), float(seen.max())

    return range_of


def _covering_the_range(limit: Limit, ranges: Callable[[Numeric], Span]) -> Limit:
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

    A limit only narrows its subject, so it never undoes what has been shown before.
    """

    def __init__(self, equation: Equation, values: Values, reach: float) -> None:
        self.limits = list(equation.limits)
        self.overflowed = False
        self._equation, self._values, self._reach = equation, values, reach
        self._operations = _operations(equation)
        self._in_training = Spans(self.limits, _training_ranges(equation, values))
        super().__init__(self.limits, self._of_input)

    def _of_input(self, node: Numeric) -> Span:
        anything = -sys.float_info.max, sys.float_info.max
        if magnitude(Spans(self.limits, lambda _: anything).span(node)) > self._reach:
            self._add(Limit(node, -self._reach, self._reach, against_overflow=True))
        return anything

    def _of_call(self, node: Call) -> Span:
        subject, domain = restriction(node)
        if domain == "positive" and self._alternates(node):
            rounding = Limit(node.arguments[1], within=node, whole=True)
            self.limits += [rounding] * (rounding not in self.limits)
            domain = "nonzero"
        if domain != "any":
            self._keep_in(subject, node, domain)
        if node.operator in {"exp", "sinh", "cosh"} and (
            magnitude(self.span(subject, node)) > _USUAL_EXPONENT
        ):
            needed = min(magnitude(self._in_training.span(subject, node)), _LARGEST_EXPONENT)
            self._hold_within(subject, node, max(_USUAL_EXPONENT, needed))
        span = super()._of_call(node)
        if magnitude(span) <= _CEILING:
            return span
        self.overflowed = True
        if node.operator == "gamma":
            self._add(Limit(subject, 1 / LARGEST, _LARGEST_FOR_GAMMA, against_overflow=True), node)
            return super()._of_call(node)
        return (self._saturate(node) if node.operator == "pow" else None) or self._guard(node)

    def _alternates(self, node: Call) -> bool:
        """Whether the node is a power of a negative base with whole exponents, as (−1)^x."""
        if node.operator != "pow" or self._in_training.span(node.arguments[0], node)[0] >= 0:
            return False
        base, exponent = map(self._seen, node.arguments)
        return bool((base < 0).any() and (exponent % 1 == 0).all())

    def _saturate(self, power: Call) -> Span | None:
        """Add a limit that keeps a power under 1e300, and return the power's span under it.

        None, and no limit, where the exponent varies and the base may be negative.
        """
        base, exponent = power.arguments
        least, most = self.span(exponent, power)
        if least == most:
            edge = LARGEST ** (1 / least)
            limit = Limit(base, -edge, edge) if least > 0 else self._from_zero(base, power, edge)
            self._add(replace(limit, against_overflow=True, within=power))
            return super()._of_call(power)
        if self.span(base, power)[0] < 0:
            return None
        limit = Limit(power, 0.0, LARGEST, against_overflow=True, by_exponent=True)
        if limit not in self.limits:
            self.limits.insert(0, limit)  # it needs the power as it is, before other limits
        return 0.0, LARGEST

    def _guard(self, node: Call) -> Span:
        """Limit a node's arguments as loosely as keeps it from overflowing, and return its span."""
        parts = [part for part in node.arguments if not isinstance(part, Constant | Symbol)]
        subject, domain = restriction(node)
        before = list(self.limits)
        for ranges in self._ever_tighter(parts, node):
            self.limits[:] = before
            for part, (least, most) in zip(parts, ranges, strict=True):
                self._hold_within(part, node, most)
                has_pole = part == subject and domain in {"positive", "nonzero"}
                if has_pole and self.distance_from_zero(part, node) < least:
                    margin = round_outwards(least, least, digits=1)[0]
                    self._add(self._from_zero(part, node, margin), node)
            if magnitude(span := super()._of_call(node)) <= _CEILING:
                break
        return span

    def _ever_tighter(self, parts: Sequence[Expression], parent: Call) -> Iterator[list[Span]]:
        """Ever tighter choices of the least and greatest size to allow each of the parts."""
        sizes = [magnitude(self._in_training.span(part, parent)) for part in parts]
        for headroom in _HEADROOMS:
            yield [(0.0, headroom * size) for size in sizes]
        # The rows themselves are spared, unless the node overflows on them too.
        seen = [np.abs(self._seen(part)) for part in parts]
        for cap in _CAPS:
            yield [(min(1 / cap, each.min()), max(cap, each.max())) for each in seen]
        for cap in (*_CAPS, 1e6, 1e3, 10.0, 1.0):
            yield [(1 / cap, cap)] * len(parts)

    def _seen(self, node: Expression) -> np.ndarray:
        limited = replace(self._equation, limits=tuple(self.limits)).limited(node)
        return np.atleast_1d(evaluate(limited, self._values))

    def _is_in(self, node: Expression, parent: Call, domain: Domain) -> bool:
        if domain == "nonzero":
            return self.distance_from_zero(node, parent) > 0
        low, high = self.span(node, parent)
        if domain == "unit":
            return low >= -1 and high <= 1
        return low >= 0 if domain == "nonnegative" else low > 0

    def _keep_in(self, node: Expression, parent: Call, domain: Domain) -> None:
        if self._is_in(node, parent, domain):
            return
        if domain == "unit":
            self._add(Limit(node, -1.0, 1.0), parent)
            return
        # Limits on the factors of a product read better than one on the whole.
        if isinstance(node, Call) and node.operator in {"mul", "div", "pow", "sqrt"}:
            for part in node.arguments:
                if not isinstance(part, Constant | Symbol) and self._in_training.span(part)[0] > 0:
                    self._keep_in(part, node, domain)
            if self._is_in(node, parent, domain):
                return
        if domain == "nonnegative":
            self._add(Limit(node, low=0.0), parent)
        elif domain == "positive":
            self._add(Limit(node, low=self._margin(node, parent)), parent)
        else:
            self._add(self._from_zero(node, parent, self._margin(node, parent)), parent)

    def _margin(self, node: Expression, parent: Call) -> float:
        """How near to a pole at zero the node may come."""
        if nearest := self._in_training.distance_from_zero(node, parent):
            return _power_of_ten_above(nearest * _POLE_SHARE)
        if parent.operator == "pow":  # a small power of anything larger is far from that of zero
            return 1 / LARGEST
        seen = np.abs(self._seen(node))
        return _power_of_ten_above(seen[seen > 0].min(initial=1.0) * _AT_THE_POLE)

    def _from_zero(self, node: Expression, parent: Call, margin: float) -> Limit:
        """A limit that keeps the node `margin` from zero, on the sides that training has."""
        low, high = self._in_training.span(node, parent)
        if low >= 0:
            return Limit(node, low=margin)
        return Limit(node, high=-margin) if high <= 0 else Limit(node, gap=margin)

    def _hold_within(self, node: Expression, parent: Call, bound: float) -> None:
        bound = min(bound, _CEILING)
        if magnitude(self.span(node, parent)) > bound:
            ends = round_outwards(-bound, bound, digits=1)
            self._add(Limit(node, *ends, against_overflow=True), parent)

    def _add(self, limit: Limit, parent: Call | None = None) -> None:
        """Add a limit that `parent` needs, merged with any of its kind on the same subject."""
        if parent in self._operations and self._would_disturb(limit, parent):
            limit = replace(limit, within=parent)
        for place, other in enumerate(self.limits):
            if replace(other, low=limit.low, high=limit.high, gap=limit.gap) == limit:
                self.limits[place] = _both(other, limit)
                return
        self.limits.append(limit)

    def _would_disturb(self, limit: Limit, parent: Call | None) -> bool:
        """Whether a limit acts in the training range, on a subject that is used elsewhere too."""
        subject = limit.subject
        low, high = self._in_training.span(subject, parent)
        acts = (
            (limit.low is not None and low < limit.low)
            or (limit.high is not None and high > limit.high)
            or self._in_training.distance_from_zero(subject, parent) < limit.gap
        )
        return acts and (
            any(subject in each.arguments for each in self._operations - {parent})
            or any(subject == term.expression for term in self._equation.terms)
        )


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
