"""The operator table, and evaluation in float64.

A core operator has a NumPy function, and every export spells it. A guarded one is defined in
terms of core ones, so no export needs to know it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import repeat
from typing import Any, Literal, TypeAlias

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.seasons import indicator
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Numeric,
    Season,
    Standardised,
    Symbol,
    call,
    features_in,
    rewrite,
    spelled_out,
)

Values: TypeAlias = Mapping[Any, Floats]  # by feature, or by symbol while that is fitted
Domain: TypeAlias = Literal["any", "nonnegative", "positive", "nonzero", "unit"]  # or −1 to 1


@dataclass(frozen=True)
class Core:
    arity: int
    function: Callable[..., Any]
    # Of the last argument. A formula holds that argument to a stated limit inside it.
    domain: Domain = "any"


@dataclass(frozen=True)
class Guarded:
    arity: int
    definition: Callable[..., Expression]


def _root_of_one_plus_square(a: Expression) -> Expression:
    return call("sqrt", call("add", call("pow", a, 2), 1))


def special(name: str, a: Any) -> Any:
    """One of SciPy's special functions, which are slow to import and seldom needed."""
    return getattr(import_module("scipy.special"), name)(a)


def _ifelse(condition: Any, a: Any, b: Any) -> Any:
    return np.where(np.isnan(condition), np.nan, np.where(condition, a, b))


# Each gives 1 or 0, or NaN where a side is undefined. These are their signs.
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}

CORE = {
    "add": Core(2, np.add),
    "sub": Core(2, np.subtract),
    "mul": Core(2, np.multiply),
    "div": Core(2, np.divide, "nonzero"),
    "pow": Core(2, np.power),  # the exponent decides the base's domain
    "max": Core(2, np.maximum),
    "min": Core(2, np.minimum),
    "neg": Core(1, np.negative),
    "abs": Core(1, np.abs),
    "sign": Core(1, lambda a: np.where(a < 0, -1.0, 1.0)),  # 1 at zero
    "floor": Core(1, np.floor),
    "sqrt": Core(1, np.sqrt, "nonnegative"),
    "log": Core(1, np.log, "positive"),
    "exp": Core(1, np.exp),
    "sin": Core(1, np.sin),
    "cos": Core(1, np.cos),
    "log10": Core(1, np.log10, "positive"),
    "log2": Core(1, np.log2, "positive"),
    "tan": Core(1, np.tan),
    "atan": Core(1, np.arctan),
    "tanh": Core(1, np.tanh),
    "sinh": Core(1, np.sinh),
    "cosh": Core(1, np.cosh),
    "asin": Core(1, np.arcsin, "unit"),
    "acos": Core(1, np.arccos, "unit"),
    "erf": Core(1, partial(special, "erf")),
    "erfc": Core(1, partial(special, "erfc")),
    "normal_cdf": Core(1, partial(special, "ndtr")),
    "gamma": Core(1, lambda a: special("gamma", np.where(a > 0, a, np.nan)), "positive"),
    "lt": Core(2, lambda a, b: np.heaviside(b - a, 0.0)),
    "le": Core(2, lambda a, b: np.heaviside(b - a, 1.0)),
    "gt": Core(2, lambda a, b: np.heaviside(a - b, 0.0)),
    "ge": Core(2, lambda a, b: np.heaviside(a - b, 1.0)),
    "ifelse": Core(3, _ifelse),  # the branch that is not taken may be undefined
}

GUARDED = {
    "aq": Guarded(2, lambda a, b: call("div", a, _root_of_one_plus_square(b))),
    "soft_log": Guarded(1, lambda a: call("log", _root_of_one_plus_square(a))),
    "sqrt_abs": Guarded(1, lambda a: call("sqrt", call("abs", a))),
}

OPERATORS: dict[str, Core | Guarded] = {**CORE, **GUARDED}


def restriction(node: Call) -> tuple[Expression, Domain]:
    """The argument that may leave its domain, and that domain."""
    match node:
        case Call("pow", (base, Symbol() as exponent)) if exponent.by_level:
            return base, "nonnegative" if exponent.span[0] > 0 else "positive"
        case Call("pow", (base, exponent)):
            if any(features_in(exponent)):
                return base, "positive"
            if (value := float(evaluate(exponent, {}))).is_integer():
                return base, "nonzero" if value < 0 else "any"
            return base, "positive" if value < 0 else "nonnegative"
    return node.arguments[-1], CORE[node.operator].domain if node.operator in CORE else "any"


def unfold(node: Expression) -> Expression:
    """A node that is shorthand for others, replaced by its definition."""
    if isinstance(node, Symbol) and node.value is not None and not node.by_level:
        return Constant(node.value)
    if isinstance(node, Standardised):
        return spelled_out(node)
    if isinstance(node, Season):
        return indicator(node)
    if isinstance(node, Call) and node.operator in GUARDED:
        return GUARDED[node.operator].definition(*node.arguments)
    return node


def looked_up(constant: Symbol, values: Values) -> Floats:
    """Each row's value of a constant that differs by level."""
    cells: Any = values[constant.labels]  # a pandas Categorical, whose code for a blank is −1
    return np.array(constant.values_for(cells.categories.tolist()))[cells.codes]


def in_core_operators(expression: Expression) -> Expression:
    return rewrite(expression, unfold)


@np.errstate(all="ignore")
def evaluate(expression: Expression, values: Values) -> Any:
    """An expression's value on each row, or one number if it has no column. It may be NaN."""
    return _evaluate(expression, values)


def _evaluate(node: Expression, values: Values) -> Any:
    if isinstance(node, Call) and node.operator in CORE:
        return CORE[node.operator].function(*map(_evaluate, node.arguments, repeat(values)))
    if isinstance(node, Numeric):
        return values[node]
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Symbol):
        if node.by_level:
            return looked_up(node, values)
        return values[node] if node.value is None else node.value
    if isinstance(node, Call | Standardised | Season):
        return _evaluate(unfold(node), values)
    return values[node]
