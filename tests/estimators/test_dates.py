"""Dates as pandas, NumPy and Python hold them."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, SteadfitError
from steadfit._tables.dates import date_text, floored, from_date, period_start, to_datetime

DAYS = pd.Series(pd.date_range("2023-12-01", periods=40, freq="7D"))
YEARS = DAYS.map(from_date)
KINDS = {
    "naive": DAYS,
    "zoned": DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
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
