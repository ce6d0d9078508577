"""The teacher that uses sources: their predictions, plus differences that are shrunk to nothing.

    target = offset + Σ slope × a source's prediction + Σ a × its formula's terms + Σ b × columns

The slopes start from those of equal units, and each a and b from zero. Every coefficient has a
prior variance of its own, which the user's rows set by marginal likelihood. So a source that is
right is taken almost as it is, and one that is wrong gives way to a ridge regression.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._evolution.features import Data
from steadfit._model.family import Family

# The prior's medians, as shares of the target's variance: for what each group of differences (a
# slope, a formula's terms, the columns) explains, and for the noise.
_DIFFERENCE, _NOISE = 0.02, 0.2
# The prior's standard deviations: of the logarithm of each of those, and of the logarithm of one
# coefficient's variance about its group's. The second lets a single large difference stand out.
_GROUP_SPREAD, _MEMBER_SPREAD = 2.0, 1.0
# No logarithm of a variance goes further from zero, so that exact rows leave the fit well posed.
_LOG_REACH = 16.0
# Counts and chances are fitted by so many rounds of weighted least squares.
_ROUNDS = 3


def adapted_sums(family: Family, data: Data, queries: Floats, lent: Sequence[Floats]) -> Floats:
    """Predictions on the link's scale for `queries`, which begin with the data's own rows.

    `lent` has what `Source.features` gives for those queries, for each source.
    """
    count, sums = len(data.target), family.link(family.first_means(data.target))
    for _ in range(_ROUNDS if family.is_discrete else 1):
        response = family.working_response(data.target, sums[:count])
        weights = data.weights * family.information(family.mean(sums[:count]))
        sums = _adapted(response, weights / weights.mean(), queries, lent)
        low, high = family.credible(data.weights)
        if low is not None:
            sums = sums.clip(family.link(low), family.link(high))
    return sums


def _adapted(target: Floats, weights: Floats, queries: Floats, lent: Sequence[Floats]) -> Floats:
    count, unit = len(target), spread(target, weights) or 1.0

    def centred(values: Floats) -> Floats:
        return values - (values[..., :count] @ weights / count)[..., None]

    expected, groups = np.zeros(queries.shape[1]), [centred(queries)]
    for features in lent:
        # A prediction that varies more than the target itself is in other units.
        theirs = centred(features[0]) / max(unit, spread(features[0][:count], weights))
        expected += theirs / len(lent)
        groups += [theirs[None] / min(1.0, spread(theirs) or 1.0), centred(features[1:])]
    design = np.vstack([group / np.sqrt(len(group)) for group in groups if len(group)])
    left = Data(design[:, :count], centred(target) / unit - expected[:count], weights)
    differences = _shrunk_slopes(left, [len(group) for group in groups]) @ design
    return target @ weights / count + unit * (expected + differences)


def _shrunk_slopes(data: Data, sizes: list[int]) -> Floats:
    """The posterior mean of the slopes of centred columns, which come in groups of those `sizes`,
    at the most probable variances of the slopes and the noise."""
    columns, target, weights = data
    gram, moments = (columns * weights) @ columns.T, columns @ (weights * target)
    # The logarithms of the variances, the noise's last, are `medians + loadings @ scores`, where
    # the scores are standard normal: one for each group, one for the noise, one for each slope.
    medians = np.log([*[_DIFFERENCE] * len(columns), _NOISE])
    shared = np.repeat(np.eye(len(sizes) + 1), [*sizes, 1], axis=0)
    own = np.eye(len(medians), len(columns))
    loadings = np.hstack([_GROUP_SPREAD * shared, _MEMBER_SPREAD * own])

    def posterior(scores: Floats) -> tuple[float, Floats, Floats]:
        """The negative log posterior of the scores, its gradient, and the slopes."""
        logs = (medians + loadings @ scores).clip(-_LOG_REACH, _LOG_REACH)
        variances, noise = np.exp(logs[:-1]), np.exp(logs[-1])
        precision = gram / noise + np.diag(1 / variances)
        covariance = np.linalg.inv(precision)
        slopes = covariance @ moments / noise
        # For each variance: the number of its values, their squares, and their posterior variance.
        counts = np.append(np.ones(len(slopes)), len(target) - 1)
        squares = np.append(slopes**2, weights @ (target - slopes @ columns) ** 2) / np.exp(logs)
        doubts = np.append(np.diag(covariance), np.vdot(covariance, gram)) / np.exp(logs)
        value = counts @ logs + squares.sum() + np.linalg.slogdet(precision)[1] + scores @ scores
        return value / 2, (counts - squares - doubts) @ loadings / 2 + scores, slopes

    start = np.zeros(loadings.shape[1])
    found = minimize(lambda x: posterior(x)[:2], start, jac=True, method="L-BFGS-B", tol=1e-4)
    return posterior(found.x)[2]
