"""Constants that vary at random between groups: the likelihood of a linear mixed model.

The residuals are fitted by the population's constants, and by each group's own effects, which are
normal and independent. A group needs only its small cross-products, so time grows with the rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from steadfit._arrays import Floats
from steadfit._likelihood.blocks import Blocks
from steadfit._likelihood.dispersion import Dispersion

# An effect's variance, over that with which one group's rows would estimate it, stays within these.
_LEAST_RATIO, _MOST_RATIO = 1e-8, 1e16
ZERO_RATIO = 1e-5  # and under this it counts as none
_MOST_NOISE = 12.0  # the size of a parameter of the noise, which is a logarithm
_TINY = 1e-28  # a smaller sum of squares is rounding
# A direction of the constants lies within the groups' effects if this share of it is left over.
_WITHIN = 1e-9


class Variances(NamedTuple):
    ratios: Floats  # for each effect, with its column as it is given
    noise: Floats  # the coefficients of `noise_design`


class Solution(NamedTuple):
    criterion: float  # −2 × the log-likelihood, but for a constant
    gradient: Floats  # in the ratios, and then in the noise's coefficients
    shifts: Floats  # of the population's constants
    effects: Floats  # (groups, effects)
    information: Floats  # of the shifts, were the residual variance one
    squares: float  # of the weighted residuals, and of the effects over their deviations
    log_determinant: float  # what the effects add to the criterion, beside their squares


@dataclass(frozen=True)
class LinearMixedModel:
    fixed: Floats  # (directions, rows), independent of one another
    random: Floats  # (effects, rows), each of about length one in a group
    response: Floats
    groups: Blocks
    dispersion: Dispersion
    unit: float  # of the response
    # (coefficients, rows): the logarithm of each row's noise is a sum of these.
    noise_design: Floats

    def solve(self, variances: Variances, *, restricted: bool = False) -> Solution:
        """The best constants and effects under those variances, by Henderson's equations."""
        groups, (ratios, noise) = self.groups, variances
        log_noise = noise @ self.noise_design
        columns = np.vstack([self.fixed, self.response]) * np.exp(-log_noise)
        random = self.random * np.exp(-log_noise) * np.sqrt(ratios)[:, None]
        precisions = groups.products(random, random) + np.eye(len(ratios))
        inverses = np.linalg.inv(precisions)
        # What the effects take up of each column, and what they leave.
        taken = inverses @ groups.products(random, columns)
        left = columns - groups.fitted(random, taken)
        stacked = np.hstack([left, taken.reshape(-1, len(columns)).T])
        information = stacked[:-1] @ stacked[:-1].T
        covariance = np.linalg.pinv(information, rcond=1e-15, hermitian=True)
        shifts = covariance @ (stacked[:-1] @ stacked[-1])
        scores, residuals = taken @ np.append(-shifts, 1), np.append(-shifts, 1) @ left
        squares = max(float(residuals @ residuals + (scores**2).sum()), _TINY)

        rows = len(residuals) - restricted * len(shifts)
        log_determinant = float(np.linalg.slogdet(precisions)[1].sum())
        criterion = self.dispersion.misfit(self.unit * math.sqrt(squares), rows)
        criterion += log_determinant + 2 * log_noise.sum()
        sharpness = rows / squares if self.dispersion.constants else self.unit**2
        by_effect = 1 - inverses.diagonal(axis1=1, axis2=2) - sharpness * scores**2
        by_row = 1 - (groups.fitted(random, inverses) * random).sum(axis=0)
        by_row -= sharpness * residuals**2
        if restricted:
            criterion += np.linalg.slogdet(information)[1]
            by_effect -= ((taken[..., :-1] @ covariance) * taken[..., :-1]).sum(axis=-1)
            by_row -= ((covariance @ left[:-1]) * left[:-1]).sum(axis=0)
        gradient = np.append(by_effect.sum(axis=0) / ratios, 2 * self.noise_design @ by_row)
        effects = scores * np.sqrt(ratios)
        return Solution(criterion, gradient, shifts, effects, information, squares, log_determinant)

    def likeliest(
        self, start: Variances, *, restricted: bool = False, holds_noise: bool = False
    ) -> Variances:
        """The variances that maximise the likelihood, or the restricted likelihood (REML).

        The search is in log(1 + ratio), which reaches zero, and is about as steep for any ratio.
        """
        count = len(start.ratios)

        def unpacked(point: Floats) -> Variances:
            return Variances(np.expm1(point[:count]), point[count:])

        def criterion(point: Floats) -> tuple[float, Floats]:
            found = self.solve(unpacked(point), restricted=restricted)
            slopes = found.gradient * np.append(np.exp(point[:count]), np.ones(len(start.noise)))
            return found.criterion / len(self.groups), slopes / len(self.groups)

        bounds = [(math.log1p(_LEAST_RATIO), math.log1p(_MOST_RATIO))] * count
        bounds += [(x, x) if holds_noise else (-_MOST_NOISE, _MOST_NOISE) for x in start.noise]
        point = np.append(np.log1p(start.ratios), start.noise)
        options = {"ftol": 1e-12, "gtol": 1e-5}
        best = minimize(criterion, point, jac=True, bounds=bounds, options=options)
        return unpacked(best.x)

    def freedom(self) -> int:
        """The degrees of freedom between groups: their number, less the constants that only
        differences between groups determine, such as an effect's mean."""
        most = 1
        for column in self.random[:, None]:
            lengths = self.groups.products(column, column) + _TINY
            left = self.fixed - self.groups.fitted(
                column, self.groups.products(column, self.fixed) / lengths
            )
            most = max(most, int((np.linalg.eigvalsh(left @ left.T) < _WITHIN).sum()))
        return len(self.groups) - most
