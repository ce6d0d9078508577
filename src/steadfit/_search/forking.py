"""Sharing jobs with copies of this process, which start at once and need nothing sent to them.

A fork is unsafe beside other people's threads, so only the command allows it, and only on Linux.
"""

import logging
import mmap
import multiprocessing
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain, islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

_Result = TypeVar("_Result")

ALLOWED = threading.Event()
_NAME = "steadfit copy"


def forbid() -> None:
    """Make no more copies, and end those at work. Their jobs are then done here."""
    ALLOWED.clear()
    for child in multiprocessing.active_children():
        if child.name == _NAME:
            child.kill()


class _Turns:
    """How many jobs the processes have begun. If two read it at once, both do the one job."""

    def __init__(self) -> None:
        self._begun = memoryview(mmap.mmap(-1, 8)).cast("q")

    def take(self, place: int) -> bool:
        if is_free := place >= self._begun[0]:
            self._begun[0] = place + 1
        return is_free


def forked(
    jobs: Iterable[Callable[[], _Result]], processes: int, stop: threading.Event
) -> Iterator[_Result]:
    """Do the jobs in so many processes, of which this is one, and yield their results in order.

    Each process goes through all the jobs, and does those that no other has begun. Whatever a copy
    leaves undone, because it failed or the fit was stopped, is done here.
    """
    rest = iter(jobs)
    first = list(islice(rest, processes))
    jobs, turns = chain(first, rest), _Turns()
    owed: dict[int, Callable[[], _Result]] = {}
    results: dict[int, _Result] = {}
    with ExitStack() as stack:
        pipes = [_fork(jobs, turns, stack) for _ in first[1:]]
        for place, job in enumerate(jobs):
            owed[place] = job
            if turns.take(place):
                results[place] = job()
            results |= _received(pipes, seconds=0)
            while (oldest := next(iter(owed), None)) in results:
                del owed[oldest]
                yield results.pop(oldest)
        for place, job in owed.items():
            while place not in results and pipes and not stop.is_set():
                results |= _received(pipes, seconds=0.1)
            yield results.pop(place) if place in results else job()


def _fork(jobs: Iterable[Callable[[], Any]], turns: _Turns, stack: ExitStack) -> Connection:
    """Start a copy that ends with the `stack`, and return the pipe for its results."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    stack.enter_context(reader)

    def work() -> None:
        reader.close()  # or it would wait for ever to send, if the first process were killed
        _work(jobs, turns, writer)

    copy = multiprocessing.get_context("fork").Process(target=work, name=_NAME)
    with writer, suppress(OSError):  # with no room for a copy, the pipe just closes
        copy.start()
        stack.callback(copy.kill)
    return reader


def _work(jobs: Iterable[Callable[[], Any]], turns: _Turns, pipe: Connection) -> None:
    """A copy says nothing, and sends from a thread, since the first process may be busy."""
    logging.disable()
    warnings.simplefilter("ignore")
    with suppress(BaseException), ThreadPoolExecutor(1) as sender:
        for place, job in enumerate(jobs):
            if turns.take(place):
                sender.submit(pipe.send, (place, job()))


def _received(pipes: list[Connection], seconds: float) -> dict[int, Any]:
    """The results that have come, by their jobs' places. Pipes that have closed are dropped."""
    found: list[tuple[int, Any]] = []
    while ready := wait(pipes, 0 if found else seconds):
        for pipe in (each for each in pipes.copy() if each in ready):
            try:
                found.append(pipe.recv())
            except (EOFError, OSError):
                pipes.remove(pipe)
                seconds = 0
    return dict(found)
