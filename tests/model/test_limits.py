from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit import Formula, FormulaRegressor, load
from steadfit._columns.columns import new_cells, training_cells
from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Level, Numeric, Symbol, call, substituted, walk
from steadfit._model.equation import Limit, Term
from steadfit._model.limits import with_limits
from steadfit._model.rows import Rows
from tests.equations import SAMPLE, TRAINING, equations
from tests.printed import from_text

U, V = Numeric("u"), Numeric("v")
GAP = call("sub", U, V)


def box(rows):
    """A grid over the columns' ranges, corners and all."""
    u, v = (np.linspace(rows[name].min(), rows[name].max(), 41) for name in "uv")
    return pd.MultiIndex.from_product([u, v, ["p", "q"]], names=["u", "v", "kind"]).to_frame(False)


def assert_unlimited(equation, frame):
    free = replace(equation, limits=(), low=None, high=None)
    values = free.values(new_cells(frame, free.columns))
    parts = [np.full(len(frame), evaluate(node, values)) for node in walk(free.prediction)]
    defined = (np.abs(parts) < 1e100).all(axis=0)
    found = Formula(equation.clipped(None, None)).predict(frame)
    np.testing.assert_array_equal(found[defined], parts[-1][defined])
    assert np.isfinite(found).all()


@settings(max_examples=200)
@given(equations())
def test_no_limit_acts_in_the_training_range(equation):
    assert_unlimited(equation, box(TRAINING))


@pytest.mark.parametrize(
    "expression",
    [
        call("div", 1, GAP),
        call("div", U, call("pow", GAP, 12)),
        call("pow", GAP, -9),
        call("log", GAP),
        call("add", call("div", 1, GAP), call("sqrt", GAP)),
        call("sqrt", call("mul", GAP, call("add", GAP, 0.5))),
        call("log", call("add", 1, call("exp", call("mul", 6, GAP)))),
        call("exp", call("div", 1, GAP)),
        call("mul", call("pow", GAP, 40), call("pow", call("add", GAP, 1), 7)),
    ],
)
def test_nor_between_rows_that_lie_along_a_line(expression):
    u = np.linspace(1, 100, 30)
    rows = pd.DataFrame({"u": u, "v": u - 0.5 - np.sin(u) / 9})
    sample = Rows("y", training_cells(rows), u, np.ones(30), *[np.arange(30)] * 2).encoded()
    equation = with_limits(sample.equation(1, [Term(30, expression)]), sample.values)
    assert_unlimited(equation, box(rows))
    assert_unlimited(equation, pd.DataFrame({"u": 2 + np.logspace(-15, 1, 17), "v": 2}))
    extremes = pd.DataFrame({"u": [1e308, -1e308, 0], "v": [-1e308, 1e308, 0]})
    assert np.isfinite(Formula(equation).predict(extremes)).all()


SLOPES = st.sampled_from([-5000.0, -412.0, -37.5, -4.2, -0.05, 0.05, 1.0, 3.7, 412.0, 998.5])
STEEP = [
    "3 + 90 / (1 + (u / 2.2) ^ s)",
    "1 / (1 + u ^ s) + u",
    "1 / (1 + (u / 2.2) ^ s) ^ 2.5",
    "u + 1 / (1 + 10 ^ ((2.2 - u) * s))",
    "s * u / (1 + exp(s * u))",
    "exp(-((u - 2.2) ^ 2) ^ abs(s))",
    "ifelse(u > 2, log(u - 2), u - 2) + s",
    "(u >= 2) * sqrt(u - 2) + (u - 2) * s",
    "ifelse(u < 1, asin(u), s * u)",
    "u / cosh(s * u)",
]


