"""Every candidate that applies is fitted to every training set, and one is chosen."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from steadfit._errors import SteadfitError, listed
from steadfit._export.text import headline
from steadfit._search.candidates import CANDIDATES
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.forms import TypedForm
from steadfit._search.candidates.mean import Mean
from steadfit._search.candidates.student import risk
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.path_evaluation import Evaluator, with_coefficients
from steadfit._search.selection.final_formula import printable_equation
from steadfit._search.selection.simplest_rule import ScoredCandidate, choose
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.splits import Split
from steadfit._search.workers import run_jobs


@dataclass(frozen=True)
class Selection:
    context: SearchContext
    options: list[ScoredCandidate]  # from the simplest
    chosen: ScoredCandidate

    @classmethod
    def among(
        cls, context: SearchContext, options: list[ScoredCandidate], size: int | None
    ) -> Self:
        rivals = [each for each in options if each.size == size]
        credible = [
            each
            for each in rivals
            if isinstance(each.candidate, Mean) or context.is_credible(each.predictions)
        ]
        rivals = credible or rivals
        if context.has_signal:  # then the mean is no answer, however poor the formulas are
            rivals = [each for each in rivals if not isinstance(each.candidate, Mean)] or rivals
        comparison = Comparison(context.plan, context.plan.final)
        return cls(context, options, choose(rivals, comparison))

    @property
    def plan(self) -> CrossValidation:
        return self.context.plan


def select_model(plan: CrossValidation) -> Selection:
    context, required = SearchContext(plan), plan.settings.constraints.required
    kinds = (TypedForm,) if plan.settings.fits_forms else CANDIDATES
    candidates = [each for kind in kinds for each in kind.applicable(context)]
    has_teachers = any(each.is_distilled for each in candidates)
    held_out = [plan.held_out(fold) for fold in plan.folds]
    evaluators = [
        Evaluator(fold.values(rows.cells), len(rows))
        for fold, rows in zip(plan.folds, held_out, strict=True)
    ]
    options: list[ScoredCandidate] = []
    for done, (candidate, paths) in enumerate(_fitted(candidates, plan), 1):
        final = paths[plan.final.split]
        if not final.supported and not (
            isinstance(candidate, Mean) and (plan.is_empty or not required)
        ):
            continue
        for size in (None, *final.by_size):
            equations = [paths[split].at_most(size) for split in plan.splits.folds]
            predictions = plan.splits.gather(map(Evaluator.predict, evaluators, equations))
            equation = final.at_most(size)
            expected = risk(equation, context) if has_teachers else math.inf
            options.append(
                ScoredCandidate(
                    candidate, size, equation, equations, predictions, final.estimates, expected
                )
            )
        if plan.settings.monitor.listener is not None:
            best = Selection.among(context, options, None).chosen
            text = headline(printable_equation(best, plan.final.sample))
            plan.settings.monitor.report(
                "Fitting formulas", 0.7 + 0.2 * done / len(candidates), text
            )
    if not options:
        raise SteadfitError(
            f"No formula uses {listed(sorted(required))} as asked. The rows may contradict "
            "the direction given in `monotonic`, or one column may only repeat another."
        )
    return Selection.among(context, options, None)


def _fitted(
    candidates: list[Candidate], plan: CrossValidation
) -> Iterator[tuple[Candidate, dict[Split, FormulaPath]]]:
    sets = plan.training_sets
    jobs = [partial(each.fit, training) for each in candidates if each.is_slow for training in sets]
    results = run_jobs(jobs, plan.settings)
    for each in candidates:
        paths = {t: next(results) if each.is_slow else each.fit(t) for t in sets}
        if plan.rows.censored is not None and not each.reads_censoring:
            paths = {training: _uncensored(path, training) for training, path in paths.items()}
        yield each, {training.split: path for training, path in paths.items()}
    deque(results)  # joblib warns of a generator that is left open


def _uncensored(path: FormulaPath, training: TrainingSet) -> FormulaPath:
    """The terms were found on imputed targets. Their coefficients are fitted to the limits."""
    rows, check = training.rows, ConstraintCheck(training.settings.constraints, training.sample)
    fitted, by_size = Evaluator(training.sample.values, len(rows)), {}
    for size, equation in path.by_size.items():
        family = rows.family.on(equation.scale)
        refit = with_coefficients(
            equation, fitted, family, rows.target, rows.weights, rows.censored
        )
        by_size[size] = refit if check.accepts(list(refit.terms)) else equation
    return replace(path, by_size=by_size)
