"""How a target scatters about its prediction. Nothing else needs to know which family it has."""

import math
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats


@dataclass(frozen=True)
class Family:
    """Normal errors of one size."""

    def residuals(self, target: Floats, means: Floats) -> Floats:
        """Their squares add up to the deviance."""
        return means - target

    def deviation(self, means: Floats) -> Floats | float:
        """Of a target about its mean, up to a common factor."""
        return 1.0

    def misfit(self, error: float, target: Floats, weights: Floats, *, known: bool) -> float:
        """−2 × the log-likelihood, given the root of the deviance.

        `known` says that each weight is one over the row's variance.
        """
        count, sizes = len(target), self.deviation(target) / np.sqrt(weights)
        fit = error**2 if known else count * (2 * math.log(error) - math.log(count) + 1)
        return fit + count * math.log(2 * math.pi) + 2 * float(np.log(sizes).sum())


class LogNormal(Family):
    """Errors that are a share of the prediction, so that they are even on the log scale."""

    def residuals(self, target: Floats, means: Floats) -> Floats:
        return np.log(np.maximum(means / target, 1e-30))

    def deviation(self, means: Floats) -> Floats:
        return np.abs(means)


FAMILY_OF_SCALE = {"linear": Family(), "log": LogNormal()}
