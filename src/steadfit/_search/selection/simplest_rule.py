"""The rule of model selection: the simplest candidate that is not clearly worse than the best.

On few rows, held-out errors often rank formulas by luck. So where they leave a choice open, it goes
to the formula that the teachers expect to predict best.
"""

import math
from dataclasses import dataclass

from steadfit._arrays import Floats
from steadfit._expression.digits import is_simple
from steadfit._expression.tree import constants
from steadfit._model.assessment import CLEAR
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.mean import Mean
from steadfit._search.candidates.student import CLEAN_LINE
from steadfit._search.validation.comparison import Comparison

# To overrule the teachers, these must lead by so many standard errors: a formula that leaves out
# columns of the student's; and the log scale, whose lead is mostly in likelihood.
_NARROW_MARGIN, _LOG_MARGIN = 2.5, 4.0


@dataclass(frozen=True)
class ScoredCandidate:
    """A candidate at a fixed size, or else at the size that each training set supports."""

    candidate: Candidate
    size: int | None
    equation: Equation  # from all rows
    fold_equations: list[Equation]
    predictions: Floats  # held out
    estimates: Estimates | None = None
    # The logarithm of the squared error that the teachers expect, plus the price of its terms.
    risk: float = math.inf

    def share_of_folds(self, column: str) -> float:
        """Of those whose formula used that column."""
        uses = [any(each.name == column for each in e.columns) for e in self.fold_equations]
        return sum(uses) / len(uses)


def choose(options: list[ScoredCandidate], comparison: Comparison) -> ScoredCandidate:
    """Of options from the simplest: first on each scale, then between scales, then the mean."""
    means = [each for each in options if isinstance(each.candidate, Mean)]
    options = options[len(means) :]
    scales = sorted({each.candidate.scale for each in options})
    students = {scale: _best_student(options, scale, comparison) for scale in scales}
    finalists = []
    for scale, own in students.items():
        student = own or students.get("linear")
        rivals = [
            each
            for each in options
            if each.candidate.scale == scale
            and (each is own or _is_rival(each, student, comparison))
        ]
        finalists += [_simplest(rivals, scale, comparison)] if rivals else []
    if not finalists:
        return means[0]
    best, *log = finalists
    if log and _prefers_log(best, log[0], comparison):
        best = log[0]
    for each in options:
        if (
            _lacks_only_chance_terms(each, best)
            and comparison.lead(best.predictions, each.predictions) <= CLEAR
        ):
            best = each
    return _simplest([*means, best], best.candidate.scale, comparison)


def _best_student(
    options: list[ScoredCandidate], scale: Scale, comparison: Comparison
) -> ScoredCandidate | None:
    """The line or the full student, as the teachers expect; but never a line that clearly loses."""
    found = [o for o in options if o.candidate.is_distilled and o.candidate.scale == scale]
    if not found or comparison.lead(found[-1].predictions, found[0].predictions) > CLEAR:
        return found[-1] if found else None
    return min(found, key=lambda each: each.risk)


def _is_rival(
    option: ScoredCandidate, student: ScoredCandidate | None, comparison: Comparison
) -> bool:
    if student is None or option.candidate.is_distilled:
        return not option.candidate.is_distilled
    return (
        set(student.equation.columns) <= set(option.equation.columns)
        or option.risk < student.risk
        or option.candidate.follows_time
        or comparison.error(option.predictions) < CLEAN_LINE
        or comparison.lead(option.predictions, student.predictions) > _NARROW_MARGIN
    )


def _lacks_only_chance_terms(option: ScoredCandidate, other: ScoredCandidate) -> bool:
    """It is the other, less columns that most folds did without."""
    own, theirs = ({term.expression for term in each.equation.terms} for each in (option, other))
    lacking = set(other.equation.columns) - set(option.equation.columns)
    is_rare = (other.share_of_folds(column.name) < 0.5 for column in lacking)
    return own < theirs and bool(lacking) and all(is_rare)


def _prefers_log(linear: ScoredCandidate, log: ScoredCandidate, comparison: Comparison) -> bool:
    lead = comparison.log_lead(linear.predictions, log.predictions)
    if linear.candidate.is_distilled and log.candidate.is_distilled:
        # An exponential can overshoot, so likelihood alone does not earn it. It must also be no
        # longer, or rest on a source, from which ratios carry over better than differences.
        is_apt = len(log.equation.terms) <= len(linear.equation.terms) or comparison.has_sources
        return log.risk < linear.risk or (is_apt and lead > _LOG_MARGIN)
    if linear.estimates is not None and _constants(log.equation) < _constants(linear.equation):
        # The longer curve may be closer to the largest values only by following their noise.
        return comparison.likelihood_lead(linear.predictions, log.predictions) > 0 or lead > CLEAR
    return lead > CLEAR


def _constants(equation: Equation) -> int:
    inner = (value for term in equation.terms for value in constants(term.expression))
    return bool(equation.intercept) + len(equation.terms) + sum(not is_simple(x) for x in inner)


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
