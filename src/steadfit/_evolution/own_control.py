"""An overfitting control that the user gives as one function."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from steadfit._arrays import Floats
from steadfit._engine.variation import NO_TREE
from steadfit._errors import SteadfitError
from steadfit._evolution.controls import Control
from steadfit._evolution.features import Population
from steadfit._evolution.rivals import Knee


@dataclass(frozen=True)
class Individual:
    """What a control sees of one model. Inputs, features and the target are standardised."""

    features: Floats  # (rows, trees)
    predictions: Floats  # leave-one-out
    noisy_predictions: Floats  # (copies, rows)
    X: Floats  # (rows, columns)
    y: Floats
    n_nodes: int


def own_control(function: Callable[[Individual], float]) -> type[Control]:
    """The control whose second objective is `function`, and whose result is the knee."""

    class Own(Knee):
        uses_noise = True

        def measure(self, population: Population) -> Floats:
            held_out = self.problem.target - self.problem.residuals(population)
            individuals = (_individual(self, population, *each) for each in enumerate(held_out))
            return np.array([_as_objective(function(each)) for each in individuals])

    return Own


def _individual(
    control: Control, population: Population, place: int, held_out: Floats
) -> Individual:
    problem, task = control.problem, control.problem.task
    is_tree = population.members[place] != NO_TREE
    slots = population.members[place, is_tree]
    # The pool holds the clean rows and then each noisy copy: padded, and times the weights' roots.
    blocks = problem.pool.outputs[slots].reshape(len(slots), -1, len(task.roots))
    blocks = blocks[..., : task.rows] / task.roots[: task.rows].astype(float)
    if control.noise.fresh:
        copies = control.noise.perturb(problem.columns, control.rng)
        noisy = problem.model(population, place).predict(copies)
    else:
        noisy = population.coefficients[place, is_tree] @ blocks[:, 1:].reshape(len(slots), -1)
    return Individual(
        features=blocks[:, 0].T,
        predictions=held_out,
        noisy_predictions=noisy.reshape(-1, task.rows),
        X=problem.columns.T.copy(),
        y=problem.target.copy(),
        n_nodes=int(problem.pool.node_counts(slots)),
    )


def _as_objective(value: object) -> float:
    if not isinstance(value, Real) or value == -np.inf:
        raise SteadfitError(f"A control must return one number to minimise, not {value!r:.60}.")
    return float(value)
