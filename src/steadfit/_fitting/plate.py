"""A plate: many levels of `by`, each with constants of its own, fitted as batches.

Time and memory grow in step with the levels. A constant that they share is found by an outer
descent, inside which every level is solved anew.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._expression.tree import Expression, Label
from steadfit._fitting.form_fit import EXACT, UNSEEN, FormFit
from steadfit._fitting.forms import Form, FormOptions
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.objective import FLAT, Objective, Observations, bounds_of, with_estimates
from steadfit._fitting.separation import RUNAWAY
from steadfit._fitting.solver import Precision, descend
from steadfit._likelihood.blocks import Blocks
from steadfit._likelihood.likelihood import Linearised
from steadfit._likelihood.variance import BlockNoiseEstimator
from steadfit._model.estimates import Parameter
from steadfit._progress import Deadline

_BATCH_ROWS = 8192  # with its trial steps, such a batch stays in the processor's cache
# A flat curve has no optimum, and would use up any number of steps. So these are the finest.
_FINEST = Precision(40, 1e-9)
_MOST_DIGITS = 15


@dataclass(frozen=True)
class Batch:
    """Some levels as a batch of problems for the solver. A short level is padded with rows of no
    weight, so that the rows' arrays have the shape (levels, 1, rows)."""

    expression: Expression
    parameters: Sequence[Parameter]  # one for each name
    data: Observations
    levels: Integers
    rows: Integers  # (levels, rows), among all rows
    is_real: Flags

    def _objective(self, which: Integers) -> Objective:
        return Objective(self.expression, self.parameters, self.data.take(which))

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        return self._objective(which).evaluate(sets)

    def linearise(self, sets: Floats, which: Integers) -> Linearised:
        return Linearised(*(x[:, 0] for x in self._objective(which).linearise(sets[:, None])))

    def losses(self, sets: Floats) -> Floats:
        """The loss of each set, given as (levels, trials, constants); infinite if undefined."""
        with np.errstate(all="ignore"):
            return np.fmin(self.evaluate(sets, np.arange(len(sets)))[0], np.inf)


class Factored(NamedTuple):
    """A plate's Jacobian, with each level's own constants made orthonormal."""

    roots: Floats  # (levels, constants, directions): from those coordinates to the constants
    basis: Floats  # (directions, rows): each row's entries in its own level's basis
    ranks: Integers  # how many directions each level's rows can see
    is_seen: Flags  # (levels, constants)
    shared: Floats  # (constants, rows): their Jacobian, less what the levels' own can take up
    drifts: Floats  # (levels, constants, constants): how the first follow the shared second
    residuals: Floats


