"""Whether a model does as well on new rows as it stated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, spread
from steadfit._errors import SteadfitError, counted, listed
from steadfit._export.text import printable
from steadfit._expression.digits import roughly
from steadfit._model.assessment import two_places
from steadfit._model.family import FAMILIES
from steadfit._model.ladder import AssessedFormula
from steadfit._model.model_file import SavedModel

# The error is clearly worse if it is this many standard errors above the stated one, in logarithms.
# Two would be too few, since the stated error is that of the best of many formulas.
_CLEAR = 2.5
# The variance of a squared normal error, over its squared mean. Few rows may show less by chance.
_NORMAL_VARIANCE = 2.0
# An error under this share of the largest target comes from the rounding of an exact formula.
_EXACT = 1e-5
# The chance of calling any column shifted where none is.
_SHIFT_LEVEL = 0.05
# For its medians, training counts as at most so many rows, so that no slight shift is named.
_MOST_MEDIAN_ROWS = 200
# A fill is the median, rounded by up to this share of the range.
_FILL_ROUNDING = 0.01
_LEAST_ROWS = 2


@dataclass(frozen=True)
class Check:
    """A model's figures on new rows, beside those that it stated."""

    r2: float  # in the model's own measure; NaN if the new targets are all equal
    rmse: float
    coverage: float | None  # of its usual intervals; None for yes or no
    shifted: list[str]  # the formula's columns that are unlike those of training
    holds: bool  # False if `rmse` is clearly above `stated_rmse`
    rows: int
    measure: str
    stated_r2: float
    stated_rmse: float
    stated_coverage: float | None

    def __str__(self) -> str:
        score = f"{self.measure} {two_places(self.r2)}, " * math.isfinite(self.r2)
        lines = [
            f"On {counted(self.rows, 'row')}: {score}typical error {roughly(self.rmse)}.",
            f"It stated {self.measure} {two_places(self.stated_r2)}, typical error "
            f"{roughly(self.stated_rmse)}.",
        ]
        if self.coverage is not None:
            lines.append(f"Its {self.stated_coverage:.0%} intervals held {self.coverage:.0%}.")
        if self.shifted:
            lines.append(f"Unlike in training: {listed(map(printable, self.shifted))}.")
        verdict = "holds: its error is not" if self.holds else "does not hold: its error is"
        return "\n".join([*lines, f"The model {verdict} clearly larger than it stated."])


def check(
    model: SavedModel,
    cells: Cells,
    target: Floats,
    weights: Floats,
    sigma: Floats | None = None,
) -> Check:
    """`weights` are the trials of shares. Rows with no target or no weight are left out."""
    if model.ladder is None:
        raise SteadfitError("This model stated no score to check. Fit it with assess=True.")
    if len(model.classes) > 2:
        raise SteadfitError("A check compares typical errors, which three or more classes lack.")
    stated, family = model.ladder.chosen, FAMILIES[model.equation.family]
    predictions, level = stated.equation.predict(cells, len(target)), stated.intervals.usual_level
    kept = ~np.isnan(target + predictions) & (weights > 0)
    if kept.sum() < _LEAST_ROWS:
        raise SteadfitError(f"A check takes at least {_LEAST_ROWS} rows with a target.")
    least, most = family.possible
    if least is not None and ((target < least) | (target > (most or np.inf))).any():
        raise SteadfitError(f"The target has values that a {family.name} model cannot have.")
    coverage = None
    if stated.assessment.auc is None:
        trials = None if stated.intervals.trials is None else np.where(kept, weights, np.nan)
        low, high = stated.interval(cells, len(target), level, sigma, trials)
        coverage = float(np.mean(((low <= target) & (target <= high))[kept]))
    if sigma is not None and stated.intervals.sigma is not None:
        weights = weights / np.nan_to_num(sigma, nan=stated.intervals.sigma.median) ** 2
    cells = {name: column[kept] for name, column in cells.items()}
    target, predictions, weights = target[kept], predictions[kept], weights[kept]
    errors = predictions - target
    rmse = _root_mean_square(errors, weights)
    least_error = _EXACT * np.abs(target).max()
    return Check(
        _explained(stated, cells, target, predictions, weights),
        rmse,
        coverage,
        list(_shifted(stated, cells)),
        bool(rmse <= max(stated.rmse, least_error) * _allowance(stated, errors, weights)),
        len(target),
        family.measure,
        stated.r2,
        stated.rmse,
        None if coverage is None else level,
    )


