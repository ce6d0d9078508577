"""The progress bar that `verbose=True` shows on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from steadfit._progress import Monitor, attached_monitor


@contextmanager
def monitored(*, verbose: bool) -> Iterator[Monitor]:
    """The monitor that the caller has attached; or else a new one, with a bar if `verbose`."""
    if (attached := attached_monitor.get()) is not None or not verbose:
        yield attached or Monitor()
        return
    from rich import console, progress

    terminal = console.Console(stderr=True)
    parts = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        "{task.description}",
        *parts,
        console=terminal,
        transient=terminal.is_terminal,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Starting", total=1.0)
        yield Monitor(lambda now: bar.update(task, description=now.stage, completed=now.share))
