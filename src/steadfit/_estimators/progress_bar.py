"""What a user who watches a fit gets: a bar, the best formula so far, and Ctrl-C to keep it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from steadfit._progress import Monitor, Progress, attached_monitor

_STOPPING = "Stopping; Ctrl-C again aborts"
_STOPPED = (
    "Stopped early by Ctrl-C, with the best formula so far. A whole fit may find a better one."
)


@contextmanager
def monitored(*, verbose: bool, stoppable: bool = False) -> Iterator[Monitor]:
    """The monitor that the caller has attached, or else a new one.

    With `verbose` it has a bar on standard error. With that or `stoppable`, Ctrl-C sets its `stop`.
    """
    if (attached := attached_monitor.get()) is not None or not (verbose or stoppable):
        yield attached or Monitor()
        return
    stop = threading.Event()
    with ExitStack() as stack:
        stack.enter_context(_set_by_ctrl_c(stop))
        yield Monitor(stack.enter_context(_bar(stop)) if verbose else None, stop)
    if stop.is_set():
        print(_STOPPED, file=sys.stderr)


@contextmanager
def _set_by_ctrl_c(stop: threading.Event) -> Iterator[None]:
    """Let the first Ctrl-C stop the fit, and a second raise as usual.

    Nothing is changed in a program that handles or ignores the signal itself.
    """
    usual = signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def on_first(*_: Any) -> None:
        signal.signal(signal.SIGINT, usual)
        stop.set()

    signal.signal(signal.SIGINT, on_first)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


@contextmanager
def _bar(stop: threading.Event) -> Iterator[Callable[[Progress], None]]:
    from rich import console, live, progress, text

    terminal, stage, best = console.Console(stderr=True), "Starting", ""
    is_live = terminal.is_terminal or terminal.is_jupyter
    parts = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    bar = progress.Progress("{task.description}", *parts, console=terminal)
    task = bar.add_task(stage, total=1.0)

    def picture() -> console.Group:
        """Drawn on a timer, so it answers Ctrl-C even while a long job sends no news."""
        bar.update(task, description=_STOPPING if stop.is_set() else stage)
        return console.Group(bar, *[text.Text(best)] * bool(is_live and best))

    def hear(now: Progress) -> None:
        nonlocal stage, best
        stage = now.stage
        bar.update(task, completed=now.share)
        if now.best is not None and (line := f"Best so far: {now.best}") != best:
            best = line
            if not is_live:
                terminal.print(text.Text(line), soft_wrap=True)

    with live.Live(
        get_renderable=picture,
        console=terminal,
        transient=terminal.is_terminal,
        redirect_stdout=False,
    ):
        yield hear
