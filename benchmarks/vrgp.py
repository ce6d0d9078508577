"""The VR-GP paper's experiment: every control, on every PMLB set, at the paper's settings."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

from benchmarks.pmlb import set_names, split
from benchmarks.runner import Case, Options, grid, run
from benchmarks.suites import divided, suite
from steadfit import Formula, VRGPRegressor

# In the order of the paper's tables.
PUBLISHED = ("variance", "parsimony", "rademacher", "grand", "iodc", "tikhonov", "wcrv", "none")
FURTHER = ("ground_truth", "surrogate")
CONTROLS = (*PUBLISHED, *FURTHER)

# The sets whose curves the paper draws, and the generations at which we score them.
CURVE_SETS = ("195_auto_price", "201_pol", "230_machine_cpu", "294_satellite_image")
CURVE_GENERATIONS = (1, 5, 10, 20, 40, 70, 100, 150, 200)

VARIANTS: dict[str, dict[str, Any]] = {
    **{control: {"control": control} for control in CONTROLS},
    "auto": {"noise": "auto", "generations": "auto"},
    "fresh_noise": {"fresh_noise": True},
    "noise_0.1": {"noise": 0.1},
    "noise_1.0": {"noise": 1.0},
}
NOISE_VARIANTS = ("fresh_noise", "noise_0.1", "noise_1.0")
# The fewest with which Wilcoxon's test can reach 0.05.
FEW_SEEDS = 6
_DEFINED = {
    "tanh": "f(a) = tanh(a)",
    "aq": "f(a, b) = a / sqrt(1 + b^2)",
    "soft_log": "f(a) = log(sqrt(1 + a^2))",
}


def _fitted(method: str, seed: int, X: Any, y: Any, X_test: Any, y_test: Any) -> tuple[Any, Case]:
    start = time.process_time()
    model = VRGPRegressor(random_state=seed, **VARIANTS[method]).fit(X, y)
    figures: Case = {"seconds": time.process_time() - start, "nodes": model.formula_.n_nodes}
    return model, figures | {"train": model.score(X, y), "test": model.score(X_test, y_test)}


def score(data: Path, method: str, name: str, seed: int) -> Case:
    X, y, X_test, y_test = split(data, name, seed)
    model, figures = _fitted(method, seed, X, y, X_test, y_test)
    parts = {"train": (X, y), "test": (X_test, y_test)}
    if name in CURVE_SETS and method in PUBLISHED:
        record = model._record  # history_ would write out every generation's formula
        models = [record.history[g - 1][0] for g in CURVE_GENERATIONS]
        formulas = [Formula(record.equation(each)) for each in models]
        for part, (rows, target) in parts.items():
            figures[f"{part}_curve"] = [r2_score(target, each.predict(rows)) for each in formulas]
    return figures


def _medians(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby("method")[["train", "test", "nodes", "seconds"]].median()


def main(options: Options) -> pd.DataFrame:
    """VR-GP under each of its controls, and with automatic noise and generations."""
    seeds, methods = range(options.seeds or 30), options.methods or (*CONTROLS, "auto")
    cases = grid(seed=seeds, method=methods, name=set_names(options.data))
    return _medians(run("vrgp", score, cases, options))


def noise(options: Options) -> pd.DataFrame:
    """VR-GP with fresh noise, and with less and more of it, on every fourth set."""
    seeds, methods = range(options.seeds or FEW_SEEDS), ("variance", *NOISE_VARIANTS)
    cases = grid(seed=seeds, method=options.methods or methods, name=set_names(options.data)[::4])
    return _medians(run("vrgp", score, cases, options))


def _score_automatic(data: Path, seed: int, tables: str, name: str, method: str) -> Case:
    if tables == "pmlb":
        return score(data, method, name, seed)
    return _fitted(method, seed, *divided(suite(tables)[name], seed, 100))[1]


def automatic(options: Options) -> pd.DataFrame:
    """Automatic noise and generations beside the paper's: on real tables, and for the time."""
    methods, names = options.methods or ("auto", "variance"), suite("tables")
    cases = grid(seed=range(options.seeds or 4), tables=["tables"], name=names, method=methods)
    cases += grid(seed=[0, 1], tables=["pmlb"], name=set_names(options.data), method=methods)
    return _medians(run("vrgp-auto", _score_automatic, cases, options))


def _score_definition(_: Path, rows: int, function: str) -> Case:
    X, y = make_friedman1(rows, noise=1, random_state=0)

    def seconds(text: str, seed: int) -> float:
        model = VRGPRegressor(functions=["add", "mul", text], generations=30, random_state=seed)
        start = time.process_time()
        model.fit(X, y)
        return time.process_time() - start

    times = [[seconds(text, seed) for text in (_DEFINED[function], function)] for seed in range(5)]
    return {"defined_over_built_in": float(np.median([first / second for first, second in times]))}


def definitions(options: Options) -> pd.DataFrame:
    """The time of a fit with a function that is defined, over that with the same one built in."""
    cases = grid(rows=(100, 2000), function=_DEFINED)
    return definition_summary(run("definitions", _score_definition, cases, options))


def definition_summary(results: pd.DataFrame) -> pd.DataFrame:
    table = results.pivot_table("defined_over_built_in", "function", "rows")
    return table.rename(index=_DEFINED, columns="{:,} rows".format)
