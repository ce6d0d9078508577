"""The default method's result: one assessed formula for each size."""

from dataclasses import dataclass, field

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError
from steadfit._formula.equation import Equation
from steadfit._results.assessment import Assessment
from steadfit._results.intervals import Intervals


@dataclass(frozen=True)
class Trail:
    """What the assessment saw. It is for plots, and is not saved."""

    observed: Floats
    predicted: Floats  # each without its row
    fold_equations: list[Equation]


@dataclass(frozen=True)
class Rung:
    equation: Equation
    r2: float  # of this size, had it been fixed in advance
    rmse: float
    assessment: Assessment  # on the rung that the search chose, it includes the cost of choosing
    intervals: Intervals
    trail: Trail | None = field(default=None, compare=False)

    @property
    def terms(self) -> int:
        return len(self.equation.terms)


@dataclass(frozen=True)
class Ladder:
    rungs: tuple[Rung, ...]  # by rising size
    chosen_terms: int

    def rung(self, terms: int) -> Rung:
        for rung in self.rungs:
            if rung.terms == terms:
                return rung
        sizes = ", ".join(str(rung.terms) for rung in self.rungs)
        raise SteadfitError(f"The ladder has no formula of {terms!r} terms. Its sizes are {sizes}.")

    @property
    def chosen(self) -> Rung:
        return self.rung(self.chosen_terms)
