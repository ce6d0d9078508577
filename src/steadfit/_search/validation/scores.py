"""The score of held-out predictions."""

import numpy as np

from steadfit._arrays import Floats
from steadfit._model.assessment import Score
from steadfit._model.rows import Rows
from steadfit._search.validation.splits import Splits
from steadfit._tables.columns import spread


def score(rows: Rows, splits: Splits, predictions: Floats) -> Score:
    """Over the rows that have a prediction."""
    scored = ~np.isnan(predictions)
    target, weights = rows.target[scored], rows.weights[scored] / rows.weights[scored].sum()
    unit = spread(target, weights)
    if not unit:
        return Score(0.0, 0.0, 0.0)
    misses = np.minimum(np.abs(predictions[scored] - target) / unit, 1e100) ** 2
    deviations = ((target - weights @ target) / unit) ** 2
    error = float(weights @ misses)
    influence = np.bincount(splits.groups[scored], weights * (misses / (error or 1) - deviations))
    return Score(1 - error, error * float(np.linalg.norm(influence)), unit * error**0.5)
