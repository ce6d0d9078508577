"""The costly measures of the rival overfitting controls."""

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._engine.compiling import kernel
from steadfit._engine.lanes import LANES, absolute, every, load, store, total
from steadfit._engine.ridge import Regression, whiten
from steadfit._engine.variation import tree_count


@kernel
def rademacher_complexities(
    outputs: Floats32,
    members: Integers,
    penalties: Floats32,
    task: Regression,
    signs: Floats32,
    results: Floats,
) -> None:
    """For each row s of `signs`, refit to −s·y, giving g; average max(0, mean(s·(g − y)²))."""
    width, fitted = len(task.roots), task.trials[0]
    for individual in range(len(members)):
        count = tree_count(members, individual)
        whiten(outputs, members[individual, :count], task, penalties[individual])
        results[individual] = 0.0
        for draw in range(len(signs)):
            for i in range(0, width, LANES):
                store(fitted, i, every(0.0))
            for a in range(count + 1):  # the whitened trees, then the intercept
                direction = task.whitened[a] if a < count else task.roots
                sums = every(0.0)
                for i in range(0, width, LANES):
                    sums -= load(direction, i) * load(signs, (draw, i)) * load(task.target, i)
                slope = total(sums) * (task.factors[0, a, a, 0] if a < count else 1 / task.rows)
                for i in range(0, width, LANES):
                    store(fitted, i, load(fitted, i) + slope * load(direction, i))
            sums = every(0.0)
            for i in range(0, width, LANES):
                miss = load(fitted, i) - load(task.target, i)
                sums += load(signs, (draw, i)) * miss * miss
            results[individual] += max(0.0, total(sums) / task.rows) / len(signs)


@kernel
def _sum_over_pairs(predictions: Floats32, pairs: Floats32, mask: Floats32, sums: Floats) -> None:
    for individual in range(len(predictions)):
        for row in range(len(pairs)):
            plain = weighted = every(0.0)
            for i in range(0, len(mask), LANES):
                distance = absolute(
                    load(predictions, (individual, i)) - predictions[individual, row]
                )
                plain += distance * load(mask, i)
                weighted += distance * load(pairs, (row, i))
            sums[0, individual] += total(plain)
            sums[1, individual] += total(weighted)


def distance_correlations(predictions: Floats32, pairs: Floats32) -> Floats:
    """Pearson's r, over all pairs of rows, between each individual's distances and `pairs`.

    `pairs` is (rows, padded rows): standardised over the pairs, and zero on its diagonal.
    """
    rows, width = pairs.shape
    sums = np.zeros((2, len(predictions)))
    _sum_over_pairs(predictions, pairs, (np.arange(width) < rows).astype(np.float32), sums)
    mean_distance, covariance = sums / (rows * (rows - 1))
    variance = 2 * predictions[:, :rows].var(axis=1, ddof=1, dtype=float) - mean_distance**2
    return covariance / np.sqrt(np.where(variance > 0, variance, np.inf))
