"""The rule of model selection: the simplest candidate that is not clearly worse than the best."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from steadfit._arrays import Floats
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.line import Line
from steadfit._search.candidates.mean import Mean
from steadfit._search.candidates.student import CLEAN_LINE, Student
from steadfit._search.candidates.trend_and_season import TrendAndSeason
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score

# The log scale must lead by this many standard errors.
_LOG_MARGIN = 1.5
# A rival that leaves out columns which most of the folds' students use must lead the student by
# this many standard errors, unless it is clean. On few noisy rows it would often win by luck.
_NARROW_MARGIN, _MOST_FOLDS = 2.5, 0.6


@dataclass(frozen=True)
class ScoredCandidate:
    """A candidate at a fixed size, or else at the size that each training set supports."""

    candidate: Candidate
    size: int | None
    equation: Equation  # from all rows
    fold_equations: list[Equation]
    predictions: Floats  # held out
    estimates: Estimates | None = None


def without_narrow_rivals(
    options: list[ScoredCandidate], plan: CrossValidation
) -> list[ScoredCandidate]:
    """The teachers' average is steadier than any comparison of held-out errors, so it is trusted
    on which columns matter."""
    students = {o.candidate.scale: o for o in options if type(o.candidate) is Student}
    comparison = Comparison(plan, plan.final)

    def stands(option: ScoredCandidate) -> bool:
        student = students.get(option.candidate.scale) or students.get("linear")
        if student is None or isinstance(option.candidate, Mean | Line | TrendAndSeason):
            return True
        used = Counter(column.name for each in student.fold_equations for column in each.columns)
        steady = {
            c.name
            for c in student.equation.columns
            if used[c.name] >= _MOST_FOLDS * len(plan.folds)
        }
        return (
            steady <= {column.name for column in option.equation.columns}
            or score(plan.rows, plan.splits, option.predictions).r2 > 1 - CLEAN_LINE**2
            or comparison.lead(option.predictions, student.predictions) > _NARROW_MARGIN
        )

    return list(filter(stands, options))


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
