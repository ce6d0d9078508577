"""TLGP beside the baselines of its paper."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from benchmarks.methods import size_of
from benchmarks.runner import Case, Options, grid, run
from benchmarks.significance import by_wilcoxon, by_z_test, differences
from benchmarks.suites import pair, suite
from benchmarks.tlgp_readings import READINGS, reading
from benchmarks.transfer_tasks import TASKS, Task, half_mirrored, rse
from steadfit import TLGPRegressor

METHODS = ("svr", "gp-tar", "gp-comb", "random", "informed", "mixture")
# A source that is of use throughout, one that is of none, and one that is half of each.
_READ_ON = ["friedman", "unrelated", "split"]
_OUTCOMES = {-1: "lower", 0: "similar", 1: "higher"}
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
    if method in READINGS:
        with reading(method):
            return fit("random", task, seed)
    model = TLGPRegressor(weighting="pooled" if "gp-" in method else method, random_state=seed)
    return model.fit(*task.train, source=None if method == "gp-tar" else task.source)


def _figures(method: str, task: Task, seed: int, *, is_half_spoilt: bool) -> Case:
    start = time.process_time()
    model = fit(method, task, seed)
    figures = {"seconds": time.process_time() - start, **size_of(model)}
    if is_half_spoilt and method not in {"svr", "gp-tar", "gp-comb"}:
        is_right = np.arange(len(model.source_weights_)) % 2 == 0
        figures["auc"] = roc_auc_score(is_right, model.source_weights_)
    return {"train": rse(model, *task.train), "test": rse(model, *task.test), **figures}


def score(data: Path, method: str, name: str, seed: int) -> Case:
    task = TASKS[name](data, np.random.default_rng(seed))
    return _figures(method, task, seed, is_half_spoilt=name == "split")


def summary(results: pd.DataFrame) -> pd.DataFrame:
    runs = results.groupby(["name", "method"])
    table = runs[["test", "train", "nodes", "seconds"]].median()
    table.insert(1, "deviation", runs["test"].std())
    table["auc"] = runs["auc"].mean() if "auc" in results else np.nan
    return table.assign(runs=runs.size()).reindex(list(TASKS), level=0).reindex(METHODS, level=1)


def significance(results: pd.DataFrame) -> pd.DataFrame:
    """Whether each figure of TLGP's is clearly lower or higher than a baseline's."""

    def compare(weighting: str, measure: str, baseline: str) -> pd.Series:
        test = by_z_test if baseline == "svr" else by_wilcoxon
        outcomes = differences(results, weighting, baseline, measure).groupby("name").apply(test)
        return outcomes.map(_OUTCOMES)[list(TASKS)]

    tables = {
        each: pd.DataFrame({f"{m}:_{b}": compare(each, m, b) for m, b in _COMPARISONS})
        for each in ("mixture", "informed", "random")
    }
    return pd.concat(tables, names=["weighting"])


def main(options: Options) -> pd.DataFrame:
    """TLGP under each weighting, beside SVR, GP-Tar and GP-Comb."""
    cases = grid(seed=range(options.seeds or 50), method=options.methods or METHODS, name=TASKS)
    return summary(run("tlgp", score, cases, options))


def reading_summary(results: pd.DataFrame) -> pd.DataFrame:
    """On the seeds that the readings have."""
    seeds = results.loc[results["method"].isin(READINGS), "seed"]
    runs = results[results["seed"].isin(seeds)]
    table = runs.pivot_table("test", "method", "name", "median")[_READ_ON]
    order = pd.Index(["gp-tar", "gp-comb", "random", *READINGS, "mixture"], name="method")
    return table.assign(auc_on_split=runs.groupby("method")["auc"].mean()).reindex(order)


def readings(options: Options) -> pd.DataFrame:
    """TLGP under other readings of its paper."""
    seeds, methods = range(options.seeds or 8), options.methods or READINGS
    cases = grid(seed=seeds, method=methods, name=_READ_ON)
    return reading_summary(run("tlgp", score, cases, options))


def _score_pair(data: Path, seed: int, source: str, method: str, name: str) -> Case:
    task = pair(data, name, seed)
    if source == "half mirrored":
        return _figures(method, half_mirrored(task), seed, is_half_spoilt=True)
    return _figures(method, task, seed, is_half_spoilt=False)


def pair_summary(results: pd.DataFrame) -> pd.DataFrame:
    """Means over the tables, and whether the mixture's error is lower over all paired runs."""

    def compare(source: str, method: str) -> str:
        runs = results[results["source"] == source]
        if method == "mixture" or "mixture" not in set(runs["method"]):
            return ""
        return _OUTCOMES[by_wilcoxon(differences(runs, "mixture", method, "test"))]

    keys = ["source", "method"]
    table = results.groupby([*keys, "name"])[["test", "auc"]].median().groupby(keys).mean()
    table["runs"] = results.groupby(keys).size()
    table["mixture_is"] = [compare(*key) for key in table.index]
    return table


def pairs(options: Options) -> pd.DataFrame:
    """TLGP on ten real pairs of tables, with the source as it is and with half of it spoilt."""
    cases = grid(
        seed=range(options.seeds or 10),
        source=("as it is", "half mirrored"),
        method=options.methods or ("gp-tar", "gp-comb", "mixture"),
        name=suite("pairs"),
    )
    return pair_summary(run("tlgp-pairs", _score_pair, cases, options))
