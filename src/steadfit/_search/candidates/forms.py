"""Candidates whose constants have names: a typed form, and a named curve."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit._columns.columns import CategoryColumn
from steadfit._errors import SteadfitError, counted, refusal, rows_named
from steadfit._export.form_text import form_text
from steadfit._expression.digits import is_simple
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Constant, constants, symbols_in, walk
from steadfit._fitting.answers import with_answers
from steadfit._fitting.confidence import with_intervals
from steadfit._fitting.curves import HEIGHTS, RARE
from steadfit._fitting.form_fit import FormFit, fit_pooled
from steadfit._fitting.forms import Form
from steadfit._fitting.global_search import THOROUGH
from steadfit._fitting.levels import fit_by_level
from steadfit._fitting.mirrors import as_named
from steadfit._fitting.objective import Observations
from steadfit._model.clipping import bounds
from steadfit._model.equation import Equation
from steadfit._model.estimates import TOO_FEW_ROWS, Estimates, Parameter
from steadfit._model.family import Scale
from steadfit._model.limits import with_limits
from steadfit._model.naming import has_searched_names, in_numbers
from steadfit._model.rounding import EXACT_ERROR, FINE_ROUNDING, ROUNDING_SHARE
from steadfit._model.rows import Rows
from steadfit._notes import Mention
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.laws import PowerLaw, bounded_law, is_offered
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.extrapolation import bounded, held_near
from steadfit._search.forms.curve_search import beats_the_mean, criterion, leaves_a_pattern
from steadfit._search.forms.fitting import compared, equation_of, observations, refitted_on
from steadfit._search.forms.open_forms import completed
from steadfit._search.laws.sample import CLEAN, Law
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scores import error_share
from steadfit._search.validation.splits import Split


@dataclass(frozen=True)
class FormCandidate(Candidate):
    """The best of several forms by BIC on all rows. The folds refit that one."""

    fits: dict[Split, FormFit]
    estimates: Estimates  # of the fit to all rows
    is_slow, reads_censoring = False, True

    @classmethod
    def of(cls, ranked: list[FormFit], plan: CrossValidation, scale: Scale) -> Self:
        best, estimates = with_intervals(
            as_named(ranked[0]), "form" if plan.settings.forms else "curve"
        )
        ranked, estimates = [best, *ranked[1:]], with_answers(best, estimates)
        in_folds = [[_in_fold(each, fold) for fold in plan.folds] for each in ranked]
        first, *others = [compared(*pair, plan) for pair in zip(ranked, in_folds, strict=True)]
        fits = dict(zip(plan.splits.folds, in_folds[0], strict=True))
        estimates = replace(estimates, comparison=(replace(first, chosen=True), *others))
        return cls(scale, fits | {plan.final.split: best}, estimates)

    def fit(self, training: TrainingSet) -> FormulaPath:
        fit, settings = self.fits[training.split], training.settings
        is_typed, is_final = bool(settings.forms), not training.split.held_out.any()
        short = fit
        if is_final:  # a typed form keeps more digits
            short = (
                fit.rounded(FINE_ROUNDING) if is_typed else fit.rounded(ROUNDING_SHARE, EXACT_ERROR)
            )
        equation = equation_of(short, training, named=is_typed or fit.options.by is not None)
        if not ConstraintCheck(settings.constraints, training.sample).accepts(list(equation.terms)):
            return mean_path(training.sample)
        if is_typed and settings.clip is None and _needs_limits(fit):
            equation = _with_searched_limits(equation, training)
        elif is_typed:
            clip = bounds(settings.clip, training.rows.target, extrapolates=True)
            equation = equation.clipped(*clip)
        else:
            equation = bounded_law(equation, training)
        equation = _with_short_levels(equation, self.estimates)
        path = FormulaPath.of(equation)
        if fit.data.family.is_discrete and not fit.data.is_linked:
            path = FormulaPath.of(equation.clipped(*fit.data.family.possible))
        if not is_final:
            return path
        parameters = (
            replace(p, printed=q.estimate)
            for p, q in zip(self.estimates.parameters, short.parameters, strict=True)
        )
        return replace(path, estimates=replace(self.estimates, parameters=tuple(parameters)))


def _with_short_levels(equation: Equation, estimates: Estimates) -> Equation:
    """The equation with its levels of too few rows marked, so that `predict` warns."""
    short = tuple(each.level for each in estimates.levels if each.note == TOO_FEW_ROWS)
    columns = (
        replace(x, too_short=short)
        if isinstance(x, CategoryColumn) and x.name == estimates.by
        else x
        for x in equation.columns
    )
    return replace(equation, columns=tuple(columns))


def _needs_limits(fit: FormFit) -> bool:
    """Whether the form came from a searched formula, and is not clean enough to be a law."""
    spare_share = max(len(fit.data) - fit.count, 0) / len(fit.data)
    is_clean = _relative_error(fit) < CLEAN * math.sqrt(spare_share)
    return has_searched_names(fit.form.expression) and not is_clean


def _with_searched_limits(equation: Equation, training: TrainingSet) -> Equation:
    """A typed form's equation, with the limits that a searched formula would get.

    Its constants are not shrunk, so its predictions are also held near the targets, unless they are
    forecasts.
    """
    equation = bounded(equation, training.sample, training.settings)
    if training.settings.time is None:
        equation = held_near(equation, training.sample)
    return with_limits(equation, equation.values(training.rows.cells))


def _relative_error(fit: FormFit) -> float:
    """The norm of a fit's residuals, as a share of that of the mean's residuals."""
    data = fit.data
    mean = np.full(len(data), np.average(data.target, weights=data.weights))
    return fit.residual_norm / (data.likelihood.residual_norm(mean) or 1.0)


def _in_fold(fit: FormFit, fold: TrainingSet) -> FormFit:
    if fit.given is None:
        return refitted_on(fit, fold)
    return completed(refitted_on(fit.given, fold), fold)


def _fit_form(form: Form, plan: CrossValidation, scale: Scale) -> FormFit:
    final = plan.final
    options = replace(plan.settings.form_options, deadline=plan.settings.deadline)
    data = observations(final.rows, final.sample, [form], scale, options.by)
    if form.curve is not None and data.family.is_discrete:  # it is the chance or the rate itself
        heights = {name: data.family.possible for name in form.names if name in HEIGHTS}
        data, options = (
            replace(data, is_linked=False),
            replace(options, bounds=heights | dict(options.bounds)),
        )
    pooled = fit_pooled(form, options, data, THOROUGH, final.rng("form"))
    if pooled is None:
        raise _not_finite(form, data, final.rows)
    if form.is_open:
        return replace(completed(pooled, final), given=pooled)
    fit = fit_by_level(pooled, final.rng("levels"))
    if fit.count >= len(data):
        raise SteadfitError(
            f"Too few rows: {form.text} has {counted(fit.count, 'constant')} to fit, which takes "
            f"at least {fit.count + 1} rows, and there are {len(data)}."
        )
    return fit


def _not_finite(form: Form, data: Observations, rows: Rows) -> SteadfitError:
    """The error for a form that is not finite, naming the part and the rows to blame if any."""
    for part in (node for node in walk(form.expression) if not symbols_in(node)):
        bad = ~np.isfinite(np.broadcast_to(evaluate(part, data.values), len(data)))
        if bad.any():
            where = rows_named(rows.labels[bad])
            return SteadfitError(
                f"In the form {form.text}, {form_text(part)} is not finite in {where}."
            )
    advice = "Look for a logarithm, a root or a power of a negative number, or give "
    return refusal(
        f"The form {form.text} is not finite in every row for any constants that were tried.",
        kind="not finite",
        remedy=(advice, Mention("start"), " values."),
    )


class TypedForm(FormCandidate):
    """The user's forms. With `by` and no form: the named curves, and a searched sum of terms."""

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        plan, settings = context.plan, context.settings
        for scale in settings.scales:
            fits = []
            for done, form in enumerate(settings.forms):
                settings.monitor.report("Fitting the form", 0.7 * done / len(settings.forms))
                fits.append(_fit_form(form, plan, scale))
            if fits:
                yield cls.of(sorted(fits, key=lambda fit: fit.bic), plan, scale)
            else:
                check = ConstraintCheck(settings.constraints, plan.final.sample)
                curves = [
                    f for f in context.named_curves[scale] if not check.missing([f.expression()])
                ]
                fits = [*curves, _fit_form(Form("...", Constant(0.0), is_open=True), plan, scale)]
                yield cls.of(sorted(fits, key=criterion), plan, scale)


