"""A source's own formula, with its coefficients fitted to the teachers' labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit._expression.tree import Call, Standardised
from steadfit._model.equation import Equation
from steadfit._model.limits import with_limits
from steadfit._search.candidates.base import FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.candidates.student import Student
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.extrapolation import bounded
from steadfit._search.path_evaluation import Evaluator, unbiased, with_coefficients
from steadfit._search.settings import Settings
from steadfit._search.validation.plan import TrainingSet


@dataclass(frozen=True)
class Borrowed(Student):
    """It may hold a law or a curve that the student could only approximate."""

    formula: Equation

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        for formula in (source.formula for source in context.plan.sources):
            is_taught = context.has_teachers and formula.scale in context.scales
            if is_taught and _is_allowed(formula, context.settings):
                sets = context.teachers.distillation_sets(formula.scale)
                yield cls(formula.scale, sets, formula)

    def fit(self, training: TrainingSet) -> FormulaPath:
        sample, settings = training.sample, training.settings
        if not set(self.formula.features) <= set(sample.values):
            return mean_path(sample)
        cells, labels, weights, _ = self.distillation_sets[training.split]
        family, values = sample.family.on(self.scale), training.values(cells)
        shape = with_limits(
            sample.equation(1.0, self.formula.terms, self.scale), training.pooled.values
        )
        means = family.mean(labels)
        equation = with_coefficients(shape, Evaluator(values, len(means)), family, means, weights)
        if not ConstraintCheck(settings.constraints, sample).accepts(list(equation.terms)):
            return mean_path(sample)
        equation = unbiased(equation, sample, Evaluator(sample.values, len(sample.target)))
        known = replace(sample, target=np.append(sample.target, means))
        return FormulaPath.of(
            with_limits(bounded(equation, known, settings), training.pooled.values)
        )


def _is_allowed(formula: Equation, settings: Settings) -> bool:
    """Whether a formula is as short and as smooth as was asked, and holds no evolved tree."""
    nodes = formula.nodes
    has_kink = any(isinstance(n, Call) and n.operator in {"max", "min", "abs"} for n in nodes)
    is_evolved = any(isinstance(node, Standardised) for node in nodes)
    is_short = 0 < len(formula.terms) <= (settings.max_terms or math.inf)
    return is_short and not is_evolved and not (settings.smooth and has_kink)
