"""Fitting a form to all rows at once, or with constants for each level of a column."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.cells import name_order
from steadfit._expression.digits import roundings
from steadfit._expression.tree import Expression, Level, Symbol, substituted
from steadfit._fitting.censoring import IMPUTATIONS, Censoring
from steadfit._fitting.forms import Form, FormOptions
from steadfit._fitting.global_search import QUICK, Effort, search_constants
from steadfit._fitting.objective import Objective, Observations, bounds_of
from steadfit._fitting.separation import firth_constants, is_separated
from steadfit._model.estimates import Parameter

# Steps and tolerance: for a result that is reported, and for one that is only compared.
PRECISE, ROUGH = (200, 1e-14), (25, 1e-4)
# Errors under this share of the largest target are rounding, and all alike.
_EXACT = 1e-14


@dataclass(frozen=True)
class FormFit:
    form: Form
    options: FormOptions
    data: Observations
    parameters: tuple[Parameter, ...]
    error: float  # the root of the deviance
    pooled: "FormFit | None" = None  # with `by`: the fit that serves any other level
    given: "FormFit | None" = None  # of an open form: the fit of its own part, before the search
    is_penalised: bool = False
    censoring: Censoring | None = None

    @classmethod
    def solved(
        cls,
        form: Form,
        options: FormOptions,
        data: Observations,
        start: Sequence[Parameter],
        precision: tuple[int, float] = ROUGH,
    ) -> Self:
        objective = Objective(form.expression, start, data)
        constants, censoring = objective.solved(*precision).constants, None
        if is_penalised := is_separated(objective, constants):
            constants = firth_constants(form.expression, start, data)
        if data.censored is not None:
            censoring = Censoring(data.family.link(data.target), data.censored, data.weights)
            for _ in range(precision[0] * IMPUTATIONS // PRECISE[0]):
                with np.errstate(all="ignore"):
                    sums = data.family.link(objective.means(constants))
                if not np.isfinite(sums).all() or censoring.update(sums):
                    break
                imputed = replace(data, target=data.family.mean(censoring.imputed))
                constants = (
                    Objective(form.expression, _at(start, constants), imputed)
                    .solved(1, 1.0)
                    .constants
                )
        with np.errstate(all="ignore"):
            error = np.fmin(np.linalg.norm(objective.residuals(constants)), np.inf)
        if censoring is not None and np.isfinite(error):
            error = censoring.deviation * math.sqrt(len(data)) / data.unit
        found, error = _at(start, constants), data.unit * max(float(error), _EXACT)
        return cls(
            form, options, data, found, error, is_penalised=is_penalised, censoring=censoring
        )

    def restarted(self, start: Sequence[Parameter], precision: tuple[int, float] = ROUGH) -> Self:
        found = self.solved(self.form, self.options, self.data, start, precision)
        return replace(found, pooled=self.pooled, given=self.given)

    def objective(self) -> Objective:
        return Objective(self.form.expression, self.parameters, self.data)

    def means(self) -> Floats:
        return (objective := self.objective()).means(objective.start)

    def on(self, data: Observations) -> "FormFit":
        """Refitted to other rows. A level that they cannot pin down is left to the pooled fit."""
        if self.pooled is None or data.levels is None:
            return self.solved(self.form, self.options, data, self.parameters)
        counts, needs = Counter(data.levels), Counter(each.level for each in self.parameters)
        kept = [p for p in self.parameters if p.level is None or counts[p.level] >= needs[p.level]]
        pooled, rows = self.pooled.on(data), np.array([counts[x] >= needs[x] for x in data.levels])
        if not rows.any():
            return pooled
        return replace(self.solved(self.form, self.options, data.take(rows), kept), pooled=pooled)

    @property
    def count(self) -> int:
        return sum(not each.is_fixed for each in self.parameters)

    @property
    def bic(self) -> float:
        return self.misfit + self._estimated * math.log(len(self.data))

    @property
    def aicc(self) -> float | None:
        count, spare = self._estimated, len(self.data) - self._estimated - 1
        return self.misfit + 2 * count * len(self.data) / spare if spare > 0 else None

    @property
    def _estimated(self) -> int:
        return self.count + (not (self.options.known_variance or self.data.family.is_discrete))

    @property
    def misfit(self) -> float:
        data, known = self.data, self.options.known_variance or self.data.is_binary
        if self.censoring is not None:
            changes = np.log(data.family.deviation(data.target) * np.ones(len(data)))[
                data.censored == 0
            ]
            return self.censoring.misfit(data.family.link(self.means())) + 2 * float(changes.sum())
        return data.family.misfit(self.error, data.target, data.weights, known=known)

    def expression(self) -> Expression:
        """With each symbol's values."""
        values = {each.name: each.estimate for each in (self.pooled or self).parameters}
        by_level = defaultdict(list)
        for each in self.parameters:
            if each.level is None:
                values[each.name] = each.estimate
            else:
                by_level[each.name].append((Level(str(self.options.by), each.level), each.estimate))
        if self.pooled is not None:
            values |= self._for_other_levels(self.pooled)
        symbols = {Symbol(n): Symbol(n, value, tuple(by_level[n])) for n, value in values.items()}
        return substituted(self.form.expression, symbols)

    def _for_other_levels(self, pooled: "FormFit") -> dict[str, float]:
        """The pooled fit, with the shared constants as they are here."""
        shared = {p.name: _fixed(p) for p in self.parameters if p.level is None}
        found = pooled.restarted([shared.get(each.name, each) for each in pooled.parameters])
        return {p.name: p.estimate for p in found.rounded(0.01).parameters if p.name not in shared}

    def rounded(self, share: float, least_error: float = 1e-11) -> Self:
        """Each constant at the fewest digits, from three, that move the predictions by under
        `share` of the error. `least_error` is a share of the largest target."""
        objective = self.objective()
        constants, places = objective.start, np.arange(len(self.parameters))
        allowance = share * max(self.error / self.data.unit, least_error)
        with np.errstate(all="ignore"):
            exact = objective.residuals(constants[None])
            for place, (low, high) in enumerate(zip(*bounds_of(self.parameters), strict=True)):
                value = float(constants[place])
                options = np.array([*islice(roundings(value), 2, None), value])
                sets = np.where(places == place, options[:, None], constants)
                moves = np.linalg.norm(objective.residuals(sets) - exact, axis=1)
                fine = moves <= allowance * math.sqrt((place + 1) / len(places))
                fine &= (low <= options) & (options <= high)
                constants = sets[fine.argmax() if fine.any() else -1]
        return replace(self, parameters=_at(self.parameters, constants))