class NamedCurveCandidate(FormCandidate):
    """The curve of one column, on either scale, that is best by the penalised criterion.

    It is trusted where that column is the only one or leaves little noise, since teachers can only
    approximate such a curve. A product of powers that is better still takes its place.
    """

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Candidate]:
        plan, most = context.plan, context.settings.max_terms or math.inf
        options: list[tuple[float, Scale, list[FormFit], bool]] = []
        for scale, fits in context.named_curves.items():
            if ranked := [fit for fit in fits if len(in_numbers(fit.expression())[1]) <= most]:
                options.append((criterion(ranked[0]), scale, ranked, False))
                law = context.products[scale] if context.allows_laws else None
                if law is not None and is_offered(law):
                    value = _power_law_criterion(law, ranked[0], plan.final, scale)
                    options.append((value, scale, ranked, True))
        if not options:
            return
        best = {scale: ranked[0] for _, scale, ranked, _ in options}
        errors = {s: error_share(f.means(), f.data.target, f.data.weights) for s, f in best.items()}
        least = min(errors.values())
        barred = {s for s, fit in best.items() if _misses_the_large_values(fit, errors[s], least)}
        options = [each for each in options if each[1] not in barred]
        _, scale, ranked, is_law = min(options, key=lambda option: option[0])
        is_trusted = plan.final.has_one_column or _relative_error(ranked[0]) < CLEAN
        if is_law:
            yield PowerLaw(scale, is_trusted=is_trusted)
        elif ranked[0].form.curve != "line" and beats_the_mean(ranked[0], plan):
            yield replace(cls.of(ranked, plan, scale), is_trusted=is_trusted)


def _misses_the_large_values(fit: FormFit, error: float, least_error: float) -> bool:
    """Whether a curve misses in a pattern, and in the target's own units by many times the least
    error of any.

    The likelihood may still prefer it on the log scale, but that judges a scale only where the
    curve is right.
    """
    return error > CLEAN and least_error < CLEAN * error and leaves_a_pattern(fit)


def _power_law_criterion(law: Law, curve: FormFit, final: TrainingSet, scale: Scale) -> float:
    """The criterion of a product of powers, on the same rows and scale as a curve's. It wins a tie,
    since it may have snapped to simple powers."""
    form = Form("", final.standard_units.in_own_units(law.expression))
    data = observations(final.rows, final.sample, [form], scale)
    count = sum(not is_simple(value) for value in constants(law.expression))
    stand_ins = tuple(Parameter(str(place), 0.0) for place in range(count))
    fit = FormFit.solved(form, curve.options, data, [])
    return (
        -math.inf
        if law.is_exact
        else criterion(replace(fit, parameters=stand_ins)) - RARE / 2 - 0.01
    )
