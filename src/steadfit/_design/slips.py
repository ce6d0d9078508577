"""Slips: a few rows with a mistyped target or input, which cannot belong with the rest.

A quick fit proposes suspects. Each must then be missed by far by every model that the other rows
find plausible, on any scale. Last, it must either be a misplaced decimal point, or stand alone:
apart from the tail of the other misses, and unlike its neighbours.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from steadfit._arrays import Flags, Floats, Integers
from steadfit._columns.columns import bulk_spread, spread
from steadfit._design.plain_fit import MOST_ROWS, Fit, PlainFits, likeliest, sampled
from steadfit._model.rows import Rows

# With fewer rows, or fewer different targets, an odd row cannot be told from the rest.
_LEAST_ROWS, _LEAST_VALUES = 8, 5
# More slips than three, or than this share of the rows, are a tail or a second population.
_MOST_COUNT, _MOST_SHARE = 3, 0.04
# Suspects are taken out in this many rounds, so that a large slip cannot hide a smaller one.
_ROUNDS = 3
# A row is a suspect at the first number of deviations, and cannot belong at the second.
_SUSPECT, _FAR = 5.0, 6.0
# On so few rows a quick fit cannot follow a bend, but a form can. It then also judges any target
# that is this many times its neighbours'.
_FEW_ROWS, _SPIKE = 20, 2.5
# With few rows it takes more: normal noise must give such a miss in only this share of tables.
_CHANCE = 0.005
# A model is plausible if its log-likelihood is within this of the best one's.
_PLAUSIBLE = 3.0
# Where a fit is nearly exact, a miss must still be this share of the target's own spread.
_LEAST_MISS = 0.3
# Moving the decimal point must bring a target within this many deviations, and this ratio. Where
# there is no noise, the models' own error is allowed for as this share of the target.
_NEAR, _NEAR_RATIO, _ROUNDING = 3.5, 1.6, 0.02
# In a Pareto tail, the log of the ratio of the largest two values is exponential, with the tail's
# index as its mean. A gap of this many indices then has a chance of 1%.
_GAP = 4.6
# The index is estimated from so many values, and drawn to a normal tail's as if by so many more.
_TAIL_ROWS, _NORMAL_INDEX, _PRIOR_ROWS = 20, 0.3, 4
# A slip misses this many times as far as its nearest rows do. A peak or a noisy corner does not.
_NEIGHBOURS, _LOCAL = 4, 6.0
# A slip also lies further from every model than this share of its distance from the best one.
_AGREEMENT = 0.5
# It misses by this many times as much as the best model changes among its neighbours.
_STEEP = 1.5
# A curve runs away where it changes this many times as fast as it does on average.
_RUNAWAY = 3.0
# A mistyped input is at least this many times as far from its column's median as any other.
_FAR_INPUT = 2.5

# Fits the user's forms to the rows that are flagged.
FormFitter: TypeAlias = Callable[[Flags], list[Fit]]


class Slips(NamedTuple):
    columns: dict[int, str]  # by row, the column that looks mistyped
    wreck: bool  # whether they at least double the squared error


def examined_rows(rows: Rows) -> Flags:
    """The rows to look for slips in: all, or in a large table a sample and the extremes."""
    examined = sampled(len(rows))
    if len(rows) > MOST_ROWS:
        for cells in (rows.target, *(x for x in rows.cells.values() if x.dtype != object)):
            low, high = np.nanquantile(np.append(cells, 0), [20 / len(rows), 1 - 20 / len(rows)])
            examined |= (cells < low) | (cells > high)
    return examined


def find_slips(
    rows: Rows, fit_forms: FormFitter | None, clocks: Sequence[Floats], table_rows: int
) -> Slips:
    """The rows that look mistyped, and whether they would wreck a fit.

    `rows` may be a sample of a table of `table_rows`. `clocks` are their columns of dates or times.
    """
    if len(rows) >= _LEAST_ROWS and len(np.unique(rows.target)) >= _LEAST_VALUES:
        plain = PlainFits(rows)
        for suspects in _proposals(rows, plain, has_forms=fit_forms is not None):
            while suspects.any():  # those that are cleared rejoin the fits that judge the others
                forms = fit_forms(~suspects) if fit_forms else []
                if fit_forms and not forms:  # the other rows are too few to fit them
                    break
                trial = _Trial(rows, plain, suspects, forms, clocks)
                if ((confirmed := trial.confirmed()) == suspects).all():
                    return trial.slips(table_rows)
                suspects = confirmed
    return Slips({}, wreck=False)


def _proposals(rows: Rows, plain: PlainFits, *, has_forms: bool) -> Iterator[Flags]:
    """Sets of suspect rows to try: all suspects together, and then those of each kind alone."""
    count = len(rows)
    most = min(count // 5, max(_MOST_COUNT, int(_MOST_SHARE * count)))
    far_inputs = [_far_values(x, most) for x in rows.cells.values() if x.dtype != object]
    kinds = [_far_misses(fit, count, most) for fit in (plain.bent, plain.power_law)] + far_inputs
    if has_forms and count <= _FEW_ROWS:
        kinds.append(_spikes(rows.target, plain.places))
    is_measured = True if rows.censored is None else rows.censored == 0
    tried: list[Flags] = []
    for suspects in (each & is_measured for each in (np.any(kinds, axis=0), *kinds)):
        if suspects.sum() <= 2 * most and not any((suspects == each).all() for each in tried):
            tried.append(suspects)
            yield suspects


def _spikes(target: Floats, places: Floats) -> Flags:
    """The rows whose target is several times that of both their nearest rows."""
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :2]
    return np.abs(target) > _SPIKE * np.abs(target[nearest]).max(axis=1)


def _far_values(cells: Floats, most: int) -> Flags:
    """The few values of an input that stand apart from its others, or whose logarithms do."""
    far, present = np.zeros(len(cells), bool), ~np.isnan(cells)
    if len(np.unique(values := cells[present])) < max(_LEAST_VALUES, most + 2):
        return far
    for scaled in (values, np.log(values)) if values.min() > 0 else (values,):
        distances = np.abs(scaled - np.median(scaled))
        ordered = np.sort(distances)[::-1]
        for count in np.flatnonzero(ordered[:most] > _FAR_INPUT * ordered[1 : most + 1]) + 1:
            if ordered[count] and _stands_apart(ordered[:count], ordered[count:]):
                far[present] |= distances > ordered[count]
    return far


def _far_misses(fit: Callable[[Flags], Fit], count: int, most: int) -> Flags:
    """Up to `most` rows whose residuals are far larger than all smaller ones (Rosner's test)."""
    kept, rounds = np.ones(count, bool), min(most, _ROUNDS)
    for done in range(rounds):
        sizes = np.abs(fit(kept).residuals)
        kept[np.argsort(-sizes * kept)[: (most + done) // rounds]] = False
    sizes = np.abs(fit(kept).residuals)
    order = np.argsort(-sizes)
    rest = np.sqrt(np.cumsum(sizes[order[::-1]] ** 2) / np.arange(1, count + 1))[::-1]
    (far,) = np.nonzero(sizes[order[:most]] > _SUSPECT * rest[1 : most + 1])
    return np.isin(np.arange(count), order[: far.max(initial=-1) + 1])


class _Trial:
    """Judges whether suspect rows are slips, by models that are fitted to the other rows."""

    def __init__(
        self,
        rows: Rows,
        plain: PlainFits,
        suspects: Flags,
        forms: list[Fit],
        clocks: Sequence[Floats],
    ) -> None:
        self._rows, self._suspects, self._kept = rows, suspects, ~suspects
        self._places, self._clocks = plain.places, clocks
        self._fits = fits = [*forms, *plain.every(self._kept)]
        self._best = likeliest(fits)
        least = self._best.log_likelihood - _PLAUSIBLE
        # The user's form has its say, however well other models fit.
        self._plausible = [fit for fit in fits if fit.log_likelihood >= least]
        self._plausible += [likeliest(forms)] if forms else []
        self._sizes = np.abs(self._best.residuals) / self._deviation(self._best)

    def confirmed(self) -> Flags:
        rows = np.flatnonzero(self._suspects).tolist()
        return np.isin(np.arange(len(self._rows)), [row for row in rows if self._is_slip(row)])

    def slips(self, table_rows: int) -> Slips:
        errors = self._rows.weights * ((self._rows.target - self._best.expected) / self._unit) ** 2
        wreck = any(
            each[self._suspects].sum() > each[self._kept].mean() * table_rows
            for each in (self._sizes**2, errors)
        )
        rows = np.flatnonzero(self._suspects).tolist()
        return Slips({row: self._far_input(row) or self._rows.target_name for row in rows}, wreck)

    @property
    def _unit(self) -> float:
        return bulk_spread(self._rows.target[self._kept]) or 1.0

    def _deviation(self, fit: Fit) -> float:
        residuals = fit.residuals[self._kept]
        return spread(np.append(residuals, -residuals)) or 1e-100

    def _is_slip(self, row: int) -> bool:
        target, others = self._rows.target[row], self._rows.target[self._kept]
        if not self._is_missed(row, chance=1.0) or self._has_lone_level(row):
            return False
        is_ordinary = others.min() <= target <= others.max()
        if self._far_input(row) is not None:  # with a far target too, it is a real extreme
            return bool(is_ordinary) and self._is_missed(row, _CHANCE)
        if is_ordinary and any(pd.isna(cells[row]) for cells in self._rows.cells.values()):
            return False  # the blank may explain it
        return self._is_decimal_slip(row) or (
            self._is_missed(row, _CHANCE)
            and self._is_beyond_doubt(row)
            and _stands_apart(self._sizes[self._suspects], self._sizes[self._kept])
            and self._is_unlike_neighbours(row)
            and not any(_recur(times, self._suspects) for times in self._clocks)
        )

    def _is_missed(self, row: int, chance: float) -> bool:
        """Whether all plausible models miss the row by more than noise would by `chance`."""
        return all(
            abs(fit.residuals[row]) / self._deviation(fit)
            > max(_FAR, -stdtrit(fit.freedom, chance / len(self._rows) / 2))
            for fit in self._plausible
        )

    def _is_beyond_doubt(self, row: int) -> bool:
        """Whether the row's residual is too large to be the models' own error on a steep curve."""
        target, expected = self._rows.target[row], self._best.expected
        miss, near = target - expected[row], self._nearest(row, _NEIGHBOURS, self._kept)
        # Past the last row of a curve that is already running away, there may be a pole.
        is_last = (np.sign(miss) * (expected[row] - expected[self._kept]) > 0).all()
        usual_change = np.ptp(expected[self._kept]) * _NEIGHBOURS / len(expected)
        if is_last and np.ptp(expected[near]) > _RUNAWAY * usual_change:
            return False
        return bool(
            abs(miss) > max(_LEAST_MISS * self._unit, _STEEP * np.ptp(expected[near]))
            and all((target - fit.expected[row]) / miss > _AGREEMENT for fit in self._fits)
        )

    def _has_lone_level(self, row: int) -> bool:
        """Whether no other row has this row's level, in a column whose levels mostly repeat."""
        for cells in self._rows.cells.values():
            most_levels = len(cells) / 2 if cells.dtype == object else _LEAST_VALUES
            is_lone = not pd.isna(cells[row]) and not (cells[self._kept] == cells[row]).any()
            if is_lone and len(pd.unique(cells)) < most_levels:
                return True
        return False

    def _far_input(self, row: int) -> str | None:
        """The column in which the row lies far from the others, if there is one."""
        numbers = ((name, x) for name, x in self._rows.cells.items() if x.dtype != object)
        for name, cells in numbers:
            if _far_values(np.append(cells[row], cells[self._kept]), most=1)[0]:
                return name
        return None

    def _is_decimal_slip(self, row: int) -> bool:
        """Whether the target would be as expected with its decimal point elsewhere."""
        target, expected = self._rows.target, self._best.expected
        if np.sign(target[row]) * np.sign(expected[row]) <= 0:
            return False
        places = round(math.log10(abs(target[row])) - math.log10(abs(expected[row])))
        mended = target[row] / 10.0**places
        nearest = self._nearest(row, max(_NEIGHBOURS, len(target) // 3), self._kept)
        misses = (target - expected)[nearest]
        deviation = spread(np.append(misses, -misses)) * math.sqrt(len(target) / self._best.freedom)
        return bool(
            places
            and abs(mended - expected[row]) <= _NEAR * deviation + _ROUNDING * abs(mended)
            and abs(math.log(mended / expected[row])) < math.log(_NEAR_RATIO)
            and self._sizes[row] > _LOCAL * self._sizes[nearest[:2]].max()
        )

    def _is_unlike_neighbours(self, row: int) -> bool:
        sides = np.sign(self._best.residuals)
        (nearest,) = self._nearest(row, 1, np.arange(len(sides)) != row)
        if self._suspects[nearest] and sides[nearest] == sides[row]:
            return False
        near = self._sizes[self._nearest(row, _NEIGHBOURS, self._kept)]
        return bool(self._sizes[row] > _LOCAL * math.sqrt(np.mean(near**2)))

    def _nearest(self, row: int, count: int, among: Flags) -> Integers:
        (others,) = among.nonzero()
        distances = np.linalg.norm(self._places[others] - self._places[row], axis=1)
        return others[np.argsort(distances, kind="stable")[:count]]


def _stands_apart(far: Floats, others: Floats) -> bool:
    """Whether the gap below the `far` values is too wide for the tail that the others have."""
    tail = np.sort(others)[::-1][: min(_TAIL_ROWS, len(others) // 4) + 1] + 1e-300
    hill = float(np.log(tail[:-1] / tail[-1]).sum())
    index = (hill + _PRIOR_ROWS * _NORMAL_INDEX) / (len(tail) - 1 + _PRIOR_ROWS)
    return bool(np.log(far / tail[0]).sum() > _GAP * index * len(far) and far.min() > 2 * tail[0])


def _recur(times: Floats, suspects: Flags) -> bool:
    """Whether the suspects come at even intervals all through the times, as a season does."""
    own = np.unique(times[suspects])
    if len(own) < 2:
        return False
    steps = np.diff(own)
    margin = max(own[0] - np.nanmin(times), np.nanmax(times) - own[-1])
    return bool(steps.max() < 1.1 * steps.min() and margin < steps.max())
