"""The one iterative solver: damped Gauss-Newton steps (Levenberg-Marquardt).

SciPy's solvers take one problem, and one set of constants, at a time. A fit has thousands of small
problems, whose cost is all in Python's overhead, so this steps a whole batch of them at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats, Integers, within
from steadfit._fitting.least_squares import unit_rows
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


@np.errstate(all="ignore")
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
        losses, jacobian, residuals = problem.linearise(now, active)
        trials = _trials(problem, now, active, jacobian, residuals, bounds, precision)
        found = np.fmin(problem.evaluate(trials, active)[0], np.inf)
        found[~np.isfinite(trials).all(axis=2)] = np.inf
        best = np.arange(len(now)), found.argmin(axis=1)
        gains = losses - found[best]
        ends[active] = np.where(gains[:, None] > 0, trials[best], now)
        shares = gains / np.vecdot(residuals, residuals)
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
    pushed_to = np.where(np.vecdot(jacobian, residuals[:, None]) > 0, *bounds)
    is_usable = np.isfinite(jacobian) & (now != pushed_to)[..., None]
    lengths, slopes = unit_rows(np.where(is_usable, jacobian, 0))
    # The Gram matrix loses directions flatter than the least damping, which no step takes anyway.
    curvatures, axes = np.linalg.eigh(slopes @ slopes.mT)
    damped = -1 / (np.abs(curvatures)[:, None] + _DAMPINGS[:, None])

    def moves(remaining: Floats) -> Floats:
        return (damped * (remaining @ slopes.mT @ axes)) @ (axes / lengths).mT

    now, first, longest = now[:, None], moves(residuals[:, None]), precision.longest_step
    trials = within(now + within(first, -longest, longest), *bounds)
    if precision.tolerance >= _USUAL_TOLERANCE:
        return trials
    # A long step leaves a curved valley, and a second with the same Jacobian returns to it. Many
    # valleys, like that of a rate's factor against its activation energy, are straight in logs.
    corrected = trials + moves(problem.evaluate(trials, which)[1])
    by_ratio = np.where(now == 0, first, now * np.exp(within(first / now, *_LOG_RATIOS)))
    return within(np.concatenate([trials, corrected, by_ratio], axis=1), *bounds)


@dataclass(frozen=True)
class SumOfSquares:
    """A plain least-squares problem, whose Jacobian comes from finite differences."""

    residuals: Residuals

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        found = self.residuals(sets.reshape(-1, sets.shape[-1])).reshape(*sets.shape[:2], -1)
        return np.vecdot(found, found), found

    def linearise(self, sets: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        count, nudges = sets.shape[1], _NUDGE * (np.abs(sets) + (sets == 0))
        shifts = np.eye(count + 1, count, -1) * nudges[:, None]
        losses, found = self.evaluate(sets[:, None] + shifts, which)
        return losses[:, 0], (found[:, 1:] - found[:, :1]) / nudges[..., None], found[:, 0]
