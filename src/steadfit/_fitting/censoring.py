"""Targets that are only limits, under normal errors: Tobin's model, fitted by imputation (EM)."""

import math

import numpy as np
from scipy.special import log_ndtr

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import spread

IMPUTATIONS = 500
_CONVERGED = 1e-6  # a change in the imputed targets, as a share of the deviation


class Censoring:
    """`sides` is −1 where the truth is below the target, 1 where it is above, and else 0."""

    def __init__(self, target: Floats, sides: Integers, weights: Floats) -> None:
        self._target, self._sides, self._roots = target, sides, np.sqrt(weights)
        self.imputed, self.deviation = target, (spread(target) or 1.0) * float(self._roots.mean())

    def _scores(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """How many deviations each sum is past its limit, the hazard there, and its information."""
        past = np.clip(
            self._sides * (sums - self._target) * self._roots / self.deviation, -1e4, 1e4
        )
        hazards = np.exp(-(past**2) / 2 - log_ndtr(past)) / math.sqrt(2 * math.pi)
        return past, hazards, np.where(self._sides, np.clip(hazards * (hazards + past), 0, 1), 1.0)

    def update(self, sums: Floats) -> bool:
        """After a fit to the imputed targets. Returns whether they have settled."""
        _, hazards, information = self._scores(sums)
        before, sizes = self.imputed, self.deviation / self._roots
        self.imputed = np.where(self._sides, sums + self._sides * hazards * sizes, self._target)
        squares = ((self.imputed - sums) / sizes) ** 2 + 1 - information
        self.deviation *= math.sqrt(max(squares.mean(), 0.01))
        return bool(np.abs((self.imputed - before) / sizes).max() < _CONVERGED)

    def misfit(self, sums: Floats) -> float:
        """−2 × the log-likelihood."""
        sizes = self.deviation / self._roots
        known = ((self._target - sums) / sizes) ** 2 + 2 * np.log(sizes) + math.log(2 * math.pi)
        return float(np.where(self._sides, -2 * log_ndtr(self._scores(sums)[0]), known).sum())

    def information(self, sums: Floats) -> tuple[Floats, Floats, float]:
        """Each row's on its sum; on that and the log deviation; and all rows' on the last."""
        past, hazards, own = self._scores(sums)
        misses = (self._target - sums) * self._roots / self.deviation
        mixed = np.where(self._sides, self._sides * (hazards - own * past), 2 * misses)
        return (
            own,
            mixed,
            float(np.where(self._sides, (own * past - hazards) * past, 2 * misses**2).sum()),
        )
