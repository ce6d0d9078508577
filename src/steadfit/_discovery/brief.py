"""What the user asks of a search."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from steadfit._discovery.demands import Demands
from steadfit._engine.compiling import Deadline
from steadfit._formula.bounds import Clip
from steadfit._formula.equation import SCALES, Scale

# Takes the share of the work that is done.
Report: TypeAlias = Callable[[float], None]


def _ignore(_: float) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Brief:
    max_terms: int | None = None
    effort: float = 1.0  # zero leaves out all that evolves
    scales: tuple[Scale, ...] = SCALES
    clip: Clip = None
    demands: Demands = field(default_factory=Demands)
    n_jobs: int | None = None
    deadline: Deadline = field(default_factory=Deadline)
    report: Report = _ignore

    def stage(self, start: float, end: float) -> Report:
        """Reports on a part of the work."""
        return lambda share: self.report(start + share * (end - start))

    def part(self, start: float, end: float) -> "Brief":
        """For a part of the work, which gets that part of the progress bar and of the time."""
        return replace(self, report=self.stage(start, end), deadline=self.deadline.until(end))

    def for_workers(self) -> "Brief":
        """Without the progress bar, which cannot travel."""
        return replace(self, report=_ignore)

    def most_terms(self, rows: int) -> int:
        """12 for 100 rows, and 20 for 1,000; but always rows enough to fit them."""
        wanted = self.max_terms or min(20, round(12 * (rows / 100) ** 0.25))
        return max(1, min(wanted, rows // 3), len(self.demands.required))
