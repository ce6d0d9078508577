"""Choosing a few regressors among many, by forward selection and replacement."""

from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._columns.columns import spread

# Whether regressors may be chosen together, given their coefficients.
Rule: TypeAlias = Callable[[list[int], Floats], bool]

# How many of the most promising moves are put to `allowed` before giving up.
_TRIES = 60


def normalised(values: Floats, weights: Floats) -> Floats:
    """The values centred, times the root of the weights, and scaled to length one."""
    centred = values - np.average(values, weights=weights)
    return centred / (spread(values, weights) or 1.0) * np.sqrt(weights / weights.sum())


class ForwardSelection:
    """Stepwise least-squares selection among regressors that are centred and of length one."""

    def __init__(
        self, target: Floats, capacity: int, dtype: type = np.float32, least_own_share: float = 1e-3
    ) -> None:
        self.chosen: list[int] = []
        self.least_own_share = least_own_share  # of its variance, beside the other chosen ones
        self._target, self._count = target, 0
        self._regressors: Floats = np.empty((capacity, len(target)), dtype)
        self._gram = np.empty((0, 0))  # it grows, since few searches come near the capacity
        self._moments, self._costs = np.empty(capacity), np.empty(capacity)
        self._exclusive: Integers = np.empty(capacity, int)
        self._inverse: Floats = np.empty((0, 0))  # of the chosen ones' Gram matrix

    @classmethod
    def among(cls, columns: Iterable[Floats], target: Floats, weights: Floats) -> Self:
        """A selection among raw columns, in double precision, that allows near collinearity."""
        regressors = np.array([normalised(column, weights) for column in columns])
        selection = cls(normalised(target, weights), len(regressors), float, least_own_share=1e-6)
        selection.offer(regressors)
        return selection

    def offer(self, regressors: Floats, exclusive: Any = None) -> None:
        """Add regressors to choose from. Of those equal in `exclusive`, at most one is chosen."""
        new = slice(self._count, self._count + len(regressors))
        self._count, self._regressors[new] = new.stop, regressors
        if new.stop > len(self._gram):
            old, self._gram = self._gram, np.empty((2 * new.stop, 2 * new.stop))
            self._gram[: len(old), : len(old)] = old
        block = self._regressors[new] @ self._regressors[: new.stop].T
        self._gram[new, : new.stop], self._gram[: new.stop, new] = block, block.T
        self._moments[new] = regressors @ self._target.astype(regressors.dtype)
        self._costs[new] = 0.0
        self._exclusive[new] = range(new.start, new.stop) if exclusive is None else exclusive

    def set_costs(self, costs: Floats) -> None:
        self._costs[: self._count] = costs

    def coefficients(self) -> Floats:
        return self._inverse @ self._moments[self.chosen]

    def residuals(self) -> Floats:
        return self._target - self.coefficients() @ self._regressors[self.chosen]

    def grow(
        self, price: float = 0.0, allowed: Rule = lambda *_: True, among: Flags | None = None
    ) -> bool:
        """Add the regressor whose gain, less `price` for each unit of its cost, is greatest."""
        _, own, pull, clashes = self._state()
        usable = (
            (own > self.least_own_share) & ~clashes.any(axis=0) & (True if among is None else among)
        )
        gains = pull**2 / np.maximum(own, self.least_own_share) - price * self._costs[: self._count]
        gains = np.where(usable, gains, -np.inf)
        return self._make_best(gains, lambda new: [*self.chosen, new], allowed)

    def replace(self, price: float, allowed: Rule) -> bool:
        """Exchange a chosen regressor for the one that gains most. False if no exchange gains."""
        loadings, own, pull, clashes = self._state()
        alone, slopes = 1 / self._inverse.diagonal()[:, None], self.coefficients()[:, None]
        own, pull = own + loadings**2 * alone, pull + loadings * slopes * alone
        gains = pull**2 / np.maximum(own, self.least_own_share) - slopes**2 * alone
        gains -= price * (self._costs[: self._count] - self._costs[self.chosen, None])
        usable = (own > self.least_own_share) & (clashes.sum(axis=0) == clashes) & (gains > 1e-6)

        def exchanged(move: int) -> list[int]:
            place, new = divmod(move, self._count)
            return [*self.chosen[:place], new, *self.chosen[place + 1 :]]

        return self._make_best(np.where(usable, gains, -np.inf).ravel(), exchanged, allowed)

    def shrink(self) -> None:
        """Drop the chosen regressor that adds the least."""
        weakest = (self.coefficients() ** 2 / self._inverse.diagonal()).argmin()
        self.chosen = [index for place, index in enumerate(self.chosen) if place != weakest]
        self._inverse = self._inverse_for(self.chosen)

    def _inverse_for(self, chosen: list[int]) -> Floats:
        places = np.array(chosen, int)
        return np.linalg.inv(self._gram[places[:, None], places])

    def _state(self) -> tuple[Floats, Floats, Floats, Flags]:
        """What the chosen regressors imply for each offered one.

        It returns each one's coefficients on them, its variance that they leave,
        its product with the residual, and which of them exclude it.
        """
        rows = self._gram[self.chosen, : self._count]
        loadings = self._inverse @ rows
        own = self._gram.diagonal()[: self._count] - (rows * loadings).sum(axis=0)
        pull = self._moments[: self._count] - self._moments[self.chosen] @ loadings
        clashes = self._exclusive[self.chosen, None] == self._exclusive[: self._count]
        return loadings, own, pull, clashes

    def _make_best(self, gains: Floats, outcome: Callable[[int], list[int]], allowed: Rule) -> bool:
        for _ in range(_TRIES if len(gains) else 0):
            move = int(gains.argmax())
            if gains[move] == -np.inf:
                break
            gains[move], chosen = -np.inf, outcome(move)
            inverse = self._inverse_for(chosen)
            distinct = inverse.diagonal().max() < 1 / self.least_own_share
            if distinct and allowed(chosen, inverse @ self._moments[chosen]):
                self.chosen, self._inverse = chosen, inverse
                return True
        return False
