"""The search for terms, on labels without noise."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest

from steadfit._estimators.training import training_rows
from steadfit._export.text import Text
from steadfit._expression.tree import features_in
from steadfit._search.constraints import ConstraintCheck, Constraints
from steadfit._search.settings import Settings
from steadfit._search.student import term_search
from steadfit._search.student.factors import Vocabulary
from steadfit._search.student.term_search import LabelledRows, TermSearch

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (400, 3)), columns=list("abc"))


def path(labels, most=3, straight=False, **constraints):
    sample = training_rows(TABLE, labels, None, ()).encoded()
    settings = Settings(max_terms=most)
    rows = LabelledRows(sample.values, sample.target, sample.weights, 400, noise=0.0)
    vocabulary = Vocabulary(sample.values, "linear", settings, straight=straight)
    search = TermSearch(rows, vocabulary, ConstraintCheck(Constraints(**constraints), sample))
    return [sample.equation(intercept, terms) for intercept, terms, _ in search.path(settings, 400)]


def coefficients(equation):
    return {Text(equation).term(term): term.coefficient for term in equation.terms}


@pytest.mark.parametrize(
    ("labels", "terms"),
    [
        (4 + 2 * TABLE.a - 3 * TABLE.b, {"a": 2, "b": -3}),
        (4 + TABLE.c + 20 / TABLE.a, {"c": 1, "1 / a": 20}),
        (4 + 0.5 * TABLE.a * TABLE.b + 9 * np.log(TABLE.c), {"a × b": 0.5, "log(c)": 9}),
    ],
)
def test_the_terms_that_made_the_labels_are_found(labels, terms):
    equation = path(labels, 2)[-1]
    assert coefficients(equation) == pytest.approx(terms, rel=1e-4)
    assert equation.intercept == pytest.approx(4, rel=1e-3)


def test_a_knot_moves_to_the_kink():
    ((text, slope),) = coefficients(path(3 * np.maximum(0, TABLE.a - 6.2), 1)[0]).items()
    assert float(text.removeprefix("max(0, a − ")[:-1]) == pytest.approx(6.2, abs=0.25)
    assert slope == pytest.approx(3, rel=0.12)


def test_a_straight_vocabulary_gives_only_lines():
    found = path(TABLE.a * TABLE.b, straight=True)
    assert [(len(each.terms), each.is_straight) for each in found] == [
        (1, True),
        (2, True),
        (3, True),
    ]


def test_constraints_bind_every_step():
    labels = 5 * TABLE.a - 3 * TABLE.b
    assert {"c" in each.fills for each in path(labels, required=frozenset("c"))} == {True}
    assert coefficients(path(labels, straight=True)[-1])["b"] < 0
    assert all(
        coefficients(e).get("b", 0) >= 0 for e in path(labels, straight=True, monotonic={"b": 1})
    )


def test_a_product_that_only_one_odd_row_shows_gives_way_to_other_terms(monkeypatch):
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(0, 1, (3, 100))
    a[0], b[0], a[1], b[2] = 5, 5, 5, 5
    labels = a + b + rng.normal(0, 0.05, 100)
    labels[0] -= 2.5
    sample = training_rows(pd.DataFrame({"a": a, "b": b, "c": c}), labels, None, ()).encoded()

    def longest_term():
        rows = LabelledRows(sample.values, labels, sample.weights, 100, noise=1.0)
        check = ConstraintCheck(Constraints(), sample)
        search = TermSearch(rows, Vocabulary(sample.values, "linear", Settings()), check)
        *_, (_, terms, _) = islice(search.path(Settings(), 100), 3)
        return max(len(set(features_in(term.expression))) for term in terms)

    assert longest_term() == 1
    monkeypatch.setattr(term_search, "_LONE_ROW_COST", 0.0)
    assert longest_term() > 1
