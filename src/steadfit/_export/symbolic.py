"""An equation as a SymPy expression."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import sympy

from steadfit._export.level_sums import with_level_sums
from steadfit._export.text import Text
from steadfit._expression.digits import without_dust
from steadfit._expression.tree import (
    PI,
    Call,
    Constant,
    Expression,
    Labels,
    Numeric,
    Season,
    Standardised,
    Symbol,
    call,
    rewrite,
)
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation
from steadfit._model.limits import stated_limits

# Max and Min would compare their arguments symbolically, which takes minutes on evolved trees.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "max": lambda a, b: sympy.Max(a, b, evaluate=False),
    "min": lambda a, b: sympy.Min(a, b, evaluate=False),
    "neg": operator.neg,
    "abs": lambda a: sympy.Abs(a, evaluate=False),
    "sign": lambda a: sympy.Piecewise((-1, a < 0), (1, True)),
    "sqrt": sympy.sqrt,
    "log": sympy.log,
    "exp": sympy.exp,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "floor": lambda a: sympy.floor(a, evaluate=False),
    "log10": lambda a: sympy.log(a, 10),
    "log2": lambda a: sympy.log(a, 2),
    "tan": sympy.tan,
    "atan": sympy.atan,
    "tanh": sympy.tanh,
    "sinh": sympy.sinh,
    "cosh": sympy.cosh,
    "asin": sympy.asin,
    "acos": sympy.acos,
    "erf": sympy.erf,
    "erfc": sympy.erfc,
    "normal_cdf": lambda a: sympy.erfc(-a / sympy.sqrt(2)) / 2,
    "gamma": sympy.gamma,
    "lt": lambda a, b: sympy.Piecewise((1, a < b), (0, True)),
    "le": lambda a, b: sympy.Piecewise((1, a <= b), (0, True)),
    "gt": lambda a, b: sympy.Piecewise((1, a > b), (0, True)),
    "ge": lambda a, b: sympy.Piecewise((1, a >= b), (0, True)),
    "ifelse": lambda test, a, b: sympy.Piecewise((a, sympy.Ne(test, 0)), (b, True)),
}


def _is_whole(node: Expression) -> bool:
    match node:
        case Constant(value):
            return value.is_integer()
        case Call("add" | "sub" | "mul" | "min" | "max", arguments):
            return all(map(_is_whole, arguments))
    return isinstance(node, Call) and node.operator == "floor"


def _mid_step(node: Expression) -> Expression:
    """SymPy multiplies a quotient out, after which a whole one may round to just below itself."""
    match node:
        case Call("floor", (Call("div", (top, Constant(n))) as quotient,)) if (
            n > 0 and n.is_integer() and _is_whole(top)
        ):
            return call("floor", call("add", quotient, 0.5 / n))
    return node


def to_sympy(equation: Equation) -> Any:
    text = Text(equation)

    @cache  # seasons repeat the calendar's arithmetic
    def convert(node: Expression) -> Any:
        if node == PI:
            return sympy.pi
        if isinstance(node, Constant):
            whole = node.value.is_integer() and abs(node.value) < 2**53
            return sympy.Integer(int(node.value)) if whole else sympy.Float(repr(node.value))
        if isinstance(node, Call):
            return FUNCTIONS[node.operator](*map(convert, node.arguments))
        assert not isinstance(node, Standardised | Season | Symbol | Labels)
        return sympy.Symbol(node.column if isinstance(node, Numeric) else text.condition(node))

    # SymPy's numbers do not overflow, so the guards that the text leaves out would be clutter.
    stated = replace(equation, limits=stated_limits(equation))
    if isinstance(stated, ClassEquation):
        odds = [sympy.exp(convert(each)) for each in stated.shared_parts]
        return sympy.Tuple(*(each / sympy.Add(*odds) for each in odds))
    parts = [
        convert(Constant(term.coefficient))
        * convert(rewrite(with_level_sums(feature, "SymPy"), _mid_step))
        for term, feature in zip(stated.terms, stated.limited_terms, strict=True)
    ]
    if equation.scale == "log":
        lead = convert(Constant(without_dust(math.exp(equation.intercept))))
        result = sympy.Mul(lead, *map(sympy.exp, parts))
    else:
        result = sympy.Add(convert(Constant(equation.intercept)), *parts)
    if equation.scale == "logit":
        result = 1 / (1 + sympy.exp(-result))
    for name, bound in (("max", equation.low), ("min", equation.high)):
        if bound is not None:
            result = FUNCTIONS[name](result, convert(Constant(bound)))
    return result if equation.exposure is None else sympy.Symbol(equation.exposure) * result
