"""Evaluating and refitting the formulas of a path, which share most of their terms."""

from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Expression, Numeric
from steadfit._fitting.glm import regress_in
from steadfit._model.equation import Equation, Term
from steadfit._model.family import Family
from steadfit._model.rows import Sample

_SUM = Numeric("sum")


class Evaluator:
    """Evaluates many equations on one set of rows, working out each distinct term only once."""

    def __init__(self, values: Values, rows: int) -> None:
        self._values, self._rows = values, rows
        self._known: dict[object, dict[Expression, Floats]] = {}

    def terms(self, equation: Equation) -> Floats:
        """Each term's values without its coefficient, in shape (terms, rows)."""
        known = self._known.setdefault(equation.limits, {})
        for term in equation.terms:
            if term.expression not in known:
                output = evaluate(equation.limited(term.expression), self._values)
                known[term.expression] = output if np.ndim(output) else np.full(self._rows, output)
        return np.array([known[term.expression] for term in equation.terms]).reshape(-1, self._rows)

    def sum(self, equation: Equation) -> Floats:
        """The intercept plus the terms for each row, before the inverse link and the clip."""
        return equation.intercept + np.array([t.coefficient for t in equation.terms]) @ self.terms(
            equation
        )

    def predict(self, equation: Equation) -> Floats:
        return evaluate(equation.from_sum(_SUM), {_SUM: self.sum(equation)})


def unbiased(equation: Equation, sample: Sample, fitted: Evaluator) -> Equation:
    """The equation with its intercept moved so that its predictions are right on average."""
    bias = sample.family.on(equation.scale).bias(
        sample.target, fitted.sum(equation), sample.weights
    )
    return replace(equation, intercept=equation.intercept + bias)


def with_coefficients(
    equation: Equation,
    rows: Evaluator,
    family: Family,
    target: Floats,
    weights: Floats,
    censored: Integers | None = None,
) -> Equation:
    """The equation with its intercept and coefficients fitted anew to these targets."""
    has_intercept = bool(equation.intercept) or not equation.terms
    intercept, slopes = regress_in(
        family, rows.terms(equation), target, weights, censored, intercept=has_intercept
    )
    terms = (
        Term(float(b), term.expression) for b, term in zip(slopes, equation.terms, strict=True)
    )
    return replace(equation, intercept=intercept, terms=tuple(terms))
