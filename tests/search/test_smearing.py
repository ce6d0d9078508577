"""The factor that turns a law fitted in logs into a mean."""

import numpy as np
import pytest

from steadfit._expression.tree import Numeric, call, constants, symbols_in
from steadfit._model.equation import Equation, Term
from steadfit._model.naming import with_named_constants, with_named_values
from steadfit._search.laws.sample import LawSample
from steadfit._search.laws.smearing import smeared

U, V = Numeric("u"), Numeric("v")
LINE = call("add", 2.1, call("mul", 3.4, V))


def smeared_on_rows(expression, noise, rows):
    rng = np.random.default_rng(0)
    values = {U: rng.uniform(1, 5, rows), V: rng.uniform(1, 2, rows)}
    exact = LawSample(values, np.ones(rows), np.ones(rows), "log").output(expression)
    sample = LawSample(values, exact * rng.lognormal(0, noise, rows), np.ones(rows), "log")
    law = smeared(sample.score(expression, searched=True), sample)
    return law.expression, np.mean(sample.target / sample.output(law.expression))


@pytest.mark.parametrize(
    "law",
    [call("mul", U, x) for x in (LINE, call("sqrt", LINE), call("pow", LINE, -2))]
    + [call("div", U, LINE)],
)
def test_the_factor_goes_into_the_fitted_constants(law):
    found, ratio = smeared_on_rows(law, 0.2, 40)
    assert ratio == pytest.approx(1)
    assert len([x for x in constants(found) if x % 0.5]) == 2


def test_a_law_with_no_constant_gets_a_factor_only_if_that_is_clear():
    law = call("mul", U, V)
    assert smeared_on_rows(law, 0.02, 40)[0] == law
    assert smeared_on_rows(law, 0.3, 2000)[1] == pytest.approx(1)


def test_a_term_that_holds_its_coefficient_is_given_no_second_one():
    equation = Equation("y", 0.0, (Term(-1.0, call("mul", U, LINE)),), ())
    assert len(list(symbols_in(with_named_constants(equation)))) == 2
    assert with_named_values(equation, iter([2.1, 3.4])) == equation
