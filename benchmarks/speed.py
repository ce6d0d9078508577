"""Times on one core, as multiples of E: a 200-tree ExtraTrees fit on 100 rows of 503_wind."""

import resource
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from benchmarks.methods import METHODS
from benchmarks.pmlb import split
from benchmarks.runner import Case, Options, grid, run

REPEATS = 5


def seconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_units(data: Path, action: Callable[[int], Any], repeats: int = REPEATS) -> Case:
    """Alternates the action with the unit, so that both meet the same load on the machine."""
    X, y, *_ = split(data, "503_wind", 0)
    times, units = [], []
    for seed in range(repeats):
        units.append(seconds(lambda: METHODS["extra-trees"](0).fit(X, y)))
        times.append(seconds(lambda seed=seed: action(seed)))
    return {"E": median(times) / median(units), "seconds": median(times)}


def time_fit(data: Path, method: str) -> Case:
    X, y, *_ = split(data, "503_wind", 0)
    METHODS[method](0).fit(X, y)  # compiles
    figures = in_units(data, lambda seed: METHODS[method](seed).fit(X, y))
    return figures | {"peak_MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def main(options: Options) -> pd.DataFrame:
    """Whole fits on 100 rows of 503_wind."""
    return run("speed", time_fit, grid(method=options.methods or list(METHODS)), options)
