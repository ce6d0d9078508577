"""Fits that run in the background, one at a time."""

import threading
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from steadfit._errors import SteadfitError, SteadfitWarning
from steadfit._model.result import Result
from steadfit._options.table import Options
from steadfit._progress import Monitor, Progress
from steadfit._service.fitting import fit_file

# So many finished jobs are remembered, which makes going back to their choices instant.
_MOST_KEPT = 24
_FAILED = "The fit failed unexpectedly. The terminal has the details."


@dataclass
class Job:
    stage: str = "Waiting for another fit to end"
    share: float = 0.0
    best: str = ""  # the best formula so far
    stop: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)
    result: Result | None = None
    error: Exception = field(default_factory=lambda: SteadfitError(_FAILED))  # if it has no result
    was_stopped: bool = False

    def hear(self, progress: Progress) -> None:
        self.stage, self.share = progress.stage, progress.share
        self.best = progress.best or self.best


class Jobs:
    """The running and finished fits, each known by its project's id and its request."""

    def __init__(self) -> None:
        self._jobs: dict[tuple[str, str], Job] = {}
        self._lock = threading.Lock()
        self.turn = threading.Lock()  # held by the fit that is running

    def find(self, id: str, request: str) -> Job | None:
        return self._jobs.get((id, request))

    def start(
        self, id: str, request: str, table: Path, options: Options, then: Callable[[Job], None]
    ) -> Job:
        """The job for that request, which is started unless it is known. `then` hears its end."""
        with self._lock:
            if (job := self.find(id, request)) is None:
                finished = [key for key, each in self._jobs.items() if each.done.is_set()]
                for key in finished[:-_MOST_KEPT]:
                    del self._jobs[key]
                job = self._jobs[id, request] = Job()
                arguments = job, table, options, then
                threading.Thread(target=self._run, args=arguments, daemon=True).start()
            return job

    def forget(self, id: str, request: str) -> None:
        with self._lock:
            if job := self._jobs.pop((id, request), None):
                job.stop.set()

    def keep_only(self, id: str, requests: Collection[str]) -> None:
        """End the project's running jobs that no fit asks for any more."""
        for (own, request), job in list(self._jobs.items()):
            if own == id and request not in requests and not job.done.is_set():
                self.forget(id, request)

    def _run(self, job: Job, table: Path, options: Options, then: Callable[[Job], None]) -> None:
        try:
            with self.turn:
                if job.stop.is_set():
                    raise SteadfitError("The fit was stopped before it began.")
                job.stage = "Reading the table"
                job.result = _fitted(table, options, Monitor(job.hear, job.stop))
                job.was_stopped = job.stop.is_set()
            if any(each is job for each in list(self._jobs.values())):
                then(job)
        except (SteadfitError, OSError) as error:
            job.result, job.error = None, error
        finally:
            job.done.set()


def _fitted(table: Path, options: Options, monitor: Monitor) -> Result:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SteadfitWarning)
        result = fit_file(table, options, monitor, lambda _: None)
    warned = [each.message.args[0] for each in caught if isinstance(each.message, SteadfitWarning)]
    return replace(result, table_notes=list(dict.fromkeys([*result.table_notes, *warned])))
