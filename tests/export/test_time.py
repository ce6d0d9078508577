"""Dates and seasons in the printed formula, the exports, the workbook and the report."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sympy

from steadfit import Formula, FormulaRegressor, read_table
from steadfit._export.sql import DIALECTS
from steadfit._expression.seasons import HOURS, MONTHS, WEEKDAYS
from steadfit._expression.tree import Cycle, Numeric, Season, call
from steadfit._model.equation import Limit, Term
from steadfit._model.result import Result
from steadfit._report.page import to_page
from steadfit._report.workbook import to_workbook
from steadfit._search.time.seasons import Seasonal
from tests import programs
from tests.printed import from_python, from_text

FIRSTS = pd.date_range("2023-01-01", "2025-01-01", freq="MS")
MOMENTS = FIRSTS.union(FIRSTS - pd.Timedelta("1s")).union(FIRSTS + pd.Timedelta("13h"))
ROWS = pd.DataFrame({"day": MOMENTS.astype(str), "step1": np.arange(len(MOMENTS)) - 9.0})
YEARS = MOMENTS.year + (MOMENTS - MOMENTS.to_period("Y").start_time) / pd.Timedelta("1D") / (
    365 + MOMENTS.is_leap_year
)
RIGHT = np.array(
    3.2 * (YEARS - 2020)
    + 10 * MOMENTS.month
    + 200 * (MOMENTS.day_of_week == 5)
    + 400 * (MOMENTS.hour == 13)
    + 800 * (ROWS["step1"].to_numpy() % 6 == 2)
)


@pytest.fixture(scope="module")
def monthly(tmp_path_factory):
    days, path = (
        pd.date_range("2015-01-01", periods=96, freq="MS"),
        tmp_path_factory.mktemp("t") / "t.csv",
    )
    y = (
        100
        + 0.5 * np.arange(96)
        + 50 * (days.month == 12)
        + np.random.default_rng(0).normal(size=96)
    )
    pd.DataFrame({"day": days, "sales": y}).to_csv(path, index=False)
    frame = read_table(path).frame
    return FormulaRegressor(time="day", effort=0.05, random_state=0).fit(
        frame[["day"]], frame["sales"]
    )


@pytest.fixture(scope="module")
def equation(monthly):
    found = monthly.formula_._equation
    (day,) = found.columns
    terms = (
        Term(3.2, call("sub", Numeric("day"), 2020)),
        *(Term(10.0 * month, Season("day", MONTHS, month)) for month in range(1, 13)),
        Term(200.0, Season("day", WEEKDAYS, 6)),
        Term(400.0, Season("day", HOURS, 13)),
        Term(800.0, Season("step1", Cycle("part", 6.0, 6, -0.5), 3)),
    )
    count = type(day)("step1", 0.0, -9.0, 99.0, had_blanks=False)
    columns = (replace(day, fill=2019.0), count)
    return replace(found, intercept=0.0, terms=terms, columns=columns, scale="linear", limits=())


def result_of(monthly, equation):
    saved = monthly._saved()
    formulas = (replace(saved.ladder.chosen, equation=equation),)
    ladder = replace(saved.ladder, formulas=formulas, chosen_terms=len(equation.terms))
    return Result(replace(saved, equation=equation, ladder=ladder))


def test_the_text_has_dates_only_where_they_are_exact(equation, tmp_path):
    held = Formula(replace(equation, limits=(Limit(Numeric("day"), 2015.0, 2023.5),)))
    for words in (
        "3.2 × (day in years since 2020-01-01)",
        "120 if day is in December",
        "200 if day is a Saturday",
        "400 if day is in hour 13",
        "800 if step1 is in part 3 of 6",
        "step1 repeats every 6 in 6 equal parts, with part 1 starting at −0.5",
        "day is held within 2015-01-01 to 2023-07-02 12:00",
        "a blank day counts as 2019-01-01",
    ):
        assert words in str(held)
    odd = Term(2.0, call("sub", Numeric("day"), 2020.12345))
    assert "2 × (day − 2020.12345)" in str(Formula(replace(equation, terms=(odd,))))
    assert programs.compile_latex([held.to_latex()], tmp_path).returncode == 0


def test_predict_python_and_sympy(equation):
    formula = Formula(equation)
    np.testing.assert_allclose(formula.predict(ROWS), RIGHT)
    for rows in (ROWS, ROWS.assign(day=MOMENTS)):
        np.testing.assert_allclose(from_python(formula, rows), RIGHT)
        np.testing.assert_allclose(from_text(formula, rows), RIGHT)
    assert len(formula.to_python()) < 8000
    function = sympy.lambdify(
        sympy.symbols("day step1"), formula.to_sympy(), "math", cse=True, docstring_limit=0
    )
    np.testing.assert_allclose(list(map(function, YEARS, ROWS["step1"])), RIGHT)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql(equation, dialect):
    formula, rows = Formula(equation), pd.concat([ROWS, ROWS[:1].assign(day=None)])
    sql, blank = formula.to_sql(dialect), formula.predict(rows)[-1]
    assert len(sql) < 12_000
    np.testing.assert_allclose(programs.run_sql(dialect, sql, rows), [*RIGHT, blank])
    bare = formula.to_sql(dialect, bare=True)
    np.testing.assert_allclose(programs.run_sql(dialect, bare, rows), [*RIGHT, np.nan])
    if dialect != "sqlite":  # which has no dates of its own
        native = f"(SELECT {sql} FROM (SELECT CAST(t.day AS TIMESTAMP) AS day) AS native)"
        np.testing.assert_allclose(programs.run_sql(dialect, native, ROWS), RIGHT)


def test_the_workbook(monthly, equation, tmp_path):
    cells = {"day": np.array(YEARS), "step1": ROWS["step1"].to_numpy()}
    rows = replace(monthly._rows.take(np.arange(len(RIGHT))), cells=cells)
    (tmp_path / "f.xlsx").write_bytes(
        to_workbook(replace(result_of(monthly, equation), rows=rows), rows=True)
    )
    book = openpyxl.load_workbook(tmp_path / "f.xlsx")
    assert book["Formula"]["B4"].value == datetime(2019, 1, 1)
    assert book["Rows"]["A2"].value == MOMENTS[0]
    book["Formula"]["B4"] = datetime(2023, 3, 1)  # past training, but within the horizon
    done = programs.recalculated(book, tmp_path)
    np.testing.assert_allclose([row[3] for row in list(done["Rows"].values)[1:]], RIGHT)
    assert {row[0]: row[1] for row in done["Formula"].values}["Out of range?"] == "no"


def test_the_calculator(monthly, equation, tmp_path):
    (tmp_path / "r.html").write_text(to_page(result_of(monthly, equation)), "utf-8")
    script = """return arguments[0].map(row => {
        row.forEach((cell, place) => { form.elements[place].value = cell; });
        update();
        return [+document.getElementById("prediction").dataset.value,
                document.getElementById("warning").textContent];
    })"""
    with programs.chromium() as browser:
        browser.get((tmp_path / "r.html").as_uri())
        values, warnings = zip(
            *browser.execute_script(script, ROWS.to_numpy().tolist()), strict=True
        )
    np.testing.assert_allclose(values, RIGHT)
    assert (warnings[6], warnings[-1]) == ("", "day is further ahead than the score reaches. ")


def test_the_report_goes_along_time(monthly, tmp_path):
    lines = {line.get_label(): line for line in monthly.plot("time").axes[0].lines}
    assert lines["held-out forecasts"].get_xdata()[0] == np.datetime64("2019-01-01")
    days, values = lines["continued"].get_data()
    assert days[2] == np.datetime64("2023-02-01")
    assert values[2] == pytest.approx(148.5, abs=3)
    monthly.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "forward validation" in page
    assert "2015-01-01 to 2022-12-01" in page


def test_a_wave_in_dates_has_its_crest_at_a_midnight(equation):
    times, slopes = np.array([2020.0, 2023.0]), np.array([0.0, 1.0])
    (wave,) = Seasonal(1.0, None, 1).shapes("day", times, slopes, is_dated=True)
    formula = Formula(replace(equation, terms=(Term(5.0, wave),)))
    assert "5 × cos(2 × pi × (day in years since 2020-04-02))" in str(formula)
    np.testing.assert_allclose(from_text(formula, ROWS), formula.predict(ROWS), atol=1e-9)
