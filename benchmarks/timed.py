"""One timed task, as a program. Any release of steadfit may be on its path, so it imports only
public names, and nothing from this folder. The last line that it prints has its figures."""

import json
import resource
import runpy
import sys
import time
from collections.abc import Callable
from multiprocessing import active_children, current_process
from pathlib import Path
from typing import Any


def peak() -> float:
    """In MB: the sum of the peaks of this process, its workers, and the largest of its children
    that have ended. What a forked child shares with it counts twice. Needs Linux."""
    processes = current_process(), *active_children()
    reports = (Path(f"/proc/{each.pid}/status").read_text() for each in processes)
    running = sum(int(report.split("VmHWM:")[1].split()[0]) for report in reports)
    return (running + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024


def _times(action: Callable[[], Any]) -> dict[str, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    action()
    return {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu_start}


def command(*arguments: str) -> dict[str, float]:
    """Its time is that of the whole process, which only the caller can take."""
    sys.argv = ["steadfit", *arguments]
    try:
        runpy.run_module("steadfit", run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise
    return {}


def fit(table: str, estimator: str, parameters: str, seeds: str) -> dict[str, float]:
    """The mean over so many seeds, after a small fit that loads the kernels."""
    import pandas as pd

    import steadfit

    X = pd.read_csv(table)
    y, make, count = X.pop("y"), getattr(steadfit, estimator), int(seeds)
    steadfit.FormulaRegressor(effort=0.05, random_state=0).fit(X.iloc[:20, :3], y[:20])
    models = [make(random_state=seed, **json.loads(parameters)) for seed in range(count)]
    times = _times(lambda: [model.fit(X, y) for model in models])
    if models[0].get_params().get("n_jobs"):
        del times["cpu"]  # it lacks that of the workers
    return {name: value / count for name, value in times.items()}


def read(table: str, small_table: str) -> dict[str, float]:
    from steadfit import read_table

    read_table(small_table)  # for the imports
    return _times(lambda: read_table(table))


if __name__ == "__main__":
    task = {"command": command, "fit": fit, "read": read}[sys.argv[1]]
    print(json.dumps(task(*sys.argv[2:]) | {"peak_MB": peak()}))
