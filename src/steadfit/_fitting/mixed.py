"""A form some of whose constants vary at random between groups: a nonlinear mixed model.

The fit is that of Lindstrom and Bates (1990). It makes the form linear about each group's own
constants, maximises the likelihood of that linear mixed model, moves towards the result, and
repeats.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._expression.tree import Numeric, Symbol, call, substituted
from steadfit._fitting.form_fit import EXACT, ROUGH, UNSEEN, FormFit
from steadfit._fitting.forms import Form, FormOptions
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.objective import FLAT, Objective, Observations, bounds_of, with_estimates
from steadfit._fitting.solver import Precision
from steadfit._likelihood.blocks import Blocks
from steadfit._likelihood.dependence import Groups
from steadfit._likelihood.random_effects import ZERO_RATIO, LinearMixedModel, Solution, Variances
from steadfit._likelihood.variance import noise_floor
from steadfit._model.estimates import Parameter, RandomConstant
from steadfit._model.noise import EVEN, Noise, NoiseModel

# Whole steps can circle the optimum for ever, so this share of each is taken. It is halved after
# every so many rounds.
_STEP, _ROUNDS_A_STEP, _MOST_ROUNDS = 0.7, 25, 100
_LEAST_ROUNDS = 3  # even after the time is up, since the groups' effects start from zero
_HALVINGS = 0.5 ** np.arange(12)
# A fit has converged once its next step is this many standard errors: roughly, and precisely.
_ROUGH_MOVE, _PRECISE_MOVE = 0.02, 1e-3
_FIRST_RATIO = 10.0


class Point(NamedTuple):
    constants: Floats  # the population's
    effects: Floats  # (groups, random constants): added to a constant, or to its logarithm


class Linear(NamedTuple):
    """The mixed model made linear about a point."""

    model: LinearMixedModel
    root: Floats  # (constants, directions): from the model's shifts to the constants
    is_seen: Flags  # for each constant: whether the rows can tell it from the others
    scales: Floats  # by which each effect's column was divided
    noise: Noise  # the kind of noise, whose coefficients the model estimates
    means: Floats  # by each group's own constants


class MixedProblem:
    def __init__(
        self, form: Form, options: FormOptions, data: Observations, start: Sequence[Parameter]
    ) -> None:
        self._options, self._start = options, start
        self.random = [each for each in options.random or () if each.name in form.names]
        self.data = replace(data, likelihood=data.likelihood.without_noise())
        (codes,) = (each.codes for each in data.likelihood.dependence if isinstance(each, Groups))
        self.group_numbers, codes = np.unique(codes, return_inverse=True)
        self.groups = Blocks(codes)
        # Each effect stands in the form as a column, under a name that no table can have.
        self._effects = [Numeric(f"\0{each.name}") for each in self.random]
        changes = {
            Symbol(each.name): call("mul", Symbol(each.name), call("exp", effect))
            if each.scale == "log"
            else call("add", Symbol(each.name), effect)
            for each, effect in zip(self.random, self._effects, strict=True)
        }
        self._expression = substituted(form.expression, changes)
        # (random constants, parameters): a constant has a parameter for each level.
        self._owners = np.array([[p.name == each.name for p in start] for each in self.random])
        self._in_logs = np.array([each.scale == "log" for each in self.random]) @ self._owners
        self._bounds = bounds_of(start)

    def _objective(self, effects: Floats) -> Objective:
        by_row = dict(zip(self._effects, effects[self.groups.codes].T, strict=True))
        data = replace(self.data, values={**self.data.values, **by_row})
        return Objective(self._expression, self._start, data)

    def _linear(self, point: Point) -> Linear:
        objective, likelihood = self._objective(point.effects), self.data.likelihood
        _, jacobian, residuals = objective.linearise(point.constants)
        jacobian = np.nan_to_num(jacobian, posinf=0, neginf=0)
        random = (self._owners * np.where(self._in_logs, point.constants, 1)) @ jacobian
        response = (random * point.effects[self.groups.codes].T).sum(axis=0) - residuals
        scales = np.hypot.reduce(random, axis=1) / math.sqrt(len(self.groups))
        scales = np.where(scales > 0, scales, 1)
        is_held = point.constants == np.where(jacobian @ residuals > 0, *self._bounds)
        lengths, left, singular, right = scaled_svd(jacobian * ~is_held[:, None])
        kept, means = singular > FLAT, objective.means(point.constants)
        noise, design = self._noise_design(means)
        model = LinearMixedModel(
            *(right[kept], random / scales[:, None], response, self.groups),
            *(likelihood.dispersion, likelihood.unit, design),
        )
        root, shares = left[:, kept] / singular[kept] / lengths, (left[:, kept] ** 2).sum(axis=1)
        return Linear(model, root, shares > 1 - UNSEEN, scales, noise, means)

    def _noise_design(self, means: Floats) -> tuple[Noise, Floats]:
        """The kind of noise that was asked for, and the centred regressors of its logarithm."""
        asked, noise, terms = self._options.variance, EVEN, np.empty((0, len(means)))
        if asked == "level":
            codes, labels = self.data.level_codes
            levels = tuple((label, 1.0) for label in labels)
            noise = Noise("level", by=str(self._options.by), levels=levels)
            terms = 1.0 * (codes == np.arange(1, len(labels))[:, None])
        elif asked in ("proportional", "power"):
            floor = noise_floor(means, self.data.target)
            noise = Noise(cast(NoiseModel, asked), power=1.0, floor=floor)
            terms = np.log(noise.factors(means))[None]
        return noise, terms - terms.mean(axis=1, keepdims=True)

    def optimum(self, least_move: float) -> tuple[Point, Linear, Variances, Solution]:
        """Iterate until a step is under `least_move` standard errors, and return the point, the
        linear model about it, its variances and its solution."""
        constants = np.array([each.estimate for each in self._start])
        point = Point(constants, np.zeros((len(self.groups), len(self.random))))
        before, deadline = None, self._options.deadline
        for done in range(_MOST_ROUNDS + 1):
            linear = self._linear(point)
            before = variances = _likeliest(linear, before)
            found = linear.model.solve(variances)
            is_last = done == _MOST_ROUNDS or (done >= _LEAST_ROUNDS and deadline.has_spent())
            if is_last or _move(point, linear, found) < least_move:
                break
            share = _STEP / 2 ** (done // _ROUNDS_A_STEP)
            point = self._stepped(point, linear, variances, found, share)
        return point, linear, variances, found

    def _stepped(
        self, point: Point, linear: Linear, variances: Variances, found: Solution, share: float
    ) -> Point:
        """The point moved `share` of the way to the linear solution; less if the loss rises."""
        weights = np.exp(-variances.noise @ linear.model.noise_design)
        deviations = np.sqrt(variances.ratios) / linear.scales

        def loss(at: Point) -> float:
            residuals = self._objective(at.effects).residuals(at.constants) * weights
            return float(residuals @ residuals + ((at.effects / deviations) ** 2).sum())

        shifts, moves = linear.root @ found.shifts, found.effects / linear.scales - point.effects
        before, (now, effects) = loss(point), point
        for each in share * _HALVINGS:
            by_ratio = now * np.exp(each * shifts / now)
            constants = np.where(self._in_logs & (now != 0), by_ratio, now + each * shifts)
            trial = Point(np.clip(constants, *self._bounds), effects + each * moves)
            if loss(trial) <= before:
                return trial
        return point


@dataclass(frozen=True, kw_only=True)
class MixedFit(FormFit):
    """A form's fit with constants that vary at random between groups.

    Its parameters and means are the typical group's. Its `residual_norm` includes the effects, so
    that it is the deviation within groups times the root of the number of rows.
    """

    random: tuple[RandomConstant, ...]
    effects: Floats  # (groups, random constants)
    group_numbers: Integers
    linear: Linear  # about the optimum
    variances: Variances
    log_determinant: float

    @classmethod
    def solved(
        cls,
        form: Form,
        options: FormOptions,
        data: Observations,
        start: Sequence[Parameter],
        precision: Precision = ROUGH,
    ) -> Self:
        problem = MixedProblem(form, options, data, start)
        least = _PRECISE_MOVE if precision.steps > ROUGH.steps else _ROUGH_MOVE
        with np.errstate(all="ignore"):
            point, linear, variances, found = problem.optimum(least)
        likelihood = problem.data.likelihood
        if (noise := _fitted_noise(linear, variances, data.levels)) != EVEN:
            likelihood = likelihood.with_noise(noise, linear.means, data.levels)
        norm = max(math.sqrt(found.squares), EXACT) * linear.model.unit
        within = norm / math.sqrt(len(data)) if likelihood.dispersion.constants else 1.0
        varies = variances.ratios > ZERO_RATIO
        deviations = varies * np.sqrt(variances.ratios) / linear.scales * within / linear.model.unit
        pairs = zip(problem.random, deviations.tolist(), strict=True)
        return cls(
            *(form, options, replace(data, likelihood=likelihood)),
            *(with_estimates(start, point.constants), norm, _move(point, linear, found) < least),
            random=tuple(replace(each, deviation=deviation) for each, deviation in pairs),
            effects=varies * point.effects,
            group_numbers=problem.group_numbers,
            linear=linear,
            variances=variances,
            log_determinant=found.log_determinant,
        )

    @cached_property
    def misfit(self) -> float:
        """−2 × the log-likelihood, with the groups' effects integrated out."""
        within = self.data.likelihood.misfit(self.linear.means, self.residual_norm)
        return within + self.log_determinant

    @property
    def estimated_constants(self) -> int:
        return super().estimated_constants + len(self.random)


