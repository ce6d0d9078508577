"""Rows whose target looks like a typing error."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats, Integers
from steadfit._errors import listed
from steadfit._expression.digits import roughly
from steadfit._model.assessment import two_places
from steadfit._progress import Monitor
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.model_selection import Selection, select_model
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score
from steadfit._search.validation.splits import random_splits

# An outlier misses by this many robust deviations, both as a difference and as a ratio.
_DEVIATIONS = 6.0
_NORMAL_MAD = 0.6745
# Where a fit is nearly exact, a miss must still be this share of the target's own deviation.
_LEAST_MISS = 0.3
# More outliers than this share of the rows, or than three, are a long tail and not slips.
_MOST_SHARE, _MOST_COUNT = 0.01, 3
# With fewer rows, an odd one cannot be told from the rest.
_LEAST_ROWS = 15
# Outliers that hold this share of the squared error have spoiled the fit, and earn a second one.
_SPOILING_SHARE = 0.2
# Under a time limit, that second fit starts only before this share of it has gone.
_TIME_SHARE = 0.5


class Outliers(NamedTuple):
    rows: Flags
    expected: Floats  # for each of those rows
    r2_without: float


def _deviation(values: Floats) -> float:
    return float(np.nanmedian(np.abs(values - np.nanmedian(values)))) / _NORMAL_MAD


def _far_off(target: Floats, predictions: Floats) -> Flags:
    scales = [(target, predictions)]
    if target.min() > 0:
        scales.append((np.log(target), np.log(np.maximum(predictions, target.min()))))
    flags = np.ones(len(target), bool)
    for observed, predicted in scales:
        misses = observed - predicted
        limit = max(_DEVIATIONS * _deviation(misses), _LEAST_MISS * _deviation(observed))
        flags &= (np.abs(misses - np.nanmedian(misses)) > limit) & (_deviation(observed) > 0)
    return flags


def find_outliers(selection: Selection, groups: Integers | None) -> Outliers:
    """A slip spoils every fit that sees it, so a quick fit without them has the last word."""
    plan, rows = selection.plan, selection.plan.rows
    options = (each.predictions for each in selection.options)
    expected = min(options, key=lambda each: float(np.nanmedian(np.abs(each - rows.target)))).copy()
    flags = _far_off(rows.target, expected)
    for column in selection.chosen.equation.columns:  # a blank input explains a miss well enough
        flags &= pd.notna(rows.cells[column.name])
    if len(rows) < _LEAST_ROWS or flags.sum() > max(_MOST_COUNT, _MOST_SHARE * len(rows)):
        flags[:] = False
    r2 = score(rows, plan.splits, np.where(flags, np.nan, selection.predictions)).r2
    squares = ((selection.predictions - rows.target) / (np.ptp(rows.target) or 1)) ** 2
    spoiled = squares[flags].sum() > _SPOILING_SHARE * np.nansum(squares)
    others, in_time = (
        None if groups is None else groups[~flags],
        not plan.settings.deadline.has_spent(_TIME_SHARE),
    )
    if spoiled and in_time and (others is None or np.ptp(others)):
        rest, quick = rows.take(~flags), replace(plan.settings, effort=0.0, monitor=Monitor())
        splits = random_splits(rest, others, np.random.default_rng(plan.seed))
        second = select_model(CrossValidation(rest, splits, quick, plan.seed))
        expected[~flags] = second.predictions
        expected[flags] = second.chosen.equation.predict(rows.take(flags).cells, int(flags.sum()))
        flags &= _far_off(rows.target, expected)
        r2 = score(rest, splits, second.predictions).r2
    return Outliers(flags, expected[flags], r2)


def outlier_notes(findings: Findings) -> Iterator[str]:
    found = findings.outliers
    rows = findings.selection.plan.rows.take(found.rows)
    cases = [
        f"row {label} ({roughly(seen, 6)}, where about {roughly(expected, 2)} was expected)"
        for label, seen, expected in zip(rows.labels, rows.target, found.expected, strict=True)
    ]
    if cases:
        them, r2 = "it" if len(cases) == 1 else "them", two_places(found.r2_without)
        yield (
            f"{rows.target_name} may be mistyped in {listed(cases)}. The fit uses every row; "
            f"without {them}, R² is about {r2}."
        )
