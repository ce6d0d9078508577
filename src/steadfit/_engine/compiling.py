"""How kernels are compiled and cached, and a clock that stops while they compile."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

Compiled = Callable[..., Any]

# Kernels never allocate: callers pass buffers. That lets us drop Numba's reference counting,
# which costs more than the arithmetic in short kernels. NumPy's error model keeps x / 0 quiet.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Compiled) -> Compiled:
    """Compile a function that Python calls, and keep the result on disk where possible."""
    # Numba's cache misses edits to a callee in another file, so the name carries all sources.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in every process instead
        compiled.enable_caching()
    return compiled


def helper(function: Compiled) -> Compiled:
    """Compile a function that only kernels call."""
    return njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


class _Stopwatch(event.Listener):
    """Adds up the time during which any thread compiles or loads a kernel."""

    def __init__(self) -> None:
        self._depth = 0
        self._since = 0.0
        self._stopped_for = 0.0

    def on_start(self, _: event.Event) -> None:
        if self._depth == 0:
            self._since = time.monotonic()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._stopped_for += time.monotonic() - self._since

    def now(self) -> float:
        """Seconds on a clock that stands still while compiling."""
        return (self._since if self._depth else time.monotonic()) - self._stopped_for


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce_once()

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _announce_once() -> None:
    logging.getLogger("steadfit").info(
        "Compiling the search for this machine. That takes up to a minute, once: "
        "later runs reuse it."
    )


_stopwatch = _Stopwatch()
event.register("numba:compiler_lock", _stopwatch)
event.register("numba:compile", _Announcer())


class Deadline:
    """A time limit in seconds, or none, that does not count compiling."""

    def __init__(self, seconds: float | None = None, spent: float = 0.0) -> None:
        self.seconds, self._start = seconds, _stopwatch.now() - spent

    def has_spent(self, share: float = 1.0) -> bool:
        return self.seconds is not None and _stopwatch.now() - self._start >= share * self.seconds

    def until(self, share: float) -> "Deadline":
        """A limit that starts now, and ends when that share of this one has gone."""
        if self.seconds is None:
            return self
        return Deadline(max(0.0, share * self.seconds - (_stopwatch.now() - self._start)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine's clock starts elsewhere."""
        return Deadline, (self.seconds, _stopwatch.now() - self._start)
