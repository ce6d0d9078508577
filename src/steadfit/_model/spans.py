"""Interval arithmetic: bounds on each part of a formula, given bounds on its columns."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from steadfit._expression.operators import COMPARISONS, evaluate, unfold
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Feature,
    Numeric,
    Standardised,
    Symbol,
    call,
    spelled_out,
    walk,
)
from steadfit._model.equation import Limit

Span: TypeAlias = tuple[float, float]

_FIXED_SPANS = {
    "sin": (-1.0, 1.0),
    "cos": (-1.0, 1.0),
    "tan": (-1e19, 1e19),  # no float comes nearer to a pole
    **dict.fromkeys(COMPARISONS, (0.0, 1.0)),
}
_LEAST_GAMMA_AT = 1.4616321449683623


def magnitude(span: Span) -> float:
    return max(abs(span[0]), abs(span[1]))


class Spans:
    """Bounds on the values of an expression and its parts under `limits`. They may be too wide."""

    def __init__(self, limits: Sequence[Limit], of_column: Callable[[Numeric], Span]) -> None:
        self._limits, self._of_column = limits, of_column

    def span(self, node: Expression, parent: Expression | None = None) -> Span:
        """The least and greatest value of `node`, as an argument of `parent` if that is given."""
        low, high = self._before_limits(node)
        for limit in self._limits:
            if limit.holds(node, parent):
                if limit.whole:
                    low, high = float(np.floor(low)), float(np.ceil(high))
                floor = -math.inf if limit.low is None else limit.low
                ceiling = math.inf if limit.high is None else limit.high
                low, high = min(max(low, floor), ceiling), min(max(high, floor), ceiling)
        return low, high

    def _before_limits(self, node: Expression) -> Span:
        """The node's span under the limits on its parts, but not those on the node itself."""
        if isinstance(node, Constant):
            return node.value, node.value
        if isinstance(node, Symbol):
            return node.span
        if isinstance(node, Call):
            return self._of_call(node)
        if isinstance(node, Standardised):
            return self.span(spelled_out(node))
        return self._of_column(node) if isinstance(node, Numeric) else (0.0, 1.0)

    def distance_from_zero(self, node: Expression, parent: Expression | None = None) -> float:
        low, high = self.span(node, parent)
        return max(low, -high, self._gap(node, parent))

    def _gap(self, node: Expression, parent: Expression | None) -> float:
        return max((x.gap for x in self._limits if x.gap and x.holds(node, parent)), default=0.0)

    def _of_call(self, node: Call) -> Span:
        """An operation's span, from its values at its arguments' ends and on both sides of 0."""
        spans = [self.span(argument, node) for argument in node.arguments]
        if node.operator in _FIXED_SPANS:
            return _FIXED_SPANS[node.operator]
        if node.operator == "ifelse":
            return min(spans[1][0], spans[2][0]), max(spans[1][1], spans[2][1])
        corners = []
        for argument, (low, high) in zip(node.arguments, spans, strict=True):
            gap = self._gap(argument, node)
            ends = [math.copysign(max(abs(end), gap), end) for end in (low, high)]
            corners.append(ends + [-gap, gap] * (low <= 0 <= high and bool(gap or low < 0 < high)))
        if node.operator == "gamma":
            corners[0].append(min(max(spans[0][0], _LEAST_GAMMA_AT), spans[0][1]))
        low, high = _extremes(node.operator, tuple(map(tuple, corners)))
        if node.operator == "pow" and spans[0][0] < 0 and spans[1][0] < spans[1][1]:
            return -magnitude((low, high)), magnitude((low, high))  # its sign alternates
        return low, high


@lru_cache(maxsize=4096)  # a proof asks again for each enclosing node, and for each reach
def _extremes(operator: str, corners: tuple[tuple[float, ...], ...]) -> Span:
    """The least and greatest result over all choices of one corner for each argument."""
    names: list[Feature] = [Numeric(str(place)) for place in range(len(corners))]
    points = dict(zip(names, np.array(list(itertools.product(*corners))).T, strict=True))
    # A guarded operator may overflow inside, and still give a finite value.
    *steps, results = (evaluate(step, points) for step in walk(unfold(call(operator, *names))))
    if not all(np.isfinite(step).all() for step in steps) or np.isnan(results).any():
        return -math.inf, math.inf
    return float(results.min()), float(results.max())
