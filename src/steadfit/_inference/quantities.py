"""Any function of a fit's constants, with its error and 95% interval, for each level of `by`.

A function of one constant takes over that constant's interval. One of several gets a profile of its
own while the rows are at hand, and else the delta method, in logs where it cannot change sign.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats, Integers
from steadfit._expression.derivatives import Gradient
from steadfit._expression.tree import Label, Symbol
from steadfit._inference.constants import Constants, Places, lengths
from steadfit._model.constants_table import errors_spanned
from steadfit._model.estimates import NOT_SETTLED, TOO_FEW_ROWS, Parameter
from steadfit._model.levels_table import level_notes

# Takes each constant's values, of shape (..., levels), and gives a value and its gradient for each.
Quantity: TypeAlias = Callable[[dict[Symbol, Floats]], tuple[Any, Gradient]]

UNDEFINED = "does not exist for these constants"
# Where a quantity is looked at, as shares of the way from a constant's estimate to its end.
_PATH = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class Estimated:
    """A function of the constants, with its value, error and interval in each of some levels."""

    name: str
    levels: Sequence[Label | None]
    values: Floats
    root: Floats  # (levels, directions), as `Estimates.covariance_root`; NaN where there is none
    ends: Floats  # (levels, 2)
    notes: np.ndarray
    inputs: tuple[Symbol, ...]  # the constants with an error on which it depends
    quantity: Quantity
    doubts: np.ndarray  # each level's own note, if the quantity rests on that level's constants
    least: float = -math.inf  # that it can be, which an open end stops at

    @property
    def shown_notes(self) -> np.ndarray:
        """Each level's note: why its value is missing, or the level's own, or the quantity's."""
        is_explained = np.isnan(self.values) & (self.doubts != TOO_FEW_ROWS)
        return np.where(is_explained | (self.doubts == ""), self.notes, self.doubts)

    @property
    def needs_profile(self) -> Flags:
        return (len(self.inputs) > 1) & (lengths(self.root) > 0)

    def profiled(self) -> Iterator[Parameter]:
        """The quantity in each level that needs a profile, as a `Parameter` for the model file."""
        errors = lengths(self.root)
        for row in np.flatnonzero(self.needs_profile).tolist():
            low, high = (end if math.isfinite(end) else None for end in self.ends[row].tolist())
            named = Parameter(self.name, float(self.values[row]), self.levels[row])
            yield replace(
                named, error=float(errors[row]), note=self.notes[row], interval=(low, high)
            )

    def with_ends(self, rows: np.ndarray, ends: Any, is_open: Any) -> "Estimated":
        found, notes = self.ends.copy(), self.notes.copy()
        found[rows], notes[rows] = ends, np.where(is_open, NOT_SETTLED, "").tolist()
        return replace(self, ends=np.maximum(found, self.least), notes=notes)


def quantity_table(quantities: Sequence[Estimated]) -> pd.DataFrame:
    """A table of `name`, `level`, `estimate`, `error`, `low`, `high`, and a `note` on any blank."""
    figures = [np.column_stack([x.values, lengths(x.root), x.ends]) for x in quantities]
    table = pd.DataFrame(
        np.vstack([np.empty((0, 4)), *figures]), columns=["estimate", "error", "low", "high"]
    )
    table.insert(0, "name", [each.name for each in quantities for _ in each.levels])
    table.insert(1, "level", pd.Series([x for q in quantities for x in q.levels], dtype=object))
    return table.assign(note=[note for each in quantities for note in each.shown_notes])


def estimate_quantity(
    name: str, quantity: Quantity, constants: Constants, levels: Sequence[Label | None]
) -> Estimated:
    """A quantity's value, error and interval in each level, from those of the constants."""
    places, count = constants.places(levels), len(levels)
    with np.errstate(all="ignore"):
        value, gradient = quantity(constants.at(places))
        values = np.where(np.isfinite(value), value, np.full(count, np.nan))
        doubts = _doubts(gradient, constants, levels)
        values[doubts == TOO_FEW_ROWS] = np.nan
        gradient = {s: np.where(np.isnan(values), 0.0, slope) for s, slope in gradient.items()}
        inputs = tuple(s for s, x in gradient.items() if x[constants.has_error[places[s]]].any())
        root = constants.root_of(gradient, places, count)
        is_blank = np.isnan(values) | ~(lengths(root) > 0) | np.isinf(lengths(root))
        for symbol, slope in gradient.items():
            is_blank |= (slope != 0) & constants.is_unknown[places[symbol]]
        reach = errors_spanned(constants.estimates) * lengths(root)[:, None] * [-1, 1]
        ends = values[:, None] + reach
        if len(inputs) == 1:
            ends = _carried_over(quantity, *inputs, constants, places)
        elif inputs:
            in_logs = _is_one_signed_curve(quantity, inputs, constants, places)
            ends[in_logs] = (values[:, None] * np.exp(reach / values[:, None]))[in_logs]
    notes = _notes(gradient, constants, places, count)
    notes[np.isinf(ends).any(axis=1) & ~is_blank] = NOT_SETTLED
    notes[np.isnan(values)] = UNDEFINED
    for own in places.values():
        notes[np.isnan(values) & (own < 0)] = "this level could not be fitted"
    root[is_blank] = ends[is_blank] = np.nan
    return Estimated(name, levels, values, root, ends, notes, inputs, quantity, doubts)


