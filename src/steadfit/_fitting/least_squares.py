"""Least squares: directly for constants that enter linearly, and by iteration for the others.

SciPy's solvers take one problem, and one set of constants, at a time. A fit has thousands of small
problems, whose cost is all in Python's overhead, so these take many at once.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats

# Maps sets of constants, of shape (sets, constants), to residuals of shape (sets, rows).
Residuals: TypeAlias = Callable[[Floats], Floats]

MOST_STEPS = 25
# Each step tries all these dampings at once, which costs little more than trying one.
_DAMPINGS = np.array([1e-14, 1e-9, 1e-6, 1e-4, 1e-2, 1.0])
_LEAST_PROGRESS = 1e-4
_NUDGE = 1e-7  # for the finite differences


def regress(
    columns: Floats,
    target: Floats,
    weights: Floats | None = None,
    *,
    intercept: bool = True,
    ridge: float = 0.0,
) -> tuple[Any, Floats]:
    """The intercept and slopes for `columns` of shape (..., columns, rows), in any units.

    Both are NaN where a column is not finite. `ridge` is added to each column's variance.
    """
    shares = np.full(len(target), 1 / len(target)) if weights is None else weights / weights.sum()
    finite = np.asarray(np.isfinite(columns).all(axis=(-2, -1)))
    columns = np.where(finite[..., None, None], columns, 0)
    units = np.abs(columns).max(axis=-1, keepdims=True) + 1e-300 if not ridge else np.ones(1)
    columns = columns / units
    means, mean = intercept * (columns @ shares), intercept * (target @ shares)
    roots = np.sqrt(shares)
    left, singular, right = np.linalg.svd((columns - means[..., None]) * roots, full_matrices=False)
    pulls = singular * (right @ ((target - mean) * roots))
    steps = pulls / np.where(singular > 1e-13, singular**2 + ridge, np.inf)
    slopes = np.where(finite[..., None], (left @ steps[..., None])[..., 0], np.nan)
    return mean - (slopes * means).sum(axis=-1), slopes / units[..., 0]


class LevenbergMarquardt:
    """Moves the `free` constants to where the `error`, the sum of squared residuals, is least."""

    def __init__(self, residuals: Residuals, constants: Floats, free: Flags) -> None:
        self._residuals, self.constants, self.free = residuals, constants, free
        self.error = float(self._errors(constants[None])[0])

    def fixing(self, place: int, value: float) -> "LevenbergMarquardt":
        here = np.arange(len(self.constants)) == place
        constants = np.where(here, value, self.constants)
        return LevenbergMarquardt(self._residuals, constants, self.free & ~here)

    def run(self, steps: int = MOST_STEPS) -> None:
        for _ in range(steps):
            if (linear := self._linearised()) is None:
                return
            singular, directions, pulls = linear
            moves = (singular * pulls / (singular**2 + _DAMPINGS[:, None])) @ directions
            errors, before = self._errors(trials := self.constants - moves), self.error
            if errors.min() < before:
                self.constants, self.error = trials[errors.argmin()], float(errors.min())
            if not self.error < before * (1 - _LEAST_PROGRESS):
                return

    def variances(self) -> Floats | None:
        """Of each constant, were the residuals' own variance one."""
        if (linear := self._linearised()) is None:
            return None
        singular, directions, _ = linear
        with np.errstate(over="ignore"):
            return ((directions / np.maximum(singular, 1e-9)[:, None]) ** 2).sum(axis=0)

    def _errors(self, sets: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.fmin(np.sum(self._residuals(sets) ** 2, axis=1), np.inf)

    def _linearised(self) -> tuple[Floats, Floats, Floats] | None:
        """The Jacobian's singular values, the steps that they stand for, and the pull on each."""
        nudges = _NUDGE * np.where(self.constants == 0, 1.0, np.abs(self.constants))
        moves = np.diag(nudges)[self.free]
        with np.errstate(all="ignore"):
            residuals = self._residuals(np.vstack([self.constants, self.constants + moves]))
            slopes = residuals[1:] - residuals[0]
            lengths = np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
        if not len(moves) or not np.isfinite(lengths).all():
            return None
        left, singular, right = np.linalg.svd(slopes / lengths, full_matrices=False)
        return singular, left.T @ (moves / np.maximum(lengths, 1e-20)), right @ residuals[0]