@settings(max_examples=250)
@given(st.sampled_from(STEEP), SLOPES, st.none() | SLOPES, st.sampled_from([0, 0.5]))
def test_a_guard_leaves_alone_what_floats_give_at_and_between_the_rows(text, slope, other, start):
    """Floats overflow to infinity inside a steep curve, and still give its plateau."""
    rows = pd.DataFrame({"u": np.linspace(start, 5, 12), "kind": ["p", "q"] * 6})
    sample = Rows("y", training_cells(rows), np.ones(12), np.ones(12), *[np.arange(12)] * 2)
    s = Symbol("s", slope, () if other is None else ((Level("kind", "q"), other),))
    expression = substituted(Parser(text, ["u"], {}).parse(), {Symbol("s"): s})
    free = sample.encoded().equation(0, [Term(1, expression)])
    guarded = Formula(with_limits(free, free.values(sample.cells)))
    grid = pd.DataFrame({"u": np.linspace(start, 5, 400).repeat(2), "kind": ["p", "q"] * 400})
    expected = Formula(free).predict(grid)
    np.testing.assert_allclose(guarded.predict(grid), expected, rtol=1e-12, atol=1e-12)
    extremes = pd.DataFrame({"u": [1e308, -1e308, 0, -1] * 2, "kind": ["p"] * 4 + ["q"] * 4})
    assert np.isfinite(guarded.predict(extremes)).all()


def test_a_curve_with_a_zero_dose_goes_on_to_its_plateau():
    dose = np.array([0, 0.5, 1, 2, 3, 4] * 2)
    y = 1 - 1 / (1 + (dose / 2) ** 4.3) + np.tile([0.001, -0.001], 6)
    model = FormulaRegressor(form="log_logistic3(dose)", constants={"top": 1}, random_state=0)
    formula = model.fit(pd.DataFrame({"dose": dose}), y).formula_
    assert formula.predict({"dose": [0, 500]}) == pytest.approx([0, 1], abs=1e-8)


@pytest.mark.parametrize("form", ["a * (-0.7) ^ n", "a * r ^ n"])
def test_a_negative_base_alternates_as_it_was_fitted(form):
    n = np.arange(12.0)
    y = 4 * (-0.7) ** n
    formula = FormulaRegressor(form=form, random_state=0).fit(pd.DataFrame({"n": n}), y).formula_
    assert formula.predict({"n": n}) == pytest.approx(y)
    assert formula.predict({"n": [0.8]}) == pytest.approx(y[1])
    assert np.isfinite(formula.predict({"n": [1e308, -1e308]})).all()


def test_a_columns_limit_takes_in_the_rows_that_were_not_searched():
    equation = replace(SAMPLE.equation(0, [Term(2, U)]), limits=(Limit(U, 0.5, 4),))
    whole = replace(equation, columns=(replace(equation.columns[0], high=61.7),))
    assert with_limits(whole, SAMPLE.values).limits == (Limit(U, 0.5, 62),)


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_guards_beyond_ordinary_inputs_are_not_printed(scale):
    terms = [Term(2, call("pow", U, 3)), Term(1, call("exp", V))]
    formula = Formula(with_limits(SAMPLE.equation(1, terms, scale), SAMPLE.values))
    for text in (str(formula), formula.to_latex(), formula._repr_html_()):
        assert not any(word in text for word in ("overflow", "held", "kept"))


@pytest.mark.parametrize("method", ["vrgp", "tlgp"])
def test_nor_are_those_of_a_saved_model(method):
    formula = load(Path(__file__).parents[1] / "models" / f"v1-{method}.json").formula_
    assert "held" not in str(formula)
    assert formula._equation.limits


def test_a_guard_that_ordinary_inputs_reach_is_printed_once():
    cube = call("pow", U, 3)
    guards = [Limit(U, -1e100, 1e100, against_overflow=True)]
    guards += [Limit(cube, -30, 30, against_overflow=True)] * 3
    formula = Formula(replace(SAMPLE.equation(0, [Term(2, cube)]), limits=tuple(guards)))
    assert str(formula).split("\n")[1] == "u³ is held within ±30; a blank u counts as 2.25"
    frame = pd.DataFrame({"u": [2.0, 5.0]})
    assert from_text(formula, frame).tolist() == formula.predict(frame).tolist() == [16, 60]
