"""The inputs at which a formula gives some values, with intervals from inverting its band."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import CategoryColumn, Cells, NumericColumn
from steadfit._columns.dates import to_datetimes
from steadfit._errors import SteadfitError, SteadfitWarning, refusal
from steadfit._expression.digits import roughly
from steadfit._inference.curve import LACKS_ESTIMATES, Curve, places_between, repeated
from steadfit._inference.roots import edges, roots
from steadfit._model.constants_table import CONFIDENCE, errors_spanned
from steadfit._model.estimates import TOO_FEW_ROWS
from steadfit._model.family import FAMILIES
from steadfit._model.intervals import Intervals
from steadfit._model.levels_table import level_notes, levels_without_curve
from steadfit._options.values import check_choice

_GRID, _BAND_GRID = 4001, 500
# An interval's end is sought up to this many training ranges away, and is infinite beyond.
_FURTHEST = 100
_ROOTS_AT_ONCE = 1000


@dataclass(frozen=True)
class Readings:
    """How an unknown was measured: as the mean of `count` rows like those of training."""

    count: int
    unit: float = 1.0  # a row's known deviation, or one over the root of its trials

    @classmethod
    def usual(cls, count: int, intervals: Intervals) -> "Readings":
        sigma, trials = (
            1.0 if x is None else x.median for x in (intervals.sigma, intervals.trials)
        )
        return cls(count, sigma / math.sqrt(trials))


def solve(
    curve: Curve, name: str, equals: Any, at: Mapping[str, Any], readings: Readings | None = None
) -> pd.DataFrame:
    """The values of the column `name` at which the formula gives `equals`, with 95% intervals.

    For a list of values, each has at least one row, and the columns `equals` and `note` are added.
    """
    column = curve.free_column(name, at)
    inverse = Inverse(curve, column, curve.held_or_typical(at, name), readings)
    if curve.estimates is None:
        warnings.warn(f"There are no intervals. {LACKS_ESTIMATES}", SteadfitWarning, stacklevel=3)
    if isinstance(equals, Real) and math.isfinite(equals):
        found = inverse.table(np.array([equals], float))
        if curve.estimates and inverse.level_note in levels_without_curve(curve.estimates).values():
            message = f'Trust this less: the level is marked "{inverse.level_note}".'
            warnings.warn(message, SteadfitWarning, stacklevel=3)
        return found.loc[found["value"].notna(), ["value", "low", "high"]].reset_index(drop=True)
    return inverse.table(_targets(equals)).reset_index(drop=True)


def solve_each_level(
    curve: Curve,
    name: str,
    equals: Any,
    at: Mapping[str, Any],
    readings: Readings | None,
    by: CategoryColumn,
) -> pd.DataFrame:
    """The table of `solve` for every level of `by`, each with at least one row."""
    column, held = curve.free_column(name, at), curve.held_or_typical(at, name)
    targets, tables = _targets(np.atleast_1d(equals)), []
    for level in curve.constants.levels:
        inverse = Inverse(curve, column, held | {by.name: np.array([level], object)}, readings)
        tables.append(inverse.table(targets))
        tables[-1].insert(0, "level", level)
    return pd.concat(tables, ignore_index=True)


def _targets(equals: Any) -> Floats:
    targets = np.asarray(equals if pd.api.types.is_list_like(equals) else None)
    if targets.ndim != 1 or targets.dtype.kind not in "iuf" or np.isinf(targets).any():
        wanted = "a finite number, or a list of such"
        raise SteadfitError(f"The value to solve for must be {wanted}, not {equals!r:.60}.")
    return targets.astype(float)


def checked_readings(of: Any, count: Any, intervals: Intervals) -> Readings | None:
    """How an unknown was measured, from the arguments of `solve`; None if `of` is "curve"."""
    if not isinstance(count, Integral) or count < 1:
        raise SteadfitError(f"readings must be a whole number from 1, not {count!r}.")
    if check_choice("of", of, ("curve", "value")) == "value":
        return Readings.usual(int(count), intervals)
    if count != 1:
        raise refusal(
            'readings is for a measured unknown, so it needs of="value".', kind="conflict"
        )
    return None


@dataclass(frozen=True)
class Inverse:
    """Solves a formula for one column, with the other columns held."""

    curve: Curve
    column: NumericColumn
    held: Cells
    readings: Readings | None

    @cached_property
    def level_note(self) -> str:
        """The note of the level of `by` that is held, or "" if it has none."""
        estimates = self.curve.estimates
        if estimates is None or estimates.by is None or estimates.by not in self.held:
            return ""
        return level_notes(estimates).get(self.held[estimates.by][0], "")

    def table(self, targets: Floats) -> pd.DataFrame:
        """The solutions for each target, as `equals`, `value`, `low`, `high` and `note`.

        The index is the target's place among `targets`.
        """
        grid = places_between(self.column.low, self.column.high, _GRID)
        owners, values = roots(self._predict, grid, targets)
        if self.level_note == TOO_FEW_ROWS:
            owners, values = owners[:0], values[:0]
        low, high = np.full((2, len(values)), np.nan)
        if self.curve.estimates is not None and len(values):
            low, high = self._intervals(values, targets[owners])
        ends = {"value": values, "low": low, "high": high}
        found = pd.DataFrame(ends, index=owners).assign(note=self._doubts(low, high))
        table = pd.DataFrame({"equals": targets}).join(found)
        is_missed = table["value"].isna()
        misses = self._misses(table["equals"].to_numpy(), self._predict(grid))
        table["note"] = np.where(is_missed, misses, table["note"])
        if self.level_note == TOO_FEW_ROWS:
            table["note"] = TOO_FEW_ROWS
        elif self.level_note:
            table["note"] = ["; ".join(filter(None, [self.level_note, x])) for x in table["note"]]
        if self.column.is_date:
            table = table.assign(**{name: to_datetimes(table[name].to_numpy()) for name in ends})
        return table

    def _doubts(self, low: Floats, high: Floats) -> np.ndarray:
        is_open = np.isinf(low) | np.isinf(high)
        return np.where(is_open, "so near a plateau that the interval is open", "")

    def _misses(self, targets: Floats, heights: Floats) -> np.ndarray:
        """For each target, the note to show if the curve, with those `heights`, never gives it."""
        low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
        reach = f"outside the curve's range of {roughly(low)} to {roughly(high)}"
        return np.select(
            [np.isnan(targets), targets < low, targets > high],
            [
                "no reading",
                f"below the standards, {reach}",
                f"above the standards, {reach}",
            ],
            "the curve jumps past this value",
        )

    def _cells(self, x: Floats) -> Cells:
        return {**repeated(self.held, len(x)), self.column.name: x}

    def _predict(self, x: Floats) -> Floats:
        return self.curve.equation.predict(self._cells(x), len(x))

    def _band(self, x: Floats) -> tuple[Floats, Floats]:
        """The 95% band at `x`: of the curve, or of the mean of an unknown's `readings`."""
        curve, cells = self.curve.unclipped, self._cells(x)
        low, high = curve.band(cells, len(x), CONFIDENCE)
        if self.readings is None:
            return low, high
        centre = curve.equation.predict(cells, len(x))
        with np.errstate(all="ignore"):
            noise = self._reach_of_noise(self.readings, cells, centre)
            if curve.constants.estimates.in_logs:
                factor = np.exp(np.hypot(np.log(high / centre), noise / centre))
                return centre / factor, centre * factor
            return centre - np.hypot(centre - low, noise), centre + np.hypot(high - centre, noise)

    def _reach_of_noise(self, readings: Readings, cells: Cells, centre: Floats) -> Floats:
        """How far from the true curve the mean of the readings may lie."""
        curve = self.curve.unclipped
        estimates, family = curve.constants.estimates, FAMILIES[curve.equation.family]
        deviation = estimates.deviation
        if estimates.freedom is None:  # the variance is known, unless the rows show more
            deviation = max(deviation, 1.0)
        sizes = (family.on("log") if estimates.in_logs else family).deviation(centre)
        sizes = sizes * estimates.noise.factors(centre, cells.get(estimates.noise.by))
        sizes *= deviation * readings.unit
        # The readings of one group or time do not average away what they have in common. Only that
        # part is as ill known as the groups are few.
        common = np.hypot(
            sizes * math.sqrt(estimates.common_noise), curve.between_groups(cells, len(centre))
        )
        own = sizes * math.sqrt((1 - estimates.common_noise) / readings.count)
        spanned = errors_spanned(estimates)
        of_own = spanned if estimates.dependence is None else ndtri((1 + CONFIDENCE) / 2)
        return np.hypot(spanned * common, of_own * own)

    def _intervals(self, values: Floats, targets: Floats) -> Floats:
        """The two ends of the stretch around each value in which the band holds its target."""
        column = self.column
        beyond = (column.high - column.low) * np.geomspace(1e-9, _FURTHEST, _BAND_GRID // 2)
        known = places_between(column.low, column.high, _BAND_GRID)
        grid = np.concatenate([column.low - beyond[::-1], known, column.high + beyond])
        low, high = self._band(grid)
        outer = np.empty((2, len(values)))
        for first in range(0, len(values), _ROOTS_AT_ONCE):
            part = slice(first, first + _ROOTS_AT_ONCE)
            is_outside = (low > targets[part, None]) | (high < targets[part, None])
            below, above = grid < values[part, None], grid > values[part, None]
            outer[0, part] = np.where(is_outside & below, grid, -np.inf).max(axis=1)
            outer[1, part] = np.where(is_outside & above, grid, np.inf).min(axis=1)
        is_closed, inner = np.isfinite(outer), np.tile(values, (2, 1))
        wanted = np.tile(targets, (2, 1))[is_closed]

        def is_plausible(x: Floats) -> Flags:
            low, high = (end.reshape(x.shape) for end in self._band(x.ravel()))
            return ~((low > wanted) | (high < wanted))

        outer[is_closed] = edges(is_plausible, inner[is_closed], outer[is_closed])[0]
        if column.low >= 0 and np.isnan(low[grid < 0]).all():  # as a dose, it stops at zero
            outer[0] = np.maximum(outer[0], 0.0)
        return np.where(np.isnan(self._band(values)[0]), np.nan, outer)
