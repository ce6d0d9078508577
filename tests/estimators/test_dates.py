"""Dates as pandas, NumPy and Python hold them."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, SteadfitError, SteadfitWarning
from steadfit._columns.dates import date_text, floored, from_date, period_start, to_datetime

DAYS = pd.Series(pd.date_range("2023-12-01", periods=40, freq="7D"))
YEARS = DAYS.map(from_date)
KINDS = {
    "naive": DAYS,
    "zoned": DAYS.dt.tz_localize("Asia/Tokyo"),
    "period": DAYS.dt.to_period("D"),
    "date": DAYS.dt.date,
    "numpy": pd.Series(list(DAYS.to_numpy("datetime64[D]")), dtype=object),
}


def line(days, **options):
    model = FormulaRegressor(form="a + b * (day - 2024)", **options)
    return model.fit(pd.DataFrame({"day": days}), 5 + 10 * (YEARS - 2024))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_date_is_read_alike(kind):
    model = line(KINDS[kind])
    for days in (*KINDS.values(), DAYS.astype(str)):
        found = model.formula_.predict({"day": days})
        assert found == pytest.approx(5 + 10 * (YEARS - 2024), abs=1e-3)


def test_a_missing_date_counts_as_a_whole_day():
    formula = line(DAYS).formula_
    blank, middle = formula.predict({"day": pd.to_datetime([None, "2024-04-15"])})
    assert blank == middle


@pytest.mark.parametrize(
    ("cell", "words"), [("soon", "row 3 has 'soon'"), (None, "blank in row 3")]
)
def test_a_bad_time_is_named(cell, words):
    with pytest.raises(SteadfitError, match=words):
        FormulaRegressor(time="day").fit(
            pd.DataFrame({"day": DAYS.astype(str).mask(DAYS.index == 3, cell)}), YEARS
        )


@pytest.mark.parametrize("text", ["2024-02-29", "1900-12-31 23:50", "2023-01-01 00:00:01"])
def test_years_turn_back_into_dates(text):
    years = from_date(when := datetime.fromisoformat(text))
    assert (to_datetime(years), date_text(years)) == (when, text)
    assert floored(np.array([years]), "s")[0] == years
    assert floored(np.array([years]), "D")[0] == from_date(when.date())


def test_months_and_quarters_count_from_their_first_day():
    for text in ("2024-04", "Apr 2024", "april-2024", "4/2024", "2024-Q2", "Q2 2024"):
        assert date_text(period_start(text).day_first) == "2024-04-01"
    assert not any(map(period_start, ["2024-13", "Mon 2024", "lot 2024", "13/2024"]))


def test_solve_and_optimum_speak_in_dates():
    model = line(DAYS)
    assert model.solve("day", 10).value[0].round("D") == pd.Timestamp("2024-07-02")
    assert model.optimum()["day"] == DAYS.max()
    assert model.optimum(at={"day": DAYS[3]})["day"] == DAYS[3]
    with pytest.warns(SteadfitWarning, match="outside 2023-12-01 to 2024-08-30"):
        model.predict(pd.DataFrame({"day": [datetime(2025, 1, 1)]}))


@pytest.mark.parametrize(
    ("season", "holds"),
    [
        ("month(t) == 12", lambda t: t.month == 12),
        ("weekday(t) == 1", lambda t: t.day_of_week == 0),
        ("hour(t) == 0", lambda t: t.hour == 0),
        ("part(t, 2, 2, -1) == 2", lambda t: t.year == 2024),
    ],
)
def test_a_form_names_a_season(season, holds):
    times = pd.date_range("2023-11-01", periods=120, freq="17h")
    X, y = pd.DataFrame({"t": times}), 3.0 + 2 * holds(times)
    form = FormulaRegressor(form=f"a + b * ({season})").fit(X, y).formula_.to_form()
    assert FormulaRegressor(form=form).fit(X, y).predict(X) == pytest.approx(y)


@pytest.mark.parametrize("season", ["month(day)", "month(day) == 13", "part(day, 0, 2, 0) == 1"])
def test_a_season_that_cannot_be_is_refused(season):
    with pytest.raises(SteadfitError, match="In the form"):
        FormulaRegressor(form=f"a * ({season})").fit(pd.DataFrame({"day": DAYS}), YEARS)


def forecast(start, values, ahead):
    months = pd.DataFrame({"t": pd.date_range(start, periods=len(values) + ahead, freq="MS")})
    model = FormulaRegressor(time="t", effort=0.05, random_state=0)
    return model.fit(months[: len(values)], values).formula_.predict(months[len(values) :])


def test_one_year_shows_no_season():
    assert forecast("2022-01-01", 7.0 * np.arange(1, 13), 1) == pytest.approx([91], rel=0.005)


def test_a_month_keeps_its_level_in_a_leap_year():
    year = [80.0] * 11 + [130.0]
    assert forecast("2019-01-01", year * 5, 12) == pytest.approx(year, rel=1e-3)
