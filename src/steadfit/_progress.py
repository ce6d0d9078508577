"""How a running fit reports its progress, and how it learns that it must end."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Progress:
    stage: str
    share: float  # of all the work
    best: str | None = None  # the best formula so far, where this event brings a new one


@dataclass(frozen=True)
class Monitor:
    """Inside `with monitor.attached()`, this thread's fits call `listener` and heed `stop`."""

    listener: Callable[[Progress], None] | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    start: float = 0.0  # the part of the whole work that this monitor covers
    length: float = 1.0

    def report(self, stage: str, share: float, best: str | None = None) -> None:
        if self.listener is not None:
            self.listener(Progress(stage, self.start + share * self.length, best))

    def part(self, start: float, end: float) -> Self:
        length = self.length
        return replace(self, start=self.start + start * length, length=(end - start) * length)

    @contextmanager
    def attached(self) -> Iterator[None]:
        token = attached_monitor.set(self)
        try:
            yield
        finally:
            attached_monitor.reset(token)

    def __reduce__(self) -> tuple[Any, ...]:
        """A listener cannot follow a job to another process."""
        return Monitor, ()


attached_monitor: ContextVar[Monitor | None] = ContextVar("monitor", default=None)


class _Clock:
    """Seconds that pass, but for those in which some thread compiles one of our kernels."""

    def __init__(self) -> None:
        self._lock, self._pauses, self._paused_at, self._lost = threading.Lock(), 0, 0.0, 0.0

    def now(self) -> float:
        return (self._paused_at if self._pauses else time.monotonic()) - self._lost

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._add_pause(1)
        try:
            yield
        finally:
            self._add_pause(-1)

    def _add_pause(self, change: int) -> None:
        with self._lock:
            shown, self._paused_at = self.now(), time.monotonic()
            self._pauses, self._lost = self._pauses + change, self._paused_at - shown


CLOCK = _Clock()


class Deadline:
    """A time limit in seconds, or none. A request to stop uses up all the time at once."""

    def __init__(
        self, seconds: float | None = None, spent: float = 0.0, stop: threading.Event | None = None
    ) -> None:
        self.seconds, self._start, self._stop = seconds, CLOCK.now() - spent, stop

    def has_spent(self, share: float = 1.0) -> bool:
        if self._stop is not None and self._stop.is_set():
            return True
        return self.seconds is not None and CLOCK.now() - self._start >= share * self.seconds

    def until(self, share: float) -> "Deadline":
        """A limit that starts now, and ends when that share of this one has gone."""
        if self.seconds is None:
            return self
        left = share * self.seconds - (CLOCK.now() - self._start)
        return Deadline(max(0.0, left), stop=self._stop)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine's clock starts elsewhere."""
        return Deadline, (0.0,) if self.has_spent() else (self.seconds, CLOCK.now() - self._start)
