"""Tables on which nothing was tuned: Friedman's three, and the ODE-Strogatz laws."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy import cos, pi, sin, tan
from scipy.integrate import solve_ivp
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3
from sklearn.metrics import r2_score

from benchmarks.laws import is_recovered
from benchmarks.methods import METHODS, size_of
from benchmarks.operon import operon
from benchmarks.pmlb import Split
from benchmarks.runner import Case, Options, grid, run

_ROWS, _TEST_ROWS = 200, 2000
# Each maker, and its noise. The last two are about a third of the signal's spread.
FRIEDMAN = {
    "friedman 1": (make_friedman1, 1.0),
    "friedman 2": (make_friedman2, 125.0),
    "friedman 3": (make_friedman3, 0.1),
}


class System(NamedTuple):
    rates: Callable[[Any, Any], tuple[Any, Any]]  # of x and of y
    starts: Callable[[np.random.Generator], Any]  # x and y, for each of four trajectories


def _near(x: float, y: float) -> Callable[[np.random.Generator], Any]:
    return lambda rng: rng.normal((x, y), 1, (4, 2))


def _within(low: Any, high: Any) -> Callable[[np.random.Generator], Any]:
    return lambda rng: rng.uniform(low, high, (4, 2))


# From Strogatz, Nonlinear Dynamics and Chaos, with the constants, starts and times of La Cava,
# Danai and Spector (2016): github.com/lacava/ode-strogatz.
SYSTEMS = {
    "bacterial respiration": System(
        lambda x, y: (20 - x - x * y / (1 + x**2 / 2), 10 - x * y / (1 + x**2 / 2)), _near(5, 10)
    ),
    "bar magnets": System(
        lambda x, y: (sin(x - y) / 2 - sin(x), sin(y - x) / 2 - sin(y)), _within(0, 2 * pi)
    ),
    "glider": System(lambda x, y: (-0.05 * x**2 - sin(y), x - cos(y) / x), _near(5, 0)),
    "Lotka-Volterra": System(
        lambda x, y: (x * (3 - x - 2 * y), y * (2 - x - y)),
        lambda _: [(1, 3), (4, 1), (8, 2), (3, 3)],
    ),
    "predator-prey": System(
        lambda x, y: (x * (4 - x - y / (1 + x)), y * (x / (1 + x) - 0.075 * y)), _near(5, 10)
    ),
    "shear flow": System(
        lambda x, y: (cos(x) / tan(y), (cos(y) ** 2 + 0.1 * sin(y) ** 2) * sin(x)),
        _within((-pi, -pi / 2), (pi, pi / 2)),
    ),
    "van der Pol": System(lambda x, y: (10 * (y + x - x**3 / 3), -x / 10), _within(0, 1)),
}
LAWS = {f"{name}, {state}": (name, place) for name in SYSTEMS for place, state in enumerate("xy")}
_TIMES = np.arange(100) / 10


def friedman_split(name: str) -> Split:
    """The test rows have no noise, so the true function would score 1."""
    make, noise = FRIEDMAN[name]
    return Split(*make(_ROWS, noise=noise, random_state=0), *make(_TEST_ROWS, random_state=1))


def law_split(name: str) -> Split:
    """A state's exact rate along four trajectories, with a random quarter of the rows to test."""
    system, place = SYSTEMS[LAWS[name][0]], LAWS[name][1]
    rng = np.random.default_rng(0)
    paths = [
        solve_ivp(lambda _, at: system.rates(*at), (0, 10), start, t_eval=_TIMES, rtol=1e-9).y
        for start in system.starts(rng)
    ]
    X = rng.permutation(np.hstack(paths).T)
    y, rows = system.rates(*X.T)[place], len(X) * 3 // 4
    return Split(X[:rows], y[:rows], X[rows:], y[rows:])


def score(_: Path, method: str, name: str) -> Case:
    is_law = name in LAWS
    X, y, X_test, y_test = law_split(name) if is_law else friedman_split(name)
    model = operon(0, for_laws=True) if is_law and method == "operon" else METHODS[method](0)
    start = time.process_time()
    model.fit(X, y)
    figures = {"seconds": time.process_time() - start, **size_of(model)}
    predictions = np.nan_to_num(model.predict(X_test).astype(float))
    return {"unexplained": min(1 - r2_score(y_test, predictions), 1e9), **figures}


def _scored(results: pd.DataFrame) -> pd.DataFrame:
    results = results.reindex(columns=results.columns.union(["terms", "nodes"]))
    return results.assign(
        r2=1 - results["unexplained"],
        recovered=is_recovered(results),
        within_1e_6=is_recovered(results, 1e-6),
    )


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Friedman's tables one by one, and the laws together."""
    tables = results["name"].where(results["name"].isin(FRIEDMAN), "ODE-Strogatz").rename("tables")
    by_table = _scored(results).groupby([tables, "method"])
    return by_table.agg(
        fits=("r2", "size"),
        r2=("r2", "median"),
        least_r2=("r2", "min"),
        recovered=("recovered", "sum"),
        within_1e_6=("within_1e_6", "sum"),
        nodes=("nodes", "median"),
        seconds=("seconds", "median"),
    )


def main(options: Options) -> pd.DataFrame:
    """Friedman's tables and the ODE-Strogatz laws. Nothing may be tuned on them."""
    cases = grid(name=[*FRIEDMAN, *LAWS], method=options.methods or ("steadfit", "operon"))
    return summary(run("untuned", score, cases, options))
