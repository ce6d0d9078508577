"""Fitting a form to all rows at once, or with constants for each level of a column."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self, cast

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._expression.derivatives import linear_parts
from steadfit._expression.digits import roundings, shortened
from steadfit._expression.tree import Expression, Label, Level, Symbol, substituted
from steadfit._fitting.forms import Form, FormOptions
from steadfit._fitting.global_search import QUICK, Effort, search_constants
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.objective import Objective, Observations, bounds_of, with_estimates
from steadfit._fitting.separation import FirthObjective, finite_start, is_separated
from steadfit._fitting.solver import Precision
from steadfit._likelihood.blocks import Blocks
from steadfit._likelihood.dispersion import Scatter
from steadfit._likelihood.variance import NoiseEstimator
from steadfit._model.estimates import Parameter
from steadfit._model.noise import NoiseModel

# For a result that is reported, for one that is scored, and for one that is only compared.
PRECISE, SCORED, ROUGH = Precision(200, 1e-14), Precision(25, 1e-7), Precision()
# Residuals under this share of the largest target are rounding, and all alike.
EXACT = 1e-14
# The fit and the noise's weights are alternated until no weight moves by this share.
_MOST_REWEIGHTINGS, _SETTLED_WEIGHTS = 30, 1e-4
# Some rows do not see a direction in which their Jacobian is this share of all rows'.
UNSEEN = 1e-6
# In −2 × the log-likelihood, a smaller gain is no reason to leave an optimum or a curve's names.
TIE = 0.1
# A level is dead if so many rows or more all read the same, which rounding seldom does by chance,
# and its curve misses them by under this share of the whole fit's mean square.
_DEAD_ROWS, _DEAD_SHARE = 4, 0.01


@dataclass(frozen=True)
class FormFit:
    form: Form
    options: FormOptions
    data: Observations
    parameters: tuple[Parameter, ...]
    residual_norm: float  # the root of the deviance
    converged: bool = True
    is_separated: bool = False
    pooled: "FormFit | None" = None  # with `by`: the fit that serves any other level
    given: "FormFit | None" = None  # of an open form: the fit of its own part, before the search
    other_optima: Sequence[Sequence[Parameter]] = ()  # that the search for constants came upon

    @classmethod
    def solved(
        cls,
        form: Form,
        options: FormOptions,
        data: Observations,
        start: Sequence[Parameter],
        precision: Precision = ROUGH,
    ) -> Self:
        """Fit the form by descent from `start`, reweighting until any noise model has settled."""
        fit = cls._descended(form, options, data, start, precision)
        for _ in range(_MOST_REWEIGHTINGS if options.variance not in ("auto", "constant") else 0):
            if not math.isfinite(fit.residual_norm):
                break
            before, data = fit.data, fit._reweighted()
            fit = cls._descended(form, options, data, fit.parameters, precision)
            if np.allclose(data.weights, before.weights, rtol=_SETTLED_WEIGHTS, atol=0):
                break
        return fit

    @classmethod
    def _descended(
        cls,
        form: Form,
        options: FormOptions,
        data: Observations,
        start: Sequence[Parameter],
        precision: Precision,
    ) -> Self:
        objective = Objective(form.expression, start, data)
        constants, converged = objective.solved(precision, options.deadline)
        if (separated := is_separated(objective, constants)) and data.is_linked:
            penalised = FirthObjective(form.expression, finite_start(objective), data)
            constants, converged = penalised.solved(PRECISE, options.deadline)
        with np.errstate(all="ignore"):
            norm = data.likelihood.residual_norm(objective.means(constants))
        norm, found = max(norm, EXACT * data.likelihood.unit), with_estimates(start, constants)
        return cls(form, options, data, found, norm, converged, separated)

    def _reweighted(self) -> Observations:
        """The rows, weighted by the noise model that is estimated from this fit's residuals."""
        plain = self.data.likelihood.without_noise()
        estimator = replace(self, data=replace(self.data, likelihood=plain)).noise_estimator()
        noise = estimator.fitted(cast(NoiseModel, self.options.variance))
        typical = np.exp(np.log(noise.factors(self.means(), self.data.levels)).mean())
        likelihood = plain.with_noise(noise.times(1 / typical), self.means(), self.data.levels)
        return replace(self.data, likelihood=likelihood)

    @cached_property
    def live_rows(self) -> Flags:
        """Which rows can show the noise: all but those of a level whose targets are all equal and
        fitted exactly, such as a well of zeros."""
        data = self.data
        if data.levels is None or not data.likelihood.has_plain_variance or self.is_exact:
            return np.ones(len(data), bool)
        blocks = Blocks(data.level_codes[0])
        low, high = blocks.ranges(data.target)
        squares = data.likelihood.without_noise().residuals(self.means()) ** 2
        is_met = blocks.sums(squares) < _DEAD_SHARE * squares.mean() * blocks.sizes
        return ~((low == high) & (blocks.sizes >= _DEAD_ROWS) & is_met)[blocks.codes]

    @cached_property
    def short_levels(self) -> set[Label]:
        """The levels of `by` that have fewer distinct inputs than constants of their own."""
        if self.data.levels is None:
            return set()
        needed = len({each.name for each in self.parameters if each.level is not None})
        labels = self.data.level_codes[1]
        return {labels[code] for code in np.flatnonzero(self.data.distinct_inputs < needed)}

    def scatter(self, rank: int) -> Scatter:
        """The residual deviation of the `live_rows`. `rank` is that of all rows' Jacobian."""
        likelihood, live = self.data.likelihood, self.live_rows
        if live.all():
            return likelihood.scatter(self.means(), rank)
        live_rank = int(live.sum()) - self.noise_estimator().spare
        return likelihood.take(live).scatter(self.means()[live], live_rank)

    def noise_estimator(self) -> NoiseEstimator:
        objective, data = self.objective(), self.data
        basis, residuals = objective.basis(objective.start), objective.residuals(objective.start)
        if not (live := self.live_rows).all():
            _, singular, right = np.linalg.svd(basis[:, live], full_matrices=False)
            basis, data = right[singular**2 > _DEAD_SHARE], data.take(live)
        return NoiseEstimator(
            basis, residuals[live], self.means()[live], data.target, self.options.by, data.levels
        )

    def restarted(self, start: Sequence[Parameter], precision: Precision = ROUGH) -> Self:
        found = self.solved(self.form, self.options, self.data, start, precision)
        return replace(found, pooled=self.pooled, given=self.given, other_optima=self.other_optima)

    @property
    def is_penalised(self) -> bool:
        return self.is_separated and self.data.is_linked

    @property
    def is_exact(self) -> bool:
        return self.residual_norm < 1e5 * EXACT * self.data.likelihood.unit

    def objective(self) -> Objective:
        kind = FirthObjective if self.is_penalised else Objective
        return kind(self.form.expression, self.parameters, self.data)

    def means(self) -> Floats:
        objective = Objective(self.form.expression, self.parameters, self.data)
        return objective.means(objective.start)

    def on(self, rows: np.ndarray, rng: np.random.Generator) -> "FormFit":
        """The same form refitted to a subset of its rows, as for a fold.

        A level with too few of those rows is left to the pooled fit. A constant that they cannot
        determine starts afresh, so that nothing leaks from the other rows.
        """
        data, kept, pooled = self.data.take(rows), self.parameters, None
        if self.pooled is not None and data.levels is not None:
            counts, needs = Counter(data.levels), Counter(each.level for each in kept)
            kept = tuple(p for p in kept if p.level is None or counts[p.level] >= needs[p.level])
            pooled = self.pooled.on(rows, rng)
            if not (enough := np.array([counts[x] >= needs[x] for x in data.levels])).any():
                return pooled
            data = data.take(enough)
        if unseen := self._unseen(kept, data):
            kept = _fresh_start(unseen, self.form, kept, data, rng)
        return replace(self.solved(self.form, self.options, data, kept, SCORED), pooled=pooled)

    @cached_property
    def _seen(self) -> dict[Parameter, float]:
        """Each constant that the rows determine, with the length of its row of the Jacobian."""
        objective = Objective(self.form.expression, self.parameters, self.data)
        jacobian = np.nan_to_num(objective.linearise(objective.start).jacobian, posinf=0, neginf=0)
        lengths, left, singular, _ = scaled_svd(jacobian)
        is_seen = (left[:, singular > UNSEEN] ** 2).sum(axis=1) > 1 - UNSEEN
        pairs = zip(self.parameters, lengths[:, 0] * self.data.likelihood.unit, strict=True)
        return {each: length for (each, length), seen in zip(pairs, is_seen, strict=True) if seen}

    def _unseen(self, parameters: Sequence[Parameter], data: Observations) -> list[Parameter]:
        """The constants that all rows determine, but that the subset `data` does not."""
        if not (places := [place for place, each in enumerate(parameters) if each in self._seen]):
            return []
        objective = Objective(self.form.expression, parameters, data)
        jacobian = objective.linearise(objective.start).jacobian[places] * data.likelihood.unit
        lengths = np.array([[self._seen[parameters[place]]] for place in places])
        scaled = np.nan_to_num(jacobian / lengths, posinf=0, neginf=0)
        sizes, directions = np.linalg.eigh(scaled @ scaled.T)
        shares = (directions[:, sizes < UNSEEN**2] ** 2).sum(axis=1)
        return [parameters[places[own]] for own in np.flatnonzero(shares > UNSEEN)]

    @property
    def count(self) -> int:
        """The number of constants that are fitted, and not fixed."""
        return sum(not each.is_fixed for each in self.parameters)

    @cached_property
    def misfit(self) -> float:
        """−2 × the log-likelihood."""
        with np.errstate(all="ignore"):
            return self.data.likelihood.misfit(self.means(), self.residual_norm)

    @property
    def estimated_constants(self) -> int:
        """The number of fitted constants, with those of the noise: the k of the BIC."""
        return self.count + self.data.likelihood.estimated_constants

    @property
    def bic(self) -> float:
        count = self.estimated_constants
        return self.misfit + count * math.log(len(self.data))

    @property
    def aicc(self) -> float | None:
        count = self.estimated_constants
        spare = len(self.data) - count - 1
        return self.misfit + 2 * count * len(self.data) / spare if spare > 0 else None

    def expression(self) -> Expression:
        """The form's expression with the fitted values in its symbols.

        A level with too few rows for a curve gets the pooled fit's values, as an unseen one does.
        """
        values = {each.name: each.estimate for each in (self.pooled or self).parameters}
        by_level = defaultdict(list)
        for each in self.parameters:
            if each.level is None:
                values[each.name] = each.estimate
            elif each.level not in self.short_levels:
                by_level[each.name].append((Level(str(self.options.by), each.level), each.estimate))
        if self.pooled is not None:
            values |= self._for_other_levels(self.pooled)
        symbols = {Symbol(n): Symbol(n, value, tuple(by_level[n])) for n, value in values.items()}
        return substituted(self.form.expression, symbols)

    def _for_other_levels(self, pooled: "FormFit") -> dict[str, float]:
        """The values for a level that has none: a pooled fit with the shared constants held."""
        shared = {p.name: p.fixed() for p in self.parameters if p.level is None}
        found = pooled
        if shared:
            found = pooled.restarted([shared.get(each.name, each) for each in pooled.parameters])
        return {p.name: p.estimate for p in found.rounded(0.01).parameters if p.name not in shared}

    def rounded(self, share: float, least_error: float = 1e-11) -> Self:
        """The fit with each constant at the fewest digits, from three, that move the predictions by
        under `share` of the residual error.

        That error counts as at least `least_error` of the largest target.
        """
        objective = Objective(self.form.expression, self.parameters, self.data)
        low, high = bounds_of(self.parameters)
        allowance = share * max(self.residual_norm / self.data.likelihood.unit, least_error)

        def options(place: int) -> list[float]:
            longer = islice(roundings(self.parameters[place].estimate), 2, None)
            return [value for value in longer if low[place] <= value <= high[place]]

        def distances(sets: list[list[float]]) -> Floats:
            return np.linalg.norm(objective.residuals(np.array(sets)) - exact, axis=1)

        with np.errstate(all="ignore"):
            exact = objective.residuals(objective.start)
            constants = shortened(objective.start.tolist(), options, distances, allowance)
        return replace(self, parameters=with_estimates(self.parameters, np.array(constants)))


