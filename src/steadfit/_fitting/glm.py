"""Regression in any family, by repeated weighted least squares."""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import spread
from steadfit._fitting.least_squares import regress
from steadfit._fitting.solver import Precision, descend
from steadfit._likelihood.censoring import CensoredLikelihood
from steadfit._likelihood.likelihood import Likelihood, Linearised
from steadfit._model.family import GAUSSIAN, Family

REWEIGHTINGS, _CONVERGED = 8, 1e-4  # a change in the sums
# No step moves a sum further than this, since Newton's method overshoots far from the optimum.
LONGEST_STEP = 3.0
_CENSORED_PRECISION = Precision(50, 1e-8)
_PENALTIES = np.geomspace(3000, 0.3, 9)
# Measurements may be so clean that they need next to none. Events never are.
_SLIGHT_PENALTIES = (0.03, 0.001)
_RIDGE_STEPS = 3  # enough, from the fit at the penalty before
_MOST_LEVERAGE = 1 - 1e-9


def regress_in(
    family: Family,
    columns: Floats,
    target: Floats,
    weights: Floats,
    censored: Integers | None = None,
    *,
    intercept: bool = True,
) -> tuple[float, Floats]:
    """Fit a generalised linear model, and return its intercept and slopes on the link's scale.

    `columns` has the shape (columns, rows).
    """
    sums = family.link(family.first_means(target))
    for _ in range(REWEIGHTINGS if family.is_discrete else 1):
        information = weights * family.information(family.mean(sums))
        response = family.working_response(target, sums)
        offset, slopes = regress(columns, response, information, intercept=intercept)
        change = offset + slopes @ columns - sums
        if np.abs(change).max() < _CONVERGED:
            break
        sums = sums + np.clip(change, -LONGEST_STEP, LONGEST_STEP)
    if censored is None:
        return float(offset), slopes
    likelihood = CensoredLikelihood(GAUSSIAN, family.link(target), weights, sides=censored)
    problem = _Linear(np.vstack([np.full(len(target), float(intercept)), columns]), likelihood)
    (found,) = descend(problem, np.append(offset, slopes)[None], _CENSORED_PRECISION).constants
    return float(found[0]), found[1:]


class _Linear(NamedTuple):
    """A sum of columns under any likelihood, as a problem for the solver."""

    columns: Floats
    likelihood: Likelihood

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        return self.likelihood.evaluate(sets @ self.columns)

    def linearise(self, sets: Floats, which: Integers) -> Linearised:
        return self.likelihood.linearise(sets @ self.columns, self.columns[None], of_link=False)


def ridge_in(
    family: Family, columns: Floats, target: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Fit a ridge GLM to standardised columns, and return its intercept and slopes.

    The penalty is the one with the least approximate leave-one-out deviance.
    """
    if family.is_discrete:
        return _discrete_ridge(family, columns, target, weights)
    shares, unit = weights / weights.sum(), spread(target) or 1.0  # or its squares could overflow
    centres, centre, roots = columns @ shares, float(target @ shares), np.sqrt(shares)
    centred, left = (columns - centres[:, None]) * roots, (target - centre) / unit * roots
    variances, axes = np.linalg.eigh(centred @ centred.T)
    components = axes.T @ centred
    inverses = 1 / (variances + np.append(_PENALTIES, _SLIGHT_PENALTIES)[:, None] / len(target))
    slopes = inverses * (components @ left)
    leverages = np.minimum(shares + inverses @ components**2, _MOST_LEVERAGE)
    held_out = (left - slopes @ components) / (1 - leverages)
    best = unit * axes @ slopes[np.vecdot(held_out, held_out).argmin()]
    return centre - float(best @ centres), best


def _discrete_ridge(
    family: Family, columns: Floats, target: Floats, weights: Floats
) -> tuple[float, Floats]:
    design = np.vstack([np.ones(len(target)), columns])
    sums = family.link(family.first_means(target))
    typical = np.mean(weights * family.information(family.mean(sums)))
    best, least = np.zeros(len(design)), np.inf
    for penalty in _PENALTIES * typical:
        ridge = np.diag([1e-9 * penalty, *[penalty] * len(columns)])
        for _ in range(_RIDGE_STEPS):
            response = family.working_response(target, sums)
            weighted = design * weights * family.information(family.mean(sums))
            smoother = np.linalg.inv(weighted @ design.T + ridge) @ weighted
            slopes = smoother @ response
            sums = sums + np.clip(slopes @ design - sums, -LONGEST_STEP, LONGEST_STEP)
        leverages = np.minimum((smoother * design).sum(axis=0), _MOST_LEVERAGE)
        held_out = response - (response - slopes @ design) / (1 - leverages)
        deviance = float(weights @ family.residuals(target, family.mean(held_out)) ** 2)
        if deviance < least:
            best, least = slopes, deviance
    return float(best[0]), best[1:]
