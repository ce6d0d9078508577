"""Time and peak memory on large inputs and long runs, each in a process of its own."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import active_children, current_process, get_context
from pathlib import Path

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.metrics import d2_log_loss_score, r2_score

from benchmarks.runner import Case, Options, grid, run
from benchmarks.speed import seconds, unit
from steadfit import FormulaClassifier, FormulaRegressor, VRGPRegressor, read_table


def _peak() -> float:
    """In MB: the sum of the peaks of this process and its workers. Needs Linux."""
    processes = current_process(), *active_children()
    reports = (Path(f"/proc/{each.pid}/status").read_text() for each in processes)
    return sum(int(report.split("VmHWM:")[1].split()[0]) for report in reports) / 1024


def _table(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Three real columns among noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, columns))
    return X, X[:, 3] * X[:, 7] + 2 * np.abs(X[:, 11]) + rng.normal(0, 0.3, rows)


def _test_r2(model: FormulaRegressor, columns: int) -> float:
    X, y = _table(1000, columns, seed=1)
    return r2_score(y, model.formula_.predict(X))


def _fit(rows: int, columns: int, form: str | None = None) -> Case:
    model, table = FormulaRegressor(form=form, n_jobs=2, random_state=0), _table(rows, columns)
    return {
        "seconds": seconds(lambda: model.fit(*table)),
        "r2": _test_r2(model, columns),
    }


def _classify(rows: int, columns: int) -> Case:
    """Its `r2` is the share of the test deviance explained."""
    model = FormulaClassifier(n_jobs=2, random_state=0)
    (X, y), (X_test, y_test) = _table(rows, columns), _table(1000, columns, seed=1)
    return {
        "seconds": seconds(lambda: model.fit(X, y > 2)),
        "r2": d2_log_loss_score(y_test > 2, model.predict_proba(X_test)),
    }


def _read(rows: int) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame(_table(rows, 12)[0].round(4)).add_prefix("x").assign(site="hill").to_csv(
            path, index=False
        )
        before = _peak()
        return {"seconds": seconds(lambda: read_table(path)), "growth_MB": _peak() - before}


def _repeat(generations: int, fits: int) -> Case:
    """The growth is that after a first fit of the usual length."""
    table = _table(100, 12)
    VRGPRegressor(random_state=0).fit(*table)
    before, model = _peak(), VRGPRegressor(generations=generations)
    spent = sum(seconds(lambda: model.fit(*table)) for _ in range(fits))
    return {"seconds": spent, "growth_MB": _peak() - before}


def _with_time_limit(rows: int, limit: float) -> Case:
    FormulaRegressor(effort=0.05).fit(*_table(30, 12))  # loads the kernels
    model, table = FormulaRegressor(max_time=limit, random_state=0), _table(rows, 20)
    return {"seconds": seconds(lambda: model.fit(*table)), "r2": _test_r2(model, 20)}


TASKS = {
    "fit 10,000 × 20": partial(_fit, 10_000, 20),
    "fit 100,000 × 20": partial(_fit, 100_000, 20),
    "form 100,000 × 20": partial(_fit, 100_000, 20, "a * x3 * x7 + b * abs(x11) ^ c"),
    "classifier 100,000 × 20": partial(_classify, 100_000, 20),
    "fit 200 × 2,000": partial(_fit, 200, 2000),
    "fit 2,000 × 20, max_time=3": partial(_with_time_limit, 2000, 3),
    "read 10,000 rows": partial(_read, 10_000),
    "read 100,000 rows": partial(_read, 100_000),
    "VR-GP, 1,000 generations": partial(_repeat, 1000, 1),
    "VR-GP, 50 fits": partial(_repeat, 20, 50),
}


def _alone(task: str) -> Case:
    figures = TASKS[task]() | {"peak_MB": _peak()}
    get_reusable_executor(reuse=True).shutdown()  # or this process would wait for idle workers
    return figures


def score(data: Path, task: str) -> Case:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures = process.submit(_alone, task).result()
    return {"E": figures["seconds"] / unit(data), **figures}


def main(options: Options) -> pd.DataFrame:
    """Time and peak memory on large tables, large files and long runs."""
    return run("size", score, grid(task=options.methods or TASKS), options).set_index("task")
