"""The standard errors of a fit's constants, from its Jacobian at the optimum."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._errors import listed
from steadfit._expression.derivatives import linear_parts
from steadfit._expression.tree import Call, Expression, features_in, symbols_in, walk
from steadfit._fitting.covariance import Covariance, notes_on, square_root
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.level_notes import level_sizes
from steadfit._fitting.mixed import MixedFit
from steadfit._fitting.mixed_errors import mixed_covariance, own_constants
from steadfit._fitting.objective import FLAT
from steadfit._fitting.plate import PlateFit
from steadfit._fitting.plate_errors import plate_covariance
from steadfit._likelihood.dependence import widest
from steadfit._model.equation import inverse_link
from steadfit._model.estimates import Estimates, Parameter

# A constant takes part in a direction that the rows cannot see, if it has this share in it.
_INVOLVED = 1e-3
_MOST_TIED = 200  # constants of a plate, for one whole covariance


class Whitened(NamedTuple):
    """A fit's Jacobian in orthonormal coordinates, where independent rows give unit covariance."""

    root: Floats  # (constants, directions): from those coordinates back to the constants
    basis: Floats  # (directions, rows), orthonormal
    residuals: Floats
    notes: list[str]  # why a constant has no error, if it has none


def whitened(fit: FormFit) -> Whitened:
    parameters, objective = fit.parameters, fit.objective()
    _, jacobian, residuals = objective.linearise(objective.start)
    jacobian = np.nan_to_num(jacobian, posinf=0, neginf=0)
    notes = notes_on(parameters, np.ones(len(parameters), bool))
    free = [place for place, note in enumerate(notes) if not note]
    if not free:
        return Whitened(np.zeros((len(notes), 0)), np.zeros((0, len(residuals))), residuals, notes)
    lengths, left, singular, right = scaled_svd(jacobian[free])
    is_seen = singular > FLAT * singular.max()
    root = np.zeros((len(parameters), is_seen.sum()))
    root[free] = left[:, is_seen] / singular[is_seen] / lengths
    unseen = np.abs(np.eye(len(free)) - left[:, is_seen] @ left[:, is_seen].T) > _INVOLVED**2
    for own in np.flatnonzero(unseen.diagonal()):
        others = (parameters[free[x]].name for x in np.flatnonzero(unseen[own]) if x != own)
        names = listed(dict.fromkeys(others))
        notes[free[own]] = (
            f"cannot be told apart from {names}" if names else "has no effect on these rows"
        )
    return Whitened(root, right[is_seen], residuals, notes)


def textbook_errors(fit: FormFit) -> tuple[Parameter, ...]:
    """The constants with the errors that independent rows of even noise would give."""
    found, likelihood = whitened(fit), fit.data.likelihood
    deviation = likelihood.residual_deviation(fit.scatter(len(found.basis)))
    return _with_errors(fit, found.notes, deviation * found.root)


def _with_errors(fit: FormFit, notes: list[str], root: Floats) -> tuple[Parameter, ...]:
    return tuple(
        replace(each, error=None if note else math.hypot(*row), note=note)
        for each, note, row in zip(fit.parameters, notes, np.nan_to_num(root), strict=True)
    )


def standard_errors(fit: FormFit, kind: Literal["form", "curve", "refit"]) -> Estimates:
    """The constants with their errors and their covariance."""
    data, found = fit.data, _covariance(fit)
    estimates = Estimates(
        kind,
        inverse_link(fit.form.expression, data.family.scale if data.is_linked else "linear"),
        _with_errors(fit, found.notes, found.root),
        fit.options.by,
        tuple(map(tuple, np.nan_to_num(found.root).tolist())),
        found.freedom,
        found.deviation,
        ratios=_ratios(fit.form.expression, kind == "refit") if data.is_linked else (),
        is_penalised=fit.is_penalised,
        in_logs=data.family.in_logs,
        noise=found.noise,
        is_weighted=data.likelihood.noise_factors is not None,
        dependence=found.dependence,
        is_separated=fit.is_separated,
        converged=fit.converged,
        level_directions=found.level_directions,
        levels=level_sizes(fit, found.level_freedom),
    )
    if isinstance(fit, MixedFit):
        return replace(estimates, random=fit.random, subjects=own_constants(fit))
    return estimates


def _covariance(fit: FormFit) -> Covariance:
    if isinstance(fit, MixedFit):
        return mixed_covariance(fit)
    # Groups and time tie levels together, which blocks cannot hold. So they serve there only for
    # levels that share nothing, and are too many for one whole covariance.
    is_apart = all(each.level is not None or each.is_fixed for each in fit.parameters)
    is_tied = fit.data.likelihood.dependence and (fit.count <= _MOST_TIED or not is_apart)
    if isinstance(fit, PlateFit) and not is_tied:
        return plate_covariance(fit)
    return _whole_covariance(fit)


def _whole_covariance(fit: FormFit) -> Covariance:
    """The covariance as one matrix, allowing for groups, for time, or else for uneven noise."""
    data, likelihood, found = fit.data, fit.data.likelihood, whitened(fit)
    scatter = fit.scatter(len(found.basis))
    deviation = likelihood.residual_deviation(scatter)
    covariance: Floats = np.eye(len(found.basis))
    freedom, noise = scatter.freedom, likelihood.noise
    if deviation and not fit.is_exact:
        if fit.options.variance == "auto" and likelihood.has_plain_variance:
            row_factors = likelihood.row_factors[fit.live_rows]
            noise = fit.noise_estimator().likeliest_beside_misfit(row_factors)
        if noise is not likelihood.noise:  # the constants stay, and their errors are a sandwich
            noise = noise.times(1 / deviation)
            weighted = found.basis * noise.factors(fit.means(), data.levels)
            covariance = weighted @ weighted.T
    freedom = freedom and max(freedom // (1 + noise.constants), 1)
    dependent = widest(likelihood.dependence, found.basis, found.residuals / (deviation or 1))
    if dependent is not None and found.basis.size:
        covariance, freedom = dependent[1]
    root = deviation * found.root @ square_root(covariance)
    dependence = None if dependent is None else dependent[0].name
    return Covariance(root, found.notes, freedom, scatter.deviation, noise, dependence)


def _ratios(expression: Expression, is_searched: bool) -> tuple[str, ...]:
    """The constants whose exponentials are odds or rate ratios: those that multiply a term.

    A searched constant of a curved term is left out, as its name would suggest a ratio per unit.
    """
    parts = {s: part[s] for s in symbols_in(expression) if (part := linear_parts(expression, [s]))}
    return tuple(
        s.name
        for s, part in parts.items()
        if any(features_in(part)) and not symbols_in(part) and not (is_searched and _bends(part))
    )


def _bends(term: Expression) -> bool:
    return any(isinstance(n, Call) and n.operator not in {"add", "sub", "mul"} for n in walk(term))
