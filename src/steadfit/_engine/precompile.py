"""Fills the cache with the kernels that score and select, while a search compiles those that breed.

It is run as a program, since Numba compiles one function at a time in each process.
"""

import numpy as np

from steadfit._engine import lexicase, pareto, ridge
from steadfit._engine.lanes import LANES, zeros
from steadfit._engine.randomness import new_state
from steadfit._engine.sensitivity import mean_squared_move


def score_and_select() -> None:
    """One generation of two individuals on two rows, in the order in which a search needs them."""
    outputs, members = zeros(2, 2 * LANES), np.array([[0], [1]], np.int32)
    task = ridge.Regression.of(np.arange(2.0), np.ones(2), np.ones(1), slots=2, max_trees=1)
    ridge.standardise(outputs, np.arange(2), task)
    fits = ridge.fit(outputs, members, task)
    lexicase.Lexicase.of(2, task.rows).select(
        fits.residuals, 1, new_state(np.random.default_rng(0))
    )
    pareto.sort(fits.errors, fits.errors)
    mean_squared_move(outputs, members, fits.coefficients, task)


if __name__ == "__main__":
    score_and_select()
