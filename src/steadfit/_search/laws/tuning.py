"""Least-squares tuning of every constant in an expression, and snapping them to simple values."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.derivatives import differentiate
from steadfit._expression.digits import DENOMINATORS, is_simple
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.simplify import simplify
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Symbol,
    call,
    constants,
    rewrite,
    substituted,
    walk,
)
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.solver import MOST_STEPS, Precision, descend
from steadfit._likelihood.likelihood import Linearised
from steadfit._search.laws.sample import Law, LawSample

# An exponent, or a constant near 0 or 1, snaps if the BIC allows. Any other carries the user's
# units, in which no value is special: it snaps only if it is known to this share of the gap
# between simple values, since then its being so near one is no coincidence.
_PRECISE = 0.02
# Every start gets so many steps, which show whether it deserves more.
FIRST_STEPS = 5
# A snap that costs less deviance than this needs no tuning afterwards.
_SLIGHT_DEVIANCE = 0.5


@dataclass(frozen=True)
class Tuner:
    """An expression whose `free` constants stand as symbols, as a problem for the solver."""

    template: Expression
    sample: LawSample
    free: dict[Symbol, float]

    @classmethod
    def of(cls, expression: Expression, sample: LawSample) -> "Tuner":
        """All constants are free but the exponents of negative bases, which must stay whole."""
        start = {Symbol(str(place)): value for place, value in enumerate(constants(expression))}
        unused = iter(start)
        template = rewrite(expression, lambda n: next(unused) if isinstance(n, Constant) else n)
        tuner = cls(template, sample, start)
        values, bases = tuner._values(tuner._start), tuner._bases().items()
        return tuner._fixing(
            {x: start[x] for x, b in bases if not np.min(evaluate(b, values)) >= 0}
        )

    def _bases(self) -> dict[Symbol, Expression]:
        """The base of each free constant that is an exponent."""
        powers = (n for n in walk(self.template) if isinstance(n, Call) and n.operator == "pow")
        return {x: n.arguments[0] for n in powers if isinstance(x := n.arguments[1], Symbol)}

    def _fixing(self, values: dict[Symbol, float]) -> "Tuner":
        template = substituted(self.template, {x: Constant(value) for x, value in values.items()})
        return Tuner(template, self.sample, {x: v for x, v in self.free.items() if x not in values})

    @property
    def expression(self) -> Expression:
        return self._fixing(self.free).template

    @property
    def _start(self) -> Floats:
        return np.array([list(self.free.values())])

    def _values(self, sets: Floats) -> Values:
        return {**self.sample.values, **{x: sets[..., i, None] for i, x in enumerate(self.free)}}

    def evaluate(self, sets: Floats, which: Integers | None = None) -> tuple[Floats, Floats]:
        misses = self.sample.misses(evaluate(self.template, self._values(sets)))
        return np.vecdot(misses, misses), misses

    def linearise(self, sets: Floats, which: Integers | None = None) -> Linearised:
        outputs, gradient = differentiate(self.template, self._values(sets))
        jacobian = np.empty((*sets.shape, len(self.sample)))
        for place, symbol in enumerate(self.free):
            jacobian[:, place] = gradient[symbol]
        jacobian *= self.sample.miss_slopes(outputs)[..., None, :]
        misses = self.sample.misses(outputs)
        return Linearised(np.vecdot(misses, misses), jacobian, misses)

    @cached_property
    @np.errstate(all="ignore")
    def deviance(self) -> float:
        """Infinite if the expression is not finite."""
        return self.sample.deviance(np.fmin(self.evaluate(self._start)[0], np.inf).item())

    def run(self, steps: int = MOST_STEPS) -> "Tuner":
        if not self.free:
            return self
        (found,) = descend(self, self._start, Precision(steps)).constants
        return replace(self, free=dict(zip(self.free, found.tolist(), strict=True)))

    def snapped(self) -> "Tuner":
        """Fix constants at simple values, the likeliest first, while the fit is no worse."""
        tuner, refused = self, set[tuple[Symbol, float]]()
        while option := next((each for each in tuner._snaps if each not in refused), None):
            trial = tuner._fixing(dict([option]))
            if trial.deviance > tuner.deviance + _SLIGHT_DEVIANCE:
                trial = trial.run(FIRST_STEPS)
            if trial.deviance <= tuner.deviance + self.sample.constant_price:
                tuner = trial
            else:
                refused.add(option)
        return tuner

    @cached_property
    def _snaps(self) -> list[tuple[Symbol, float]]:
        """The simple values within reach of each constant: whole ones first, then the nearest."""
        found: dict[tuple[Symbol, float], tuple[int, float]] = {}
        exponents = self._bases()
        for symbol, deviation in self._deviations().items():
            value = self.free[symbol]
            options = [(1, 0.0), (1, math.copysign(1, value))] + [
                (denominator, round(value * denominator) / denominator)
                for denominator in DENOMINATORS
                if symbol in exponents or deviation * denominator**2 < _PRECISE
            ]
            reach = deviation * math.sqrt(2 * self.sample.constant_price)
            for denominator, simple in options:
                if abs(value - simple) < reach and is_simple(simple):
                    found.setdefault((symbol, simple), (denominator, abs(value - simple)))
        return sorted(found, key=found.__getitem__)

    @np.errstate(all="ignore")
    def _deviations(self) -> dict[Symbol, float]:
        """Each free constant's standard error; none if the slopes are not finite."""
        if not self.free:
            return {}
        (jacobian,), rows = self.linearise(self._start).jacobian, len(self.sample)
        if not np.isfinite(jacobian).all():
            return {}
        lengths, left, singular, _ = scaled_svd(jacobian)
        variances = ((left / lengths / np.maximum(singular, 1e-9)) ** 2).sum(axis=1)
        variances[variances == 0] = np.inf  # one that has no slope could be anything
        deviations = np.sqrt(math.exp(self.deviance / rows) / rows * variances)
        return dict(zip(self.free, deviations.tolist(), strict=True))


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
            case Call(
                "exp" | "log" | "sin" | "cos" | "tanh" | "asin" | "acos" as operator, (argument,)
            ):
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
    expression: Expression, sample: LawSample, *, searched: bool, steps: int = MOST_STEPS
) -> Law:
    return sample.score(Tuner.of(expression, sample).run(steps).expression, searched=searched)


def polished(law: Law, sample: LawSample) -> Law:
    """The law with its constants fitted and snapped to simple values, and then simplified."""
    expression = law.expression
    for _ in range(2):  # simplifying may bring constants together that can then snap
        tuner = Tuner.of(expression, sample).run()
        if not math.isfinite(tuner.deviance):
            break
        before, expression = expression, simplify(tuner.snapped().expression, sample.is_positive)
        if len(constants(expression)) == len(constants(before)):
            break
    return sample.score(expression, searched=law.searched)
