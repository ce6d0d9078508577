"""A line in columns that nearly repeat one another, fitted to the real rows.

The student bars such columns from standing together, and adds terms one at a time. So it cannot
see what only their combination shows, which backward elimination does.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from steadfit._expression.tree import Numeric
from steadfit._fitting.forward_selection import ForwardSelection, normalised
from steadfit._fitting.least_squares import regress
from steadfit._model.equation import Term
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.mean import mean_path
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.criterion import ROWS_A_CONSTANT, misfit_of, penalised
from steadfit._search.extrapolation import bounded
from steadfit._search.validation.plan import TrainingSet

# Columns nearly repeat one another where the others leave one of them this share of its variance.
_OWN_SHARE = 0.1


class CollinearLine(Candidate):
    is_slow = False

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        sample = context.plan.final.sample
        numeric = [
            normalised(v, sample.weights)
            for x, v in sample.values.items()
            if isinstance(x, Numeric)
        ]
        if context.allows_laws and 1 < len(numeric) <= len(sample.target) / ROWS_A_CONSTANT:
            inverse = np.linalg.pinv(np.inner(numeric, numeric), hermitian=True)
            if inverse.diagonal().max() > 1 / _OWN_SHARE:
                yield cls("linear")

    def fit(self, training: TrainingSet) -> FormulaPath:
        sample, settings, count = training.sample, training.settings, len(training.rows)
        if training.is_empty:
            return mean_path(sample)
        features, columns = list(sample.values), np.array(list(sample.values.values()))
        selection = ForwardSelection.among(columns, sample.target, sample.weights)
        while len(selection.chosen) < count / ROWS_A_CONSTANT and selection.grow():
            pass
        check, by_size, bic = ConstraintCheck(settings.constraints, sample), {}, {}
        while size := len(chosen := selection.chosen):
            if size <= settings.most_terms(count):
                intercept, slopes = regress(columns[chosen], sample.target, sample.weights)
                terms = [Term(float(b), features[i]) for i, b in zip(chosen, slopes, strict=True)]
                unexplained = float(np.sum(selection.residuals() ** 2))
                if check.accepts(terms):
                    line = sample.equation(intercept, terms)
                    by_size[size] = bounded(line, sample, settings, unexplained)
                    bic[size] = penalised(misfit_of(unexplained, count), size, count)
            selection.shrink()
        return FormulaPath.of(by_size[min(bic, key=bic.__getitem__)]) if bic else mean_path(sample)
