import sqlite3
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone

from benchmarks import srbench
from steadfit import Formula
from steadfit._expression.tree import Numeric, call
from steadfit._model.equation import Term
from steadfit._model.limits import with_limits
from tests.equations import SAMPLE

U, V = Numeric("u"), Numeric("v")
ROWS = pd.DataFrame({"u": [2, -4, 0.001, np.nan, 2], "v": [1, 30, -1, 1, np.nan]})
SUMS = (1 + 0.1 / ROWS.u + 0.5 * np.maximum(0, ROWS.v)).to_numpy()


@pytest.fixture(params=["linear", "log"])
def formula(request):
    terms = [Term(0.1, call("div", 1, U)), Term(0.5, call("max", 0, V))]
    equation = with_limits(SAMPLE.equation(1, terms, request.param), SAMPLE.values)
    return Formula(equation.clipped(1, 3))


@pytest.fixture
def expected(formula):
    return np.exp(SUMS) if formula.scale == "log" else SUMS


def test_python(formula, expected):
    source, module = formula.to_python(bare=True), {}
    exec(source, module)
    np.testing.assert_allclose(module["predict"](ROWS), expected)
    assert "np.minimum" not in source


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_sql(formula, expected, dialect):
    database = {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")
    database.execute("CREATE TABLE t (u DOUBLE, v DOUBLE)")
    database.executemany("INSERT INTO t VALUES (?, ?)", ROWS.replace(np.nan, None).values.tolist())
    found = database.execute(f"SELECT {formula.to_sql(dialect, bare=True)} FROM t").fetchall()
    database.close()
    np.testing.assert_allclose(np.array(found, float)[:, 0], expected)


def test_sympy_and_latex(formula, expected):
    expression = formula.to_sympy(bare=True)
    found = [float(expression.subs(dict(ROWS.iloc[row]))) for row in range(3)]
    np.testing.assert_allclose(found, expected[:3])
    bare, whole = (formula.to_latex(bare=each).split("\n") for each in (True, False))
    assert len(bare) == len(whole) - 3 == 5


def test_the_command(command):
    export = "export", Path(__file__).parents[1] / "models" / "v1-formula.json"
    assert command(*export, "--bare")[1] == command(*export)[1].partition("kept within")[0]
    assert "not for a workbook" in command(*export, "--bare", "--format", "excel")[2]


def test_srbench_gets_a_law_without_our_limits():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 2)), columns=["m", "v"])
    quick = clone(srbench.est).set_params(random_state=0, **srbench.eval_kwargs["test_params"])
    fitted = srbench.get_best_solution(quick.fit(X, X.m / X.v))
    assert sympy.sympify(srbench.model(fitted, X)) == sympy.sympify("m / v")
