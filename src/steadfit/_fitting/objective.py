"""What a fit of a form minimises."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers
from steadfit._expression.derivatives import differentiate
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Expression, Label, Symbol
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.solver import Precision, descend
from steadfit._likelihood.likelihood import Likelihood, Linearised
from steadfit._model.estimates import Parameter
from steadfit._model.family import Family
from steadfit._progress import Deadline

# A direction in which the scaled Jacobian is this flat is one that the rows cannot see.
FLAT = 1e-8


@dataclass(frozen=True)
class Observations:
    """The rows that a form is fitted to: its columns' values, and the target's likelihood."""

    values: Values
    likelihood: Likelihood
    levels: np.ndarray | None = None  # each row's label in the `by` column
    is_linked: bool = False  # whether the form gives the link of the mean, and not the mean

    def __len__(self) -> int:
        return len(self.likelihood)

    @property
    def target(self) -> Floats:
        return self.likelihood.target

    @property
    def weights(self) -> Floats:
        return self.likelihood.precisions

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @cached_property
    def level_codes(self) -> tuple[Integers, list[Label]]:
        """A number from 0 for each row's level, and the label of each number."""
        codes, labels = pd.factorize(self.levels)
        return codes, labels.tolist()

    @cached_property
    def distinct_inputs(self) -> Integers:
        """How many different inputs, such as doses, each level has, in the order of its codes."""
        inputs = pd.DataFrame(dict(enumerate([self.level_codes[0], *self.values.values()])))
        return np.bincount(inputs.drop_duplicates()[0])

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values={feature: column[rows] for feature, column in self.values.items()},
            likelihood=self.likelihood.take(rows),
            levels=None if self.levels is None else self.levels[rows],
        )

    def means(self, outputs: Floats) -> Floats:
        return self.family.mean(outputs) if self.is_linked else outputs


def bounds_of(parameters: Sequence[Parameter]) -> tuple[Floats, Floats]:
    lows = [-np.inf if each.least is None else each.least for each in parameters]
    return np.array(lows), np.array([np.inf if p.most is None else p.most for p in parameters])


class Objective:
    """The loss of a form on some rows, as a function of its constants, for the solver.

    Sets of constants may have any leading axes.
    """

    def __init__(
        self, expression: Expression, parameters: Sequence[Parameter], data: Observations
    ) -> None:
        self.expression, self.parameters, self.data = expression, parameters, data
        by_name: dict[str, dict[Label | None, int]] = defaultdict(dict)
        for place, each in enumerate(parameters):
            by_name[each.name][each.level] = place
        # Where each symbol stands among the parameters: for all rows at once, or for each.
        self._places = {Symbol(name): _by_row(own, data) for name, own in by_name.items()}
        self.start = np.array([each.estimate for each in parameters], float)
        self.free = np.array([not each.is_fixed for each in parameters], bool)

    def _values(self, constants: Floats) -> Values:
        return {**self.data.values, **{s: constants[..., p] for s, p in self._places.items()}}

    def means(self, sets: Floats) -> Floats:
        return self._means_of(evaluate(self.expression, self._values(sets)), sets)

    def _means_of(self, outputs: Floats, sets: Floats) -> Floats:
        return self.data.means(np.full((*sets.shape[:-1], len(self.data)), outputs, float))

    def residuals(self, sets: Floats) -> Floats:
        return self.data.likelihood.residuals(self.means(sets))

    def evaluate(self, sets: Floats, which: Integers | None = None) -> tuple[Floats, Floats]:
        return self.data.likelihood.evaluate(self.means(sets))

    def linearise(self, sets: Floats, which: Integers | None = None) -> Linearised:
        data = self.data
        outputs, gradient = differentiate(self.expression, self._values(sets))
        slopes = np.zeros((*sets.shape, len(data)))
        for symbol, slope in gradient.items():
            place = self._places[symbol]
            if isinstance(place, slice):
                slopes[..., place.start, :] = slope
            else:
                slopes[..., place, np.arange(len(data))] = slope
        slopes[..., ~self.free, :] = 0
        with np.errstate(all="ignore"):
            means = self._means_of(outputs, sets)
            return data.likelihood.linearise(means, slopes, of_link=data.is_linked)

    def basis(self, constants: Floats) -> Floats:
        """An orthonormal basis of the Jacobian at those constants, in shape (directions, rows)."""
        jacobian = np.nan_to_num(self.linearise(constants).jacobian, posinf=0, neginf=0)
        *_, singular, right = scaled_svd(jacobian)
        return right[singular > FLAT]

    def leverages(self, constants: Floats) -> Floats:
        return (self.basis(constants) ** 2).sum(axis=0)

    def solved(self, precision: Precision, deadline: Deadline | None = None) -> tuple[Floats, bool]:
        """The constants at the nearest optimum, and whether the steps converged on it."""
        if not self.free.any():
            return self.start, True
        found = descend(self, self.start[None], precision, bounds_of(self.parameters), deadline)
        return found.constants[0], bool(found.converged[0])


def _by_row(places: Mapping[Label | None, int], data: Observations) -> slice | Integers:
    if None in places:
        return slice(places[None], places[None] + 1)
    codes, labels = data.level_codes
    first = next(iter(places.values()))  # stands in for a level that the fit has not seen
    return np.array([places.get(label, first) for label in labels])[codes]


def with_estimates(parameters: Sequence[Parameter], constants: Floats) -> tuple[Parameter, ...]:
    return tuple(
        replace(p, estimate=x) for p, x in zip(parameters, constants.tolist(), strict=True)
    )
