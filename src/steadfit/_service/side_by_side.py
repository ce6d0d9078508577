"""Sharing a first run's compiling with a second process."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, Popen

from joblib import effective_n_jobs

# -P keeps the user's folder off the path, where a file might hide one of Python's modules.
_COMMAND = [sys.executable, "-P", "-m", "steadfit._engine.precompile"]


@contextmanager
def compiling_side_by_side(n_jobs: int | None) -> Iterator[None]:
    """If the engine says that it is compiling, another core starts on the later kernels.

    The two share only the cache, so a second process that fails or lags costs nothing.
    """
    with ExitStack() as stack:

        def start(_: logging.LogRecord) -> bool:
            with suppress(OSError):
                process = Popen(_COMMAND, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                stack.enter_context(process)
                stack.callback(process.terminate)
            return True

        if effective_n_jobs(n_jobs) > 1:
            logger = logging.getLogger("steadfit.compiling")
            logger.addFilter(start)
            stack.callback(logger.removeFilter, start)
        yield
