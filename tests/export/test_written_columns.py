"""`predict` and the exports on a table as its owner has it."""

import datetime
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import Formula, SteadfitError, VRGPRegressor, load, read_table
from steadfit._columns.columns import NumericColumn
from steadfit._export.sql import DIALECTS
from steadfit._expression.tree import Level, Numeric, call
from steadfit._model.equation import Equation, Term
from steadfit._service.predicting import predict_file
from steadfit._tables.table import Hints
from tests import programs
from tests.printed import from_python

DAY = "day */ /*"
TYPED = pd.DataFrame(
    {
        DAY: ["2023-07-02", "2024-12-31T23:30-02:00", "2024-02-29 06:00:30.5", None, "1890-05-01"],
        "wet": ["12%", "7.5 %", None, "40%", "-3%"],
        "sown": ["TRUE", "FALSE", "TRUE", "FALSE", "TRUE"],
        "bed": ["z", "2", "2", "x\x01", "x\x01"],
    }
)
STORED = TYPED.assign(sown=TYPED["sown"] == "TRUE", bed=[1.0, 2.0, 2.0, 2.5, 1.0])


def fitted(frame, folder):
    """A model of every column, saved and opened again; and the frame as it was read."""
    frame.assign(y=range(5)).to_csv(folder / "t.csv", index=False)
    X = read_table(folder / "t.csv", encoding="utf-8", day_first=True).frame.drop(columns="y")
    model = VRGPRegressor(population_size=4, generations=1, random_state=0).fit(X, range(5))
    parts = [Numeric(DAY), Numeric("wet"), Level("sown", "TRUE")]
    parts += [Level("bed", "2"), Level("bed", "x\x01")]
    terms = map(Term, [100.0, 7.0, 3.0, 5.0, 11.0], parts)
    model.formula_ = Formula(model._rows.encoded().equation(-202_000, terms))
    model.save(folder / "model.json")
    assert load(folder / "model.json").formula_ == model.formula_
    return model, X


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    model, X = fitted(TYPED, tmp_path_factory.mktemp("typed"))
    right = model.formula_.predict(X)
    return model, [(X, right), (TYPED, right), (STORED, right - [0, 0, 0, 11, 11])]


def test_predict_and_python(case):
    model, tables = case
    assert tables[0][1][0] == pytest.approx(100 * (3 + 182 / 365) + 0.84 + 3)
    for table, right in tables:
        np.testing.assert_allclose(model.formula_.predict(table), right, rtol=1e-11)
        np.testing.assert_allclose(from_python(model.formula_, table), right, rtol=1e-11)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql(case, dialect):
    model, tables = case
    for table, right in tables:
        found = programs.run_sql(dialect, model.formula_.to_sql(dialect), table)
        np.testing.assert_allclose(found, right, rtol=1e-11)


def test_the_workbook(case, tmp_path):
    model, tables = case
    model.workbook(tmp_path / "formula.xlsx", rows=True)
    book, names = openpyxl.load_workbook(tmp_path / "formula.xlsx"), model.formula_.columns
    typed = STORED.iloc[0].to_dict() | {DAY: datetime.date(2023, 7, 2), "bed": 2.0}
    for place, name in enumerate(names):
        entry = book["Formula"].cell(4 + place, 2)
        assert (entry.number_format == "@") == (name in {"sown", "bed"})
        programs.put(entry, typed[name])
        for row, value in enumerate(TYPED[name] if name != "bed" else [], 2):
            programs.put(book["Rows"].cell(row, 1 + place), value)
    done = programs.recalculated(book, tmp_path)
    live = [row[len(names) + 1] for row in list(done["Rows"].values)[1:]]
    np.testing.assert_allclose(live, tables[0][1], rtol=1e-10)
    results = {row[0]: row[1] for row in done["Formula"].values}
    assert results["Prediction"] == pytest.approx(tables[0][1][0] + 5)
    assert results["Out of range?"] == "no"


def test_other_spellings_are_named_in_the_export_and_refused(tmp_path):
    table = TYPED.assign(**{DAY: [f"0{n}/04/2024" for n in range(1, 6)]})
    formula = fitted(table, tmp_path)[0].formula_
    for text in (formula.to_sql(), formula.to_python()):
        assert "takes ISO dates" in text
        assert "other spellings" in text
    assert np.isnan(programs.run_sql("sqlite", formula.to_sql(), table)).all()
    with pytest.raises(SteadfitError, match="01/04/2024"):
        formula.predict(table)


def test_a_column_changed_by_arithmetic_is_plain_again(tmp_path):
    model, X = fitted(TYPED, tmp_path)
    X[DAY] -= 2000
    columns = model.fit(X, range(5))._rows.encoded().columns
    assert [columns[name].written.kind for name in (DAY, "wet")] == ["plain", "percent"]


def test_nothing_underflows_in_postgres():
    u, v = Numeric("u"), Numeric("v")
    sizes = [0, 5e-324, -1e-300, 1e-170, 1e-30, -0.5, 3, -900, 1e170, 1e300]
    pairs = pd.DataFrame([(a, b) for a in sizes for b in sizes], columns=["u", "v"])
    parts = [call("mul", u, v), call("div", u, v), call("div", call("neg", u), v), call("exp", u)]
    parts += [call("div", u, 1e9), call("div", 1e-40, u)]
    parts += [call("pow", u, power) for power in (2, 3, -2, -3, 41)]
    column = NumericColumn("u", 1, 0, 2, had_blanks=False)
    for part in parts:
        formula = Formula(
            Equation("y", 0, (Term(0.01, part),), (column, replace(column, name="v")))
        )
        rows = pairs[np.isfinite(formula.predict(pairs))]
        found = programs.run_sql("postgres", formula.to_sql("postgres"), rows)
        np.testing.assert_allclose(found, formula.predict(rows), rtol=1e-12, atol=1e-300)


def test_the_command_keeps_trainings_order_of_day_and_month(tmp_path):
    model, X = fitted(TYPED.assign(**{DAY: [f"0{n}/04/2024" for n in range(1, 6)]}), tmp_path)
    notes = []
    table = predict_file(
        model._saved(), tmp_path / "t.csv", Hints(encoding="utf-8"), None, notes.append
    )
    assert [row[-4] for row in table.rows] == pytest.approx(model.formula_.predict(X))
    assert "Read dates with the day first, as in training." in notes
