"""How often intervals hold the true value, on simulated tables."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.experiments import EXPERIMENTS, Experiment
from benchmarks.repeated import random_coverage
from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor

_FITS_A_SEED = 50
# Each term of a searched sum as it is printed, with its coefficient.
_SUMS = (
    {"u": 2.0, "v": 1.2},
    {"u": 2.0, "v": 1.2, "w": 0.4},
    {"u × v": 0.5, "w": 2.0},
    {"u²": 0.3, "v": 2.0},
)
_TERMS = {"u × v": "u * v", "u²": "u ** 2"}
_THIRDS = ["low third", "middle third", "high third"]


def holds(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A missing interval is a miss."""
    return np.asarray((low <= truth) & (truth <= high))


def one_fit(make: Callable[[np.random.Generator], Experiment], rng: np.random.Generator) -> Case:
    """The share of each kind of interval that holds its truth, in one drawn table."""
    experiment = make(rng)
    model, X = experiment.fit(experiment.drawn(rng)), experiment.X
    means = experiment.means(X)
    table = model.constants_
    figures = {
        "constant": holds(table["low"], table["high"], table["name"].map(experiment.constants)),
        "band": holds(*model.predict_interval(X, 0.95, of="curve"), means),
    }
    # Where the curve is half-way up, since a plateau has no place to solve for.
    row = np.abs(means - (means.min() + means.max()) / 2).argmin()
    found = model.solve("x", means[row], X.drop(columns="x").iloc[row].to_dict())
    figures["solve"] = holds(found["low"], found["high"], X["x"].iloc[row]).any()
    if isinstance(model, FormulaRegressor):
        X, y, known = experiment.new_rows(rng)
        figures["new row"] = inside = holds(*model.predict_interval(X, 0.9, **known), y)
        figures |= zip(_THIRDS, np.array_split(inside[np.argsort(means)], 3), strict=True)
    return {name: float(np.mean(each)) for name, each in figures.items()}


def searched_sum(rng: np.random.Generator) -> Case:
    """A coefficient counts only if its term was found."""
    true, rows = _SUMS[rng.integers(len(_SUMS))], rng.choice((60, 150))
    X = pd.DataFrame(rng.uniform(0, 10, (rows, 5)), columns=list("uvwst"))
    y = sum(slope * X.eval(_TERMS.get(term, term)) for term, slope in true.items())
    model = FormulaRegressor(random_state=0).fit(X, y + 0.4 * y.std() * rng.normal(size=rows))
    table = model.constants_.set_index("printed")
    right = [x for x in model.formula_.terms if str(x) in true and model.formula_.scale == "linear"]
    found = [holds(*table.loc[x.coefficient, ["low", "high"]], true[str(x)]) for x in right]
    return {"constant": float(np.mean(found))} if found else {}


# Each row of the table: what one fit shows, and how many fits a seed has.
ROWS: dict[str, tuple[Callable[[np.random.Generator], Case], int]] = {
    **{name: (partial(one_fit, make), _FITS_A_SEED) for name, make in EXPERIMENTS.items()},
    **{
        f"random constants, {count} subjects": (partial(random_coverage, count), 30)
        for count in (6, 12, 40)
    },
    "searched sums": (searched_sum, 5),
}


def score(_: Path, seed: int, name: str) -> Case:
    (trial, fits), rng = ROWS[name], np.random.default_rng([seed, *name.encode()])
    return {"fits": fits, **pd.DataFrame([trial(rng) for _ in range(fits)]).mean().to_dict()}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    by_name = results.drop(columns="seed").groupby("name", sort=False)
    table = by_name.mean().assign(fits=by_name["fits"].sum())
    table["worst third"] = table[_THIRDS].min(axis=1)
    return table.drop(columns=_THIRDS)


def main(options: Options) -> pd.DataFrame:
    """The coverage of 95% intervals for constants, the band and `solve`, and 90% for new rows."""
    cases = grid(seed=range(options.seeds or 10), name=options.methods or ROWS)
    return summary(run("coverage", score, cases, options))
