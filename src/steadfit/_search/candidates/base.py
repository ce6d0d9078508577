"""A candidate takes training rows, and gives a path of formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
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
    estimates: Estimates | None = None  # of the final fit of a form or a named curve

    @classmethod
    def of(cls, equation: Equation) -> Self:
        return cls({len(equation.terms): equation})

    def at_most(self, terms: float) -> Equation:
        """The longest formula with no more terms than that, or else the shortest."""
        return self.by_size[max((n for n in self.by_size if n <= terms), default=min(self.by_size))]


@dataclass(frozen=True)
class Candidate(ABC):
    """One kind of formula on one scale. `selection/risk.py` says how it is judged."""

    scale: Scale  # on which its errors are taken to be even
    # Whether there is reason to think it as good as the teachers, however far it lies from them.
    is_trusted: bool = field(default=False, kw_only=True)

    # Whether `fit` is worth sending to a worker.
    is_slow: ClassVar[bool] = True
    # Whether `fit` knows a limit from a value. If not, its coefficients are fitted again.
    reads_censoring: ClassVar[bool] = False
    # Whether it is fitted to the teachers' predictions, and so cannot expect to beat them.
    is_distilled: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def applicable(cls, context: SearchContext) -> Iterator["Candidate"]:
        """Yield an instance for each scale on which this kind of formula is worth trying."""

    @abstractmethod
    def fit(self, training: TrainingSet) -> FormulaPath:
        """The formulas for these rows, or the mean alone if it has none to offer.

        It may run in another process, so it needs nothing but itself and `training`.
        """
