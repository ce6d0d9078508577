"""Each candidate is fitted to all rows, those that can win are cross-validated, and one wins."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadfit._arrays import Floats
from steadfit._errors import listed, refusal
from steadfit._export.text import headline
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import Multinomial
from steadfit._model.rounding import finished
from steadfit._model.rows import Rows
from steadfit._notes import Mention
from steadfit._search.candidates import CANDIDATES
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.forms import TypedForm
from steadfit._search.candidates.mean import Mean
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.path_evaluation import Evaluator, with_coefficients
from steadfit._search.selection.risk import Risk
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.workers import run_jobs


@dataclass(frozen=True)
class ScoredCandidate:
    """A candidate's formula of one size, and its like in each fold."""

    candidate: Candidate
    equation: Equation  # from all rows
    fold_equations: list[Equation]
    predictions: Floats  # held out
    estimates: Estimates | None
    risk: float

    def share_of_folds(self, column: str) -> float:
        """The share of the folds whose own formula uses that column."""
        uses = [any(each.name == column for each in e.columns) for e in self.fold_equations]
        return sum(uses) / len(uses)


@dataclass(frozen=True)
class Selection:
    context: SearchContext
    by_size: dict[int, ScoredCandidate]  # the least risky formula with each number of terms
    chosen: ScoredCandidate

    @property
    def plan(self) -> CrossValidation:
        return self.context.plan


def select_model(plan: CrossValidation) -> Selection:
    kinds = (TypedForm,) if plan.settings.fits_forms else CANDIDATES
    return select_among(kinds, Mean, SearchContext(plan))


def select_among(
    kinds: Iterable[type[Candidate]], flat_kind: type[Mean], context: SearchContext
) -> Selection:
    """The formula of least risk; or the one of no terms, where the rows show no signal."""
    plan, settings = context.plan, context.settings
    candidates = [each for kind in kinds for each in kind.applicable(context)]
    paths = list(zip(candidates, _paths(candidates, [plan.final]), strict=True))
    students = [e for each, path in paths if each.is_distilled for e in path.by_size.values()]
    risk = Risk(context, has_teachers=bool(students), students=students)
    options = _contenders(paths, context, risk)
    credible = [each for each in options if context.is_credible(each.predictions)]
    best = min(credible or options, key=lambda each: each.risk, default=None)
    required = settings.constraints.required
    if plan.is_empty if settings.fits_forms or required else True:
        (mean,) = flat_kind.applicable(context)
        (flat,) = _cross_validated(mean, mean.fit(plan.final), plan, risk)
        options.append(flat)
        if best is None or not (credible and context.shows_signal(best.predictions)):
            best = flat
    if best is None:
        raise refusal(
            f"No formula uses {listed(sorted(required))} as asked. The rows may contradict "
            "the direction given in ",
            Mention("monotonic"),
            ", or one column may only repeat another.",
            kind="conflict",
        )
    ranked = [*sorted(options, key=lambda each: each.risk)[::-1], best]
    return Selection(context, {len(each.equation.terms): each for each in ranked}, best)


def _contenders(
    paths: list[tuple[Candidate, FormulaPath]], context: SearchContext, risk: Risk
) -> list[ScoredCandidate]:
    """The scored formulas of every candidate that could win.

    Candidates are cross-validated from the most promising, until no other could. The most promising
    student always is, since its path gives the formulas of other sizes.
    """
    plan, monitor = context.plan, context.settings.monitor
    waiting = []
    for candidate, path in paths:
        if formulas := {size: each for size, each in path.by_size.items() if size}:
            hope = min(risk.at_best(candidate, each) for each in formulas.values())
            waiting.append((hope, candidate, replace(path, by_size=formulas)))
    options: list[ScoredCandidate] = []
    for done, (hope, candidate, path) in enumerate(sorted(waiting, key=lambda each: each[0]), 1):
        has_student = any(each.candidate.is_distilled for each in options)
        is_beaten = hope >= min((each.risk for each in options), default=math.inf)
        if is_beaten and (has_student or not candidate.is_distilled):
            continue
        options += _cross_validated(candidate, path, plan, risk)
        if monitor.listener is not None:
            best = min(options, key=lambda each: each.risk)
            is_rounded = best.estimates or isinstance(best.equation, ClassEquation)
            shown = best.equation if is_rounded else finished(best.equation, plan.final.sample)
            monitor.report("Fitting formulas", 0.7 + 0.2 * done / len(waiting), headline(shown))
    return options


def _cross_validated(
    candidate: Candidate, final: FormulaPath, plan: CrossValidation, risk: Risk
) -> list[ScoredCandidate]:
    """Each formula of the `final` path, scored by the folds' own formulas of that size."""
    paths, options = _paths([candidate], plan.folds), []
    predictors = [_predictor(fold, plan.held_out(fold)) for fold in plan.folds]
    for size, equation in final.by_size.items():
        # A path of one formula, such as a law's, has no size to choose.
        most = size if len(final.by_size) > 1 or candidate.is_distilled else math.inf
        equations = [path.at_most(most) for path in paths]
        predictions = plan.splits.gather(map(operator.call, predictors, equations))
        value = risk(candidate, equation, predictions)
        options.append(
            ScoredCandidate(candidate, equation, equations, predictions, final.estimates, value)
        )
    return options


def _predictor(fold: TrainingSet, rows: Rows) -> Callable[[Equation], Floats]:
    """Gives a formula's prediction for each row; of several classes, the chance of its own."""
    if isinstance(rows.family, Multinomial):
        own = np.arange(len(rows)), rows.target.astype(int)
        return lambda equation: equation.predict(rows.cells, len(rows))[own]
    return Evaluator(fold.values(rows.cells), len(rows)).predict


def _paths(candidates: list[Candidate], sets: Iterable[TrainingSet]) -> list[FormulaPath]:
    """Each candidate's path on each training set. The slow ones go to the workers."""
    pairs = [(each, training) for training in sets for each in candidates]
    jobs = [partial(_fit, *pair) for pair in pairs if pair[0].is_slow]
    slow = iter(list(run_jobs(jobs, pairs[0][1].settings)) if jobs else [])
    return [next(slow) if each.is_slow else _fit(each, training) for each, training in pairs]


def _fit(candidate: Candidate, training: TrainingSet) -> FormulaPath:
    """A candidate's path on a training set, refitted to any censored targets as the limits they
    are."""
    path, rows = candidate.fit(training), training.rows
    if rows.censored is None or candidate.reads_censoring:
        return path
    check = ConstraintCheck(training.settings.constraints, training.sample)
    fitted, by_size = Evaluator(training.sample.values, len(rows)), {}
    for size, equation in path.by_size.items():
        family = rows.family.on(equation.scale)
        refit = with_coefficients(
            equation, fitted, family, rows.target, rows.weights, rows.censored
        )
        by_size[size] = refit if check.accepts(list(refit.terms)) else equation
    return replace(path, by_size=by_size)
