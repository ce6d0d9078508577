"""The named curves, one row each. Forms may name them, and the default search tries them."""

import math
import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Literal, NamedTuple

from steadfit._errors import refusal
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Expression
from steadfit._model.estimates import Definition

# Constants that are values of the curve, and so must be possible chances or rates.
HEIGHTS = ("top", "bottom", "plateau", "initial", "baseline")
# What a curve must gain in BIC over a common one before the search prefers it.
COMMON, RARE, LONG, ONLY_IF_NAMED = 0.0, 2.0, 6.0, math.inf
# Where a chance is one half. It is derived only for a target that is a chance.
LD50 = "LD50"


class Mirror(NamedTuple):
    """A change of constants that keeps a curve's values. It is made where `condition` holds, so
    that the constants mean what their names say."""

    condition: str
    changes: dict[str, str]


class NamedCurve(NamedTuple):
    formula: str
    meanings: str  # `name: what it is; ...`, for each constant
    # `name:kind` for each constant that does not enter linearly; see `CurveGuesses` for the kinds.
    guesses: str = ""
    price: float = COMMON
    # `low<high`, which the search for constants prefers. If `bottom<top` fails, they change places.
    order: str = ""
    # Whether it fits alike wherever x has its zero. If it has no constant that says where it
    # stands, then it is "shifted": the search measures a column like a year from near the rows.
    origin: Literal["zero", "shifted", "any"] = "zero"
    derived: Sequence[Definition] = ()
    other_names: Sequence[str] = ()
    mirrors: Sequence[Mirror] = ()

    @property
    def has_kink(self) -> bool:
        return "max(" in self.formula


def _signed(name: str, formula: str) -> Definition:
    return Definition(name, formula, is_positive=False)


def _half_life(rate: str, name: str = "half_life") -> Definition:
    return Definition(name, f"log(2) / {rate}")


def _plateaus_swapped(steepness: str) -> list[Mirror]:
    return [Mirror("bottom > top", {"bottom": "top", "top": "bottom", steepness: f"-{steepness}"})]


def _phases_swapped(fast: str, slow: str, first: str, second: str) -> Mirror:
    return Mirror(f"{fast} < {slow}", {fast: slow, slow: fast, first: second, second: first})


def _effective(
    inverse: str, falls: str, bottom: str = "0", top: str = "top", *, of_doses: bool = True
) -> list[Definition]:
    """The definitions of EC10, EC50, EC90 and LD50 for a sigmoid curve.

    An EC is the x at which the curve has gone that share of the way between its plateaus.

    `inverse` is the x at which the curve stands `{share}` of the way from `bottom` to `top`. It may
    hold that `{x}` itself. `falls` is the condition under which the curve starts from `top`.
    """
    shares = {
        **({"EC10": f"ifelse({falls}, 0.9, 0.1)"} if of_doses else {}),
        "EC50": "0.5",
        "EC90": f"ifelse({falls}, 0.1, 0.9)",
        LD50: f"((0.5 - {bottom}) / ({top} - {bottom}))",
    }
    return [
        Definition(x, inverse.format(share=share, x=x), of_doses) for x, share in shares.items()
    ]


def _of_peak(full_width: str, area: str, baseline: str = "") -> list[Definition]:
    return [
        *([_signed("peak_height", f"{baseline} + height")] if baseline else []),
        Definition("FWHM", f"{full_width} * abs(width)"),
        _signed("peak_area", f"{area} * height * abs(width)"),
    ]


