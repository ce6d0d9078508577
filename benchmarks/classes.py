"""Three or more classes, on real tables."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from benchmarks.families import PEERS
from benchmarks.methods import on_cells
from benchmarks.runner import Case, Options, grid, run
from benchmarks.suites import divided, suite
from steadfit import FormulaClassifier

_ROWS = 200
_LEAST_CHANCE = 0.001  # a forest can predict zero, whose deviance is infinite


def _figures(model: Any, X: Any, y: Any) -> Case:
    """On the test rows of the classes that training had."""
    known = y.isin(model.classes_).to_numpy()
    outcomes = y.to_numpy()[known, None] == model.classes_
    logs = np.log(model.predict_proba(X[known]).clip(_LEAST_CHANCE))
    share = 1 - logs[outcomes].mean() / np.log(outcomes @ outcomes.mean(axis=0)).mean()
    slope = minimize_scalar(lambda b: -log_softmax(b * logs, axis=1)[outcomes].sum(), bounds=(0, 5))
    return {"share": share, "slope": slope.x}


def _timed_fit(X: Any, y: Any, seed: int) -> tuple[FormulaClassifier, float]:
    start = time.process_time()
    return FormulaClassifier(random_state=seed).fit(X, y), time.process_time() - start


def score(data: Path, seed: int, method: str, name: str) -> Case:
    X, y, X_test, y_test = divided(suite("classes")[name], seed, _ROWS)
    if method != "steadfit":
        return _figures(on_cells(PEERS[method]("yes_no", seed)).fit(X, y), X_test, y_test)
    model, seconds = _timed_fit(X, y, seed)
    figures = _figures(model, X_test, y_test)
    if seed == 1 and len(model.classes_) == 3:  # by now every kernel has been loaded
        figures["time_over_two"] = seconds / _timed_fit(X, y == y.mode()[0], seed)[1]
    return figures | {
        "terms": len(model.formula_.terms),
        "overstated": model.assessment_.r2 - figures["share"],
        "formula": "; ".join(map(str, model.formula_.terms)),
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    medians = ["terms", "slope", "time_over_two"]
    by_method = results.reindex(columns=results.columns.union(medians)).groupby("method")
    table = by_method[medians].median().join(by_method["overstated"].mean())
    shares = results.groupby(["method", "name"])["share"].median().groupby("method").mean()
    table.insert(0, "share", shares)
    return table.assign(fits=by_method.size())


def main(options: Options) -> pd.DataFrame:
    """The share of test deviance explained for three or more classes, with 200 training rows."""
    cases = grid(
        seed=range(options.seeds or 4),
        method=options.methods or ("steadfit", *PEERS),
        name=suite("classes"),
    )
    return summary(run("classes", score, cases, options))