class Plate:
    """The loss of a form whose constants stand in a table, with a row for each level."""

    def __init__(
        self, expression: Expression, parameters: Sequence[Parameter], data: Observations
    ) -> None:
        self.expression, self.data = expression, data
        codes, self.labels = data.level_codes
        self.blocks = Blocks(codes)
        self.named = list({each.name: each for each in parameters}.values())
        self.is_shared = np.array([p.level is None and not p.is_fixed for p in self.named])
        places = {(each.name, each.level): place for place, each in enumerate(parameters)}
        self.places = np.array(
            [
                [places[p.name, None if p.level is None else label] for p in self.named]
                for label in self.labels
            ]
        )
        self._constants = np.array([each.estimate for each in parameters])
        self.start = self._constants[self.places]
        self.bounds = bounds_of(self.named)

    def constants(self, table: Floats) -> Floats:
        """A table of constants by level, flattened into the order of the parameters."""
        constants = self._constants.copy()
        constants[self.places] = table
        return constants

    def batches(self, levels: Integers | None = None, *, shared: bool = False) -> Iterator[Batch]:
        """The `levels`, or all, in batches. Shared constants are fixed, unless `shared`."""
        parameters = [
            p.fixed() if is_shared and not shared else replace(p, level=None)
            for p, is_shared in zip(self.named, self.is_shared, strict=True)
        ]
        likelihood = replace(self.data.likelihood, dependence=(), common_unit=self.unit)
        data = replace(self.data, likelihood=likelihood, levels=None)
        levels = np.arange(len(self.blocks)) if levels is None else levels
        for own in self.blocks.batches(levels, _BATCH_ROWS):
            rows, is_real = self.blocks.padded(own, len(parameters))
            padded = data.take(rows[:, None])
            weights = padded.likelihood.weights * is_real[:, None]
            padded = replace(padded, likelihood=replace(padded.likelihood, weights=weights))
            yield Batch(self.expression, parameters, padded, own, rows, is_real)

    @property
    def unit(self) -> float:
        return self.data.likelihood.unit

    @property
    def own_bounds(self) -> tuple[Floats, Floats]:
        """The bounds of each level's own constants, and none for the shared ones."""
        low, high = self.bounds
        return np.where(self.is_shared, -np.inf, low), np.where(self.is_shared, np.inf, high)

    def solve_levels(
        self, table: Floats, precision: Precision, deadline: Deadline
    ) -> tuple[Floats, Flags]:
        """The table with each level at its nearest optimum, and whether each one converged."""
        table, converged = table.copy(), np.zeros(len(table), bool)
        for batch in self.batches():
            found = descend(batch, table[batch.levels], precision, self.own_bounds, deadline)
            table[batch.levels], converged[batch.levels] = found
        return table, converged

    def residuals(self, table: Floats) -> Floats:
        residuals = np.empty(len(self.data))
        for batch in self.batches():
            with np.errstate(all="ignore"):
                own = batch.evaluate(table[batch.levels, None], np.arange(len(batch.levels)))[1]
            residuals[batch.rows[batch.is_real]] = own[:, 0][batch.is_real]
        return residuals

    def factored(self, table: Floats, flat: float = FLAT) -> Factored:
        """Factor the Jacobian at `table`, level by level.

        A constant at its bound counts as fixed, and so does a direction that is flatter than
        `flat`.
        """
        levels, count = table.shape
        roots, drifts = np.zeros((2, levels, count, count))
        basis, shared = np.zeros((2, count, len(self.data)))
        ranks, is_seen = np.zeros(levels, int), np.zeros(table.shape, bool)
        residuals = np.empty(len(self.data))
        is_free = (table != self.bounds[0]) & (table != self.bounds[1])
        for batch in self.batches(shared=True):
            own, rows = batch.levels, batch.rows[batch.is_real]
            _, jacobian, left_over = batch.linearise(table[own], np.arange(len(own)))
            jacobian = np.nan_to_num(jacobian, posinf=0, neginf=0)
            is_own = is_free[own] & ~self.is_shared
            lengths, left, singular, right = scaled_svd(jacobian * is_own[..., None])
            kept = singular > flat
            left, right = left * kept[:, None], right * kept[..., None]
            roots[own] = left / np.where(kept, singular, 1)[:, None] / lengths
            ranks[own], is_seen[own] = kept.sum(axis=1), (left**2).sum(axis=2) > 1 - UNSEEN
            common = jacobian * self.is_shared[:, None]
            taken_up = right @ common.swapaxes(1, 2)
            drifts[own] = -roots[own] @ taken_up
            common -= taken_up.swapaxes(1, 2) @ right
            basis[:, rows] = right.swapaxes(0, 1)[:, batch.is_real]
            shared[:, rows] = common.swapaxes(0, 1)[:, batch.is_real]
            residuals[rows] = left_over[batch.is_real]
        return Factored(roots, basis, ranks, is_seen, shared, drifts, residuals)


class _SharedConstants:
    """The plate as one problem in its shared constants (variable projection)."""

    def __init__(self, plate: Plate, table: Floats, deadline: Deadline) -> None:
        self._plate, self._deadline = plate, deadline
        self.table = table  # the best so far
        self._residuals = plate.residuals(table)

    def linearise(self, sets: Floats, which: Integers) -> Linearised:
        found, self._start = self._plate.factored(self.table), self.table
        self._drifts = found.drifts + np.diag(self._plate.is_shared)
        loss = np.array([self._residuals @ self._residuals])
        return Linearised(loss, found.shared[None], found.residuals[None])

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        """The loss at each trial of the shared constants, with all levels solved anew.

        That is slow, so the trials after the first that gains are left infinite.
        """
        plate, losses = self._plate, np.full(sets.shape[:2], np.inf)
        for place, trial in enumerate(sets[0]):
            moves = (trial - self._start[0]) * plate.is_shared
            start = np.clip(self._start + self._drifts @ moves, *plate.bounds)
            table, _ = plate.solve_levels(start, Precision(), self._deadline)
            residuals = plate.residuals(table)
            losses[0, place] = residuals @ residuals
            if losses[0, place] <= self._residuals @ self._residuals:
                self.table, self._residuals = table, residuals
            if self.table is table or self._deadline.has_spent():
                break
        return losses, self._residuals[None, None]


