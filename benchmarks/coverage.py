"""How often 95% intervals hold the true value, on simulated tables."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor

_CURVE_ROWS, _SUM_ROWS = (8, 12, 16, 24, 40), (60, 150)
# Shares of the true values' range for a curve, and of their spread for a sum.
_CURVE_NOISE, _SUM_NOISE = (0.02, 0.06), 0.4
# A form's intervals do not depend on the effort.
_QUICK = 0.05


class Experiment(NamedTuple):
    curve: Callable[..., np.ndarray]
    constants: dict[str, float]
    design: Callable[[int], np.ndarray]  # takes the number of rows
    place: float  # the x that `solve` should find


EXPERIMENTS = {
    "exponential": Experiment(
        lambda x, initial, rate: initial * np.exp(-rate * x),
        {"initial": 80, "rate": 0.3},
        lambda rows: np.linspace(0, 10, rows),
        2.5,
    ),
    "power": Experiment(
        lambda x, a, exponent: a * x**exponent,
        {"a": 3.4, "exponent": 0.75},
        lambda rows: np.linspace(5, 500, rows),
        200,
    ),
    "saturation": Experiment(
        lambda x, top, half: top * x / (half + x),
        {"top": 210, "half": 2.7},
        lambda rows: np.geomspace(0.3, 30, rows),
        4,
    ),
    "logistic": Experiment(
        lambda x, top, rate, midpoint: top / (1 + np.exp(-rate * (x - midpoint))),
        {"top": 950, "rate": 0.35, "midpoint": 14},
        lambda rows: np.linspace(0, 30, rows),
        16,
    ),
    "log_logistic": Experiment(
        lambda x, bottom, top, midpoint, slope: (
            bottom + (top - bottom) / (1 + (x / midpoint) ** slope)
        ),
        {"bottom": 10, "top": 100, "midpoint": 3, "slope": 1.5},
        lambda rows: np.geomspace(0.1, 100, rows),
        2,
    ),
    "gompertz": Experiment(
        lambda x, top, rate, midpoint: top * np.exp(-np.exp(-rate * (x - midpoint))),
        {"top": 9, "rate": 0.25, "midpoint": 8},
        lambda rows: np.linspace(0, 28, rows),
        10,
    ),
}

# Each term as it is printed, and its coefficient.
SUMS = {
    "two columns": {"u": 2.0, "v": 1.2},
    "one weak column": {"u": 2.0, "v": 1.2, "w": 0.4},
    "product": {"u × v": 0.5, "w": 2.0},
    "square": {"u²": 0.3, "v": 2.0},
}
_TERMS = {"u × v": "u * v", "u²": "u ** 2"}


def _holds(intervals: pd.DataFrame, truth: float) -> bool:
    """A missing interval is a miss."""
    return bool(((intervals["low"] <= truth) & (truth <= intervals["high"])).any())


def _score_curve(name: str, rows: int, rng: np.random.Generator) -> Case:
    curve, constants, design, place = EXPERIMENTS[name]
    x = design(rows)
    y = curve(x, **constants)
    y = y + rng.uniform(*_CURVE_NOISE) * np.ptp(y) * rng.normal(size=rows)
    model = FormulaRegressor(form=f"{name}(x)", effort=_QUICK, random_state=0)
    found = model.fit(pd.DataFrame({"x": x}), y).constants_.set_index("name")
    return {
        "constants": len(constants),
        "covered": sum(_holds(found.loc[[each]], truth) for each, truth in constants.items()),
        "solve": _holds(model.solve("x", float(curve(place, **constants))), place),
    }


def _score_sum(name: str, rows: int, rng: np.random.Generator) -> Case:
    X, true = pd.DataFrame(rng.uniform(0, 10, (rows, 5)), columns=list("uvwst")), SUMS[name]
    y = sum(slope * X.eval(_TERMS.get(term, term)) for term, slope in true.items())
    y = y + _SUM_NOISE * y.std() * rng.normal(size=rows)
    model = FormulaRegressor(random_state=0).fit(X, y)
    found, terms = model.constants_, model.formula_.terms
    right = [each for each in terms if str(each) in true and model.formula_.scale == "linear"]
    covered = (_holds(found[found["printed"] == t.coefficient], true[str(t)]) for t in right)
    return {"constants": len(right), "covered": sum(covered), "formula": model.formula_.to_form()}


def score(_: Path, seed: int, name: str, rows: int) -> Case:
    rng = np.random.default_rng([seed, rows, *name.encode()])
    return (_score_sum if name in SUMS else _score_curve)(name, rows, rng)


def summary(results: pd.DataFrame) -> pd.DataFrame:
    table = results.reindex(columns=["name", "constants", "covered", "solve"]).assign(fits=1)
    table["solve"] = table["solve"].astype(float)
    curves, sums = table[~table["name"].isin(SUMS)], table[table["name"].isin(SUMS)]
    parts = [curves, curves.assign(name="all named curves"), sums.assign(name="searched sums")]
    groups = pd.concat(parts).groupby("name", sort=False)
    return (
        groups[["fits", "constants"]]
        .sum()
        .assign(
            covered=groups["covered"].sum() / groups["constants"].sum(),
            covered_by_solve=groups["solve"].mean(),
        )
    )


def main(options: Options) -> pd.DataFrame:
    """The coverage of 95% intervals: of named curves' constants, `solve`, and searched terms."""
    cases = [
        *grid(seed=range(options.seeds or 10), name=EXPERIMENTS, rows=_CURVE_ROWS),
        *grid(seed=range(options.seeds or 5), name=SUMS, rows=_SUM_ROWS),
    ]
    return summary(run("coverage", score, cases, options))
