"""A form on a training set: its rows, its fits in the folds, and its equation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from steadfit._columns.columns import read
from steadfit._export.form_text import form_text
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import (
    Expression,
    Symbol,
    addends,
    features_in,
    substituted,
    symbols_in,
)
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.forms import Form, FormOptions
from steadfit._fitting.objective import Observations
from steadfit._fitting.solver import Precision
from steadfit._likelihood.choosing import likelihood_of
from steadfit._model.equation import Equation, Term
from steadfit._model.estimates import ComparedForm, Parameter
from steadfit._model.family import Scale
from steadfit._model.limits import with_limits
from steadfit._model.naming import in_numbers
from steadfit._model.rows import Rows, Sample
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scores import score


def observations(
    rows: Rows, sample: Sample, forms: Iterable[Form], scale: Scale, by: str | None = None
) -> Observations:
    features = {feature: None for form in forms for feature in features_in(form.expression)}
    values = {feature: read(feature, sample.columns, rows.cells) for feature in features}
    levels = None if by is None else rows.cells[by]
    return Observations(values, likelihood_of(rows, scale), levels, rows.family.is_discrete)


def refitted_on(fit: FormFit, training: TrainingSet) -> FormFit:
    """The fit of the same form to one training set's rows."""
    return fit.on(training.split.training, training.rng("refit"))


def compared(fit: FormFit, in_folds: Sequence[FormFit], plan: CrossValidation) -> ComparedForm:
    predictions = []
    for fold, own in zip(plan.folds, in_folds, strict=True):
        found = own.data.means(evaluate(own.expression(), fold.values(plan.held_out(fold).cells)))
        predictions.append(
            np.where(np.isfinite(found), found, fold.sample.mean(fold.sample.target))
        )
    r2 = score(plan.rows, plan.splits, plan.splits.gather(predictions)).r2
    return ComparedForm(fit.form.text, fit.count, fit.bic, fit.aicc, r2)


def equation_of(fit: FormFit, training: TrainingSet, *, named: bool) -> Equation:
    """A form's fit as an equation: in its symbols if `named`, else in numbers. It has no clip."""
    expression = fit.expression()
    intercept, terms = (
        (0.0, [Term(*part) for part in addends(expression)]) if named else in_numbers(expression)
    )
    equation = training.sample.equation(
        intercept, terms, fit.data.family.scale if fit.data.is_linked else "linear"
    )
    equation = replace(equation, form=form_text(fit.form.expression))
    return with_limits(equation, equation.values(training.rows.cells))


def refitted_shape(
    expression: Expression, rows: Rows, sample: Sample, scale: Scale, options: FormOptions
) -> FormFit:
    """The plain fit of a searched formula's named constants, from their printed values."""
    symbols = symbols_in(expression)
    form = Form("", substituted(expression, {each: Symbol(each.name) for each in symbols}))
    start = [Parameter(each.name, each.values[0], printed=each.value) for each in symbols]
    data = observations(rows, sample, [form], scale)
    return FormFit.solved(form, options, data, start, Precision(50, 1e-10))
