"""How soon the app answers, in a real browser. It needs Chromium and the extra `test`."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.runner import Case, Options, grid, run

_PASTED = {"paste 200 rows": 200, "paste 5,000 rows": 5000}
_REFIT = "refit 50 rows"
_CURVES = ("log_logistic", "saturation", "logistic", "exponential_rise", "gompertz")


def _cells(rows: int, seed: int) -> str:
    rng = np.random.default_rng(seed)
    dose = rng.uniform(0.1, 20, rows)
    table = pd.DataFrame({"dose": dose, "rate": 80 * dose / (2 + dose) + rng.normal(0, 3, rows)})
    return table.round(3).to_csv(sep="\t", index=False)


def _times(action: Callable[[], object]) -> tuple[float, float]:
    """On the clock; and on the processor, for the server and the browser's driver together."""
    start = np.array([time.perf_counter(), time.process_time()])
    action()
    return tuple([time.perf_counter(), time.process_time()] - start)


def measure(user, _: Path, task: str) -> Case:
    """From the key or the click until the new picture has loaded. Every table and fit is new."""
    times = []
    if task == _REFIT:
        user.copy(_cells(50, 0))
        user.paste()
        user.click("Pick a curve", "line")
        times = [_times(partial(user.click, f"[value={name}]")) for name in _CURVES]
    for seed in range(5) if task in _PASTED else ():
        user.copy(_cells(_PASTED[task], seed))
        times.append(_times(user.paste))
    seconds, on_processor = np.median(times, axis=0)
    return {"seconds": seconds, "server_seconds": on_processor}


def main(options: Options) -> pd.DataFrame:
    """Seconds from pasting a table to its points, and from picking a curve to its fit."""
    from werkzeug.serving import make_server

    from steadfit._app.examples import rehearse
    from steadfit._app.server import make_app
    from steadfit._app.workspace import Workspace
    from tests.app.user import User
    from tests.programs import chromium

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    rehearse()
    with TemporaryDirectory() as folder, chromium() as browser:
        server = make_server("127.0.0.1", 0, make_app(Workspace(Path(folder)), "s"), threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        user = User(browser, f"http://127.0.0.1:{server.server_port}/s/", Path(folder))
        found = run("app", partial(measure, user), grid(task=[*_PASTED, _REFIT]), options)
        server.shutdown()
    return found.set_index("task")
