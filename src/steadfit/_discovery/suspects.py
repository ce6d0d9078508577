"""Rows whose target looks like a typing error."""

from dataclasses import replace

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats, Integers
from steadfit._discovery.candidates import Evaluator
from steadfit._discovery.contest import Contest
from steadfit._discovery.folds import Folds, make_folds
from steadfit._discovery.lessons import Course
from steadfit._discovery.scores import score
from steadfit._errors import listed
from steadfit._formula.digits import roughly
from steadfit._results.assessment import two_places

# A suspect misses by this many robust deviations, both as a difference and as a ratio.
_DEVIATIONS = 6.0
_NORMAL_MAD = 0.6745
# Where a fit is nearly exact, a miss must still be this share of the target's own deviation.
_LEAST_MISS = 0.3
# More suspects than this share of the rows, or than three, are a long tail and not slips.
_MOST_SHARE, _MOST_COUNT = 0.01, 3
# With fewer rows, an odd one cannot be told from the rest.
_LEAST_ROWS = 15
# Suspects that hold this share of the squared error have spoiled the fit, and earn a second one.
_SPOILING_SHARE = 0.2
# Under a time limit, that second fit starts only before this share of it has gone.
_TIME_SHARE = 0.5


def _deviation(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values)))) / _NORMAL_MAD


def _far_off(target: Floats, predictions: Floats) -> Flags:
    scales = [(target, predictions)]
    if target.min() > 0:
        scales.append((np.log(target), np.log(np.maximum(predictions, target.min()))))
    flags = np.ones(len(target), bool)
    for observed, predicted in scales:
        misses = observed - predicted
        limit = max(_DEVIATIONS * _deviation(misses), _LEAST_MISS * _deviation(observed))
        flags &= (np.abs(misses - np.median(misses)) > limit) & (_deviation(observed) > 0)
    return flags


def suspects(contest: Contest, groups: Integers | None, seed: int) -> tuple[list[int], list[str]]:
    """Their positions, and a note if there are any.

    A slip spoils every fit that sees it, so a quick fit without the suspects has the last word.
    """
    rows, brief = contest.course.rows, contest.course.brief
    options = (entry.predictions for entry in contest.entries)
    predictions = min(options, key=lambda each: float(np.median(np.abs(each - rows.target)))).copy()
    flags = _far_off(rows.target, predictions)
    for column in contest.equation.columns:  # a blank input explains a miss well enough
        flags &= pd.notna(rows.cells[column.name])
    if len(rows) < _LEAST_ROWS or not 0 < flags.sum() <= max(_MOST_COUNT, _MOST_SHARE * len(rows)):
        return [], []
    folds, others = contest.course.folds, None if groups is None else groups[~flags]
    squares = ((contest.predictions - rows.target) / np.ptp(rows.target)) ** 2
    spoiled = squares[flags].sum() > _SPOILING_SHARE * squares.sum()
    without = (
        rows.take(~flags),
        Folds(folds.of_row[~flags], folds.groups[~flags]),
        contest.predictions[~flags],
    )
    if spoiled and not brief.deadline.has_spent(_TIME_SHARE) and (others is None or np.ptp(others)):
        rest, quick = without[0], replace(brief.for_workers(), effort=0.0)
        refolded = make_folds(rest, others, np.random.default_rng(seed))
        second = Contest.of(Course.of(rest, refolded, quick, seed))
        values = second.course.lessons[-1].values(rows.take(flags).cells)
        predictions[~flags] = second.predictions
        predictions[flags] = Evaluator(values, int(flags.sum())).predict(second.equation)
        flags &= _far_off(rows.target, predictions)
        without = without[0], second.course.folds, second.predictions
    cases = [
        f"row {label} ({roughly(seen, 6)}, where about {roughly(expected, 2)} was expected)"
        for label, seen, expected in zip(
            rows.labels[flags], rows.target[flags], predictions[flags], strict=True
        )
    ]
    note = (
        f"{rows.target_name} may be mistyped in {listed(cases)}. The fit uses every row; without "
        f"{'it' if len(cases) == 1 else 'them'}, R² is about {two_places(score(*without).r2)}."
    )
    return rows.positions[flags].tolist(), [note] * bool(cases)
