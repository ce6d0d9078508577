"""What a mixed model says of its constants: the population's covariance, and each group's own."""

import math

import numpy as np

from steadfit._fitting.covariance import Covariance, notes_on
from steadfit._fitting.mixed import MixedFit


def mixed_covariance(fit: MixedFit) -> Covariance:
    """The covariance of a mixed model's population constants, on the groups' degrees of freedom.

    It uses the restricted likelihood's variances, since the plain one's are too small for few
    groups.
    """
    linear, model = fit.linear, fit.linear.model
    variances = model.likeliest(fit.variances, restricted=True, holds_noise=True)
    found, rows = model.solve(variances), len(fit.data)
    within = 1 / model.unit
    if model.dispersion.constants:
        within = math.sqrt(found.squares / max(rows - len(model.fixed), 1))
    sizes, directions = np.linalg.eigh(found.information)
    root = within * linear.root @ (directions / np.sqrt(np.maximum(sizes, 1e-16 * sizes.max())))
    notes = notes_on(fit.parameters, linear.is_seen)
    deviation, noise = fit.residual_norm / math.sqrt(rows), fit.data.likelihood.noise
    return Covariance(root, notes, max(model.freedom(), 1), deviation, noise, "random")


def own_constants(fit: MixedFit) -> dict[int, tuple[float, ...]]:
    """Each group's value of each random constant, by the group's number. A group that spans
    several levels of `by` has that of its first row."""
    firsts = [rows[0] for rows in fit.linear.model.groups.rows()]
    levels = [None] * len(firsts) if fit.data.levels is None else fit.data.levels[firsts]
    typical = {(each.name, each.level): each.estimate for each in fit.parameters}
    columns = []
    for each, effects in zip(fit.random, fit.effects.T, strict=True):
        shared = typical.get((each.name, None))
        values = np.array([typical.get((each.name, level), shared) for level in levels])
        columns.append(values * np.exp(effects) if each.scale == "log" else values + effects)
    rows = map(tuple, np.transpose(columns).tolist())
    return dict(zip(fit.group_numbers.tolist(), rows, strict=True))
