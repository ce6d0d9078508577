"""How far each row of a source should count beside the user's own, and in what units."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from steadfit._arrays import Floats
from steadfit._evolution.features import Data
from steadfit._evolution.gaussian_process import fit_gaussian_process
from steadfit._evolution.mixture import agreeing_rows, correlation

# A source is used only if an unrelated one would follow the user's rows so well this rarely.
_LEVEL = 0.1
# An evolved tree is about as free to fit noise as a model with so many constants.
_CONSTANTS = 30
# The user's rows are compared with the source on at most this many of them.
_MOST_ROWS = 500
# The tables are taken to differ only by what goes beyond so many times the play of chance.
_DOUBT = 1.5
# Steadies the covariance of the source's standardised columns.
_RIDGE = 0.5


class Loan(NamedTuple):
    weights: Floats  # from 0 to 1, where one of the user's rows has 1 on average
    target: Floats  # with the offset and the scale of the user's


def borrow(own: Data, source: Data, rng: np.random.Generator) -> Loan:
    """Both targets are standardised as the user's is. An unrelated source gets no weight."""
    own = own.sample(_MOST_ROWS, rng)
    chances, theirs = agreeing_rows(own, source, rng)
    r, freedom = correlation(theirs, own), len(own.target) - 2
    if not stdtr(freedom, -r * np.sqrt(freedom / max(1 - r * r, 1e-12))) < _LEVEL:
        return Loan(np.zeros(len(chances)), source.target)

    offset, slope = _conversion(theirs, own)
    borrowed = np.average((own.target - offset - slope * theirs) ** 2, weights=own.weights)
    alone = fit_gaussian_process(*own, rng).leave_one_out_error(*own)
    # Pooling trades the variance of a fit to few rows for the source's bias. The error is least
    # where the source counts as constants × noise / bias² rows.
    worth = _CONSTANTS * alone / (borrowed - alone) if borrowed > alone else np.inf
    weights = chances * _nearness(own, source)
    return Loan(weights * min(1.0, worth / weights.sum()), offset + slope * source.target)


def _nearness(own: Data, source: Data) -> Floats:
    """1 for a source row whose inputs are as likely in the user's table, and less for others.

    One tree cannot fit everywhere, so it should not be spent on rows unlike the user's. This is
    linear discriminant analysis, with the distance between the means shrunk by what chance gives.
    """
    centre = source.columns.mean(axis=1)
    gap, centred = own.columns @ own.weights / own.weights.sum() - centre, source.columns.T - centre
    covariance = centred.T @ centred / len(centred)
    inverse = np.linalg.inv(covariance + _RIDGE * np.eye(len(centre)))
    by_chance = np.vdot(inverse, covariance) * (1 / len(own.target) + 1 / len(centred))
    gap *= max(0.0, 1 - _DOUBT * by_chance / (gap @ inverse @ gap or 1.0))
    log_odds = (centred - gap / 2) @ inverse @ gap
    return 1 / (1 - np.minimum(log_odds, 0))  # the odds themselves would leave only a few rows


def _conversion(theirs: Floats, own: Data) -> tuple[float, float]:
    """An offset and a slope from the source's predictions to the user's target."""

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=own.weights))

    def believed(difference: float, variance: float) -> float:
        return difference * max(0.0, 1 - _DOUBT**2 * variance / (difference**2 or 1.0))

    centred = theirs - mean(theirs)
    slope = mean(centred * own.target) / mean(centred**2)
    residuals = own.target - mean(own.target) - slope * centred
    variance = mean(residuals**2) / (len(theirs) - 2)
    slope = float(np.exp(believed(np.log(slope), variance / mean((slope * centred) ** 2))))
    return believed(mean(own.target - slope * theirs), variance), slope
