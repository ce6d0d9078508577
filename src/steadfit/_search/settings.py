"""What the user asks of a search."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from steadfit._columns.columns import NumericColumn
from steadfit._fitting.forms import Form, FormOptions
from steadfit._model.clipping import Clip
from steadfit._model.equation import SCALES
from steadfit._model.family import Scale
from steadfit._progress import Deadline, Monitor
from steadfit._search.constraints import Constraints
from steadfit._units.unit import TableUnits

if TYPE_CHECKING:
    from steadfit._search.time.seasons import Seasonal

# Under a time limit, no teacher or search for a law starts once the first share of it has gone.
# What has started, and a student's path, may go on until the second.
START_SHARE, FINISH_SHARE = 0.35, 0.65


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_terms: int | None = None
    effort: float = 1.0  # zero leaves out all that evolves
    scales: tuple[Scale, ...] = SCALES
    clip: Clip = None
    constraints: Constraints = field(default_factory=Constraints)
    smooth: bool = False  # whether kinks are barred
    refit: bool = False  # whether a searched shape gets plainly fitted constants
    forms: tuple[Form, ...] = ()
    form_options: FormOptions = field(default_factory=FormOptions)
    exposure: NumericColumn | None = None  # the search sees rates, and its formulas are given this
    time: NumericColumn | None = None  # the column that orders the rows
    seasons: Sequence["Seasonal"] = ()  # which the search finds, before it splits the rows
    units: TableUnits | None = None
    n_jobs: int | None = None
    deadline: Deadline = field(default_factory=Deadline)
    monitor: Monitor = field(default_factory=Monitor)

    @property
    def fits_forms(self) -> bool:
        """Whether forms alone compete: those typed, or those that can have constants by level."""
        return bool(self.forms) or self.form_options.by is not None

    def part(self, start: float, end: float) -> Self:
        """The settings for the work from `start` to `end`, as shares of the progress and the
        time."""
        return replace(
            self, monitor=self.monitor.part(start, end), deadline=self.deadline.until(end)
        )

    def most_terms(self, rows: int) -> int:
        """The most terms to try: 12 for 100 rows and 20 for 1,000, or what the user allows."""
        wanted = self.max_terms or min(20, round(12 * (rows / 100) ** 0.25))
        return max(1, min(wanted, rows // 3), len(self.constraints.required))
