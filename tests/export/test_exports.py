"""Every export against `predict`, each run by the real thing, under hostile names."""

import re

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from sklearn.base import clone

from steadfit import Formula, SteadfitError, VRGPRegressor, load
from steadfit._export.excel import Excel, steps
from steadfit._export.html import Html
from steadfit._export.javascript import JavaScript
from steadfit._export.latex import Latex
from steadfit._export.sql import DIALECTS
from steadfit._expression.operators import CORE, OPERATORS
from tests import programs
from tests.conftest import field_trial, strange_rows
from tests.equations import NEW, NOT_IN_SQL, equations
from tests.estimators.test_estimators import QUICK
from tests.printed import from_python

HOSTILE = ["=1+1", "<b>x</b>", 'a"; --', "50%_\\", "'''"]
MODELS = {**QUICK, "long": VRGPRegressor(control="none", generations=40, random_state=0)}


def hostile(frame):
    levels = {"Site": dict(zip(["coast", "hill", "town"], HOSTILE, strict=False))}
    levels["plot"] = {1: HOSTILE[3], 2: HOSTILE[4], 7: "</script>Δé中", 3: "unseen"}
    return frame.astype({"plot": object}).replace(levels).set_axis(HOSTILE, axis=1)


ROWS = hostile(strange_rows())


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    X, y = field_trial()
    return clone(MODELS[request.param]).fit(hostile(X), y.rename("=$y$<i>"))


@pytest.fixture(scope="module")
def browser():
    with programs.chromium() as driver:
        yield driver


def agrees(found, model, rows=ROWS):
    np.testing.assert_allclose(found, model.formula_.predict(rows), rtol=1e-9)


def test_no_export_misses_an_operator():
    assert set(Excel.spellings) == set(JavaScript.spellings) == set(CORE)
    for dialect in DIALECTS.values():
        assert set(dialect.spellings) | NOT_IN_SQL == set(CORE)
    assert set(Latex.spellings) == set(Html.spellings) == set(OPERATORS)


def test_python(model):
    agrees(from_python(model.formula_, ROWS), model)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql(model, dialect):
    agrees(programs.run_sql(dialect, model.formula_.to_sql(dialect), ROWS), model)


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=30)
@given(equations(without=NOT_IN_SQL))
def test_sql_of_any_equation(dialect, equation):
    formula = Formula(equation)
    found = programs.run_sql(dialect, formula.to_sql(dialect), NEW)
    np.testing.assert_allclose(found, formula.predict(NEW), rtol=1e-9, atol=1e-12)


def test_latex(model, tmp_path):
    result = programs.compile_latex([model.formula_.to_latex()], tmp_path)
    assert result.returncode == 0, result.stdout[-600:]


def test_the_workbook(model, tmp_path):
    model.workbook(tmp_path / "formula.xlsx", rows=True)
    book, names = openpyxl.load_workbook(tmp_path / "formula.xlsx"), model.formula_.columns
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in HOSTILE} == {"s"}
    assert max(len(cell.value) for cell in cells if cell.data_type == "f") < 8192
    for place, name in enumerate(names):
        programs.put(book["Formula"].cell(4 + place, 2), ROWS[name][4])
        for row, value in enumerate(ROWS[name], 2):
            programs.put(book["Rows"].cell(row, 1 + place), value)

    done = programs.recalculated(book, tmp_path)
    live, python = np.array([row[len(names) + 1 :][:2] for row in list(done["Rows"].values)[1:]]).T
    agrees(live[: len(ROWS)], model)
    np.testing.assert_allclose(live[len(ROWS) :], python[len(ROWS) :], rtol=1e-9)
    results = {row[0]: row[1] for row in done["Formula"].values}
    agrees([results["Prediction"]], model, ROWS[4:5])
    assert results["Out of range?"].startswith("yes")
    if hasattr(model, "assessment_"):
        with pytest.warns(UserWarning, match="outside"):
            (low,), (high,) = model.predict_interval(ROWS[4:5])
        assert [results["90% interval, low"], results["90% interval, high"]] == pytest.approx(
            [low, high]
        )


@given(equations())
def test_no_step_of_a_workbook_is_nested_too_deeply(equation):
    assert max(repr(step.expression).count("Call") for step in steps(equation)) < 64


TYPE_A_ROW = """
const fields = [...document.forms[0].elements];
fields.forEach((field, place) => {
  const cell = arguments[0][place];
  const option = [...field.options ?? []].find(o => o.textContent === cell);
  field.value = cell === null ? "" : !field.options ? cell : option ? option.value : "-1";
  field.dispatchEvent(new Event("input", {bubbles: true}));
});
return Number(document.getElementById("prediction").dataset.value);
"""


def test_the_reports_calculator(model, browser, tmp_path):
    model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search(r"""(src|href)=["'](?!data:)""", page)
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.execute_script("return document.querySelectorAll('b, i').length") == 0
    shown = browser.execute_script("return document.body.textContent")
    assert all(name in shown for name in model.formula_.columns)
    rows = ROWS[model.formula_.columns]
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    agrees([browser.execute_script(TYPE_A_ROW, row) for row in cells], model)


def test_plots_are_figures_and_a_loaded_model_leaves_out_what_needs_rows(model, tmp_path):
    assert len(model.plot("effects").axes) == len(model.formula_.columns)
    assert "<var>" in model.formula_._repr_html_()
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    with pytest.raises(SteadfitError, match="no residuals plot"):
        loaded.plot("residuals")
    loaded.report(tmp_path / "report.html")
    loaded.workbook(tmp_path / "formula.xlsx")
    assert "calculator" in (tmp_path / "report.html").read_text("utf-8")
    assert openpyxl.load_workbook(tmp_path / "formula.xlsx").sheetnames == ["Formula", "Workings"]
