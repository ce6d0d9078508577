"""Where a function of one number is zero."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats

Function: TypeAlias = Callable[[Floats], Floats]

# Each round cuts a bracket to an eighth or less, so these rounds reach the last bit.
_PARTS, _ROUNDS = 17, 20
# A turning point touches zero if it is this much nearer than its neighbours on the grid.
_TOUCH = 1e-9
# Across a root the gap shrinks at least this much as its bracket closes. Across a pole it does not.
_CLOSED = 1e-3
# Roots within this share of their size are one, which rounding has spread out.
_SAME = 1e-7


def edges(holds: Callable[[Floats], Flags], inner: Floats, outer: Floats) -> tuple[Floats, Floats]:
    """Bisects each pair, of which `holds` is true at the inner end and false at the outer."""
    for _ in range(3 * _ROUNDS):
        middle = inner / 2 + outer / 2
        inside = holds(middle)
        inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
    return inner, outer


def roots(function: Function, grid: Floats) -> Floats:
    """All within the grid, in order. A stretch that is zero throughout gives its two ends."""
    turns, touches = _turning_points(function, grid)
    grid = np.union1d(grid, turns)  # so that two roots between neighbours are both seen
    values = function(grid)
    (before,) = np.nonzero(np.sign(values[:-1]) != np.sign(values[1:]))
    first = before + (values[before] == 0)  # the end of each bracket that is not zero
    signs, other = np.sign(values[first]), 2 * before + 1 - first
    inner, outer = edges(lambda x: np.sign(function(x)) == signs, grid[first], grid[other])
    gaps = np.abs(function(outer) - function(inner))
    is_root = (function(outer) == 0) | (gaps <= _CLOSED * np.abs(values[first] - values[other]))
    crossings = np.where(values[other] == 0, _nearest(outer, grid[other]), outer)[is_root]
    found = np.sort([*crossings, *touches, *grid[[0, -1]][values[[0, -1]] == 0]])
    return found[np.diff(found, prepend=-np.inf) > _SAME * np.minimum(abs(found), np.ptp(grid))]


def _nearest(found: Floats, exact: Floats) -> Floats:
    return np.where(np.isclose(found, exact, rtol=_SAME, atol=0), exact, found)


def _turning_points(function: Function, grid: Floats) -> tuple[Floats, Floats]:
    """Those where the function turns back from zero, and those of them that touch it."""
    values = function(grid)
    sizes, signs = np.abs(values), np.sign(values)
    is_turn = (sizes[1:-1] < sizes[:-2]) & (sizes[1:-1] <= sizes[2:])
    places = 1 + np.flatnonzero(is_turn & (signs[:-2] == signs[1:-1]) & (signs[2:] == signs[1:-1]))
    low, high, each = grid[places - 1], grid[places + 1], np.arange(len(places))
    for _ in range(_ROUNDS):
        trials = np.linspace(low, high, _PARTS)
        best = (signs[places] * function(trials.ravel()).reshape(trials.shape)).argmin(axis=0)
        low, high = (trials[np.clip(best + step, 0, _PARTS - 1), each] for step in (-1, 1))
    left = signs[places] * function(low)
    return low, low[(left > 0) & (left <= _TOUCH * sizes[places - 1])]
