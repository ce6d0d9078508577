"""What one run of the app shares among its requests."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from steadfit._app.jobs import Jobs
from steadfit._app.store import Store

_Value = TypeVar("_Value")
_MOST_REMEMBERED = 100


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.store, self.jobs = Store(folder), Jobs()
        # By browser tab, the number of its last change that was made.
        self.last_changes: dict[str, int] = {}
        self._remembered: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def remembered(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """What `make` gives, unless it gave that lately. The key must hold all that decides it."""
        with self._lock:
            if key in self._remembered:
                self._remembered.move_to_end(key)
                return self._remembered[key]
        value = make()
        with self._lock:
            self._remembered[key] = value
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        return value
