"""The default method's result: one assessed formula for each size."""

from dataclasses import dataclass, field, replace
from typing import Self

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError
from steadfit._model.assessment import Assessment
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.intervals import Intervals


@dataclass(frozen=True)
class HeldOut:
    """What the assessment saw. It is for plots, and is not saved."""

    observed: Floats
    predicted: Floats  # each without its row
    fold_equations: list[Equation]


@dataclass(frozen=True)
class AssessedFormula:
    equation: Equation
    r2: float  # as in the assessment, but for models of format 1
    rmse: float
    assessment: Assessment
    intervals: Intervals
    estimates: Estimates | None = None  # a model of format 1 has none
    held_out: HeldOut | None = field(default=None, compare=False)

    @property
    def terms(self) -> int:
        return len(self.equation.terms)


@dataclass(frozen=True)
class Ladder:
    formulas: tuple[AssessedFormula, ...]  # by rising size
    chosen_terms: int

    def of_size(self, terms: int) -> AssessedFormula:
        for each in self.formulas:
            if each.terms == terms:
                return each
        sizes = ", ".join(str(each.terms) for each in self.formulas)
        raise SteadfitError(f"The ladder has no formula of {terms!r} terms. Its sizes are {sizes}.")

    def choosing(self, terms: int) -> Self:
        return replace(self, chosen_terms=self.of_size(terms).terms)

    @property
    def chosen(self) -> AssessedFormula:
        return self.of_size(self.chosen_terms)
