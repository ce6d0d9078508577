"""Running jobs on one core, on several or on a cluster, always with the same results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be found below)
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from steadfit._discovery.brief import Brief

_Result = TypeVar("_Result")

# A stage has about this many long jobs, and each further process would only take memory.
_MOST_WORKERS = 15

_libraries = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Threads inside the linear algebra would make results depend on the number of cores."""
    return _libraries().limit(limits=1)


def _do(work: Callable[..., _Result], job: tuple[Any, ...]) -> _Result:
    with one_thread():
        return work(*job)


def run(
    work: Callable[..., _Result], jobs: Iterable[tuple[Any, ...]], brief: Brief
) -> Iterator[_Result]:
    """The results, in order. Reads `jobs` as it goes.

    Workers start at once, so a caller that reads late keeps them busy between its other stages.
    """
    parallel = Parallel(
        min(effective_n_jobs(brief.n_jobs), _MOST_WORKERS),
        # Much of the work holds the GIL, but processes take seconds to start.
        prefer="processes" if brief.deadline.seconds is None else "threads",
        return_as="generator",
        batch_size=1,
        max_nbytes=None,  # a mapped array is read-only, which would compile each kernel again
    )
    # Dask would scatter large arguments to one worker, and lose them if that worker stopped.
    return parallel(delayed(partial(_do, work, job))() for job in jobs)
