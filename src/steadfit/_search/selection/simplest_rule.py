"""The rule of model selection: the simplest candidate that is not clearly worse than the best."""

from collections import defaultdict
from dataclasses import dataclass

from steadfit._arrays import Floats
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.mean import Mean
from steadfit._search.validation.comparison import Comparison

# The log scale must lead by this many standard errors.
_LOG_MARGIN = 1.5


@dataclass(frozen=True)
class ScoredCandidate:
    """A candidate at a fixed size, or else at the size that each training set supports."""

    candidate: Candidate
    size: int | None
    equation: Equation  # from all rows
    fold_equations: list[Equation]
    predictions: Floats  # held out
    estimates: Estimates | None = None


def choose(options: list[ScoredCandidate], comparison: Comparison) -> ScoredCandidate:
    """Of options from the simplest: first on each scale, then between scales, then the mean."""
    means = [each for each in options if isinstance(each.candidate, Mean)]
    by_scale = defaultdict(list)
    for each in options[len(means) :]:
        by_scale[each.candidate.scale].append(each)
    if not by_scale:
        return means[0]
    best, *log = (_simplest(by_scale[s], s, comparison) for s in sorted(by_scale))
    if log and comparison.log_lead(best.predictions, log[0].predictions) > _LOG_MARGIN:
        best = log[0]
    return _simplest([*means, best], best.candidate.scale, comparison)


def _simplest(
    options: list[ScoredCandidate], scale: Scale, comparison: Comparison
) -> ScoredCandidate:
    losses = [comparison.loss(each.predictions, scale) for each in options]
    best, least = min(
        zip(options, losses, strict=True), key=lambda pair: comparison.weights @ pair[1]
    )
    return next(
        each
        for each, loss in zip(options, losses, strict=True)
        if comparison.loss_lead(least, loss)
        <= each.candidate.margin_against(each.equation, best.equation)
    )
