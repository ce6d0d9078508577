"""VR-GP's noise, set from the table."""

import numpy as np
from sklearn.linear_model import RidgeCV

from steadfit._arrays import Floats
from steadfit._engine.decision_trees import Growth, grow
from steadfit._evolution.features import Data
from steadfit._evolution.gaussian_process import leave_one_out_residuals

_MOST_ROWS, _FOLDS = 1000, 5
_PENALTIES = np.logspace(-3, 3, 7)
_FOREST = Growth(
    trees=30, max_depth=10, least_leaf=2, column_share=0.5, row_share=0.7, learning_rate=0.0
)


def noise_for(data: Data, rng: np.random.Generator) -> float:
    """The held-out error of the best of a ridge, a forest and a Gaussian process, up to 1.

    The target is standardised, so this is the share of its spread that looks like noise. A line
    then moves about as far under that noise in its inputs as it misses the rows.
    """
    data = data.sample(_MOST_ROWS, rng)
    ridge = RidgeCV(_PENALTIES).fit(data.columns.T, data.target, data.weights)
    errors = [
        np.average(residuals**2, weights=data.weights)
        for residuals in (_forest_residuals(data, rng), leave_one_out_residuals(*data, rng))
    ]
    return float(np.sqrt(min(1.0, -ridge.best_score_, *errors)))


def _forest_residuals(data: Data, rng: np.random.Generator) -> Floats:
    residuals, folds = data.target.copy(), rng.permutation(len(data.target)) % _FOLDS
    for fold in np.unique(folds):
        forest = grow(*data.take(folds != fold), _FOREST, rng)
        residuals[folds == fold] -= forest.predict(data.columns[:, folds == fold])
    return residuals
