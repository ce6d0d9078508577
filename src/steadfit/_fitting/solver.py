"""The one iterative solver: damped Gauss-Newton steps (Levenberg-Marquardt).

SciPy's solvers take one problem, and one set of constants, at a time. A fit has thousands of small
problems, whose cost is all in Python's overhead, so this steps a whole batch of them at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._fitting.least_squares import scaled_svd
from steadfit._progress import Deadline

# Maps sets of constants, of shape (sets, constants), to residuals of shape (sets, rows).
Residuals: TypeAlias = Callable[[Floats], Floats]

MOST_STEPS = 25
# Each step tries all these dampings at once, which costs little more than trying one.
_DAMPINGS = np.array([1e-14, 1e-9, 1e-6, 1e-4, 1e-2, 1.0, 1e2, 1e4])
_USUAL_TOLERANCE = 1e-4
_NEGLIGIBLE = 1e-7  # a fit whose last step gained no larger a share has converged
# A step in logs stays within these, or a constant that the rows leave open would reach infinity.
_LOG_RATIOS = (-30.0, 30.0)
_NUDGE = 1e-7  # for the finite differences


class Precision(NamedTuple):
    steps: int = MOST_STEPS
    # A step that gains a smaller share of the squared residuals is the last.
    tolerance: float = _USUAL_TOLERANCE
    longest_step: float = np.inf  # of any one constant


class Problem(Protocol):
    """A batch of losses to minimise. `which` gives the problem of each set of constants."""

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        """The loss and the residuals at sets of shape (problems, trials, constants)."""

    def linearise(self, sets: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        """The loss, the Jacobian (problems, constants, rows) and the residuals at one set each.

        The Jacobian times the residuals is half the loss's gradient, and times its own transpose
        about half the Hessian.
        """


class Descent(NamedTuple):
    constants: Floats  # (problems, constants)
    converged: Flags  # False where the steps or the time ran out while the loss was still falling


def descend(
    problem: Problem,
    starts: Floats,
    precision: Precision,
    bounds: tuple[Any, Any] = (-np.inf, np.inf),
    deadline: Deadline | None = None,
) -> Descent:
    """Step from each start to the nearest minimum. Equal bounds hold a constant fixed."""
    ends, active, converged = starts.copy(), np.arange(len(starts)), np.zeros(len(starts), bool)
    for step in range(precision.steps):
        if not len(active) or (step and deadline is not None and deadline.has_spent()):
            break
        now = ends[active]
        with np.errstate(all="ignore"):
            losses, jacobian, residuals = problem.linearise(now, active)
            trials = _trials(problem, now, active, jacobian, residuals, bounds, precision)
            found = np.fmin(problem.evaluate(trials, active)[0], np.inf)
            found[~np.isfinite(trials).all(axis=2)] = np.inf
            gains = losses - found.min(axis=1)
            shares = gains / (residuals**2).sum(axis=1)
        ends[active[gains > 0]] = trials[np.arange(len(now)), found.argmin(axis=1)][gains > 0]
        converged[active] = ~(shares > max(precision.tolerance, _NEGLIGIBLE))
        active = active[shares > precision.tolerance]
    return Descent(ends, converged)


def _trials(
    problem: Problem,
    now: Floats,
    which: Integers,
    jacobian: Floats,
    residuals: Floats,
    bounds: tuple[Any, Any],
    precision: Precision,
) -> Floats:
    """The constants after one step at each damping, in shape (problems, trials, constants)."""
    pushed_to = np.where((jacobian @ residuals[..., None])[..., 0] > 0, *bounds)
    is_usable = np.isfinite(jacobian) & (now != pushed_to)[..., None]
    lengths, left, singular, right = scaled_svd(np.where(is_usable, jacobian, 0))
    damped = singular[:, None] / (singular[:, None] ** 2 + _DAMPINGS[:, None])
    directions, to_singular = (left / lengths).swapaxes(1, 2), right.swapaxes(1, 2)

    def moves(remaining: Floats) -> Floats:
        return -(damped * (remaining @ to_singular)) @ directions

    now, first = now[:, None], moves(residuals[:, None])
    trials = np.clip(now + first.clip(-precision.longest_step, precision.longest_step), *bounds)
    if precision.tolerance >= _USUAL_TOLERANCE:
        return trials
    # A long step leaves a curved valley, and a second with the same Jacobian returns to it. Many
    # valleys, like that of a rate's factor against its activation energy, are straight in logs.
    corrected = trials + moves(problem.evaluate(trials, which)[1])
    by_ratio = np.where(now == 0, first, now * np.exp(np.clip(first / now, *_LOG_RATIOS)))
    return np.clip(np.concatenate([trials, corrected, by_ratio], axis=1), *bounds)


@dataclass(frozen=True)
class SumOfSquares:
    """A plain least-squares problem, whose Jacobian comes from finite differences."""

    residuals: Residuals
    free: Flags | None = None

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        found = self.residuals(sets.reshape(-1, sets.shape[-1])).reshape(*sets.shape[:2], -1)
        return (found**2).sum(axis=-1), found

    def linearise(self, sets: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        free = np.ones(sets.shape[1], bool) if self.free is None else self.free
        nudges = _NUDGE * np.where(sets == 0, 1.0, np.abs(sets))
        shifts = np.eye(len(free) + 1, len(free), -1)[[True, *free]]
        losses, found = self.evaluate(sets[:, None] + shifts * nudges[:, None], which)
        jacobian = np.zeros((*sets.shape, found.shape[-1]))
        jacobian[:, free] = (found[:, 1:] - found[:, :1]) / nudges[:, free, None]
        return losses[:, 0], jacobian, found[:, 0]


class LevenbergMarquardt:
    """One least-squares problem and its constants so far. `error` is their sum of squares."""

    def __init__(self, residuals: Residuals, constants: Floats, free: Flags | None = None) -> None:
        self.free = np.ones(len(constants), bool) if free is None else free
        self._problem = SumOfSquares(residuals, self.free)
        self._move_to(constants)

    def _move_to(self, constants: Floats) -> None:
        with np.errstate(all="ignore"):
            error = np.sum(self._problem.residuals(constants[None]) ** 2)
        self.constants, self.error = constants, float(np.fmin(error, np.inf))

    def fixing(self, place: int, value: float) -> "LevenbergMarquardt":
        here = np.arange(len(self.constants)) == place
        constants = np.where(here, value, self.constants)
        return LevenbergMarquardt(self._problem.residuals, constants, self.free & ~here)

    def run(self, steps: int = MOST_STEPS, tolerance: float = _USUAL_TOLERANCE) -> Self:
        if self.free.any():
            found = descend(self._problem, self.constants[None], Precision(steps, tolerance))
            self._move_to(found.constants[0])
        return self

    def variances(self) -> Floats | None:
        """Each constant's variance for a residual variance of one; None if it is not finite."""
        if not self.free.any():
            return None
        with np.errstate(all="ignore"):
            jacobian = self._problem.linearise(self.constants[None], np.arange(1))[1][0, self.free]
            if not np.isfinite(jacobian).all():
                return None
            lengths, left, singular, _ = scaled_svd(jacobian)
            found = np.zeros(len(self.free))
            found[self.free] = ((left / lengths / np.maximum(singular, 1e-9)) ** 2).sum(axis=1)
        return np.where(found > 0, found, np.inf)  # one that has no slope could be anything
