"""The maximal information coefficient, by the approximation of Reshef et al. (2011)."""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._engine.compiling import helper, kernel

# The published defaults: a grid has at most n^0.6 cells, and 15 clumps for each column.
_GRID_EXPONENT = 0.6
_CLUMP_FACTOR = 15


class Ranked(NamedTuple):
    """A variable's rows in rising order, and the end of each run of equal values among them."""

    order: Integers
    run_ends: Integers

    @classmethod
    def of(cls, values: Floats) -> "Ranked":
        order = np.argsort(values)
        return cls(order, np.append(np.flatnonzero(np.diff(values[order])) + 1, len(values)))


class Grids(NamedTuple):
    """Buffers for variables of one length."""

    cells: float
    n_log_n: Floats
    bands: Integers  # of each row, along the axis that is split evenly
    ends: Integers
    counts: Integers  # (clumps + 1, bands): the rows of each band in the clumps so far
    costs: Floats  # (clumps + 1, columns): the least n × H(band | column)

    @classmethod
    def of(cls, rows: int) -> "Grids":
        cells, n = max(rows**_GRID_EXPONENT, 4.0), np.arange(rows + 1.0)
        shape = (rows + 1, int(cells) // 2 + 1)
        lists = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        return cls(
            cells, n * np.log(np.maximum(n, 1)), *lists, np.zeros(shape, np.int64), np.zeros(shape)
        )


@helper
def _merge_evenly(ends: Integers, count: int, parts: int, merged: Integers) -> int:
    """Join runs into at most `parts` of about equal size; return how many that made."""
    rows, made, start, previous = ends[count - 1], 0, 0, 0
    for run in range(count):
        wanted, end = (rows - start) / (parts - made), ends[run]
        if previous > start and abs(end - start - wanted) >= abs(previous - start - wanted):
            merged[made] = start = previous
            made += 1
        previous = end
    merged[made] = rows
    return made + 1


@helper
def _clump(x: Ranked, bands: Integers, ends: Integers) -> int:
    """Runs along x that lie in one band, so that no best cut falls inside them."""
    count, start, previous_band = 0, 0, -1
    for end in x.run_ends:
        band = bands[x.order[start]]
        for place in range(start, end):
            if bands[x.order[place]] != band:
                band = -1
        if band == -1 or band != previous_band:
            count += 1
        ends[count - 1], start, previous_band = end, end, band
    return count


@kernel
def _best_score(x: Ranked, y: Ranked, grids: Grids) -> float:
    """Over grids that split y evenly and x as well as can be, by dynamic programming."""
    n_log_n, ends, counts, costs = grids.n_log_n, grids.ends, grids.counts, grids.costs
    rows, best = len(x.order), 0.0
    for wanted_bands in range(2, int(grids.cells / 2) + 1):
        band_count = _merge_evenly(y.run_ends, len(y.run_ends), wanted_bands, ends)
        band = 0
        for place in range(rows):
            band += place == ends[band]
            grids.bands[y.order[place]] = band
        columns = int(grids.cells / wanted_bands)
        clumps = _clump(x, grids.bands, ends)
        if clumps > _CLUMP_FACTOR * columns:
            clumps = _merge_evenly(ends, clumps, _CLUMP_FACTOR * columns, ends)

        for last in range(1, clumps + 1):
            for band in range(band_count):
                counts[last, band] = counts[last - 1, band]
            for place in range(ends[last - 2] if last > 1 else 0, ends[last - 1]):
                counts[last, grids.bands[x.order[place]]] += 1
            for first in range(last):
                cost = n_log_n[ends[last - 1] - (ends[first - 1] if first else 0)]
                for band in range(band_count):
                    cost -= n_log_n[np.uint64(counts[last, band] - counts[first, band])]
                if first == 0:
                    for cuts in range(columns):
                        costs[last, cuts] = cost
                else:
                    for cuts in range(1, columns):
                        costs[last, cuts] = min(costs[last, cuts], costs[first, cuts - 1] + cost)
        for cuts in range(1, columns if band_count > 1 else 0):
            information = (costs[clumps, 0] - costs[clumps, cuts]) / rows
            best = max(best, information / np.log(min(cuts + 1, band_count)))
    return best


def mic(x: Ranked, y: Ranked, grids: Grids) -> float:
    return max(_best_score(x, y, grids), _best_score(y, x, grids))
