"""The formula of no terms, which stands where there is no signal."""

from collections.abc import Iterator
from typing import Self

from steadfit._model.rows import Sample
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.validation.plan import TrainingSet


class Mean(Candidate):
    is_slow = False

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        yield cls(context.plan.rows.family.scale)

    def fit(self, training: TrainingSet) -> FormulaPath:
        return mean_path(training.sample)


def mean_path(sample: Sample) -> FormulaPath:
    family = sample.family
    return FormulaPath.of(sample.equation(family.link(sample.typical_target()), (), family.scale))
