"""Times this checkout and another turn and turn about, each run in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.laws import CURVES, law_table
from benchmarks.pmlb import split
from benchmarks.runner import Case, Options, grid, run

HERE = Path(__file__).parents[1].resolve()
# Tables, bytecode and compiled kernels stay here between runs. Git ignores it.
SCRATCH = HERE / "benchmarks" / "scratch"
TURNS = 3
TIMED_CURVES = ("saturation", "decay", "logistic", "power")


@dataclass(frozen=True)
class Task:
    arguments: tuple[str, ...]  # of timed.py. A name in `TABLES` stands for its file
    cores: int = 1
    compiles: bool = False  # whether it starts with no kernel in the cache
    is_compared: bool = True  # with the other checkout
    in_release: "Task | None" = None  # what that does instead, where it lacks this


def three_real_columns(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The others are noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, columns))
    return X, X[:, 3] * X[:, 7] + 2 * np.abs(X[:, 11]) + rng.normal(0, 0.3, rows)


def _simulated(rows: int, columns: int, _: Path) -> tuple[np.ndarray, ...]:
    return tuple(part.round(4) for part in three_real_columns(rows, columns))


def _curve(name: str, seed: int, _: Path) -> tuple[np.ndarray, np.ndarray]:
    low, high, curve, _pattern = CURVES[name]
    rng = np.random.default_rng(seed)
    x = rng.uniform(low, high, 30)
    return x[:, None], curve(x) + rng.normal(0, 0.03 * curve(x).std(), len(x))


def _no_law(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """Exact rows whose law is too long to be found, so that the search runs to its end."""
    X, y = law_table(data, "I_9_18", np.random.default_rng(0))
    return X.to_numpy()[:200], y[:200]


TABLES: dict[str, Callable[[Path], tuple[np.ndarray, ...]]] = {
    "wind-100": lambda data: split(data, "503_wind", 0)[:2],
    "wind-1000": lambda data: split(data, "503_wind", 0, 1000)[:2],
    **{name: partial(_curve, name, seed) for seed, name in enumerate(TIMED_CURVES)},
    "no-law": _no_law,
    "1000x13": partial(_simulated, 1000, 12),
    "100000x20": partial(_simulated, 100_000, 19),
    "2000000x13": partial(_simulated, 2_000_000, 12),
}


def table_file(data: Path, name: str) -> str:
    if not (path := SCRATCH / f"{name}.csv").exists():
        X, y = TABLES[name](data)
        SCRATCH.mkdir(exist_ok=True)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(SCRATCH / "draft.csv", index=False)
        (SCRATCH / "draft.csv").replace(path)
    return str(path)


def time_once(checkout: Path, task: Task, data: Path) -> Case:
    """`seconds`, `cpu` seconds, `peak_MB`, and what the task `printed`. Needs Linux."""
    arguments = [table_file(data, each) if each in TABLES else each for each in task.arguments]
    cores = sorted(os.sched_getaffinity(0))[: task.cores]
    if len(cores) < task.cores:
        raise SystemExit(f"This study needs {task.cores} cores.")
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {
            "PYTHONPATH": str(checkout / "src"),
            "NUMBA_CACHE_DIR": empty if task.compiles else str(SCRATCH / "kernels"),
            # An installed package has its bytecode, and the other checkout is not ours to write in.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(SCRATCH / "bytecode"),
        }
        before, start = os.times(), time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("timed.py"), *arguments],
            cwd=SCRATCH,
            env=environment,
            preexec_fn=partial(os.sched_setaffinity, 0, cores),
            capture_output=True,
            text=True,
        )
        seconds, after = time.perf_counter() - start, os.times()
    if done.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed in {checkout}:\n{done.stderr}")
    *printed, last = done.stdout.splitlines()
    figures = json.loads(last)
    if "seconds" not in figures:
        figures |= {"seconds": seconds, "cpu": sum(after[2:4]) - sum(before[2:4])}
    return figures | {"printed": printed}


@cache
def warm_up(checkout: Path, data: Path) -> None:
    """Leaves its bytecode and kernels in the cache."""
    time_once(checkout, Task(("command", "demo")), data)


def in_turns(study: str, tasks: Mapping[str, Task], options: Options) -> pd.DataFrame:
    if options.release is None or not (options.release / "src" / "steadfit").is_dir():
        raise SystemExit("Give --release, the folder of the checkout to compare with.")
    checkouts = {"release": options.release.resolve(), "this": HERE}

    def score(data: Path, task: str, turn: int, checkout: str) -> Case:
        warm_up(checkouts[checkout], data)
        instead = tasks[task].in_release if checkout == "release" else None
        figures = time_once(checkouts[checkout], instead or tasks[task], data)
        return {name: value for name, value in figures.items() if name != "printed"}

    cases = grid(
        task=options.methods or tasks, turn=range(options.seeds or TURNS), checkout=checkouts
    )
    cases = [
        case
        for case in cases
        if tasks[case["task"]].is_compared or (case["turn"], case["checkout"]) == (0, "this")
    ]
    return run(study, score, cases, options)


def shares(results: pd.DataFrame) -> pd.DataFrame:
    """Each side's best time, and this checkout's as a share of the release's."""
    this, release = (
        results[results["checkout"] == side].groupby("task", sort=False)
        for side in ("this", "release")
    )
    table = pd.DataFrame({"seconds": this["seconds"].min()})
    table["release_seconds"] = release["seconds"].min()
    table["share"] = table["seconds"] / table["release_seconds"]
    table["share_of_CPU_time"] = this["cpu"].min() / release["cpu"].min()
    return table.assign(peak_MB=this["peak_MB"].max(), release_peak_MB=release["peak_MB"].max())
