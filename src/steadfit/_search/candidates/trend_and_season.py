"""For rows in time: a level or a straight trend, any seasons, and terms in the other columns.

On the log scale the seasons multiply the trend. A line is the one trend that is safe to continue,
so a series that bends is followed by letting older rows count for less.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Expression, Numeric, Season
from steadfit._fitting.glm import regress_in
from steadfit._model.equation import Equation, Term
from steadfit._model.family import Family
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.criterion import misfit_of, penalised
from steadfit._search.evidence import SURE
from steadfit._search.extrapolation import bounded
from steadfit._search.path_evaluation import Evaluator, unbiased, with_coefficients
from steadfit._search.student.factors import Vocabulary, trend_factor
from steadfit._search.student.term_search import LabelledRows, TermSearch
from steadfit._search.validation.plan import TrainingSet

# How often a row's weight may halve, back over the time that the rows span. But a half-life is at
# least so many periods of a season, or so many rows.
_HALVINGS = (4, 10, 25)
_LEAST_PERIODS, _LEAST_ROWS = 0.75, 6


def _without_idle_levels(
    equation: Equation, evaluator: Evaluator, family: Family, target: Floats, weights: Floats
) -> list[Expression]:
    """The equation's terms, less each month, weekday or hour that may be like the middle one."""
    sums = evaluator.sum(equation)
    information = weights * family.information(family.mean(sums))
    misses = family.working_response(target, sums) - sums
    variance = (
        information @ misses**2 / weights.sum() / max(1 - len(equation.terms) / len(target), 0.1)
    )
    return [
        term.expression
        for term, rows in zip(equation.terms, evaluator.terms(equation), strict=True)
        if not isinstance(term.expression, Season)
        or abs(term.coefficient) * (information @ rows)
        > SURE * math.sqrt(variance * (weights * information) @ rows)
    ]


@dataclass(frozen=True)
class TrendAndSeason(Candidate):
    has_trend: bool
    half_life: float

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        plan, time = context.plan, context.settings.time
        if time is None or plan.rows.times is None or plan.is_empty:
            return
        span, seasons = time.high - time.low, context.settings.seasons
        least = max(
            [
                _LEAST_ROWS * span / len(np.unique(plan.rows.times)),
                *(_LEAST_PERIODS * s.period for s in seasons),
            ]
        )
        half_lives = dict.fromkeys([math.inf, *(max(span / count, least) for count in _HALVINGS)])
        for scale, half_life, has_trend in itertools.product(
            context.settings.scales, half_lives, (False, True)
        ):
            yield cls(scale, has_trend, half_life)

    def fit(self, training: TrainingSet) -> FormulaPath:
        sample, time, times = training.sample, training.settings.time, training.rows.times
        assert time is not None
        assert times is not None
        family = sample.family.on(self.scale)
        weights = sample.weights * np.maximum(0.5 ** ((times.max() - times) / self.half_life), 1e-9)
        shapes: list[Expression] = (
            [trend_factor(time).expression] if self.has_trend and np.ptp(times) else []
        )
        evaluator = Evaluator(training.values(training.rows.cells), len(times))

        def fitted(expressions: list[Expression]) -> Equation:
            draft = sample.equation(1.0, [Term(1.0, each) for each in expressions], self.scale)
            return with_coefficients(draft, evaluator, family, sample.target, weights)

        bases = [each.basis(time.name, times) for each in training.settings.seasons]
        design = np.vstack([evaluator.terms(fitted(shapes)), *bases])
        slopes = regress_in(family, design, sample.target, weights)[1][len(shapes) :]
        for season, basis in zip(training.settings.seasons, bases, strict=True):
            shapes += season.shapes(
                time.name, times, slopes[: len(basis)], is_dated=time.written.kind == "date"
            )
            slopes = slopes[len(basis) :]
        shapes = _without_idle_levels(fitted(shapes), evaluator, family, sample.target, weights)
        equation = self._with_other_columns(fitted, shapes, evaluator, training)
        most, check = (
            training.settings.max_terms or math.inf,
            ConstraintCheck(training.settings.constraints, sample),
        )
        if len(equation.terms) > most or not check.accepts(list(equation.terms)):
            return mean_path(sample)
        equation = unbiased(equation, replace(sample, weights=weights / weights.mean()), evaluator)
        return FormulaPath.of(bounded(equation, sample, training.settings))

    def _with_other_columns(
        self,
        fitted: Callable[[list[Expression]], Equation],
        shapes: list[Expression],
        evaluator: Evaluator,
        training: TrainingSet,
    ) -> Equation:
        sample, settings, best = training.sample, training.settings, fitted(shapes)
        assert settings.time is not None
        values = {
            x: column for x, column in sample.values.items() if x.column != settings.time.name
        }
        family, order = (
            sample.family.on(self.scale),
            np.argsort(
                sample.values.get(Numeric(settings.time.name), sample.target), kind="stable"
            ),
        )
        check = ConstraintCheck(
            replace(
                settings.constraints, required=settings.constraints.required - {settings.time.name}
            ),
            sample,
        )

        def criterion(equation: Equation) -> tuple[int, float]:
            """How many required columns a formula lacks, and its penalised criterion.

            That is of what each miss adds to the one before, which a chance drift cannot cut.
            """
            misses = (
                family.residuals(sample.target, evaluator.predict(equation))
                * np.sqrt(sample.weights)
            )[order]
            misses = misses / (
                np.ptp(family.residuals(sample.target, sample.typical_target())) or 1.0
            )
            carried = np.clip(misses[1:] @ misses[:-1] / (misses @ misses + 1e-300), 0, 1)
            fresh = misses[1:] - carried * misses[:-1]
            misfit = misfit_of(float(fresh @ fresh), len(misses))
            lacking = check.missing(term.expression for term in equation.terms)
            added = len(equation.terms) - len(shapes)
            return len(lacking), penalised(misfit, added, len(misses), added)

        # Twice, as a trend first takes up some of a drifting column's part.
        for _ in range(2 if values else 0):
            sums = evaluator.sum(best)
            own = evaluator.sum(replace(best, terms=best.terms[: len(shapes)]))
            weights = sample.weights * family.information(family.mean(sums))
            left = family.working_response(sample.target, sums) - own
            rows = LabelledRows(values, left, weights, len(left))
            search = TermSearch(rows, Vocabulary(values, self.scale, settings), check)
            for _, terms, _ in search.path(settings, len(left)):
                best = min(
                    best, fitted([*shapes, *(term.expression for term in terms)]), key=criterion
                )
                if len(shapes) + len(terms) > len(best.terms) + 1:
                    break
        return best
