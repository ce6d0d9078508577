"""A form's final fit, with a 95% interval for each constant, and any other optimum that ties."""

import math
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np

from steadfit._expression.derivatives import linear_parts
from steadfit._expression.tree import Symbol
from steadfit._fitting.form_fit import PRECISE, SCORED, FormFit
from steadfit._fitting.level_notes import with_level_notes
from steadfit._fitting.objective import Objective, bounds_of, with_estimates
from steadfit._fitting.profile import Profiles, constants_at, profiles
from steadfit._fitting.uncertainty import standard_errors
from steadfit._model.constants_table import constants_table, errors_spanned
from steadfit._model.estimates import NOT_SETTLED, Estimates, Parameter, Quantities

# The profiles of p constants on n rows cost about n p³. Past this, p² n, they take seconds; and
# so many rows leave little doubt that the loss is a parabola.
_MOST_PROFILED = 100_000
_MOST_RESTARTS = 3
# Optima whose −2 × log-likelihoods differ by less than this fit alike.
_ALIKE = 2.0
# The kinds of constant of a named curve that are above zero by their meaning.
_POSITIVE_KINDS = {"dose", "decay", "width", "period"}


def with_intervals(fit: FormFit, kind: Literal["form", "curve"]) -> tuple[FormFit, Estimates]:
    """The fit at full precision, and its constants' errors, 95% intervals and notes.

    If a profile comes upon a better optimum, the fit moves there.
    """
    start = fit.parameters
    for _ in range(_MOST_RESTARTS):
        fit = fit.restarted(start, PRECISE)
        estimates = standard_errors(fit, kind)
        places = np.flatnonzero([not each.is_at_bound for each in estimates.parameters])
        found = None
        if len(places) and not _is_parabola(fit):
            found = profile_of(fit, estimates, constants_at(places))
        if found is None or found.better is None:
            break
        start = with_estimates(start, found.better)
    parameters = list(estimates.parameters)
    is_profiled = found is not None and found.better is None
    if found is not None and is_profiled:
        for own, place in enumerate(places.tolist()):
            # A constant that has no error, such as the place of a jump, may yet have limits.
            if parameters[place].error is not None or not found.is_open[own].all():
                parameters[place] = _with_ends(
                    parameters[place], found.ends[own], found.is_open[own]
                )
    else:
        parameters = _from_errors(fit, estimates)
    estimates = replace(estimates, parameters=tuple(parameters), is_profiled=is_profiled)
    estimates = with_level_notes(fit, estimates)
    return fit, replace(estimates, other_optimum=_other_optimum(fit, estimates))


def has_profile(fit: FormFit, estimates: Estimates) -> bool:
    """Whether profile intervals are valid: the errors need no correction for groups, time, uneven
    noise or a plate."""
    return estimates.is_plain and not estimates.level_directions


def profile_of(fit: FormFit, estimates: Estimates, quantities: Quantities) -> Profiles | None:
    """The 95% intervals of some functions of the constants; None where no profile is at hand."""
    likelihood, root = fit.data.likelihood, np.array(estimates.covariance_root)
    is_affordable = fit.count**2 * len(fit.data) <= _MOST_PROFILED
    is_exact = fit.is_exact and estimates.freedom is not None
    if is_exact or not (is_affordable and has_profile(fit, estimates)):
        return None
    root[[each.error is None for each in estimates.parameters]] = 0
    scatter = fit.scatter(root.shape[1])
    deviation = likelihood.residual_deviation(scatter)
    rise = likelihood.profile_rise(scatter, errors_spanned(estimates))
    return profiles(fit.objective(), quantities, root, deviation, rise, fit.options.deadline)


def _is_parabola(fit: FormFit) -> bool:
    """Whether the loss is exactly quadratic, so that the profile gives the textbook's interval."""
    free = [each for each in fit.parameters if not each.is_fixed]
    return (
        fit.data.likelihood.is_least_squares
        and not np.isfinite(bounds_of(free)).any()
        and linear_parts(fit.form.expression, {Symbol(each.name) for each in free}) is not None
    )


