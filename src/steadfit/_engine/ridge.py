"""Ridge regression on an individual's trees, with exact leave-one-out errors.

Everything here is multiplied by the root of its row's weight, so sums of squares are weighted,
and padding, which has no weight, drops out. Weights average one.
"""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.lanes import (
    LANES,
    every,
    greatest,
    if_below,
    load,
    pad,
    padded,
    store,
    total,
    zeros,
)
from steadfit._engine.variation import tree_count

# A tree that varies by less than this share of its size is float32 rounding, not a feature.
_LEAST_VARIATION = 1e-5
# Keeps the leave-one-out error finite where a feature fits one row alone.
_LEAST_FREEDOM = 1e-5
# The hot loops take four trees at once, so that no sum waits for the one before.
_ABREAST = 4


class Regression(NamedTuple):
    """A target to regress on, and the buffers for doing so."""

    rows: int
    roots: Floats32  # the root of each row's weight
    target: Floats32  # centred
    penalties: Floats32
    means: Floats32  # of each slot's raw output
    scales: Floats32  # one over its standard deviation; zero for a tree of no use
    # The next three have a lane for each of the individuals that are fitted together.
    counts: Floats32  # of its trees
    gram: Floats32  # whose last row is the target's
    factors: Floats32  # of that, at each penalty
    # These are for one individual.
    whitened: Floats32
    leverages: Floats32
    trials: Floats32  # the leave-one-out residuals at each penalty

    @classmethod
    def of(
        cls, target: Floats, weights: Floats, penalties: Floats, slots: int, max_trees: int
    ) -> "Regression":
        roots, side = np.sqrt(weights), max_trees + -max_trees % _ABREAST
        centred = target - np.average(target, weights=weights)
        width = padded(len(target))
        return cls(
            len(target),
            pad(roots),
            pad(roots * centred),
            penalties.astype(np.float32),
            means=zeros(slots),
            scales=zeros(slots),
            counts=zeros(LANES),
            gram=zeros(side + 1, side, LANES),
            factors=zeros(len(penalties), side + 1, side + 1, LANES),
            whitened=zeros(side, width),
            leverages=zeros(width),
            trials=zeros(len(penalties), width),
        )


class Fits(NamedTuple):
    """One row for each individual."""

    coefficients: Floats32  # of the standardised trees
    residuals: Floats32  # leave-one-out
    errors: Floats  # their mean square
    penalties: Floats32


@kernel
def standardise(outputs: Floats32, slots: Integers, task: Regression) -> None:
    """Scale each listed output, in place, to mean 0 and variance 1 on the clean rows.

    The clean rows come first, and any noisy copies get the same scaling. A tree that is constant,
    or not finite on some row, becomes all zeros and so gets no coefficient.
    """
    width = len(task.roots)
    for slot in slots:
        sums = squares = overflow = every(0.0)
        for i in range(0, width, LANES):
            root = load(task.roots, i)
            sums += load(outputs, (slot, i)) * root * root
        mean = total(sums) / task.rows
        for start in range(0, outputs.shape[1], width):
            for i in range(0, width, LANES):
                centred = (load(outputs, (slot, start + i)) - mean) * load(task.roots, i)
                store(outputs, (slot, start + i), centred)
                overflow += centred * centred
            if start == 0:
                squares = overflow
        spread = np.sqrt(total(squares) / task.rows)
        if total(overflow) < np.inf and spread > _LEAST_VARIATION * abs(mean) + 1e-15:
            task.means[slot], task.scales[slot] = mean, 1 / spread
            for i in range(0, outputs.shape[1], LANES):
                store(outputs, (slot, i), load(outputs, (slot, i)) * (1 / spread))
        else:
            task.means[slot] = task.scales[slot] = 0.0
            for i in range(0, outputs.shape[1], LANES):
                store(outputs, (slot, i), every(0.0))


@helper
def _abreast(members: Integers, first: int) -> tuple[int, int, int, int]:
    """The slots of four trees from the `first`. Past the last tree, that one stands in."""
    last = len(members) - 1
    return (
        members[first],
        members[min(first + 1, last)],
        members[min(first + 2, last)],
        members[min(first + 3, last)],
    )


@helper
def _fill_gram(
    outputs: Floats32, members: Integers, target: Floats32, gram: Floats32, lane: int
) -> None:
    """One individual's lane of the Gram matrix: the lower half, and the target's row."""
    for a in range(len(members) + 1):
        is_tree = a < len(members)
        own, row = (outputs[members[a]], a) if is_tree else (target, len(gram) - 1)
        for b in range(0, a + is_tree, _ABREAST):
            t0, t1, t2, t3 = _abreast(members, b)
            s0 = s1 = s2 = s3 = every(0.0)
            for i in range(0, len(target), LANES):
                value = load(own, i)
                s0 += value * load(outputs, (t0, i))
                s1 += value * load(outputs, (t1, i))
                s2 += value * load(outputs, (t2, i))
                s3 += value * load(outputs, (t3, i))
            gram[row, b, lane], gram[row, b + 1, lane] = total(s0), total(s1)
            gram[row, b + 2, lane], gram[row, b + 3, lane] = total(s2), total(s3)


@helper
def _factorise(
    gram: Floats32, counts: Floats32, most: int, penalty: float, factor: Floats32
) -> None:
    """Write every lane's penalised Gram matrix as L D Lᵀ, for so many trees and the target.

    `factor` gets L below its diagonal, D Lᵀ above, and on it 1 / D, or 0 past a lane's last tree.
    """
    side, inverse = most + -most % _ABREAST, every(0.0)
    for a in range(side):
        for place in range(a, side + 1):
            row = place if place < side else len(factor) - 1
            value = load(gram, (row, a, 0))
            for b in range(a):
                value -= load(factor, (row, b, 0)) * load(factor, (b, a, 0))
            store(factor, (a, row, 0), value)
            if row == a:
                pivot = greatest(value, 0.0) + penalty
                value, inverse = every(1.0), if_below(a, load(counts, 0), 1.0 / pivot, 0.0)
            store(factor, (row, a, 0), value * inverse)


