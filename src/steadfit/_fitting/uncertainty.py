"""Standard errors from the Jacobian at the optimum, as R's `nls` gives them."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from steadfit._arrays import Floats
from steadfit._errors import listed
from steadfit._expression.derivatives import linear_parts
from steadfit._expression.tree import Call, Expression, features_in, symbols_in, walk
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.serial_errors import serial_inflation
from steadfit._model.equation import inverse_link
from steadfit._model.estimates import Estimates

# A direction in which the scaled Jacobian is this flat is one that the rows cannot see.
_FLAT = 1e-8
# A constant takes part in such a direction with at least this share.
_INVOLVED = 1e-3


def estimated(fit: FormFit, kind: Literal["form", "curve", "refit"]) -> Estimates:
    parameters, data = fit.parameters, fit.data
    objective = fit.objective()
    slopes, misses = objective.linearise(objective.start)
    slopes = plain = np.nan_to_num(slopes, posinf=0, neginf=0)
    if fit.censoring is not None:
        informations, mixed, of_deviation = fit.censoring.information(data.family.link(fit.means()))
        slopes = plain * np.sqrt(informations)
    notes = [
        "fixed" if p.is_fixed else "at its bound" if p.estimate in (p.least, p.most) else ""
        for p in parameters
    ]
    free = [place for place, note in enumerate(notes) if not note]
    root = np.zeros((len(parameters), 0))
    if free:
        lengths, left, singular, _ = scaled_svd(slopes[free])
        seen = left[:, singular > _FLAT * singular.max()]
        root = np.zeros((len(parameters), seen.shape[1]))
        root[free] = seen / singular[: seen.shape[1]] / lengths
        unseen = np.abs(np.eye(len(free)) - seen @ seen.T) > _INVOLVED**2
        for own, place in enumerate(free):
            others = {
                parameters[free[other]].name: None
                for other in np.flatnonzero(unseen[own])
                if other != own
            }
            if unseen[own, own]:
                notes[place] = (
                    f"cannot be told apart from {listed(others)}"
                    if others
                    else "has no effect on these rows"
                )

    inflation: Floats = np.eye(root.shape[1])
    share = 1.0
    if data.times is not None and root.size:
        inflation, share = serial_inflation(root.T @ slopes, misses, data.times)
    freedom: int | None = max(len(data) - root.shape[1], 1)
    deviation = factor = fit.error / math.sqrt(freedom or 1)
    if fit.censoring is not None:  # the deviation is estimated with the constants, and shifts them
        pulls = root.T @ (plain @ mixed)
        root = np.c_[root, root @ pulls / math.sqrt(max(of_deviation - float(pulls @ pulls), 1e-9))]
        deviation = factor = fit.censoring.deviation
    elif data.family.is_discrete:  # the root of Pearson's dispersion
        deviation = (
            1.0 if data.is_binary else data.unit * math.sqrt(misses @ misses / (freedom or 1))
        )
        factor, freedom = max(deviation, 1.0), freedom if deviation > 1 else None
    elif fit.options.known_variance:
        factor, freedom = 1.0, None
    if data.times is not None:
        root[:, : len(inflation)] = root[:, : len(inflation)] @ inflation
        freedom = freedom and max(round(share * freedom), min(freedom, 3))
    root = np.nan_to_num(root * (factor / data.unit))
    errors = [None if note else math.hypot(*row) for note, row in zip(notes, root, strict=True)]
    return Estimates(
        kind,
        inverse_link(fit.form.expression, data.family.scale if data.is_linked else "linear"),
        tuple(
            replace(p, error=e, note=n) for p, e, n in zip(parameters, errors, notes, strict=True)
        ),
        fit.options.by,
        tuple(map(tuple, root.tolist())),
        freedom,
        deviation,
        ratios=_ratios(fit.form.expression, kind == "refit") if data.is_linked else (),
        is_penalised=fit.is_penalised,
        in_logs=data.family.scale == "log" and not data.family.is_discrete,
    )


def _ratios(expression: Expression, is_searched: bool) -> tuple[str, ...]:
    """The constants that only multiply something of the columns. A searched one is named after
    its column, so the ratio for a curved term would be read as one for a unit of that column."""
    parts = {s: part[s] for s in symbols_in(expression) if (part := linear_parts(expression, [s]))}
    return tuple(
        s.name
        for s, part in parts.items()
        if any(features_in(part)) and not symbols_in(part) and not (is_searched and _bends(part))
    )


def _bends(term: Expression) -> bool:
    return any(isinstance(n, Call) and n.operator not in {"add", "sub", "mul"} for n in walk(term))
