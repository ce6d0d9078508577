"""The functions that trees are made of, on float32 lanes and without branches on the data."""

import math

from steadfit._engine.compiling import helper
from steadfit._engine.lanes import (
    Lanes,
    absolute,
    binary_exponent,
    floor,
    greatest,
    if_below,
    least,
    sqrt,
    two_to_the,
)

# A function's code is its place here. The names are those of the formula's operator table.
BINARY = ("add", "sub", "mul", "div", "aq", "max", "min")
UNARY = ("neg", "abs", "square", "sqrt", "sqrt_abs", "log", "soft_log", "exp", "sin", "cos", "tanh")
NAMES = BINARY + UNARY
ADD, SUB, MUL, DIV, AQ, MAX, MIN = range(len(BINARY))
FIRST_UNARY = len(BINARY)
NEG, ABS, SQUARE, SQRT, SQRT_ABS, LOG, SOFT_LOG, EXP, SIN, COS, TANH = range(
    FIRST_UNARY, len(NAMES)
)
# Only the steps of a definition use these. In a tree, their codes are those of leaves.
STEP_NAMES = (*NAMES, "constant", "pow", "atan", "floor", "lt", "where")
CONSTANT, POW, ATAN, FLOOR, LESS, WHERE = range(len(NAMES), len(STEP_NAMES))

# Each constant is split into a part with few bits, whose multiples are exact, and the rest.
_PI_HIGH, _PI_LOW = 3.140625, math.pi - 3.140625
_LN2_HIGH, _LN2_LOW = 0.693359375, math.log(2) - 0.693359375


@helper
def _sine(x: Lanes, shift: float) -> Lanes:
    """sin(x + shift × π), from the Taylor series about the nearest multiple of π."""
    turns = floor(x * (1 / math.pi) + (shift + 0.5))
    r = x - (turns - shift) * _PI_HIGH - (turns - shift) * _PI_LOW
    r = least(1.6, greatest(-1.6, r))  # a huge x has no digits left; keep its sine bounded
    s = r * r
    tail = 1 / 120 + s * (-1 / 5040 + s * (1 / 362880 - s * (1 / 39916800)))
    sign = 1.0 - 2.0 * (turns - 2.0 * floor(turns * 0.5))
    return sign * (r + r * s * (-1 / 6 + s * tail))


@helper
def _log(x: Lanes) -> Lanes:
    """From the series of atanh, after scaling x to between √½ and √2."""
    exponent = binary_exponent(x * math.sqrt(2.0))
    mantissa = x * two_to_the(0.0 - least(exponent, 126.0))
    r = (mantissa - 1.0) / (mantissa + 1.0)
    s = r * r
    value = r * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7)))) + exponent * math.log(2.0)
    return if_below(0.0, x, value, math.nan)


@helper
def _exp(x: Lanes) -> Lanes:
    held = least(89.0, greatest(-88.0, x))
    # Here `held` comes first, so that NaN becomes a number before the conversion to an integer.
    exponent = floor(greatest(held, -88.0) * (1 / math.log(2.0)) + 0.5)
    r = held - exponent * _LN2_HIGH - exponent * _LN2_LOW
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return (1.0 + r * (1.0 + r * (0.5 + r * tail))) * two_to_the(exponent)


@helper
def _power(a: Lanes, b: Lanes) -> Lanes:
    """For an exponent that need not be whole, and so a base that is not negative."""
    at_zero = if_below(0.0, b, 0.0, math.nan)
    return if_below(absolute(a), 1e-37, at_zero, _exp(b * _log(a)))


@helper
def _arctangent(x: Lanes) -> Lanes:
    """From the Taylor series, after halving the angle twice."""
    r = least(1e18, greatest(-1e18, x))
    for _ in range(2):
        r = r / (1.0 + sqrt(1.0 + r * r))
    s = r * r
    tail = 1 / 9 + s * (-1 / 11 + s * (1 / 13 - s * (1 / 15)))
    return 4.0 * r * (1.0 + s * (-1 / 3 + s * (1 / 5 + s * (-1 / 7 + s * tail))))


@helper
def apply_further(code: int, a: Lanes, b: Lanes) -> Lanes:
    """One of the functions that only definitions use."""
    if code == POW:
        return _power(a, b)
    if code == ATAN:
        return _arctangent(a)
    if code == FLOOR:
        return floor(a)
    if code == LESS:
        return if_below(a, b, 1.0, 0.0 * (a - b))  # NaN stays NaN
    return if_below(0.0, absolute(a), b, a)  # WHERE: b if a holds, and else 0 whatever b is


@helper
def apply_binary(code: int, a: Lanes, b: Lanes) -> Lanes:
    if code == ADD:
        return a + b
    if code == SUB:
        return a - b
    if code == MUL:
        return a * b
    if code == DIV:
        return a / b
    if code == AQ:
        return a / sqrt(1.0 + b * b)
    chosen = greatest(a, b) if code == MAX else least(a, b)
    return if_below(-1.0, absolute(a), chosen, a)  # NaN on either side stays NaN, as in NumPy


@helper
def apply_unary(code: int, a: Lanes) -> Lanes:
    if code == NEG:
        return 0.0 - a
    if code == ABS:
        return absolute(a)
    if code == SQUARE:
        return a * a
    if code == SQRT:
        return sqrt(a)
    if code == SQRT_ABS:
        return sqrt(absolute(a))
    if code == LOG:
        return _log(a)
    if code == SOFT_LOG:
        return 0.5 * _log(1.0 + a * a)
    if code == EXP:
        return _exp(a)
    if code == TANH:
        return 1.0 - 2.0 / (_exp(a + a) + 1.0)
    return _sine(a, 0.0 if code == SIN else 0.5)
