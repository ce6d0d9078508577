"""Proving that an expression only rises, or only falls, with a column."""

from collections.abc import Callable
from typing import TypeAlias

from steadfit._expression.tree import Call, Constant, Expression, Numeric

# 1 for never falling, -1 for never rising, 0 for flat, and None where that cannot be shown.
Trend: TypeAlias = int | None
Spans: TypeAlias = Callable[[Expression], tuple[float, float]]


def _sum(*trends: Trend) -> Trend:
    moving = set(trends) - {0}
    return 0 if not moving else moving.pop() if len(moving) == 1 else None


def _times(trend: Trend, sign: Trend) -> Trend:
    return 0 if trend == 0 else None if trend is None or sign is None else trend * sign


def trend(node: Expression, column: str, spans: Spans) -> Trend:
    """The sign of a node's slope along the column, while every part stays within its span."""
    if not isinstance(node, Call):
        return int(node == Numeric(column))
    slopes = [trend(argument, column, spans) for argument in node.arguments]
    if all(slope == 0 for slope in slopes):
        return 0

    def sign(part: Expression) -> Trend:
        low, high = spans(part)
        return 1 if low >= 0 else -1 if high <= 0 else None

    match node.operator, node.arguments:
        case "add" | "max" | "min" | "exp" | "tanh" | "log" | "sqrt", _:
            return _sum(*slopes)
        case "sub" | "neg", _:
            return _sum(*slopes[:-1], _times(slopes[-1], -1))
        case "mul", (a, b):
            return _sum(_times(slopes[0], sign(b)), _times(slopes[1], sign(a)))
        case "div", (a, b) if sign(b) is not None:
            return _sum(_times(slopes[0], sign(b)), _times(_times(slopes[1], -1), sign(a)))
        case "pow", (base, Constant(exponent)) if sign(base) == 1:
            return _times(slopes[0], 1 if exponent > 0 else -1)
    return None
