"""Where a function of one number gives certain values."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats, Integers

Function: TypeAlias = Callable[[Floats], Floats]

# Each round cuts a turning point's bracket to an eighth, so these rounds reach the last bit.
_PARTS, _ROUNDS = 17, 20
_BITS, _TRIALS_AT_ONCE = 60, 1024
# A turning point touches a target if it is this much nearer than its neighbours on the grid.
_TOUCH = 1e-9
# Across a root the gap shrinks at least this much as its bracket closes. Across a pole it does not.
_CLOSED = 1e-3
# Roots within this share of their size are one, which rounding has spread out.
_SAME = 1e-7
# The function equals a target when they differ by this share of it, which is only rounding.
_ROUNDING = 4e-16


def edges(holds: Callable[[Floats], Flags], inner: Floats, outer: Floats) -> tuple[Floats, Floats]:
    """Narrow each bracket to where `holds` changes from true, at `inner`, to false, at `outer`.

    `holds` gets a leading axis of trials: one for many pairs, and dozens for a few, whose cost is
    all in the number of calls.
    """
    bits = int(np.clip(np.log2(_TRIALS_AT_ONCE / max(inner.size, 1)), 1, 6))
    shares = np.arange(1, 2**bits).reshape(-1, *[1] * inner.ndim) / 2**bits
    for _ in range(math.ceil(_BITS / bits) if inner.size else 0):
        trials = inner + (outer - inner) * shares
        inside = np.logical_and.accumulate(holds(trials)).sum(axis=0, keepdims=True)
        places = np.concatenate([inner[None], trials, outer[None]])
        inner, outer = (np.take_along_axis(places, inside + step, axis=0)[0] for step in (0, 1))
    return inner, outer


def roots(function: Function, grid: Floats, targets: Floats) -> tuple[Integers, Floats]:
    """Each x within the grid at which the function equals a target: that target's index, and x.

    They are in the order of the targets, and then of place. A stretch in which the function stays
    at a target gives its two ends.
    """

    def miss(x: Floats, which: Integers) -> Floats:
        found = function(x.ravel()).reshape(x.shape) - targets[which]
        return np.where(np.abs(found) <= _ROUNDING * np.abs(targets[which]), 0.0, found)

    turns, heights, depths = _turning_points(function, grid)
    grid = np.union1d(grid, turns)  # so that two roots between neighbours are both seen
    values = function(grid)
    step, which = _between(values[:-1], values[1:], targets)
    before, after = miss(grid[step], which), miss(grid[step + 1], which)
    step, which, before, after = (
        each[np.sign(before) != np.sign(after)] for each in (step, which, before, after)
    )
    # Each bracket is bisected from an end that is not itself a root.
    first, other = grid[step + (before == 0)], grid[step + (before != 0)]
    signs = np.sign(np.where(before == 0, after, before))
    inner, outer = edges(lambda x: np.sign(miss(x, which)) == signs, first, other)
    gaps = np.abs(function(outer) - function(inner))
    is_root = (miss(outer, which) == 0) | (gaps <= _CLOSED * np.abs(after - before))
    is_on_grid = ((before == 0) | (after == 0)) & np.isclose(outer, other, rtol=_SAME, atol=0)
    turn, touched = _between(heights, heights - _TOUCH * depths, targets)
    end, met = _between(values[[0, -1]], values[[0, -1]], targets)
    owners = np.concatenate([which[is_root], touched, met])
    places = np.concatenate([np.where(is_on_grid, other, outer)[is_root], turns[turn], grid[-end]])
    order = np.lexsort([places, owners])
    owners, places = owners[order], places[order]
    is_apart = np.diff(places, prepend=-np.inf) > _SAME * np.minimum(abs(places), np.ptp(grid))
    is_new = is_apart | (np.diff(owners, prepend=-1) != 0)
    return owners[is_new], places[is_new]


def _between(first: Floats, second: Floats, targets: Floats) -> tuple[Integers, Integers]:
    """Indices (pair, target) for each target that lies between a pair's two values."""
    order, (low, high) = np.argsort(targets), (np.minimum(first, second), np.maximum(first, second))
    with np.errstate(invalid="ignore"):
        starts = np.searchsorted(targets[order], low - _ROUNDING * np.abs(low))
        stops = np.searchsorted(targets[order], high + _ROUNDING * np.abs(high), side="right")
    counts = np.where(np.isnan(low), 0, np.maximum(stops - starts, 0))
    pairs = np.arange(len(counts)).repeat(counts)
    return pairs, order[np.arange(len(pairs)) + (starts + counts - counts.cumsum())[pairs]]


def _turning_points(function: Function, grid: Floats) -> tuple[Floats, Floats, Floats]:
    """The x and height of each local extreme, and how much higher the grid point before is."""
    values = function(grid)
    with np.errstate(invalid="ignore"):
        rises = np.sign(np.diff(values))
    places = 1 + np.flatnonzero(rises[:-1] * rises[1:] < 0)
    low, high, each = grid[places - 1], grid[places + 1], np.arange(len(places))
    for _ in range(_ROUNDS if len(places) else 0):
        trials = np.linspace(low, high, _PARTS)
        best = (rises[places] * function(trials.ravel()).reshape(trials.shape)).argmin(axis=0)
        low, high = (trials[np.clip(best + step, 0, _PARTS - 1), each] for step in (-1, 1))
    heights = function(low)
    return low, heights, values[places - 1] - heights
