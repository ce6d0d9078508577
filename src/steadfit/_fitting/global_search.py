"""Finding a form's constants with no starting values.

Those that enter linearly are solved inside (variable projection), so only the others are guessed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers, within
from steadfit._expression.derivatives import linear_parts
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Numeric,
    Symbol,
    substituted,
    symbols_in,
)
from steadfit._fitting.forms import Form
from steadfit._fitting.guesses import CurveGuesses, blind_guesses, standing_out
from steadfit._fitting.least_squares import slopes_of_last
from steadfit._fitting.objective import Observations, bounds_of, with_estimates
from steadfit._fitting.solver import Precision, SumOfSquares, descend
from steadfit._model.estimates import Parameter
from steadfit._progress import Deadline


class Effort(NamedTuple):
    guesses: int  # times the square of the number of nonlinear constants
    followed: int  # the best so many guesses get a few steps each
    redraws: int  # for each constant: rounds in which part of the best so far is guessed anew


# For a form that the user typed; for each of the many curves that a search tries; and for one of
# the best of those that has not converged.
THOROUGH, QUICK, PATIENT = Effort(1200, 24, 4), Effort(30, 2, 0), Effort(64, 2, 1)
_MOST_GUESSES = 4000
# A wave's error has a narrow dip at each frequency, so it gets this many guesses for each row.
_WAVE_GUESSES = 5
_REDRAWN_STARTS = 8
_JITTER = 0.2  # on the log scale
_FIRST_STEPS, _LAST_STEPS = Precision(8), Precision(200, 1e-7)
# A quick search only finds the valley, which the fit of all constants then follows.
_QUICK_STEPS = Precision(12, 5e-3)
# The search sees at most this many rows.
_MOST_ROWS = 300
# Guesses are judged in batches of so many guesses times rows, which stay in the processor's cache.
_CACHED_CELLS = 30_000
# Other optima are worth a look up to this multiple of the least loss. So many are kept, which
# differ in some constant by this share.
_NEARLY_AS_GOOD, _MOST_OPTIMA, _DISTINCT = 1.3, 4, 0.1
# Between equal fits, a constant with the first word in its name is below its twin with the second.
_ORDERED_WORDS = (("bottom", "top"), ("min", "max"), ("low", "high"), ("slow", "fast"))


class _Projection:
    """A form's residuals as a function of its nonlinear constants, with the linear ones solved."""

    def __init__(self, form: Form, parameters: Sequence[Parameter], data: Observations) -> None:
        fixed = {Symbol(p.name): Constant(p.estimate) for p in parameters if p.is_fixed}
        self._data, self._target = data, data.target
        expression = substituted(form.expression, fixed)
        self._outer: Callable[[Floats], Floats] = np.positive
        family, means = data.family, data.family.first_means(data.target)
        with np.errstate(divide="ignore"):  # a row of padding has no weight
            sizes = family.deviation(means) / np.sqrt(data.weights)
        if data.is_linked:
            self._outer, sizes = family.mean, sizes / family.information(means)
            self._target = family.working_response(data.target, family.link(means))
        elif isinstance(expression, Call) and expression.operator == "exp" and means.min() > 0:
            expression, self._outer = expression.arguments[0], np.exp
            self._target, sizes = np.log(means), sizes / means
        self._factors = sizes.min() / sizes

        self.linear: list[Parameter] = []
        self.nonlinear: list[Parameter] = []
        self._parts: dict[Symbol | None, Expression] = {None: expression}
        for each in (p for p in parameters if not p.is_fixed):
            parts = linear_parts(expression, {Symbol(p.name) for p in [*self.linear, each]})
            (self.linear if parts else self.nonlinear).append(each)
            self._parts = parts or self._parts
        self._guessed = [Symbol(each.name) for each in self.nonlinear]
        self._linear_bounds = bounds_of(self.linear)

    def solve(self, sets: Floats) -> tuple[Floats, Floats]:
        """The best linear constants, and the residuals, for each set of nonlinear ones."""
        guessed = {symbol: sets[..., place, None] for place, symbol in enumerate(self._guessed)}
        values, shape = {**self._data.values, **guessed}, (*sets.shape[:-1], len(self._data))
        sums = np.zeros(shape)
        slopes: Floats = np.empty((*shape[:-1], 0))
        with np.errstate(all="ignore"):
            sums += evaluate(self._parts.get(None, Constant(0.0)), values)
            if self.linear:
                columns = np.empty((*shape[:-1], len(self.linear) + 1, shape[-1]))
                for place, each in enumerate(self.linear):
                    columns[..., place, :] = evaluate(self._parts[Symbol(each.name)], values)
                columns[..., -1, :] = self._target - sums
                slopes = slopes_of_last(columns * self._factors[..., None, :])
                slopes = within(slopes, *self._linear_bounds)
                sums += (slopes[..., None, :] @ columns[..., :-1, :])[..., 0, :]
            return slopes, self._data.likelihood.residuals(self._outer(sums))

    def twins(self) -> list[tuple[list[int], list[int]]]:
        """Pairs of terms with equally many nonlinear constants, each as the places of those."""
        places = {each.name: place for place, each in enumerate(self.nonlinear)}
        terms = (
            [places[s.name] for s in symbols_in(x) if s.name in places]
            for x in self._parts.values()
        )
        return [
            (a, b)
            for a, b in permutations(terms, 2)
            if len(a) == len(b) and not set(a) & set(b) and a
        ]

    def residuals(self, sets: Floats) -> Floats:
        return self.solve(sets)[1]


