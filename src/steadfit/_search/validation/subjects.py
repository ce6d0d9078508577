"""Residuals of subjects that are measured repeatedly: an offset for each, and noise on each row."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._fitting.glm import LONGEST_STEP, REWEIGHTINGS
from steadfit._fitting.least_squares import regress
from steadfit._model.family import Family
from steadfit._search.evidence import NEGLIGIBLE

_QUANTILES = 20  # of the offsets, which stand for those of new subjects


@dataclass(frozen=True)
class RandomOffsets:
    """A random intercept for each subject, with the variances of an analysis of variance."""

    groups: Integers
    # How an offset enters each row's residual. Each subject's have length one.
    loadings: Floats
    # For each row: the variance of its subject's mean residual, over what noise alone would give.
    inflation: Floats

    @classmethod
    def of(cls, groups: Integers, residuals: Floats, weights: Floats) -> Self:
        """Estimate the offsets' variance from residuals, times the roots of their working
        `weights`."""
        groups = np.unique(groups, return_inverse=True)[1]
        residuals = residuals / (np.abs(residuals).max() or 1.0)  # or their squares could overflow
        masses = np.bincount(groups, weights)
        loadings = np.sqrt(weights / masses[groups])
        between = np.bincount(groups, loadings * residuals)
        within, freedom = residuals - loadings * between[groups], len(groups) - len(masses)
        if not (freedom and residuals.any()):
            return cls(groups, loadings, np.ones(len(groups)))
        noise = max(within @ within / freedom, NEGLIGIBLE * np.mean(residuals**2))
        ratio = max(between @ between / noise - len(masses), 0) / masses.sum()
        return cls(groups, loadings, 1 + ratio * masses[groups])

    def whitened(self, values: Floats) -> Floats:
        """The values with each subject's mean shrunk until rows are independent, on the last
        axis."""
        rows = np.atleast_2d(values)
        means = np.array([np.bincount(self.groups, self.loadings * row) for row in rows])
        shrinking = (1 - self.inflation**-0.5) * self.loadings
        return values - (shrinking * means[:, self.groups]).reshape(values.shape)

    def predicted(self, residuals: Floats) -> Floats:
        """The part of each residual that its subject's offset is expected to make up."""
        return residuals - self.whitened(self.whitened(residuals))

    @property
    def log_determinants(self) -> Floats:
        """Each row's share of what the offsets add to the log determinant of the covariance."""
        return np.log(self.inflation) / np.bincount(self.groups)[self.groups]


class WorkingFit(NamedTuple):
    """A fit, and the weighted least-squares problem that stands for the family's own near it."""

    sums: Floats  # without the subjects' offsets
    shifts: Floats  # those offsets, for each row
    response: Floats
    weights: Floats
    offsets: RandomOffsets | None


@dataclass(frozen=True)
class MixedModel:
    """Regression in any family, with a random offset for each group if there are groups. It is
    fitted by penalised quasi-likelihood (Breslow and Clayton, 1993)."""

    family: Family
    target: Floats
    weights: Floats
    groups: Integers | None

    @property
    def is_least_squares(self) -> bool:
        return self.groups is None and not self.family.is_discrete

    def fit(self, columns: list[Floats]) -> WorkingFit:
        family, design = self.family, np.array([np.ones(len(self.target)), *columns])
        fitted = family.link(family.first_means(self.target))
        sums = np.full(len(fitted), np.average(fitted, weights=self.weights))
        shifts, offsets = np.zeros(len(sums)), None
        longest = LONGEST_STEP if family.is_discrete else np.inf
        for _ in range(REWEIGHTINGS):
            response = family.working_response(self.target, fitted)
            weights = self.weights * family.information(family.mean(fitted))
            roots = np.sqrt(weights)
            table = roots * np.vstack([design, response])
            if self.groups is not None:
                offsets = RandomOffsets.of(self.groups, roots * (response - sums), weights)
                table = offsets.whitened(table)
            sums = regress(table[:-1], table[-1], intercept=False)[1] @ design
            if offsets is not None:
                shifts = offsets.predicted(roots * (response - sums)) / roots
            fitted = fitted + np.clip(sums + shifts - fitted, -longest, longest)
        return WorkingFit(sums, shifts, response, weights, offsets)

    def population_means(self, fit: WorkingFit) -> Floats:
        """What each row's target would average over new subjects."""
        shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        shifts = np.quantile(fit.shifts, shares)[:, None]
        return np.asarray(self.family.mean(fit.sums + shifts).mean(axis=0))