def _doubts(gradient: Gradient, constants: Constants, levels: Sequence[Label | None]) -> np.ndarray:
    """Each level's note, or "" for all if the quantity depends only on shared constants."""
    own = constants.estimates.varied
    notes = level_notes(constants.estimates) if any(s.name in own for s in gradient) else {}
    return np.array([notes.get(level, "") for level in levels], object)


def _notes(gradient: Gradient, constants: Constants, places: Places, count: int) -> np.ndarray:
    """Each level's note on any constant that the quantity depends on, such as having no error."""
    notes, parameters = np.full(count, "", object), constants.estimates.parameters
    for symbol, slopes in gradient.items():
        for row in np.flatnonzero(slopes):
            each = parameters[place := places[symbol][row]]
            if each.note and not each.is_fixed and (constants.is_unknown[place] or not notes[row]):
                notes[row] = each.note if each.error else f"{each.name} has no error"
    return notes


def _carried_over(
    quantity: Quantity, symbol: Symbol, constants: Constants, places: Places
) -> Floats:
    """The range of the quantity over one constant's interval.

    It is followed from the estimate to each end. Where it jumps at a pole, or ceases to exist, it
    is taken to go on as it was going: to zero, or to infinity.
    """
    own, at_best = places[symbol], constants.at(places)
    gaps = np.array([constants.low[own], constants.high[own]])[:, None] - at_best[symbol]
    moves = gaps * _PATH[:, None]  # (ends, steps, levels)
    path = at_best[symbol] + np.where(np.isnan(moves), 0, moves)
    values, gradient = quantity(at_best | {symbol: path})
    rises, steps = np.sign(gradient[symbol] * gaps) * np.ones(path.shape), np.diff(values, axis=1)
    jumps = (steps * rises[:, :-1] < 0) & (steps * rises[:, 1:] < 0)
    is_past = np.cumsum(jumps | np.isnan(values[:, 1:]), axis=1) > 0
    last = (~is_past).sum(axis=1, keepdims=True)
    value, rise = (np.take_along_axis(each, last, axis=1) for each in (values, rises))
    limit = np.where(value * rise < 0, 0.0, np.copysign(np.inf, rise))
    reached = np.concatenate([values[:, :1], np.where(is_past, limit, values[:, 1:])], axis=1)
    return np.column_stack([reached.min(axis=(0, 1)), reached.max(axis=(0, 1))])


def _is_one_signed_curve(
    quantity: Quantity, inputs: Sequence[Symbol], constants: Constants, places: Places
) -> Flags:
    """For each level, whether the quantity is nonlinear in the constants and keeps its sign over
    their intervals, so that its own interval is better taken in logs."""
    value, gradient = quantity(constants.at(places))
    flips, bends = np.zeros((2, len(value)), bool)
    for symbol in inputs:
        own, values = places[symbol], constants.at(places)
        ends = np.array([constants.low[own], constants.high[own]])
        found, slopes = quantity(values | {symbol: np.where(np.isnan(ends), values[symbol], ends)})
        flips |= np.any(np.atleast_2d(np.sign(found) == -np.sign(value)), axis=0)
        for each in inputs:
            bends |= np.atleast_2d(~np.isclose(slopes[each], gradient[each], atol=0)).any(axis=0)
    return bends & ~flips


def with_profiles(quantities: Sequence[Estimated], constants: Constants) -> list[Estimated] | None:
    """The quantities, with profile intervals for those of several constants; or None if none."""
    profiler, wanted = constants.estimates.profiler, [x.needs_profile for x in quantities]
    if profiler is None or not any(map(np.any, wanted)):
        return None
    asked = [
        (each.quantity, constants.places(each.levels), np.flatnonzero(rows))
        for each, rows in zip(quantities, wanted, strict=True)
        if rows.any()
    ]
    if (found := profiler(partial(_of_sets, asked))) is None:
        return None
    cuts = np.cumsum([rows.sum() for rows in wanted])[:-1]
    parts = zip(quantities, wanted, *(np.split(x, cuts) for x in found), strict=True)
    return [each.with_ends(rows, ends, is_open.any(axis=1)) for each, rows, ends, is_open in parts]


def _of_sets(
    asked: Sequence[tuple[Quantity, Places, Integers]], sets: Floats
) -> tuple[Floats, Floats]:
    """The values and gradients of the `asked` quantities at sets of constants, for a profile."""
    values, gradients = [], []
    for quantity, places, rows in asked:
        value, gradient = quantity({symbol: sets[..., own] for symbol, own in places.items()})
        slopes = np.zeros((*value.shape, sets.shape[-1]))
        for symbol, slope in gradient.items():
            slopes[..., np.arange(value.shape[-1]), places[symbol]] = slope
        values.append(value[..., rows])
        gradients.append(slopes[..., rows, :])
    return np.concatenate(values, axis=-1), np.concatenate(gradients, axis=-2)
