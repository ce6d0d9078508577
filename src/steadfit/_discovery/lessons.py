"""A lesson is one training set: a fold's, or all rows. Nothing in it knows its held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery.brief import Brief
from steadfit._discovery.folds import Folds
from steadfit._discovery.nearby import nearby_rows
from steadfit._discovery.screening import screened
from steadfit._discovery.sources import Source
from steadfit._discovery.view import View
from steadfit._formula.columns import Cells, read, spread
from steadfit._formula.equation import Scale
from steadfit._formula.operators import Values
from steadfit._formula.rows import Rows, stacked

# However large a source is, it counts as at most this many rows.
_MOST_LENT_SUPPORT = 700


def on_scale(target: Floats, scale: Scale) -> Floats:
    return np.log(target) if scale == "log" else target


class Lesson:
    """Training rows, any rows that sources lend, and exercises for the committee to label."""

    def __init__(
        self, rows: Rows, sources: Sequence[Source], required: frozenset[str], seed: list[int]
    ) -> None:
        self.rows, self._seed = rows, seed
        self.lent = [source.lent_rows(rows, len(sources), self.rng("lent")) for source in sources]
        # Levels, fills, knots and ranges come from the lent rows too.
        self._known = stacked([rows, *self.lent]) if sources else rows
        comparable = replace(self._known, target=self._comparable_targets()) if sources else rows
        self.background = screened(comparable, required)
        own = {reading: values[: len(rows)] for reading, values in self.background.values.items()}
        weights = rows.weights / rows.weights.mean()
        self.sample = replace(self.background, values=own, target=rows.target, weights=weights)
        self.extremes = np.concatenate([rows.target, *(source.extremes for source in sources)])
        self.is_empty = not own or not spread(rows.target)
        # How many rows stand behind the committee, which sets how many terms they support.
        self.support = len(rows) + min(len(self._known) - len(rows), _MOST_LENT_SUPPORT)

    def _comparable_targets(self) -> Floats:
        parts = [rows.target for rows in (self.rows, *self.lent)]
        return np.concatenate([(part - part.mean()) / (spread(part) or 1) for part in parts])

    def set_exercises(self, names: set[str]) -> None:
        """The real rows, the lent ones, then nearby ones; in the columns that members may need."""
        self.views = {logs: View(self.background, may_log=logs) for logs in (False, True)}
        known = {name: column for name, column in self._known.cells.items() if name in names}
        # The user's own rows are what the formula is for, so they anchor half of the nearby rows.
        weights = self._known.weights.copy()
        weights[: len(self.rows)] *= max(1.0, len(weights) / len(self.rows) - 1)
        nearby = nearby_rows(known, self.views[True](known), weights, self.rng("nearby"))
        self.exercises: Cells = {
            name: np.concatenate([known[name], nearby[name]]) for name in known
        }
        self.exercise_count = len(self.exercises[min(names)])

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream that depends on the seed and the purpose, not on who runs first."""
        return np.random.default_rng([*self._seed, *purpose.encode()])

    def values(self, cells: Cells) -> Values:
        return {
            reading: read(reading, self.sample.columns, cells) for reading in self.sample.values
        }


@dataclass(frozen=True)
class Course:
    """A lesson for each fold, then the final one."""

    rows: Rows
    folds: Folds
    lessons: list[Lesson]
    brief: Brief
    sources: Sequence[Source]

    @classmethod
    def of(
        cls, rows: Rows, folds: Folds, brief: Brief, seed: int, sources: Sequence[Source] = ()
    ) -> "Course":
        places = range(len(folds) + 1)
        lessons = [
            Lesson(rows.take(~folds.held_out(p)), sources, brief.demands.required, [seed, p])
            for p in places
        ]
        names = [{reading.column for reading in lesson.sample.values} for lesson in lessons]
        names[-1] = set().union(*names)  # the members of every fold answer the final exercises
        for lesson, needed in zip(lessons, names, strict=True):
            if not lesson.is_empty:
                lesson.set_exercises(needed.union(*(source.names for source in sources)))
        return cls(rows, folds, lessons, brief, sources)

    def held_out(self, fold: int) -> Rows:
        return self.rows.take(self.folds.held_out(fold))
