"""VR-GP (Zhang, Chen, Xue, Banzhaf and Zhang, 2024): evolving features for a ridge model."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._engine import pareto, ridge
from steadfit._engine.lanes import padded
from steadfit._engine.lexicase import Lexicase
from steadfit._evolution.breeding import Breeding
from steadfit._evolution.controls import Control, Noise, Variance
from steadfit._evolution.features import Model, Population, Prepare, Problem

PAPER_BREEDING = Breeding(
    functions=(
        *("add", "sub", "mul", "aq", "square", "soft_log", "sqrt_abs"),
        *("max", "min", "sin", "cos", "abs", "neg"),
    ),
    initial_depths=(0, 3),
    max_nodes=128,
    max_trees=20,
    addition_rate=0.5,
    deletion_rate=0.5,
)

# Stands in for an objective that overflowed, so that sorting stays well defined.
_WORST = 1e30
# Early stopping ends a run once `_PATIENCE` generations have together gained less than this share.
# Later gains on the training rows hardly show on new ones.
_PATIENCE, _LEAST_GAIN = 20, 0.03


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a run, which default to the paper's."""

    control: type[Control] = Variance
    population_size: int = 200
    generations: int = 200
    stops_early: bool = False  # once more generations no longer pay
    noise: Noise = Noise(spread=0.5, copies=5)  # noqa: RUF009 (it is frozen)
    breeding: Breeding = PAPER_BREEDING
    penalties: tuple[float, ...] = (0.1, 1.0, 10.0)
    prepare: Prepare | None = None


class Scored(NamedTuple):
    model: Model
    objective: float


class Search:
    """One run of VR-GP. `columns` has shape (columns, rows), and `weights` average one."""

    def __init__(
        self,
        columns: Floats,
        target: Floats,
        weights: Floats,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self._settings = settings
        self._problem = _set_up(columns, target, weights, settings, rng)
        self._control = settings.control(self._problem, settings.noise, rng)
        self._population = self._problem.score(*self._problem.pool.populate())
        self._measures = np.fmin(self._control.measure(self._population), _WORST)
        self._least_demerit = np.inf
        if self._control.keeps_archive:
            self._archive(self._population, self._control.objective(self._measures))

    def run(self) -> Iterator[None]:
        """Evolve, with a pause after each generation."""
        problem, control, size = self._problem, self._control, self._settings.population_size
        selection = Lexicase.of(size, problem.task.rows)
        standings: list[float] = []
        for _ in range(self._settings.generations):
            parents = self._population
            picks = selection.select(parents.residuals, 2 * size, problem.pool.state)
            offspring = problem.score(*problem.pool.breed(parents.members, picks.reshape(size, 2)))

            everyone = parents.join(offspring)
            new = control.measure_offspring(offspring, everyone.errors, self._measures)
            measures = np.concatenate([self._measures, np.fmin(new, _WORST)])
            objective = control.objective(measures)
            kept = control.survivors(everyone.errors, objective, size)
            self._population, self._measures = everyone.take(kept), measures[kept]
            if control.keeps_archive:
                self._archive(everyone, objective)
            yield

            # A knee moves to and fro along its front, so there the least error shows the progress.
            least_error = float(self._population.errors.min())
            standings.append(self._least_demerit if control.keeps_archive else least_error)
            if self._settings.stops_early and _has_levelled(standings):
                return

    def finish(self) -> Self:
        deque(self.run(), maxlen=0)
        return self

    @property
    def best(self) -> Scored:
        """The result so far."""
        if self._control.keeps_archive:
            return self._archived
        population, objective = self._population, self._control.objective(self._measures)
        best = int(self._control.demerit(population.errors, objective).argmin())
        return Scored(self._problem.model(population, best), float(objective[best]))

    def front(self) -> list[Scored]:
        """The first front of the present population, by rising error, without repeats."""
        errors, objective = self._population.errors, self._control.objective(self._measures)
        (front,) = np.nonzero(pareto.sort(errors, objective)[0] == 0)
        distinct = front[np.unique(errors[front], return_index=True)[1]]
        return [Scored(self._problem.model(self._population, i), objective[i]) for i in distinct]

    def _archive(self, population: Population, objective: Floats) -> None:
        demerits = self._control.demerit(population.errors, objective)
        best = int(demerits.argmin())
        if demerits[best] < self._least_demerit:
            self._least_demerit = demerits[best]
            self._archived = Scored(self._problem.model(population, best), float(objective[best]))


def _has_levelled(standings: list[float]) -> bool:
    if len(standings) <= _PATIENCE:
        return False
    return standings[-1 - _PATIENCE] - standings[-1] <= _LEAST_GAIN * standings[-1]


def _set_up(
    columns: Floats, target: Floats, weights: Floats, settings: Settings, rng: np.random.Generator
) -> Problem:
    breeding, rows = settings.breeding, len(target)
    blocks = [np.pad(columns, ((0, 0), (0, padded(rows) - rows)), mode="edge")]
    if settings.control.uses_noise and not settings.noise.fresh:
        blocks.append(settings.noise.perturb(blocks[0], rng))
    pool = breeding.pool(np.hstack(blocks), settings.population_size, rng)
    penalties = np.array(settings.penalties)
    task = ridge.Regression.of(target, weights, penalties, len(pool.outputs), breeding.max_trees)
    return Problem(columns, target, weights, pool, task, settings.prepare)
