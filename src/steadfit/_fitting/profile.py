"""Confidence intervals from the profile of the likelihood.

A quantity is held at a value, and all else is refitted. An interval ends where the signed root of
the rise in the loss meets Student's t. All ends of all quantities are followed as one batch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._fitting.objective import Objective, bounds_of
from steadfit._fitting.solver import Precision, descend
from steadfit._model.estimates import Quantities
from steadfit._progress import Deadline

_MOST_ROUNDS, _REFIT = 40, Precision(40, 1e-5)
_PLAIN_ROUNDS = 4  # of interpolation alone; later rounds take turns with slower, surer moves
_CLOSE = 0.01  # a share of t; from there a straight line gives the end
_GROWTH = 4.0  # the most that one round multiplies the distance from the estimate
# An end is open once such a round, so many times the estimate away, closes less than this share of
# the gap to t.
_FAR, _FLAT = 100.0, 0.01
# A quantity is held by a penalty whose width is this share of the step.
_SLACK = 0.03
# Before a quantity changes sign it stops at this share of its estimate. A longer step might land
# on the curve's mirror image, and miss the ridge between.
_NEAR_ZERO = 1e-3
_DIP = 0.01  # in the loss, in units of its variance: more shows that the optimum was missed


class Profiles(NamedTuple):
    ends: Floats  # (quantities, 2); infinite where the rows leave an end open
    is_open: Flags  # also where a bound, or the edge of the form's domain, stands for an end
    better: Floats | None  # constants that fit better than the supposed optimum


def constants_at(places: Integers) -> Quantities:
    """A function that gives the constants at those places, and their gradients, to be profiled."""

    def chosen(sets: Floats) -> tuple[Floats, Floats]:
        gradients = np.eye(sets.shape[-1])[places]
        return sets[..., places], np.broadcast_to(gradients, (*sets.shape[:-1], *gradients.shape))

    return chosen


@dataclass(frozen=True)
class _Held:
    """The objective with one more residual, which pulls each problem's quantity to its goal."""

    objective: Objective
    quantities: Quantities
    own: Integers  # each problem's quantity
    goals: Floats
    stiffness: Floats

    def _pull(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        values, gradients = self.quantities(sets)
        mine = np.arange(len(sets)), slice(None), self.own[which]
        stiffness = self.stiffness[which]
        gaps = values[mine] - self.goals[which, None]
        return stiffness[:, None] * gaps, stiffness[:, None, None] * gradients[mine]

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        (loss, residuals), pull = self.objective.evaluate(sets), self._pull(sets, which)[0]
        return loss + pull**2, np.concatenate([residuals, pull[..., None]], axis=-1)

    def linearise(self, sets: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        loss, jacobian, residuals = self.objective.linearise(sets)
        pull, slopes = self._pull(sets[:, None], which)
        jacobian = np.concatenate([jacobian, (slopes * self.objective.free).swapaxes(1, 2)], axis=2)
        return loss + pull[:, 0] ** 2, jacobian, np.concatenate([residuals, pull], axis=1)


class _Ends:
    """The search for both ends of each quantity's interval, by bracketing each end.

    A point has a distance from the estimate, and a height: the root of the loss's rise, over t.
    """

    def __init__(
        self, objective: Objective, quantities: Quantities, root: Floats, rise: float
    ) -> None:
        self._objective, self._quantities, self._rise = objective, quantities, rise
        estimates, gradients = quantities(objective.start)
        self._own = np.arange(len(estimates)).repeat(2)
        self.sides = np.tile([-1, 1], len(estimates))
        self.estimates, self._least = estimates[self._own], objective.evaluate(objective.start)[0]
        spreads = (gradients @ root)[self._own]
        self._wald = np.hypot.reduce(spreads, axis=1)
        # The linear theory may say nothing where the rows leave a constant open on one side.
        self._wald = np.where(self._wald > 0, self._wald, np.abs(self.estimates) + 1e-300)
        # How the constants move with the distance, at first by the linear theory.
        self._drift = (spreads / self._wald[:, None]) @ root.T * (self.sides / self._wald)[:, None]
        self._constants = np.tile(objective.start, (len(self._own), 1))
        self._inner, self._inner_height = np.zeros((2, len(self._own)))
        self._outer, self._outer_height = np.full((2, len(self._own)), np.inf)
        self._steepness = 1 / self._wald
        self.distances = np.full(len(self._own), np.nan)  # of the ends that are found
        self.better: Floats | None = None

    def next_distances(self, turn: int) -> Floats:
        inner, outer, gap = self._inner, self._outer, 1 - self._inner_height
        reach = np.maximum(_GROWTH * inner, self._wald)
        onward = np.minimum(inner + gap / np.maximum(self._steepness, 0), reach)
        share = np.clip(gap / (self._outer_height - self._inner_height), 0.01, 0.99)
        between = inner + np.where(np.isfinite(self._outer_height), share, 0.2) * (outer - inner)
        if turn > _PLAIN_ROUNDS and turn % 2:
            between = np.where(inner > 0, np.sqrt(inner) * np.sqrt(outer), between)
        if turn > _PLAIN_ROUNDS and turn % 4 == 2:
            # A refit from afar may have stalled, so the outer point is tried again from nearby.
            between = np.where(2 * inner > outer, outer, between)
        found = np.where(np.isinf(outer), onward, between)
        to_zero = -self.sides * self.estimates * (1 - _NEAR_ZERO)
        return np.where((inner < to_zero * (1 - _SLACK)) & (to_zero < found), to_zero, found)

    def follow(self, which: Integers, asked: Floats, deviation: float, deadline: Deadline) -> None:
        """Refit with those ends' quantities held at the `asked` distances, and record that."""
        objective, own, sides = self._objective, self._own[which], self.sides[which]
        steps, bounds = asked - self._inner[which], bounds_of(objective.parameters)
        goals = self.estimates[which] + sides * asked
        held = _Held(objective, self._quantities, own, goals, self._rise / (_SLACK * steps))
        before, moves = self._constants[which], self._drift[which] * steps[:, None]
        each = np.arange(len(which))
        gradients = self._quantities(before)[1][each, own] * objective.free
        alone = gradients * (sides * steps / (gradients**2).sum(axis=1))[:, None]
        # Along the path so far, straight or in logs; or with only the quantity itself moved.
        guesses = [before, before + moves, before * np.exp(moves / before), before + alone]
        starts = np.clip(np.stack(guesses, axis=1), *bounds)
        best = np.fmin(held.evaluate(starts, each)[0], np.inf).argmin(axis=1)
        found = descend(held, starts[each, best], _REFIT, bounds, deadline).constants
        rises = objective.evaluate(found)[0] - self._least
        if rises.min() < -_DIP * deviation**2:
            self.better = found[rises.argmin()]
        reached = sides * (self._quantities(found)[0][each, own] - self.estimates[which])
        self._record(which, asked, reached, np.sqrt(np.maximum(rises, 0)) / self._rise, found)

    def _record(
        self, which: Integers, asked: Floats, reached: Floats, heights: Floats, found: Floats
    ) -> None:
        inner, gap = self._inner[which], 1 - self._inner_height[which]
        moved, gained = reached - inner, heights - self._inner_height[which]
        is_inside = heights < 1
        # A bound, or the edge of where the form is defined, has stopped it short.
        is_stopped = is_inside & (moved < (1 - 10 * _SLACK) * (asked - inner))
        was_inside = which[is_inside & ~is_stopped & (asked >= self._outer[which])]
        self._outer[was_inside] = self._outer_height[was_inside] = np.inf
        far = np.max([_GROWTH * inner, self._wald[which], _FAR * abs(self.estimates[which])], 0)
        is_far = np.isinf(self._outer[which]) & (asked >= far)
        self._outer[which] = np.where(
            is_inside, np.where(is_stopped, asked, self._outer[which]), np.fmin(reached, asked)
        )
        self._outer_height[which[is_stopped]] = np.inf
        self._outer_height[which[~is_inside]] = np.fmin(heights, np.inf)[~is_inside]
        advanced: Flags = is_inside & (moved > 0)
        self._drift[which[advanced]] = ((found - self._constants[which]) / moved[:, None])[advanced]
        self._steepness[which[advanced]] = (gained / moved)[advanced]
        self._constants[which[advanced]] = found[advanced]
        self._inner[which[advanced]] = reached[advanced]
        self._inner_height[which[advanced]] = heights[advanced]
        correction = np.clip((1 - heights) * moved / gained, -np.abs(moved), np.abs(moved))
        self.distances[which] = np.select(
            [
                np.abs(heights - 1) < _CLOSE,
                self._inner[which] > (1 - 1e-4) * self._outer[which],
                is_inside & ~is_stopped & is_far & (gained < _FLAT * gap),
            ],
            [reached + np.nan_to_num(correction), self._inner[which], np.inf],
            np.nan,
        )

    def result(self) -> Profiles:
        """The intervals. An end not found in time is the nearest point known to be outside."""
        distances = np.where(np.isnan(self.distances), self._outer, self.distances)
        is_stopped = np.isinf(self._outer_height) & (self._inner_height < 1 - _CLOSE)
        ends = self.estimates + self.sides * distances
        return Profiles(ends.reshape(-1, 2), is_stopped.reshape(-1, 2), self.better)


def profiles(
    objective: Objective,
    quantities: Quantities,
    root: Floats,
    deviation: float,
    rise: float,
    deadline: Deadline,
) -> Profiles | None:
    """The intervals of some quantities about the optimum `objective.start`; None if time ran out.

    `root` times its transpose is the constants' covariance, `deviation` that of the objective's
    residuals, and `rise` how many of those the root of the loss may rise by.
    """
    with np.errstate(all="ignore"):
        ends = _Ends(objective, quantities, rise * root, rise * deviation)
        for done in range(_MOST_ROUNDS):
            (which,) = np.isnan(ends.distances).nonzero()
            if not len(which) or ends.better is not None:
                break
            asked = ends.next_distances(done)[which]
            ends.follow(which, asked, deviation, deadline)
            if deadline.has_spent():
                return None
        return ends.result()
