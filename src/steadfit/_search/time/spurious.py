"""Two drifting series often move together by chance. This tells such luck from a relation."""

import math

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._model.assessment import CLEAR
from steadfit._search.evidence import BEYOND_DOUBT
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation


def is_more_than_drift(plan: CrossValidation, predictions: Floats, last_values: Floats) -> bool:
    """Whether the predictions clearly beat the last known value, follow the target's steps, or
    tell the rows of one time apart."""
    if _explains_rows_of_one_time(plan, predictions):
        return True
    lead = Comparison(plan).lead(predictions, last_values)
    if lead > CLEAR and _wins_most_folds(plan, predictions, last_values):
        return True
    target, predicted = (
        each / np.ptp(plan.rows.target) for each in (plan.rows.target, predictions)
    )
    steps, scored = _steps(plan, target), plan.splits.scored
    if len(steps) < 3:
        return False
    # Misses of a drift add up, so they cannot stay smaller than a single step of it. Those of
    # a trend with independent noise have half the mean square of its steps.
    if np.mean((target - predicted)[scored] ** 2) < np.mean(steps**2):
        return True
    together = steps * _steps(plan, predicted)
    return bool(together.mean() > BEYOND_DOUBT * together.std() / math.sqrt(len(together)))


def _explains_rows_of_one_time(plan: CrossValidation, predictions: Floats) -> bool:
    """Whether the predictions tell apart rows that share a time, which no drift can do."""
    times, scored = plan.splits.times, plan.splits.scored
    assert times is not None
    both = pd.DataFrame({"target": plan.rows.target, "predicted": predictions})[scored]
    by_time = both.groupby(times[scored])
    within = (both - by_time.transform("mean")) / np.ptp(plan.rows.target)
    freedom, left = len(both) - by_time.ngroups, within["target"] - within["predicted"]
    # The same few series differ again at each time, and those differences may drift too.
    if by_time.size().nunique() == 1 or plan.rows.groups is not None:
        freedom = min(freedom, int(by_time.size().max()) - 1)
    before, after = float(np.sum(within["target"] ** 2)), float(np.sum(left**2))
    return freedom > 1 and (before - after) * (freedom - 1) > BEYOND_DOUBT**2 * after


def _steps(plan: CrossValidation, values: Floats) -> Floats:
    """The changes in `values` from each held-out row to the next in time, within its fold."""
    times = plan.splits.times
    assert times is not None
    held = [split.held_out for split in plan.splits.folds]
    return np.concatenate([np.diff(values[h][np.argsort(times[h], kind="stable")]) for h in held])


def _wins_most_folds(plan: CrossValidation, first: Floats, second: Floats) -> bool:
    rows = plan.rows
    ours, theirs = (rows.family.residuals(rows.target, each) for each in (first, second))
    wins = [
        np.linalg.norm(ours[s.held_out]) < np.linalg.norm(theirs[s.held_out])
        for s in plan.splits.folds
    ]
    return 2 * sum(wins) > len(wins)
