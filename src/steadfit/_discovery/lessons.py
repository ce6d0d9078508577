"""A lesson is one training set: a fold's, or all rows. Nothing in it knows its held-out rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from steadfit._arrays import Floats
from steadfit._discovery.brief import Brief
from steadfit._discovery.folds import Folds
from steadfit._discovery.nearby import nearby_rows
from steadfit._discovery.screening import screen
from steadfit._discovery.view import View
from steadfit._formula.columns import Cells, read, spread
from steadfit._formula.equation import Scale
from steadfit._formula.operators import Values
from steadfit._formula.rows import Rows, Sample

_Result = TypeVar("_Result")


def on_scale(target: Floats, scale: Scale) -> Floats:
    return np.log(target) if scale == "log" else target


def _screened(rows: Rows) -> Sample:
    sample = rows.encoded()
    kept = screen(sample.values, sample.target) if spread(sample.target) else []
    return replace(sample, values={reading: sample.values[reading] for reading in kept})


class Lesson:
    def __init__(self, rows: Rows, sample: Sample, names: set[str], seed: list[int]) -> None:
        """`names` are the columns that the committee may need of this lesson's exercises."""
        self.rows, self.sample, self._seed = rows, sample, seed
        self.is_empty = not sample.values
        if self.is_empty:
            return
        self.views = {may_log: View(sample, may_log=may_log) for may_log in (False, True)}
        real = {name: column for name, column in rows.cells.items() if name in names}
        nearby = nearby_rows(real, self.views[True](real), sample.weights, self.rng("nearby"))
        # The rows that the committee labels: the real ones, then the nearby ones.
        self.exercises: Cells = {name: np.concatenate([real[name], nearby[name]]) for name in real}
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

    @classmethod
    def of(cls, rows: Rows, folds: Folds, brief: Brief, seed: int) -> "Course":
        parts = [rows.take(~folds.held_out(place)) for place in range(len(folds) + 1)]
        samples = [_screened(part) for part in parts]
        names = [{reading.column for reading in sample.values} for sample in samples]
        names[-1] = set().union(*names)  # the members of every fold answer the final exercises
        lessons = enumerate(zip(parts, samples, names, strict=True))
        return cls(
            rows, folds, [Lesson(*lesson, [seed, place]) for place, lesson in lessons], brief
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
