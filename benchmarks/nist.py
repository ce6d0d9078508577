"""NIST's 27 nonlinear regression problems, with and without their forms."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import curve_fit

from benchmarks.runner import Case, Options, grid, run
from benchmarks.speed import seconds, unit
from steadfit import FormulaRegressor

# Relative, as are the next two. Lanczos1's residual is rounding, so it needs the absolute one.
_RESIDUAL, _ROUNDING = 1e-6, 1e-20
_CONSTANTS, _ERRORS = 1e-4, 1e-2
_NEAR = 1.5
# ENSO's form has a fixed period of 12, so no constants can make up for other units.
_TIED_TO_UNITS = {"ENSO"}

Model = Callable[..., np.ndarray]  # takes the columns as one array, then each constant


@cache
def problems(data: Path) -> dict[str, dict[str, Any]]:
    return json.loads((data / "nist" / "certified.json").read_bytes())


def load_problem(data: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.read_csv(data / "nist" / f"{name}.csv")
    y = X.pop("y")
    return X, np.log(y) if problems(data)[name]["log_target"] else y


def _from_ones(method: str, model: Model, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """A peer's constants at its default settings; not numbers if it gives up."""
    import lmfit

    try:
        if method == "curve_fit":
            return curve_fit(model, x, y, np.ones(count))[0]
        start = lmfit.create_params(**{f"b{place}": 1.0 for place in range(count)})
        found = lmfit.minimize(lambda p: model(x, *p.valuesdict().values()) - y, start)
    except (RuntimeError, ValueError):
        return np.full(count, np.nan)
    return np.array(list(found.params.valuesdict().values()))


def _agreement(found: pd.DataFrame, problem: dict[str, Any]) -> Case:
    """Constants are paired by size, since terms can swap places and signs can cancel."""
    ours = found[["estimate", "error"]].astype(float).abs().to_numpy()
    certified = np.abs([problem["values"], problem["deviations"]]).T
    ours, certified = (each[np.argsort(each[:, 0])] for each in (ours, certified))
    constants, errors = (np.abs(ours / certified - 1) < [_CONSTANTS, _ERRORS]).all(axis=0)
    return {"constants_agree": bool(constants), "errors_agree": bool(constants and errors)}


@cache
def _warm_up() -> None:
    x = np.arange(1.0, 21)
    FormulaRegressor(form="a * x ^ b").fit(pd.DataFrame({"x": x}), x + np.sin(x))


def score_form(data: Path, method: str, x_times: int, name: str) -> Case:
    problem, (X, y) = problems(data)[name], load_problem(data, name)
    X = X * float(x_times)
    names = [f"b{place + 1}" for place in range(len(problem["values"]))]
    model = sympy.lambdify([sympy.symbols(list(X)), *sympy.symbols(names)], problem["form"])
    x, figures = X.to_numpy().T, {}
    if method == "steadfit":
        _warm_up()
        fitted = FormulaRegressor(form=problem["form"], variance="constant", random_state=0)
        before, spent, after = unit(data), seconds(partial(fitted.fit, X, y)), unit(data)
        found = fitted.constants_.set_index("name").loc[names]
        constants = found["estimate"].to_numpy(float)
        figures = {"E": 2 * spent / (before + after)}
        figures |= _agreement(found, problem) if x_times == 1 else {}
    else:
        constants = _from_ones(method, model, x, y.to_numpy(), len(names))
    rss = float(np.sum((model(x, *constants) - y.to_numpy()) ** 2))
    return {"reached": rss <= problem["rss"] * (1 + _RESIDUAL) + _ROUNDING, **figures}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    counts = ["problems", "reached", "constants_agree", "errors_agree"]
    table = results.assign(problems=1).reindex(columns=[*counts, "E"]).astype(float)
    groups = table.groupby([results["x_times"], results["method"]])
    times = groups["E"].agg(median_E="median", most_E="max")
    return groups[counts].sum(min_count=1).join(times)


def main(options: Options) -> pd.DataFrame:
    """NIST's problems with their forms and no starting values, beside two peers from all ones."""
    methods = options.methods or ("steadfit", "lmfit", "curve_fit")
    cases = [
        case
        for case in grid(method=methods, x_times=(1, 1000), name=problems(options.data))
        if case["x_times"] == 1 or case["name"] not in _TIED_TO_UNITS
    ]
    return summary(run("nist", score_form, cases, options))


def score_search(data: Path, seed: int, name: str) -> Case:
    X, y = load_problem(data, name)
    model = FormulaRegressor(random_state=seed).fit(X, y)
    rss, certified = float(np.sum((model.predict(X) - y) ** 2)), problems(data)[name]["rss"]
    return {
        "near": rss <= _NEAR * certified + _ROUNDING,
        "ratio": rss / certified,
        "formula": model.formula_.to_form(),
    }


def search_summary(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby("seed").agg(
        problems=("near", "size"), near=("near", "sum"), median_ratio=("ratio", "median")
    )


def search(options: Options) -> pd.DataFrame:
    """How often the default, with no form, is within 1.5 times NIST's certified residual."""
    cases = grid(seed=range(options.seeds or 1), name=problems(options.data))
    return search_summary(run("nist-search", score_search, cases, options))
