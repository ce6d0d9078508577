"""The baselines and the teachers of several classes."""

from functools import cached_property, partial

import numpy as np

from steadfit._arrays import Floats
from steadfit._model.family import FAMILIES
from steadfit._search.candidates.context import SearchContext
from steadfit._search.classes.lines import fold_lines, line_logs, outcomes
from steadfit._search.classes.teachers import ClassTeachers, own_chances, shares
from steadfit._search.teachers.models import QUICK_TEACHERS
from steadfit._search.validation.baselines import BASELINES, forest_predictions
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.workers import run_jobs


class ClassContext(SearchContext):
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