@helper
def _leave_one_out(
    outputs: Floats32, members: Integers, task: Regression, factor: Floats32, trial: Floats32
) -> float:
    """Put one individual's leave-one-out residuals in `trial`, and return their mean square.

    With L u = trees, the hat matrix is the sum of u uᵀ / D, and the target's row of L weighs the u.
    """
    whitened, leverages, width = task.whitened, task.leverages, len(task.roots)
    for i in range(0, width, LANES):
        store(leverages, i, load(task.roots, i) * load(task.roots, i) * (1 / task.rows))
        store(trial, i, load(task.target, i))
    for b in range(0, len(members), _ABREAST):
        t0, t1, t2, t3 = _abreast(members, b)
        l0, l1, l2, l3 = factor[b], factor[b + 1], factor[b + 2], factor[b + 3]
        l10, l20, l21, l30, l31, l32 = l1[b], l2[b], l2[b + 1], l3[b], l3[b + 1], l3[b + 2]
        d0, d1, d2, d3 = l0[b], l1[b + 1], l2[b + 2], l3[b + 3]
        w0, w1, w2, w3 = factor[-1, b], factor[-1, b + 1], factor[-1, b + 2], factor[-1, b + 3]
        for i in range(0, width, LANES):
            u0, u1 = load(outputs, (t0, i)), load(outputs, (t1, i))
            u2, u3 = load(outputs, (t2, i)), load(outputs, (t3, i))
            for a in range(b):
                earlier = load(whitened, (a, i))
                u0 -= l0[a] * earlier
                u1 -= l1[a] * earlier
                u2 -= l2[a] * earlier
                u3 -= l3[a] * earlier
            u1 = u1 - l10 * u0
            u2 = u2 - l20 * u0 - l21 * u1
            u3 = u3 - l30 * u0 - l31 * u1 - l32 * u2
            store(whitened, (b, i), u0)
            store(whitened, (b + 1, i), u1)
            store(whitened, (b + 2, i), u2)
            store(whitened, (b + 3, i), u3)
            leverage = load(leverages, i) + d0 * u0 * u0 + d1 * u1 * u1
            store(leverages, i, leverage + d2 * u2 * u2 + d3 * u3 * u3)
            store(trial, i, load(trial, i) - w0 * u0 - w1 * u1 - w2 * u2 - w3 * u3)
    squares = every(0.0)
    for i in range(0, width, LANES):
        residual = load(trial, i) / greatest(1.0 - load(leverages, i), _LEAST_FREEDOM)
        store(trial, i, residual)
        squares += residual * residual
    return total(squares) / task.rows


@helper
def whiten(outputs: Floats32, members: Integers, task: Regression, penalty: float) -> None:
    """Fill `whitened` with one individual's u at that penalty, and the first of `factors`."""
    task.counts[0] = len(members)
    _fill_gram(outputs, members, task.target, task.gram, np.int64(0))
    _factorise(task.gram, task.counts, len(members), penalty, task.factors[0])
    _leave_one_out(outputs, members, task, task.factors[0, :, :, 0], task.trials[0])


@helper
def _fit_one(
    outputs: Floats32, members: Integers, task: Regression, lane: int, fits: Fits, individual: int
) -> None:
    """Choose one individual's penalty, and solve for its coefficients."""
    best, least = 0, np.inf
    for choice in range(len(task.penalties)):
        factor = task.factors[choice, :, :, lane]
        error = _leave_one_out(outputs, members, task, factor, task.trials[choice])
        if error < least:
            best, least = choice, error
    fits.errors[individual], fits.penalties[individual] = least, task.penalties[best]
    if least == np.inf:
        return
    for i in range(0, len(task.roots), LANES):
        store(fits.residuals, (individual, i), load(task.trials, (best, i)))
    factor, coefficients = task.factors[best, :, :, lane], fits.coefficients[individual]
    for a in range(len(members) - 1, -1, -1):
        coefficients[a] = value = coefficients[a] + factor[len(factor) - 1, a]
        for b in range(a):
            coefficients[b] -= factor[a, b] * value


@kernel
def _fit(outputs: Floats32, members: Integers, task: Regression, fits: Fits) -> None:
    """Each step of a factorisation waits for the last, so the lanes take an individual each."""
    for first in range(0, len(members), LANES):
        lanes, most = min(LANES, len(members) - first), 0
        for lane in range(lanes):
            task.counts[lane] = count = tree_count(members, first + lane)
            _fill_gram(outputs, members[first + lane, :count], task.target, task.gram, lane)
            most = max(most, count)
        for choice in range(len(task.penalties)):
            _factorise(task.gram, task.counts, most, task.penalties[choice], task.factors[choice])
        for lane in range(lanes):
            own = members[first + lane, : int(task.counts[lane])]
            _fit_one(outputs, own, task, lane, fits, first + lane)


def fit(outputs: Floats32, members: Integers, task: Regression) -> Fits:
    """Each individual's ridge model, at the penalty with the least leave-one-out error."""
    count = len(members)
    fits = Fits(
        np.zeros(members.shape, np.float32),
        np.zeros((count, len(task.roots)), np.float32),
        np.zeros(count),
        np.zeros(count, np.float32),
    )
    _fit(outputs, members, task, fits)
    return fits
