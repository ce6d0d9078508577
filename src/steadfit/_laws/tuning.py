"""Least-squares tuning of every constant in an expression, and snapping them to simple values."""

import math
from collections.abc import Iterator

import numpy as np

from steadfit._arrays import Floats
from steadfit._formula.expression import (
    Call,
    Constant,
    Expression,
    Number,
    Reading,
    call,
    constants,
    rewrite,
    walk,
    with_constants,
)
from steadfit._formula.operators import evaluate
from steadfit._formula.simplify import simplify
from steadfit._laws.evidence import DENOMINATORS, Evidence, Law, is_simple

_MOST_STEPS = 25
# Each step tries all these dampings at once, which costs little more than trying one.
_DAMPINGS = np.array([1e-14, 1e-9, 1e-6, 1e-4, 1e-2, 1.0])
_LEAST_PROGRESS = 1e-4
_NUDGE = 1e-7  # for the finite differences
# An exponent, or a constant near 0 or 1, snaps if the BIC allows. Any other carries the user's
# units, in which no value is special: it snaps only if it is known to this share of the gap
# between simple values, since then its being so near one is no coincidence.
_PRECISE = 0.02
# A snap that costs less deviance than this needs no tuning afterwards.
_SLIGHT_DEVIANCE = 0.5


class Tuner:
    """Levenberg-Marquardt, evaluating many sets of constants in one pass over the tree."""

    def __init__(self, expression: Expression, evidence: Evidence) -> None:
        self._expression, self._evidence = expression, evidence
        self.constants = np.array(constants(expression))
        self._slots: list[Reading] = [Number(f"\0{place}") for place in range(len(self.constants))]
        slots = iter(self._slots)
        self._template = rewrite(
            expression, lambda n: next(slots) if isinstance(n, Constant) else n
        )
        powers = [n for n in walk(self._template) if isinstance(n, Call) and n.operator == "pow"]
        bases = {power.arguments[1]: power.arguments[0] for power in powers}
        self._is_exponent = [slot in bases for slot in self._slots]
        # A negative base has no powers between the whole ones.
        start = {**evidence.values, **dict(zip(self._slots, self.constants, strict=True))}
        self._free = np.array(
            [s not in bases or np.min(evaluate(bases[s], start)) >= 0 for s in self._slots], bool
        )
        self.unexplained = float(self._unexplained(self.constants[None])[0])

    @property
    def expression(self) -> Expression:
        return with_constants(self._expression, iter(self.constants.tolist()))

    def _misses(self, sets: Floats) -> Floats:
        values = {
            **self._evidence.values,
            **dict(zip(self._slots, sets.T[:, :, None], strict=True)),
        }
        misses = self._evidence.misses(evaluate(self._template, values))
        return np.broadcast_to(misses, (len(sets), len(self._evidence)))

    def _unexplained(self, sets: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.fmin(np.sum(self._misses(sets) ** 2, axis=1), np.inf)

    def _linearised(self) -> tuple[Floats, Floats, Floats] | None:
        """The Jacobian's singular values, the steps that they stand for, and the pull on each."""
        nudges = _NUDGE * np.where(self.constants == 0, 1.0, np.abs(self.constants))
        moves = np.diag(nudges)[self._free]
        with np.errstate(all="ignore"):
            misses = self._misses(np.vstack([self.constants, self.constants + moves]))
            slopes = misses[1:] - misses[0]
            lengths = np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
        if not len(moves) or not np.isfinite(lengths).all():
            return None
        left, singular, right = np.linalg.svd(slopes / lengths, full_matrices=False)
        return singular, left.T @ (moves / np.maximum(lengths, 1e-20)), right @ misses[0]

    def tune(self, steps: int = _MOST_STEPS) -> None:
        for _ in range(steps):
            if (linear := self._linearised()) is None:
                return
            singular, directions, pulls = linear
            trials = (
                self.constants
                - (singular * pulls / (singular**2 + _DAMPINGS[:, None])) @ directions
            )
            errors, before = self._unexplained(trials), self.unexplained
            if errors.min() < before:
                self.constants, self.unexplained = trials[errors.argmin()], float(errors.min())
            if not self.unexplained < before * (1 - _LEAST_PROGRESS):
                return

    def snap(self) -> None:
        """Fix constants at simple values, the likeliest first, while the fit is no worse."""
        refused: set[tuple[int, float]] = set()
        while options := [o for o in sorted(self._snaps()) if o[2:] not in refused]:
            *_, place, value = options[0]
            before, unexplained = self.constants, self.unexplained
            self.constants = np.where(np.arange(len(before)) == place, value, before)
            self._free[place] = False
            self.unexplained = float(self._unexplained(self.constants[None])[0])
            deviance = self._evidence.deviance
            if deviance(self.unexplained) > deviance(unexplained) + _SLIGHT_DEVIANCE:
                self.tune(_MOST_STEPS // 2)
            if (
                not deviance(self.unexplained)
                <= deviance(unexplained) + self._evidence.constant_price
            ):
                self.constants, self.unexplained, self._free[place] = before, unexplained, True
                refused.add((place, value))

    def _snaps(self) -> Iterator[tuple[int, float, int, float]]:
        """Those that the curvature of the error suggests will be allowed, simplest first."""
        if (linear := self._linearised()) is None:
            return
        singular, directions, _ = linear
        noise = np.exp(self._evidence.deviance(self.unexplained) / len(self._evidence)) / len(
            self._evidence
        )
        with np.errstate(over="ignore"):
            variances = noise * ((directions / np.maximum(singular, 1e-9)[:, None]) ** 2).sum(
                axis=0
            )
        for place in np.flatnonzero(self._free).tolist():
            value, deviation = float(self.constants[place]), math.sqrt(variances[place])
            options = [(1, 0.0), (1, math.copysign(1, value))] + [
                (denominator, round(value * denominator) / denominator)
                for denominator in DENOMINATORS
                if self._is_exponent[place] or deviation * denominator**2 < _PRECISE
            ]
            reach = deviation * math.sqrt(2 * self._evidence.constant_price)
            for denominator, simple in options:
                if abs(value - simple) < reach and is_simple(simple):
                    yield denominator, abs(value - simple), place, simple


def loosened(expression: Expression) -> Expression:
    """The same value, with a factor of one wherever a fitted constant could matter."""

    def scaled(node: Expression) -> Expression:
        leading = node
        while isinstance(leading, Call) and leading.operator in {"mul", "div"}:
            leading = leading.arguments[0]
        is_sum = isinstance(node, Call) and node.operator in {"add", "sub"}
        return node if is_sum or isinstance(leading, Constant) else call("mul", 1, node)

    def loosen(node: Expression) -> Expression:
        match node:
            case Call("add" | "sub" as operator, (left, right)):
                return call(operator, left, scaled(right))
            case Call("exp" | "log" | "sin" | "cos" as operator, (argument,)):
                return call(operator, scaled(argument))
        return node

    def loosen_first(node: Expression) -> Expression:
        """Inside a product, a sum's first addend needs no factor. At the top it does."""
        match node:
            case Call("add" | "sub" as operator, (left, right)):
                return call(operator, loosen_first(left), right)
        return scaled(node)

    return loosen_first(rewrite(expression, loosen))


def tuned(
    expression: Expression, evidence: Evidence, *, searched: bool, steps: int = _MOST_STEPS
) -> Law:
    tuner = Tuner(expression, evidence)
    tuner.tune(steps)
    return evidence.judge(tuner.expression, searched=searched)


def polished(law: Law, evidence: Evidence) -> Law:
    """Tuned, snapped and simplified."""
    expression = law.expression
    for _ in range(2):  # simplifying may bring constants together that can then snap
        tuner = Tuner(expression, evidence)
        tuner.tune()
        if not np.isfinite(tuner.unexplained):
            break
        tuner.snap()
        before, expression = expression, simplify(tuner.expression, evidence.is_positive)
        if len(constants(expression)) == len(constants(before)):
            break
    return evidence.judge(expression, searched=law.searched)