def _root_mean_square(values: Floats, weights: Floats) -> float:
    return math.hypot(np.average(values, weights=weights), spread(values, weights))


def _explained(
    stated: AssessedFormula, cells: Cells, target: Floats, predictions: Floats, weights: Floats
) -> float:
    """The share of the deviance about these rows' own mean that the predictions explain."""
    family, name = FAMILIES[stated.equation.family], stated.equation.exposure
    if name is not None:
        exposure = np.nan_to_num(cells[name], nan=stated.equation.fills[name]).clip(1e-300)
        target, predictions, weights = target / exposure, predictions / exposure, weights * exposure
    if not np.ptp(target):
        return math.nan
    left, whole = (
        _root_mean_square(family.residuals(target, means), weights)
        for means in (predictions, np.average(target, weights=weights))
    )
    return 1 - min(left / whole, 1e100) ** 2


def _independent_share(stated: AssessedFormula) -> float:
    """How many independent rows each training row was worth, given its groups or its time."""
    found = stated.estimates
    if found is None or found.dependence is None or found.freedom is None:
        return 1.0
    return min(1.0, (found.freedom + 1) / stated.intervals.ranks[-1])


def _allowance(stated: AssessedFormula, errors: Floats, weights: Floats) -> float:
    """The factor by which chance alone may put these errors above the stated one. Both are means
    of squares, which are taken to scatter as these do."""
    squares = weights / weights.max() * (errors / (np.abs(errors).max() or 1.0)) ** 2
    variance = max(squares.var() / (squares.mean() ** 2 or 1.0), _NORMAL_VARIANCE)
    inverse_rows = (1 / len(errors) + 1 / stated.intervals.ranks[-1]) / _independent_share(stated)
    return math.exp(_CLEAR * math.sqrt(variance * inverse_rows) / 2)


def _shifted(stated: AssessedFormula, cells: Cells) -> Iterator[str]:
    """The columns with too many rows outside training's range, or on one side of its median.

    Where the new rows are like the old, each such count has a beta-binomial distribution.
    """
    from scipy.stats import betabinom  # slow to import

    share, transfer = _independent_share(stated), stated.assessment.transfer
    trained, columns = share * stated.intervals.ranks[-1], stated.equation.columns
    for column in columns:
        values = cells[column.name]
        is_outside = np.any(list(column.unfamiliar_rows(values).values()), axis=0)
        # As many levels may have been missed as were seen, and a range has two ends.
        gaps = min(len(column.labels), trained / 2) if isinstance(column, CategoryColumn) else 2
        tests = [(is_outside, gaps, max(trained + 1 - gaps, 1))]
        is_own_median = transfer is None or transfer.verdict == "did not help"
        if not isinstance(column, CategoryColumn) and is_own_median:
            half, known = min(trained, _MOST_MEDIAN_ROWS) / 2, values[~pd.isna(values)]
            margin = _FILL_ROUNDING * (column.high - column.low)
            sides = known > column.fill + margin, known < column.fill - margin
            tests += [(side, half, half) for side in sides]
        chances = [
            betabinom.sf(round(share * rows.sum()) - 1, round(share * len(rows)), *shape)
            for rows, *shape in tests
        ]
        if min(chances) < _SHIFT_LEVEL / len(columns) / len(tests):
            yield column.name
