"""The formula that is printed: rounded, with its limits and the errors of its constants."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._export.form_text import form_text
from steadfit._fitting.uncertainty import standard_errors
from steadfit._model.equation import Equation, Horizon
from steadfit._model.estimates import Estimates
from steadfit._model.naming import with_named_constants
from steadfit._model.rounding import ROUNDING_SHARE, finished
from steadfit._model.rows import Rows, Sample
from steadfit._search.extrapolation import rebounded
from steadfit._search.forms.fitting import refitted_shape
from steadfit._search.large_tables import refitted
from steadfit._search.selection.model_selection import ScoredCandidate
from steadfit._search.time.forward_splits import reach
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.subjects import RandomOffsets


@dataclass(frozen=True)
class FinalFormula:
    equation: Equation
    scored: ScoredCandidate
    predictions: Floats  # on which its score and its intervals rest
    is_refitted: bool  # to all rows, of which the search saw a sample
    estimates: Estimates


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
    share = ROUNDING_SHARE * _share_within_subjects(chosen, plan)
    keep_terms = bool(settings.constraints.required)
    equation = finished(refit or draft, sample, keep_terms=keep_terms, share=share)
    equation = rebounded(equation, sample, settings)
    expression = with_named_constants(equation, reserved=table.cells)
    shape = refitted_shape(expression, rows, sample, chosen.candidate.scale, settings.form_options)
    return FinalFormula(
        replace(equation, form=form_text(expression)),
        chosen,
        chosen.predictions,
        refit is not None,
        standard_errors(shape, "refit"),
    )


def _share_within_subjects(chosen: ScoredCandidate, plan: CrossValidation) -> float:
    """The noise within subjects over the whole error. Rounding must spare effects of that size."""
    if not plan.has_subjects:
        return 1.0
    rows, family = plan.rows, plan.rows.family.on(chosen.equation.scale)
    residuals = family.residuals(rows.target, chosen.predictions)
    residuals = residuals / (np.abs(residuals).max() or 1.0)
    offsets = RandomOffsets.of(plan.splits.groups, residuals, np.ones(len(rows)))
    return float(np.linalg.norm(offsets.whitened(residuals)) / (np.linalg.norm(residuals) or 1.0))