@dataclass(frozen=True)
class PlateFit(FormFit):
    """A form's fit to many levels, solved in batches. `converged` is of the shared constants."""

    unconverged: frozenset[Label] = frozenset()

    @classmethod
    def _descended(
        cls,
        form: Form,
        options: FormOptions,
        data: Observations,
        start: Sequence[Parameter],
        precision: Precision,
    ) -> Self:
        plate, deadline = Plate(form.expression, start, data), options.deadline
        is_fine = precision.steps > _FINEST.steps
        last = _FINEST if is_fine else Precision()
        table, is_done = plate.solve_levels(plate.start, last, deadline)
        converged = True
        if plate.is_shared.any():
            problem = _SharedConstants(plate, table, deadline)
            for _ in range(1 + is_fine):  # the last step's gain is that of all levels together
                found = descend(problem, problem.table[:1], Precision(), plate.bounds, deadline)
            table, is_done = plate.solve_levels(problem.table, last, deadline)
            converged = bool(found.converged[0])
        norm = float(np.fmin(np.linalg.norm(plate.residuals(table)), np.inf))
        parameters = with_estimates(start, plate.constants(table))
        return cls(
            *(form, options, data, parameters, max(norm, EXACT) * plate.unit, converged),
            unconverged=frozenset(plate.labels[level] for level in np.flatnonzero(~is_done)),
        )

    def plate(self) -> Plate:
        return Plate(self.form.expression, self.parameters, self.data)

    def has_separated_level(self) -> bool:
        """Whether the form can predict some level's outcomes without fail."""
        plate, data = self.plate(), self.data
        leverages = (plate.factored(plate.start).basis ** 2).sum(axis=0)
        information = data.weights * data.family.information(self.means())
        return bool((leverages / information).max() > RUNAWAY**2)

    def noise_estimator(self) -> BlockNoiseEstimator:
        plate, live = self.plate(), self.live_rows
        found, data = plate.factored(plate.start), self.data.take(live)
        levels, codes = np.unique(plate.blocks.codes[live], return_inverse=True)
        return BlockNoiseEstimator(
            *(found.basis[:, live], found.residuals[live], self.means()[live], data.target),
            by=self.options.by,
            levels=data.levels,
            blocks=Blocks(codes),
            rank=int(found.ranks[levels].sum()),
        )

    def on(self, rows: np.ndarray, rng: np.random.Generator) -> FormFit:
        """The plate refitted to a subset of its rows, as for a fold.

        A level whose curve then shoots far beyond the targets is left to the pooled fit, or it
        would decide the whole plate's score.
        """
        fit = super().on(rows, rng)
        if fit.pooled is None:
            return fit
        objective = Objective(fit.form.expression, fit.parameters, self.data)
        low, high = fit.data.target.min(), fit.data.target.max()
        with np.errstate(all="ignore"):
            is_near = np.abs(objective.means(objective.start) - (low + high) / 2) <= high - low
        codes, labels = self.data.level_codes
        wild = {labels[code] for code in np.unique(codes[~is_near])}
        return replace(fit, parameters=tuple(p for p in fit.parameters if p.level not in wild))

    def _unseen(self, parameters: Sequence[Parameter], data: Observations) -> list[Parameter]:
        plate = Plate(self.form.expression, parameters, data)
        places = plate.places[~plate.factored(plate.start, UNSEEN).is_seen & ~plate.is_shared]
        unseen = (parameters[place] for place in places.tolist())
        return [each for each in unseen if (each.name, each.level) in self._settled]

    @cached_property
    def _settled(self) -> set[tuple[str, Label | None]]:
        """The name and level of each constant that the rows determine."""
        plate = self.plate()
        places = plate.places[plate.factored(plate.start, UNSEEN).is_seen].tolist()
        return {(self.parameters[x].name, self.parameters[x].level) for x in places}

    def rounded(self, share: float, least_error: float = 1e-11) -> Self:
        """The fit with each constant shortened as far as `share` of its level's error allows."""
        plate = self.plate()
        table, exact = plate.start, plate.residuals(plate.start)
        allowances = share * np.maximum(np.sqrt(plate.blocks.sums(exact**2)), least_error)
        for place, (low, high) in enumerate(zip(*plate.bounds, strict=True)):
            allowed = allowances * math.sqrt((place + 1) / table.shape[1])
            is_open = np.ones(len(table), bool)
            for digits in range(3, _MOST_DIGITS):
                trial = table.copy()
                trial[is_open, place] = [float(f"{x:.{digits}g}") for x in table[is_open, place]]
                moves = np.sqrt(plate.blocks.sums((plate.residuals(trial) - exact) ** 2))
                is_fine = (moves <= allowed) & (low <= trial[:, place]) & (trial[:, place] <= high)
                if plate.named[place].level is None:
                    is_fine &= is_fine.all()
                table, is_open = np.where(is_fine[:, None], trial, table), is_open & ~is_fine
                if not is_open.any():
                    break
        return replace(self, parameters=with_estimates(self.parameters, plate.constants(table)))
