"""A fit's constants as arrays, so that a quantity is worked out for all levels of `by` at once."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.derivatives import Gradient
from steadfit._expression.tree import Label, Symbol
from steadfit._model.constants_table import constants_table
from steadfit._model.estimates import Estimates

# For each constant's name, the place among the parameters of its value in each of some levels.
Places: TypeAlias = dict[Symbol, Integers]


class Constants:
    """A fit's constants, intervals and covariance root as arrays.

    Each has an entry for each parameter, and a last one that stands for a missing parameter.
    """

    def __init__(self, estimates: Estimates) -> None:
        parameters, table = estimates.parameters, constants_table(estimates)
        self.estimates = estimates
        self.values, self.low, self.high = (
            np.append(table[name], np.nan) for name in ("estimate", "low", "high")
        )
        root = np.array(estimates.covariance_root, ndmin=2)[: len(parameters)]
        self.root = np.pad(root, [(0, 1), (0, 0 if root.size else 1)])
        self.has_error = np.array([*(each.error is not None for each in parameters), False])
        # One that is fixed or at its bound has no error either, but counts as known.
        self.is_unknown = ~self.has_error & [*(not p.is_at_bound for p in parameters), True]
        self.is_of_a_level = np.array([*(p.level is not None for p in parameters), False])
        self._places: dict[Symbol, dict[Label | None, int]] = {}
        for place, each in enumerate(parameters):
            self._places.setdefault(Symbol(each.name), {})[each.level] = place
        found = [each.level for each in estimates.levels] + [each.level for each in parameters]
        levels: list[Label | None] = [x for x in dict.fromkeys(found) if x is not None]
        self.levels = levels or [None]

    def places(self, levels: Sequence[Label | None]) -> Places:
        return {
            symbol: np.array([own.get(level, own.get(None, -1)) for level in levels], int)
            for symbol, own in self._places.items()
        }

    def at(self, places: Places) -> dict[Symbol, Floats]:
        return {symbol: self.values[own] for symbol, own in places.items()}

    def root_of(self, gradient: Gradient, places: Places, count: int) -> Floats:
        """A covariance root for `count` quantities with that gradient, by the delta method.

        The length of each row is a quantity's standard error.
        """
        root = np.zeros((count, self.root.shape[1]))
        with np.errstate(all="ignore"):
            for symbol, slope in gradient.items():
                root += np.broadcast_to(slope, count)[:, None] * self.root[places[symbol]]
        return root


def lengths(root: Floats) -> Floats:
    """The length of each row, computed with no square that might overflow."""
    return np.hypot.reduce(root, axis=-1, initial=0.0)
