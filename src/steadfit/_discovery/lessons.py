"""A lesson is one training set: a fold's, or all rows. Nothing in it knows its held-out rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from steadfit._arrays import Floats
from steadfit._discovery.brief import Brief
from steadfit._discovery.folds import Folds
from steadfit._discovery.nearby import NEARBY_ROWS, nearby_rows
from steadfit._discovery.view import View
from steadfit._formula.columns import Cells, read, spread
from steadfit._formula.equation import Scale
from steadfit._formula.operators import Values
from steadfit._formula.rows import Rows

_Result = TypeVar("_Result")


def on_scale(target: Floats, scale: Scale) -> Floats:
    return np.log(target) if scale == "log" else target


class Lesson:
    def __init__(self, rows: Rows, seed: list[int]) -> None:
        self.rows, self.sample, self._seed = rows, rows.encoded(), seed
        self.is_empty = not self.sample.values or not spread(rows.target)
        if self.is_empty:
            return
        self.views = {may_log: View(self.sample, may_log=may_log) for may_log in (False, True)}
        places = self.views[True](rows.cells)
        nearby = nearby_rows(rows.cells, places, self.sample.weights, self.rng("nearby"))
        self.exercise_count = len(rows) + NEARBY_ROWS
        # The rows that the committee labels: the real ones, then the nearby ones.
        self.exercises: Cells = {
            name: np.concatenate([column, nearby[name]]) for name, column in rows.cells.items()
        }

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

    @classmethod
    def of(cls, rows: Rows, folds: Folds, brief: Brief, seed: int) -> "Course":
        places = range(len(folds) + 1)
        return cls(
            rows, folds, [Lesson(rows.take(~folds.held_out(p)), [seed, p]) for p in places], brief
        )

    def held_out(self, fold: int) -> Rows:
        return self.rows.take(self.folds.held_out(fold))

    def run(
        self, work: Callable[..., _Result], jobs: Iterable[tuple[Any, ...]]
    ) -> Iterator[_Result]:
        """In order, on threads unless joblib is told otherwise. Reads `jobs` as it goes."""
        parallel = Parallel(
            self.brief.n_jobs, prefer="threads", return_as="generator", batch_size=1
        )
        return parallel(delayed(work)(*job) for job in jobs)
