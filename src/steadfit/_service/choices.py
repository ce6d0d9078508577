"""All that a user decides about a fit. Columns are named as they were typed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steadfit._tables.table import Hints


@dataclass(frozen=True, kw_only=True)
class Choices:
    target: str
    hints: Hints = field(default_factory=Hints)
    source: Sequence[Path] = ()
    method: str = "formula"
    family: str | None = None
    exposure: str | None = None
    trials: str | None = None
    event: str | None = None
    group: str | None = None
    weight: str | None = None
    sigma: str | None = None
    time: str | None = None
    by: str | None = None
    exclude: Sequence[str] = ()
    skip_row: Sequence[int] = ()
    require: Sequence[str] = ()
    rising: Sequence[str] = ()
    falling: Sequence[str] = ()
    categorical: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # the estimator's; None if not given
    seed: int = 0
    jobs: int = -1
    scheduler: str | None = None
