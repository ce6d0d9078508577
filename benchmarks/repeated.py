"""Repeated measures: constants that vary between subjects, and plates of curves."""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor

_DECAY = {"initial": 80.0, "rate": 0.3}
_TREATMENT = 10.0  # what it adds to `initial`
_DOSES = np.geomspace(0.001, 100, 8).repeat(2)
_FLAT_SHARE, _NOISE = 0.2, 5.0


def _decays(
    subjects: int, rng: np.random.Generator, deviations: dict[str, float], rows: int = 6
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Inputs, targets and groups. The deviations are shares; every second subject is treated."""
    groups = np.arange(subjects).repeat(rows)
    X = pd.DataFrame({"x": np.tile(np.linspace(0, 8, rows), subjects), "treated": groups % 2})
    own = {name: deviations.get(name, 0) * rng.normal(size=subjects)[groups] for name in _DECAY}
    initial = _DECAY["initial"] * (1 + own["initial"]) + _TREATMENT * X["treated"]
    curve = initial * np.exp(-_DECAY["rate"] * np.exp(own["rate"]) * X["x"])
    return X, curve.to_numpy() + rng.normal(0, 3, len(X)), groups


def _decay_model(random: Any) -> FormulaRegressor:
    return FormulaRegressor(
        form="exponential(x)", by="treated", shared=["rate"], random=random, random_state=0
    )


def random_coverage(subjects: int, rng: np.random.Generator) -> Case:
    """A row of the calibration study: a decay whose height and rate vary between subjects."""
    deviations = {"initial": rng.uniform(0.1, 0.25), "rate": rng.uniform(0.1, 0.4)}
    X, y, groups = _decays(subjects, rng, deviations)
    model = _decay_model({"initial": "linear", "rate": "log"}).fit(X, y, groups=groups)
    table, (pair,) = model.constants_, model.compare("initial").itertuples()
    truth = table["name"].map(_DECAY) + _TREATMENT * (table["level"] == 1)
    typical = (_DECAY["initial"] + _TREATMENT * X["treated"]) * np.exp(-_DECAY["rate"] * X["x"])
    new = _decays(subjects, rng, deviations)[1]
    inside = pd.Series(new).between(*model.predict_interval(X, 0.9)).to_numpy()
    thirds = np.array_split(inside[np.argsort(typical)], 3)
    figures = {
        "constant": truth.between(table["low"], table["high"]),
        "treatment": pair.difference_low <= -_TREATMENT <= pair.difference_high,
        "band": typical.between(*model.predict_interval(X, 0.95, of="curve")),
        "new row": inside,
        **dict(zip(["low third", "middle third", "high third"], thirds, strict=True)),
    }
    return {name: float(np.mean(each)) for name, each in figures.items()}


def _choice(_: Path, seed: int, varying: str) -> Case:
    names, rng = varying.split(" and ") * (varying != "none"), np.random.default_rng(seed)
    X, y, groups = _decays(12, rng, {name: rng.uniform(0.15, 0.3) for name in names})
    chosen = _decay_model("auto").fit(X, y, groups=groups).random_["name"]
    return {"right": float(set(chosen) == set(names))}


def choice_summary(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby("varying", sort=False)["right"].agg(tables="size", right="mean")


def choices(options: Options) -> pd.DataFrame:
    """How often random="auto" chooses just the constants that vary, among 12 subjects."""
    kinds = ["none", "initial", "rate", "initial and rate"]
    cases = grid(seed=range(options.seeds or 15), varying=kinds)
    return choice_summary(run("random-auto", _choice, cases, options))


def many_subjects() -> Callable[[int], object]:
    """A fit of 1,000 subjects of ten rows, with two random constants, for the study of speed."""
    X, y, groups = _decays(1000, np.random.default_rng(0), {"initial": 0.2, "rate": 0.3}, 10)
    model = _decay_model({"initial": "linear", "rate": "log"})
    return lambda _: model.fit(X, y, groups=groups)


def _sigmoid(x: Any, bottom: Any, top: Any, midpoint: Any, slope: Any) -> Any:
    return bottom + (top - bottom) / (1 + (x / midpoint) ** slope)


def _careful_start(y: np.ndarray) -> dict[str, float]:
    half_way = _DOSES[np.abs(y - (y.min() + y.max()) / 2).argmin()]
    return {"bottom": y.min(), "top": y.max(), "midpoint": half_way, "slope": 1.0}


def _scipy_rss(y: np.ndarray, start: Any) -> float:
    """Infinite where the fit fails."""
    with suppress(RuntimeError):
        return float(((_sigmoid(_DOSES, *curve_fit(_sigmoid, _DOSES, y, start)[0]) - y) ** 2).sum())
    return np.inf


def _lmfit_loop(curves: np.ndarray) -> None:
    from lmfit import Model

    model = Model(_sigmoid)
    for y in curves:
        with suppress(ValueError):
            model.fit(y, x=_DOSES, **_careful_start(y))


def _cpu_time(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _plate(_: Path, levels: int) -> Case:
    rng = np.random.default_rng(levels)
    ends = (0, 20), (80, 110), (-2, 1), (0.7, 2.5)
    bottom, top, log_midpoint, slope = (rng.uniform(*each, levels) for each in ends)
    is_active = rng.random(levels) > _FLAT_SHARE
    truth = np.array([np.where(is_active, bottom, top), top, 10**log_midpoint, slope])
    curves = _sigmoid(_DOSES, *truth[..., None]) + rng.normal(0, _NOISE, (levels, len(_DOSES)))
    X = pd.DataFrame(
        {"dose": np.tile(_DOSES, levels), "well": np.arange(levels).repeat(len(_DOSES))}
    )

    def fit(rows: int | None = None) -> pd.DataFrame:
        model = FormulaRegressor(form="log_logistic(dose)", by="well", random_state=0)
        return model.fit(X[:rows], curves.ravel()[:rows]).levels_

    fit(20 * len(_DOSES))  # imports
    _lmfit_loop(curves[:0])
    seconds, table = _cpu_time(fit)
    tracemalloc.start()
    fit()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    with warnings.catch_warnings(action="ignore"):
        starts = [list(_careful_start(y).values()) for y in curves]
        loop, theirs = _cpu_time(lambda: list(map(_scipy_rss, curves, starts)))
        lmfit, _ = _cpu_time(lambda: _lmfit_loop(curves))
        best = np.array(list(map(_scipy_rss, curves[is_active], truth.T[is_active])))
    active = table[is_active]
    midpoints = pd.Series(truth[2])[is_active]
    return {
        "ms a curve": 1000 * seconds / levels,
        "times curve_fit": seconds / loop,
        "times lmfit": seconds / lmfit,
        "peak MB": megabytes,
        "fail": float(table["rss"].isna().mean()),
        "curve_fit fails": float(np.isinf(theirs).mean()),
        "reach the optimum": float((active["rss"] <= 1.001 * best).mean()),
        "midpoints covered": midpoints.between(active.midpoint_low, active.midpoint_high).mean(),
        "flat ones marked": float((table["note"][~is_active] == "flat").mean()),
    }


def plates(options: Options) -> pd.DataFrame:
    """Plates of dose-responses of 16 rows, a fifth of them flat, against loops over the curves."""
    return run("plates", _plate, grid(levels=[96, 384, 1536]), options).set_index("levels")
