"""Finding the column of dates or years along which the target drifts or cycles."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._columns.headers import ORIGINS, YEARS, words_of
from steadfit._design.plain_fit import plain_residuals, sampled
from steadfit._expression.operators import evaluate
from steadfit._expression.seasons import HOURS, MONTHS, WEEKDAYS, part_of
from steadfit._expression.tree import Numeric
from steadfit._model.rows import Rows

# With fewer different times, too few come first to predict the later ones from.
_LEAST_TIMES = 10
# With fewer rows than this, a score on later ones mostly shows which happen to come last.
_FEW_ROWS = 50
_FIRST_YEAR, _LAST_YEAR = 1600, 2100
# A pattern must be this unlikely by chance. Six are tried, so about 1% of tables show one falsely.
_CHANCE = 0.002
# It must also explain this share of the rows' residual variance, or it changes no score.
_LEAST_SHARE = 0.05
# It is a curve in time if a polynomial of this degree leaves under this share of the variance,
# a line leaves this many times more, and the misses follow one another by less than this.
_DEGREE, _CLEAN, _BENT, _INDEPENDENT = 5, 0.02, 3.0, 0.3
_EXACT = 1e-3  # below this share, the misses are the polynomial's own error


def is_clock(name: str, cells: np.ndarray, *, is_date: bool) -> bool:
    """Whether a column may say when each row was measured."""
    words = words_of(name)
    if cells.dtype == object or words & ORIGINS or not (is_date or words & YEARS):
        return False
    times = np.unique(cells[~np.isnan(cells)])
    return len(times) >= _LEAST_TIMES and (
        is_date or bool(times[0] >= _FIRST_YEAR and times[-1] <= _LAST_YEAR)
    )


def is_scattered(rows: Rows, times: Floats) -> bool:
    """Whether a few rows fall unevenly over their times, as a cross-section does and no series."""
    counts = np.unique(times, return_counts=True)[1]
    is_uneven = counts.mean() >= 2 and counts.max() > 2 * counts.min()
    return bool(rows.groups is None and len(rows) < _FEW_ROWS and is_uneven)


def drifts_along(rows: Rows, times: Floats, clocks: list[str]) -> bool:
    """Whether the residuals of a fit without the `clocks` drift or cycle along `times`."""
    sample = sampled(len(rows)) & ~np.isnan(times)
    if len(np.unique(times[sample])) < _LEAST_TIMES or not np.ptp(rows.target[sample]):
        return False
    others = {name: cells for name, cells in rows.cells.items() if name not in clocks}
    residuals = plain_residuals(replace(rows, cells=others).take(sample))
    if rows.groups is not None:  # or subjects who come one after another would look like a drift
        codes = np.unique(rows.groups[sample], return_inverse=True)[1]
        residuals = residuals - (np.bincount(codes, residuals) / np.bincount(codes))[codes]
    # Rows of one day may be alike for other reasons, so each time counts once.
    distinct, places = np.unique(times[sample], return_inverse=True)
    means = np.bincount(places, residuals) / np.bincount(places)
    least = _LEAST_SHARE * residuals.var()
    return any(_explains(each, means, least) for each in _patterns(distinct, means))


def is_clean_curve(target: Floats, times: Floats) -> bool:
    """Whether the target is a smooth, bent function of the time with little noise, as growth or
    decay is. A search finds such a curve among its inputs, where a forecast would not try it."""
    order = np.argsort(times, kind="stable")
    values = (target[order] - target.mean()) / spread(target)
    line, curve = (
        values - np.polynomial.Legendre.fit(times[order], values, degree)(times[order])
        for degree in (1, _DEGREE)
    )
    left = curve.var()
    is_noise = left < _EXACT or curve[1:] @ curve[:-1] < _INDEPENDENT * (curve @ curve)
    return bool(left < _CLEAN and line.var() > max(_BENT * left, _EXACT) and is_noise)


def _patterns(times: Floats, values: Floats) -> Iterator[Floats]:
    """Regressors for a trend, for following the value before, and for the calendar's cycles."""
    yield (times - times.mean())[:, None] / times.std()
    before = np.append(values.mean(), values[:-1])
    if np.cov(before, values)[0, 1] > 0:
        yield before[:, None] / before.std()
    if (times % 1).any():
        yield np.column_stack([np.cos(2 * math.pi * times), np.sin(2 * math.pi * times)])
        for cycle in (MONTHS, WEEKDAYS, HOURS):
            parts = evaluate(part_of("time", cycle), {Numeric("time"): times})
            yield (parts[:, None] == np.unique(parts)).astype(float)


def _explains(regressors: Floats, values: Floats, least_variance: float) -> bool:
    """Whether the regressors explain `least_variance` of the values, and pass an F test."""
    design, centred = regressors - regressors.mean(axis=0), values - values.mean()
    slopes, _, rank, _ = np.linalg.lstsq(design, centred, rcond=1e-9)
    fitted, freedom = design @ slopes, len(values) - rank - 1
    if not 0 < rank <= freedom or fitted.var() <= least_variance:
        return False
    ratio = fitted.var() / rank / (np.var(centred - fitted) / freedom + 1e-300)
    return bool(fdtrc(rank, freedom, ratio) < _CHANCE)
