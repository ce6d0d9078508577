"""Multiplying an expression by a number without giving it another constant."""

import math

import numpy as np

from steadfit._expression.digits import is_fitted
from steadfit._expression.simplify import as_sum
from steadfit._expression.tree import Call, Constant, Expression, call


def rescaled(node: Expression, factor: float) -> Expression | None:
    """The node times a positive factor, by changing only its fitted constants, if that can be."""
    match node:
        case Constant(value) if is_fitted(value):
            return Constant(factor * value)
        case Call("add" | "sub" | "neg" as operator, arguments):
            parts = [x for each in arguments if (x := rescaled(each, factor)) is not None]
            return call(operator, *parts) if len(parts) == len(arguments) else None
        case Call("mul" | "div" as operator, (left, right)):
            if (part := rescaled(left, factor)) is not None:
                return call(operator, part, right)
            part = rescaled(right, factor if operator == "mul" else 1 / factor)
            return None if part is None else call(operator, left, part)
        case Call("sqrt", (base,)):
            return rescaled(call("pow", base, 0.5), factor)
        case Call("pow", (base, Constant(exponent))) if exponent:
            with np.errstate(over="ignore"):
                root = float(np.power(factor, 1 / exponent))
            part = rescaled(base, root) if 0 < root < math.inf else None
            return None if part is None else call("pow", part, exponent)
        case Call("exp", (exponent,)) if is_fitted(as_sum(exponent).get((), 0.0)):
            return call("exp", call("add", exponent, math.log(factor)))
    return None
