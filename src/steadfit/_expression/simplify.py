"""Algebra that shortens an expression without changing its value.

An expression is brought into a normal form, a sum of products of powers, in which like terms
and like factors meet. Products of sums are not multiplied out.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

from steadfit._expression.digits import is_absolute_zero
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import ONE, Call, Constant, Expression, call, plus, product, size

Powers: TypeAlias = tuple[tuple[Expression, float], ...]  # bases and their exponents
Sum: TypeAlias = dict[Powers, float]  # products and their coefficients; () is the constant

_EVEN = {"abs", "cos", "soft_log", "sqrt_abs"}
_NEVER_NEGATIVE = {"abs", "soft_log", "sqrt_abs", "sqrt", "exp"}


def _never(_: Expression) -> bool:
    return False


def simplify(
    expression: Expression, is_positive: Callable[[Expression], bool] = _never
) -> Expression:
    return from_sum(as_sum(expression, is_positive))


def as_sum(node: Expression, is_positive: Callable[[Expression], bool] = _never) -> Sum:
    """A node as a sum of products of powers. Roots are split only where a base `is_positive`."""
    if isinstance(node, Constant):
        return _constant(node.value)
    if not isinstance(node, Call):
        return _atom(node)
    parts = [as_sum(argument, is_positive) for argument in node.arguments]
    if all(set(part) <= {()} for part in parts):
        value = float(evaluate(call(node.operator, *(p.get((), 0.0) for p in parts)), {}))
        return _constant(value) if math.isfinite(value) else _atom(node)
    match node.operator, parts:
        case "add", [a, b]:
            return _add(a, b)
        case "sub", [a, b]:
            return _add(a, _scale(b, -1))
        case "neg", [a]:
            return _scale(a, -1)
        case "mul", [a, b]:
            return _multiply(a, b)
        case "div", [a, b]:
            return _multiply(a, _power(b, -1.0, is_positive))
        case "pow", [a, b]:
            return _power(a, b.get((), 0.0), is_positive)
        case "sqrt", [a]:
            return _power(a, 0.5, is_positive)
        case "aq", [a, b] if not a or set(b) <= {()}:
            return _scale(a, 1 / math.hypot(1, b.get((), 0.0)))
    return _function(node.operator, parts, is_positive)


def _function(operator: str, parts: list[Sum], is_positive: Callable[[Expression], bool]) -> Sum:
    if (operator in _EVEN or operator == "aq") and all(c < 0 for c in parts[-1].values()):
        parts[-1] = _scale(parts[-1], -1)
    elif operator in {"sin", "tanh"} and all(c < 0 for c in parts[0].values()):
        return _scale(_function(operator, [_scale(parts[0], -1)], is_positive), -1)
    arguments = [from_sum(part) for part in parts]
    match operator, arguments:
        case "max" | "min", [a, b] if a == b:
            return parts[0]
        case "abs", [Call(inner, _)] if inner in _NEVER_NEGATIVE:
            return parts[0]
        case "abs", [a] if is_positive(a):
            return parts[0]
        case _, [Call("abs", (a,))] if operator in _EVEN:
            arguments = [a]
        case ("log", [Call("exp", (a,))]) | ("exp", [Call("log", (a,))]):
            return as_sum(a, is_positive)
    return _atom(Call(operator, tuple(arguments)))


def _constant(value: float) -> Sum:
    return {(): value} if value else {}


def _atom(node: Expression, exponent: float = 1.0) -> Sum:
    return {((node, exponent),): 1.0}


def _scale(total: Sum, factor: float) -> Sum:
    return {powers: factor * coefficient for powers, coefficient in total.items() if factor}


def _add(a: Sum, b: Sum) -> Sum:
    merged = {powers: a.get(powers, 0.0) + b.get(powers, 0.0) for powers in {**a, **b}}
    return {powers: coefficient for powers, coefficient in merged.items() if coefficient}


def _as_product(total: Sum) -> tuple[Powers, float]:
    return next(iter(total.items())) if len(total) == 1 else (((from_sum(total), 1.0),), 1.0)


def _multiply(a: Sum, b: Sum) -> Sum:
    for constant, other in ((a, b), (b, a)):
        if set(constant) <= {()} and (len(other) <= 1 or abs(constant.get((), 0.0)) in {0, 1}):
            return _scale(other, constant.get((), 0.0))
    (left, first), (right, second) = _as_product(a), _as_product(b)
    return {collect([*left, *right]): first * second}


def collect(powers: list[tuple[Expression, float]]) -> Powers:
    exponents: dict[Expression, float] = {}
    for base, exponent in powers:
        exponents[base] = exponents.get(base, 0.0) + exponent
    kept = (pair for pair in exponents.items() if pair[1])
    return tuple(sorted(kept, key=lambda pair: _place(pair[0])))


@lru_cache(4096)
def _place(base: Expression) -> tuple[int, str]:
    """Where a base stands in a product: the short ones first."""
    return size(base), repr(base)


def _power(total: Sum, exponent: float, is_positive: Callable[[Expression], bool]) -> Sum:
    if exponent in {0, 1}:
        return total if exponent else _constant(1.0)
    match from_sum(total):
        case Call("abs", (inner,)) if exponent % 2 == 0:
            total = as_sum(inner, is_positive)
        case Call("exp", (inner,)):
            return _function("exp", [_scale(as_sum(inner, is_positive), exponent)], is_positive)
    powers, coefficient = _as_product(total)
    positive = coefficient > 0 and all(is_positive(base) for base, _ in powers)
    if exponent.is_integer() or positive:
        factor = float(evaluate(call("pow", coefficient, exponent), {}))
        return {collect([(base, inner * exponent) for base, inner in powers]): factor}
    return _atom(from_sum(total), exponent)


def from_powers(powers: Powers) -> Expression:
    def raised(base: Expression, exponent: float) -> Expression:
        if exponent == 0.5:
            return call("sqrt", base)
        return base if exponent == 1 else call("pow", base, exponent)

    above = product([raised(base, exponent) for base, exponent in powers if exponent > 0])
    below = product([raised(base, -exponent) for base, exponent in powers if exponent < 0])
    return above if below == ONE else call("div", above, below)


def from_sum(total: Sum) -> Expression:
    def place(powers: Powers) -> tuple[bool, bool, bool]:
        """What is added comes first, so that no sum needs to open with a minus. A constant leads,
        except in T + 273.15."""
        return total[powers] < 0, is_absolute_zero(total[powers]), bool(powers)

    expression = None
    for powers in sorted(total, key=place):
        expression = plus(expression, total[powers], from_powers(powers))
    return Constant(0.0) if expression is None else expression
