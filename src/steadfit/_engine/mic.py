"""The maximal information coefficient, by the approximation of Reshef et al. (2011).

One variable is split evenly into bands. The other is cut into the columns that say most about
the band, by dynamic programming over clumps: runs of rows that no best cut divides.
"""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Flags, Floats, Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.lanes import (
    LANES,
    Lanes,
    binary_exponent,
    binary_mantissa,
    every,
    if_below,
    least,
    load,
    padded,
    store,
    zeros,
)

# The published defaults: a grid has at most n^0.6 cells, and 15 clumps for each column.
_GRID_EXPONENT = 0.6
_CLUMP_FACTOR = 15


class Ranked(NamedTuple):
    """For each variable: its rows in rising order, and the end of each run of equal values."""

    order: Integers
    run_ends: Integers
    run_counts: Integers

    @classmethod
    def of(cls, variables: Floats) -> "Ranked":
        """From an array of shape (variables, rows)."""
        ends_a_run = np.diff(np.sort(variables), append=np.inf) != 0
        run_ends = np.argsort(~ends_a_run, kind="stable") + 1
        order = np.argsort(variables)
        return cls(order.astype(np.uint32), run_ends.astype(np.int32), ends_a_run.sum(axis=1))


class _Grids(NamedTuple):
    """Buffers for variables of one length."""

    cells: float
    bands: Integers  # of each row
    ends: Integers  # of the clumps
    sizes: Floats32  # the rows before each clump
    counts: Floats32  # (bands, clumps + 1): those of them in each band
    costs: Floats32  # (columns, clumps): the least cost from a clump on, with so many cuts
    heads: Floats32  # the cost of one column that ends before a clump

    @classmethod
    def of(cls, rows: int) -> "_Grids":
        cells, width = max(rows**_GRID_EXPONENT, 4.0), padded(rows + 1)
        lists = np.zeros(rows, np.uint32), np.zeros(rows, np.int32)
        tables = zeros(int(cells) // 2, width), zeros(int(cells) // 2, width)
        return cls(cells, *lists, zeros(width), *tables, zeros(width))


@helper
def _merge_evenly(ends: Integers, count: int, parts: int, merged: Integers) -> int:
    """Join runs into at most `parts` of about equal size; return how many that made."""
    rows, made, start, previous = ends[count - 1], 0, 0, 0
    for run in range(count):
        end = ends[run]
        # Is the part at least as near to its share of the remaining rows without this run?
        is_full = (end + previous - 2 * start) * (parts - made) >= 2 * (rows - start)
        is_full &= previous > start
        merged[made] = previous
        start = previous if is_full else start
        made += is_full
        previous = end
    merged[made] = rows
    return made + 1


@helper
def _split_evenly(y: Ranked, variable: int, wanted: int, grids: _Grids) -> int:
    """Give each row its band; return how many bands there are."""
    count = _merge_evenly(y.run_ends[variable], y.run_counts[variable], wanted, grids.ends)
    band = 0
    for place in range(len(grids.bands)):
        band += place == grids.ends[band]
        grids.bands[y.order[variable, place]] = band
    return count


@helper
def _clump(x: Ranked, variable: int, most: int, grids: _Grids) -> int:
    """Find where the clumps end; return how many there are."""
    order, count, start, previous_band = x.order[variable], 0, 0, np.int64(-1)
    for run in range(x.run_counts[variable]):
        end, band = x.run_ends[variable, run], np.int64(grids.bands[order[start]])
        for place in range(start + 1, end):
            if grids.bands[order[place]] != band:
                band = np.int64(-1)
        count += (band == -1) | (band != previous_band)
        grids.ends[count - 1], start, previous_band = end, end, band
    return _merge_evenly(grids.ends, count, most, grids.ends) if count > most else count


@helper
def _count_bands(order: Integers, bands: int, clumps: int, grids: _Grids) -> None:
    counts = grids.counts
    for band in range(bands):
        for i in range(0, clumps + 1, LANES):
            store(counts, (band, i), every(0.0))
    clump = 0
    for place in range(len(order)):
        clump += place == grids.ends[clump]
        counts[grids.bands[order[place]], clump + 1] += np.float32(1)
    for clump in range(clumps):
        grids.sizes[clump + 1] = grids.ends[clump]
        for band in range(bands):
            counts[band, clump + 1] += counts[band, clump]


@helper
def _n_log_n(n: Lanes) -> Lanes:
    """In bits, for a count. The polynomial is within 4e-7 of log2(1 + m), for m from 0 to 1."""
    m = binary_mantissa(n) - 1.0
    s = m * m
    tail = (0.47311261 - 0.32461398 * m) + s * ((0.19238113 - 0.07815507 * m) + s * 0.01512694)
    return n * (binary_exponent(n) + m * ((1.44266404 - 0.72051541 * m) + s * tail))


@helper
def _column_costs(grids: _Grids, bands: int, firsts: int, last: int) -> Lanes:
    """n × H(band), for the columns that start at the clumps from `firsts` and end before `last`."""
    cost = _n_log_n(grids.sizes[last] - load(grids.sizes, firsts))
    for band in range(bands):
        cost -= _n_log_n(grids.counts[band, last] - load(grids.counts, (band, firsts)))
    return cost


@helper
def _best_columns(grids: _Grids, bands: int, clumps: int, columns: int) -> float:
    """The highest score of the grids with these bands and up to so many columns."""
    costs, heads = grids.costs, grids.heads
    for i in range(0, clumps, LANES):
        tail, head = _column_costs(grids, bands, i, clumps), _n_log_n(load(grids.sizes, i))
        for band in range(bands):
            head -= _n_log_n(load(grids.counts, (band, i)))
        store(heads, i, head)
        for cuts in range(columns - 1):
            store(costs, (cuts, i), tail)
    whole = costs[0, 0]
    # A first and a last column are known by now, so only those between need every pair of clumps.
    for last in range(clumps - 1 if columns > 2 else 0, 0, -1):
        for i in range(0, last, LANES):
            cost = _column_costs(grids, bands, i, last)
            cost = if_below(load(grids.sizes, i), grids.sizes[last], cost, np.inf)
            for cuts in range(1, columns - 1):
                with_cut = cost + costs[cuts - 1, last]
                store(costs, (cuts, i), least(with_cut, load(costs, (cuts, i))))
    best = 0.0
    for cuts in range(columns - 1):
        lowest = whole
        for first in range(1, clumps):
            lowest = min(lowest, heads[first] + costs[cuts, first])
        best = max(best, (whole - lowest) / np.log2(min(cuts + 2, bands)))
    return best / len(grids.bands)


@kernel
def _score_pairs(
    x: Ranked, y: Ranked, pairs: Flags, most_bands: int, grids: _Grids, scores: Floats
) -> None:
    """Raise `scores` (y, x) to the best of the grids whose bands are along y."""
    for j in range(len(y.order)):
        for wanted in range(2, most_bands + 1):
            bands, columns = _split_evenly(y, j, wanted, grids), int(grids.cells / wanted)
            for i in range(len(x.order)):
                if pairs[j, i] and bands > 1:
                    clumps = _clump(x, i, _CLUMP_FACTOR * columns, grids)
                    _count_bands(x.order[i], bands, clumps, grids)
                    scores[j, i] = max(scores[j, i], _best_columns(grids, bands, clumps, columns))


def mic(x: Ranked, y: Ranked, pairs: Flags, *, rough: bool = False) -> Floats:
    """The coefficient of each pair of variables that `pairs` (x, y) marks, and 0 for the others.

    With `rough`, a lower bound at a fraction of the work, from the grids of two bands alone.
    """
    grids = _Grids.of(x.order.shape[1])
    most_bands = 2 if rough else int(grids.cells / 2)
    along_x, along_y = np.zeros(pairs.shape), np.zeros(pairs.T.shape)
    _score_pairs(y, x, np.ascontiguousarray(pairs), most_bands, grids, along_x)
    _score_pairs(x, y, np.ascontiguousarray(pairs.T), most_bands, grids, along_y)
    return np.maximum(along_x, along_y.T)
