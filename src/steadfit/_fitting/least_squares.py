"""Least squares: directly for constants that enter linearly, and by iteration for the others.

SciPy's solvers take one problem, and one set of constants, at a time. A fit has thousands of small
problems, whose cost is all in Python's overhead, so these take many at once.
"""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats

# Maps sets of constants, of shape (sets, constants), to residuals of shape (sets, rows).
Residuals: TypeAlias = Callable[[Floats], Floats]

MOST_STEPS = 25
# Each step tries all these dampings at once, which costs little more than trying one.
_DAMPINGS = np.array([1e-14, 1e-9, 1e-6, 1e-4, 1e-2, 1.0, 1e2, 1e4])
_USUAL_TOLERANCE = 1e-4  # a step that gains a smaller share of the error is the last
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
    shares = np.ones(target.shape[-1]) if weights is None else weights
    shares = shares / shares.sum()
    finite = np.asarray(np.isfinite(columns).all(axis=(-2, -1)))
    columns = np.where(finite[..., None, None], columns, 0)
    units = np.abs(columns).max(axis=-1, keepdims=True) + 1e-300 if not ridge else np.ones(1)
    columns = columns / units
    means, mean = intercept * (columns @ shares), np.asarray(intercept * (target @ shares))
    roots = np.sqrt(shares)
    left, singular, right = _svd((columns - means[..., None]) * roots)
    pulls = singular * (right @ ((target - mean[..., None]) * roots)[..., None])[..., 0]
    steps = pulls / np.where(singular > 1e-13, singular**2 + ridge, np.inf)
    slopes = np.where(finite[..., None], (left @ steps[..., None])[..., 0], np.nan)
    return mean - (slopes * means).sum(axis=-1), slopes / units[..., 0]


