"""The teachers that learn from the user's rows alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from steadfit._arrays import Floats
from steadfit._engine.decision_trees import Growth, grow
from steadfit._evolution import vrgp
from steadfit._evolution.controls import Noise, Variance
from steadfit._evolution.features import Data, Population
from steadfit._evolution.gaussian_process import fit_gaussian_process

# The settings below are for this many rows. More rows can bear less smoothing and more search.
_USUAL_ROWS = 100
# VR-GP's noise levels, each with whether it sees skewed columns logged. The data choose among
# them: clean tables want little noise, and others more.
_NOISES = ((0.1, True), (0.4, False))
# Many short runs teach better than one long one.
_POPULATION, _GENERATIONS, _NOISY_COPIES, _MOST_NODES = 100, 20, 2, 48
# Added to the variance for each node, times the noise level, against bloat.
_NODE_PRICE = 0.003
# Each run takes its own sample of at most this many rows.
_MOST_EVOLVED_ROWS = 800
_BOOSTING = Growth(
    trees=100, max_depth=3, least_leaf=3, column_share=0.4, row_share=0.6, learning_rate=0.06
)


class Predictor(Protocol):
    def predict(self, columns: Floats) -> Floats: ...


@dataclass(frozen=True)
class Teacher:
    name: str  # teachers of one name are averaged, and weighted as one
    fit: Callable[..., Predictor]  # of the data and a generator
    sees_logs: bool = True
    # Whether it learns what a penalised line leaves, and not the target itself.
    corrects_line: bool = False


class _LeanVariance(Variance):
    def measure(self, population: Population) -> Floats:
        price = (
            _NODE_PRICE * self.noise.spread * min(1.0, _USUAL_ROWS / self.problem.task.rows) ** 0.5
        )
        return super().measure(population) + price * self.problem.pool.node_counts(
            population.members
        )


def _surplus(data: Data) -> float:
    return max(1.0, len(data.target) / _USUAL_ROWS)


def evolve_features(noise: float, effort: float, data: Data, rng: np.random.Generator) -> Predictor:
    data = data.sample(_MOST_EVOLVED_ROWS, rng)
    settings = vrgp.Settings(
        control=_LeanVariance,
        population_size=_POPULATION,
        generations=max(1, round(_GENERATIONS * effort * _surplus(data) ** 0.5)),
        noise=Noise(noise / _surplus(data) ** 0.5, _NOISY_COPIES),
        breeding=replace(vrgp.PAPER_BREEDING, max_nodes=_MOST_NODES),
    )
    return vrgp.Search(*data, settings, rng).finish().best.model


def gaussian_process(data: Data, rng: np.random.Generator) -> Predictor:
    return fit_gaussian_process(*data, rng)


def boost(data: Data, rng: np.random.Generator) -> Predictor:
    doublings = round(np.log2(min(_surplus(data), 32)))
    growth = _BOOSTING._replace(
        trees=_BOOSTING.trees + 30 * doublings,
        max_depth=_BOOSTING.max_depth + doublings * 2 // 3,
        least_leaf=_BOOSTING.least_leaf + doublings,
    )
    return grow(*data, growth, rng)


class _Nothing:
    def predict(self, columns: Floats) -> Floats:
        return np.zeros(columns.shape[1])


def no_correction(_: Data, __: np.random.Generator) -> Predictor:
    return _Nothing()


_LINE = Teacher("line", no_correction, corrects_line=True)
QUICK_TEACHERS = [_LINE, Teacher("boosting", boost), Teacher("Gaussian process", gaussian_process)]
# With sources the line is built on their predictions, and teachers without it know less.
BORROWING_TEACHERS = [
    _LINE,
    Teacher("line and Gaussian process", gaussian_process, corrects_line=True),
]


def evolved_teachers(effort: float) -> list[Teacher]:
    """The VR-GP teachers. Effort beyond one goes equally into more runs and longer ones."""
    runs = max(1, round(effort**0.5)) if effort else 0
    return [
        Teacher(
            f"VR-GP {noise}",
            partial(evolve_features, noise, effort / runs),
            sees_logs,
        )
        for _ in range(runs)
        for noise, sees_logs in _NOISES
    ]


def weigh(misses: Floats, row_weights: Floats) -> Floats:
    """Each teacher's weight, given its row of held-out residuals: its squared error to the power
    −log(rows). More rows tell teachers apart more surely, so the poor ones then get less."""
    errors = (misses / (np.abs(misses).max() or 1.0)) ** 2 @ row_weights + 1e-30
    weights = (errors.min() / errors) ** np.log(len(row_weights))
    return weights / weights.sum()