class ConstantSearch:
    """A global search for a form's constants: many random guesses, and descents from the best."""

    def __init__(
        self,
        form: Form,
        parameters: Sequence[Parameter],
        data: Observations,
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        self._form, self._data, self._rng = form, data, rng
        self._order = (*form.order, *_order_by_names(form.names))
        self._deadline = deadline
        self.visited: list[Floats] = []  # where the steps from each start have led
        self.projection = _Projection(form, parameters, data)
        self._fixed = {"0": 0.0} | {p.name: p.estimate for p in parameters if p.is_fixed}

    def draw(self, count: int) -> Floats:
        """So many random sets of the nonlinear constants, within their bounds."""
        data, rng, drawn = self._data, self._rng, {}
        axes = {hint.x for hint in self._form.hints.values()}
        curves = {x: CurveGuesses(evaluate(x, data.values), data.target, rng, count) for x in axes}
        for name, hint in self._form.hints.items():
            drawn[name] = getattr(curves[hint.x], hint.kind)()
        columns = [column for x, column in data.values.items() if isinstance(x, Numeric)]
        for each in self.projection.nonlinear:
            if each.name not in drawn:
                drawn[each.name] = blind_guesses(columns, data.target, rng, count)
            if each.least is not None and each.most is not None:
                inside = (each.least <= drawn[each.name]) & (drawn[each.name] <= each.most)
                drawn[each.name] = np.where(
                    inside, drawn[each.name], rng.uniform(each.least, each.most, count)
                )
        sets = np.array([drawn[each.name] for each in self.projection.nonlinear]).T
        return np.clip(sets, *bounds_of(self.projection.nonlinear))

    def varied(self, best: Floats, count: int) -> Floats:
        """So many copies of the set `best`, each with a few neighbouring constants drawn anew."""
        rng, places = self._rng, np.arange(len(best))
        firsts, lengths = rng.integers(len(best), size=(count, 1)), rng.integers(1, 4, (count, 1))
        changed = (places - firsts) % len(best) < lengths
        if not (twins := self.projection.twins()) or rng.random() < 0.5:
            return np.where(changed, self.draw(count), best)
        # One term often covers what two should. Then the idle one starts as a rough copy of it.
        sets = np.tile(best, (count, 1))
        for each, choice in zip(sets, rng.integers(len(twins), size=count), strict=True):
            idle, busy = twins[choice]
            each[idle] = best[busy]
        sets *= rng.lognormal(0, _JITTER, sets.shape)
        return np.clip(sets, *bounds_of(self.projection.nonlinear))

    def constants(self, sets: Floats) -> tuple[dict[str, Any], Floats]:
        """For sets of nonlinear constants: all constants by name, and each set's sum of squares."""
        count = min(1 + sets[..., :1].size * len(self._data) // _CACHED_CELLS, sets.shape[-2])
        parts = [self.projection.solve(x) for x in np.array_split(sets, count or 1, axis=-2)]
        slopes = np.concatenate([own for own, _ in parts], axis=-2)
        names = [each.name for each in (*self.projection.linear, *self.projection.nonlinear)]
        with np.errstate(all="ignore"):
            errors = np.concatenate([(own**2).sum(axis=-1) for _, own in parts], axis=-1)
        errors = np.fmin(errors, np.inf)
        values = np.moveaxis(np.concatenate([slopes, sets], axis=-1), -1, 0)
        return self._fixed | dict(zip(names, values, strict=True)), errors

    def disordered(self, named: Mapping[str, Any]) -> Any:
        """Whether each set breaks an order that the names imply, such as bottom below top."""
        named = self._fixed | dict(named)
        return reduce(np.logical_or, (named[low] > named[high] for low, high in self._order), False)

    def demerits(self, sets: Floats) -> tuple[dict[str, Any], Floats]:
        """As `constants`, with each sum of squares raised slightly for constants out of order."""
        named, errors = self.constants(sets)
        disordered = self.disordered(named)
        # A shape below zero turns a curve round. With its plateaus swapped back, that is another.
        for name in (name for name, hint in self._form.hints.items() if hint.kind == "shape"):
            errors = np.where(disordered & (named[name] < 0), np.inf, errors)
        # Only between equal fits does the order decide, and after it, fewer minus signs.
        signs = sum(np.asarray(values) < 0 for values in named.values())
        return named, errors * (1 + 1e-3 * disordered + 1e-6 * signs)

    def best(self, sets: Floats, count: int) -> Floats:
        """The `count` sets with the least sums of squares. Ties go to those that are in order."""
        demerits = self.demerits(sets)[1]
        order = np.argsort(demerits, kind="stable")[:count]
        return sets[order[np.isfinite(demerits[order])]]

    def followed(self, starts: Floats, precision: Precision = _FIRST_STEPS) -> Floats:
        """The sets of nonlinear constants that descents from `starts` end at."""
        problem = SumOfSquares(self.projection.residuals)
        bounds = bounds_of(self.projection.nonlinear)
        self.visited.append(descend(problem, starts, precision, bounds, self._deadline).constants)
        return self.visited[-1]

    def run(self, effort: Effort, start: Mapping[str, float] | None) -> Floats:
        """Search, and return the best nonlinear constants as one row, or none if not finite."""
        nonlinear = self.projection.nonlinear
        waves = sum(hint.kind == "period" for hint in self._form.hints.values())
        count = effort.guesses * len(nonlinear) ** 2 + waves * _WAVE_GUESSES * len(self._data)
        guesses = self.draw(min(count, _MOST_GUESSES))
        starts = self.best(guesses, effort.followed + len(nonlinear) - 1)
        if start:
            for place, each in enumerate(nonlinear):
                guesses[:, place] = start.get(each.name, guesses[:, place])
            starts = np.vstack([self.best(guesses[: effort.guesses], 1), starts])
        if not effort.redraws:
            return self.best(self.followed(starts, _QUICK_STEPS), 1)
        found = self.best(self.followed(starts), 2)
        for _ in range(effort.redraws * (len(nonlinear) - 1) if len(found) else 0):
            if self._deadline.has_spent():
                break
            guesses = self.varied(found[0], effort.guesses // 8)
            # Not the best of them, which are mostly the same optimum again.
            starts = self.best(guesses, len(guesses))[:: len(guesses) // _REDRAWN_STARTS]
            found = self.best(self.followed(np.vstack([found, starts])), 2)
        return self.best(self.followed(found, _LAST_STEPS), 1)

    def mirrors(self, found: Floats) -> Floats:
        """The set `found` and its variants that may give the same curve: with a sign changed, a
        pair swapped, or a phase moved by half a period."""
        places = {each.name: place for place, each in enumerate(self.projection.nonlinear)}
        units = np.eye(len(places))
        sets = [found, *(found * (1 - 2 * unit) for unit in units)]
        for low, high in self._order:
            if low in places and high in places:
                swap = {places[low]: places[high], places[high]: places[low]}
                sets.append(found[..., [swap.get(place, place) for place in places.values()]])
        for name, (kind, _) in self._form.hints.items():
            period = next((n for n, h in self._form.hints.items() if h.kind == "period"), None)
            if kind == "phase" and name in places and period in places:
                sets.append(found + units[places[name]] * found[..., [places[period]]] / 2)
        return np.clip(np.stack(sets, axis=-2), *bounds_of(self.projection.nonlinear))

    def with_other_optima(self, best: Floats) -> Floats:
        """The best set, followed by a few clearly different ones that fit nearly as well."""
        sets = np.vstack([self.mirrors(best), *self.visited])
        (named, losses), kept = self.constants(sets), [0]
        sizes = np.abs(np.broadcast_arrays(*named.values())).T  # a sign alone makes no rival
        for place in np.argsort(losses, kind="stable").tolist():
            if len(kept) == _MOST_OPTIMA or losses[place] > _NEARLY_AS_GOOD * losses[0] + 1e-12:
                break
            if not np.isclose(sizes[kept], sizes[place], _DISTINCT, 0).all(axis=1).any():
                kept.append(place)
        return sets[kept]


def _order_by_names(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of constants that should rise, such as Bottom and Top, or k_slow and k_fast."""
    return [
        (first, second)
        for first, second in permutations(names, 2)
        for low, high in _ORDERED_WORDS
        if first.lower() != second.lower() == first.lower().replace(low, high)
    ]


def _searched_rows(form: Form, data: Observations, rng: np.random.Generator) -> Integers:
    """A random sample of rows for the search. For a peak, which a sample might miss, a tenth are
    the rows that stand out most."""
    axes = dict.fromkeys(hint.x for hint in form.hints.values() if hint.kind == "centre")
    kept = [standing_out(evaluate(x, data.values), data.target)[: _MOST_ROWS // 10] for x in axes]
    return pd.unique(np.concatenate([*kept, rng.permutation(len(data))]))[:_MOST_ROWS]


def search_constants(
    form: Form,
    parameters: Sequence[Parameter],
    data: Observations,
    effort: Effort,
    rng: np.random.Generator,
    start: Mapping[str, float] | None = None,
    deadline: Deadline | None = None,
) -> list[list[Parameter]]:
    """Starting values near the best optimum, and after a thorough search, near its rivals too.

    The list is empty if the form was finite at no guess. `start` is one more guess.
    """
    if len(data) > _MOST_ROWS:
        data = data.take(_searched_rows(form, data, rng))
    search = ConstantSearch(form, parameters, data, rng, deadline or Deadline())
    found: Floats = np.empty((1, 0))
    if nonlinear := search.projection.nonlinear:
        found = search.run(effort, start)
        for _ in range(len(nonlinear) if len(found) else 0):
            before, found = found, search.best(search.mirrors(found[0]), 1)
            if np.array_equal(before, found):
                break
        if effort.redraws and len(found):
            found = search.with_other_optima(found[0])
    named, losses = search.constants(found)
    values = [np.broadcast_to(named[each.name], len(found)) for each in parameters]
    sets = np.reshape(values, (len(parameters), len(found))).T
    return [list(with_estimates(parameters, each)) for each in sets[np.isfinite(losses)]]
