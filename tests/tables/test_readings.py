"""A column of text has one reading."""

import numpy as np
import pandas as pd
import pytest

from steadfit import SteadfitError
from steadfit._columns.dates import date_text


def table(cells, mark="\t"):
    return f"x{mark}y\n" + "".join(f"{cell}{mark}{7 * row}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "hints", "first"),
    [
        (["05.10.2023", "05.12.2023", "05.13.2023"], {}, "2023-05-10"),
        (["05.10.2023", "06.10.2023", "13.10.2023"], {}, "2023-10-05"),
        (["05.10.2023", "06.10.2023", "07.10.2023"], {}, "2023-10-05"),
        (["05.10.2023", "05.11.2023", "05.12.2023"], {"day_first": False}, "2023-05-10"),
    ],
)
def test_dates_with_points(read, cells, hints, first):
    years = read(table(cells), **hints).frame["x"]
    assert date_text(years.iloc[0]) == first
    assert years.is_monotonic_increasing


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["0:30", "20:00", "40:00", "1:00:00", "1:20:00"], [0.5, 20, 40, 60, 80]),
        (["5:00", "15:00", "2:00:00"], [5, 15, 120]),
        (["1:20:00", "40:00", "1:00:00", "0:30"], [80, 40, 60, 0.5]),
        (["8:00", "9:30:30", "10:00"], [480, 570.5, 600]),
        (["8:00", "24:00", "30:00:30", "48:00"], [480, 1440, 1800.5, 2880]),
        (["4:00", "8:00", "56:00"], [240, 480, 3360]),
    ],
)
def test_times_of_two_parts(read, cells, minutes):
    found = read(table(cells))
    np.testing.assert_allclose(found.frame["x"] * 60, minutes)
    assert "minutes" in found.notes[0]


def test_a_duration_in_words_is_no_date(read):
    cells = ["1 hour 30", "2 hours 15", "1 hour 30", "3 min 20"]
    assert read(table(cells)).frame["x"].tolist() == cells


@pytest.mark.parametrize("name", ["month", "month of sale"])
@pytest.mark.parametrize("cell", ["Mar 198{}", "{} Mar 1984", "2024-01-0{} 10:00"])
def test_one_column_of_dates(read, name, cell):
    found = read("\n".join([name, *map(cell.format, range(1, 6))]))
    assert list(found.frame) == [name]
    assert found.frame[name].nunique() == 5


@pytest.mark.parametrize("mark", ["\t", "|"])
def test_a_point_that_may_mark_thousands(read, mark):
    text = table(["3.250", "875", "11.000"], mark)
    with pytest.raises(SteadfitError, match=r"may be 3\.25 or 3250"):
        read(text)
    assert read(text, decimal=",").frame["x"].tolist() == [3250, 875, 11000]
    assert "thousands" in read(table(["3.250", "1.875", "11.000"], mark)).notes[0]
    assert read(table(["3.250", "0.875", "11"], mark)).notes == []


def test_a_limit_keeps_its_side_and_its_number(read):
    found = read(table(["<90", 91, 93, "<90", 100, 107, "> 110", 104]))
    assert found.frame["x"].tolist() == [88, 91, 93, 88, 100, 107, 113, 104]
    assert "rows 2, 5 and 8. Took '<90' as 88 and '> 110' as 113." in found.notes[0]
    assert read(table(["<2", 30, 45, 70])).frame["x"].iloc[0] == 1


@pytest.mark.parametrize("cells", [["<18", "18-65", ">65", "<18"], ["<=50", ">50", ">50"]])
def test_limits_that_name_bands_are_levels(read, cells):
    assert read(table(cells)).frame["x"].tolist() == cells


def test_slips_in_a_level_are_merged(read):
    found = read(
        table(["West", "West.", "Ｗｅｓｔ", "West", "B+", "B-", "a 1.1", "a 11", "10²", "102"])
    )
    assert list(found.frame["x"]) == [*["West"] * 4, "B+", "B-", "a 1.1", "a 11", "10²", "102"]
    assert "'West.' as 'West'" in found.notes[0]


def test_long_identifiers_stay_distinct(read):
    frame = read(table([10**17 + n // 2 for n in range(6)])).frame
    assert isinstance(frame["x"].dtype, pd.CategoricalDtype)
    assert frame["x"].nunique() == 3


def test_a_header_may_start_like_an_image(read):
    assert list(read("BMI,y\n21.5,1\n30.5,2\n25,7\n").frame) == ["BMI", "y"]


def test_read_table_advises_only_what_its_caller_can_do(read):
    with pytest.raises(SteadfitError, match=r"'low' .* Mend those cells, or delete the column.$"):
        read(table([*range(20), *["low", "high"] * 5]))
    with pytest.raises(SteadfitError, match="`day_first=True`"):
        read(table(["01/02/2024", "03/04/2024", "05/06/2024"]))
