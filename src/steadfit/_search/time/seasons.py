"""Which seasons a series has: the calendar's for dates, and those that the rows show otherwise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import NumericColumn, spread
from steadfit._columns.dates import floored
from steadfit._expression.digits import round_within
from steadfit._expression.operators import evaluate
from steadfit._expression.seasons import HOURS, MONTHS, WEEKDAYS, part_of
from steadfit._expression.tree import ONE, PI, Cycle, Expression, Numeric, Season, call, plus
from steadfit._fitting.least_squares import regress
from steadfit._model.family import Scale
from steadfit._model.rows import Rows
from steadfit._search.time.forward_splits import LATEST_START

_MOST_SEASONS, _MOST_WAVES, _MOST_PARTS = 2, 3, 24
# A series' misses are taken to follow one another at most this closely.
_MOST_CORRELATION = 0.98
# Frequencies are tried at this many to the width of a peak, and at most so many in all.
_OVERSAMPLING, _MOST_FREQUENCIES = 6, 4000
# The strongest wave may be a harmonic, up to this one, of the true period.
_HARMONICS = 6
_NEAR = 0.15  # the logarithm of a ratio of periods
# Times are on a grid if they lie within this share of a step of it.
_ON_GRID = 0.2
_ROWS_PER_COLUMN = 10


class Seasonal(NamedTuple):
    """A seasonal pattern of one period: a level for each part of a cycle, or else a few waves."""

    period: float
    cycle: Cycle | None = None
    waves: int = 0

    def basis(self, column: str, times: Floats) -> Floats:
        """The season's regressors at these times, in shape (regressors, rows)."""
        if self.cycle is not None:
            parts = self.parts(column, times)
            return (parts == np.unique(parts)[1:, None]).astype(float)
        angles = 2 * math.pi * np.arange(1, self.waves + 1)[:, None] * (times / self.period % 1)
        return np.vstack([np.cos(angles), np.sin(angles)])

    def parts(self, column: str, times: Floats) -> Floats:
        assert self.cycle is not None
        return evaluate(part_of(column, self.cycle), {Numeric(column): times})

    def shapes(
        self, column: str, times: Floats, slopes: Floats, *, is_dated: bool = False
    ) -> list[Expression]:
        """The terms to print for a fit of the `basis`: waves by their crests, and levels against
        the middle one."""
        if self.cycle is not None:
            parts = np.unique(self.parts(column, times))
            middle = np.argsort([0, *slopes], kind="stable")[len(parts) // 2]
            return [Season(column, self.cycle, int(part)) for part in np.delete(parts, middle)]
        waves = []
        for harmonic, (cosine, sine) in enumerate(slopes.reshape(2, -1).T, 1):
            length = self.period / harmonic
            crest = math.atan2(sine, cosine) / (2 * math.pi) * length
            crest = round_within(
                crest + length * math.ceil((times.min() - crest) / length), length / 500
            )
            if is_dated:  # at a midnight, it can be printed as a date
                crest = float(floored(np.array([crest + 0.5 / 365]), "D")[0])
            angle = call("mul", call("mul", 2 * harmonic, PI), plus(Numeric(column), -crest, ONE))
            waves.append(
                call("cos", angle if self.period == 1 else call("div", angle, self.period))
            )
        return list(waves)


class _Series:
    """A target as a standardised series, with one mean value for each time."""

    def __init__(self, column: str, times: Floats, values: Floats, weights: Floats) -> None:
        self.column, (self.times, places) = column, np.unique(times, return_inverse=True)
        self.values = np.bincount(places, weights * values) / np.bincount(places, weights)
        self.values = (self.values - self.values.mean()) / (spread(self.values) or 1.0)
        self.step = float(np.median(np.diff(self.times)))
        self.span = float(np.ptp(self.times)) + self.step

    def whitened_misses(self, seasons: Sequence[Seasonal]) -> tuple[Floats, int]:
        """The residuals of a line with those seasons, less what each one's predecessor explains;
        and the number of slopes that were fitted."""
        bases = (each.basis(self.column, self.times) for each in seasons)
        design, values = np.vstack([self.times - self.times.mean(), *bases]), self.values
        intercept, slopes = regress(design, values)
        misses = values - intercept - slopes @ design
        carried = np.clip(
            misses[1:] @ misses[:-1] / (misses @ misses + 1e-300), 0, _MOST_CORRELATION
        )
        design, values = (
            design[:, 1:] - carried * design[:, :-1],
            values[1:] - carried * values[:-1],
        )
        intercept, slopes = regress(design, values)
        return values - intercept - slopes @ design, len(design)

    def bic(self, seasons: Sequence[Seasonal]) -> float:
        misses, constants = self.whitened_misses(seasons)
        count = len(misses)
        if count < 2 * constants:
            return math.inf
        return count * math.log(misses @ misses / count + 1e-20) + constants * math.log(count)

    def with_waves(self, period: float) -> list[Seasonal]:
        most = min(_MOST_WAVES, math.floor((period / self.step - 1) / 2 + 1e-3))
        return [Seasonal(period, None, waves) for waves in range(1, most + 1)]


def _calendar(series: _Series) -> list[Seasonal]:
    cycles = [c for c in (MONTHS, WEEKDAYS, HOURS) if series.step < 0.6 * c.period]
    return [Seasonal(c.period, c) for c in cycles] + series.with_waves(1.0)


def _observed(series: _Series, found: Sequence[Seasonal]) -> list[Seasonal]:
    """Seasons to try next: at the strongest period in what `found` leaves, and its multiples."""
    from scipy.signal import lombscargle  # slow to import, and few tables are in time

    times, step = series.times - series.times[0], series.step
    lowest, highest = 2 / series.span, 0.5 / step
    count = min(math.ceil(_OVERSAMPLING * (highest - lowest) * series.span), _MOST_FREQUENCIES)
    if count < 1:
        return []
    misses, width = series.whitened_misses(found)[0], (highest - lowest) / count
    frequencies = np.linspace(lowest, highest, count + 1)
    for _ in range(2):  # the second time, finely about the first's peak
        peak = frequencies[lombscargle(times[1:], misses, 2 * math.pi * frequencies).argmax()]
        frequencies = np.linspace(max(lowest, peak - width), min(highest, peak + width), 41)
    # The median step is only as exact as the times were typed.
    steps = np.round(np.diff(times) / step).sum()
    step = times[-1] / (steps or 1)
    on_grid = np.abs(times / step - np.round(times / step)).max() < _ON_GRID
    options = []
    for period in np.arange(1, _HARMONICS + 1) / peak:
        # Periods this close stay within a quarter of a cycle of one another over all the rows.
        doubt, parts = period / peak / series.span / 4, round(period / step)
        if on_grid and parts >= 2 and abs(parts * step - period) < doubt:
            exact = round_within(parts * step, step * parts / (8 * steps))
            origin = round_within(
                (series.times[0] + step / 2) % (exact / parts) - exact / parts, step / 5
            )
            options += series.with_waves(exact)
            options += [Seasonal(exact, Cycle("part", exact, parts, origin))] * (
                parts <= _MOST_PARTS
            )
        else:
            for nearly in (round_within(period, doubt), round_within(period, doubt / 30)):
                options += series.with_waves(nearly)
    return options


def _is_near_harmonic(period: float, of: float) -> bool:
    """Whether a period is close to another, or to a whole fraction of it."""
    return any(
        abs(math.log(period * harmonic / of)) < _NEAR for harmonic in range(1, _HARMONICS + 1)
    )


def _beyond_other_columns(values: Floats, rows: Rows) -> Floats:
    """The values less the straight effects of the columns that jump from row to row.

    Those hide a season. A column that moves slowly may follow the season itself, and is left alone.
    """
    assert rows.times is not None
    order = np.argsort(rows.times, kind="stable")
    numeric = (x for x in rows.cells.values() if x.dtype != object and np.isfinite(x).all())
    columns = [x for x in numeric if spread(np.diff(x[order])) > spread(x)]
    if not columns or len(values) < _ROWS_PER_COLUMN * len(columns):
        return values
    return values - regress(np.array(columns), values)[1] @ np.array(columns)


def find_seasons(rows: Rows, time: NumericColumn, scales: Sequence[Scale]) -> list[Seasonal]:
    """Up to two seasons in the target, chosen by BIC with misses that follow one another."""
    assert rows.times is not None
    family = rows.family.on(scales[-1])
    values = family.link(family.first_means(rows.target))
    series = _Series(time.name, rows.times, _beyond_other_columns(values, rows), rows.weights)
    is_dated = time.written.kind == "date"
    # A period that was found in the rows was the best of about as many as there are rows.
    price = 0.0 if is_dated else 2 * math.log(len(series.times))
    found: list[Seasonal] = []
    while len(found) < _MOST_SEASONS and len(series.times) > 5:
        options = _calendar(series) if is_dated else _observed(series, found)
        allowed = [
            option
            for option in dict.fromkeys(options)
            if 2 * option.period <= LATEST_START * series.span
            and not any(_is_near_harmonic(option.period, each.period) for each in found)
        ]
        # Each digit of a period is a choice too.
        costs = {
            o: series.bic([*found, o]) + (0 if is_dated else len(f"{o.period:g}".strip("0.")))
            for o in allowed
        }
        # A second season often only patches the first, whose size changes over the years.
        if not costs or min(costs.values()) > series.bic(found) - price * (1 + len(found)):
            break
        found.append(min(costs, key=costs.__getitem__))
    return found
