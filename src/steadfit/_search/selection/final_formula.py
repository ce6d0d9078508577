"""The formula that is printed, and a check that the folds' score describes it.

Each fold searches for itself, so where the search is unstable the folds score other formulas.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._export.form_text import form_text
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Expression
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.uncertainty import standard_errors
from steadfit._model.equation import Equation, Horizon
from steadfit._model.estimates import Estimates
from steadfit._model.naming import with_named_constants
from steadfit._model.rounding import finished
from steadfit._model.rows import Rows, Sample
from steadfit._search.extrapolation import rebounded
from steadfit._search.forms.fitting import refitted_on, refitted_shape
from steadfit._search.large_tables import refitted
from steadfit._search.selection.simplest_rule import ScoredCandidate
from steadfit._search.time.forward_splits import reach
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score

# A term was the best of thousands. Choosing it may flatter the error by up to this many parts in
# the number of independent rows.
_SEARCH_PRICE = 14.0
# A smaller difference in R² is not worth a correction.
_TOLERANCE = 0.02


@dataclass(frozen=True)
class FinalFormula:
    equation: Equation
    scored: ScoredCandidate
    predictions: Floats  # on which its score and its intervals rest
    is_refitted: bool  # to all rows, of which the search saw a sample
    estimates: Estimates

    @property
    def is_rescored(self) -> bool:
        return self.predictions is not self.scored.predictions and bool(self.equation.terms)


def final_formula(
    chosen: ScoredCandidate, plan: CrossValidation, table: Rows, whole: Sample | None
) -> FinalFormula:
    """`whole` is the `table` encoded, where the search saw a sample and a refit should see all."""
    draft, time = chosen.equation, plan.settings.time
    if time is not None:
        draft = replace(draft, horizon=Horizon(time, reach(plan.splits)))
    if chosen.estimates is not None:  # every fold fitted this very form
        return FinalFormula(draft, chosen, chosen.predictions, False, chosen.estimates)
    rows, sample, settings = plan.rows, plan.final.sample, plan.settings
    refit = None if whole is None else refitted(draft, whole, settings)
    if whole is not None and refit is not None:
        rows, sample = table, replace(sample, columns=whole.columns)
    equation = finished(refit or draft, sample, keep_terms=bool(settings.constraints.required))
    equation = rebounded(equation, sample, settings)
    expression = with_named_constants(equation, reserved=table.cells)
    shape = refitted_shape(expression, rows, sample, chosen.candidate.scale, settings.form_options)
    return FinalFormula(
        replace(equation, form=form_text(expression)),
        chosen,
        _reconciled(equation, expression, chosen, plan),
        refit is not None,
        standard_errors(shape, "refit"),
    )


def printable_equation(chosen: ScoredCandidate, sample: Sample) -> Equation:
    return finished(chosen.equation, sample) if chosen.estimates is None else chosen.equation


def _reconciled(
    equation: Equation, expression: Expression, chosen: ScoredCandidate, plan: CrossValidation
) -> Floats:
    """New rows are missed no less than the formula's own, and not much more than when its constants
    are refitted in each fold. Beyond those bounds, the bound stands."""
    rows, splits, held_out = plan.rows, plan.splits, chosen.predictions
    if not equation.terms and splits.scored.all() and not rows.family.is_discrete:
        # The mean needs no search, so each group can be left out by itself, with far less noise.
        weights, totals = (
            np.bincount(splits.groups, rows.weights * x) for x in (1, rows.target - rows.target[0])
        )
        return rows.target[0] + ((totals.sum() - totals) / (weights.sum() - weights))[splits.groups]
    if not equation.terms or plan.sources or rows.censored is not None or splits.times is not None:
        # A source's rows stand behind the formula too, a limit has no miss to scale, and a
        # formula's own misses say nothing of later rows.
        return held_out
    own = np.where(splits.scored, equation.predict(rows.cells, len(rows)), np.nan)
    stated, best = (score(rows, splits, each).r2 for each in (held_out, own))
    if stated > best + _TOLERANCE:
        return own
    if rows.family.is_discrete:  # a chance cannot be moved to miss by a given amount
        return held_out
    flattery = 1 + _SEARCH_PRICE * len(equation.terms) / splits.independent_rows(rows.weights)

    def is_understated(bound: Floats) -> bool:
        return stated < score(rows, splits, bound).r2 - _TOLERANCE

    misses = own - rows.target
    if not is_understated(rows.target + math.sqrt(flattery) * misses):  # refits only add to these
        return held_out
    options = plan.settings.form_options
    shape = refitted_shape(expression, rows, plan.final.sample, chosen.candidate.scale, options)
    worst = rows.target + math.sqrt(flattery) * _widened(misses, shape, plan)
    return worst if np.isfinite(worst[splits.scored]).all() and is_understated(worst) else held_out


def _widened(misses: Floats, shape: FormFit, plan: CrossValidation) -> Floats:
    """A term can be bent to meet one row. So a row is missed by no less than when all constants are
    refitted without its fold, nor than the standard error with which the other rows predict it."""
    data = shape.data
    in_folds = plan.splits.gather(
        evaluate(refitted_on(shape, fold).expression(), data.take(fold.split.held_out).values)
        for fold in plan.folds
    )
    leverages = (objective := shape.objective()).leverages(objective.start)
    with np.errstate(all="ignore"):
        noise = (
            shape.residual_norm
            * data.family.deviation(shape.means())
            / np.sqrt(len(data) * data.weights)
        )
        errors = noise * np.sqrt(leverages / (1 - leverages))
    least = np.maximum(np.abs(in_folds - data.target), errors)
    return np.copysign(np.maximum(np.abs(misses), least), misses)
