"""A candidate turns each lesson into a ladder of formulas, and says how far up to go."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery.lessons import Lesson
from steadfit._formula.equation import Equation, Scale
from steadfit._formula.expression import Call, Constant, Expression, Number, Reading
from steadfit._formula.operators import Values, evaluate
from steadfit._formula.rows import Sample


class Kind(IntEnum):
    """From the simplest."""

    MEAN = 0
    LINE = 1
    CURVE = 2  # a product of powers, or a standard shape
    STUDENT = 3
    SELF_TAUGHT = 4  # the student's terms, fitted to the real rows
    LAW = 5  # whatever the search on the engine finds


@dataclass(frozen=True)
class Attempt:
    """A candidate's formulas for one lesson."""

    ladder: dict[int, Equation]  # by the number of terms; never empty
    supported: int  # the size that the lesson's own rows support

    def at_most(self, terms: int) -> Equation:
        return self.ladder[
            max((size for size in self.ladder if size <= terms), default=min(self.ladder))
        ]


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    scale: Scale
    attempts: list[Attempt]  # one for each lesson


def mean_attempt(lesson: Lesson) -> Attempt:
    sample = lesson.sample
    mean = sample.target[0] + sample.mean(sample.target - sample.target[0])  # exact if constant
    return Attempt({0: sample.equation(mean, ())}, 0)


def is_straight(equation: Equation) -> bool:
    def is_plain(term: Expression) -> bool:
        match term:
            case Call("add" | "sub", (Number(), Constant())):
                return True
        return isinstance(term, Reading)

    return equation.scale == "linear" and all(is_plain(term.expression) for term in equation.terms)


class Evaluator:
    """Evaluates the equations of a ladder, which share most of their terms, on some rows."""

    def __init__(self, values: Values, rows: int) -> None:
        self._values, self._rows = values, rows
        self._known: dict[object, dict[Expression, Floats]] = {}

    def sum(self, equation: Equation) -> Floats:
        """On the equation's own scale."""
        total = np.full(self._rows, equation.intercept)
        known = self._known.setdefault(equation.limits, {})
        for term in equation.terms:
            if term.expression not in known:
                known[term.expression] = evaluate(equation.limited(term.expression), self._values)
            total += term.coefficient * known[term.expression]
        return total

    def predict(self, equation: Equation) -> Floats:
        return evaluate(equation.from_sum(_SUM), {_SUM: self.sum(equation)})


_SUM = Number("sum")


def unbiased(equation: Equation, sample: Sample, fitted: Evaluator) -> Equation:
    """exp of a mean logarithm is too low; Duan's smearing factor corrects that."""
    if equation.scale != "log":
        return equation
    residuals = np.log(sample.target) - fitted.sum(equation)
    top = float(residuals.max())
    correction = top + math.log(sample.mean(np.exp(residuals - top)))
    return replace(equation, intercept=equation.intercept + correction)