def _fresh_start(
    unseen: list[Parameter],
    form: Form,
    parameters: Sequence[Parameter],
    data: Observations,
    rng: np.random.Generator,
) -> tuple[Parameter, ...]:
    """Starting values that owe nothing to the earlier values of the `unseen` constants.

    Those that multiply a term become zero. If none does, a new search of `data` gives the start.
    """
    linear = {name for name in form.names if linear_parts(form.expression, [Symbol(name)])}
    factors = [each for each in unseen if each.name in linear]
    if not factors and all(each.level is None for each in parameters):
        return tuple(next(iter(search_constants(form, parameters, data, QUICK, rng)), parameters))
    least = with_estimates(factors, np.clip(0, *bounds_of(factors)))
    zeros = dict(zip(factors, least, strict=True))
    return tuple(zeros.get(each, each) for each in parameters)


def fit_pooled(
    form: Form, options: FormOptions, data: Observations, effort: Effort, rng: np.random.Generator
) -> FormFit | None:
    """Fit one set of constants to all rows, from a global search. None if no guess was finite.

    Where a named curve's upper plateau would be its `bottom`, the two change places in the form.
    """
    fit = _searched(form, options, data, effort, rng)
    plateaus = next((pair for pair in form.order if pair[0].startswith("bottom")), None)
    if fit is None or plateaus is None:
        return fit
    if not any(name in options.bounds for name in plateaus):
        return with_top_above(fit, *plateaus)
    other = _searched(_swapped(form, *plateaus), options, data, effort, rng)
    return other if other is not None and other.misfit < fit.misfit - TIE else fit


