"""A random forest in NumPy, for small fits that have no other use for the compiler.

All trees grow together, a level at a time. On a small table that takes less time than to import
Numba, let alone to compile the engine's forest.
"""

from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Flags, Floats, Integers

# Smaller gains and weights are lost in the rounding of running sums.
_TINY = 1e-9


@dataclass(frozen=True)
class ArrayForest:
    """The settings mean what those of the engine's `Growth` do."""

    trees: int
    max_depth: int
    least_leaf: int
    column_share: float
    row_share: float

    def predictions(
        self,
        columns: Floats,
        target: Floats,
        weights: Floats,
        new: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """For the rows of `new`. Both it and `columns` have shape (columns, rows)."""
        mean, sums = np.average(target, weights=weights), np.zeros(new.shape[1])
        moments = np.array([weights, weights * (target - mean)])
        ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns])
        # Each row of each tree, and its node among the `count` of this level.
        nodes, rows = np.nonzero(rng.random((self.trees, len(target))) < self.row_share)
        new_nodes, new_rows = np.indices((self.trees, len(sums))).reshape(2, -1)
        count, depth = self.trees, 0
        while len(new_rows):
            tried = rng.random((count, len(columns))) < self.column_share
            tried[np.arange(count), rng.integers(len(columns), size=count)] = True
            tried &= depth < self.max_depth
            split, column, below, above = self._splits(ranks, moments, nodes, rows, tried)
            # Cut anywhere in the gap, which smooths the ensemble.
            cut = rng.uniform(columns[column, below], columns[column, above])
            places = np.full(count, -1)
            places[split] = np.arange(len(split))

            mass, amount = (np.bincount(nodes, each[rows], count) for each in moments)
            ended = places[new_nodes] < 0
            values = (amount / (mass + 1e-300))[new_nodes[ended]]
            sums += np.bincount(new_rows[ended], values, len(sums))
            nodes, rows = _descended(columns, places[nodes], rows, column, cut)
            new_nodes, new_rows = _descended(new, places[new_nodes], new_rows, column, cut)
            count, depth = 2 * len(split), depth + 1
        return mean + sums / self.trees

    def _splits(
        self, ranks: Integers, moments: Floats, nodes: Integers, rows: Integers, tried: Flags
    ) -> tuple[Integers, Integers, Integers, Integers]:
        """The nodes that gain by a split; and of each, the column and the rows beside the cut."""
        entries, column = np.nonzero(tried[nodes])
        # A run is the rows of one node in the order of one column.
        runs = nodes[entries] * len(ranks) + column
        keys = runs * ranks.shape[1] + ranks[column, rows[entries]]
        order = np.argsort(keys, kind="stable")
        keys, runs, entries, column = keys[order], runs[order], entries[order], column[order]
        nodes, rows = nodes[entries], rows[entries]
        sizes = np.bincount(runs)
        stop = sizes.cumsum()[runs]
        start, place = stop - sizes[runs], np.arange(len(rows))
        is_roomy = np.minimum(place - start, stop - place) >= self.least_leaf
        cuts = np.flatnonzero(is_roomy & (np.diff(keys, prepend=-1) > 0))

        running = np.zeros((2, len(rows) + 1))
        np.cumsum(moments[:, rows], axis=1, out=running[:, 1:])
        first, middle, last = (running.take(at, axis=1) for at in (start[cuts], cuts, stop[cuts]))
        gains = _fit(middle - first) + _fit(last - middle) - _fit(last - first)
        best = np.full(len(tried), _TINY)
        np.maximum.at(best, nodes[cuts], gains)
        cuts = cuts[gains == best[nodes[cuts]]]
        split, firsts = np.unique(nodes[cuts], return_index=True)
        cuts = cuts[firsts]
        return split, column[cuts], rows[cuts - 1], rows[cuts]


def _fit(moments: Floats) -> Floats:
    """The squares that some rows' mean explains."""
    mass, amount = moments
    return np.square(amount) / (mass + _TINY)


def _descended(
    columns: Floats, places: Integers, rows: Integers, column: Integers, cut: Floats
) -> tuple[np.ndarray, np.ndarray]:
    """The children to which rows go, given their nodes' places among the splits; −1 is a leaf."""
    places, rows = places[places >= 0], rows[places >= 0]
    return 2 * places + (columns[column[places], rows] > cut[places]), rows
