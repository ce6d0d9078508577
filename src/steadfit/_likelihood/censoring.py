"""Targets that are only limits, under normal errors: Tobin's model."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import erfcx, log_ndtr

from steadfit._arrays import Floats, Integers
from steadfit._likelihood.dispersion import Scatter
from steadfit._likelihood.likelihood import Likelihood, Linearised

_NEWTON_STEPS, _CONVERGED = 30, 1e-10  # for the deviation, as a share of it
_LEAST_SQUARES = 1e-28  # less is rounding


class _Standardised(NamedTuple):
    """Censored rows measured in units of a residual deviation."""

    sharpness: Floats  # one over that deviation
    distances: Floats  # of each mean above its target or limit, in deviations
    pulls: Floats  # half the loss's slope in each distance
    information: Floats  # and half its curvature


@dataclass(frozen=True, kw_only=True)
class CensoredLikelihood(Likelihood):
    """The normal likelihood of targets of which some are only limits.

    The deviation is solved for inside every evaluation, so the solver sees only the curve's
    constants. The loss is −2 × the log-likelihood, but for a constant.
    """

    sides: Integers  # −1 where the truth is below the target, 1 where it is above, and else 0

    @property
    def has_plain_variance(self) -> bool:
        return False

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def _measured(self) -> int:
        return max(int(np.sum(self.sides == 0)), 1)

    def _at(self, gaps: Floats, sharpness: Floats) -> _Standardised:
        distances = gaps * sharpness
        beyond = self.sides * distances
        hazards = math.sqrt(2 / math.pi) / erfcx(-beyond / math.sqrt(2))
        pulls = np.where(self.sides, -self.sides * hazards, distances)
        information = np.where(self.sides, np.clip(hazards * (hazards + beyond), 1e-300, 1), 1.0)
        return _Standardised(sharpness, distances, pulls, information)

    def _standardised(self, means: Floats) -> _Standardised:
        """The rows at the deviation that is likeliest for these means, found by Newton's method."""
        gaps, count = self.residuals(means), self._measured
        squares = np.where(self.sides * gaps > 0, 0, gaps**2).sum(axis=-1, keepdims=True)
        found = self._at(gaps, np.sqrt(count / (squares + _LEAST_SQUARES)))
        for _ in range(_NEWTON_STEPS):
            slope = (found.pulls * found.distances).sum(axis=-1, keepdims=True) - count
            bend = (found.information * found.distances**2).sum(axis=-1, keepdims=True) + count
            step = np.where(squares > _LEAST_SQUARES, slope / bend, 0.0)
            if not (np.abs(step) > _CONVERGED).any():
                break
            found = self._at(gaps, found.sharpness * np.maximum(1 - step, 0.25))
        return found

    def _loss(self, found: _Standardised) -> Floats:
        rows = np.where(self.sides, -2 * log_ndtr(self.sides * found.distances), found.distances**2)
        return rows.sum(axis=-1) - 2 * self._measured * np.log(found.sharpness[..., 0])

    def evaluate(self, means: Floats) -> tuple[Floats, Floats]:
        found = self._standardised(means)
        return self._loss(found), found.pulls / np.sqrt(found.information)

    def linearise(self, means: Floats, slopes: Floats, *, of_link: bool) -> Linearised:
        found = self._standardised(means)
        roots = np.sqrt(found.information)
        jacobian = super().linearise(means, slopes, of_link=of_link).jacobian
        jacobian = jacobian * (found.sharpness * roots)[..., None, :]
        residuals = found.pulls / roots
        # The deviation can take up part of any change along the distances, which so counts less.
        along = roots * found.distances
        length = np.linalg.norm(along, axis=-1, keepdims=True) + 1e-300
        along, kept = along / length, np.sqrt(self._measured / (length**2 + self._measured))
        jacobian -= (jacobian @ along[..., None]) * ((1 - kept) * along)[..., None, :]
        residuals += (1 / kept - 1) * (residuals * along).sum(axis=-1, keepdims=True) * along
        return Linearised(self._loss(found), jacobian, residuals)

    def _deviation(self, means: Floats) -> float:
        return float(np.fmin(self.unit / self._standardised(means).sharpness[0], np.inf))

    def residual_norm(self, means: Floats) -> float:
        return self._deviation(means) * math.sqrt(len(self))

    def misfit(self, means: Floats, residual_norm: float) -> float:
        constants = self.family.normalisers(self.target, self.precisions) + 2 * math.log(self.unit)
        return float(self._loss(self._standardised(means)) + constants[self.sides == 0].sum())

    def scatter(self, means: Floats, constants: int) -> Scatter:
        """The residual deviation, with degrees of freedom from the uncensored rows alone."""
        return self.dispersion.scatter(self._deviation(means), max(self._measured - constants, 1))

    def residual_deviation(self, scatter: Scatter) -> float:
        return 1.0

    def profile_rise(self, scatter: Scatter, quantile: float) -> float:
        """The root of the likelihood ratio at which the uncensored rows' t would be `quantile`."""
        return math.sqrt(self._measured * math.log1p(quantile**2 / (scatter.freedom or 1)))

    def completed_target(self, means: Floats) -> Floats:
        found = self._standardised(means)
        sums = self.family.link(means) - found.pulls / (found.sharpness * self.row_factors)
        return np.where(self.sides, self.family.mean(sums), self.target)

    def draw(self, means: Floats, deviation: float, rng: np.random.Generator) -> Self:
        """The rows with a random target. A censored row stays so if drawn beyond its limit."""
        drawn = super().draw(means, deviation, rng).target
        sides = np.where(self.sides * (drawn - self.target) > 0, self.sides, 0)
        return replace(self, target=np.where(sides, self.target, drawn), sides=sides)
