"""Runs the cases of a study that its result file lacks, and adds each as it ends."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

RESULTS = Path(__file__).parent / "results"

Case = dict[str, Any]


@dataclass(frozen=True)
class Options:
    data: Path
    results: Path
    methods: list[str] | None
    seeds: int | None
    jobs: int
    release: Path | None = None  # another checkout, for the studies of time


def cpu_seconds() -> float:
    """Of this process, and of those that it has started and seen end."""
    return time.process_time() + os.times().children_user + os.times().children_system


def grid(**axes: Iterable[Any]) -> list[Case]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def read(study: str, results: Path = RESULTS) -> pd.DataFrame:
    path = results / f"{study}.jsonl"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return pd.DataFrame(map(json.loads, lines))


def _measure(work: Callable[..., Case], data: Path, case: Case) -> Case:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figures = work(data, **case)
    return case | {name: _short(value) for name, value in figures.items()}


def _short(value: Any) -> Any:
    if isinstance(value, list):
        return [_short(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value


def run(study: str, work: Callable[..., Case], cases: list[Case], options: Options) -> pd.DataFrame:
    """`work(data, **case)` gives a case's figures. Returns all that the result file holds."""
    earlier = read(study, options.results)
    done = set() if earlier.empty else set(earlier[list(cases[0])].itertuples(index=False))
    waiting = [case for case in cases if tuple(case.values()) not in done]
    options.results.mkdir(parents=True, exist_ok=True)
    parallel = Parallel(options.jobs, return_as="generator_unordered", batch_size=1)
    rows = parallel(delayed(_measure)(work, options.data, case) for case in waiting)
    for count, row in enumerate(rows, 1):
        with (options.results / f"{study}.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(row, separators=(",", ":"), ensure_ascii=False), file=file)
        if sys.stderr.isatty():
            print(f"\r{study}: {count} of {len(waiting)}", end="", file=sys.stderr)
    return read(study, options.results)
