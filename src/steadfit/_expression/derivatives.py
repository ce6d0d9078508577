"""Exact derivatives of an expression by its symbols."""

import math
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

import numpy as np

from steadfit._expression.operators import COMPARISONS, CORE, Values, looked_up, special, unfold
from steadfit._expression.tree import ONE, Call, Constant, Expression, Symbol, call

Gradient: TypeAlias = dict[Symbol, Any]
# A symbol itself; or an operation's slope in each argument that holds one, with that one's chain.
_Chain: TypeAlias = "Symbol | list[tuple[Any, _Chain]]"

# Of each operator: its slope in each argument, given the result and the arguments.
_SLOPES: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda y, a, b: 1.0, lambda y, a, b: 1.0),
    "sub": (lambda y, a, b: 1.0, lambda y, a, b: -1.0),
    "mul": (lambda y, a, b: b, lambda y, a, b: a),
    "div": (lambda y, a, b: np.divide(1, b), lambda y, a, b: -y / b),
    "pow": (lambda y, a, b: b * np.power(a, b - 1), lambda y, a, b: y * np.log(a)),
    "max": (lambda y, a, b: 1.0 * (a >= b), lambda y, a, b: 1.0 * (a < b)),
    "min": (lambda y, a, b: 1.0 * (a <= b), lambda y, a, b: 1.0 * (a > b)),
    "neg": (lambda y, a: -1.0,),
    "abs": (lambda y, a: np.sign(a),),
    "floor": (lambda y, a: 0.0,),
    "sign": (lambda y, a: 0.0,),
    "sqrt": (lambda y, a: 0.5 / y,),
    "exp": (lambda y, a: y,),
    "log": (lambda y, a: np.divide(1, a),),
    "log10": (lambda y, a: np.divide(1 / math.log(10), a),),
    "log2": (lambda y, a: np.divide(1 / math.log(2), a),),
    "sin": (lambda y, a: np.cos(a),),
    "cos": (lambda y, a: -np.sin(a),),
    "tan": (lambda y, a: 1 + y * y,),
    "atan": (lambda y, a: 1 / (1 + a * a),),
    "tanh": (lambda y, a: 1 - y * y,),
    "sinh": (lambda y, a: np.cosh(a),),
    "cosh": (lambda y, a: np.sinh(a),),
    "asin": (lambda y, a: 1 / np.sqrt(1 - a * a),),
    "acos": (lambda y, a: -1 / np.sqrt(1 - a * a),),
    "erf": (lambda y, a: 2 / math.sqrt(math.pi) * np.exp(-a * a),),
    "erfc": (lambda y, a: -2 / math.sqrt(math.pi) * np.exp(-a * a),),
    "normal_cdf": (lambda y, a: np.exp(-a * a / 2) / math.sqrt(2 * math.pi),),
    "gamma": (lambda y, a: y * special("digamma", a),),
    "ifelse": (
        lambda *_: 0.0,
        lambda y, c, a, b: 1.0 * (c != 0),
        lambda y, c, a, b: 1.0 * (c == 0),
    ),
    **dict.fromkeys(COMPARISONS, (lambda y, a, b: 0.0,) * 2),
}


def differentiate(expression: Expression, values: Values) -> tuple[Any, Gradient]:
    """An expression's value, and its slope in each symbol that `values` gives.

    A slope that comes out as 0 × ∞, like that of x^b in b where x is 0, is zero.
    """
    gradient: Gradient = {}
    with np.errstate(all="ignore"):
        value, chain = _traced(expression, values)
        pending: list[tuple[Any, _Chain]] = [(1.0, chain)]
        while pending:
            outer, chain = pending.pop()
            if isinstance(chain, Symbol):
                slope = np.where(np.isfinite(outer), outer, 0.0)
                gradient[chain] = gradient[chain] + slope if chain in gradient else slope
            else:
                pending += [(outer * slope, inner) for slope, inner in chain]
    return value, gradient


def _traced(node: Expression, values: Values) -> tuple[Any, _Chain]:
    """A node's value, and how it depends on the symbols."""
    if not (isinstance(node, Call) and node.operator in CORE):
        node = unfold(node)
    if isinstance(node, Constant):
        return node.value, []
    if isinstance(node, Symbol):
        return (looked_up(node, values), []) if node.by_level else (values[node], node)
    if not isinstance(node, Call):
        return values[node], []
    arguments, chains = zip(*[_traced(a, values) for a in node.arguments], strict=True)
    value = CORE[node.operator].function(*arguments)
    links = zip(_SLOPES[node.operator], chains, strict=True)
    return value, [(slope(value, *arguments), chain) for slope, chain in links if chain]


def linear_parts(
    node: Expression, symbols: Collection[Symbol]
) -> dict[Symbol | None, Expression] | None:
    """The factor of each symbol in `node`, and under None the rest; None if it is not linear."""
    if not isinstance(node, Call):
        return {node: ONE} if isinstance(node, Symbol) and node in symbols else {None: node}
    found = [linear_parts(argument, symbols) for argument in node.arguments]
    parts = [each for each in found if each is not None]
    if len(parts) < len(found):
        return None
    is_free = [list(each) == [None] for each in parts]
    if all(is_free):
        return {None: node}
    match node.operator, is_free:
        case "neg", _:
            return {symbol: call("neg", part) for symbol, part in parts[0].items()}
        case ("add" | "sub", _) | ("ifelse", [True, *_]):
            *_, left, right = parts
            pairs = {s: (left.get(s, 0.0), right.get(s, 0.0)) for s in left | right}
            condition = node.arguments[:-2]
            return {s: call(node.operator, *condition, *pair) for s, pair in pairs.items()}
        case "mul" | "div", [False, True]:
            return {s: call(node.operator, part, node.arguments[1]) for s, part in parts[0].items()}
        case "mul", [True, False]:
            return {s: call("mul", node.arguments[0], part) for s, part in parts[1].items()}
    return None
