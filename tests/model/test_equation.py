import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import assume, given, settings

from steadfit import Formula
from steadfit._export import symbolic
from steadfit._export.python import Python
from steadfit._export.text import Text
from steadfit._expression.digits import number
from steadfit._expression.operators import CORE, OPERATORS, evaluate
from steadfit._expression.simplify import simplify
from steadfit._expression.tree import Level, Numeric, call, size
from steadfit._model.equation import Term
from steadfit._model.limits import with_limits
from steadfit._model.rounding import finished, simplified
from steadfit._model.schema import FormulaEntry
from tests.equations import NEW, SAMPLE, TRAINING, equations, expressions
from tests.printed import from_python, from_text

U, V = Numeric("u"), Numeric("v")


def test_no_printer_misses_an_operator():
    assert set(Text.spellings) == set(OPERATORS)
    assert set(Python.spellings) == set(symbolic.FUNCTIONS) == set(CORE)


@settings(max_examples=300)
@given(expressions)
def test_simplifying_keeps_the_value(expression):
    expected = evaluate(expression, SAMPLE.values)
    assume(np.abs(expected).max() < 1e6)
    found = evaluate(simplify(expression), SAMPLE.values)
    np.testing.assert_allclose(found + 0 * expected, expected + 0 * found, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("expression", "nodes"),
    [
        (call("sub", call("add", U, V), V), 1),
        (call("neg", call("neg", U)), 1),
        (call("max", U, U), 1),
        (call("cos", call("neg", call("abs", V))), 2),
        (call("div", call("mul", U, call("mul", V, U)), V), 3),
    ],
)
def test_simplifying_shortens(expression, nodes):
    assert size(simplify(expression)) == nodes


@settings(max_examples=300)
@given(equations())
def test_text_python_and_json_agree_with_predict(equation):
    formula = Formula(equation)
    for frame in (TRAINING, NEW):
        expected = formula.predict(frame)
        np.testing.assert_allclose(from_python(formula, frame), expected, rtol=1e-12)
        np.testing.assert_allclose(from_text(formula, frame), expected, rtol=1e-9, atol=1e-12)
    assert (
        FormulaEntry.model_validate_json(FormulaEntry.of(equation).model_dump_json()).equation()
        == equation
    )


@settings(max_examples=30)
@given(equations())
def test_sympy_agrees_with_predict(equation):
    formula, row = Formula(equation), TRAINING.iloc[5]
    inputs = {"u": row.u, "v": row.v, 'kind is "p"': int(row.kind == "p"), "v is blank": 0}
    value = formula.to_sympy().subs({sympy.Symbol(name): x for name, x in inputs.items()})
    assert float(value) == pytest.approx(formula.predict(TRAINING)[5], rel=1e-9)


@settings(max_examples=300)
@given(equations())
def test_finite_inputs_give_finite_predictions(equation):
    extremes = [0, 1e-320, -1e-200, 1, -1, 2.1, 1e20, -1e150, 1.7e308, -1.7e308, np.nan]
    frame = pd.DataFrame(
        [(u, v, k) for u in extremes for v in extremes for k in "pq"], columns=list(NEW)
    )
    assert np.isfinite(Formula(equation).predict(frame)).all()


def test_deeply_nested_squares_do_not_overflow():
    tower = call("sin", V)
    for _ in range(9):
        tower = call("pow", call("mul", tower, call("div", U, 3)), 2)
    equation = finished(SAMPLE.equation(0, [Term(1e9, call("sin", tower))]), SAMPLE)
    assert np.isfinite(Formula(equation).predict({"u": [1e5, 1e300], "v": [1, 2]})).all()


def test_rounding_moves_predictions_by_under_a_hundredth_of_the_error():
    terms = [Term(1.23456789, call("sin", call("mul", 2.3456789, U))), Term(-0.000123456, U)]
    exact = SAMPLE.equation(4.56789123, terms)
    rounded = finished(exact, SAMPLE)
    before, after = (Formula(each).predict(TRAINING) for each in (exact, rounded))
    assert 0 < np.sqrt(np.mean((after - before) ** 2)) < 0.01 * np.std(SAMPLE.target - before)
    assert len(str(Formula(rounded)).split("\n")[0]) <= len("y = 4.57 + 1.23 × sin(2.346 × u)")


def test_rounding_leaves_no_limit_on_a_part_that_it_has_changed():
    exact = SAMPLE.equation(0, [Term(2, call("log", call("add", U, 1.23456789)))])
    rounded = finished(with_limits(exact, SAMPLE.values), SAMPLE)
    assert "log(u + " in str(Formula(rounded))
    assert "1.23456" not in str(Formula(rounded))


def test_copies_and_constant_terms_are_folded_in():
    copy, constant = call("max", call("sub", 1, U), -9), call("min", U, 0.5)
    equation = simplified(1, [Term(2, U), Term(5, copy), Term(4, constant)], SAMPLE)
    assert [(term.coefficient, term.expression) for term in equation.terms] == [
        (pytest.approx(-3), U)
    ]
    assert equation.intercept == pytest.approx(8)


def test_the_layout_of_a_formula():
    terms = [Term(212, call("div", 1, U)), Term(-7.4, Level("kind", "p"))]
    equation = finished(SAMPLE.equation(41.2, terms), SAMPLE).clipped(1, 168)
    assert str(Formula(equation)).split("\n")[1:] == [
        "  + 212 / u",
        '  − 7 if kind is "p"',
        "kept within 1 to 168; u is held to at least 0.01; a blank u counts as 2.25",
    ]


@pytest.mark.parametrize(
    ("value", "text"), [(41.2, "41.2"), (-3, "−3"), (1.5e-7, "1.5e-7"), (2e9, "2e9"), (-0.0, "0")]
)
def test_numbers_are_written_short(value, text):
    assert number(value) == text
