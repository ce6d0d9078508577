"""Watching a fit, and stopping it as a terminal does."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, load
from steadfit._estimators.progress_bar import monitored
from steadfit._progress import Monitor


@pytest.fixture(autouse=True)
def heeding_ctrl_c():
    """A background job is told to ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 30)
    return pd.DataFrame({"x": x, "z": rng.random(30), "y": 2 * x + rng.normal(0, 0.1, 30)})


def press_at_first_news(monkeypatch, times=1):
    report, presses = Monitor.report, [signal.SIGINT] * times

    def pressing(*arguments):
        while presses:
            signal.raise_signal(presses.pop())
        report(*arguments)

    monkeypatch.setattr(Monitor, "report", pressing)


def fit(table, **parameters):
    model = FormulaRegressor(effort=0.05, random_state=0, **parameters)
    return model.fit(table[["x", "z"]], table["y"])


def test_a_watched_fit_shows_its_best_formula_and_ctrl_c_keeps_it(table, monkeypatch, capsys):
    press_at_first_news(monkeypatch)
    assert fit(table, verbose=True).assessment_.r2 > 0.9
    errors = capsys.readouterr().err
    assert "Best so far: y = " in errors
    assert "Stopped early" in errors
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(("verbose", "presses"), [(True, 2), (False, 1)])
def test_a_second_ctrl_c_aborts_and_so_does_the_first_if_unwatched(
    table, monkeypatch, verbose, presses
):
    press_at_first_news(monkeypatch, presses)
    with pytest.raises(KeyboardInterrupt):
        fit(table, verbose=verbose)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_terminal_shows_the_formula_as_it_is_written(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with monitored(verbose=True) as monitor:
        monitor.report("Searching", 0.5, "y = 2 × `mass [/kg]`")
    errors = capsys.readouterr().err
    assert "Best so far: y = 2 × `mass [/kg]`" in errors
    assert "Stopped early" not in errors


def test_a_programs_own_handler_is_left_alone():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with monitored(verbose=True):
        assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN


@pytest.mark.parametrize("method", ["formula", "vrgp"])
def test_the_command_prints_and_writes_what_it_had(command, table, tmp_path, monkeypatch, method):
    table.to_csv(tmp_path / "table.csv", index=False)
    press_at_first_news(monkeypatch)
    status, output, errors = command(
        "fit", tmp_path / "table.csv", "--target", "y", "--method", method, "--out", tmp_path
    )
    assert (status, "Stopped early" in errors) == (0, True)
    assert str(load(tmp_path / "model.json").formula_) in output
    assert ("On rows it had not seen" in output) == (method == "formula")


def square_or_press(number, parent):
    """In a worker, job 2 presses Ctrl-C, and would then wait for ever."""
    if number == 2 and os.getpid() != parent:
        os.killpg(parent, signal.SIGINT)
        signal.pause()
    return number**2


def run_in_workers():
    from steadfit._search.settings import Settings
    from steadfit._search.workers import run_jobs

    with monitored(verbose=True) as monitor:
        settings = Settings(n_jobs=2, monitor=monitor)
        for _ in range(2):
            jobs = (partial(square_or_press, number, os.getpid()) for number in range(9))
            print(*run_jobs(jobs, settings))


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs process groups")
def test_jobs_are_finished_when_worker_processes_get_the_signal_too():
    ended = subprocess.run(
        [sys.executable, "-c", f"from {__name__} import run_in_workers; run_in_workers()"],
        cwd=Path(__file__).parents[2],
        start_new_session=True,  # so that the signal reaches it and its workers, and no others
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert ended.stdout == "0 1 4 9 16 25 36 49 64\n" * 2
    assert "Stopped early" in ended.stderr
