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
# The hot loops take four features at once, so that no sum waits for the one before. The buffers
# have spare rows for the overshoot, whose results nothing reads.
_ABREAST = 4


class Regression(NamedTuple):
    """A target to regress on, and the buffers for doing so."""

    rows: int
    roots: Floats32  # the root of each row's weight
    target: Floats32  # centred
    penalties: Floats32
    means: Floats32  # of each slot's raw output
    scales: Floats32  # one over its standard deviation; zero for a tree of no use
    features: Floats32  # an individual's trees, then the target
    gram: Floats32
    reduced: Floats32  # the Gram matrix during elimination
    factor: Floats32
    whitened: Floats32
    trial: Floats32

    @classmethod
    def of(
        cls, target: Floats, weights: Floats, penalties: Floats, slots: int, max_trees: int
    ) -> "Regression":
        roots, side = np.sqrt(weights), max_trees + _ABREAST
        centred = target - np.average(target, weights=weights)
        width = padded(len(target))
        return cls(
            len(target),
            pad(roots),
            pad(roots * centred),
            penalties.astype(np.float32),
            means=zeros(slots),
            scales=zeros(slots),
            features=zeros(side, width),
            gram=zeros(side, padded(side)),
            reduced=zeros(side, padded(side)),
            factor=zeros(side, side),
            whitened=zeros(side, width),
            trial=zeros(width),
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
def gather(outputs: Floats32, members: Integers, individual: int, task: Regression) -> int:
    """Fill `features` and the upper half of their `gram` matrix; return the number of trees."""
    count, features, width = tree_count(members, individual), task.features, len(task.roots)
    for a in range(count):
        slot = members[individual, a]
        for i in range(0, width, LANES):
            store(features, (a, i), load(outputs, (slot, i)))
    for i in range(0, width, LANES):
        store(features, (count, i), load(task.target, i))
    for a in range(count):
        for b in range(a, count + 1, _ABREAST):
            s0 = s1 = s2 = s3 = every(0.0)
            for i in range(0, width, LANES):
                value = load(features, (a, i))
                s0 += value * load(features, (b, i))
                s1 += value * load(features, (b + 1, i))
                s2 += value * load(features, (b + 2, i))
                s3 += value * load(features, (b + 3, i))
            task.gram[a, b], task.gram[a, b + 1] = total(s0), total(s1)
            task.gram[a, b + 2], task.gram[a, b + 3] = total(s2), total(s3)
    return count


@helper
def whiten(task: Regression, count: int, penalty: float) -> None:
    """Factor the penalised Gram matrix as L D Lᵀ, and solve L × `whitened` = `features`.

    `factor` gets L below its diagonal and 1 / D on it. The hat matrix is then the sum of
    u uᵀ / D over the whitened trees u, and the whitened target is the ridge model's residual.
    """
    reduced, factor, whitened = task.reduced, task.factor, task.whitened
    for a in range(count):
        for i in range(0, count + 1, LANES):
            store(reduced, (a, i), load(task.gram, (a, i)))
    for a in range(count):
        factor[a, a] = inverse = np.float32(1) / max(reduced[a, a] + penalty, penalty)
        for b in range(a + 1, count + 1):
            factor[b, a] = share = reduced[a, b] * inverse
            for i in range(b - b % LANES, count + 1, LANES):
                store(reduced, (b, i), load(reduced, (b, i)) - share * load(reduced, (a, i)))
    for b in range(0, count + 1, _ABREAST):
        for i in range(0, len(task.roots), LANES):
            u0, u1 = load(task.features, (b, i)), load(task.features, (b + 1, i))
            u2, u3 = load(task.features, (b + 2, i)), load(task.features, (b + 3, i))
            for a in range(b):
                earlier = load(whitened, (a, i))
                u0 -= factor[b, a] * earlier
                u1 -= factor[b + 1, a] * earlier
                u2 -= factor[b + 2, a] * earlier
                u3 -= factor[b + 3, a] * earlier
            u1 -= factor[b + 1, b] * u0
            u2 -= factor[b + 2, b] * u0 + factor[b + 2, b + 1] * u1
            u3 -= factor[b + 3, b] * u0 + factor[b + 3, b + 1] * u1 + factor[b + 3, b + 2] * u2
            store(whitened, (b, i), u0)
            store(whitened, (b + 1, i), u1)
            store(whitened, (b + 2, i), u2)
            store(whitened, (b + 3, i), u3)


@helper
def _leave_one_out(task: Regression, count: int) -> float:
    """Put the leave-one-out residuals in `trial`; return their mean square."""
    squares = every(0.0)
    for i in range(0, len(task.roots), LANES):
        root = load(task.roots, i)
        leverage = root * root * (1 / task.rows)
        for a in range(count):
            value = load(task.whitened, (a, i))
            leverage += value * value * task.factor[a, a]
        residual = load(task.whitened, (count, i)) / greatest(1.0 - leverage, _LEAST_FREEDOM)
        store(task.trial, i, residual)
        squares += residual * residual
    return total(squares) / task.rows


@kernel
def _fit(outputs: Floats32, members: Integers, task: Regression, fits: Fits) -> None:
    for individual in range(len(members)):
        count = gather(outputs, members, individual, task)
        fits.errors[individual] = np.inf
        for penalty in task.penalties:
            whiten(task, count, penalty)
            error = _leave_one_out(task, count)
            if error < fits.errors[individual]:
                fits.errors[individual], fits.penalties[individual] = error, penalty
                for i in range(0, len(task.roots), LANES):
                    store(fits.residuals, (individual, i), load(task.trial, i))
                for a in range(count - 1, -1, -1):
                    value = task.factor[count, a]
                    for b in range(a + 1, count):
                        value -= task.factor[b, a] * fits.coefficients[individual, b]
                    fits.coefficients[individual, a] = value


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
