"""Evaluating the formulas of a path, which share most of their terms."""

import math
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Expression, Numeric
from steadfit._model.equation import Equation
from steadfit._model.rows import Sample

_SUM = Numeric("sum")


class Evaluator:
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


def unbiased(equation: Equation, sample: Sample, fitted: Evaluator) -> Equation:
    """exp of a mean logarithm is too low; Duan's smearing factor corrects that."""
    if equation.scale != "log":
        return equation
    residuals = np.log(sample.target) - fitted.sum(equation)
    top = float(residuals.max())
    correction = top + math.log(sample.mean(np.exp(residuals - top)))
    return replace(equation, intercept=equation.intercept + correction)
