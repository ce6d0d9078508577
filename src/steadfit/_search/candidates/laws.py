"""Laws. They are fitted to the real rows, since a teacher would smooth a law away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from steadfit._columns.columns import spread
from steadfit._expression.digits import is_absolute_zero, is_fitted, without_dust
from steadfit._expression.operators import evaluate
from steadfit._expression.simplify import as_sum, from_powers, simplify
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Numeric,
    addends,
    constants,
    features_in,
    plus,
    walk,
    with_constants,
)
from steadfit._model.clipping import bounds
from steadfit._model.equation import Equation, Term
from steadfit._model.limits import with_limits
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.extrapolation import bounded
from steadfit._search.forms.curve_search import LIKE_A_LOGARITHM
from steadfit._search.laws.dimensional import Dimensions, dimensional_law
from steadfit._search.laws.products import (
    MOST_COLUMNS,
    MOST_ROWS,
    fit_product,
    law_sample,
    own_sample,
)
from steadfit._search.laws.sample import CLEAN, NOISY, Law, LawSample
from steadfit._search.laws.shorten import shortest
from steadfit._search.laws.smearing import smeared
from steadfit._search.laws.tuning import polished
from steadfit._search.validation.plan import TrainingSet
from steadfit._search.validation.scores import error_share

if TYPE_CHECKING:
    from steadfit._search.laws.fold_search import Laws

_MOST_TERMS = 6
# A term that varies this many times as much as the target is cancelled by another.
_LARGEST_TERM = 10.0


@dataclass(frozen=True)
class PowerLaw(Candidate):
    """A product of powers, or a line that is clean enough to be a law."""

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        for scale, law in context.products.items() if context.allows_laws else ():
            if law is not None and is_offered(law):
                yield cls(scale)

    def fit(self, training: TrainingSet) -> FormulaPath:
        law = fit_product(self.scale, training)
        laws = [smeared(law, law_sample(training, self.scale))] if law else []
        return _law_path(_in_own_units(laws, training), training)


@dataclass(frozen=True)
class DimensionalLaw(Candidate):
    """A law whose constants are all pure numbers. Every fold searches for its own."""

    dimensions: Dimensions

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        units, values = context.settings.units, context.plan.final.sample.values
        columns = tuple(x for x in values if isinstance(x, Numeric))
        if units is None or not context.allows_laws or not 0 < len(columns) <= MOST_COLUMNS:
            return
        dimensions = Dimensions.of(units, columns)
        if len(dimensions.by_power[1]):
            # Noise is in no proportion to a temperature in °C, whose zero is arbitrary.
            scales = context.scales[:1] if units.target.offset else context.scales
            yield from (cls(scale, dimensions) for scale in scales)

    def fit(self, training: TrainingSet) -> FormulaPath:
        law = dimensional_law(self.dimensions, own_sample(training, self.scale, MOST_ROWS))
        laws = [law] if law and law.error < NOISY else []
        return _law_path(laws, training, is_curve=self.dimensions.freedom <= 1)


@dataclass(frozen=True)
class SearchedLaw(Candidate):
    """The law that a fold's search has found. The final fit takes the best of the folds' laws."""

    laws: "Laws"

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        if context.allows_laws and any(law and law.searched for law in context.laws.found.values()):
            yield from (cls(scale, context.laws.found) for scale in context.settings.scales)

    def fit(self, training: TrainingSet) -> FormulaPath:
        rows, split = law_sample(training, self.scale), training.split
        found = [self.laws[split]] if split in self.laws else dict.fromkeys(self.laws.values())
        laws = [polished(law, rows) for law in found if law and rows.has_columns_of(law)]
        clear = [smeared(law, rows) for law in laws if law.error < NOISY]
        return _law_path(_in_own_units(clear, training), training)


def is_offered(law: Law) -> bool:
    """Whether a product of powers leaves little noise, and is no mere imitation of a logarithm."""
    powers = [n for n in walk(law.expression) if isinstance(n, Call) and n.operator == "pow"]
    is_one_power = len(powers) == len(set(features_in(law.expression))) == 1
    is_slight = is_one_power and abs(evaluate(powers[0].arguments[1], {})) < LIKE_A_LOGARITHM
    return law.is_exact or (law.error < NOISY and not is_slight)


def bounded_law(equation: Equation, training: TrainingSet, *, is_curve: bool = False) -> Equation:
    """A law or a curve with its limits. By default it goes on beyond the rows if its error, as a
    share of the target's spread, is small. With one column to choose from, that may be larger;
    and so it may where the law `is_curve` in at most one dimensionless group."""
    sample, settings, rows = training.sample, training.settings, training.rows
    error = error_share(equation.predict(rows.cells, len(rows)), sample.target, sample.weights)
    if settings.clip is None and error > (NOISY if is_curve or training.has_one_column else CLEAN):
        equation = bounded(equation, sample, settings)
    else:
        equation = equation.clipped(*bounds(settings.clip, sample.target, extrapolates=True))
    return with_limits(equation, equation.values(training.rows.cells))


def _in_own_units(laws: list[Law], training: TrainingSet) -> list[Law]:
    """Laws that were fitted in standard units, rewritten in the table's own units."""
    if (units := training.standard_units).are_own:
        return laws
    rows = own_sample(training, "linear")

    def converted(law: Law) -> Law:
        total: Expression = Constant(-units.target_offset)
        for sign, addend in addends(law.expression):  # each stays a term of its own
            own = simplify(units.absolute_in_own_units(addend), rows.is_positive)
            own = with_constants(own, map(without_dust, constants(own)))
            total = plus(total, sign, shortest(simplify(own, rows.is_positive), rows))
        return replace(law, expression=_with_offsets_absorbed(total, rows))

    return list(map(converted, laws))


def _with_offsets_absorbed(law: Expression, rows: LawSample) -> Expression:
    """The law without its 273.15 where its own constants can take that in, as a line's can."""
    if not any(map(is_absolute_zero, constants(law))):
        return law

    short = shortest(law, rows)
    before, after = (sum(map(is_fitted, constants(each))) for each in (law, short))
    is_absorbed = after <= before and not any(map(is_absolute_zero, constants(short)))
    return short if is_absorbed else law


def _law_path(laws: list[Law], training: TrainingSet, *, is_curve: bool = False) -> FormulaPath:
    """The best of these laws that is short enough and meets the constraints, as a sum of terms."""
    sample, settings, rows = training.sample, training.settings, own_sample(training, "linear")
    check = ConstraintCheck(settings.constraints, sample)
    for law in sorted(laws, key=lambda law: law.cost):
        total = as_sum(law.expression, rows.is_positive)
        intercept = total.pop((), 0.0)
        terms = [Term(factor, from_powers(each)) for each, factor in total.items()]
        most = min(_MOST_TERMS, settings.max_terms or _MOST_TERMS)
        largest = max((spread(t.coefficient * rows.output(t.expression)) for t in terms), default=0)
        cancels = largest > _LARGEST_TERM * spread(sample.target) and not law.is_exact
        if 0 < len(terms) <= most and not cancels and check.accepts(terms):
            equation = sample.equation(intercept, terms)
            return FormulaPath.of(bounded_law(equation, training, is_curve=is_curve))
    return mean_path(sample)
