"""Standard errors from the Jacobian at the optimum, as R's `nls` gives them."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from steadfit._errors import listed
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.objective import Objective
from steadfit._model.estimates import Estimates

# A direction in which the scaled Jacobian is this flat is one that the rows cannot see.
_FLAT = 1e-8
# A constant takes part in such a direction with at least this share.
_INVOLVED = 1e-3


def estimated(fit: FormFit, kind: Literal["form", "curve", "refit"]) -> Estimates:
    parameters, data = fit.parameters, fit.data
    objective = Objective(fit.form.expression, parameters, data)
    slopes = np.nan_to_num(objective.linearise(objective.start)[0], posinf=0, neginf=0)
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

    freedom = max(len(data) - root.shape[1], 1)
    deviation, known = fit.error / math.sqrt(freedom), fit.options.known_variance
    root = np.nan_to_num(root * ((1.0 if known else deviation) / data.unit))
    errors = [None if note else math.hypot(*row) for note, row in zip(notes, root, strict=True)]
    return Estimates(
        kind,
        fit.form.expression,
        tuple(
            replace(p, error=e, note=n) for p, e, n in zip(parameters, errors, notes, strict=True)
        ),
        fit.options.by,
        tuple(map(tuple, root.tolist())),
        None if known else freedom,
        deviation,
    )
