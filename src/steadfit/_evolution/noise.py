"""VR-GP's noise, set from the table by a ridge, a forest and a Gaussian process."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from steadfit._arrays import Floats
from steadfit._engine.decision_trees import Growth, grow
from steadfit._evolution.features import Data
from steadfit._evolution.gaussian_process import fit_gaussian_process

_MOST_ROWS, _FOLDS = 1000, 5
_PENALTIES = np.logspace(-3, 3, 7)
_FOREST = Growth(
    trees=30, max_depth=10, least_leaf=2, column_share=0.5, row_share=0.7, learning_rate=0.0
)
# A column's sensitivity is measured on so many rows, by steps that cross a forest's splits.
_PROBED_ROWS, _STEP = 100, 0.3
# A column of typical sensitivity gets this share of the level, so that real slopes cost little.
_TYPICAL_SHARE = 0.7
# Every column counts as this much more sensitive, in typical ones: the models may have missed it.
_LEAST_SENSITIVITY = 0.05
# More noise than this would test the trees mostly outside the columns' ranges.
_MOST_SPREAD = 1.5


class AutomaticNoise(NamedTuple):
    level: float  # the least held-out RMSE, up to 1: the share of the target's spread that is noise
    spreads: Floats  # of the noise on each column


def automatic_noise(data: Data, rng: np.random.Generator) -> AutomaticNoise:
    """Noise in proportion to the target's own, and least on the columns that predict it.

    One spread for all columns would charge a real slope as much as a spurious one.
    """
    data = data.sample(_MOST_ROWS, rng)
    ridge = RidgeCV(_PENALTIES).fit(data.columns.T, data.target, data.weights)
    process, forest = fit_gaussian_process(*data, rng), grow(*data, _FOREST, rng)
    errors = -ridge.best_score_, _forest_error(data, rng), process.leave_one_out_error(*data)
    level = float(np.sqrt(min(1.0, *errors)))

    probed = data.sample(_PROBED_ROWS, rng).columns
    shares = (_sensitivities(process.predict, probed) + _sensitivities(forest.predict, probed)) / 2
    typical = shares @ shares or 1.0  # the mean share, weighted by itself
    spreads = _TYPICAL_SHARE * level / np.sqrt(shares / typical + _LEAST_SENSITIVITY)
    return AutomaticNoise(level, np.minimum(spreads, _MOST_SPREAD))


def _forest_error(data: Data, rng: np.random.Generator) -> float:
    """The cross-validated mean squared error."""
    residuals, folds = data.target.copy(), rng.permutation(len(data.target)) % _FOLDS
    for fold in np.unique(folds):
        forest = grow(*data.take(folds != fold), _FOREST, rng)
        residuals[folds == fold] -= forest.predict(data.columns[:, folds == fold])
    return float(np.average(residuals**2, weights=data.weights))


def _sensitivities(predict: Callable[[Floats], Floats], columns: Floats) -> Floats:
    """Each column's share of the squared change in the predictions, as each moves by a step."""
    twice, steps = np.tile(columns, 2), np.repeat([-_STEP, _STEP], columns.shape[1])
    unmoved, changes = predict(twice), np.empty(len(columns))
    for column in range(len(columns)):
        moved = twice.copy()
        moved[column] += steps
        changes[column] = np.mean((predict(moved) - unmoved) ** 2)
    return changes / (changes.sum() or 1.0)
