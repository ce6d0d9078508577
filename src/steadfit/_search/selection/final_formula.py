"""The formula that is printed, and a check that the folds' score describes it.

Each fold searches for itself, so where the search is unstable the folds score other formulas.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._export.form_text import form_text
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric
from steadfit._fitting.least_squares import regress
from steadfit._model.equation import Equation, Horizon
from steadfit._model.estimates import Estimates
from steadfit._model.naming import with_named_constants
from steadfit._model.rounding import finished
from steadfit._model.rows import Rows, Sample
from steadfit._search.forms.fitting import refit_estimates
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
    expression = with_named_constants(equation, reserved=table.cells)
    estimates = refit_estimates(
        expression, rows, sample, chosen.candidate.scale, settings.form_options
    )
    predictions = _reconciled(equation, chosen.predictions, plan)
    return FinalFormula(
        replace(equation, form=form_text(expression)),
        chosen,
        predictions,
        refit is not None,
        estimates,
    )


def printable_equation(chosen: ScoredCandidate, sample: Sample) -> Equation:
    return finished(chosen.equation, sample) if chosen.estimates is None else chosen.equation


def _reconciled(equation: Equation, held_out: Floats, plan: CrossValidation) -> Floats:
    """New rows are missed no less than the formula's own, and not much more than its terms miss
    when they are refitted in each fold. Beyond those bounds, the bound stands."""
    rows, splits = plan.rows, plan.splits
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
    misses = _with_terms_fixed(equation, plan) - rows.target
    misses = np.where(np.abs(misses) > np.abs(own - rows.target), misses, own - rows.target)
    worst = rows.target + misses * math.sqrt(flattery)
    return worst if stated < score(rows, splits, worst).r2 - _TOLERANCE else held_out


def _with_terms_fixed(equation: Equation, plan: CrossValidation) -> Floats:
    rows, total = plan.rows, Numeric("sum")
    outputs = equation.transform(equation.values(rows.cells), len(rows)).T
    target, sums = rows.family.on(equation.scale).link(rows.target), []
    for split in plan.splits.folds:
        own = split.training
        intercept, slopes = regress(outputs[:, own], target[own], rows.weights[own])
        sums.append(intercept + slopes @ outputs[:, split.held_out])
    return evaluate(equation.from_sum(total), {total: plan.splits.gather(sums)})
