"""What a second core gains, and whether the hot loops use a core's vector units."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
from numba import njit

from benchmarks.runner import Case, Options, grid, run
from benchmarks.turns import HERE, TURNS, Task, time_once, warm_up
from steadfit import VRGPRegressor
from steadfit._engine import compiling, lexicase, ridge, sensitivity, trees


def score(data: Path, turn: int, cores: int) -> Case:
    warm_up(HERE, data)
    figures = time_once(HERE, Task(("command", "fit", "wind-1000", "--target", "y"), cores), data)
    printed = "\n".join(figures.pop("printed")).encode()
    return figures | {"printout": hashlib.sha256(printed).hexdigest()[:8]}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    table = results.groupby("cores").agg(seconds=("seconds", "min"), CPU_seconds=("cpu", "min"))
    is_same = results["printout"] == results["printout"].iloc[0]
    return table.assign(
        gain=table["seconds"].iloc[0] / table["seconds"],
        same_printout=is_same.groupby(results["cores"]).all().map({True: "yes", False: "no"}),
    )


def main(options: Options) -> pd.DataFrame:
    """How many times faster the command fits 1,000 rows on two cores than on one."""
    cases = grid(turn=range(options.seeds or TURNS), cores=(1, 2))
    return summary(run("cores", score, cases, options))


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
    options = compiling._OPTIONS | {"pipeline_class": compiling._KernelCompiler}
    assembly = njit(signature, **options)(cached.py_func).inspect_asm(signature)
    return {
        kind: len(re.findall(rf"{_ARITHMETIC}{prefix}[sd]\t", assembly))
        for kind, prefix in (("vector", "p"), ("scalar", "s"))
    }


def vectors(options: Options) -> pd.DataFrame:
    """Floating-point instructions in the hot kernels, on x86."""
    return run("vectors", count_instructions, grid(kernel=_KERNELS), options).set_index("kernel")
