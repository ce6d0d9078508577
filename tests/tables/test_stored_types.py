"""What a workbook or a Parquet file already knows is kept."""

import datetime
import gzip
import io
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from steadfit import SteadfitError
from steadfit._tables import grid

ODF = "urn:oasis:names:tc:opendocument:xmlns"


def xlsx(cells, code="General", name="x", hidden=(), **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [name, "y"])
        sheet.write_column(1, 0, cells, book.add_format({"num_format": code}))
        sheet.write_column(1, 1, [5, 3, 9, 4][: len(cells)])
        for number in hidden:
            sheet.set_row(number - 1, options={"hidden": True})
    return file.getvalue()


def ods(*rows, name="x", settings=""):
    """Each row is its attributes and its cells."""
    header = "".join(f"<t:table-cell><x:p>{each}</x:p></t:table-cell>" for each in (name, "y"))
    body = "".join(f"<t:table-row {a}>{cells}</t:table-row>" for a, cells in [("", header), *rows])
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        book.writestr(
            "content.xml",
            f'<o:document-content xmlns:o="{ODF}:office:1.0" xmlns:t="{ODF}:table:1.0" '
            f'xmlns:x="{ODF}:text:1.0">{settings}<t:table t:name="a">{body}</t:table>'
            "</o:document-content>",
        )
    return file.getvalue()


def number(value, repeats=1):
    counted = f't:number-columns-repeated="{repeats}"'
    return f'<t:table-cell o:value-type="float" o:value="{value}" {counted}/>'


@pytest.mark.parametrize("code", ["h:mm", "hh:mm:ss", "[h]:mm", "mm:ss", 20])
def test_times_of_a_day_and_more(read, code):
    assert list(read(xlsx([0.5, 1, 1.75, 3], code), "a.xlsx").frame["x"]) == [12, 24, 42, 72]


def test_times_of_a_day_and_more_in_ods(read):
    cell = '<t:table-cell o:value-type="time" o:time-value="PT{}H30M00S"/>'
    rows = [("", cell.format(hours) + number(7 - hours)) for hours in (6, 24, 1500)]
    assert list(read(ods(*rows), "a.ods").frame["x"]) == [6.5, 24.5, 1500.5]


def test_dates_are_not_taken_for_times(read):
    assert read(xlsx([1, 32, 400], "yyyy-mm-dd"), "a.xlsx").frame["x"].iloc[0] == 1900
    assert read(xlsx([45292, 45292.5, 45293], "h:mm"), "a.xlsx").frame["x"].iloc[0] == 2024


def test_days_that_count_from_1904(read):
    days = [43830, 44196, 44561]
    null_date = '<t:null-date t:date-value="1904-01-01"/>'
    saved = {
        "a.xlsx": xlsx(days, name="date", date_1904=True),
        "a.ods": ods(*[("", number(day, 2)) for day in days], name="date", settings=null_date),
    }
    for name, content in saved.items():
        assert list(read(content, name).frame["date"]) == [2024, 2025, 2026]


def test_hidden_rows_are_named(read):
    rows = [("", number(1, 2)), ('t:visibility="filter"', number(5, 2)), ("", number(2, 2))]
    for name, content in {"a.xlsx": xlsx([1, 5, 2], hidden=[3]), "a.ods": ods(*rows)}.items():
        assert "hidden row 3" in read(content, name).notes[0]


def test_formulas_that_nothing_calculated(read):
    formulas, book, file = ["=B2*2", "=B3*2", "=B4*2"], openpyxl.Workbook(), io.BytesIO()
    for row in [("x", "y"), *zip(formulas, [5, 3, 9], strict=True)]:
        book.active.append(row)
    book.save(file)
    rows = [("", f'<t:table-cell t:formula="of:=1"/>{number(y)}') for y in (5, 3, 9)]
    saved = {"zeros.xlsx": xlsx(formulas), "blank.xlsx": file.getvalue(), "a.ods": ods(*rows)}
    for name, content in saved.items():
        with pytest.raises(SteadfitError, match="row 2 of column 'x' has never been calculated"):
            read(content, name)


def test_formulas_with_their_values(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 0, 4, 1])
        sheet.write(0, 1, "y")
        for row, value in enumerate([0, 8, 2], 1):
            sheet.write_formula(row, 1, f"=A{row + 1}*2", value=value)
    assert list(read(file.getvalue(), "a.xlsx").frame["y"]) == [0, 8, 2]


def test_parquet_keeps_its_types(read):
    stored = pd.DataFrame(
        {
            "region": ["NA", "EU", None, "#x"],
            "gears": pd.Categorical([3, 5, 3, 4]),
            "zip": ["01", "02", "01", "10"],
            "month": pd.period_range("2020-01", periods=4, freq="12M"),
            "day": [datetime.date(year, 1, 1) for year in range(2020, 2024)],
            "id": pd.array([10**17 + 1, 10**17 + 2, None, 10**17 + 3], "Int64"),
        }
    )
    frame = read(stored.set_index("day").to_parquet(), "a.parquet").frame
    assert frame["region"].dropna().tolist() == ["NA", "EU", "#x"]
    assert frame["gears"].tolist() == list("3534")
    assert frame["zip"].tolist() == stored["zip"].tolist()
    assert frame["month"].tolist() == frame["day"].tolist() == [2020, 2021, 2022, 2023]
    assert frame["id"].nunique() == 3


def test_a_far_cell_in_ods(read):
    far = '<t:table-cell t:number-columns-repeated="16383"/>' + number(7)
    rows = [("", number(value, 2)) for value in (1, 5, 2, 9)]
    table = read(ods(*rows, ('t:number-rows-repeated="1048570"', ""), ("", far)), "a.ods")
    assert list(table.frame["y"]) == [1, 5, 2, 9]


def test_a_file_past_a_limit_is_refused_before_it_fills_the_memory(read, monkeypatch):
    monkeypatch.setattr(grid, "MOST_CELLS", 200_000)
    read("x,y\n1,2\n3,5\n")  # for the imports
    saved = {
        "a.ods": ods(('t:number-rows-repeated="80000"', number(1, 1000))),
        "a.csv.gz": gzip.compress(b"x\n" + b"12\n" * 200_001),
    }
    monkeypatch.setattr(grid, "MOST_BYTES", 1_000_000)
    for name, content in saved.items():
        tracemalloc.start()
        with pytest.raises(SteadfitError, match="200,000 cells"):
            read(content, name)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10e6


def test_a_workbook_is_measured_unpacked(read, monkeypatch):
    content = xlsx([1, 5, 2])
    monkeypatch.setattr(grid, "MOST_BYTES", len(content) + 1)
    with pytest.raises(SteadfitError, match="unpacked"):
        read(content, "a.xlsx")
