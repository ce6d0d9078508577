"""Cells as people and databases hand them over, in every export."""

from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import Formula, FormulaRegressor, SteadfitError, VRGPRegressor, load
from steadfit._columns.columns import CategoryColumn, describe, training_cells
from steadfit._export.sql import DIALECTS
from steadfit._expression.tree import Blank, Level, Numeric
from steadfit._model.equation import Equation, Term
from tests import programs
from tests.conftest import field_trial, strange_rows
from tests.printed import from_python, from_text

SITES = {"North": 1.0, "Old Town": 2.0, "Évry": 3.0, "A+": 4.0, "A-": 5.0}
TYPED = {"north": 1, " NORTH. ": 1, "old  town": 2, "ÉVRY": 3, "évry,": 3, "a+": 4, "a-": 5}


def formula_of(table, *terms):
    columns = tuple(describe(training_cells(pd.DataFrame(table))).values())
    return Formula(Equation("y", 2.0, tuple(Term(*term) for term in terms), columns))


def in_workbook(model, rows, folder):
    model.workbook(folder / "formula.xlsx", rows=True)
    book = openpyxl.load_workbook(folder / "formula.xlsx")
    for place, name in enumerate(names := model.formula_.columns, 1):
        for row, value in enumerate(rows[name], 2):
            programs.put(book["Rows"].cell(row, place), value)
    done = programs.recalculated(book, folder)["Rows"]
    return [row[len(names) + 1] for row in list(done.values)[1 : len(rows) + 1]]


@pytest.fixture(
    scope="module", params=[{"form": "mu", "by": "site"}, {"form": "mu + levels(site)"}]
)
def by_site(request):
    X = pd.DataFrame({"site": list(SITES) * 6})
    y = X.site.map(SITES) + np.repeat([0.01, -0.01], 15)
    return FormulaRegressor(**request.param, random_state=0).fit(X, y)


def test_another_spelling_is_the_same_level(by_site, command, tmp_path):
    rows = pd.DataFrame({"site": [*TYPED, "Ｎｏｒｔｈ"]})
    right = pytest.approx([*TYPED.values(), 1], abs=1e-3)
    assert by_site.predict(rows) == right
    assert from_python(by_site.formula_, rows) == right
    by_site.save(tmp_path / "model.json")
    rows.to_csv(tmp_path / "new.csv", index=False)
    command("predict", tmp_path / "model.json", tmp_path / "new.csv", "--out", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv").prediction.to_numpy() == right


@pytest.mark.parametrize("runner", [*DIALECTS, "workbook"])
def test_and_in_sql_and_the_workbook(by_site, runner, tmp_path):
    rows = pd.DataFrame({"site": [*TYPED, "nort", "A"]})
    if runner == "workbook":
        found = in_workbook(by_site, rows, tmp_path)
    else:
        found = programs.run_sql(runner, by_site.formula_.to_sql(runner), rows)
    assert found == pytest.approx(by_site.formula_.predict(rows))


def test_a_released_model_still_minds_the_spelling():
    model = load(Path(__file__).parents[1] / "models" / "v1-formula.json")
    column = next(c for c in model._equation.columns if isinstance(c, CategoryColumn))
    assert column.read(pd.Series([column.labels[0].swapcase()]))[0] not in column.labels


def test_yes_and_no_that_a_database_has_read_as_booleans(tmp_path):
    formula = formula_of({"smoker": ["yes", "no"]}, (20, Level("smoker", "yes")))
    (table := tmp_path / "t.csv").write_text("smoker\nyes\nno\n")
    found = duckdb.sql(f"SELECT {formula.to_sql('duckdb')} FROM read_csv('{table}')").fetchall()
    assert found == [(22,), (2,)]
    for cells, right in (([True, False], [22, 2]), (["Yes", "true"], [22, 2])):
        rows = pd.DataFrame({"smoker": cells})
        assert programs.run_sql("postgres", formula.to_sql("postgres"), rows) == right


def test_columns_that_differ_only_in_case_are_refused_where_sql_ignores_it():
    rows = pd.DataFrame({"P": [1.0, 2], "p": [10.0, 30]})
    formula = formula_of(rows, (1, Numeric("P")), (2, Numeric("p")))
    for dialect in ("duckdb", "sqlite"):
        with pytest.raises(SteadfitError, match="'P' and 'p' are one column"):
            formula.to_sql(dialect)
    assert programs.run_sql("postgres", formula.to_sql("postgres"), rows) == [23, 64]


@pytest.mark.parametrize("runner", [*DIALECTS, "python", "text", "workbook"])
def test_a_code_for_a_missing_value_is_a_blank(runner, tmp_path):
    X = pd.DataFrame({"a": [*np.linspace(1, 9, 30), np.nan, np.nan]})
    model = FormulaRegressor(form="b * a + c * blank(a)", random_state=0).fit(X, X.a.fillna(40))
    columns = (replace(model._equation.columns[0], missing_codes=(-999.0, 9999.0)),)
    coded = replace(model._equation, columns=columns)
    assert Blank("a") in coded.features
    formula, rows = Formula(coded), pd.DataFrame({"a": [-999, 9999, np.nan, 3]})
    if runner == "workbook":
        result = model._result()
        model._result = lambda: replace(result, model=replace(result.model, equation=coded))
        found = in_workbook(model, rows, tmp_path)
    elif runner in DIALECTS:
        found = programs.run_sql(runner, formula.to_sql(runner), rows)
    else:
        found = {"python": from_python, "text": from_text}[runner](formula, rows)
    assert found == pytest.approx([40, 40, 40, 3], rel=1e-6)


@pytest.mark.parametrize("runner", [*DIALECTS, "python"])
def test_a_negative_exposure_has_no_count(runner):
    rows = pd.DataFrame({"x": [1.0, 1.0], "years": [-2.0, 3.0]})
    rate = formula_of(rows, (1, Numeric("x")))._equation
    formula = Formula(replace(rate, exposure="years", family="poisson"))
    if runner == "python":
        found = from_python(formula, rows)
    else:
        found = programs.run_sql(runner, formula.to_sql(runner), rows)
    np.testing.assert_array_equal([found, formula.predict(rows)], [[np.nan, 9]] * 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("runner", [*DIALECTS, "python"])
def test_the_features_are_those_of_transform(runner):
    model = VRGPRegressor(population_size=20, generations=3, random_state=0).fit(*field_trial())
    rows, names = strange_rows(), list(model.get_feature_names_out())
    if runner == "python":
        exec(model.formula_.to_python(features=True), module := {})
        found = module["features"](rows)
        assert module["NAMES"] == names
    else:
        columns = model.formula_.to_sql(runner, features=True)
        assert all(name.replace('"', "") in columns.replace('"', "") for name in names)
        found = np.transpose([programs.run_sql(runner, x, rows) for x in columns.split(",\n")])
    np.testing.assert_allclose(found, model.transform(rows), rtol=1e-9, atol=1e-12)
