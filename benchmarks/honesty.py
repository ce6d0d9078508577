"""Simulated tables on which the right answer is known."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor


def _verdict(rows: int, columns: int, law: Callable, right: str) -> Callable:
    def trial(model: FormulaRegressor, rng: Generator) -> Case:
        X = rng.normal(size=(rows, columns))
        assessment = model.fit(X, law(X.T) + rng.normal(size=rows)).assessment_
        return {"right": assessment.verdict == right, "figure": assessment.r2}

    return trial


def grouped_noise(model: FormulaRegressor, rng: Generator) -> Case:
    subjects = np.repeat(np.arange(20), 6)
    X = rng.normal(size=(20, 5))[subjects] + rng.normal(0, 0.1, (120, 5))
    y = rng.normal(size=20)[subjects] + rng.normal(0, 0.2, 120)
    r2 = model.fit(X, y, groups=subjects).assessment_.r2
    return {"right": r2 < 0.15, "figure": r2}


def typing_error(model: FormulaRegressor, rng: Generator) -> Case:
    X, row = rng.uniform(1, 5, (100, 4)), int(rng.integers(100))
    y = 10 + 3 * X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=100)
    y[row] *= 10
    assessment = model.fit(X, y).assessment_
    return {"right": assessment.suspect_rows == [row], "figure": assessment.r2}


def multiplicative_noise(model: FormulaRegressor, rng: Generator) -> Case:
    """The figure is the least coverage of 90% intervals in any third of the range."""
    X = rng.uniform(0, 3, (3150, 3))
    truth = np.exp(X[:, 0]) * (1 + X[:, 1])
    y = truth * rng.lognormal(0, 0.3, len(X))
    low, high = model.fit(X[:150], y[:150]).predict_interval(X[150:])
    covered = ((low <= y[150:]) & (y[150:] <= high))[np.argsort(truth[150:])]
    least = covered.reshape(3, -1).mean(axis=1).min()
    return {"right": bool(low.min() > 0 and least > 0.8), "figure": least}


TRIALS = {
    "noise, 10 columns": _verdict(80, 10, lambda _: 0, "no signal"),
    "noise, 500 columns": _verdict(80, 500, lambda _: 0, "no signal"),
    "straight line": _verdict(100, 5, lambda x: 10 + 2 * x[0] - x[1], "linear"),
    "interaction": _verdict(100, 5, lambda x: x[0] + 1.5 * x[1] * x[2], "formula"),
    "grouped noise": grouped_noise,
    "typing error": typing_error,
    "multiplicative noise": multiplicative_noise,
}


def score(_: Path, name: str, seed: int) -> Case:
    return TRIALS[name](FormulaRegressor(random_state=seed), np.random.default_rng(seed))


def summary(results: pd.DataFrame) -> pd.DataFrame:
    figures = {"right": ("right", "sum"), "of": ("right", "size"), "figure": ("figure", "median")}
    return results.groupby("name").agg(**figures)


def main(options: Options) -> pd.DataFrame:
    """How often the verdict, the suspect rows and the intervals are right on simulated tables."""
    return summary(
        run("honesty", score, grid(seed=range(options.seeds or 10), name=TRIALS), options)
    )
