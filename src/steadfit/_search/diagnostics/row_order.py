"""Misses that follow one another down a table in which no column was taken as the time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from steadfit._model.assessment import CLEAR
from steadfit._notes import Mention, Note
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.evidence import BEYOND_DOUBT
from steadfit._search.laws.sample import EXACT
from steadfit._search.validation.comparison import Comparison

# The correlation of neighbouring misses must be this large, as well as beyond doubt.
_LEAST_CORRELATION = 0.3
_LONG_LAG = 5  # rows


def row_order_notes(findings: Findings) -> Iterator[str]:
    plan, predictions = findings.selection.plan, findings.formula.predictions
    predictions = plan.rows.as_reported(predictions)
    target, steps = pd.Series(plan.rows.target), np.diff(plan.rows.target)
    if plan.splits.times is not None:
        return
    # Sorting by the target has the same effect, and does no harm.
    if steps.min() >= 0 or steps.max() <= 0 or findings.r2(predictions) > 1 - EXACT:
        return
    # Along a column that the rows are sorted by, this is a form's misfit, which has its own note.
    is_sorted = any(
        np.ptp(np.sign(np.diff(plan.rows.cells[name]))) < 2
        for name in findings.formula.equation.fills
    )
    if is_sorted and plan.settings.forms and not findings.formula.equation.is_straight:
        return
    # Neighbours within a group are held out together already.
    apart = np.diff(plan.splits.groups, prepend=-1) != 0
    least = max(_LEAST_CORRELATION, BEYOND_DOUBT / math.sqrt(apart.sum()))

    def follows(values: Any, lag: int = 1) -> float:
        ranks = pd.Series(values).rank()
        previous = ranks.shift(lag).where(apart)
        return ranks.corr(previous) if min(ranks.nunique(), previous.nunique()) > 2 else 0.0

    misses = target - predictions
    follow = follows(misses) > least
    # Many terms can trace a drift, and so hide it from their misses. The row before cannot.
    before = target.shift().where(apart).fillna(pd.Series(predictions)).to_numpy()
    is_suspect = follow or Comparison(plan).lead(before, predictions) > CLEAR
    # Short runs of like misses flatter nothing, unless some input drifts along with them.
    drifts = is_suspect and any(follows(x) > least for x in plan.final.sample.values.values())
    if drifts or (follow and follows(misses, _LONG_LAG) > least / 2):
        yield Note(
            "The rows' order matters: neighbouring rows are more alike than the formula explains. "
            "If that order is one of time, the score is too hopeful for later rows, and the terms "
            "may be chance.",
            kind="row order",
            remedy=("Then name the column that orders them with ", Mention("time"), "."),
        )
