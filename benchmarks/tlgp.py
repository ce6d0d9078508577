"""TLGP beside the baselines of its paper."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from benchmarks.methods import size_of
from benchmarks.runner import Case, Options, grid, run
from benchmarks.transfer_tasks import TASKS, Task, rse
from steadfit import TLGPRegressor

METHODS = ("svr", "gp-tar", "gp-comb", "random", "informed")


def fit(method: str, task: Task, seed: int) -> Any:
    if method == "svr":
        text = OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number")
        encoder = make_column_transformer(text, remainder="passthrough")
        model = make_pipeline(FunctionTransformer(pd.DataFrame), encoder, StandardScaler(), SVR())
        X = pd.concat([pd.DataFrame(task.source[0]), pd.DataFrame(task.train[0])])
        return model.fit(X, np.concatenate([task.source[1], task.train[1]]))
    model = TLGPRegressor(weighting="pooled" if "gp-" in method else method, random_state=seed)
    return model.fit(*task.train, source=None if method == "gp-tar" else task.source)


def score(data: Path, method: str, name: str, seed: int) -> Case:
    task = TASKS[name](data, np.random.default_rng(seed))
    start = time.perf_counter()
    model = fit(method, task, seed)
    figures = {"seconds": time.perf_counter() - start, **size_of(model)}
    if name == "split" and method in {"random", "informed"}:
        weights = model.source_weights_
        figures["weight_gap"] = weights[::2].mean() - weights[1::2].mean()
    return {"train": rse(model, *task.train), "test": rse(model, *task.test), **figures}


def main(options: Options) -> pd.DataFrame:
    """Median test RSE of TLGP, from both starts, beside SVR, GP-Tar and GP-Comb."""
    cases = grid(seed=range(options.seeds or 50), method=options.methods or METHODS, name=TASKS)
    return run("tlgp", score, cases, options).pivot_table("test", "method", "name", "median")