_SIGMOID, _HILL = "(1 + (x / midpoint) ^ slope)", "midpoint:dose slope:exponent"
_HILL_INVERSE = "midpoint * (1 / {share} - 1) ^ (1 / slope)"
_LOGISTIC, _RISE = "(1 + exp(-rate * (x - midpoint)))", "rate:rate midpoint:place"
_LOGISTIC_INVERSE = "midpoint - log(1 / {share} - 1) / rate"
_BELL, _PEAK = "exp(-((x - centre) / width) ^ 2 / 2)", "centre:centre width:width"
_LORENTZ, _TILTED = "(1 + ((x - centre) / width) ^ 2)", "baseline + tilt * (x - centre)"
_WAVE = "cos(2 * pi * (x - crest) / period)"
_TWO = "a * exp(-fast * x) + b * exp(-slow * x)"
_TWO_HALF_LIVES = [_half_life("fast", "half_life_fast"), _half_life("slow", "half_life_slow")]
_DENOMINATOR = "q1:per_x q2:per_square"
_FAST_FIRST = _phases_swapped("fast", "slow", "a", "b")
_WIDTH_ABOVE_ZERO = Mirror("width < 0", {"width": "-width"})
_CREST_UP = [
    Mirror("period < 0", {"period": "-period"}),
    Mirror("amplitude < 0", {"amplitude": "-amplitude", "crest": "crest + period / 2"}),
]

_PLATEAUS, _TOP = "bottom, top: the lower and the upper plateau", "top: the plateau that is not 0"
_HALF_WAY, _NOT_HALF_WAY = "midpoint: x half-way", "midpoint: near the EC50, but not it"
_SLOPE = "slope: the steepness in log x, above 0 for a fall"
_RATE = "rate: the steepness, above 0 where it runs from 0 to top"
_ASYMMETRY = "asymmetry: 1 for a symmetric curve"
_BOOST = "boost: the slope at the lowest doses; slope: the steepness in log x"
_PHASES = "a, b: each phase's size at x = 0; fast, slow: their rates"
_OF_PEAK = "height: at the centre, below 0 for a dip; centre: x there"
_OF_TILT = "baseline, tilt: a straight background's height at the centre, and its slope"
_OF_WAVE = "mean: the middle; period: the length of a cycle; crest: x at a crest of the cosine"

