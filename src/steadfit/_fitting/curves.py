"""The named curves, one row each. Forms may name them, and the default search tries them."""

from functools import cache
from typing import Any, Literal, NamedTuple

from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Expression


class NamedCurve(NamedTuple):
    formula: str
    # `name:kind` for each constant that does not enter linearly; see `CurveGuesses` for the kinds.
    guesses: str = ""
    # What it must gain in BIC over a common curve before the search prefers it.
    price: float = 0.0
    # `low<high`, where swapping constants would give the same curve.
    order: str = ""
    # Whether it fits alike wherever x has its zero. If it has no constant that says where it
    # stands, then it is "shifted": the search measures a column like a year from near the rows.
    origin: Literal["zero", "shifted", "any"] = "zero"


# Constants that are values of the curve, and so must be possible chances or rates.
HEIGHTS = ("top", "bottom", "plateau", "initial", "baseline")
COMMON, RARE, LONG = 0.0, 2.0, 6.0
_SIGMOID = "(1 + (x / midpoint) ^ slope)"
_HILL, _RISE = "midpoint:dose slope:exponent", "rate:rate midpoint:place"
_LOGISTIC = "(1 + exp(-rate * (x - midpoint)))"
_BELL, _WAVE = "exp(-((x - centre) / width) ^ 2 / 2)", "cos(2 * pi * (x - crest) / period)"
_TWO = "a * exp(-fast * x) + b * exp(-slow * x)"
_DENOMINATOR = "q1:per_x q2:per_square"

# fmt: off
_ROWS: list[tuple[Any, ...]] = [
    ("line", "intercept + slope * x", "", COMMON, "", "shifted"),
    ("logarithm", "intercept + slope * log(x)", "", RARE / 2),
    ("power", "a * x ^ exponent", "exponent:exponent", RARE / 2),
    ("power_offset", "offset + a * x ^ exponent", "exponent:exponent", RARE),
    ("exponential", "initial * exp(-rate * x)", "rate:rate", COMMON, "", "shifted"),
    ("exponential_plateau", "plateau + (initial - plateau) * exp(-rate * x)",
     "rate:rate", COMMON, "", "shifted"),
    ("exponential_rise", "plateau * (1 - exp(-rate * x))", "rate:decay", COMMON),
    ("two_exponentials", _TWO, "fast:decay slow:decay", COMMON, "slow<fast", "shifted"),
    ("two_exponentials_plateau", f"plateau + {_TWO}",
     "fast:decay slow:decay", LONG, "slow<fast", "shifted"),
    ("three_exponentials", f"{_TWO} + c * exp(-slowest * x)",
     "fast:decay slow:decay slowest:decay", LONG, "slowest<slow slow<fast", "shifted"),
    ("rise_fall", "a * (exp(-fall * x) - exp(-rise * x))",
     "fall:decay rise:decay", COMMON, "fall<rise"),
    ("saturation", "top * x / (half + x)", "half:dose", COMMON),
    ("saturation_offset", "bottom + (top - bottom) * x / (half + x)", "half:dose", COMMON,
     "bottom<top"),
    ("log_logistic3", f"top / {_SIGMOID}", _HILL, COMMON),
    ("log_logistic", f"bottom + (top - bottom) / {_SIGMOID}", _HILL, COMMON, "bottom<top"),
    ("log_logistic5", f"bottom + (top - bottom) / {_SIGMOID} ^ asymmetry",
     f"{_HILL} asymmetry:shape", LONG, "bottom<top"),
    ("hormesis4", f"(top + boost * x) / {_SIGMOID}", "midpoint:dose slope:shape", RARE),
    ("hormesis", f"bottom + (top - bottom + boost * x) / {_SIGMOID}",
     "midpoint:dose slope:shape", LONG, "bottom<top"),
    ("logistic", f"top / {_LOGISTIC}", _RISE, COMMON, "", "any"),
    ("logistic4", f"bottom + (top - bottom) / {_LOGISTIC}", _RISE, COMMON, "bottom<top", "any"),
    ("richards", f"top / {_LOGISTIC} ^ asymmetry", f"{_RISE} asymmetry:shape", RARE, "", "any"),
    ("gompertz", "top * exp(-exp(-rate * (x - midpoint)))", _RISE, RARE, "", "any"),
    ("weibull", "bottom + (top - bottom) * exp(-(x / scale) ^ shape)",
     "scale:dose shape:shape", RARE, "bottom<top"),
    ("bell", f"height * {_BELL}", "centre:place width:width", RARE, "0<width", "any"),
    ("peak", f"baseline + height * {_BELL}", "centre:place width:width", RARE, "0<width", "any"),
    ("pulse", "height * exp(-(x - onset) / fall) / (1 + exp(-(x - onset) / rise))",
     "onset:place fall:width rise:width", LONG, "0<rise rise<fall", "any"),
    ("rational12", "(p0 + p1 * x) / (1 + q1 * x + q2 * x ^ 2)", _DENOMINATOR, LONG, "", "shifted"),
    ("rational22", "(p0 + p1 * x + p2 * x ^ 2) / (1 + q1 * x + q2 * x ^ 2)",
     _DENOMINATOR, LONG, "", "shifted"),
    ("rational33",
     "(p0 + p1 * x + p2 * x ^ 2 + p3 * x ^ 3) / (1 + q1 * x + q2 * x ^ 2 + q3 * x ^ 3)",
     f"{_DENOMINATOR} q3:per_cube", LONG, "", "shifted"),
    ("antoine", "exp(a - b / (c + x))", "c:shift", RARE, "", "any"),
    ("wave", f"mean + amplitude * {_WAVE}",
     "period:period crest:phase", RARE, "0<amplitude 0<period", "any"),
    ("damped_wave", f"mean + amplitude * exp(-damping * x) * {_WAVE}",
     "period:period crest:phase damping:rate", LONG, "0<amplitude 0<period", "shifted"),
]
# fmt: on
CURVES: dict[str, NamedCurve] = {name: NamedCurve(*row) for name, *row in _ROWS}


@cache
def curve_expression(name: str) -> Expression:
    return Parser(CURVES[name].formula, ["x"], {}).parse()
