"""The student and the line of several classes compete under the usual rule of choice."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, listed
from steadfit._model.equation import Equation
from steadfit._model.family import FAMILIES
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import Mean
from steadfit._search.classes.lines import fold_lines, line_logs, outcomes
from steadfit._search.classes.student import (
    ClassLine,
    ClassStudent,
    constant_chances,
    doubt_price,
)
from steadfit._search.classes.teachers import ClassTeachers, own_chances, shares
from steadfit._search.selection.model_selection import ScoredCandidate, Selection
from steadfit._search.selection.risk import Risk
from steadfit._search.teachers.models import QUICK_TEACHERS
from steadfit._search.validation.baselines import BASELINES, forest_predictions
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.workers import run_jobs


class _ClassContext(SearchContext):
    def __init__(self, plan: CrossValidation) -> None:
        self.plan, self.settings, self.has_teachers = plan, plan.settings, not plan.is_empty
        lines = fold_lines(plan, is_teacher=False)
        jobs = [partial(_baseline_chances, fold, plan, lines.get(fold)) for fold in plan.folds]
        by_name = zip(BASELINES, *run_jobs(jobs, plan.settings), strict=True)
        self.baselines = {
            name: own_chances(plan.rows, plan.splits.gather(x)) for name, *x in by_name
        }

    @cached_property
    def teachers(self) -> ClassTeachers:
        teachers = ClassTeachers(self.plan)
        teachers.train(QUICK_TEACHERS, self.settings.scales, self.settings.monitor.part(0.0, 0.6))
        return teachers


def _baseline_chances(
    fold: TrainingSet, plan: CrossValidation, line: Floats | None
) -> list[Floats]:
    """Those of the mean, the line and a forest for each class, for a fold's held-out rows."""
    held_out, usual = plan.held_out(fold), shares(fold.rows)
    mean = np.tile(usual, (len(held_out), 1))
    if line is None:
        return [mean] * len(BASELINES)
    scaler, soften = fold.scaler(may_log=False), FAMILIES["binomial"].softened
    columns, new = scaler(fold.rows.cells), scaler(held_out.cells)
    votes = [
        soften(share + forest_predictions(fold, columns, events - share, new), share)
        for events, share in zip(outcomes(fold.rows).T, usual, strict=True)
    ]
    return [mean, np.exp(line_logs(line, new)), (votes / np.sum(votes, axis=0)).T]


class _ClassRisk(Risk):
    def _price(self, equation: Equation) -> float:
        if self._teachers is None:
            return super()._price(equation)
        final = self._plan.final
        teaching = self._teachers.distillation_sets(equation.scale)[final.split]
        return super()._price(equation) + doubt_price(len(equation.terms), teaching, final)


def held_out_chances(plan: CrossValidation, fold_equations: list[Equation]) -> Floats:
    """In shape (rows, classes), each row's from the formula of the fold that held it out."""
    pairs = zip(fold_equations, map(plan.held_out, plan.folds), strict=True)
    return plan.splits.gather(equation.predict(rows.cells, len(rows)) for equation, rows in pairs)


def select_class_model(plan: CrossValidation) -> Selection:
    """The formula of least risk; or each class's share, where the rows show no signal."""
    context, required = _ClassContext(plan), plan.settings.constraints.required
    risk = _ClassRisk(context, has_teachers=context.has_teachers)
    candidates = [each for kind in (ClassLine, ClassStudent) for each in kind.applicable(context)]
    options: list[ScoredCandidate] = []
    for done, candidate in enumerate(candidates):
        plan.settings.monitor.report("Fitting formulas", 0.6 + 0.3 * done / len(candidates))
        jobs = [partial(candidate.fit, training) for training in plan.training_sets]
        paths = list(run_jobs(jobs, plan.settings))
        options += (x for x in _scored(candidate, paths, plan, risk) if x.equation.terms)
    best = min(options, key=lambda each: each.risk, default=None)
    if not required:
        paths = [FormulaPath.of(constant_chances(each)) for each in plan.training_sets]
        (flat,) = _scored(Mean(plan.rows.family.scale), paths, plan, risk)
        options.append(flat)
        if best is None or not context.shows_signal(best.predictions):
            best = flat
    if best is None:
        raise SteadfitError(
            f"No formula uses {listed(sorted(required))}. One column may only repeat another."
        )
    ranked = [*sorted(options, key=lambda each: each.risk)[::-1], best]
    return Selection(context, {len(each.equation.terms): each for each in ranked}, best)


def _scored(
    candidate: Candidate, paths: list[FormulaPath], plan: CrossValidation, risk: Risk
) -> Iterator[ScoredCandidate]:
    """Each formula of the last path, which is from all rows, scored by its like in the folds."""
    *fold_paths, final = paths
    for size, equation in final.by_size.items():
        equations = [path.at_most(size) for path in fold_paths]
        predictions = own_chances(plan.rows, held_out_chances(plan, equations))
        value = risk(candidate, equation, predictions)
        yield ScoredCandidate(candidate, equation, equations, predictions, None, value)
