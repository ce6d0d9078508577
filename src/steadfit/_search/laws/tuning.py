"""Least-squares tuning of every constant in an expression, and snapping them to simple values."""

import math
from collections.abc import Iterator

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.digits import DENOMINATORS, is_simple
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.simplify import simplify
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Feature,
    Numeric,
    call,
    constants,
    rewrite,
    walk,
    with_constants,
)
from steadfit._fitting.solver import MOST_STEPS, LevenbergMarquardt
from steadfit._search.laws.sample import Law, LawSample

# An exponent, or a constant near 0 or 1, snaps if the BIC allows. Any other carries the user's
# units, in which no value is special: it snaps only if it is known to this share of the gap
# between simple values, since then its being so near one is no coincidence.
_PRECISE = 0.02
# Every start gets so many steps, which show whether it deserves more.
FIRST_STEPS = 5
# A snap that costs less deviance than this needs no tuning afterwards.
_SLIGHT_DEVIANCE = 0.5


class Tuner:
    """Treats every constant of an expression as one to fit."""

    def __init__(self, expression: Expression, sample: LawSample) -> None:
        self._sample, start = sample, np.array(constants(expression))
        slots: list[Feature] = [Numeric(f"\0{place}") for place in range(len(start))]
        unused = iter(slots)
        template = rewrite(expression, lambda n: next(unused) if isinstance(n, Constant) else n)
        powers = [n for n in walk(template) if isinstance(n, Call) and n.operator == "pow"]
        bases = {power.arguments[1]: power.arguments[0] for power in powers}
        self._shape, self._is_exponent = expression, [slot in bases for slot in slots]

        def values(sets: Floats) -> Values:
            return {**sample.values, **dict(zip(slots, sets.T[:, :, None], strict=True))}

        def misses(sets: Floats) -> Floats:
            found = sample.misses(evaluate(template, values(sets)))
            return np.broadcast_to(found, (len(sets), len(sample)))

        # A negative base has no powers between the whole ones.
        first = values(start[None])
        free = [s not in bases or np.min(evaluate(bases[s], first)) >= 0 for s in slots]
        self.solver = LevenbergMarquardt(misses, start, np.array(free, bool))

    @property
    def expression(self) -> Expression:
        return with_constants(self._shape, iter(self.solver.constants.tolist()))

    def snap(self) -> None:
        """Fix constants at simple values, the likeliest first, while the fit is no worse."""
        refused: set[tuple[int, float]] = set()
        deviance = self._sample.deviance
        while options := [o[2:] for o in sorted(self._snaps()) if o[2:] not in refused]:
            before, trial = deviance(self.solver.error), self.solver.fixing(*options[0])
            if deviance(trial.error) > before + _SLIGHT_DEVIANCE:
                trial.run(FIRST_STEPS)
            if deviance(trial.error) <= before + self._sample.constant_price:
                self.solver = trial
            else:
                refused.add(options[0])

    def _snaps(self) -> Iterator[tuple[int, float, int, float]]:
        """Simple values within reach of each constant: denominator, distance, place and value."""
        solver, sample = self.solver, self._sample
        if not solver.free.any() or (variances := solver.variances()) is None:
            return
        noise = math.exp(sample.deviance(solver.error) / len(sample)) / len(sample)
        for place in np.flatnonzero(solver.free).tolist():
            value = float(solver.constants[place])
            deviation = math.sqrt(noise * float(variances[place]))
            options = [(1, 0.0), (1, math.copysign(1, value))] + [
                (denominator, round(value * denominator) / denominator)
                for denominator in DENOMINATORS
                if self._is_exponent[place] or deviation * denominator**2 < _PRECISE
            ]
            reach = deviation * math.sqrt(2 * sample.constant_price)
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
    tuner = Tuner(expression, sample)
    tuner.solver.run(steps)
    return sample.score(tuner.expression, searched=searched)


def polished(law: Law, sample: LawSample) -> Law:
    """The law with its constants fitted and snapped to simple values, and then simplified."""
    expression = law.expression
    for _ in range(2):  # simplifying may bring constants together that can then snap
        tuner = Tuner(expression, sample)
        tuner.solver.run()
        if not np.isfinite(tuner.solver.error):
            break
        tuner.snap()
        before, expression = expression, simplify(tuner.expression, sample.is_positive)
        if len(constants(expression)) == len(constants(before)):
            break
    return sample.score(expression, searched=law.searched)
