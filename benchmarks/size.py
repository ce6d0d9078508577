"""Time and peak memory on large inputs and long runs, each in a process of its own."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.metrics import d2_log_loss_score, r2_score

from benchmarks.runner import Case, Options, grid, run
from benchmarks.speed import seconds, unit
from benchmarks.timed import peak
from benchmarks.turns import HERE, Task, in_turns, shares, three_real_columns, time_once
from steadfit import FormulaClassifier, FormulaRegressor, VRGPRegressor

_MODEL = Task(("command", "fit", "1000x13", "--target", "y", "--out", "fitted", "--force"))
_PREDICT = "predict 2,000,000 × 13"
TASKS = {
    "fit 100,000 × 20, the command": Task(("command", "fit", "100000x20", "--target", "y"), 2),
    "fit 100,000 × 20, n_jobs=2": Task(
        ("fit", "100000x20", "FormulaRegressor", '{"n_jobs": 2}', "1"), cores=2
    ),
    # The release refuses so many rows.
    _PREDICT: Task(
        ("command", "predict", "fitted/model.json", "2000000x13", "--out", "predicted.csv"),
        is_compared=False,
    ),
}


def main(options: Options) -> pd.DataFrame:
    """Time and peak memory on long tables, beside those of the checkout at --release."""
    if _PREDICT in (options.methods or TASKS):
        time_once(HERE, _MODEL, options.data)
    return shares(in_turns("size", TASKS, options))


def _test_r2(model: FormulaRegressor, columns: int) -> float:
    X, y = three_real_columns(1000, columns, seed=1)
    return r2_score(y, model.formula_.predict(X))


def _fit(rows: int, columns: int, form: str | None = None) -> Case:
    model, table = (
        FormulaRegressor(form=form, n_jobs=2, random_state=0),
        three_real_columns(rows, columns),
    )
    return {
        "seconds": seconds(lambda: model.fit(*table)),
        "r2": _test_r2(model, columns),
    }


def _classify(rows: int, columns: int) -> Case:
    """Its `r2` is the share of the test deviance explained."""
    model = FormulaClassifier(n_jobs=2, random_state=0)
    (X, y), (X_test, y_test) = (
        three_real_columns(rows, columns),
        three_real_columns(1000, columns, seed=1),
    )
    return {
        "seconds": seconds(lambda: model.fit(X, y > 2)),
        "r2": d2_log_loss_score(y_test > 2, model.predict_proba(X_test)),
    }


def _repeat(generations: int, fits: int) -> Case:
    """The growth is that after a first fit of the usual length."""
    table = three_real_columns(100, 12)
    VRGPRegressor(random_state=0).fit(*table)
    before, model = peak(), VRGPRegressor(generations=generations)
    spent = sum(seconds(lambda: model.fit(*table)) for _ in range(fits))
    return {"seconds": spent, "growth_MB": peak() - before}


def _with_time_limit(rows: int, limit: float) -> Case:
    FormulaRegressor(effort=0.05).fit(*three_real_columns(30, 12))  # loads the kernels
    model, table = FormulaRegressor(max_time=limit, random_state=0), three_real_columns(rows, 20)
    return {"seconds": seconds(lambda: model.fit(*table)), "r2": _test_r2(model, 20)}


EXTREMES = {
    "fit 10,000 × 20": partial(_fit, 10_000, 20),
    "form 100,000 × 20": partial(_fit, 100_000, 20, "a * x3 * x7 + b * abs(x11) ^ c"),
    "classifier 100,000 × 20": partial(_classify, 100_000, 20),
    "fit 200 × 2,000": partial(_fit, 200, 2000),
    "fit 2,000 × 20, max_time=3": partial(_with_time_limit, 2000, 3),
    "VR-GP, 1,000 generations": partial(_repeat, 1000, 1),
    "VR-GP, 50 fits": partial(_repeat, 20, 50),
}


def _alone(task: str) -> Case:
    figures = EXTREMES[task]() | {"peak_MB": peak()}
    get_reusable_executor(reuse=True).shutdown()  # or this process would wait for idle workers
    return figures


def score(data: Path, task: str) -> Case:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures = process.submit(_alone, task).result()
    return {"E": figures["seconds"] / unit(data), **figures}


def extremes(options: Options) -> pd.DataFrame:
    """Time and peak memory on other large tables, under a time limit, and in long runs."""
    cases = grid(task=options.methods or EXTREMES)
    return run("extremes", score, cases, options).set_index("task")
