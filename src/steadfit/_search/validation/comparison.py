"""Paired comparisons of held-out predictions, by their likelihood."""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._model.family import Scale
from steadfit._search.evidence import NEGLIGIBLE
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.subjects import RandomOffsets


class Gap(NamedTuple):
    """One mean loss less another. For small gaps, 0.1 is a squared error that is 10% larger."""

    size: float
    error: float  # standard, with each group as one observation

    @property
    def in_errors(self) -> float:
        return self.size / (self.error + 1e-6)


class Comparison:
    """Compares predictions on the rows that were held out.

    With `within_subjects`, each subject is allowed an offset of its own, so that predictions gain
    by following its rows even where they miss its level.
    """

    def __init__(self, plan: CrossValidation, *, within_subjects: bool = False) -> None:
        self._scored, self._rows = plan.splits.scored, plan.rows.take(plan.splits.scored)
        self._weights = self._rows.weights / self._rows.weights.sum()
        self._groups = np.unique(plan.splits.groups[self._scored], return_inverse=True)[1]
        self._within_subjects = within_subjects

    def lead(self, first: Floats, second: Floats) -> float:
        """By how many standard errors the first predictions are the better."""
        return self.gap(self.loss(second), self.loss(first)).in_errors

    def gap(self, loss: Floats, reference: Floats) -> Gap:
        size = float(self._weights @ (loss - reference))
        by_group = np.bincount(self._groups, self._weights * (loss - reference - size))
        return Gap(size, float(np.linalg.norm(by_group)))

    def loss(self, predictions: Floats, scale: Scale = "linear") -> Floats:
        """−2 × each row's log-likelihood, under normal errors on that scale with a fitted variance.

        Its mean ranks predictions as their squared error does. But one row that dwarfs the rest
        cannot hide a tenfold gain, as it would in a difference of squared errors.
        """
        family, target = self._rows.family.on(scale), self._rows.target
        means = self._rows.as_reported(predictions[self._scored])
        residuals = family.residuals(target, means)
        reach = np.ptp(family.residuals(target, target.mean()))
        unit = max(np.abs(residuals).max(), reach) or 1.0
        residuals, volumes = residuals / unit, 2 * np.log(target if family.in_logs else 1.0)
        if self._within_subjects:
            roots, information = np.sqrt(self._weights), family.information(means)
            offsets = RandomOffsets.of(self._groups, roots * residuals, self._weights * information)
            residuals = offsets.whitened(roots * residuals) / roots
            volumes = volumes + offsets.log_determinants
        squares = residuals**2 + (NEGLIGIBLE * reach / unit) ** 2 + 1e-300
        variance = self._weights @ squares
        return 2 * np.log(unit) + np.log(variance) + squares / variance + volumes