def _likeliest(linear: Linear, before: Variances | None) -> Variances:
    model, is_proportional = linear.model, linear.noise.model == "proportional"
    if before is None:
        ratios, count = np.full(len(model.random), _FIRST_RATIO), len(model.noise_design)
        before = Variances(ratios, np.full(count, float(is_proportional)))
    return model.likeliest(before, holds_noise=is_proportional)


def _move(point: Point, linear: Linear, found: Solution) -> float:
    """How far the solution lies from the point, in standard errors: the population's constants
    together, or the groups' effects on average."""
    moves = found.effects - point.effects * linear.scales
    squares = max(found.shifts @ found.information @ found.shifts, (moves**2).mean())
    # Rounding alone moves the fit of rows that have no noise.
    return math.sqrt(squares / (found.squares / len(linear.means) + 1e4 * EXACT))


def _fitted_noise(linear: Linear, variances: Variances, levels: np.ndarray | None) -> Noise:
    """The noise model with its fitted coefficients, and factors that average one in logs."""
    noise = linear.noise
    if noise.levels:
        sizes = np.exp(np.append(0, variances.noise)).tolist()
        noise = replace(noise, levels=tuple(zip(dict(noise.levels), sizes, strict=True)))
    elif noise.power:
        noise = replace(noise, power=float(variances.noise[0]))
    noise = noise.times(math.exp(-np.log(noise.factors(linear.means, levels)).mean()))
    return replace(noise, scale=1.0) if noise.levels else noise
