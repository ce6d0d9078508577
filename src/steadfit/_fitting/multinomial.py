"""Multinomial logistic regression. Chances and targets have the shape (rows, classes)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from steadfit._arrays import Floats

_MOST_STEPS, _MOST_HALVINGS = 30, 20
_CONVERGED = 1e-5  # a step that gains a smaller share of the deviance is the last
# A penalty this slight only keeps the coefficients finite, where some class is never in doubt.
_SLIGHT_PENALTY = 0.01
_PENALTIES = np.geomspace(300, 0.01, 10)
# A ridge's intercepts count so many rows of each class at the centre, so that none is impossible.
_PRIOR_ROWS = 0.1


def deviance(log_chances: Floats, targets: Floats, weights: Floats) -> float:
    return -2 * float(weights @ (targets * log_chances).sum(axis=1))


def ridge_path(columns: Floats, targets: Floats, weights: Floats) -> Iterator[Floats]:
    """The coefficients of a ridge fit to standardised columns, for ever smaller penalties.

    Each has the shape (1 + columns, classes), with the intercepts first.
    """
    classes = targets.shape[1]
    design = np.vstack([np.ones(len(weights) + 1), np.c_[columns, np.zeros(len(columns))]])
    counts = np.vstack([weights[:, None] * targets, np.full(classes, _PRIOR_ROWS)])
    totals, is_slope = counts.sum(axis=1, keepdims=True), np.arange(len(design))[:, None] > 0

    def loss(flat: Floats, penalty: float) -> tuple[float, Floats]:
        coefficients = flat.reshape(-1, classes)
        logs, slopes = log_softmax(design.T @ coefficients, axis=1), coefficients * is_slope
        gradient = design @ (totals * np.exp(logs) - counts) + penalty * slopes
        return penalty / 2 * np.sum(slopes**2) - np.sum(counts * logs), gradient.ravel()

    found = np.zeros(len(design) * classes)
    for penalty in _PENALTIES:
        found = minimize(loss, found, (penalty,), "L-BFGS-B", jac=True, tol=_CONVERGED).x
        yield found.reshape(-1, classes)


class MultinomialFit(NamedTuple):
    chosen: list[int]  # the regressors
    coefficients: Floats  # (chosen, classes − 1): the first class has none
    chances: Floats
    deviance: float


class MultinomialProblem:
    """Multinomial fits to subsets of some standardised regressors, of shape (regressors, rows)."""

    def __init__(self, regressors: Floats, targets: Floats, weights: Floats) -> None:
        self._regressors, self._targets, self._weights = regressors, targets, weights

    def fit(self, chosen: list[int], near: MultinomialFit | None = None) -> MultinomialFit:
        """Fit the `chosen` regressors by Newton's method, from the coefficients of `near`."""
        known = {} if near is None else dict(zip(near.chosen, near.coefficients, strict=True))
        zeros = np.zeros(self._targets.shape[1] - 1)
        fit = self._at(chosen, np.array([known.get(index, zeros) for index in chosen]))
        for _ in range(_MOST_STEPS):
            pulls = self._regressors[chosen] @ self._residuals(fit)
            pulls -= _SLIGHT_PENALTY * fit.coefficients
            step = np.linalg.solve(self._information(fit), pulls.ravel()).reshape(pulls.shape)
            if np.sum(step * pulls) < _CONVERGED * fit.deviance:
                break
            trials = (
                self._at(chosen, fit.coefficients + step / 2**n) for n in range(_MOST_HALVINGS)
            )
            fit = next((each for each in trials if each.deviance < fit.deviance), fit)
        return fit

    def gains(self, fit: MultinomialFit) -> Floats:
        """About how much deviance each regressor would take off, by the score test."""
        regressors, variances = self._regressors, self._variances(fit)
        count, free = len(regressors), variances.shape[1]
        shared = self._moments(regressors, fit)
        own = np.tensordot(regressors**2, variances, 1) + _SLIGHT_PENALTY * np.eye(free)
        own -= shared @ np.linalg.inv(self._information(fit)) @ shared.swapaxes(1, 2)
        pulls = regressors @ self._residuals(fit)
        return (pulls * np.linalg.solve(own, pulls[..., None]).reshape(count, free)).sum(axis=1)

    def losses(self, fit: MultinomialFit) -> Floats:
        """About how much deviance it would add to drop each chosen regressor, by Wald's test."""
        covariance = np.linalg.inv(self._information(fit)).reshape(2 * fit.coefficients.shape)
        return np.array(
            [b @ np.linalg.solve(covariance[i, :, i], b) for i, b in enumerate(fit.coefficients)]
        )

    def _at(self, chosen: list[int], coefficients: Floats) -> MultinomialFit:
        sums = self._regressors[chosen].T @ coefficients
        logs = log_softmax(np.c_[np.zeros(len(sums)), sums], axis=1)
        penalty = _SLIGHT_PENALTY * float(np.sum(coefficients**2))
        misfit = deviance(logs, self._targets, self._weights) + penalty
        return MultinomialFit(chosen, coefficients, np.exp(logs), misfit)

    def _residuals(self, fit: MultinomialFit) -> Floats:
        return self._weights[:, None] * (self._targets - fit.chances)[:, 1:]

    def _variances(self, fit: MultinomialFit) -> Floats:
        """Each row's weight times the covariance of its outcome, without the first class."""
        chances = fit.chances[:, 1:]
        weighted = (self._weights[:, None] * chances)[:, :, None]
        return weighted * (np.eye(chances.shape[1]) - chances[:, None])

    def _moments(self, regressors: Floats, fit: MultinomialFit) -> Floats:
        """The information that the coefficients of `regressors` share with those of the fit, in
        shape (regressors, classes − 1, the fit's coefficients)."""
        pairs = regressors[:, None] * self._regressors[fit.chosen]
        moments = np.tensordot(pairs, self._variances(fit), 1).swapaxes(1, 2)
        return moments.reshape(*moments.shape[:2], -1)

    def _information(self, fit: MultinomialFit) -> Floats:
        size = fit.coefficients.size
        moments = self._moments(self._regressors[fit.chosen], fit).reshape(size, size)
        return moments + _SLIGHT_PENALTY * np.eye(size)
