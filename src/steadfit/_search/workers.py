"""Running jobs on one core, on several or on a cluster, always with the same results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be found below)
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from steadfit._search.settings import Settings

_Result = TypeVar("_Result")

# A stage has about this many long jobs, and each further process would only take memory.
_MOST_WORKERS = 15

_libraries = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Threads inside the linear algebra would make results depend on the number of cores."""
    return _libraries().limit(limits=1)


def _do(job: Callable[[], _Result]) -> _Result:
    with one_thread():
        return job()


def run_jobs(jobs: Iterable[Callable[[], _Result]], settings: Settings) -> Iterator[_Result]:
    """The results, in order. Read them all before the next call, which may share the workers."""
    backend, _ = get_active_backend()
    parallel = Parallel(
        min(effective_n_jobs(settings.n_jobs), _MOST_WORKERS),
        # Much of the work holds the GIL, but processes take seconds to start.
        prefer="processes" if settings.deadline.seconds is None else "threads",
        # The multiprocessing backend gives its results only when it has them all.
        return_as="generator" if backend.supports_return_generator else "list",
        batch_size=1,
        max_nbytes=None,  # a mapped array is read-only, which would compile each kernel again
    )
    # Dask would scatter large arguments to one worker, and lose them if that worker stopped.
    return iter(parallel(delayed(partial(_do, job))() for job in jobs))
