"""Laws. They are fitted to the real rows, since a teacher would smooth a law away."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from steadfit._expression.simplify import as_sum, from_powers
from steadfit._model.clipping import bounds
from steadfit._model.equation import Term
from steadfit._model.limits import with_limits
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.laws.sample import NOISY, Law, LawSample
from steadfit._search.laws.tuning import polished
from steadfit._search.validation.plan import TrainingSet
from steadfit._search.validation.splits import Split

if TYPE_CHECKING:
    from steadfit._search.laws.fold_search import Laws

_MARGIN = 2.0  # giving up a law that would extrapolate takes more
_MOST_TERMS = 6


@dataclass(frozen=True)
class PowerLaw(Candidate):
    """A product of powers, or a line that is clean enough to be a law."""

    laws: "Laws"
    is_slow = False

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        for scale in context.settings.scales if context.allows_laws else ():
            yield cls(scale, _MARGIN, context.products[scale])

    def fit(self, training: TrainingSet) -> FormulaPath:
        from steadfit._search.laws.fold_search import law_sample  # it brings in Numba

        sample, settings = training.sample, training.settings
        rows, check = (
            law_sample(training, self.scale),
            ConstraintCheck(settings.constraints, sample),
        )
        laws = [law for law in self._options(training.split, rows) if law.error < NOISY]
        for law in sorted(laws, key=lambda law: law.cost):
            total, smearing = as_sum(law.expression, rows.is_positive), 1.0
            if self.scale == "log":
                smearing = sample.mean(sample.target / rows.output(law.expression))
            intercept = smearing * total.pop((), 0.0)
            terms = [Term(smearing * factor, from_powers(each)) for each, factor in total.items()]
            most = min(_MOST_TERMS, settings.max_terms or _MOST_TERMS)
            if 0 < len(terms) <= most and check.accepts(terms):
                equation = with_limits(sample.equation(intercept, terms), sample.values)
                clip = bounds(settings.clip, sample.target, extrapolates=True)
                return FormulaPath.of(equation.clipped(*clip))
        return mean_path(sample)

    def _options(self, split: Split, rows: LawSample) -> list[Law]:
        """The final fit has no searched law of its own, and chooses among the folds'."""
        laws = [self.laws[split]] if split in self.laws else dict.fromkeys(self.laws.values())
        return [law for law in laws if law and rows.has_columns_of(law)]


class SearchedLaw(PowerLaw):
    is_slow = True

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        if context.allows_laws and any(law and law.searched for law in context.laws.found.values()):
            yield from (cls(scale, 0.0, context.laws.found) for scale in context.settings.scales)

    def _options(self, split: Split, rows: LawSample) -> list[Law]:
        return [polished(law, rows) for law in super()._options(split, rows)]
