"""Random forests and gradient boosting on binned columns.

A default fit grows some thousands of small trees, for which a library's overhead on each tree
would cost more than all the rest of the search.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.randomness import State, below, new_state, uniform

_BINS = 48
_LEAF = -1


class Growth(NamedTuple):
    trees: int
    max_depth: int
    least_leaf: int  # rows
    column_share: float  # tried at each split
    row_share: float  # given to each tree
    learning_rate: float  # boosting; zero grows a forest, whose trees are averaged


class _Nodes(NamedTuple):
    """All trees in one list. A split's children are neighbours."""

    roots: Integers
    columns: Integers
    last_left_bins: Integers
    lefts: Integers
    values: Floats


class _Scratch(NamedTuple):
    state: State
    rows: Integers  # of the growing tree, in the order of its leaves
    spans: Integers  # of each of its nodes: the start and stop among those rows, and the depth
    histogram: Floats  # of each bin: rows, weight and weighted residual


@helper
def _grow_tree(
    bins: Integers,
    residuals: Floats,
    weights: Floats,
    growth: Growth,
    scratch: _Scratch,
    nodes: _Nodes,
    root: int,
) -> int:
    """Grow one tree, breadth first, from `root`; return the next free node."""
    state, rows, spans, histogram = scratch
    count = 0
    for row in range(len(residuals)):
        rows[count] = row
        count += uniform(state) < growth.row_share
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
    node, end = root, root + 1
    while node < end:
        start, stop, depth = spans[node - root, 0], spans[node - root, 1], spans[node - root, 2]
        mass, amount = 1e-300, 0.0
        for place in range(start, stop):
            mass += weights[rows[place]]
            amount += weights[rows[place]] * residuals[rows[place]]
        best, best_column, best_bin = amount * amount / mass + 1e-12, _LEAF, 0
        may_split = depth < growth.max_depth and stop - start >= 2 * growth.least_leaf
        sure = below(state, len(bins))  # so that at least one column is tried
        for column in range(len(bins) if may_split else 0):
            if column != sure and uniform(state) >= growth.column_share:
                continue
            for place in range(start, stop):
                row = rows[place]
                cell = bins[column, row]
                histogram[cell, 0] += 1
                histogram[cell, 1] += weights[row]
                histogram[cell, 2] += weights[row] * residuals[row]
            left, left_mass, left_amount, previous = 0.0, 0.0, 0.0, 0
            for cell in range(_BINS):
                if histogram[cell, 0] == 0:
                    continue
                if growth.least_leaf <= left <= stop - start - growth.least_leaf:
                    rest = amount - left_amount
                    score = left_amount * left_amount / left_mass + rest * rest / (mass - left_mass)
                    if score > best:  # cut anywhere in the gap, which smooths the ensemble
                        best, best_column = score, column
                        best_bin = previous + below(state, cell - previous)
                left, previous = left + histogram[cell, 0], cell
                left_mass += histogram[cell, 1]
                left_amount += histogram[cell, 2]
                histogram[cell, 0] = histogram[cell, 1] = histogram[cell, 2] = 0.0
        nodes.columns[node], nodes.last_left_bins[node] = best_column, best_bin
        nodes.lefts[node], nodes.values[node] = end, amount / mass
        if best_column != _LEAF:
            middle = start
            for place in range(start, stop):
                if bins[best_column, rows[place]] <= best_bin:
                    rows[place], rows[middle] = rows[middle], rows[place]
                    middle += 1
            child = end - root
            spans[child, 0], spans[child, 1], spans[child, 2] = start, middle, depth + 1
            spans[child + 1, 0], spans[child + 1, 1], spans[child + 1, 2] = middle, stop, depth + 1
            end += 2
        node += 1
    return end


@kernel
def _add_trees(
    bins: Integers, nodes: _Nodes, first: int, last: int, factor: float, sums: Floats
) -> None:
    for tree in range(first, last):
        for row in range(len(sums)):
            node = nodes.roots[tree]
            while nodes.columns[node] != _LEAF:
                goes_right = bins[np.uint32(nodes.columns[node]), row] > nodes.last_left_bins[node]
                node = np.uint32(nodes.lefts[node] + goes_right)
            sums[row] += factor * nodes.values[node]


@kernel
def _grow_all(
    bins: Integers,
    residuals: Floats,
    weights: Floats,
    growth: Growth,
    scratch: _Scratch,
    nodes: _Nodes,
) -> None:
    free = np.int64(0)
    for tree in range(growth.trees):
        nodes.roots[tree] = free
        free = _grow_tree(bins, residuals, weights, growth, scratch, nodes, free)
        if growth.learning_rate:
            _add_trees(bins, nodes, tree, tree + 1, -growth.learning_rate, residuals)


def _binned(columns: Floats, edges: Floats) -> Integers:
    return np.array([np.searchsorted(*pair) for pair in zip(edges, columns, strict=True)], np.uint8)


@dataclass(frozen=True)
class Ensemble:
    edges: Floats
    nodes: _Nodes
    factor: float
    mean: float

    def predict(self, columns: Floats) -> Floats:
        sums, count = np.full(columns.shape[1], self.mean), len(self.nodes.roots)
        _add_trees(_binned(columns, self.edges), self.nodes, 0, count, self.factor, sums)
        return sums


def grow(
    columns: Floats, target: Floats, weights: Floats, growth: Growth, rng: np.random.Generator
) -> Ensemble:
    """`columns` has shape (columns, rows)."""
    count, mean = len(target), float(np.average(target, weights=weights))
    ordered = np.sort(columns, axis=1)
    cuts = np.arange(1, _BINS) * count // _BINS
    edges = (ordered[:, np.maximum(cuts - 1, 0)] + ordered[:, cuts]) / 2
    most = min(2 ** (growth.max_depth + 1), 2 * count // growth.least_leaf + 1)
    size = growth.trees * most
    lists = np.empty(size, np.int32), np.empty(size, np.uint8), np.empty(size, np.uint32)
    nodes = _Nodes(np.empty(growth.trees, np.uint32), *lists, np.empty(size))
    buffers = np.empty(count, np.uint32), np.empty((most, 3), np.int64), np.zeros((_BINS, 3))
    scratch = _Scratch(new_state(rng), *buffers)
    _grow_all(_binned(columns, edges), target - mean, weights, growth, scratch, nodes)
    return Ensemble(edges, nodes, growth.learning_rate or 1 / growth.trees, mean)
