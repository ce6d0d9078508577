"""Rows whose outcome a form can predict without fail. Its constants then run off to infinity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.derivatives import linear_parts
from steadfit._expression.tree import Expression, Symbol
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.objective import Objective, Observations, bounds_of, with_estimates
from steadfit._fitting.solver import Precision
from steadfit._likelihood.likelihood import Linearised
from steadfit._model.estimates import Parameter

# A row's log odds, or log rate, with a larger standard error than this has run off.
RUNAWAY = 30.0


def is_separated(objective: Objective, constants: Floats) -> bool:
    data, parameters = objective.data, with_estimates(objective.parameters, constants)
    if not data.family.is_discrete:
        return False
    held = [p.fixed() if p.is_at_bound else p for p in parameters]
    leverages = Objective(objective.expression, held, data).leverages(constants)
    information = data.weights * data.family.information(objective.means(constants))
    return bool((leverages / information).max() > RUNAWAY**2)


class FirthObjective(Objective):
    """The deviance, less the log of the information's determinant, which keeps constants finite."""

    def __init__(
        self, expression: Expression, parameters: Sequence[Parameter], data: Observations
    ) -> None:
        super().__init__(expression, parameters, data)
        self._rank = len(Objective(expression, parameters, data).basis(self.start))

    def evaluate(self, sets: Floats, which: Integers | None = None) -> tuple[Floats, Floats]:
        loss, _, residuals = self.linearise(sets)
        return loss, residuals

    def linearise(self, sets: Floats, which: Integers | None = None) -> Linearised:
        loss, jacobian, residuals = super().linearise(sets)
        family, unit, means = self.data.family, self.data.likelihood.unit, self.means(sets)
        lengths, _, singular, right = scaled_svd(np.nan_to_num(jacobian, posinf=0, neginf=0))
        sizes = np.where(np.isinf(lengths[..., 0]), 1.0, lengths[..., 0])
        with np.errstate(all="ignore"):
            penalty = np.log(sizes).sum(axis=-1) + np.log(singular[..., : self._rank]).sum(axis=-1)
            # As if each row had half an event more, and half a failure, times its leverage.
            leverages = (right[..., : self._rank, :] ** 2).sum(axis=-2)
            shifts = leverages * family.skewness(means) / np.sqrt(self.data.weights) / 2
        return Linearised(loss - 2 * penalty / unit**2, jacobian, residuals - shifts / unit)


def finite_start(objective: Objective) -> tuple[Parameter, ...]:
    """Starting values near Firth's estimates: a plain fit after adding a few events."""
    data, start, likelihood = objective.data, objective.parameters, objective.data.likelihood
    if linear_parts(objective.expression, [Symbol(each.name) for each in start]):
        # It has one optimum, which is easier to reach from zero than from far out.
        start = with_estimates(start, np.clip(0, *bounds_of(start)))
    added = objective.free.sum() / len(data)
    weights = data.weights + added
    target = (data.weights * data.target + added / 2) / weights
    padded = replace(data, likelihood=replace(likelihood, target=target, weights=weights))
    constants, _ = Objective(objective.expression, start, padded).solved(Precision())
    return with_estimates(start, constants)
