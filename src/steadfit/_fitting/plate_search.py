"""Starting values for all levels of a plate at once.

A batch of levels shares one grid of guesses, at each of which the linear constants are solved. Only
the levels that then fit worse than the rest get a longer search.
"""

import numpy as np
from scipy.special import chdtri

from steadfit._arrays import Floats, Integers
from steadfit._fitting.forms import Form
from steadfit._fitting.global_search import ConstantSearch, Effort
from steadfit._fitting.plate import Batch, Plate
from steadfit._fitting.solver import Precision, descend
from steadfit._progress import Deadline

_FIRST, _LONGER = Effort(6, 1, 0), Effort(60, 4, 0)
# A level is doubtful if its scatter would exceed the usual level's so far by this chance. At most
# so many, or this share of all, get the longer search.
_UNLIKELY, _MOST_DOUBTFUL, _DOUBTFUL_SHARE = 0.02, 50, 0.05
# The longer search also tries the optima of so many other levels.
_BORROWED = 60
# A start must lower a level's loss by this share to replace the one before, so that where two
# optima fit alike, the levels keep to the pooled fit's.
_GAIN = 1e-3


def searched_levels(
    form: Form, plate: Plate, rng: np.random.Generator, deadline: Deadline
) -> Floats:
    """The plate's table of constants, with each level near its best optimum."""
    table, losses = plate.start.copy(), np.empty(len(plate.start))
    for batch in plate.batches(_by_typical_input(plate)):
        search = _BatchSearch(form, plate, batch, rng, deadline)
        own = search.best(table[batch.levels], search.guesses(_FIRST), _FIRST.followed)
        table[batch.levels], losses[batch.levels] = own
    doubtful = _doubtful(plate, losses)
    borrowed = rng.permutation(np.delete(table, doubtful, axis=0))[:_BORROWED]
    for batch in () if deadline.has_spent() else plate.batches(doubtful):
        search = _BatchSearch(form, plate, batch, rng, deadline)
        guesses = np.vstack([search.guesses(_LONGER), borrowed[:, search.nonlinear]])
        table[batch.levels], _ = search.best(table[batch.levels], guesses, _LONGER.followed)
    return table


def _by_typical_input(plate: Plate) -> Integers:
    """The levels in an order that brings those with like doses into one batch."""
    column = next(iter(plate.data.values.values()), np.zeros(len(plate.data)))
    return np.argsort(plate.blocks.ranges(np.abs(column))[1], kind="stable")


def _doubtful(plate: Plate, losses: Floats) -> Integers:
    """The levels that fit much worse than the median one, worst first."""
    spare = plate.blocks.sizes - sum(each.level is not None for each in plate.named)
    (levels,) = np.nonzero(spare > 0)
    if not len(levels):
        return levels
    variance = np.median(losses[levels] / chdtri(spare[levels], 0.5))
    excess = losses[levels] / chdtri(spare[levels], _UNLIKELY)
    worst = np.argsort(-excess)[: max(_MOST_DOUBTFUL, int(_DOUBTFUL_SHARE * len(losses)))]
    return levels[worst[excess[worst] > variance]]


class _BatchSearch:
    def __init__(
        self, form: Form, plate: Plate, batch: Batch, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self._plate, self._batch, self._rng, self._deadline = plate, batch, rng, deadline
        self._search = ConstantSearch(form, batch.parameters, batch.data, rng, deadline)
        names = [each.name for each in batch.parameters]
        self.nonlinear = [names.index(each.name) for each in self._search.projection.nonlinear]
        self._form = form

    def guesses(self, effort: Effort) -> Floats:
        """Of the nonlinear constants: drawn for these rows, and around the pooled fit's."""
        if not self.nonlinear:
            return np.empty((1, 0))
        batch, count = self._batch, effort.guesses * len(self.nonlinear) ** 2
        rows = self._plate.data.take(batch.rows[batch.is_real])
        search = ConstantSearch(self._form, batch.parameters, rows, self._rng, self._deadline)
        pooled = self._plate.start[0, self.nonlinear]
        return np.vstack([search.draw(count), search.varied(pooled, count // 3)])

    def best(self, table: Floats, guesses: Floats, followed: int) -> tuple[Floats, Floats]:
        """Each level's constants and loss, after steps from `table` and from its best guesses."""
        table = self._descended(self._completed(table[:, None, self.nonlinear], 1)[:, 0])
        losses = self._batch.losses(table[:, None])[:, 0]
        starts = self._completed(np.broadcast_to(guesses, (len(table), *guesses.shape)), followed)
        for start in starts.swapaxes(0, 1) if self.nonlinear else ():
            other = self._descended(start)
            theirs = self._batch.losses(other[:, None])[:, 0]
            is_better = theirs < (1 - _GAIN) * losses
            table = np.where(is_better[:, None], other, table)
            losses = np.where(is_better, theirs, losses)
        return self._in_order(table, losses), losses

    def _descended(self, starts: Floats) -> Floats:
        bounds = self._plate.own_bounds
        return descend(self._batch, starts, Precision(), bounds, self._deadline).constants

    def _completed(self, sets: Floats, count: int) -> Floats:
        """Of each level's sets of nonlinear constants the best so many, with all constants."""
        named, demerits = self._search.demerits(sets)
        columns = [np.broadcast_to(named[p.name], demerits.shape) for p in self._batch.parameters]
        best = np.argsort(demerits, axis=1, kind="stable")[:, :count, None]
        return np.take_along_axis(np.stack(columns, axis=-1), best, axis=1)

    def _in_order(self, table: Floats, losses: Floats) -> Floats:
        """The mirror image in place of a curve whose `bottom` is above its `top`, or the like."""
        names = (each.name for each in self._batch.parameters)
        is_disordered = self._search.disordered(dict(zip(names, table.T, strict=True)))
        if not (self.nonlinear and np.any(is_disordered)):
            return table
        other = self._completed(self._search.mirrors(table[:, self.nonlinear]), 1)
        is_alike = self._batch.losses(other)[:, 0] <= (1 + _GAIN) * losses
        return np.where((is_disordered & is_alike)[:, None], other[:, 0], table)
