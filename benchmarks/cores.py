"""What a second core gains, and whether the hot loops use a core's vector units."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numba import njit

from benchmarks.pmlb import split
from benchmarks.runner import Case, Options, grid, run
from benchmarks.speed import seconds
from steadfit import FormulaRegressor, VRGPRegressor
from steadfit._engine import compiling, lexicase, ridge, sensitivity, trees

_REPEATS = {100: 9, 1000: 3}  # by the number of rows


def score(data: Path, rows: int) -> Case:
    """Takes the three ways in turn, so that all meet the same load on the machine."""
    X, y, *_ = split(data, "503_wind", 0, rows)

    def fit(n_jobs: int, seed: int) -> None:
        FormulaRegressor(n_jobs=n_jobs, random_state=seed).fit(X, y)

    def fit_twice(seed: int) -> None:
        # With the arguments that steadfit gives it, joblib keeps the same workers.
        Parallel(2, max_nbytes=None)(delayed(fit)(1, seed) for _ in range(2))

    ways = partial(fit, 1), partial(fit, 2), fit_twice
    times = [[seconds(partial(way, seed)) for way in ways] for seed in range(_REPEATS[rows] + 1)]
    one, two, twice = np.transpose(times[1:])  # the first round starts the workers
    return {
        "seconds_on_one": np.median(one),
        "seconds_on_two": np.median(two),
        "gain": np.median(one / two),
        "gain_of_two_separate_fits": np.median(2 * one / twice),
    }


def main(options: Options) -> pd.DataFrame:
    """How many times faster the default is on two cores."""
    return run("cores", score, grid(rows=_REPEATS), options).set_index("rows")


_KERNELS = {
    "tree evaluation": trees.evaluate_into,
    "standardising": ridge.standardise,
    "ridge": ridge._fit,
    "variance": sensitivity._sum_squared_moves,
    "lexicase's medians": lexicase._prepare_cases,
}
_ARITHMETIC = r"\tv?(?:add|sub|mul|div|sqrt|min|max|fn?m(?:add|sub)\d+)"


def count_instructions(_: Path, kernel: str) -> Case:
    VRGPRegressor(generations=1).fit(np.eye(6), range(6))  # gives each kernel its signature
    cached = _KERNELS[kernel]
    signature = cached.signatures[0]
    assembly = njit(signature, **compiling._OPTIONS)(cached.py_func).inspect_asm(signature)
    return {
        kind: len(re.findall(rf"{_ARITHMETIC}{prefix}[sd]\t", assembly))
        for kind, prefix in (("vector", "p"), ("scalar", "s"))
    }


def vectors(options: Options) -> pd.DataFrame:
    """Floating-point instructions in the hot kernels, on x86."""
    return run("vectors", count_instructions, grid(kernel=_KERNELS), options).set_index("kernel")
