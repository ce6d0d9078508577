import datetime

import pandas as pd
import pytest

from steadfit._columns.cells import as_numbers
from steadfit._columns.writing import DATES, Writing
from steadfit._tables.table import Hints, Sheet

IN_UTC = Writing("date")  # as models of formats 1 and 2 have it


def table(cells):
    return "at,y\n" + "".join(f"{cell},{7 * row}\n" for row, cell in enumerate(cells))


def test_noon_is_noon_in_any_zone(read):
    cells = ["2023-07-02T12:00Z", "2023-07-02 12:00:00+02:00", "2023-07-02 12:00 -0530"]
    cells += ["2023-07-02 12:00 CEST", "2 Jul 2023 12:00 pm UTC+2", "02/07/2023 12:00"]
    found = read(table(cells), day_first=True)
    assert list(found.frame["at"]) == [2023.5] * 6
    assert "Took each date in 'at' by its own local clock." in found.notes


def test_an_earlier_model_counts_in_utc(tmp_path):
    cells = ["2023-07-02T12:00Z", "2023-07-02 14:00:00+02:00", "2023-07-02 06:30 -0530"]
    cells += ["2023-07-02 15:00:00+03", "2 Jul 2023 2:00 pm UTC+2", "03/07/2023 01:00 +13:00"]
    (tmp_path / "t.csv").write_text(table(cells))
    sheet = Sheet(tmp_path / "t.csv", Hints(day_first=True))
    assert list(sheet.frame({"at": True}, trained=IN_UTC)["at"]) == [2023.5] * 6


@pytest.mark.parametrize("typed", [str, pd.Timestamp, datetime.datetime.fromisoformat])
def test_a_dataframe_is_read_alike(typed):
    column = pd.Series([typed("2024-01-01T00:00+09:00")])
    assert as_numbers(column, DATES)[0] == 2024
    assert as_numbers(column, IN_UTC)[0] == pytest.approx(2024 - 9 / 24 / 365, rel=1e-14)
