"""Simulations from a known truth: what is said to differ from a source, and when `check` fails."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor
from steadfit._estimators.training import training_rows
from steadfit._model.equation import SCALES
from steadfit._search.candidates.direct_sum import best_sum
from steadfit._transfer.differences import differences

_OWN_ROWS, _SOURCE_ROWS, _OFFSET, _SLOPE = 25, 400, 3.0, 1.5
_NEW_TABLES = 20


def plant(
    rows: int,
    rng: np.random.Generator,
    *,
    offset: float = 0,
    slope: float = _SLOPE,
    noise: float = 1,
) -> tuple[pd.DataFrame, pd.Series]:
    """Three of five columns matter, and one of them bends."""
    X = pd.DataFrame(rng.uniform(1, 5, (rows, 5)), columns=["pressure", "feed", "speed", "a", "b"])
    mean = 20 + offset + slope * X["pressure"] + 4 * np.log(X["feed"]) - X["speed"]
    return X, mean + rng.normal(0, noise, rows)


def score_differences(_: Path, seed: int) -> Case:
    rng = np.random.default_rng(seed)
    source = training_rows(*plant(_SOURCE_ROWS, rng), None, ())
    formula = best_sum(source, SCALES)

    def found(**changes: float) -> dict[str, tuple[float, ...]]:
        own = training_rows(*plant(_OWN_ROWS, rng, **changes), None, ())
        return {each.term: each.figures for each in differences(own, source, formula) or ()}

    steeper, higher = found(offset=_OFFSET, slope=2 * _SLOPE), found(offset=_OFFSET)
    return {
        "doubled slope named": any("pressure" in term for term in steeper),
        "its interval holds the truth": _holds(steeper.get("pressure"), _SLOPE),
        "offset alone: a term named": bool(higher.keys() - {"offset"}),
        "offset alone: its interval holds the truth": _holds(higher.get("offset"), _OFFSET),
        "no difference: anything named": bool(found()),
    }


def _holds(figures: tuple[float, ...] | None, truth: float) -> bool | None:
    return None if figures is None else figures[1] <= truth <= figures[2]


def summary(results: pd.DataFrame) -> pd.DataFrame:
    figures = results.drop(columns="seed").astype(float)
    return pd.DataFrame({"share": figures.mean(), "of": figures.count()}).rename_axis("finding")


def main(options: Options) -> pd.DataFrame:
    """What is said to differ between 25 rows of one's own and a source of 400."""
    return summary(
        run("differences", score_differences, grid(seed=range(options.seeds or 200)), options)
    )


def score_check(_: Path, rows: int, seed: int) -> Case:
    rng = np.random.default_rng(seed)
    model = FormulaRegressor(effort=0.1, random_state=seed).fit(*plant(rows, rng))

    def checks(**changes: float) -> list:
        return [model.check(*plant(50, rng, **changes)) for _ in range(_NEW_TABLES)]

    unchanged = checks()
    return {
        "fails unchanged": np.mean([not each.holds for each in unchanged]),
        "names a column unchanged": np.mean([bool(each.shifted) for each in unchanged]),
        "fails at twice the noise": np.mean([not each.holds for each in checks(noise=2)]),
        "fails at an offset of 2": np.mean([not each.holds for each in checks(offset=2)]),
    }


def check_summary(results: pd.DataFrame) -> pd.DataFrame:
    by_rows = results.drop(columns="seed").groupby("rows")
    return by_rows.mean().assign(models=by_rows.size())


def check(options: Options) -> pd.DataFrame:
    """The share of new tables of 50 rows that fail `check`, for models of so many rows."""
    cases = grid(seed=range(options.seeds or 40), rows=[25, 100])
    return check_summary(run("check", score_check, cases, options))
