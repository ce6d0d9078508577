"""The Feynman laws, and textbook curves from few noisy rows."""

import json
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from sklearn.metrics import r2_score

from benchmarks.methods import size_of
from benchmarks.operon import operon
from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor

_ROWS, _TEST_ROWS = 200, 1000
_RECOVERED, _MOST_TERMS = 1e-9, 6


def law_table(data: Path, name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    law = pd.read_csv(data / "feynman.csv", index_col="name").loc[name]
    ranges = [part.split(":") for part in law["ranges"].split()]
    X = pd.DataFrame({x: rng.uniform(float(a), float(b), _ROWS + _TEST_ROWS) for x, a, b in ranges})
    names = {x: sympy.Symbol(x) for x in X} | {"arcsin": sympy.asin, "arccos": sympy.acos}
    function = sympy.lambdify([names[x] for x in X], sympy.parse_expr(law["formula"], names))
    return X, function(*X.to_numpy().T)


def score(data: Path, method: str, noise: float, name: str) -> Case:
    rng = np.random.default_rng(0)
    X, y = law_table(data, name, rng)
    noisy = y[:_ROWS] + noise * y.std() * rng.normal(size=_ROWS)
    model = operon(0, for_laws=True) if method == "operon" else FormulaRegressor(random_state=0)
    if method == "operon":  # it refuses the read-only array that pandas gives for one column
        X = X.to_numpy(copy=True)
    start = time.process_time()
    model.fit(X[:_ROWS], noisy)
    figures = {"seconds": time.process_time() - start, **size_of(model)}
    predictions = np.nan_to_num(model.predict(X[_ROWS:]).astype(float))
    return {"unexplained": min(1 - r2_score(y[_ROWS:], predictions), 1e9), **figures}


def is_recovered(results: pd.DataFrame, within: float = _RECOVERED) -> pd.Series:
    """A peer has no terms, and so is never too long."""
    return ~(results["terms"] > _MOST_TERMS) & (results["unexplained"] < within)


def summary(results: pd.DataFrame) -> pd.DataFrame:
    counts = results.assign(
        laws=1,
        recovered=is_recovered(results),
        within_1e_6=is_recovered(results, 1e-6),
        within_1e_4=results["unexplained"] < 1e-4,
    ).groupby(["noise", "method"])
    columns = ["laws", "recovered", "within_1e_6", "within_1e_4"]
    return counts[columns].sum().join(counts[["nodes", "seconds"]].median())


def main(options: Options) -> pd.DataFrame:
    """How many of the Feynman laws are recovered, without noise and with 1%."""
    names = pd.read_csv(options.data / "feynman.csv")["name"]
    cases = grid(noise=(0.0, 0.01), name=names, method=options.methods or ("steadfit", "operon"))
    return summary(run("laws", score, cases, options))


def score_with_units(data: Path, rows: int, noise: float, name: str) -> Case:
    rng = np.random.default_rng(0)
    X, y = law_table(data, name, rng)
    units = json.loads((data / "feynman_units.json").read_text("utf-8"))[name]
    model = FormulaRegressor(target_unit=units.pop("target"), units=units, random_state=0)
    start = time.process_time()
    model.fit(X[:rows], y[:rows] + noise * y.std() * rng.normal(size=rows))
    seconds, unexplained = time.process_time() - start, 1 - model.score(X[_ROWS:], y[_ROWS:])
    error = y.std() * np.sqrt(unexplained + noise**2)
    return {
        "seconds": seconds,
        "unexplained": min(unexplained, 1e9),
        "terms": len(model.formula_.terms),
        "is_dimensionless": model.formula_.is_dimensionless,
        "stated_over_true": model.assessment_.rmse / error if noise else None,
    }


def unit_summary(results: pd.DataFrame) -> pd.DataFrame:
    counts = results.assign(
        laws=1, within_1e_3=results["unexplained"] < 1e-3, recovered=is_recovered(results)
    ).groupby(["rows", "noise"])
    columns = ["laws", "within_1e_3", "recovered", "is_dimensionless"]
    return counts[columns].sum().join(counts["stated_over_true"].median())


def with_units(options: Options) -> pd.DataFrame:
    """How many Feynman laws are found given their units: from 40 noisy rows, and 200 exact ones."""
    names = json.loads((options.data / "feynman_units.json").read_text("utf-8"))
    cases = grid(rows=[40], noise=[0.03], name=names) + grid(rows=[_ROWS], noise=[0.0], name=names)
    return unit_summary(run("units", score_with_units, cases, options))


# Each curve's range, its function, and how steadfit prints it.
CURVES = {
    "decay": (0.0, 10.0, lambda x: 80 * np.exp(-x / 3.2), r"= [\d.]+ × exp\(−[\d.]+ × x\)$"),
    "saturation": (0.2, 20.0, lambda x: 210 * x / (2.7 + x), r"= [\d.]+ × x / \([\d.]+ \+ x\)$"),
    "logistic": (
        0.0,
        30.0,
        lambda x: 950 / (1 + np.exp(-0.35 * (x - 14))),
        r"= [\d.]+ / \(1 \+ exp\(",
    ),
    "power": (1.0, 500.0, lambda x: 3.4 * x**0.75, r"= [\d.]+ × x\^0\.7\d*$"),
}


def score_curve(_: Path, name: str, relative: bool, seed: int, effort: float = 1.0) -> Case:
    """From 40 rows with 3% noise: of each value if `relative`, or else of the target's spread."""
    low, high, curve, pattern = CURVES[name]
    rng = np.random.default_rng(seed)
    x, beyond = rng.uniform(low, high, 40), np.linspace(low, high + 0.3 * (high - low), 100)
    noise = 0.03 * (curve(x) if relative else curve(x).std()) * rng.normal(size=40)
    model = FormulaRegressor(effort=effort, random_state=seed).fit(
        pd.DataFrame({"x": x}), curve(x) + noise
    )
    deviations = 0.03 * (curve(beyond) if relative else curve(x).std())
    misses = (model.formula_.predict({"x": beyond}) - curve(beyond)) / deviations
    headline = str(model.formula_).split("\n")[0]
    found = re.search(pattern, headline) is not None
    return {
        "as_that_curve": found,
        "holds_beyond": bool(np.abs(misses).max() < 2),
        "formula": headline,
    }


def curve_summary(results: pd.DataFrame) -> pd.DataFrame:
    return results.assign(fits=1).groupby("name")[["fits", "as_that_curve", "holds_beyond"]].sum()


def curves(options: Options) -> pd.DataFrame:
    """How often four textbook curves are found, and hold 30% past their range."""
    cases = grid(seed=range(options.seeds or 2), name=CURVES, relative=(False, True))
    return curve_summary(run("curves", score_curve, cases, options))
