"""Running jobs on one core, on several or on a cluster, always with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be found below)
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from steadfit._search import forking
from steadfit._search.settings import Settings

_Result = TypeVar("_Result")

# A stage has about this many long jobs, and each further process would only take memory.
_MOST_WORKERS = 15

_libraries = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Hold the linear algebra to one thread, or results would depend on the number of cores."""
    return _libraries().limit(limits=1)


def _workers(settings: Settings) -> int:
    return min(int(effective_n_jobs(settings.n_jobs)), _MOST_WORKERS)


def _do(job: Callable[[], _Result]) -> _Result:
    with one_thread():
        return job()


def run_jobs(jobs: Iterable[Callable[[], _Result]], settings: Settings) -> Iterator[_Result]:
    """Run the jobs on the workers, and yield their results in order.

    Read them all before the next call, which may share the workers.
    """
    if forking.ALLOWED.is_set() and settings.deadline.seconds is None:
        return forking.forked(jobs, _workers(settings), settings.monitor.stop)
    waiting, unanswered = iter(jobs), deque[Callable[[], _Result]]()

    def sent() -> Iterator[Callable[[], _Result]]:
        for job in waiting:
            unanswered.append(job)
            yield job

    results: Iterator[_Result] = iter(())
    with _outliving_workers(settings):
        results = _start(sent(), settings)

    def answers() -> Iterator[_Result]:
        with _outliving_workers(settings):
            for result in results:
                unanswered.popleft()
                yield result
        if settings.monitor.stop.is_set():
            yield from _start(chain(unanswered, waiting), settings)

    return answers()


@contextmanager
def _outliving_workers(settings: Settings) -> Iterator[None]:
    """Swallow the errors of worker processes that a Ctrl-C has ended, if the fit is stopping."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        # A worker's error has its traceback as a cause, which a second Ctrl-C here has not.
        is_from_worker = error.__cause__ is not None or isinstance(error, BrokenExecutor)
        if not (is_from_worker and settings.monitor.stop.is_set()):
            raise


def _start(jobs: Iterable[Callable[[], _Result]], settings: Settings) -> Iterator[_Result]:
    backend, _ = get_active_backend()
    is_stopping = settings.monitor.stop.is_set()
    parallel = Parallel(
        _workers(settings),
        # Much of the work holds the GIL, but processes take seconds to start.
        prefer="processes" if settings.deadline.seconds is None and not is_stopping else "threads",
        require="sharedmem" if is_stopping else None,
        # The multiprocessing backend gives its results only when it has them all.
        return_as="generator" if backend.supports_return_generator else "list",
        batch_size=1,
        max_nbytes=None,  # a mapped array is read-only, which would compile each kernel again
    )
    # Dask would scatter large arguments to one worker, and lose them if that worker stopped.
    return iter(parallel(delayed(partial(_do, job))() for job in jobs))
