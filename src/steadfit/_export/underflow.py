"""An expression in which no result is too small for a float, since PostgreSQL raises on one.

Each guard moves its result by a rounding error, or by less than 1e-300. None repeats the larger
of two operands, or nested products would grow exponentially.
"""

from steadfit._expression.operators import evaluate
from steadfit._expression.tree import (
    Blank,
    Call,
    Constant,
    Expression,
    Level,
    call,
    features_in,
    rewrite,
    size,
)
from steadfit._model.equation import held

# The least float is 5e-324, which is exp(-744.4).
_LEAST, _LEAST_EXPONENT = 1e-323, -740.0
# A power is kept above this. No float gets there with an exponent between the two below.
_LEAST_POWER, _SAFE_EXPONENTS = 1e-320, (-1.04, 1.0)
# Adding this and taking it away again leaves either zero or more than 1e-321.
# It is scaled by the other operand, so that this holds of the result.
_NUDGE = 1e-304


def without_underflow(expression: Expression) -> Expression:
    return rewrite(expression, _guarded)


def _guarded(node: Expression) -> Expression:
    match node:
        case Call("exp", (exponent,)):
            return call("exp", call("max", exponent, _LEAST_EXPONENT))
        case Call("pow", (base, Constant(power))):
            return node if _SAFE_EXPONENTS[0] <= power <= _SAFE_EXPONENTS[1] else _pow(base, power)
        case Call("pow", (base, exponent)):
            return _varying_pow(base, exponent)
        case Call("mul", (left, right)) if not (_cannot_shrink(left) or _cannot_shrink(right)):
            small, large = sorted((left, right), key=lambda x: (size(x), not _is_fixed(x)))
            nudge = call("div", _NUDGE, held(call("abs", small), _LEAST, _NUDGE / _LEAST))
            return call("mul", small, _flushed(large, nudge))
        case Call("div", (top, bottom)):
            return _quotient(top, bottom)
    return node


def _cannot_shrink(factor: Expression) -> bool:
    match factor:
        case Constant(value):
            return value == 0 or abs(value) >= 1
        case Level() | Blank() | Call("sign" | "lt" | "le" | "gt" | "ge", _):
            return True
    return False


def _pow(base: Expression, power: float) -> Expression:
    edge = _LEAST_POWER ** (1 / power)
    if power < 0:
        return call("pow", held(base, -edge, edge), power)
    magnitude = call("pow", call("max", call("abs", base), edge), power)
    return call("mul", call("sign", base), magnitude) if power % 2 == 1 else magnitude


def _varying_pow(base: Expression, exponent: Expression) -> Expression:
    if _is_fixed(exponent):
        return _guarded(call("pow", base, _folded(exponent)))
    if _is_rounded(exponent):  # so the base may be negative
        is_odd = call("sub", exponent, call("mul", 2, call("floor", call("mul", 0.5, exponent))))
        sign = call("ifelse", is_odd, call("sign", base), 1)
        return call("mul", sign, _positive_pow(call("abs", base), exponent))
    return _positive_pow(base, exponent)


def _is_rounded(node: Expression) -> bool:
    match node:
        case Call("max" | "min", (inner, Constant())):
            return _is_rounded(inner)
    return isinstance(node, Call) and node.operator == "floor"


def _positive_pow(base: Expression, exponent: Expression) -> Expression:
    logarithm = call("mul", exponent, call("log", call("max", base, _LEAST_POWER)))
    # Or a small power of zero would be far from zero.
    is_positive = call("max", call("neg", call("sign", call("neg", base))), 0)
    return call("mul", is_positive, _guarded(call("exp", logarithm)))


def _quotient(top: Expression, bottom: Expression) -> Expression:
    if _is_fixed(bottom) or size(bottom) < size(top):
        nudge = call("mul", _NUDGE, call("max", call("abs", bottom), _LEAST / _NUDGE))
        return call("div", _flushed(top, nudge), bottom)
    # |top| / _LEAST, held to what a float can be.
    most = call("div", held(call("abs", top), _LEAST, 1.7e-15), _LEAST)
    within = call("min", call("max", bottom, _folded(call("neg", most))), _folded(most))
    return call("div", top, within)


def _flushed(value: Expression, nudge: Expression) -> Expression:
    """An expression that is zero where `value` is far smaller than `nudge`, and else `value`."""
    nudge = _folded(nudge)
    return call("sub", call("add", value, nudge), nudge)


def _is_fixed(node: Expression) -> bool:
    return not any(features_in(node))


def _folded(node: Expression) -> Expression:
    return Constant(float(evaluate(node, {}))) if _is_fixed(node) else node
