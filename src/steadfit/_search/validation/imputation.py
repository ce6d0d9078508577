"""Stand-ins for censored targets, for the parts of a search that need a number in each row."""

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._fitting.glm import regress_in
from steadfit._likelihood.censoring import CensoredLikelihood
from steadfit._model.family import Scale
from steadfit._model.rows import Sample


def imputed_targets(sample: Sample, censored: Integers, scale: Scale) -> Floats:
    """The targets, with each censored one replaced by what a line expects beyond its limit."""
    family, columns = (
        sample.family.on(scale),
        np.array(list(sample.values.values())).reshape(-1, len(censored)),
    )
    target, weights = family.link(sample.target), sample.weights
    selection = ForwardSelection.among([*columns, np.zeros(len(target))], target, weights)
    while len(selection.chosen) < np.sum(censored == 0) // 5 and selection.grow():
        pass
    intercept, slopes = regress_in(
        family, columns[selection.chosen], sample.target, weights, censored
    )
    means = family.mean(intercept + slopes @ columns[selection.chosen])
    return CensoredLikelihood(family, sample.target, weights, sides=censored).completed_target(
        means
    )
