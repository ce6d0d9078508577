"""Forecasts of real series; and simulated ones, on which the right answer is known."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.runner import Case, Options, grid, run
from benchmarks.suites import load_table, suite
from steadfit import FormulaRegressor
from steadfit._export.text import headline


def score(data: Path, name: str) -> Case:
    """Errors on the last fifth, over that of repeating the last year."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    entry = suite("series")[name]
    X, y = load_table(entry)
    X, y, cut, period = X[[entry["time"]]], y.to_numpy(float), len(y) * 4 // 5, entry["period"]
    model = FormulaRegressor(time=entry["time"], random_state=0).fit(X[:cut], y[:cut])
    smoothing = ExponentialSmoothing(y[:cut], trend="add", seasonal="mul", seasonal_periods=period)
    forecasts = {
        "steadfit": model.predict(X[cut:]),
        "holt_winters": smoothing.fit().forecast(len(y) - cut),
    }
    naive = np.linalg.norm(np.resize(y[cut - period : cut], len(y) - cut) - y[cut:])
    errors = {method: np.linalg.norm(each - y[cut:]) / naive for method, each in forecasts.items()}
    return errors | {
        "terms": len(model.formula_.terms),
        "formula": headline(model.formula_._equation),
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    table = results.set_index("name")[["steadfit", "holt_winters", "terms"]].astype(float)
    table.loc["geometric mean"] = np.exp(np.log(table[["steadfit", "holt_winters"]]).mean())
    return table


def main(options: Options) -> pd.DataFrame:
    """The error of a forecast, over that of repeating the last year."""
    return summary(run("series", score, grid(name=suite("series")), options))


def random_walks(model: FormulaRegressor, rng: np.random.Generator) -> Case:
    walks = rng.normal(size=(150, 5)).cumsum(axis=0)
    found = model.fit(
        pd.DataFrame(walks[:, 1:], columns=list("abcd")).assign(t=range(150)), walks[:, 0]
    ).assessment_
    return {"figure": float(found.verdict == "no signal" or found.r2 < 0.1)}


def drifting_input(model: FormulaRegressor, rng: np.random.Generator) -> Case:
    X = pd.DataFrame(rng.normal(size=(150, 3)).cumsum(axis=0), columns=list("abc")).assign(
        t=range(150)
    )
    return {
        "figure": float("a" in model.fit(X, 2 * X["a"] + 2 * rng.normal(size=150)).formula_.columns)
    }


def next_period(model: FormulaRegressor, rng: np.random.Generator) -> Case:
    """Ten years of months, with noise that carries over by 0.6; the coverage in the eleventh."""
    t = np.arange(132)
    y = (
        50
        + rng.uniform(0, 0.3) * t
        + 6 * np.sin(2 * np.pi * t / 12)
        + lfilter([1], [1, -0.6], rng.normal(0, 1.5, 132))
    )
    X = pd.DataFrame({"t": t})
    low, high = model.fit(X[:120], y[:120]).predict_interval(X[120:])
    return {"figure": np.mean((low <= y[120:]) & (y[120:] <= high))}


TRIALS = {
    "random walks read as no signal": (random_walks, 10),
    "a drifting input is found": (drifting_input, 10),
    "90% intervals cover the next year": (next_period, 40),
}


def score_trial(_: Path, name: str, seed: int) -> Case:
    return TRIALS[name][0](
        FormulaRegressor(time="t", random_state=seed), np.random.default_rng(seed)
    )


def trial_summary(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby("name").agg(share=("figure", "mean"), fits=("figure", "size"))


def trials(options: Options) -> pd.DataFrame:
    """Simulated rows in time: chance drift, a true relation, and the intervals' coverage."""
    cases = [
        {"name": name, "seed": seed}
        for name, (_, seeds) in TRIALS.items()
        for seed in range(options.seeds or seeds)
    ]
    return trial_summary(run("time", score_trial, cases, options))