def scaled_svd(slopes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The lengths of a Jacobian's rows, infinite for those of none; and its SVD without them."""
    tops = np.abs(slopes).max(axis=-1, keepdims=True)
    tops = np.where(tops > 1e-290, tops, np.inf)
    lengths = tops * np.maximum(np.linalg.norm(slopes / tops, axis=-1, keepdims=True), 1)
    return lengths, *_svd(slopes / lengths)


def _svd(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """Most have one row, and then LAPACK's overhead for each would be all of the cost."""
    if matrices.shape[-2] != 1:
        return np.linalg.svd(matrices, full_matrices=False)
    lengths = np.sqrt((matrices * matrices).sum(axis=-1, keepdims=True))
    return np.ones_like(lengths), lengths[..., 0], matrices / (lengths + 1e-300)


class LevenbergMarquardt:
    """Moves the `free` constants to where the `error`, the sum of squared residuals, is least."""

    def __init__(
        self,
        residuals: Residuals,
        constants: Floats,
        free: Flags | None = None,
        bounds: tuple[Any, Any] = (-np.inf, np.inf),
        linearise: Callable[[Floats], tuple[Floats, Floats]] | None = None,
    ) -> None:
        """`linearise` gives the Jacobian, with a row for each constant, and the residuals that a
        step should remove. Without it, both come from `residuals`."""
        self._residuals, self.constants = residuals, constants
        self.free = np.ones(len(constants), bool) if free is None else free
        self._bounds, self._linearise = bounds, linearise
        self.error = float(self._errors(constants[None])[0])

    def fixing(self, place: int, value: float) -> "LevenbergMarquardt":
        here = np.arange(len(self.constants)) == place
        constants = np.where(here, value, self.constants)
        return LevenbergMarquardt(
            self._residuals, constants, self.free & ~here, self._bounds, self._linearise
        )

    def run(self, steps: int = MOST_STEPS, tolerance: float = _USUAL_TOLERANCE) -> Self:
        for _ in range(steps):
            if (linear := self._decomposed()) is None:
                break
            singular, directions, right, residuals = linear
            gains = singular / (singular**2 + _DAMPINGS[:, None])
            with np.errstate(all="ignore"):
                trials = self.constants - (gains * (right @ residuals)) @ directions
                if tolerance < _USUAL_TOLERANCE:
                    # A long step leaves a curved valley, and a second with the same slopes returns.
                    pulls = self._residuals(np.clip(trials, *self._bounds)) @ right.T
                    trials = np.vstack([trials, trials - (gains * pulls) @ directions])
            trials = np.clip(trials, *self._bounds)
            errors, before = self._errors(trials), self.error
            if errors.min() < before:
                self.constants, self.error = trials[errors.argmin()], float(errors.min())
            if not self.error < before * (1 - tolerance):
                break
        return self

    def variances(self) -> Floats | None:
        """Of each constant, were the residuals' own variance one."""
        if (linear := self._decomposed()) is None:
            return None
        singular, directions, *_ = linear
        with np.errstate(over="ignore"):
            found = ((directions / np.maximum(singular, 1e-9)[:, None]) ** 2).sum(axis=0)
        return np.where(found > 0, found, np.inf)  # one that has no slope could be anything

    def _errors(self, sets: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.fmin(np.sum(self._residuals(sets) ** 2, axis=1), np.inf)

    def _by_differences(self, constants: Floats) -> tuple[Floats, Floats]:
        nudges = _NUDGE * np.where(constants == 0, 1.0, np.abs(constants))
        residuals = self._residuals(np.vstack([constants, constants + np.diag(nudges)[self.free]]))
        slopes = np.zeros((len(constants), residuals.shape[1]))
        slopes[self.free] = (residuals[1:] - residuals[0]) / nudges[self.free, None]
        return slopes, residuals[0]

    def _decomposed(self) -> tuple[Floats, Floats, Floats, Floats] | None:
        """Singular values, what they stand for in the constants and in the rows; the residuals."""
        with np.errstate(all="ignore"):
            slopes, residuals = (self._linearise or self._by_differences)(self.constants)
            bound = np.where(slopes @ residuals > 0, *self._bounds)  # that each is pulled towards
        moving = self.free & (self.constants != bound)
        if (
            not moving.any()
            or not np.isfinite(slopes[moving]).all()
            or not np.isfinite(residuals).all()
        ):
            return None
        lengths, left, singular, right = scaled_svd(slopes[moving])
        return singular, left.T @ (np.eye(len(moving))[moving] / lengths), right, residuals


def descend_together(
    residuals: Residuals, starts: Floats, bounds: tuple[Any, Any], steps: int, tolerance: float
) -> Floats:
    """Levenberg-Marquardt from many starts. A step of them all takes two calls of `residuals`."""
    ends, count = starts.copy(), starts.shape[1]
    active, shifts = np.arange(len(starts)), np.eye(count + 1, count, -1)

    def at(sets: Floats) -> Floats:
        return residuals(sets.reshape(-1, count)).reshape(*sets.shape[:2], -1)

    for _ in range(steps):
        if not len(active):
            break
        now = ends[active]
        nudges = _NUDGE * np.where(now == 0, 1.0, np.abs(now))
        with np.errstate(all="ignore"):
            found = at(now[:, None] + shifts * nudges[:, None])
            misses, slopes = found[:, 0, :, None], (found[:, 1:] - found[:, :1]) / nudges[..., None]
            moving = now != np.where((slopes @ misses)[..., 0] > 0, *bounds)
            lengths, left, singular, right = scaled_svd(
                np.where(np.isfinite(slopes) & moving[..., None], slopes, 0)
            )
            gains = singular[:, None] / (singular[:, None] ** 2 + _DAMPINGS[1:-1, None])
            moves = (gains * (right @ misses).swapaxes(1, 2)) @ (left / lengths).swapaxes(1, 2)
            trials = np.clip(now[:, None] - moves, *bounds)
            errors = np.fmin((at(trials) ** 2).sum(axis=2), np.inf)
            ratios = errors.min(axis=1) / (misses**2).sum(axis=(1, 2))
        ends[active[ratios < 1]] = trials[np.arange(len(now)), errors.argmin(axis=1)][ratios < 1]
        active = active[ratios < 1 - tolerance]
    return ends
