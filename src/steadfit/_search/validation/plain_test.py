"""The F test of a straight line in all columns, against the mean."""

import numpy as np
from scipy.special import fdtrc

from steadfit._arrays import Floats
from steadfit._fitting.forward_selection import normalised
from steadfit._model.rows import Sample
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.subjects import RandomOffsets


def plain_p_value(plan: CrossValidation) -> float:
    """The p-value of a line in all columns against the mean, with an offset for each group.

    It is 1 where the test does not apply.
    """
    rows = plan.rows
    if plan.is_empty or rows.times is not None:
        return 1.0
    sample = rows.encoded()  # the search's own columns may have been screened
    if len(sample.values) >= len(rows) - 1:
        return 1.0
    # Several classes are tested one by one, with Bonferroni's correction.
    found = [_p_value(plan, sample, x) for x in rows.family.contrasts(sample.target) if np.ptp(x)]
    return min([1.0, *(len(found) * each for each in found)])


def _p_value(plan: CrossValidation, sample: Sample, predicted: Floats) -> float:
    rows, roots = plan.rows, np.sqrt(sample.weights)
    table = [normalised(each, sample.weights) for each in (*sample.values.values(), predicted)]
    offsets = RandomOffsets.of(plan.splits.groups, table[-1], sample.weights)
    *columns, target = offsets.whitened(np.array([roots / len(rows) ** 0.5, *table]))
    deviances = []
    for design in (np.transpose(columns[:1]), np.transpose(columns)):
        slopes, _, rank, _ = np.linalg.lstsq(design, target)
        deviances.append(np.sum((target - design @ slopes) ** 2) + 1e-300)
    # The groups' degrees of freedom are the safe ones for a column that is constant within them.
    freedom = max(offsets.groups.max() + 1 - rank, 1)
    ratio = (deviances[0] / deviances[1] - 1) * (len(rows) - rank) / max(rank - 1, 1)
    return float(fdtrc(max(rank - 1, 1), freedom, max(ratio, 0)))
