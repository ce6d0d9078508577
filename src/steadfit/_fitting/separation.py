"""Rows whose outcome a form can predict without fail. Its constants then run off to infinity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.derivatives import linear_parts
from steadfit._expression.tree import Expression, Symbol
from steadfit._fitting.objective import Objective, Observations, bounds_of
from steadfit._model.estimates import Parameter

# A row's log odds, or log rate, with a larger standard error than this has run off.
_RUNAWAY = 30.0
_MOST_ROUNDS, _CONVERGED = 60, 1e-7


def is_separated(objective: Objective, constants: Floats) -> bool:
    data = objective.data
    if not data.is_linked or all(each.is_fixed for each in objective.parameters):
        return False
    information = data.weights * data.family.information(objective.means(constants))
    return bool((objective.leverages(constants) / information).max() > _RUNAWAY**2)


def firth_constants(
    expression: Expression, parameters: Sequence[Parameter], data: Observations
) -> Floats:
    """Firth's penalty is the same as adding to each row half an event, and for a chance half a
    failure, times its leverage."""
    failures = float(data.family.possible[1] is not None)
    leverages, start = np.full(len(data), len(parameters) / len(data)), list(parameters)
    linear = linear_parts(expression, [Symbol(each.name) for each in parameters]) is not None
    if linear:  # it has one optimum, which is easier to reach from zero than from far out
        start = [
            p if p.is_fixed else replace(p, estimate=float(np.clip(0, *bounds_of([p]))[0]))
            for p in start
        ]
    for _ in range(_MOST_ROUNDS):
        weights = data.weights + failures * leverages
        padded = replace(
            data, target=(data.weights * data.target + leverages / 2) / weights, weights=weights
        )
        found = Objective(expression, start, padded).solved(25, 1e-12).constants
        start = [replace(p, estimate=x) for p, x in zip(start, found.tolist(), strict=True)]
        before, leverages = leverages, Objective(expression, start, data).leverages(found)
        if np.abs(leverages - before).max() < _CONVERGED:
            break
    return found
