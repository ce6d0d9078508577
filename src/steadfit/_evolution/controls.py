"""Overfitting controls: each gives VR-GP's loop a second objective and a rule for the result."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._engine import pareto
from steadfit._engine.sensitivity import mean_squared_move
from steadfit._evolution.features import Population, Problem


@dataclass(frozen=True)
class Noise:
    """Gaussian noise on the standardised inputs."""

    spread: float | Floats  # one for all columns, or one for each
    copies: int
    fresh: bool = False  # drawn for each individual, rather than once for the run

    def perturb(self, columns: Floats, rng: np.random.Generator) -> Floats:
        """The noisy copies of `columns`, side by side."""
        copies = np.tile(columns.astype(np.float32), self.copies)
        spreads = np.array(self.spread, np.float32).reshape(-1, 1)
        return copies + spreads * rng.standard_normal(copies.shape, np.float32)


class Control:
    """Subclasses define `measure`, and override the rest where they differ."""

    # Whether the pool should also evaluate each tree on noisy copies of the rows.
    uses_noise: ClassVar[bool] = False
    # Whether the result is the best individual ever seen, rather than the best of the last.
    keeps_archive: ClassVar[bool] = True

    def __init__(self, problem: Problem, noise: Noise, rng: np.random.Generator) -> None:
        self.problem, self.noise, self.rng = problem, noise, rng

    def measure(self, population: Population) -> Floats:
        """Each individual's second objective, or the values from which `objective` makes it."""
        raise NotImplementedError

    def measure_offspring(self, offspring: Population, errors: Floats, parents: Floats) -> Floats:
        """The offspring's measures. A costly control may skip those who cannot survive, by the
        `errors` of parents and then offspring, and the `parents`' measures."""
        return self.measure(offspring)

    def objective(self, measures: Floats) -> Floats:
        """The second objective, given the measures of all who compete."""
        return measures

    def survivors(self, errors: Floats, objective: Floats, count: int) -> Integers:
        """The indices of the next generation, among `count` parents and then as many offspring."""
        return pareto.survivors(errors, objective, count)

    def demerit(self, errors: Floats, objective: Floats) -> Floats:
        """A score for each individual; the run's result is the one with the lowest."""
        return errors + objective


class NoControl(Control):
    """Standard GP: offspring replace their parents, and one elite stays."""

    def measure(self, population: Population) -> Floats:
        return np.zeros(len(population.errors))

    def survivors(self, errors: Floats, objective: Floats, count: int) -> Integers:
        kept = np.arange(count, 2 * count)
        kept[errors[count:].argmax()] = errors[:count].argmin()
        return kept


class Variance(Control):
    """The mean squared change in the predictions when noise is added to the inputs."""

    uses_noise = True
    _from_target: ClassVar[bool] = False

    def measure(self, population: Population) -> Floats:
        if self.noise.fresh:
            individuals = range(len(population.errors))
            return np.array([self._measure_afresh(population, each) for each in individuals])
        return mean_squared_move(
            self.problem.pool.outputs,
            population.members,
            population.coefficients,
            self.problem.task,
            from_target=self._from_target,
        )

    def _measure_afresh(self, population: Population, individual: int) -> float:
        problem = self.problem
        rows = np.hstack([problem.columns, self.noise.perturb(problem.columns, self.rng)])
        predictions = problem.model(population, individual).predict(rows)
        clean, *noisy = predictions.reshape(-1, len(problem.target))
        moves = np.array(noisy) - (problem.target if self._from_target else clean)
        return float(np.mean(problem.weights * moves**2))
