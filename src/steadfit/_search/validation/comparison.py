"""Paired comparisons of held-out predictions, in standard errors."""

import numpy as np

from steadfit._arrays import Floats
from steadfit._model.family import Scale
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scores import root_mean_square

# Each standard error by which the log scale trails in the user's own units counts against its
# lead in likelihood so many times, and conversely.
_OWN_UNITS_WEIGHT = 2.0
# Errors under this share of the target's spread are rounding, and all alike.
_EXACT = 1e-9


class Comparison:
    """On the rows that may guide one training set's choices."""

    def __init__(self, plan: CrossValidation, training: TrainingSet) -> None:
        self.rows = rows = plan.choosing_rows(training)
        self.has_sources = bool(plan.sources)
        self._all, self._target = plan.rows, plan.rows.target[rows]
        self.weights = plan.rows.weights[rows] / plan.rows.weights[rows].sum()
        self._groups = np.unique(plan.splits.groups[rows], return_inverse=True)[1]

    def lead(self, first: Floats, second: Floats) -> float:
        """By how many standard errors the first predictions are the better."""
        return self.loss_lead(self.loss(first, "linear"), self.loss(second, "linear"))

    def error(self, predictions: Floats) -> float:
        """As a share of the mean's."""
        family, found = self._all.family, self._all.as_reported(predictions)[self.rows]
        misses, spread = (
            root_mean_square(family.residuals(self._target, each), self.weights)
            for each in (found, self.weights @ self._target)
        )
        return misses / (spread or 1.0)

    def log_lead(self, linear: Floats, log: Floats) -> float:
        """By how much predictions made on the log scale beat those made on the linear one."""
        return self.likelihood_lead(linear, log) + _OWN_UNITS_WEIGHT * self.lead(log, linear)

    def likelihood_lead(self, linear: Floats, log: Floats) -> float:
        """The same, each under errors that are even on its own scale."""
        likelihood = self.loss(log, "log") + np.log(self._target)
        return self.loss_lead(likelihood, self.loss(linear, "linear"))

    def loss(self, predictions: Floats, scale: Scale) -> Floats:
        """Each row's negative log-likelihood, under normal errors of the predictions' own spread.

        Its mean ranks predictions as their squared error does. But one row that dwarfs the rest
        cannot hide a tenfold gain, as it would in a difference of squared errors.
        """
        family, found = self._all.family.on(scale), self._all.as_reported(predictions)[self.rows]
        misses = family.residuals(self._target, found)
        reach = np.ptp(family.residuals(self._target, self._target.mean()))
        unit = max(np.abs(misses).max(), reach) or 1.0
        squares = (misses / unit) ** 2 + (_EXACT * reach / unit) ** 2 + 1e-300
        variance = self.weights @ squares
        return np.log(unit) + (np.log(variance) + squares / variance) / 2

    def loss_lead(self, first: Floats, second: Floats) -> float:
        """By how many standard errors the first loss is the smaller, over paired groups."""
        gain = self.weights @ (second - first)
        by_group = np.bincount(self._groups, self.weights * (second - first - gain))
        return float(gain / (np.linalg.norm(by_group) + 1e-6))
