"""Forms and groups in every export, each run by the real thing."""

import warnings
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings

from steadfit import Formula, FormulaRegressor, SteadfitError, load
from steadfit._columns.columns import describe, training_cells
from steadfit._export.sql import DIALECTS
from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import (
    Blank,
    Level,
    Numeric,
    Symbol,
    call,
    features_in,
    substituted,
    symbols_in,
)
from steadfit._model.equation import Equation, Term
from steadfit._model.naming import with_named_constants
from tests import programs
from tests.equations import SAMPLE, equations
from tests.export.test_exports import TYPE_A_ROW
from tests.printed import from_python, from_text

ODD = 'a`"; <b>--'
_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "dose": np.tile([0, 0.1, 0.3, 1, 3, 10], 50),
        "x": _rng.uniform(0.5, 3, 300),
        "z": np.where(np.arange(300) % 7, _rng.uniform(-1, 2, 300), np.nan),
        "site": np.repeat(["coast", "Coast", "2"], 100),
        "unit": np.repeat(np.arange(100), 3),
    }
)
X["step"] = np.arange(300.0) % 8
X[ODD], X["=1+1"] = X.x, np.repeat(["=A1", "</script>", "it's*"], 100)
NEW = X.iloc[[0, 102, 204, 5, 6, 109, 250, 299]].astype({"unit": float}).reset_index(drop=True)
NEW.loc[3, ["site", "=1+1", "unit"]] = "moon", "moon", 500
NEW.loc[4, ["site", "=1+1", "unit"]] = None, None, np.nan
NEW.loc[5, ["dose", "x", "z", ODD]] = np.nan
NEW.loc[6, ["dose", "x", "z", ODD]] = -2, -1, 4, 0
NEW.loc[7, ["dose", "x", "step", ODD]] = 500, 0, 2.7, 40

