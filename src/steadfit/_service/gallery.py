"""A sketch of each named curve, for a gallery to pick from."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric, symbols_in
from steadfit._fitting.curves import CURVES, curve_expression

# These come first.
_POPULAR = (
    *("line", "saturation", "log_logistic", "exponential", "exponential_plateau", "logistic"),
    *("power", "exponential_rise", "peak", "rise_fall", "gompertz", "wave"),
)
# What people search for, beside a curve's names and what follows from its constants.
_USES = {
    "dose-response, IC50, ED50, sigmoidal": ("log_logistic", "log_logistic3", "log_logistic5"),
    "standard curve, calibration": ("line", "log_logistic", "log_logistic5"),
    "ELISA": ("log_logistic", "log_logistic5"),
    "linear regression, straight line": ("line",),
    "binding, Kd, Bmax, enzyme kinetics, Km, Vmax": ("saturation",),
    "growth": ("exponential", "logistic", "gompertz", "richards"),
    "decay": ("exponential", "two_exponentials", "three_exponentials"),
}
# Constants that show a curve's shape for x from 0 to 1. Any other is 1.
_TYPICAL = {
    "bottom": 0,
    "plateau": 0.1,
    "half": 0.12,
    "midpoint": 0.45,
    "slope": 5,
    "rate": 12,
    "exponent": 2.5,
    "asymmetry": 0.4,
    "boost": 2.5,
    "scale": 0.5,
    "shape": 3,
    "fast": 25,
    "slow": 2,
    "slowest": 0.5,
    "rise": 14,
    "fall": 3,
    "centre": 0.5,
    "width": 0.11,
    "breakpoint": 0.5,
    "slope_before": 0.3,
    "slope_after": 3,
    "period": 0.4,
    "damping": 3,
    "p1": 30,
    "q2": 40,
    "p2": 15,
    "q3": 20,
    "p3": 40,
}
_OWN: dict[str, dict[str, float]] = {
    "exponential": {"rate": 4},
    "exponential_plateau": {"rate": 7},
    "exponential_rise": {"rate": 5},
    "power_offset": {"exponent": 0.5},
    "threshold": {"onset": 0.4, "exponent": 0.6},
    "probit": {"slope": 3},
    "pulse": {"onset": 0.25, "rise": 0.03, "fall": 0.25},
    "antoine": {"b": 8, "c": 0.8},
}


class Sketch(NamedTuple):
    name: str
    other_names: list[str]
    formula: str
    meanings: str
    heights: list[float]  # at even steps, from 0 to 1

    @property
    def keywords(self) -> list[str]:
        """What a search finds it by."""
        uses = (words for words, names in _USES.items() if self.name in names)
        derived = (each.name for each in CURVES[self.name].derived)
        return [self.name, *self.other_names, *uses, *derived]


@cache
def sketches() -> list[Sketch]:
    found = []
    for name in dict.fromkeys([*_POPULAR, *CURVES]):
        curve, expression = CURVES[name], curve_expression(name)
        constants = _TYPICAL | _OWN.get(name, {})
        values: Any = {each: constants.get(each.name, 1.0) for each in symbols_in(expression)}
        y = evaluate(expression, values | {Numeric("x"): np.linspace(0.01, 1, 41)})
        heights = ((y - y.min()) / np.ptp(y)).round(2).tolist()
        found.append(Sketch(name, list(curve.other_names), curve.formula, curve.meanings, heights))
    return found