def with_top_above(fit: FormFit, bottom: str, top: str) -> FormFit:
    """The same curve, with those two constants swapped in its form if `bottom` is the larger."""
    values = {each.name: each.estimate for each in fit.parameters}
    if values[bottom] <= values[top]:
        return fit
    values[bottom], values[top] = values[top], values[bottom]
    start = [replace(each, estimate=values[each.name]) for each in fit.parameters]
    return fit.solved(_swapped(fit.form, bottom, top), fit.options, fit.data, start)


def _swapped(form: Form, first: str, second: str) -> Form:
    places = {Symbol(first): Symbol(second), Symbol(second): Symbol(first)}
    return replace(form, expression=substituted(form.expression, places))


def _searched(
    form: Form, options: FormOptions, data: Observations, effort: Effort, rng: np.random.Generator
) -> FormFit | None:
    bounds = {name: options.bounds.get(name, (None, None)) for name in form.names}
    unknown = [Parameter(name, ends[0] or 0.0, None, *ends) for name, ends in bounds.items()]
    found = search_constants(form, unknown, data, effort, rng, options.start, options.deadline)
    if not found:
        return None
    fit = replace(FormFit.solved(form, options, data, found[0]), other_optima=found[1:])
    return fit if math.isfinite(fit.residual_norm) else None
