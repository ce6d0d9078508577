"""The calibration of what is asked of a fitted curve: derived values, areas, unknowns and tests.

Each table has two or three levels with one true curve, so no test has anything to find. The fits
start from the truth and have no folds, which makes thousands of them affordable.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import quad

from benchmarks.runner import Case, Options, grid, run
from steadfit._columns.columns import describe
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric, Symbol
from steadfit._fitting.answers import with_answers
from steadfit._fitting.confidence import has_profile, with_intervals
from steadfit._fitting.curves import curve_expression
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.forms import FormOptions, curve_form
from steadfit._fitting.objective import Observations
from steadfit._fitting.uncertainty import standard_errors
from steadfit._inference.area import area
from steadfit._inference.comparisons import LACK_OF_FIT, compare_levels
from steadfit._inference.curve import Curve
from steadfit._inference.derived import derived_table
from steadfit._inference.solving import Readings, solve
from steadfit._likelihood.censoring import CensoredLikelihood
from steadfit._likelihood.dependence import Groups, Serial
from steadfit._likelihood.dispersion import Known, Quasi
from steadfit._likelihood.likelihood import Likelihood
from steadfit._model.equation import Equation, Term
from steadfit._model.estimates import Estimates, Parameter
from steadfit._model.family import FAMILIES, GAUSSIAN
from steadfit._model.noise import Noise

# All fits are tested. Intervals take several times as long, so only some fits get them.
_FITS_A_SEED, _WITH_INTERVALS = 50, 8
_X, _TRIALS = Numeric("x"), 30


@dataclass(frozen=True)
class Truth:
    curve: str
    constants: dict[str, float]
    derived: dict[str, float]  # the last is compared between levels
    doses: tuple[float, ...]
    unknown: float  # the x that is read back

    def __call__(self, x: np.ndarray | float) -> np.ndarray:
        values = {Symbol(name): np.array(value) for name, value in self.constants.items()}
        return np.asarray(evaluate(curve_expression(self.curve), values | {_X: np.asarray(x)}))


DOSE_RESPONSE = Truth(
    "log_logistic",
    {"bottom": 10, "top": 100, "midpoint": 3, "slope": 1.5},
    {"EC50": 3, "EC90": 3 * 9 ** (1 / 1.5)},
    (0.1, 0.5, 1.5, 3, 6, 20, 100),
    3.5,
)
ABSORPTION = Truth(
    "rise_fall",
    {"a": 120, "fall": 0.15, "rise": 1.5},
    {"half_life": math.log(2) / 0.15, "peak_time": math.log(10) / 1.35},
    (0.25, 0.75, 2, 4, 8, 16),
    6.0,
)
KILLS = Truth(
    "log_logistic2",
    {"midpoint": 3, "slope": -1.5},
    {"EC50": 3, "EC90": 3 * 9 ** (1 / 1.5)},
    (0.7, 1.5, 3, 6, 12),
    3.5,
)


@dataclass(frozen=True)
class Design:
    truth: Truth
    x: np.ndarray
    levels: np.ndarray
    likelihood: Likelihood
    deviation: float = 4.0
    unit: float = 1.0  # of a reading's noise


def even(rng: np.random.Generator, replicates: int = 3, truth: Truth | None = None) -> Design:
    """A level's rows run through the doses, once for each replicate."""
    truth = truth or (DOSE_RESPONSE, ABSORPTION)[rng.integers(2)]
    labels = np.array(["a", "b", "c"][: rng.choice((2, 3))], object)
    x = np.tile(np.array(truth.doses), replicates * len(labels))
    likelihood = Likelihood(GAUSSIAN, np.zeros(len(x)), np.ones(len(x)))
    return Design(truth, x, labels.repeat(len(x) // len(labels)), likelihood)


def _with(design: Design, **parts: object) -> Design:
    return replace(design, likelihood=replace(design.likelihood, **parts))


def noisy(noise: Noise, rng: np.random.Generator) -> Design:
    found = even(rng)
    return _with(found, noise_factors=noise.factors(found.truth(found.x), found.levels))


def known_sigma(rng: np.random.Generator) -> Design:
    found = even(rng)
    found = _with(found, weights=np.full(len(found.x), 4.0**-2), dispersion=Known())
    return replace(found, deviation=1.0, unit=4.0)


def log_scale(rng: np.random.Generator) -> Design:
    return replace(_with(even(rng), family=GAUSSIAN.on("log")), deviation=0.1)


def counts(dispersion: float, rng: np.random.Generator) -> Design:
    found = _with(even(rng, 4), family=FAMILIES["poisson"], dispersion=Quasi())
    return replace(found, deviation=dispersion**0.5)


def shares(rng: np.random.Generator) -> Design:
    found = even(rng, truth=KILLS)
    weights = np.full(len(found.x), float(_TRIALS))
    found = _with(found, family=FAMILIES["binomial"], dispersion=Quasi(), weights=weights)
    return replace(found, deviation=1.0, unit=_TRIALS**-0.5)


def censored(rng: np.random.Generator) -> Design:
    """About half of the lowest responses are under the limit."""
    found = even(rng)
    rows = len(found.x)
    limits = GAUSSIAN, np.full(rows, found.truth(found.x).min()), np.ones(rows)
    return replace(found, likelihood=CensoredLikelihood(*limits, sides=np.full(rows, -1)))


def subjects(each_level: int, rng: np.random.Generator) -> Design:
    """Each subject is in one level, and is measured at every dose."""
    found = even(rng, each_level)
    codes = np.arange(len(found.x)) // len(found.truth.doses)
    return _with(found, dependence=(Groups(codes, rng.uniform(0.3, 0.7)),))


def serial(rng: np.random.Generator) -> Design:
    """The rows are measured in a random order, under a drift."""
    found = even(rng, 6)
    return _with(found, dependence=(Serial(rng.permutation(len(found.x)) * 1.0, 0.5),))


DESIGNS: dict[str, Callable[[np.random.Generator], Design]] = {
    "even noise": even,
    "noise in proportion": partial(noisy, Noise("power", 1 / 50, 1.0)),
    "noise by level": partial(noisy, Noise("level", levels=(("a", 0.5), ("b", 1.5), ("c", 1.0)))),
    "known σ": known_sigma,
    "log scale": log_scale,
    "counts": partial(counts, 1.0),
    "overdispersed counts": partial(counts, 2.5),
    "shares": shares,
    "censored": censored,
    "serial noise": serial,
    "6 subjects a level": partial(subjects, 6),
    "15 subjects a level": partial(subjects, 15),
}


def fitted(design: Design, rng: np.random.Generator, *, is_profiled: bool) -> Curve:
    truth, cells = design.truth, {"x": design.x, "g": design.levels}
    drawn = design.likelihood.draw(truth(design.x), design.deviation, rng)
    data = Observations({_X: design.x}, replace(drawn, noise_factors=None), design.levels)
    start = [
        Parameter(name, float(value), level)
        for name, value in truth.constants.items()
        for level in dict.fromkeys(design.levels)
    ]
    fit = FormFit.solved(curve_form(truth.curve, _X), FormOptions(by="g"), data, start)
    estimates = standard_errors(fit, "form")
    if is_profiled or not has_profile(fit, estimates):
        fit, estimates = with_intervals(fit, "form")
    columns, family = tuple(describe(cells).values()), drawn.family.name
    equation = Equation("y", 0.0, (Term(1.0, fit.expression()),), columns, family=family)
    return Curve(equation, with_answers(fit, estimates))


def _reading(design: Design, count: int, rng: np.random.Generator) -> float:
    """The mean of an unknown's readings in the first level. They are of one subject and time."""
    old, truth = design.likelihood, design.truth
    nearest = np.full(count, np.abs(design.x - truth.unknown).argmin())
    means = truth(np.full(count, truth.unknown))
    factors = old.noise_factors
    if factors is not None:
        follows_curve = np.ptp(factors[design.levels == "a"]) > 0
        factors = factors[nearest] * (means / truth(design.x[nearest]) if follows_curve else 1)
    dependence = tuple(each.take(nearest) for each in old.dependence)
    new = Likelihood(old.family, means, old.weights[nearest], old.dispersion, dependence)
    found = replace(new, noise_factors=factors).draw(means, design.deviation, rng).target
    return float(np.exp(np.log(found).mean()) if old.family.in_logs else found.mean())


def _share_held(table: pd.DataFrame, truth: float | pd.Series) -> float:
    return float(((table["low"] <= truth) & (truth <= table["high"])).mean())


def _coverage(design: Design, curve: Curve, rng: np.random.Generator) -> Case:
    truth, count = design.truth, int(rng.choice((1, 3)))
    estimates, ends = curve.constants.estimates, (truth.doses[0], truth.doses[-1])
    wanted = tuple(each for each in estimates.definitions if each.name in truth.derived)
    derived = derived_table(replace(estimates, definitions=wanted))
    saved = Curve(curve.equation, replace(estimates, profiler=None))
    true_area, first = quad(truth, *ends)[0], {"g": "a"}
    figures = {
        "derived": _share_held(derived, derived["name"].map(truth.derived)),
        "area": _share_held(area(curve, "x", *ends, first), true_area),
        "area, saved": _share_held(area(saved, "x", *ends, {}), true_area),
    }
    # A reading beyond the curve gets no interval, and so cannot miss. A peak gives two.
    reading, measured = _reading(design, count, rng), Readings(count, design.unit)
    if len(found := solve(curve, "x", reading, first, measured)):
        figures["read-back"] = _share_held(found.tail(1), truth.unknown)
    return figures


def _rejections(truth: Truth, estimates: Estimates) -> Case:
    rejects = {each.name: each.p < 0.05 for each in estimates.tests}
    figures = {LACK_OF_FIT: float(rejects.pop(LACK_OF_FIT, math.nan))}
    pairs = compare_levels(estimates, [*truth.derived][-1])
    return figures | {
        "same constant": float(np.mean([*rejects.values()])),
        "any pair": float((pairs["p"] < 0.05).any()),
    }


def one_fit(design: Design, rng: np.random.Generator, *, has_intervals: bool) -> Case:
    curve = fitted(design, rng, is_profiled=has_intervals)
    figures = _coverage(design, curve, rng) if has_intervals else {}
    return figures | _rejections(design.truth, curve.constants.estimates)


def score(_: Path, seed: int, name: str) -> Case:
    rng = np.random.default_rng([seed, *name.encode()])
    fits = pd.DataFrame(
        one_fit(DESIGNS[name](rng), rng, has_intervals=done < _WITH_INTERVALS)
        for done in range(_FITS_A_SEED)
    )
    return {"fits": _FITS_A_SEED, **fits.mean().to_dict()}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([results, results.assign(name="all")])
    by_name = both.drop(columns="seed").groupby("name", sort=False)
    return by_name.mean().assign(fits=by_name["fits"].sum())


def main(options: Options) -> pd.DataFrame:
    """How often intervals hold derived quantities, areas and unknowns, and how often tests err."""
    cases = grid(seed=range(options.seeds or 10), name=options.methods or DESIGNS)
    return summary(run("questions", score, cases, options))
