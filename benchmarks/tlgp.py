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
from benchmarks.significance import by_wilcoxon, by_z_test, differences
from benchmarks.transfer_tasks import TASKS, Task, rse
from steadfit import TLGPRegressor

METHODS = ("svr", "gp-tar", "gp-comb", "random", "informed")
_COMPARISONS = (
    *(("test", baseline) for baseline in ("svr", "gp-tar", "gp-comb")),
    ("train", "gp-tar"),
    ("nodes", "gp-tar"),
    ("nodes", "gp-comb"),
)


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
    start = time.process_time()
    model = fit(method, task, seed)
    figures = {"seconds": time.process_time() - start, **size_of(model)}
    if name == "split" and method in {"random", "informed"}:
        weights = model.source_weights_
        figures["weight_gap"] = weights[::2].mean() - weights[1::2].mean()
    return {"train": rse(model, *task.train), "test": rse(model, *task.test), **figures}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    runs = results.groupby(["name", "method"])
    table = runs[["test", "train", "nodes", "seconds", "weight_gap"]].median()
    table.insert(1, "deviation", runs["test"].std())
    return table.assign(runs=runs.size()).reindex(list(TASKS), level=0).reindex(METHODS, level=1)


def significance(results: pd.DataFrame) -> pd.DataFrame:
    """Whether each figure of TLGP's is clearly lower or higher than a baseline's."""

    def compare(start: str, measure: str, baseline: str) -> pd.Series:
        test = by_z_test if baseline == "svr" else by_wilcoxon
        outcomes = differences(results, start, baseline, measure).groupby("name").apply(test)
        return outcomes.map({-1: "lower", 0: "similar", 1: "higher"})[list(TASKS)]

    tables = {
        start: pd.DataFrame({f"{m}:_{b}": compare(start, m, b) for m, b in _COMPARISONS})
        for start in ("informed", "random")
    }
    return pd.concat(tables, names=["start"])


def main(options: Options) -> pd.DataFrame:
    """TLGP, from both starts, beside SVR, GP-Tar and GP-Comb."""
    cases = grid(seed=range(options.seeds or 50), method=options.methods or METHODS, name=TASKS)
    return summary(run("tlgp", score, cases, options))
