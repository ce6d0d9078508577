"""A sum of readable terms that is fitted to the real rows, with no teachers.

Teachers blur the truth where the rows are many or clean. They also take the differences between
subjects for noise, which can hide an effect within them: here each subject has a random offset.
"""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._likelihood.choosing import likelihood_of
from steadfit._model.assessment import CLEAR
from steadfit._model.equation import Equation
from steadfit._model.family import Scale
from steadfit._model.rows import Rows
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.criterion import SPARE_TERMS, misfit_of, penalised
from steadfit._search.extrapolation import bounded
from steadfit._search.path_evaluation import Evaluator, unbiased, with_coefficients
from steadfit._search.settings import Settings
from steadfit._search.student.factors import Vocabulary
from steadfit._search.student.term_search import LabelledRows, TermSearch
from steadfit._search.validation.plan import TrainingSet
from steadfit._search.validation.splits import Split
from steadfit._search.validation.subjects import MixedModel, WorkingFit


class DirectSum(Candidate):
    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        plan = context.plan
        # Single trials are never clean, so they need this only for their subjects.
        if (
            context.has_teachers
            and not plan.sources
            and (plan.has_subjects or not plan.rows.is_binary)
        ):
            yield from map(cls, context.scales_that_lead(CLEAR if plan.has_subjects else math.inf))

    def fit(self, training: TrainingSet) -> FormulaPath:
        path = mean_path(training.sample)
        if training.is_empty:
            return path
        sample, groups = training.sample, training.rows.groups
        model = MixedModel(sample.family.on(self.scale), sample.target, sample.weights, groups)
        evaluator, columns = Evaluator(sample.values, len(sample.target)), list[Floats]()
        # Working weights and offsets depend on the fit, so the search is then repeated from it.
        for _ in range(1 if model.is_least_squares else 2):
            by_size = self._search(training, model, model.fit(columns), evaluator)
            if not by_size:
                break
            path, columns = FormulaPath(by_size), list(evaluator.terms(by_size[max(by_size)]))
        return path

    def _search(
        self, training: TrainingSet, model: MixedModel, start: WorkingFit, evaluator: Evaluator
    ) -> dict[int, Equation]:
        """The formulas of each size, up to the best by the penalised criterion."""
        sample, settings, count = training.sample, training.settings, len(training.rows)
        check = ConstraintCheck(settings.constraints, sample)
        rows = LabelledRows(
            sample.values, start.response, start.weights, count, None, start.offsets
        )
        search = TermSearch(
            rows, Vocabulary(sample.values, self.scale, settings, differences=True), check
        )
        by_size, best = {}, 0
        criteria = {} if settings.constraints.required else {0: penalised(0.0, 0, count)}
        for intercept, terms, unexplained in search.path(settings, count):
            size, equation = len(terms), sample.equation(intercept, terms, self.scale)
            if not model.is_least_squares:
                means = model.population_means(model.fit(list(evaluator.terms(equation))))
                refit = with_coefficients(equation, evaluator, model.family, means, sample.weights)
                equation = refit if check.accepts(list(refit.terms)) else equation
            # Offsets are noise to a new subject, however well the terms fit within them.
            left = unexplained if start.offsets is None else 1.0
            by_size[size] = bounded(unbiased(equation, sample, evaluator), sample, settings, left)
            criteria[size] = penalised(misfit_of(unexplained, count), size, count, size)
            best = min(criteria, key=criteria.__getitem__)
            if size >= best + SPARE_TERMS:
                break
        return {size: equation for size, equation in by_size.items() if size <= best}


def best_sum(rows: Rows, scales: tuple[Scale, ...]) -> Equation:
    """The sum of terms that is best by the penalised criterion, on any of those scales."""
    everything = Split(np.ones(len(rows), bool), np.zeros(len(rows), bool))
    training = TrainingSet(rows, everything, Settings(), (), [0])

    def criterion(equation: Equation) -> float:
        likelihood, size = likelihood_of(rows, equation.scale), len(equation.terms)
        means = equation.predict(rows.cells, len(rows))
        misfit = likelihood.misfit(means, likelihood.residual_norm(means) or 1e-300)
        return penalised(misfit, size, len(rows), size)

    possible = [x for x in scales if rows.target.min() > 0 or not rows.family.on(x).in_logs]
    paths = (DirectSum(scale).fit(training) for scale in possible or ["linear"])
    return min((path.at_most(math.inf) for path in paths), key=criterion)
