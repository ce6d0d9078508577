"""The chances of several classes in every export, the workbook, the report and the command."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import softmax

from steadfit import FormulaClassifier, SteadfitError, load
from steadfit._export.sql import DIALECTS
from tests import programs
from tests.export.test_exports import TYPE_A_ROW
from tests.printed import from_python

CLASSES = np.array(['</script><b>"`', "=1+1", "plain", "x_1 & 50%"])
_rng = np.random.default_rng(0)
X = pd.DataFrame({"x": _rng.uniform(0.2, 4, 300), "site": np.tile(["coast", "hill"], 150)})
_sums = np.c_[0 * X.x, 3 * X.x - 8, 3 * (X.site == "hill") - 2, 2 - 3 * (X.x - 2) ** 2]
Y = pd.Series(CLASSES[(_rng.random((300, 1)) > softmax(_sums, axis=1).cumsum(1)).sum(1)], name="y")
NEW = X[:7].copy()
NEW.loc[3, "site"], NEW.loc[4, "x"], NEW.loc[6, "x"] = "moon", 40, -1e300
NEW.loc[5] = np.nan, None


@pytest.fixture(scope="module")
def model():
    found = FormulaClassifier(random_state=0).fit(X, Y)
    assert found.assessment_.verdict == "formula"
    assert sorted(found.formula_.columns) == ["site", "x"]
    return found


def agrees(found, model, rows=NEW):
    np.testing.assert_allclose(np.array(found, float), model.formula_.predict(rows), rtol=1e-9)


@pytest.mark.parametrize("is_constant", [False, True])
def test_python(model, is_constant):
    model = model.with_terms(0) if is_constant else model
    agrees(from_python(model.formula_, NEW), model)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql(model, dialect):
    columns = model.formula_.to_sql(dialect).split(",\n")
    assert "chance of plain" in columns[2]
    agrees(np.transpose([programs.run_sql(dialect, each, NEW) for each in columns]), model)


def test_sympy(model):
    chances = model.formula_.to_sympy()

    def value(name, row):
        return row.x if name == "x" else int(name == f'site is "{row.site}"')

    found = [
        list(chances.xreplace({x: value(x.name, row) for x in chances.free_symbols}))
        for row in NEW[:5].itertuples()
    ]
    agrees(found, model, NEW[:5])


def test_latex_and_no_form(model, tmp_path):
    assert programs.compile_latex([model.formula_.to_latex()], tmp_path).returncode == 0
    with pytest.raises(SteadfitError, match="one for each class"):
        model.formula_.to_form()


def test_the_workbook(model, tmp_path):
    model.workbook(tmp_path / "formula.xlsx", rows=True)
    book = openpyxl.load_workbook(tmp_path / "formula.xlsx")
    for place, name in enumerate(model.formula_.columns):
        programs.put(book["Formula"].cell(4 + place, 2), NEW[name][1])
    done = programs.recalculated(book, tmp_path)
    results = {row[0]: row[1] for row in done["Formula"].values}
    agrees([[results[name] for name in CLASSES]], model, NEW[1:2])
    assert results["Likeliest class"] == model.predict(NEW[1:2])[0]
    header, *rows = done["Rows"].values
    table = pd.DataFrame(rows, columns=header)
    agrees(table[[f"chance of {name}" for name in CLASSES]], model, X)
    assert table["y"].tolist() == Y.tolist()


def test_the_report_and_its_calculator(model, tmp_path):
    model.report(path := tmp_path / "report.html")
    assert "Which classes it confuses" in path.read_text("utf-8")
    rows = NEW[model.formula_.columns]
    type_a_row = TYPE_A_ROW.replace("Number(", "(").replace(".value);", ".value).split(',');")
    with programs.chromium() as browser:
        browser.get(path.as_uri())
        assert browser.execute_script("return document.querySelectorAll('b').length") == 0
        cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
        agrees([browser.execute_script(type_a_row, row) for row in cells], model)


def test_the_command(command, tmp_path):
    table, saved = tmp_path / "t.csv", tmp_path / "model.json"
    X.assign(y=Y.map(dict(zip(CLASSES, [1, 2, 3, 10], strict=True))))[:120].to_csv(
        table, index=False
    )
    fit = ["fit", table, "--target", "y", "--family", "multinomial", "--max-terms", 2]
    figures = json.loads(command(*fit, "--json", "--out", tmp_path)[1])
    assert (figures["classes"], np.sum(figures["confusion"])) == ([1, 2, 3, 10], 120)
    found = pd.read_csv(io.StringIO(command("predict", saved, table)[1]))
    agrees(found[[f"chance of {n}" for n in figures["classes"]]], load(saved), X[:120])
    assert found["class"].tolist() == load(saved).predict(X[:120]).tolist()
    assert "not one of yes or no" in command("predict", saved, table, "--threshold", 0.3)[2]
    assert "one class against the rest" in command("optimum", saved)[2]
    X.assign(y=Y)[:120].to_csv(table, index=False)
    assert "True class, taken for" in command(*fit[:4], "--max-terms", 1)[1]
    assert "--event does not go with three" in command(*fit[:4], "--event", "plain")[2]
