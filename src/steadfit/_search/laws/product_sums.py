"""Laws in which a power of the target is a sum of a few products of powers.

Their exponents can be fitted like any constant, which is surer than evolving them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.tree import Constant, Expression, call
from steadfit._fitting.least_squares import regress
from steadfit._fitting.solver import Precision, descend
from steadfit._search.criterion import ROWS_A_CONSTANT
from steadfit._search.laws.sample import LawSample
from steadfit._search.laws.tuning import FIRST_STEPS

_MOST_PRODUCTS = 3
# So many starts for each power of the target take the first steps, and the best few take the rest.
_STARTS, _FOLLOWED = 8, 4
# Near zero a square hardly changes, so this share of the rows would otherwise outweigh the rest.
_CAPPED_SHARE = 0.1


class _ProductSums(NamedTuple):
    """For the solver: each start's exponents, with the products' coefficients solved for inside."""

    logs: Floats  # of the columns, centred
    targets: Floats  # a row for each start
    roots: Floats  # of the weights, likewise

    def solved(self, sets: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        """The weighted products, their coefficients and the residuals, at each set of powers."""
        exponents = sets.reshape(*sets.shape[:2], -1, len(self.logs))
        roots = self.roots[which, None, None]
        products = np.exp(np.clip(exponents @ self.logs, -60, 60)) * roots
        targets = self.targets[which, None, None] * roots
        slopes = _projected(products, targets)
        return products, slopes[..., 0, :], (slopes @ products - targets)[..., 0, :]

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        residuals = self.solved(sets, which)[2]
        return (residuals**2).sum(axis=-1), residuals

    def linearise(self, sets: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        products, slopes, residuals = (x[:, 0] for x in self.solved(sets[:, None], which))
        by_exponent = (slopes[..., None] * products)[:, :, None] * self.logs
        jacobian = by_exponent.reshape(*sets.shape, -1)
        jacobian -= _projected(products, jacobian) @ products  # the coefficients make up for that
        return (residuals**2).sum(axis=-1), jacobian, residuals


def _projected(products: Floats, targets: Floats) -> Floats:
    """The least-squares coefficients of the products, for each of the targets."""
    grams = products @ products.swapaxes(-1, -2)
    grams += np.eye(grams.shape[-1]) * (1e-13 * grams + 1e-200)  # two products may be the same
    return np.linalg.solve(grams, products @ targets.swapaxes(-1, -2)).swapaxes(-1, -2)


def product_sums(sample: LawSample, rng: np.random.Generator) -> Iterator[Expression]:
    """Laws in which y, y², 1/y or 1/y² is a sum of two, then three, products of powers."""
    if not (sample.target.all() and len(sample.logs)):
        return
    centres = sample.logs.mean(axis=1)
    logs, unit = sample.logs - centres[:, None], (sample.sign or 1) * np.abs(sample.target).mean()
    powers = np.repeat([1, 2, -1, -2] if sample.sign else [1, 1, 1, 1], _STARTS)[:, None]
    scaled = sample.target / unit
    targets = scaled ** powers.astype(float)
    # A small miss of the target's power, times this, is the miss of the target on its own scale.
    roots = np.abs((1 if sample.scale == "log" else scaled) / (powers * targets))
    roots *= np.sqrt(sample.weights)
    caps = np.quantile(roots, 1 - _CAPPED_SHARE, axis=1, keepdims=True)
    roots = np.where(powers > 1, np.minimum(roots, caps), roots)
    overall = regress(logs, np.log(np.abs(scaled)), sample.ratio_weights)[1]
    for count in range(2, _MOST_PRODUCTS + 1):
        if ROWS_A_CONSTANT * count * (len(logs) + 1) > len(sample):
            return
        starts = powers[:, None] * overall + rng.uniform(-1, 1, (len(powers), count, len(logs)))
        with np.errstate(all="ignore"):
            best, exponents, slopes = _best_start(_ProductSums(logs, targets, roots), starts)
            power = float(powers[best, 0])
            slopes *= np.exp(-exponents @ centres) * np.abs(unit) ** power
        total: Expression = Constant(0.0)
        for slope, each in zip(slopes, exponents, strict=True):
            total = call("add", total, call("mul", slope, sample.monomial(each)))
        yield call("mul", np.sign(unit), call("pow", total, 1 / power))


def _best_start(problem: _ProductSums, starts: Floats) -> tuple[int, Floats, Floats]:
    """Which start leads to the best fit, with its exponents and its coefficients."""
    sets, which = starts.reshape(len(starts), -1), np.arange(len(starts))
    # An exponent moves by at most one in a step. Longer steps end in worse optima.
    for kept, precision in ((_FOLLOWED, Precision(FIRST_STEPS)), (1, Precision())):
        followed = problem._replace(targets=problem.targets[which], roots=problem.roots[which])
        sets = descend(followed, sets, precision._replace(longest_step=1.0)).constants
        order = np.argsort(problem.evaluate(sets[:, None], which)[0][:, 0])[:kept]
        sets, which = sets[order], which[order]
    halves = np.round(2 * sets) / 2  # a law's exponents are simple, and most are zero
    slopes = problem.solved(halves[:, None], which)[1]
    return int(which[0]), halves.reshape(starts.shape[1:]), slopes[0, 0]
