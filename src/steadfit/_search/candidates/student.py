"""The student: a sum of readable terms, fitted to the teachers' labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._model.equation import Equation
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.extrapolation import bounded
from steadfit._search.path_evaluation import Evaluator, unbiased, with_coefficients
from steadfit._search.student.factors import Vocabulary
from steadfit._search.student.term_search import USUAL_PRICE, LabelledRows, TermSearch
from steadfit._search.validation.plan import TrainingSet
from steadfit._search.validation.splits import Split

if TYPE_CHECKING:
    from steadfit._search.teachers.ensemble import DistillationSet

# However many rows there are, a term that gains a smaller share than this is not worth reading.
_LEAST_GAIN = 0.003
# Most of an event's deviance is chance that no term could explain, so there a term need gain less.
_DISCRETE_DISCOUNT = 0.4
# The path goes this far past the supported size, in case the error falls again.
_SPARE_TERMS = 3
# A straight line whose error is under this share of the target's spread (R² 0.95) is clean
# enough to extrapolate.
CLEAN_LINE = 0.22
# A formula that was fitted to the real rows must beat the student by this many standard errors,
# unless it is the shorter: the student's further terms may only copy its teachers' faults.
_MARGIN = 2.0
# Teachers bend by chance, so a straight line is forgiven this many parts of error in the number of
# rows. More than the second figure would cost real curves on few rows.
_STRAIGHT_CREDIT, _MOST_CREDIT = 2.0, 0.03
# The direct student needs only so many synthetic rows, to keep it sane between the real ones.
_DIRECT_SYNTHETIC_ROWS = 200
# Under a time limit, a path stops growing once this share of it has gone.
_TIME_SHARE, _LEAST_TERMS = 0.7, 3


@dataclass(frozen=True)
class Student(Candidate):
    distillation_sets: dict[Split, "DistillationSet"]

    is_distilled = True
    straight: ClassVar[bool] = False
    # How many real rows the teachers' labels count as, beside the real targets themselves.
    label_rows: ClassVar[float] = 1500.0
    # Pruning, after AICc: a term must cut the error by this many parts in the number of rows. AICc
    # asks for 2. Less will do where the teachers have smoothed the noise away.
    term_price: ClassVar[float] = 0.6
    cost_price: ClassVar[float] = USUAL_PRICE  # the same, for each unit of a term's cost

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        for scale in () if context.plan.is_empty or context.is_series else context.scales:
            yield cls(
                scale,
                _MARGIN,
                context.teachers.distillation_sets(scale),
            )

    def fit(self, training: TrainingSet) -> FormulaPath:
        sample, settings, family = (
            training.sample,
            training.settings,
            training.rows.family.on(self.scale),
        )
        if training.is_empty:
            return mean_path(sample)
        check = ConstraintCheck(settings.constraints, sample)
        values = training.pooled.values
        vocabulary = Vocabulary(
            values,
            self.scale,
            straight=self.straight,
            smooth=settings.smooth,
            time=settings.time,
            differences=not self.is_distilled,
        )
        rows = self._labelled_rows(training)
        search, labelled = (
            TermSearch(rows, vocabulary, check),
            Evaluator(rows.values, len(rows.labels)),
        )
        fitted = Evaluator(sample.values, len(training.rows))
        # A source may be in other units, so its rows count by what the teachers predict for them.
        labels = self.distillation_sets[training.split].labels[
            len(sample.target) : len(training.pooled_rows)
        ]
        known = replace(sample, target=np.concatenate([sample.target, family.mean(labels)]))
        by_size, criteria, supported = {}, {}, 0
        for intercept, terms, unexplained in search.path(settings.most_terms(training.support)):
            if check.missing(term.expression for term in terms):
                continue
            size = len(terms)
            equation = unbiased(sample.equation(intercept, terms, self.scale), sample, fitted)
            if family.is_discrete:  # least squares on the link's scale was only the first step
                refit = with_coefficients(equation, labelled, family, *self._soft_targets(training))
                equation = refit if check.accepts(list(refit.terms)) else equation
            is_line = equation.is_straight and not family.is_discrete
            clean = is_line and math.sqrt(unexplained) < CLEAN_LINE
            by_size[size] = bounded(equation, known, settings, is_law=clean)
            criteria[size] = math.log(unexplained + 1e-12) + self.price(size, training)
            supported = min(criteria, key=criteria.__getitem__)
            if size >= _LEAST_TERMS and settings.deadline.has_spent(_TIME_SHARE):
                break
            if settings.max_terms is None and size >= supported + _SPARE_TERMS:
                break
        return FormulaPath(by_size, supported) if by_size else mean_path(sample)

    def margin_against(self, own: Equation, rival: Equation) -> float:
        return self.margin if self.is_distilled and len(rival.terms) >= len(own.terms) else 0.0

    @classmethod
    def price(cls, terms: int, training: TrainingSet) -> float:
        """What so many terms must take off the logarithm of the squared error."""
        each = cls.term_price / max(training.support - terms - 2, 1) + _LEAST_GAIN
        is_cheap = training.rows.family.is_discrete and cls.is_distilled
        return terms * each * (_DISCRETE_DISCOUNT if is_cheap else 1)

    def _mixed(
        self, training: TrainingSet, labels: Floats, targets: Floats
    ) -> tuple[Floats, Floats]:
        """Each real row's label with its own target mixed in; and each row's weight."""
        real, own = slice(len(training.rows)), training.sample.weights
        weights = self.distillation_sets[training.split].relevance * self.label_rows / len(labels)
        weights[real] *= own
        totals = weights * labels
        totals[real] += own * targets
        weights[real] += own
        return totals / weights, weights

    def _soft_targets(self, training: TrainingSet) -> tuple[Floats, Floats]:
        means = training.rows.family.mean(self.distillation_sets[training.split].labels)
        return self._mixed(training, means, training.sample.target)

    def _labelled_rows(self, training: TrainingSet) -> LabelledRows:
        cells, labels, _, noise = self.distillation_sets[training.split]
        family, count = training.rows.family.on(self.scale), len(training.rows)
        targets = family.working_response(training.sample.target, labels[:count])
        mixed, weights = self._mixed(training, labels, targets)
        weights = weights * family.information(family.mean(labels))
        noise = noise if self.is_distilled else 0.0  # real targets hold their own
        return LabelledRows(
            training.values(cells), mixed, weights, noise, training.support, self.cost_price
        )


def risk(equation: Equation, context: SearchContext) -> float:
    """Any formula's, by the rule that prunes the student."""
    final, error = context.plan.final, context.teachers.expected_error(equation)
    credit = equation.is_straight * min(_STRAIGHT_CREDIT / final.support, _MOST_CREDIT)
    return 2 * math.log(error + 1e-300) + Student.price(len(equation.terms), final) - credit


class DirectStudent(Student):
    """Fitted to the real rows: where those are many or clean, the teachers blur the truth."""

    is_distilled = False
    label_rows = 2.0
    term_price = 12.0  # with the noise still there, the best of thousands must show much more
    cost_price = term_price / 2

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        if context.plan.sources or context.plan.rows.is_binary:
            return
        for each in islice(super().applicable(context), 1):
            sets = each.distillation_sets.items()
            kept = {s: rows.head(s.training.sum() + _DIRECT_SYNTHETIC_ROWS) for s, rows in sets}
            yield replace(each, distillation_sets=kept)
