"""What is done with no option about subjects, time, codes for "missing" and slips."""

import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import nist, pmlb, suites
from benchmarks.default_tables import KINDS, subjects
from benchmarks.laws import law_table
from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor
from steadfit._estimators.preparing import named_table, table_design
from steadfit._progress import Deadline

_TABLES, _TIMED_TABLES = 50, 10
# A formula is fitted to one of this many parts of the subjects, and tested on the others.
_PARTS = 5
_TIMED = (
    "a dozen treatments",
    "a tenfold target",
    "a form with no slip",
    "a tenfold target, with a form",
)
_SEEDS = range(4)


def taken(X: Any, y: Any, **parameters: Any) -> dict[str, Any]:
    """What the reading of the design takes, with no fit."""
    table, options = named_table(X, y, FormulaRegressor(**parameters)._options())
    design = table_design(table, options, Deadline())
    found = {
        "groups": design.groups,
        "time": None if "time" in parameters else design.time,
        "set_aside": sorted(design.set_aside),
        "codes": list(design.rows.missing_codes),
    }
    return {name: value for name, value in found.items() if value}


def _coverage(rng: np.random.Generator) -> float:
    X, y, design, _ = subjects(rng, _PARTS)
    codes = pd.factorize(X[design["groups"]])[0]
    own = codes < (codes.max() + 1) / _PARTS
    model = FormulaRegressor(effort=0.1, random_state=0).fit(X[own], y[own])
    low, high = model.predict_interval(X[~own])
    return float(np.mean((low <= y[~own]) & (y[~own] <= high)))


def _share_of_time(name: str, rng: np.random.Generator) -> float:
    X, y, _, form = KINDS[name](rng)
    start = time.process_time()
    FormulaRegressor(form=form, random_state=0).fit(X, y)
    middle = time.process_time()
    taken(X, y, form=form)
    step = time.process_time() - middle
    return step / (middle - start - step)


def score(_: Path, measure: str, name: str, seed: int) -> Case:
    rng = np.random.default_rng([seed, *name.encode()])
    if measure == "read rightly":
        X, y, design, form = KINDS[name](rng)
        return {"figure": float(taken(X, y, form=form) == design)}
    return {"figure": _share_of_time(name, rng) if measure == "time added" else _coverage(rng)}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    places = results["name"].map({name: place for place, name in enumerate(KINDS)})
    ordered = results.assign(place=places).sort_values(["measure", "place"])
    groups = ordered.groupby(["measure", "name"], sort=False)["figure"]
    return groups.agg(share="mean", tables="size")


def main(options: Options) -> pd.DataFrame:
    """Simulated tables that a default must act on, and look-alikes that it must leave alone."""
    seeds = range(options.seeds or _TABLES)
    cases = [
        *grid(measure=["read rightly"], name=KINDS, seed=seeds),
        *grid(measure=["90% intervals cover"], name=["new subjects"], seed=seeds),
        *grid(measure=["time added"], name=_TIMED, seed=seeds[:_TIMED_TABLES]),
    ]
    return summary(run("defaults", score, cases, options))


class RealTable(NamedTuple):
    X: Any
    y: Any
    test: tuple[Any, ...] = ()
    parameters: dict[str, Any] = {}  # noqa: RUF012


def _split_tables(data: Path, seed: int) -> Iterator[tuple[str, RealTable]]:
    for name in pmlb.set_names(data):
        X, y, *test = pmlb.split(data, name, seed)
        yield f"pmlb/{name}", RealTable(X, y, tuple(test))
    for kind, rows in (("tables", 100), ("tables", 30), ("counts", 200), ("yes_no", 200)):
        family = {"counts": "poisson", "yes_no": "binomial"}.get(kind, "gaussian")
        for name, entry in suites.suite(kind).items():
            X, y, X_test, y_test = suites.divided(entry, seed, rows)
            if kind == "yes_no":
                y, y_test = ((each == y.iloc[0]).astype(float) for each in (y, y_test))
            yield f"{kind}/{name}, {rows}", RealTable(X, y, (X_test, y_test), {"family": family})
    for name in suites.suite("pairs"):
        task = suites.pair(data, name, seed)
        yield f"pairs/{name}, no source", RealTable(*task.train, task.test)


def _whole_tables(data: Path) -> Iterator[tuple[str, RealTable]]:
    """Each curve twice: for a search, and with its form."""
    curves = {
        f"nist/{name}": (*nist.load_problem(data, name), problem["form"])
        for name, problem in nist.problems(data).items()
    }
    for name, entry in suites.suite("curves").items():
        X, y = suites.load_table(entry)
        curves[f"curves/{name}"] = pd.DataFrame({"x": X[entry["x"]]}), y, entry["textbook"]
    for name, entry in suites.suite("references").items():
        curves[f"references/{name}"] = *suites.load_table(entry), entry["form"]
    for name, (X, y, form) in curves.items():
        yield name, RealTable(X, y)
        yield f"{name}, form", RealTable(X, y, (), {"form": form})
    for name, entry in suites.suite("series").items():
        yield f"series/{name}", RealTable(*suites.load_table(entry), (), {"time": entry["time"]})
    for name in pd.read_csv(data / "feynman.csv")["name"]:
        X, y = law_table(data, name, np.random.default_rng(0))
        yield f"laws/{name}", RealTable(X[:200], y[:200])


@cache
def _real_tables(data: Path, seed: int) -> dict[str, RealTable]:
    return dict([*_split_tables(data, seed), *(() if seed else _whole_tables(data))])


def score_real(data: Path, seed: int, name: str) -> Case:
    X, y, test, parameters = _real_tables(data, seed)[name]
    found = taken(X, y, **parameters)
    words = [f"{key}: {len(x) if key == 'set_aside' else x}" for key, x in found.items()]
    if not (found and test):
        return {"taken": "; ".join(words)}
    model = FormulaRegressor(random_state=seed, **parameters)
    by_default = model.fit(X, y).score(*test)
    undone = model.set_params(time=False, keep_all=True).fit(X, y, groups=False).score(*test)
    return {"taken": "; ".join(words), "gain": by_default - undone}


def real_summary(results: pd.DataFrame) -> pd.DataFrame:
    results = results.reindex(columns=["name", "taken", "gain"])
    acted = results[results["taken"] != ""].groupby(["name", "taken"])
    table = acted.agg(splits=("taken", "size"), change_in_test_R2=("gain", "mean"))
    table.loc[("all others", "nothing"), "splits"] = (results["taken"] == "").sum()
    return table.astype({"splits": int})


def real(options: Options) -> pd.DataFrame:
    """The real tables on which a default acts, and what that does to the test R²."""
    cases = [
        {"seed": seed, "name": name}
        for seed in _SEEDS[: options.seeds]
        for name in _real_tables(options.data, seed)
    ]
    return real_summary(run("defaults-real", score_real, cases, options))
