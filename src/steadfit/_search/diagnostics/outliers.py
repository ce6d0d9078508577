"""Rows in which the target, or an input, looks mistyped."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats, Integers
from steadfit._columns.cells import MOST_CODES
from steadfit._errors import listed
from steadfit._export.text import headline
from steadfit._expression.digits import roughly
from steadfit._model.assessment import two_places
from steadfit._model.equation import Equation
from steadfit._model.rows import Rows
from steadfit._search.diagnostics.findings import Findings, Outlier, Outliers

# An outlier misses by this many robust deviations, both as a difference and as a ratio.
_DEVIATIONS = 6.0
_NORMAL_MAD = 0.6745
# Where a fit is nearly exact, a miss must still be this share of the target's own deviation.
_LEAST_MISS = 0.3
# It also misses this many times as far as the next row. A long tail has no such gap.
_ISOLATION = 2.0
# More outliers than this share of the rows, or than three, are a long tail and not slips.
_MOST_SHARE, _MOST_COUNT = 0.01, 3
# With fewer rows, an odd one cannot be told from the rest.
_LEAST_ROWS = 15
# Outliers that hold this share of the squared error have spoiled the fit, and earn a second one.
_SPOILING_SHARE = 0.2
# One row with this share may have spoiled every fit so badly that it no longer stands out.
_DOMINANT_SHARE = 0.6
# An input is extreme this many ranges outside the other rows; on the log scale where there is one.
_RANGES, _LOG_RANGES = 2.0, 0.7


def _deviation(values: Floats) -> float:
    return float(np.nanmedian(np.abs(values - np.nanmedian(values)))) / _NORMAL_MAD


def _far_off(target: Floats, predictions: Floats) -> Flags:
    scales = [(target, predictions)]
    if target.min() > 0:
        scales.append((np.log(target), np.log(np.maximum(predictions, target.min()))))
    flags = np.ones(len(target), bool)
    for observed, predicted in scales:
        misses = observed - predicted
        sizes = np.abs(misses - np.nanmedian(misses))
        limit = max(_DEVIATIONS * _deviation(misses), _LEAST_MISS * _deviation(observed))
        flags &= (sizes > limit) & (_deviation(observed) > 0)
    ordered = np.sort(np.nan_to_num(sizes))[::-1][: flags.sum() + 1] + 1e-300
    gaps = ordered[:-1] / ordered[1:]
    if gaps.max(initial=0) < _ISOLATION:
        return np.zeros(len(target), bool)
    return flags & (sizes > ordered[gaps.argmax() + 1])


def _extreme(column: Floats, most: int) -> Flags:
    ordered = np.sort(column[~np.isnan(column)])
    if len(np.unique(ordered)) <= MOST_CODES:
        return np.zeros(len(column), bool)
    ranges = _RANGES
    if ordered[0] > 0:
        column, ordered, ranges = np.log(column), np.log(ordered), _LOG_RANGES
    low, high = ordered[most], ordered[-1 - most]
    return (column < low - ranges * (high - low)) | (column > high + ranges * (high - low))


def find_outliers(findings: Findings, without: Callable[[Integers], Findings | None]) -> Outliers:
    """A slip spoils every fit that sees it, so a fit without the suspects has the last word."""
    selection, rows = findings.selection, findings.selection.plan.rows
    if (
        selection.plan.splits.scored.sum() < _LEAST_ROWS
        or selection.plan.is_empty
        or rows.family.is_discrete
        or rows.censored is not None
    ):
        return Outliers()
    most = int(max(_MOST_COUNT, _MOST_SHARE * len(rows)))
    options = (each.predictions for each in selection.options)
    expected = min(options, key=lambda each: float(np.nanmean(np.abs(each - rows.target)))).copy()
    flags = _far_off(rows.target, expected)
    for column in findings.formula.equation.columns:  # a blank input explains a miss well enough
        flags &= pd.notna(rows.cells[column.name])
    used = {name for each in selection.chosen.fold_equations for name in each.fills}
    extremes = {name: _extreme(rows.cells[name], most) for name in sorted(used)}
    leverage = np.any([np.zeros(len(rows), bool), *extremes.values()], axis=0)
    squares = ((selection.chosen.predictions - rows.target) / np.ptp(rows.target)) ** 2
    spoiling = squares > _SPOILING_SHARE * np.nansum(squares)
    suspects = flags | (leverage & (spoiling | _misleads(findings, leverage)))
    suspects |= squares > _DOMINANT_SHARE * np.nansum(squares)
    if not 0 < suspects.sum() <= most:
        return Outliers()

    second = None
    if leverage[suspects].any() or np.nansum(squares[suspects]) > _SPOILING_SHARE * np.nansum(
        squares
    ):
        second = without(rows.positions[suspects])
    if second is not None:
        bare = _bare(second.formula.equation)
        expected = bare.predict(rows.cells, len(rows))
        held_out = pd.Series(second.formula.predictions, second.selection.plan.rows.positions)
        known = held_out.reindex(rows.positions).to_numpy()
        flags = suspects & _far_off(rows.target, np.where(np.isnan(known), expected, known))
        extremes = {name: found for name, found in extremes.items() if name in bare.fills}
        if flags.any() and (flags != suspects).any():
            second = without(rows.positions[flags])
    cases = [_described(rows, row, expected[row], extremes, flags) for row in np.flatnonzero(flags)]
    return Outliers(cases, second)


def _misleads(findings: Findings, extreme: Flags) -> Flags:
    """Rows with an ordinary target that some formula, which had not seen them, would miss by far
    but for its limits."""
    selection, rows = findings.selection, findings.selection.plan.rows
    others, found = rows.target[~extreme], np.zeros(len(rows), bool)
    for option in (each for each in selection.options if each.size is None and extreme.any()):
        pairs = zip(
            option.fold_equations, map(selection.plan.held_out, selection.plan.folds), strict=True
        )
        bare = selection.plan.splits.gather(_bare(e).predict(r.cells, len(r)) for e, r in pairs)
        found |= np.abs(bare - rows.target) > _DEVIATIONS * _deviation(
            option.predictions - rows.target
        )
    return (
        found
        & (others.min(initial=np.inf) <= rows.target)
        & (rows.target <= others.max(initial=-np.inf))
    )


def _bare(equation: Equation) -> Equation:
    """Without its limits, which would hide what an extreme input does."""
    return replace(equation, limits=(), low=None, high=None)


def _described(
    rows: Rows, row: Any, expected: float, extremes: dict[str, Flags], flags: Flags
) -> Outlier:
    name, value, usual = (
        rows.target_name,
        rows.target[row],
        f"about {roughly(expected, 2)} was expected",
    )
    for column, is_extreme in extremes.items():
        if is_extreme[row]:
            name, value, others = column, rows.cells[column][row], rows.cells[column][~flags]
            usual = f"the others are {roughly(np.nanmin(others))} to {roughly(np.nanmax(others))}"
    text = f"{name} may be mistyped in row {rows.labels[row]} ({roughly(value, 6)}, where {usual})"
    return Outlier(int(rows.positions[row]), text)


def outlier_notes(findings: Findings) -> Iterator[str]:
    cases, second = findings.outliers
    if not cases:
        return
    note = f"{listed(each.description for each in cases)}. The fit uses every row."
    if second is not None:
        r2 = two_places(second.r2(second.formula.predictions))
        them = "that row" if len(cases) == 1 else "those rows"
        note += (
            f" Without {them}, R² is {r2} and the formula is {headline(second.formula.equation)}."
        )
    yield note
