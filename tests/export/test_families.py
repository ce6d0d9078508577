"""Chances, counts and limits in every export, the workbook and the report."""

import warnings
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sympy
from scipy.special import expit

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, load
from steadfit._export.sql import DIALECTS
from steadfit._report.chances import calibration
from tests import programs
from tests.export.test_exports import TYPE_A_ROW
from tests.printed import from_python, from_text

ODD, EVENT = 'a`"; <b>--', "</script><b>=1"
_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "x": _rng.uniform(0.2, 4, 150),
        "site": np.tile(["coast", "hill"], 75),
        "years": _rng.uniform(1, 9, 150),
    }
)
X[ODD] = X.years
NEW = X[:7].copy()
NEW.loc[3, "site"] = "moon"
NEW.loc[4, ["x", "years", ODD]] = 40, 100, 100
NEW.loc[5, ["x", "site", "years", ODD]] = np.nan, None, np.nan, np.nan
NEW.loc[6, "x"] = -1e6

_sums = 1.5 * X.x - 4 + 2 * (X.site == "hill")
_ill = np.where(_rng.random(150) < expit(_sums), EVENT, "0")
_counts = _rng.poisson(X.years * np.exp(0.3 * _sums))
_yes_no, _rate = {"pos_label": EVENT}, {"family": "poisson", "exposure": "years"}
CASES = {
    "searched chance": (_ill, _yes_no | {"exclude": ["years", ODD], "max_terms": 3}),
    "log odds by level": (_ill, _yes_no | {"form": "a + b * x", "by": "site"}),
    "curve as a chance": (_ill, _yes_no | {"form": "log_logistic(x)"}),
    "searched rate": (_counts, _rate | {"exclude": [ODD], "max_terms": 3}),
    "log rate": (_counts, _rate | {"form": "a + b * log(x)"}),
    "hostile": (_counts, _rate | {"exposure": ODD, "exclude": ["years"], "max_terms": 2}),
}
PLAINLY_NAMED = [name for name in CASES if name != "hostile"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def fitted(case):
    y, options = CASES[case]
    kind = FormulaClassifier if "pos_label" in options else FormulaRegressor
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return kind(**options, refit=case != "searched rate", effort=0.05, random_state=0).fit(
            X, pd.Series(y, name="y")
        )


def agrees(found, model, rows=NEW):
    np.testing.assert_allclose(found, model.formula_.predict(rows), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_python_and_the_saved_model(case, tmp_path):
    model, bare = fitted(case), {}
    agrees(from_python(model.formula_, NEW), model)
    exec(model.formula_.to_python(bare=True), bare)
    agrees(bare["predict"](NEW[:3]), model, NEW[:3])
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    agrees(loaded.formula_.predict(NEW), model)
    loaded.report(tmp_path / "report.html")
    loaded.workbook(tmp_path / "formula.xlsx")


@pytest.mark.parametrize("case", PLAINLY_NAMED)
def test_the_printed_text(case):
    agrees(from_text(fitted(case).formula_, NEW[:6]), fitted(case), NEW[:6])


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("case", CASES)
def test_sql(case, dialect):
    model = fitted(case)
    agrees(programs.run_sql(dialect, model.formula_.to_sql(dialect), NEW), model)
    bare = model.formula_.to_sql(dialect, bare=True)
    agrees(programs.run_sql(dialect, bare, NEW[:3]), model, NEW[:3])


@pytest.mark.parametrize(("bare", "count"), [(False, 5), (True, 3)])
@pytest.mark.parametrize("case", CASES)
def test_sympy(case, bare, count):
    def value(name, row):
        column, _, state = name.partition(" is ")
        return sympy.Integer(row[column] == state.strip('"')) if state else sympy.Float(row[name])

    expression = fitted(case).formula_.to_sympy(bare=bare)
    found = [
        float(expression.xreplace({x: value(x.name, row) for x in expression.free_symbols}))
        for _, row in NEW[:count].iterrows()
    ]
    agrees(found, fitted(case), NEW[:count])


def test_latex_says_what_the_formula_gives(tmp_path):
    blocks = {case: fitted(case).formula_.to_latex() for case in CASES}
    assert "log odds of" in blocks["searched chance"]
    assert "chance of" in blocks["curve as a chance"]
    assert "years" in blocks["searched rate"].split("&=")[0]
    result = programs.compile_latex(list(blocks.values()), tmp_path)
    assert result.returncode == 0, result.stdout[-600:]


@pytest.mark.parametrize("case", ["searched chance", "searched rate"])
def test_a_formula_fits_again_from_its_form(case):
    model = fitted(case)
    again = type(model)(
        **model.get_params() | {"form": model.formula_.to_form(), "max_terms": None}
    )
    again.fit(X, pd.Series(CASES[case][0], name="y"))
    np.testing.assert_allclose(
        again.constants_["estimate"], model.constants_["estimate"], rtol=1e-3
    )


@pytest.mark.parametrize("case", ["log odds by level", "hostile"])
def test_the_workbook(case, tmp_path):
    model = fitted(case)
    model.workbook(tmp_path / "formula.xlsx", rows=True)
    book, names = openpyxl.load_workbook(tmp_path / "formula.xlsx"), model.formula_.columns
    for place, name in enumerate(names):
        programs.put(book["Formula"].cell(4 + place, 2), NEW[name][0])
        for row, value in enumerate(NEW[name], 2):
            programs.put(book["Rows"].cell(row, 1 + place), value)
    done = programs.recalculated(book, tmp_path)
    agrees([row[len(names) + 1] for row in list(done["Rows"].values)[1 : len(NEW) + 1]], model)
    results = {row[0]: row[1] for row in done["Formula"].values}
    ends = [value for name, value in results.items() if "% interval" in str(name)]
    headers = next(done["Constants"].values)
    if case == "hostile":
        assert ends == np.ravel(model.predict_interval(NEW[:1])).tolist()
        assert "Rate ratio" in headers
    else:
        assert (ends, "Odds ratio" in headers) == ([], True)
        assert f'A formula for the chance that y is "{EVENT}"' in results


def test_the_report_and_its_calculator(tmp_path):
    with programs.chromium() as browser:
        for place, case in enumerate(["searched chance", "curve as a chance", "hostile"]):
            model, path = fitted(case), tmp_path / f"{place}.html"
            model.report(path)
            browser.get(path.as_uri())
            assert browser.execute_script("return document.querySelectorAll('b').length") == 0
            rows = NEW[model.formula_.columns]
            cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
            agrees([browser.execute_script(TYPE_A_ROW, row) for row in cells], model)
            browser.execute_script(TYPE_A_ROW, cells[0])
            shown, text = (
                browser.find_element("css selector", x).text for x in ("#interval", "body")
            )
            assert "Deviance explained" in text
            assert not any(words in text for words in ("R²", "least squares"))
            if case == "hostile":
                low, high = np.ravel(model.predict_interval(NEW[:1]))
                assert shown == f"(90% interval: {low:.0f} to {high:.0f})"
            else:
                assert (shown, "AUC" in text, EVENT in text) == ("", True, True)


def test_the_area_under_the_roc_plot_is_the_auc():
    model = fitted("searched chance")
    x, y = model.plot("roc").axes[0].lines[-1].get_data()
    assert np.diff(x) @ (y[1:] + y[:-1]) / 2 == pytest.approx(model.assessment_.auc)
    assert model.plot().axes[0].get_ylabel() == "observed share"
    with pytest.raises(SteadfitError, match="calibration"):
        model.plot("residuals")
    with pytest.raises(SteadfitError, match="for yes or no"):
        fitted("log rate").plot("roc")


def test_calibration_keeps_equal_chances_together():
    events = np.r_[np.arange(50) < 10, np.arange(50) < 45] * 1.0
    bins = calibration(events, np.repeat([0.25, 0.75], 50), np.ones(100))
    assert bins.observed.tolist() == pytest.approx([0.2, 0.9])
    assert (bins.low[0], bins.high[0]) == pytest.approx((0.1124, 0.3304), abs=1e-4)


def test_the_curve_of_a_count_is_a_rate():
    model = fitted("log rate")
    x, y = model.plot("curve").axes[0].lines[-1].get_data()
    agrees(y, model, pd.DataFrame({"x": x, "years": 1.0}))


def test_censored_points_are_marked():
    sides = -1 * (_sums < -2)
    model = FormulaRegressor(form="a + b * x", effort=0.05, random_state=0)
    model.fit(X, _sums.clip(-2), censored=sides)
    for kind in ("predictions", "residuals", "curve", "effects"):
        (marked,) = (line for line in model.plot(kind).axes[0].lines if line.get_marker() == "v")
        assert len(marked.get_xdata()) == np.count_nonzero(sides)
