"""A candidate takes training rows, and gives a path of formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._search.candidates.context import SearchContext
from steadfit._search.validation.plan import TrainingSet


@dataclass(frozen=True)
class FormulaPath:
    """A candidate's formulas for one training set, from the shortest to the longest."""

    by_size: dict[int, Equation]  # by the number of terms; never empty
    supported: int  # the size that the training rows support
    estimates: Estimates | None = None  # of the final fit of a form or a named curve

    @classmethod
    def of(cls, equation: Equation) -> Self:
        return cls({len(equation.terms): equation}, len(equation.terms))

    def at_most(self, terms: int | None = None) -> Equation:
        most = self.supported if terms is None else terms
        return self.by_size[max((n for n in self.by_size if n <= most), default=min(self.by_size))]


@dataclass(frozen=True)
class Candidate(ABC):
    scale: Scale  # on which its errors are taken to be even
    # By how many standard errors a later candidate must beat this one. Simplicity has a price in
    # accuracy, so this is mostly small.
    margin: float

    # Whether `fit` is worth sending to a worker.
    is_slow: ClassVar[bool] = True
    # Whether `fit` knows a limit from a value. If not, its coefficients are fitted again.
    reads_censoring: ClassVar[bool] = False
    # Whether it learns from the teachers, and so can be judged by how closely it follows them.
    is_distilled: ClassVar[bool] = False
    # Whether it continues a trend or a season, of which the teachers know nothing.
    follows_time: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        """One for each scale on which it should be tried; none where it does not apply."""

    @abstractmethod
    def fit(self, training: TrainingSet) -> FormulaPath:
        """It may run in another process, so it needs nothing but itself and `training`."""

    def margin_against(self, own: Equation, rival: Equation) -> float:
        return self.margin