def _with_ends(parameter: Parameter, ends: np.ndarray, is_open: np.ndarray) -> Parameter:
    """The constant with that interval. It is noted as not settled if an end `is_open`."""
    (least,), (most,) = bounds_of([parameter])
    # An end that a bound or the form's domain has stopped is only near it.
    for edge in filter(math.isfinite, (0.0, least, most)):
        is_near = np.abs(ends - edge) < 1e-3 * abs(parameter.estimate - edge)
        ends = np.where(is_open & is_near, edge, ends)
    low, high = (end if math.isfinite(end) else None for end in ends.tolist())
    return replace(parameter, interval=(low, high), note=NOT_SETTLED * bool(is_open.any()))


def _from_errors(fit: FormFit, estimates: Estimates) -> list[Parameter]:
    """The constants with intervals from their standard errors and Student's t.

    One that must be positive gets its interval in logs. A level may have its own freedom.
    """
    spanned = cache(lambda freedom: errors_spanned(replace(estimates, freedom=freedom)))
    freedoms: dict[object, int | None] = {each.level: each.freedom for each in estimates.levels}
    in_logs = {each.name for each in estimates.random if each.scale == "log"}
    positive = {name for name in fit.form.names if _is_positive(fit, name)}

    def with_interval(each: Parameter) -> Parameter:
        freedom = freedoms.get(each.level) or estimates.freedom
        reach = spanned(freedom) * (each.error or 0.0)
        if reach and (each.name in in_logs or (each.name in positive and each.estimate > 0)):
            return _on_log_scale(each, reach)
        if reach and freedom != estimates.freedom:
            return replace(each, interval=(each.estimate - reach, each.estimate + reach))
        return each

    return list(map(with_interval, estimates.parameters))


def _is_positive(fit: FormFit, name: str) -> bool:
    """Whether a constant must be above zero: by its bound, by its meaning in a named curve, or
    because the form is undefined otherwise."""
    is_own = np.array([each.name == name for each in fit.parameters])
    hint = fit.form.hints.get(name)
    if fit.parameters[is_own.argmax()].least == 0 or (hint and hint.kind in _POSITIVE_KINDS):
        return True
    objective = Objective(fit.form.expression, fit.parameters, fit.data)
    with np.errstate(all="ignore"):
        return bool(np.isnan(objective.means(np.where(is_own, -1, 1) * objective.start)).any())


def _on_log_scale(parameter: Parameter, reach: float) -> Parameter:
    with np.errstate(over="ignore"):
        factor = np.exp(reach / parameter.estimate)
        ends = parameter.estimate * np.array([1 / factor, factor])
    return _with_ends(parameter, ends, np.isinf(ends))


def _other_optimum(fit: FormFit, estimates: Estimates) -> tuple[Parameter, ...]:
    """The constants of another optimum that fits as well but lies outside the intervals.

    There is none where a named curve says which is meant, or where only signs differ.
    """
    if fit.form.curve or not fit.other_optima:
        return ()
    table, ours = constants_table(estimates), np.array([x.estimate for x in fit.parameters])
    for start in fit.other_optima:
        other = fit.restarted(start, SCORED)
        theirs = np.array([each.estimate for each in other.parameters])
        is_outside = (theirs < table["low"]) | (theirs > table["high"])
        is_outside &= ~np.isclose(theirs, ours, rtol=1e-3, atol=0)
        is_mirror = np.allclose(np.abs(theirs), np.abs(ours), rtol=1e-3, atol=0)
        is_alike = other.misfit < fit.misfit + _ALIKE or other.is_exact
        if is_alike and is_outside.any() and not is_mirror:
            return tuple(other.parameters[place] for place in np.flatnonzero(is_outside))
    return ()
