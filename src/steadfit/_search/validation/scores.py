"""The score of held-out predictions."""

import math

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._model.assessment import Score
from steadfit._model.rows import Rows
from steadfit._search.validation.splits import Splits

# The folds train on mostly the same rows, so their errors are not independent. That multiplies the
# variance of the score by about this.
_SHARED_ROWS = 2.0


def score(rows: Rows, splits: Splits, predictions: Floats) -> Score:
    """The share of the deviance explained, over the rows that have a prediction."""
    scored, family = ~np.isnan(predictions), rows.family
    own = rows.take(scored) if not scored.all() else rows
    target, weights, found = (
        own.target,
        own.weights / own.weights.sum(),
        own.as_reported(predictions[scored]),
    )
    if not np.ptp(rows.target if splits.times is not None else target):
        return Score(0.0, 0.0, 0.0)
    mean = family.constant_prediction(target, weights)
    if splits.times is not None:  # the mean of later rows could not have been known
        means = (
            float(np.average(rows.target[s.training], weights=rows.weights[s.training]))
            for s in splits.folds
        )
        mean = splits.gather(means)[scored]
    about_mean = family.residuals(target, mean)
    if not (unit := root_mean_square(about_mean, weights)):
        return Score(0.0, 0.0, 0.0)
    misses = np.minimum(np.abs(family.residuals(target, found)) / unit, 1e100) ** 2
    error = float(weights @ misses)
    influence = np.bincount(
        splits.groups[scored], weights * (misses / (error or 1) - (about_mean / unit) ** 2)
    )
    exposure = 1.0 if own.exposure is None else own.exposure
    rmse = root_mean_square((found - target) * exposure, weights / exposure)
    # The unexplained share is uncertain by a factor, so the score can be further too high than too
    # low. The spread is half of the way down to two standard errors of that share's logarithm.
    log_error = math.sqrt(_SHARED_ROWS) * float(np.linalg.norm(influence))
    return Score(1 - error, error * math.expm1(2 * log_error) / 2, rmse)


def error_share(predictions: Floats, target: Floats, weights: Floats) -> float:
    """The typical error in the target's own units, as a share of the target's spread."""
    return root_mean_square(predictions - target, weights) / (spread(target) or 1.0)


def root_mean_square(values: Floats, weights: Floats) -> float:
    top = float(np.abs(values).max())
    return top and top * math.sqrt(weights @ (values / top) ** 2 / weights.sum())
