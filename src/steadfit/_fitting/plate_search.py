"""Starting values for all levels of a plate at once.

A batch of levels shares one grid of guesses, at each of which the linear constants are solved. Only
the levels that then fit worse than the rest get a longer search.
"""

import numpy as np
from scipy.special import chdtri

from steadfit._arrays import Flags, Floats, Integers
from steadfit._fitting.forms import Form
from steadfit._fitting.global_search import ConstantSearch, Effort
from steadfit._fitting.plate import Batch, Plate
from steadfit._fitting.solver import Precision, descend
from steadfit._progress import Deadline

_FIRST, _LONGER = Effort(6, 1, 0), Effort(60, 4, 0)
# A level is doubtful if its scatter would exceed the usual level's so far by this chance.
_UNLIKELY = 0.02
# The worst so many get the longer search. Twice as many follow, for as long as this share of them
# is mended, which is to have its loss fall to that share.
_FIRST_DOUBTFUL, _WORTH_MORE, _MENDED = 40, 0.02, 0.8
# The longer search also tries the optima of so many other levels.
_BORROWED = 100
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
    is_tried, most = np.zeros(len(table), bool), _FIRST_DOUBTFUL
    while len(doubtful := _doubtful(plate, losses, is_tried)[:most]) and not deadline.has_spent():
        before, borrowed = losses[doubtful], rng.permutation(table)[:_BORROWED]
        for batch in plate.batches(doubtful):
            search = _BatchSearch(form, plate, batch, rng, deadline)
            guesses = np.vstack([search.guesses(_LONGER), borrowed[:, search.nonlinear]])
            own = search.best(table[batch.levels], guesses, _LONGER.followed)
            table[batch.levels], losses[batch.levels] = own
        is_mended = losses[doubtful] < _MENDED * before
        if is_mended.mean() < _WORTH_MORE:
            break
        is_tried[doubtful[~is_mended]], most = True, 2 * most
    # A blind guess often ends as a step between two rows, which has no slope to lead away from it.
    quartiles = np.quantile(table, [0.25, 0.5, 0.75], axis=0)
    for batch in () if form.hints or deadline.has_spent() else plate.batches():
        search, own = _BatchSearch(form, plate, batch, rng, deadline), table[batch.levels]
        table[batch.levels], _ = search.best(own, search.recombined(own, quartiles), 2)
    return table


def _by_typical_input(plate: Plate) -> Integers:
    """The levels in an order that brings those with like doses into one batch."""
    column = next(iter(plate.data.values.values()), np.zeros(len(plate.data)))
    return np.argsort(plate.blocks.ranges(np.abs(column))[1], kind="stable")


def _doubtful(plate: Plate, losses: Floats, is_tried: Flags) -> Integers:
    """The untried levels that fit much worse than the better ones do, worst first."""
    spare = plate.blocks.sizes - sum(each.level is not None for each in plate.named)
    (levels,) = np.nonzero(spare > 0)
    if not len(levels):
        return levels
    variance = np.quantile(losses[levels] / chdtri(spare[levels], 0.75), 0.25)
    excess = losses[levels] / chdtri(spare[levels], _UNLIKELY)
    worst = np.argsort(-excess)
    return levels[worst[(excess[worst] > variance) & ~is_tried[levels[worst]]]]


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
        """Sets of nonlinear constants to try: some drawn for these rows, some near the pooled."""
        if not self.nonlinear:
            return np.empty((1, 0))
        batch, count = self._batch, effort.guesses * len(self.nonlinear) ** 2
        rows = self._plate.data.take(batch.rows[batch.is_real])
        search = ConstantSearch(self._form, batch.parameters, rows, self._rng, self._deadline)
        pooled = self._plate.start[0, self.nonlinear]
        return np.vstack([search.draw(count), search.varied(pooled, count // 3)])

    def recombined(self, table: Floats, usual: Floats) -> Floats:
        """Copies of each level's nonlinear constants, with one at a time replaced from `usual`."""
        is_taken = np.eye(len(self.nonlinear), dtype=bool)[:, None]
        sets = np.where(is_taken, usual[:, self.nonlinear], table[:, None, None, self.nonlinear])
        return sets.reshape(len(table), len(usual) * len(self.nonlinear), len(self.nonlinear))

    def best(self, table: Floats, guesses: Floats, followed: int) -> tuple[Floats, Floats]:
        """Each level's constants and loss, after steps from `table` and from its best guesses."""
        table = self._descended(self._completed(table[:, None, self.nonlinear], 1)[:, 0])
        losses = self._batch.losses(table[:, None])[:, 0]
        if not self.nonlinear:
            return table, losses
        guesses = np.broadcast_to(guesses, (len(table), *guesses.shape[-2:]))
        for start in self._completed(guesses, followed).swapaxes(0, 1):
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
        """Each level's best `count` sets of nonlinear constants, with the linear ones added."""
        named, demerits = self._search.demerits(sets)
        columns = [np.broadcast_to(named[p.name], demerits.shape) for p in self._batch.parameters]
        best = np.argsort(demerits, axis=1, kind="stable")[:, :count, None]
        return np.take_along_axis(np.stack(columns, axis=-1), best, axis=1)

    def _in_order(self, table: Floats, losses: Floats) -> Floats:
        """The table with each curve whose constants are out of order, such as `bottom` above `top`,
        replaced by its mirror image if that fits as well."""
        names = (each.name for each in self._batch.parameters)
        is_disordered = self._search.disordered(dict(zip(names, table.T, strict=True)))
        if not np.any(is_disordered):
            return table
        other = self._completed(self._search.mirrors(table[:, self.nonlinear]), 1)
        is_alike = self._batch.losses(other)[:, 0] <= (1 + _GAIN) * losses
        return np.where((is_disordered & is_alike)[:, None], other[:, 0], table)
