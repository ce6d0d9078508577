"""The one criterion by which a candidate, a size and a scale are chosen.

A formula's risk is the logarithm of its expected squared error on new rows, over the teachers' own,
plus a price for its length. The teachers estimate that error from the formula's distance to them,
which on few rows is far steadier than its held-out error. But they may be wrong, so their estimate
is held to within a few standard errors of the held-out one. They also know better which columns
matter than what shape each has. So a fit to the real rows is credited with its held-out loss, down
to the estimate for the best student with no other columns.
"""

import math
from collections.abc import Sequence

import numpy as np

from steadfit._arrays import Floats
from steadfit._model.equation import Equation
from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.student import term_price
from steadfit._search.evidence import BEYOND_DOUBT
from steadfit._search.validation.comparison import Comparison, Gap

# Teachers know nothing of subjects. There their estimate may differ from the held-out one by only
# this many standard errors, and elsewhere by any gap that is not beyond doubt.
_SUBJECTS_LATITUDE = 1.0
# Where the noise is in proportion beyond doubt, a sum pays this, since it can go below zero.
_SUM_PRICE = 0.03


class Risk:
    """Gives the risk of any formula of one search, as this module defines it.

    Without teachers, and in time, where they cannot forecast, held-out rows alone decide.
    """

    def __init__(
        self, context: SearchContext, *, has_teachers: bool, students: Sequence[Equation] = ()
    ) -> None:
        """`students` are the formulas for all rows that were fitted to the teachers."""
        plan = self._plan = context.plan
        self._comparison = Comparison(plan, within_subjects=plan.has_subjects)
        self._latitude = _SUBJECTS_LATITUDE if plan.has_subjects else BEYOND_DOUBT
        self._teachers = context.teachers if has_teachers and not plan.settings.time else None
        self._is_relative = has_teachers and len(context.scales_that_lead(BEYOND_DOUBT)) > 1
        loss = self._comparison.loss
        if self._teachers is None:
            self._in_own_units = self._likeliest = loss(context.baselines["mean"])
        else:
            self._students = [(set(e.columns), self._teachers.excess_error(e)) for e in students]
            self._in_own_units = loss(self._teachers.blended_held_out())
            by_scale = (loss(self._teachers.held_out(scale), scale) for scale in context.scales)
            self._likeliest = min(self._in_own_units, *by_scale, key=np.mean)

    def __call__(self, candidate: Candidate, equation: Equation, held_out: Floats) -> float:
        """The risk of a formula from all rows, given the predictions of its like in the folds."""
        gap = self._gap(candidate, held_out)
        if self._teachers is None:
            return gap.size + self._price(equation)
        room = self._latitude * gap.error
        expected = max(self._estimate(candidate, equation, gap), gap.size - room)
        if not candidate.is_distilled:  # a student beats its teachers only by luck
            expected = min(expected, gap.size + room)
        return expected + self._price(equation)

    def at_best(self, candidate: Candidate, equation: Equation) -> float:
        """The least risk that a formula can hope for, known before any fold is fitted."""
        if self._teachers is None or self._plan.has_subjects:
            return -math.inf
        if candidate.is_distilled:
            return self._teachers.excess_error(equation) + self._price(equation)
        rows = self._plan.rows  # it will do no better on new rows than on its own
        gap = self._gap(candidate, equation.predict(rows.cells, len(rows)))
        hope = min(self._estimate(candidate, equation, gap), gap.size + self._latitude * gap.error)
        return hope + self._price(equation)

    def _estimate(self, candidate: Candidate, equation: Equation, gap: Gap) -> float:
        assert self._teachers is not None
        if candidate.is_trusted:
            return 0.0
        estimate = self._teachers.excess_error(equation)
        if candidate.is_distilled:
            return estimate
        alike = (excess for columns, excess in self._students if columns <= set(equation.columns))
        return min(estimate, max(gap.size, min(alike, default=math.inf)))

    def _gap(self, candidate: Candidate, predictions: Floats) -> Gap:
        """How far the predictions trail the teachers'. Students aim at squared error whatever their
        scale; a fit to the rows is judged by its likelihood, which also judges its scale."""
        comparison = self._comparison
        if candidate.is_distilled and self._teachers is not None:
            return comparison.gap(comparison.loss(predictions), self._in_own_units)
        return comparison.gap(comparison.loss(predictions, candidate.scale), self._likeliest)

    def _price(self, equation: Equation) -> float:
        """What a formula's length adds to its risk: a price for each term, or for each column if
        those are more. Teachers bend by chance, so a formula that is not straight pays for one
        more."""
        size = max(len(equation.terms), len(equation.columns)) + (not equation.is_straight)
        is_unfit = self._is_relative and equation.scale == "linear" and len(equation.terms) > 1
        return term_price(size, self._plan.final) + _SUM_PRICE * is_unfit
