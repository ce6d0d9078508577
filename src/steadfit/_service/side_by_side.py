"""How the command uses further cores: for a search's jobs, or on a first run for compiling."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, Popen

from joblib import effective_n_jobs

from steadfit._options.table import Options
from steadfit._search import forking

# -P keeps the user's folder off the path, where a file might hide one of Python's modules.
_COMMAND = [sys.executable, "-P", "-m", "steadfit._engine.precompile"]


@contextmanager
def side_by_side(options: Options) -> Iterator[None]:
    """Let copies of this process share the jobs, until the engine says that it is compiling.

    Each copy would compile the same, so then a second process starts on the later kernels instead.
    The two share only the cache, so one that fails or lags costs nothing.
    """
    with ExitStack() as stack:

        def start(_: logging.LogRecord) -> bool:
            forking.forbid()
            with suppress(OSError):
                process = Popen(_COMMAND, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                stack.enter_context(process)
                stack.callback(process.terminate)
            return True

        if effective_n_jobs(options.n_jobs) > 1:
            if sys.platform == "linux" and options.scheduler is None:
                forking.ALLOWED.set()
                stack.callback(forking.forbid)
            logger = logging.getLogger("steadfit.compiling")
            logger.addFilter(start)
            stack.callback(logger.removeFilter, start)
        yield