_z, _site = X.z.fillna(0.5), np.repeat([1.0, 2.0, 3.0], 100)
_dose = X.dose + 1e-30
CASES = {
    "falling": (1 + 8 / (1 + _dose**4), {"form": "log_logistic(dose)"}),
    "rising": (1 + 8 / (1 + _dose**-4), {"form": "log_logistic(dose)"}),
    "both ways": (
        1 + 8 / (1 + _dose ** np.repeat([4, -4, 1], 100)),
        {"form": "log_logistic(dose)", "by": "site", "shared": ["top"], "constants": {"bottom": 1}},
    ),
    "small power": (
        _site * X.dose**0.01,
        {"form": "a * dose ^ b", "by": "site", "start": {"b": 0.01}},
    ),
    "100 levels": (X.unit / 9 + X.x, {"form": "a + b * x", "by": "unit", "shared": ["b"]}),
    "powers": (2**X.x + 3 * X.x**_z, {"form": "a * 2 ^ x + b * x ^ z - 2 ^ -x ^ 2"}),
    "functions": (
        np.log(X.x) + np.tanh(_z),
        {"form": "a * log10(x) + log2(x) - b * tan(x / pi) + atan(z) * tanh(k * z)"},
    ),
    "conditions": (
        X.x * _site + X.z.isna(),
        {"form": 'a * x * (site == "coast") + b * blank(z) + exp(k * (site == "2")) + d * z'},
    ),
    "branches": (
        np.where(X.x < 1.5, X.x - 1.5, np.sqrt(np.abs(X.x - 1.5))) + 2 + (X.dose >= 1),
        {"form": "c + ifelse(x < 1.5, x - 1.5, a * sqrt(x - 1.5)) + b * (dose >= 1) * ln(dose)"},
    ),
    "more functions": (
        np.cosh(X.x) + (X.dose <= 1),
        {"form": "a * cosh(x) + sinh(x / 9) + b * asin(x / 3) + acos(x / 4) * (dose <= 1)"},
    ),
    "special": (
        3 + X.x + _z,
        {"form": "a * erf(z) + b * erfc(2 * x) + c * normal_cdf(k * x) + gamma * gamma(x)"},
    ),
    "alternating": (5 + 3 * (-0.5) ** X.step, {"form": "c + a * (-0.5) ^ step"}),
    "shorthands": (_site + X.x * X.dose, {"form": "quadratic(x, dose) + levels(site)"}),
    "one constant": (_site, {"form": "mu"}),
    "one for each": (_site, {"form": "mu", "by": "site"}),
    "hostile": (_site * X.x / (1 + X.x), {"form": 'saturation(`a``"; <b>--`)', "by": "=1+1"}),
}
NEWER = ["branches", "more functions", "special", "alternating"]
PLAINLY_NAMED = [name for name in CASES if name != "hostile"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def fitted(case):
    target, options = CASES[case]
    y = np.abs(target + np.random.default_rng(1).normal(0, 0.05, len(X)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return FormulaRegressor(**options, effort=0.05, random_state=0).fit(
            X, pd.Series(y, name="y")
        )


def agrees(found, model, rows=NEW):
    np.testing.assert_allclose(found, model.predict(rows), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_python_and_the_saved_model(case, tmp_path):
    model = fitted(case)
    agrees(from_python(model.formula_, NEW), model)
    model.save(tmp_path / "model.json")
    agrees(load(tmp_path / "model.json").predict(NEW), model)


@pytest.mark.parametrize("case", PLAINLY_NAMED)
def test_the_printed_text(case):
    agrees(from_text(fitted(case).formula_, NEW), fitted(case))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("case", CASES)
def test_sql(case, dialect):
    model, usual = fitted(case), X.iloc[[1, 104, 205]]
    if case == "special":
        with pytest.raises(SteadfitError, match="cannot express erf, erfc"):
            model.formula_.to_sql(dialect)
        return
    agrees(programs.run_sql(dialect, model.formula_.to_sql(dialect), NEW), model)
    agrees(
        programs.run_sql(dialect, model.formula_.to_sql(dialect, bare=True), usual), model, usual
    )


@pytest.mark.parametrize("case", PLAINLY_NAMED)
def test_sympy(case):
    model, rows = fitted(case), NEW[:5].fillna({"z": X.z.median()})
    expression = model.formula_.to_sympy()

    def value(name, row):
        column, _, state = name.partition(" is ")
        if not state:
            return sympy.Float(row[name])
        return sympy.Integer(str(row[column]).removesuffix(".0") == state.strip('"'))

    found = [
        float(expression.xreplace({x: value(x.name, row) for x in expression.free_symbols}))
        for _, row in rows.iterrows()
    ]
    agrees(found, model, rows)


def test_latex_sets_constants_as_a_paper_would(tmp_path):
    form = "Vmax * x / (Km + x) + beta0 * exp(-dose / tau) + b1 * dose + b_1 * x + rate_é"
    model = FormulaRegressor(form=form, effort=0.05, random_state=0).fit(X, X.x + 2**-X.dose)
    latex = model.formula_.to_latex()
    for name in (r"V_{\text{max}}", r"K_{\text{m}}", r"\beta _{\text{0}}", r"\tau", r"\text{b\_1}"):
        assert name in latex
    blocks = [latex, *(fitted(case).formula_.to_latex() for case in CASES)]
    result = programs.compile_latex(blocks, tmp_path)
    assert result.returncode == 0, result.stdout[-600:]


def filled(model):
    """The workbook and the calculator give a blank number the interval of its fill, and say so."""
    return NEW.fillna(model.formula_._equation.fills)


@pytest.mark.parametrize(
    "case", ["both ways", "100 levels", "powers", "functions", "hostile", "branches", "special"]
)
def test_the_workbook(case, tmp_path):
    model = fitted(case)
    model.workbook(tmp_path / "formula.xlsx", rows=True)
    book, names = openpyxl.load_workbook(tmp_path / "formula.xlsx"), model.formula_.columns
    for place, name in enumerate(names):
        programs.put(book["Formula"].cell(4 + place, 2), NEW[name][0])
        for row, value in enumerate(NEW[name], 2):
            programs.put(book["Rows"].cell(row, 1 + place), value)
    done = programs.recalculated(book, tmp_path)
    live, python = np.array([row[len(names) + 1 :][:2] for row in list(done["Rows"].values)[1:]]).T
    agrees(live[: len(NEW)], model)
    np.testing.assert_allclose(live[len(NEW) :], python[len(NEW) :], rtol=1e-9, atol=1e-12)
    results = {row[0]: row[1] for row in done["Formula"].values}
    ends = [results["90% interval, low"], results["90% interval, high"]]
    assert ends == pytest.approx(np.ravel(model.predict_interval(filled(model)[:1])))


def test_the_workbook_follows_an_edited_constant(tmp_path):
    fitted("one for each").workbook(tmp_path / "formula.xlsx")
    book = openpyxl.load_workbook(tmp_path / "formula.xlsx")
    row = next(row for row in book["Constants"] if row[1].value == "Coast")
    assert row[3].value == pytest.approx(2, abs=0.02)
    assert row[4].value == pytest.approx(0.005, rel=0.2)
    row[2].value, book["Formula"]["B4"] = 77, "Coast"
    results = {row[0]: row[1] for row in programs.recalculated(book, tmp_path)["Formula"].values}
    assert results["Prediction"] == 77


def test_the_reports_calculator_and_its_interval(tmp_path):
    with programs.chromium() as browser:
        for place, case in enumerate(["small power", "powers", "functions", "hostile", *NEWER]):
            model, path = fitted(case), tmp_path / f"{place}.html"
            model.report(path)
            browser.get(path.as_uri())
            assert browser.execute_script("return document.querySelectorAll('b').length") == 0
            rows = NEW[model.formula_.columns]
            cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
            agrees([browser.execute_script(TYPE_A_ROW, row) for row in cells], model)
            browser.execute_script(TYPE_A_ROW, cells[1 if case in {"powers", "functions"} else 0])
            shown = browser.find_element("id", "interval").text.strip(")").split()[-3::2]
            ends = np.array(model.predict_interval(filled(model)))[
                :, int(case in {"powers", "functions"})
            ]
            assert list(map(float, shown)) == pytest.approx(ends, rel=1e-3)


def test_the_curve_plot_has_a_line_for_each_level_on_a_log_axis():
    (axes,) = fitted("both ways").plot("curve").axes
    assert axes.get_xscale() == "symlog"
    assert len(axes.collections) == 3  # the bands
    assert {text.get_text() for text in axes.get_legend().get_texts()} == set(X.site)
    assert fitted("hostile").plot("curve").axes[0].get_xscale() == "linear"


@pytest.mark.parametrize("case", ["rising", "powers", "conditions", "hostile"])
def test_a_form_fits_again_from_its_own_text(case):
    model = fitted(case)
    again = FormulaRegressor(**model.get_params() | {"form": model.formula_.to_form()})
    y = pd.Series(model.predict(X), name="y")
    np.testing.assert_allclose(again.fit(X, y).predict(X), y, atol=0.02)


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(
    "name", ["u", "Temp", "sepal length", "mean_temperature_of_the_warmest_month"]
)
def test_a_searched_formula_fits_again_from_its_form(name, scale):
    shape = call("max", 0, call("sub", Numeric(name), 1.5))
    rows = X.rename(columns={"x": name})[[name, "site", "z"]]
    terms = [Term(0.7, shape), Term(0.4, Level("site", "coast")), Term(-0.3, Blank("z"))]
    columns = tuple(describe(training_cells(rows), {}).values())
    formula = Formula(Equation("y", 1.2, tuple(terms), columns, scale))
    y = formula.predict(rows)
    again = FormulaRegressor(form=formula.to_form(), effort=0.05, random_state=0).fit(rows, y)
    np.testing.assert_allclose(again.predict(rows), y, rtol=1e-4)


@settings(max_examples=60)
@given(equations())
def test_any_formula_reads_back_from_its_form(equation):
    parsed = Parser(Formula(equation).to_form(), SAMPLE.columns, {}).parse()
    named = with_named_constants(equation)
    known = substituted(parsed, {Symbol(each.name): each for each in symbols_in(named)})
    assert set(features_in(known)) == set(equation.features)
    expected = evaluate(equation.bare().prediction, SAMPLE.values)
    np.testing.assert_allclose(evaluate(known, SAMPLE.values), expected, rtol=1e-8, atol=1e-9)
