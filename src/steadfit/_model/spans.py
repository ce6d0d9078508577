"""Interval arithmetic: bounds on each part of a formula, given bounds on its columns."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from steadfit._expression.operators import evaluate, unfold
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


def magnitude(values: Span | np.ndarray) -> float:
    return float(np.abs(values).max())


class Spans:
    """A span holds every value that its part can take under `limits`, and may be wider."""

    def __init__(self, limits: Sequence[Limit], of_column: Callable[[Numeric], Span]) -> None:
        self._limits, self._of_column = limits, of_column

    def span(self, node: Expression) -> Span:
        low, high = self._before_limits(node)
        for limit in self._limits:
            if limit.subject == node:
                floor = -math.inf if limit.low is None else limit.low
                ceiling = math.inf if limit.high is None else limit.high
                low, high = min(max(low, floor), ceiling), min(max(high, floor), ceiling)
        return low, high

    def _before_limits(self, node: Expression) -> Span:
        """With the limits on the node's parts, but not those on the node itself."""
        if isinstance(node, Constant):
            return node.value, node.value
        if isinstance(node, Symbol):
            return min(node.values), max(node.values)
        if isinstance(node, Call):
            return self._of_call(node)
        if isinstance(node, Standardised):
            return self.span(spelled_out(node))
        return self._of_column(node) if isinstance(node, Numeric) else (0.0, 1.0)

    def distance_from_zero(self, node: Expression) -> float:
        low, high = self.span(node)
        return max(low, -high, self._gap(node))

    def _gap(self, node: Expression) -> float:
        return max((limit.gap for limit in self._limits if limit.subject == node), default=0.0)

    def _of_call(self, node: Call) -> Span:
        """Each operator, the periodic ones aside, is monotone on either side of zero."""
        spans = [self.span(argument) for argument in node.arguments]
        if node.operator in {"sin", "cos"}:
            return -1.0, 1.0
        if node.operator == "tan":
            return -1e19, 1e19  # no float comes nearer to a pole
        corners = []
        for argument, (low, high) in zip(node.arguments, spans, strict=True):
            gap = self._gap(argument)
            ends = [math.copysign(max(abs(end), gap), end) for end in (low, high)]
            corners.append(ends + [-gap, gap] * (low <= 0 <= high and bool(gap or low < 0 < high)))
        return _extremes(node.operator, tuple(map(tuple, corners)))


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