def _at(parameters: Sequence[Parameter], constants: Floats) -> tuple[Parameter, ...]:
    return tuple(
        replace(p, estimate=x) for p, x in zip(parameters, constants.tolist(), strict=True)
    )


def _fixed(parameter: Parameter) -> Parameter:
    return replace(parameter, least=parameter.estimate, most=parameter.estimate)


def fit_pooled(
    form: Form, options: FormOptions, data: Observations, effort: Effort, rng: np.random.Generator
) -> FormFit | None:
    """None if the form is finite nowhere that was tried."""
    bounds = {name: options.bounds.get(name, (None, None)) for name in form.names}
    unknown = [Parameter(name, ends[0] or 0.0, None, *ends) for name, ends in bounds.items()]
    start = search_constants(form, unknown, data, effort, rng, options.start)
    fit = None if start is None else FormFit.solved(form, options, data, start)
    return fit if fit is not None and math.isfinite(fit.error) else None


def fit_levels(
    pooled: FormFit, shared: Collection[str], rng: np.random.Generator | None
) -> FormFit:
    """One joint fit. With `rng`, each level also searches for a start of its own."""
    data = pooled.data
    assert data.levels is not None
    levels = sorted(set(data.levels), key=lambda x: name_order(x) if isinstance(x, str) else x)
    own = [p.name for p in pooled.parameters if p.name not in shared and not p.is_fixed]
    start = [
        replace(p, level=level)
        for p in pooled.parameters
        for level in (levels if p.name in own else [None])
    ]
    fit = replace(pooled, pooled=pooled).restarted(start)
    if rng is None or not own:
        return fit
    best = {(each.name, each.level): each for each in fit.parameters}
    for level in levels:
        rows = data.take(data.levels == level)
        mine = [
            replace(p, level=None) if p.level is not None else _fixed(p)
            for p in fit.parameters
            if p.level in (None, level)
        ]
        if len(rows) > len(own) and (found := search_constants(fit.form, mine, rows, QUICK, rng)):
            now, other = (
                FormFit.solved(fit.form, fit.options, rows, each) for each in (mine, found)
            )
            better = other if other.error < 0.99 * now.error else now
            best |= {
                (p.name, level): replace(p, level=level) for p in better.parameters if p.name in own
            }
    return fit.restarted(list(best.values()))


def fit_by_level(pooled: FormFit, rng: np.random.Generator | None) -> FormFit:
    """With the constants shared that the options name, or else one by one while the BIC falls."""
    if pooled.options.by is None:
        return pooled
    fit = fit_levels(pooled, pooled.options.shared or (), rng)
    while pooled.options.shared is None:
        shared = {each.name for each in fit.parameters if each.level is None}
        trials = [
            fit_levels(pooled, {*shared, name}, rng)
            for name in fit.form.names
            if name not in shared
        ]
        if (best := min([fit, *trials], key=_bic_if_determined)) is fit:
            break
        fit = best
    return fit


def _bic_if_determined(fit: FormFit) -> tuple[int, float]:
    return max(0, fit.count + 1 - len(fit.data)), fit.bic
