"""The student: a sum of readable terms, fitted to the teachers' labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.criterion import SPARE_TERMS
from steadfit._search.extrapolation import bounded
from steadfit._search.path_evaluation import Evaluator, unbiased, with_coefficients
from steadfit._search.student.factors import Vocabulary
from steadfit._search.student.term_search import LEAST_GAIN, LabelledRows, TermSearch
from steadfit._search.validation.plan import TrainingSet
from steadfit._search.validation.splits import Split

if TYPE_CHECKING:
    from steadfit._search.teachers.ensemble import DistillationSet

# A term must cut the squared error by this many parts in the number of rows. AIC asks for 2, but
# the teachers have smoothed the noise away.
_TERM_PRICE = 1.1
# Most of an event's deviance is chance that no term could explain, so there a term need gain less.
_DISCRETE_DISCOUNT = 0.6


def term_price(terms: int, training: TrainingSet) -> float:
    """What so many terms must take off the logarithm of the expected squared error."""
    discount = _DISCRETE_DISCOUNT if training.rows.family.is_discrete else 1.0
    return discount * terms * (_TERM_PRICE / training.support + LEAST_GAIN)


@dataclass(frozen=True)
class Student(Candidate):
    distillation_sets: dict[Split, "DistillationSet"]

    is_distilled = True
    straight: ClassVar[bool] = False

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        for scale in context.scales if context.has_teachers else ():
            yield cls(scale, context.teachers.distillation_sets(scale))

    def fit(self, training: TrainingSet) -> FormulaPath:
        sample, settings = training.sample, training.settings
        if training.is_empty:
            return mean_path(sample)
        family, rows = sample.family.on(self.scale), self._labelled_rows(training)
        check = ConstraintCheck(settings.constraints, sample)
        vocabulary = Vocabulary(
            training.pooled.values, self.scale, settings, straight=self.straight
        )
        real, labelled = (
            Evaluator(sample.values, len(sample.target)),
            Evaluator(rows.values, len(rows.labels)),
        )
        teaching = self.distillation_sets[training.split]
        means = family.mean(teaching.labels)
        # A source may be in other units, so its rows count by what the teachers predict for them.
        borrowed = means[len(sample.target) : len(training.pooled_rows)]
        known = replace(sample, target=np.concatenate([sample.target, borrowed]))
        by_size, risks = {}, {}
        search = TermSearch(rows, vocabulary, check)
        for intercept, terms, unexplained in search.path(settings, training.support):
            equation = unbiased(sample.equation(intercept, terms, self.scale), sample, real)
            if family.is_discrete:  # least squares on the link's scale was only the first step
                refit = with_coefficients(equation, labelled, family, means, teaching.weights)
                equation = refit if check.accepts(list(refit.terms)) else equation
            size = len(terms)
            by_size[size] = bounded(equation, known, settings, unexplained)
            risks[size] = math.log(unexplained + 1e-12) + term_price(size, training)
            best = min(risks, key=risks.__getitem__)
            if settings.max_terms is None and size >= best + SPARE_TERMS:
                break
        return FormulaPath(by_size) if by_size else mean_path(sample)

    def _labelled_rows(self, training: TrainingSet) -> LabelledRows:
        cells, labels, weights, noise = self.distillation_sets[training.split]
        family = training.rows.family.on(self.scale)
        weights = weights * family.information(family.mean(labels))
        return LabelledRows(training.values(cells), labels, weights, training.support, noise)


class Line(Student):
    """The student, with plain columns only."""

    straight = True