# fmt: off
CURVES = {
    "line": NamedCurve(
        "intercept + slope * x", "intercept: at x = 0; slope: the rise for each unit of x",
        origin="shifted"),
    "segmented": NamedCurve(
        "height + slope_before * min(x - breakpoint, 0) + slope_after * max(x - breakpoint, 0)",
        "breakpoint, height: x and y where two lines meet; slope_before, slope_after: their slopes",
        "breakpoint:place", RARE, origin="any",
        other_names=["broken stick", "piecewise linear", "segmental"]),
    "threshold": NamedCurve(
        "baseline + a * max(x - onset, 0) ^ exponent",
        "baseline: up to the onset; onset: x where a power starts; a, exponent: as in power",
        "onset:place exponent:shape", LONG, origin="any"),
    "logarithm": NamedCurve(
        "intercept + slope * log(x)", "intercept: at x = 1; slope: the rise for each unit of log x",
        price=RARE / 2),
    "power": NamedCurve(
        "a * x ^ exponent", "a: at x = 1; exponent: the slope on log axes",
        "exponent:exponent", RARE / 2, other_names=["allometric", "Freundlich"]),
    "power_offset": NamedCurve(
        "offset + a * x ^ exponent", "offset: added to a power; a, exponent: as in power",
        "exponent:exponent", RARE),
    "exponential": NamedCurve(
        "initial * exp(-rate * x)", "initial: at x = 0; rate: of decay, below 0 for growth",
        "rate:rate", origin="shifted",
        derived=[_half_life("rate"), _half_life("-rate", "doubling_time")]),
    "exponential_plateau": NamedCurve(
        "plateau + (initial - plateau) * exp(-rate * x)",
        "initial: at x = 0; plateau: what it approaches; rate: at which the gap closes",
        "rate:rate", origin="shifted",
        derived=[_half_life("rate")], other_names=["one-phase decay"]),
    "exponential_rise": NamedCurve(
        "plateau * (1 - exp(-rate * x))",
        "plateau: what it approaches from 0; rate: at which the gap closes",
        "rate:decay", derived=[_half_life("rate")], other_names=["one-phase association"]),
    "two_exponentials": NamedCurve(
        _TWO, _PHASES, "fast:decay slow:decay", COMMON, "slow<fast", "shifted",
        _TWO_HALF_LIVES, ["biexponential"], [_FAST_FIRST]),
    "two_exponentials_plateau": NamedCurve(
        f"plateau + {_TWO}", f"plateau: what it approaches; {_PHASES}",
        "fast:decay slow:decay", LONG, "slow<fast", "shifted",
        _TWO_HALF_LIVES, ["two-phase decay"], [_FAST_FIRST]),
    "three_exponentials": NamedCurve(
        f"{_TWO} + c * exp(-slowest * x)",
        "a, b, c: each phase's size at x = 0; fast, slow, slowest: their rates",
        "fast:decay slow:decay slowest:decay", LONG, "slowest<slow slow<fast", "shifted",
        [*_TWO_HALF_LIVES, _half_life("slowest", "half_life_slowest")],
        mirrors=[_FAST_FIRST, _phases_swapped("slow", "slowest", "b", "c"), _FAST_FIRST]),
    "rise_fall": NamedCurve(
        "a * (exp(-fall * x) - exp(-rise * x))",
        "a: the tail, carried back to x = 0; rise, fall: the faster and the slower rate",
        "fall:decay rise:decay", COMMON, "fall<rise",
        derived=[
            _half_life("fall"),
            Definition("peak_time", "log(rise / fall) / (rise - fall)"),
            _signed("peak_height", "a * (exp(-fall * peak_time) - exp(-rise * peak_time))"),
        ],
        other_names=["Bateman"],
        mirrors=[Mirror("rise < fall", {"rise": "fall", "fall": "rise", "a": "-a"})]),
    "saturation": NamedCurve(
        "top * x / (half + x)", f"{_TOP} (Vmax); half: x half-way (Km)", "half:dose",
        derived=_effective("half / (1 / {share} - 1)", "0"),
        other_names=["Michaelis-Menten", "Langmuir", "Monod"]),
    "saturation_offset": NamedCurve(
        "bottom + (top - bottom) * x / (half + x)", f"{_PLATEAUS}; half: x half-way",
        "half:dose", COMMON, "bottom<top",
        derived=_effective("half / (1 / {share} - 1)", "0", "bottom"), other_names=["Emax"]),
    "log_logistic2": NamedCurve(
        f"1 / {_SIGMOID}", f"{_HALF_WAY}; {_SLOPE}", _HILL, ONLY_IF_NAMED,
        derived=_effective(_HILL_INVERSE, "slope > 0", top="1"), other_names=["2PL"]),
    "log_logistic3": NamedCurve(
        f"top / {_SIGMOID}", f"{_TOP}; {_HALF_WAY}; {_SLOPE}", _HILL,
        derived=_effective(_HILL_INVERSE, "slope > 0"), other_names=["3PL"]),
    "log_logistic": NamedCurve(
        f"bottom + (top - bottom) / {_SIGMOID}", f"{_PLATEAUS}; {_HALF_WAY}; {_SLOPE}", _HILL,
        derived=_effective(_HILL_INVERSE, "slope > 0", "bottom"),
        other_names=["4PL", "Hill", "sigmoid Emax"], mirrors=_plateaus_swapped("slope")),
    "log_logistic5": NamedCurve(
        f"bottom + (top - bottom) / {_SIGMOID} ^ asymmetry",
        f"{_PLATEAUS}; {_NOT_HALF_WAY}; slope: the steepness in log x; {_ASYMMETRY}",
        f"{_HILL} asymmetry:shape", LONG, "bottom<top",
        derived=_effective(
            "midpoint * ({share} ^ (-1 / asymmetry) - 1) ^ (1 / slope)", "slope > 0", "bottom"),
        other_names=["5PL"]),
    "probit": NamedCurve(
        "normal_cdf(slope * log(x / midpoint))",
        f"{_HALF_WAY}; slope: probits for each unit of log x, above 0 for a rise",
        _HILL, ONLY_IF_NAMED,
        derived=[
            Definition("EC10", "midpoint * exp(-1.2815515655446004 / abs(slope))"),
            Definition("EC50", "midpoint"),
            Definition("EC90", "midpoint * exp(1.2815515655446004 / abs(slope))"),
            Definition(LD50, "midpoint"),
        ]),
    "hormesis4": NamedCurve(
        f"(top + boost * x) / {_SIGMOID}", f"top: at x = 0; {_NOT_HALF_WAY}; {_BOOST}",
        "midpoint:dose slope:shape", RARE,
        derived=_effective(
            "midpoint * ((1 + boost * {x} / top) / {share} - 1) ^ (1 / slope)", "1")),
    "hormesis": NamedCurve(
        f"bottom + (top - bottom + boost * x) / {_SIGMOID}",
        f"{_PLATEAUS}; {_NOT_HALF_WAY}; {_BOOST}", "midpoint:dose slope:shape", LONG, "bottom<top",
        derived=_effective(
            "midpoint * ((1 + boost * {x} / (top - bottom)) / {share} - 1) ^ (1 / slope)",
            "1", "bottom"),
        other_names=["Brain-Cousens"]),
    "logistic": NamedCurve(
        f"top / {_LOGISTIC}", f"{_TOP}; {_HALF_WAY}; {_RATE}", _RISE, origin="any",
        derived=[
            *_effective(_LOGISTIC_INVERSE, "rate < 0", of_doses=False),
            _signed("steepest_slope", "top * rate / 4"),
            _half_life("rate", "doubling_time"),
        ],
        other_names=["Verhulst"]),
    "logistic4": NamedCurve(
        f"bottom + (top - bottom) / {_LOGISTIC}",
        f"{_PLATEAUS}; {_HALF_WAY}; rate: the steepness, above 0 for a rise",
        _RISE, COMMON, "", "any",
        [
            *_effective(_LOGISTIC_INVERSE, "rate < 0", "bottom", of_doses=False),
            _signed("steepest_slope", "(top - bottom) * rate / 4"),
        ],
        ["Boltzmann", "sigmoid"], _plateaus_swapped("rate")),
    "richards": NamedCurve(
        f"top / {_LOGISTIC} ^ asymmetry", f"{_TOP}; {_NOT_HALF_WAY}; {_RATE}; {_ASYMMETRY}",
        f"{_RISE} asymmetry:shape", RARE, origin="any",
        derived=[
            *_effective(
                "midpoint - log({share} ^ (-1 / asymmetry) - 1) / rate", "rate < 0",
                of_doses=False),
            _signed("steepest_slope", "top * rate / (1 + 1 / asymmetry) ^ (asymmetry + 1)"),
        ]),
    "gompertz": NamedCurve(
        "top * exp(-exp(-rate * (x - midpoint)))",
        f"{_TOP}; midpoint: x where it is steepest, at 37% of top; {_RATE}",
        _RISE, RARE, origin="any",
        derived=[
            *_effective("midpoint - log(-log({share})) / rate", "rate < 0", of_doses=False),
            _signed("steepest_slope", "top * rate / exp(1)"),
        ]),
    "weibull": NamedCurve(
        "bottom + (top - bottom) * exp(-(x / scale) ^ shape)",
        f"{_PLATEAUS}; scale: x at 63% of the way; shape: the steepness in log x",
        "scale:dose shape:shape", RARE, "bottom<top",
        derived=_effective("scale * (-log({share})) ^ (1 / shape)", "shape > 0", "bottom")),
    "bell": NamedCurve(
        f"height * {_BELL}", f"{_OF_PEAK}; width: the standard deviation",
        _PEAK, RARE, "0<width", "any", _of_peak("sqrt(8 * log(2))", "sqrt(2 * pi)"),
        mirrors=[_WIDTH_ABOVE_ZERO]),
    "peak": NamedCurve(
        f"baseline + height * {_BELL}",
        f"baseline: far from the centre; {_OF_PEAK}; width: the standard deviation",
        _PEAK, RARE, "0<width", "any", _of_peak("sqrt(8 * log(2))", "sqrt(2 * pi)", "baseline"),
        ["Gaussian", "Gauss"], [_WIDTH_ABOVE_ZERO]),
    "lorentzian": NamedCurve(
        f"baseline + height / {_LORENTZ}",
        f"baseline: far from the centre; {_OF_PEAK}; width: from the centre to half the height",
        _PEAK, RARE, "0<width", "any", _of_peak("2", "pi", "baseline"),
        ["Cauchy", "Lorentz"], [_WIDTH_ABOVE_ZERO]),
    "peak_tilted": NamedCurve(
        f"{_TILTED} + height * {_BELL}", f"{_OF_TILT}; {_OF_PEAK}; width: the standard deviation",
        _PEAK, LONG, "0<width", "any", _of_peak("sqrt(8 * log(2))", "sqrt(2 * pi)"),
        mirrors=[_WIDTH_ABOVE_ZERO]),
    "lorentzian_tilted": NamedCurve(
        f"{_TILTED} + height / {_LORENTZ}",
        f"{_OF_TILT}; {_OF_PEAK}; width: from the centre to half the height",
        _PEAK, LONG, "0<width", "any", _of_peak("2", "pi"), mirrors=[_WIDTH_ABOVE_ZERO]),
    "pulse": NamedCurve(
        "height * exp(-(x - onset) / fall) / (1 + exp(-(x - onset) / rise))",
        "height: twice the value at the onset; onset: x amid the rise; rise, fall: time constants",
        "onset:place fall:width rise:width", LONG, "0<rise rise<fall", "any",
        [
            Definition("half_life", "log(2) * fall"),
            _signed("peak_time", "onset + rise * log(fall / rise - 1)"),
            _signed(
                "peak_height", "height * (1 - rise / fall) / (fall / rise - 1) ^ (rise / fall)"),
        ],
        ["Bazin"]),
    "rational12": NamedCurve(
        "(p0 + p1 * x) / (1 + q1 * x + q2 * x ^ 2)", "p0: at x = 0; p1, q1, q2: coefficients",
        _DENOMINATOR, LONG, origin="shifted"),
    "rational22": NamedCurve(
        "(p0 + p1 * x + p2 * x ^ 2) / (1 + q1 * x + q2 * x ^ 2)",
        "p0: at x = 0; p1, p2, q1, q2: coefficients", _DENOMINATOR, LONG, origin="shifted"),
    "rational33": NamedCurve(
        "(p0 + p1 * x + p2 * x ^ 2 + p3 * x ^ 3) / (1 + q1 * x + q2 * x ^ 2 + q3 * x ^ 3)",
        "p0: at x = 0; p1, p2, p3, q1, q2, q3: coefficients",
        f"{_DENOMINATOR} q3:per_cube", LONG, origin="shifted"),
    "antoine": NamedCurve(
        "exp(a - b / (c + x))", "a, b, c: Antoine's A, B and C, for natural logarithms",
        "c:shift", RARE, origin="any"),
    "wave": NamedCurve(
        f"mean + amplitude * {_WAVE}", f"{_OF_WAVE}; amplitude: from the middle to a crest",
        "period:period crest:phase", RARE, "0<amplitude 0<period", "any",
        [Definition("frequency", "1 / period")], ["sine wave", "cosinor"], _CREST_UP),
    "damped_wave": NamedCurve(
        f"mean + amplitude * exp(-damping * x) * {_WAVE}",
        f"{_OF_WAVE}; amplitude: the envelope at x = 0; damping: its rate of decay",
        "period:period crest:phase damping:rate", LONG, "0<amplitude 0<period", "shifted",
        [Definition("frequency", "1 / period"), _half_life("damping")], mirrors=_CREST_UP),
}
# fmt: on


@cache
def curve_expression(name: str) -> Expression:
    return Parser(CURVES[name].formula, ["x"], {}).parse()


def refuse_other_names(form: str, columns: Collection[str]) -> None:
    """Refuse a form that calls a named curve by a synonym, or gives it no column."""
    if form.strip() in columns:
        return
    spellings = [(other, name) for name, curve in CURVES.items() for other in curve.other_names]
    for other, name in sorted(spellings, key=lambda pair: -len(pair[0])):
        words = r"[-–_ ]?".join(re.findall(r"\w+", other))
        if re.search(rf"^\s*{words}\s*$|(?<![\w`]){words}\s*\(", form, re.IGNORECASE):
            text = (
                f"The {other} curve is called {name} here. Write {name}(x), with your column for x."
            )
            raise refusal(text, kind="curve's name")
    if (name := form.strip().lower()) in CURVES:
        raise refusal(
            f"A named curve takes a column. Write {name}(x), with your column for x.",
            kind="curve's name",
        )
