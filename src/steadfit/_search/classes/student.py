"""The student of several classes: terms that they share, fitted to the teachers' chances."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from steadfit._arrays import Floats
from steadfit._expression.operators import Values
from steadfit._expression.tree import Expression
from steadfit._search.candidates.base import FormulaPath
from steadfit._search.candidates.mean import Mean
from steadfit._search.candidates.student import Student, term_price
from steadfit._search.classes.shared_terms import SharedTerms, class_equation
from steadfit._search.classes.teachers import doubt_price, excess_deviance, shares
from steadfit._search.constraints import ConstraintCheck, Constraints
from steadfit._search.criterion import SPARE_TERMS
from steadfit._search.extrapolation import bounded
from steadfit._search.student.factors import Vocabulary
from steadfit._search.student.term_search import LabelledRows, TermSearch
from steadfit._search.validation.plan import TrainingSet

# Each pair of classes proposes the terms of its own sums, up to this length.
_PROPOSED_TERMS = 5


class ClassShares(Mean):
    """The formula of no terms, which gives each class its share of the rows."""

    def fit(self, training: TrainingSet) -> FormulaPath:
        intercepts, none = np.log(shares(training.rows))[None], np.zeros(0)
        return FormulaPath.of(class_equation(training.sample, [], intercepts, none, none))


class ClassStudent(Student):
    def fit(self, training: TrainingSet) -> FormulaPath:
        if training.is_empty:
            return ClassShares(self.scale).fit(training)
        sample, settings = training.sample, training.settings
        teaching = self.distillation_sets[training.split]
        bend_price = (term_price(1, training) + doubt_price(teaching, training)) * teaching.noise**2
        search, by_size, risks = self._search(training), {}, {}
        for fit in search.path(training, bend_price):
            size = len(fit.chosen) - 1
            by_size[size] = equation = bounded(search.equation(fit, sample), sample, settings)
            risks[size] = excess_deviance(teaching, training, equation) + term_price(size, training)
            best = min(risks, key=risks.__getitem__)
            if settings.max_terms is None and size >= best + SPARE_TERMS:
                break
        return FormulaPath(by_size) if by_size else ClassShares(self.scale).fit(training)

    def _search(self, training: TrainingSet) -> SharedTerms:
        cells, labels, weights, _ = self.distillation_sets[training.split]
        values = training.values(cells)
        vocabulary = Vocabulary(
            training.sample.values, self.scale, training.settings, straight=True
        )
        plain = [factor.expression for factor in vocabulary.factors]
        bent = [] if self.straight else list(_proposals(training, values, labels, weights))
        return SharedTerms(plain, bent, values, labels, weights)


class ClassLine(ClassStudent):
    """The student, with plain columns only."""

    straight = True


def _proposals(
    training: TrainingSet, values: Values, labels: Floats, weights: Floats
) -> Iterator[Expression]:
    """The terms that the usual student finds for the log odds between two classes.

    The pairs are those most easily confused that together link all classes.
    """
    settings = training.settings
    vocabulary = Vocabulary(training.sample.values, "logit", settings)
    check = ConstraintCheck(Constraints(), training.sample)
    chances = labels + 1e-12
    tree = minimum_spanning_tree(1 / (chances.T @ chances))
    for first, second in zip(*tree.nonzero(), strict=True):
        a, b = chances[:, first], chances[:, second]
        information = weights * a * b / (a + b)
        noise = math.sqrt(weights.sum() / information.sum())
        rows = LabelledRows(values, np.log(a / b), information, training.support, noise)
        path = TermSearch(rows, vocabulary, check).path(settings, training.support)
        for _, terms, _ in islice(path, _PROPOSED_TERMS):
            yield from (term.expression for term in terms)
