"""Accuracy on the PMLB regression sets, by the VR-GP paper's protocol."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from benchmarks.methods import METHODS, size_of
from benchmarks.runner import Case, Options, cpu_seconds, grid, run

_MOST_ROWS, _MOST_TEST_ROWS = 20_000, 5_000


class Split(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray


def set_names(data: Path) -> list[str]:
    names = sorted(path.name.removesuffix(".tsv.gz") for path in data.glob("pmlb/*.tsv.gz"))
    if not names:
        raise SystemExit(f"There are no .tsv.gz files in {data / 'pmlb'}.")
    return names


@cache
def load_set(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "pmlb" / f"{name}.tsv.gz", sep="\t", nrows=_MOST_ROWS)


def split(data: Path, name: str, seed: int, rows: int = 100) -> Split:
    table = load_set(data, name)
    X, y = table.drop(columns="target").to_numpy(float), table["target"].to_numpy(float)
    order, rows = np.random.default_rng(seed).permutation(len(y)), min(rows, len(y) // 2)
    train, test = order[:rows], order[rows : rows + _MOST_TEST_ROWS]
    return Split(X[train], y[train], X[test], y[test])


def score(data: Path, method: str, name: str, seed: int, rows: int = 100) -> Case:
    X, y, X_test, y_test = split(data, name, seed, rows)
    start = cpu_seconds()
    model = METHODS[method](seed).fit(X, y)
    seconds = cpu_seconds() - start
    predictions = np.clip(model.predict(X_test), y.min(), y.max())
    figures = {"r2": r2_score(y_test, predictions), "seconds": seconds, **size_of(model)}
    if hasattr(model, "assessment_"):
        low, high = model.predict_interval(X_test)
        figures["coverage"] = np.mean((low <= y_test) & (y_test <= high))
        figures["overstated"] = model.assessment_.r2 - model.score(X_test, y_test)
        figures["verdict"] = model.assessment_.verdict
    return figures


def _r2(results: pd.DataFrame) -> float:
    return results.groupby("name")["r2"].median().mean()


def summary(results: pd.DataFrame) -> pd.DataFrame:
    by_method = results.groupby("method")
    table = by_method[[c for c in ("terms", "nodes", "seconds") if c in results]].median()
    table.insert(0, "r2", by_method[["name", "r2"]].apply(_r2))
    ours = results[results["method"] == "steadfit"]
    table.insert(
        1,
        "steadfit_there",
        by_method[["name", "seed"]].apply(lambda splits: _r2(ours.merge(splits))),
    )
    if "overstated" in results:
        gaps = results.assign(gap=results["overstated"].abs()).groupby("method")
        table = table.join(gaps[["overstated", "gap", "coverage"]].mean())
    return table.assign(fits=by_method.size()).sort_values("r2", ascending=False)


def main(options: Options) -> pd.DataFrame:
    """Test R² with 100 training rows: the mean over the sets of the median over the seeds."""
    methods, seeds = options.methods or list(METHODS), range(options.seeds or 4)
    cases = grid(seed=seeds, method=methods, name=set_names(options.data))
    return summary(run("pmlb", score, cases, options))


def larger(options: Options) -> pd.DataFrame:
    """The same with 1,000 training rows, on the sets of 2,000 rows or more."""
    names = [name for name in set_names(options.data) if len(load_set(options.data, name)) >= 2000]
    methods = options.methods or ("steadfit", "extra-trees", "lightgbm")
    cases = grid(method=methods, name=names, seed=range(options.seeds or 1), rows=[1000])
    return summary(run("pmlb-1000", score, cases, options))
