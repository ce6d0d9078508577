"""Two drifting series often move together by chance. This tells such luck from a relation."""

import math

import numpy as np

from steadfit._arrays import Floats
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation

# By so many standard errors: beating the last value, or having changes that follow the target's.
_OVER_LAST_VALUE, _CHANGES = 1.0, 3.0


def is_more_than_drift(plan: CrossValidation, predictions: Floats, last_values: Floats) -> bool:
    rows, times = plan.rows, plan.splits.times
    assert times is not None
    if Comparison(plan, plan.final).lead(
        predictions, last_values
    ) > _OVER_LAST_VALUE and _wins_most_folds(plan, predictions, last_values):
        return True
    products = []
    for split in plan.splits.folds:
        order = np.flatnonzero(split.held_out)[np.argsort(times[split.held_out], kind="stable")]
        products.append(
            np.diff(rows.target[order] / np.ptp(rows.target))
            * np.diff(predictions[order] / np.ptp(rows.target))
        )
    together = np.concatenate(products)
    return len(together) > 2 and bool(
        together.mean() > _CHANGES * together.std() / math.sqrt(len(together))
    )


def _wins_most_folds(plan: CrossValidation, first: Floats, second: Floats) -> bool:
    rows = plan.rows
    ours, theirs = (rows.family.residuals(rows.target, each) for each in (first, second))
    wins = [
        np.linalg.norm(ours[s.held_out]) < np.linalg.norm(theirs[s.held_out])
        for s in plan.splits.folds
    ]
    return 2 * sum(wins) > len(wins)
