"""The dimensionless group of a law such as n × exp(−m g h / (k T)).

By Buckingham's theorem, many laws are a product of powers times a function of one other product.
In logarithms that is a plane plus a curve along one direction, which can be fitted.
"""

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Expression
from steadfit._fitting.least_squares import regress
from steadfit._fitting.solver import Precision, SumOfSquares, descend
from steadfit._search.criterion import ROWS_A_CONSTANT
from steadfit._search.laws.sample import LawSample

# The curve has so many powers beyond the first, and no exponent of the group is larger.
_ORDER = 4
# The curve must leave at most this share of the squared error that the plane leaves.
_MOST_LEFT = 0.5
# Whole exponents may differ from the fitted ones by this much.
_SLACK = 0.25


def dimensionless_group(sample: LawSample) -> Expression | None:
    """The product whose function explains what a product of powers leaves, if there is one."""
    count, weights = len(sample.logs), sample.ratio_weights
    if count < 2 or not sample.target.all() or ROWS_A_CONSTANT * (2 * count + _ORDER) > len(sample):
        return None
    logs, size = sample.logs - sample.logs.mean(axis=1)[:, None], np.log(np.abs(sample.target))
    roots, orders = np.sqrt(weights), np.arange(1, _ORDER + 1)[:, None]
    plane = np.linalg.qr((np.vstack([np.ones(len(sample)), logs]) * roots).T)[0]

    def off_plane(values: Floats) -> Floats:
        return values * roots - values * roots @ plane @ plane.T

    left = off_plane(size)

    def residuals(directions: Floats) -> Floats:
        curves = off_plane((directions @ logs)[:, None] ** (1 + orders))
        return left - (regress(curves, left, intercept=False)[1][:, None] @ curves)[:, 0]

    # The direction in which a quadratic bends most is a good start.
    pairs = np.triu_indices(count)
    bends = np.zeros((count, count))
    bends[pairs] = regress(off_plane(logs[pairs[0]] * logs[pairs[1]]), left, intercept=False)[1]
    curvatures, directions = np.linalg.eigh(bends + bends.T)
    start = directions[:, np.abs(curvatures).argmax()]
    found = descend(SumOfSquares(residuals), start[None], Precision()).constants
    options = orders * found / np.abs(found).max()
    whole = options[np.abs(options - options.round()).max(axis=1) < _SLACK].round()
    if np.sum(residuals(found) ** 2) > _MOST_LEFT * (left @ left) or not len(whole):
        return None
    return sample.monomial(whole[0])
