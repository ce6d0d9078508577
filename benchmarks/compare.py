"""Your estimators beside the paper's controls, on your tables, by the VR-GP paper's protocol."""

import pkgutil
import time
from argparse import ArgumentParser, Namespace
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import r2_score

import steadfit
from benchmarks.methods import METHODS, cells_as_numbers, size_of
from benchmarks.runner import Case, Options, grid, run
from benchmarks.vrgp import FEW_SEEDS, PUBLISHED, VARIANTS
from benchmarks.vrgp_tables import overview, tally
from steadfit._estimators.base import FormulaEstimator

_QUICK_METHODS = ("variance", "none")
_MOST_TEST_ROWS = 5000
_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".parquet")
_EXAMPLES = {
    "diabetes": partial(datasets.load_diabetes, return_X_y=True),
    "friedman1": partial(datasets.make_friedman1, 1000, noise=1, random_state=0),
    "friedman3": partial(datasets.make_friedman3, 1000, noise=0.1, random_state=0),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, nargs="?", help="of tables; without one, three of scikit-learn's")
    add("--estimator", action="append", default=[], metavar="MODULE:NAME", help="may be repeated")
    add("--methods", nargs="+", choices=[*VARIANTS, *METHODS], metavar="NAME", help="its rivals")
    add("--target", help="the column to predict; else `target`, or else the last")
    add("--rows", type=int, default=100, help="for training, and at most half of a table")
    add("--quick", action="store_true", help=f"{FEW_SEEDS} seeds, against variance and none")
    add("--seeds", type=int, help="30 unless quick")
    add("--results", type=Path, help="a folder in which to keep the runs, and resume from")
    add("--jobs", type=int, default=1, help="processes")


def estimator(method: str, seed: int) -> Any:
    """By its name here, or by the import path of an estimator, its class or a function for it."""
    if method in VARIANTS:
        return steadfit.VRGPRegressor(random_state=seed, **VARIANTS[method])
    if method in METHODS:
        return METHODS[method](seed)
    try:
        found = pkgutil.resolve_name(method)
    except (ImportError, AttributeError, ValueError) as error:
        raise SystemExit(f"Cannot import {method}: {error}. Is it on PYTHONPATH?") from None
    model = found() if callable(found) else clone(found, safe=False)
    if isinstance(model, BaseEstimator):
        seeds = [name for name in model.get_params() if name.endswith("random_state")]
        model.set_params(**dict.fromkeys(seeds, seed))
    return model


def table_names(folder: Path | None) -> list[str]:
    if folder is None:
        return list(_EXAMPLES)
    names = sorted(path.name for path in folder.glob("*") if path.suffix.lower() in _SUFFIXES)
    if not names:
        raise SystemExit(f"{folder} holds no table: no file ends in {', '.join(_SUFFIXES)}.")
    return names


@cache
def load(folder: Path | None, name: str, target: str | None) -> tuple[pd.DataFrame, pd.Series]:
    if folder is None:
        X, y = _EXAMPLES[name]()
        return pd.DataFrame(X).add_prefix("x"), pd.Series(y)
    table = steadfit.read_table(folder / name).frame
    target = target or ("target" if "target" in table else table.columns[-1])
    if target not in table.select_dtypes("number"):
        raise SystemExit(f"{name} has no column of numbers named {target!r}. Give --target.")
    table = table.dropna(subset=target)
    return table.drop(columns=target), table[target]


def score(target: str | None, folder: Path, seed: int, method: str, name: str, rows: int) -> Case:
    X, y = load(folder, name, target)
    order, rows = np.random.default_rng(seed).permutation(len(y)), min(rows, len(y) // 2)
    parts = {"train": order[:rows], "test": order[rows : rows + _MOST_TEST_ROWS]}
    model, known = estimator(method, seed), y.iloc[parts["train"]].to_numpy(float)
    inputs = {part: X.iloc[positions] for part, positions in parts.items()}
    if not isinstance(model, FormulaEstimator):
        encoder = cells_as_numbers().fit(inputs["train"])
        inputs = {part: encoder.transform(cells) for part, cells in inputs.items()}

    start = time.process_time()
    model.fit(inputs["train"], known)
    figures = {"seconds": time.process_time() - start, "nodes": size_of(model).get("nodes", np.nan)}
    for part, positions in parts.items():
        predictions = np.clip(model.predict(inputs[part]), known.min(), known.max())
        figures[part] = r2_score(y.iloc[positions], predictions)
    return figures


def tallies(results: pd.DataFrame, methods: list[str], measure: str) -> pd.DataFrame:
    table = pd.DataFrame("", methods[:-1], methods[1:])
    for first, second in combinations(methods, 2):
        table.loc[first, second] = tally(results, first, second, measure)
    return table


def main(asked: Namespace) -> str:
    rivals = asked.methods or (_QUICK_METHODS if asked.quick else PUBLISHED)
    methods = list(dict.fromkeys([*asked.estimator, *rivals]))
    seeds = asked.seeds or (FEW_SEEDS if asked.quick else 30)
    names = table_names(asked.folder)
    for name in names:  # a fault should show now, and not an hour in
        load(asked.folder, name, asked.target)
    cases = grid(seed=range(seeds), method=methods, name=names, rows=[asked.rows])
    with TemporaryDirectory() as scratch:
        options = Options(asked.folder, asked.results or Path(scratch), None, None, asked.jobs)
        results = run("compare", partial(score, asked.target), cases, options)
    results = results.merge(pd.DataFrame(cases))

    counts = "tables on which the row wins/ties/loses, by Wilcoxon's test at 0.05"
    sections = {
        "Mean over the tables of the median R²": overview(results, methods),
        "Median test R²": results.pivot_table("test", "name", "method", "median")[methods],
        f"Test R²: {counts}": tallies(results, methods, "test"),
        f"Training R²: {counts}": tallies(results, methods, "train"),
    }
    texts = [f"{title}\n{table.round(3).to_string(na_rep='')}" for title, table in sections.items()]
    if seeds < FEW_SEEDS:
        texts.append(f"With fewer than {FEW_SEEDS} seeds, that test can only give ties.")
    return "\n\n".join(texts)
