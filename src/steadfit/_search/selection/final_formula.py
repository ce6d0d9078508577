"""The formula that is printed: rounded, with its limits and the errors of its constants."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._export.form_text import form_text
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.uncertainty import standard_errors
from steadfit._model.equation import Equation, Horizon
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._model.limits import with_limits
from steadfit._model.naming import with_named_constants, with_named_values
from steadfit._model.rounding import FINE_ROUNDING, ROUNDING_SHARE, finished
from steadfit._model.rows import Rows, Sample
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.extrapolation import rebounded
from steadfit._search.forms.fitting import refitted_shape
from steadfit._search.large_tables import refitted
from steadfit._search.selection.model_selection import ScoredCandidate
from steadfit._search.settings import Settings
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
    """The chosen formula rounded, with its limits and the errors of its constants.

    `whole` is the `table` encoded, where the search saw a sample and a refit should see all.
    """
    draft, settings, scale = chosen.equation, plan.settings, chosen.candidate.scale
    if settings.time is not None:
        draft = replace(draft, horizon=Horizon(settings.time, reach(plan.splits)))
    if chosen.estimates is not None:  # every fold fitted this very form
        return FinalFormula(draft, chosen, chosen.predictions, False, chosen.estimates)
    rows, sample = plan.rows, plan.final.sample
    on_all_rows = None if whole is None else refitted(draft, whole, settings)
    if whole is not None and on_all_rows is not None:
        draft, rows, sample = on_all_rows, table, replace(sample, columns=whole.columns)
    share = ROUNDING_SHARE * _share_within_subjects(chosen, plan)
    keep_terms = bool(settings.constraints.required)
    equation = finished(draft, sample, keep_terms=keep_terms, share=share)
    plain = _plainly_fitted(equation, rows, sample, scale, settings) if settings.refit else None
    if plain is not None:
        equation = finished(plain, sample, keep_terms=True, share=min(share, FINE_ROUNDING))
        chosen = _plainly_fitted_in_folds(chosen, plan)
    equation = rebounded(equation, sample, settings)
    shape = _fitted_shape(equation, rows, sample, scale, settings)
    estimates = standard_errors(shape, "refit")
    return FinalFormula(
        replace(equation, form=form_text(shape.form.expression)),
        chosen,
        chosen.predictions,
        on_all_rows is not None,
        estimates if plain is None else replace(estimates, kind="shape"),
    )


def _fitted_shape(
    equation: Equation, rows: Rows, sample: Sample, scale: Scale, settings: Settings
) -> FormFit:
    expression = with_named_constants(equation, reserved=rows.cells)
    return refitted_shape(expression, rows, sample, scale, settings.form_options)


def _plainly_fitted(
    equation: Equation, rows: Rows, sample: Sample, scale: Scale, settings: Settings
) -> Equation | None:
    """The equation with all its constants fitted to the rows, as a form's are; None if those would
    go against a direction that the user gave."""
    shape = _fitted_shape(equation, rows, sample, scale, settings)
    plain = with_named_values(equation, (each.estimate for each in shape.parameters))
    check = ConstraintCheck(replace(settings.constraints, required=frozenset()), sample)
    return with_limits(plain, sample.values) if check.accepts(list(plain.terms)) else None


def _plainly_fitted_in_folds(chosen: ScoredCandidate, plan: CrossValidation) -> ScoredCandidate:
    """The choice scored anew, after each fold's formula is plainly fitted to its rows."""
    equations, predictions = [], []
    for fold, equation in zip(plan.folds, chosen.fold_equations, strict=True):
        scale, held_out = chosen.candidate.scale, plan.held_out(fold)
        plain = _plainly_fitted(equation, fold.rows, fold.sample, scale, plan.settings)
        equations.append(rebounded(plain or equation, fold.sample, plan.settings))
        predictions.append(equations[-1].predict(held_out.cells, len(held_out)))
    return replace(chosen, fold_equations=equations, predictions=plan.splits.gather(predictions))


def _share_within_subjects(chosen: ScoredCandidate, plan: CrossValidation) -> float:
    """The noise within subjects over the whole error. Rounding must spare effects of that size."""
    if not plan.has_subjects:
        return 1.0
    rows, family = plan.rows, plan.rows.family.on(chosen.equation.scale)
    residuals = family.residuals(rows.target, chosen.predictions)
    residuals = residuals / (np.abs(residuals).max() or 1.0)
    offsets = RandomOffsets.of(plan.splits.groups, residuals, np.ones(len(rows)))
    return float(np.linalg.norm(offsets.whitened(residuals)) / (np.linalg.norm(residuals) or 1.0))
