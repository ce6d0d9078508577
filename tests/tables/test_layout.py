"""Where the table lies in a file, and which of its rows are data."""

import datetime
import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import SteadfitError

BODY = "1.5,10\n2.5,20\n3.5,35\n4.5,41\n6.5,52\n"
PETS = "pet,x,y\nAl,1.5,10\nBea,2.5,20\nCal,3.5,35\nDot,4.5,41\nEve,6.5,52\n"
Y = [10, 20, 35, 41, 52]


def workbook(rows, merges=(), **cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    for address, cell in cells.items():
        book.active[address] = cell
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"{PETS}Max,6.5,52\n", "row 7 as totals"),
        (f"{PETS}Mean,3.7,31.6\nSD,1.92,16.7\nTotal,18.5,158\n", "rows 7, 8 and 9 as totals"),
        (f"{PETS}Total,3.7,158\n", "row 7 as totals"),
        (f"{PETS}Mean,3.7,31.6\nSEM,0.86,7.49\n", "rows 7 and 8 as totals"),
        (PETS.replace("Al", ",-,-\nAl"), "row 2 as units"),
        ("Scale 2\n\ny\n" + "".join(f"{y} kg\n" for y in Y), "row 1 above the header"),
        (f"{PETS},,158\n", "row 7 as totals"),
        (f"{PETS}\nTotal,20,170\n", "row 8 as totals"),
        (f"x,y\n#0.5,99\n{BODY}# checked, twice, by Kim\n", "rows 2 and 8 as commented out"),
        (f"x y\n# 0.5 99\n#0.7 98\n{BODY}".replace(",", " "), "rows 2 and 3 as commented out"),
        (f"# a test\nx y\n# run one\n{BODY}".replace(",", " "), "row 3 as commented out"),
        (f"# by Kim\n# x y\n{BODY}".replace(",", " "), "row 1 above the header"),
        (PETS.replace("Cal", "#Bo,9,99\nCal"), "row 4 as commented out"),
        (
            "Shed\n#,x,y,door,end\n" + "".join(f"{n},{n}.5,{y},,\n" for n, y in enumerate(Y)),
            "row 1",
        ),
        (f"x,y\n{BODY}\nFit\n,1,2\nslope,8,9\n", "ends at the empty row 7"),
        (f"x,y\n{BODY}\nslope,8.7\noffset,-0.6\n", "ends at the empty row 7"),
        (f"x,y\n{BODY}\nlow,high\n1,2\n3,4\n", "ends at the empty row 7"),
        ("x,y\n" + BODY.replace("4.5", "\n4.5"), "row 5 as empty"),
        (f"Mode,ABS\nFrom,1\nTo,7\nStep,1\nGain,2\n\nx,y\n{BODY}", "5 above the header"),
        (f"Mode,ABS\nFrom,1\nTo,7\nStep,1\nGain,2\n{PETS}", "5 above the header"),
    ],
)
def test_what_is_not_data_is_skipped_and_named(read, text, note):
    table = read(text)
    assert table.frame["y"].tolist() == Y
    assert any(note in each for each in table.notes), table.notes


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n5,2\n5,2\n10,4\n20,8\n40,16\n80,32\n",
        "x,y\n" + "".join(f"{2**n},{5 * 2**n + 1}\n" for n in range(14)),
        "x,y\n1,3\n2,6\n3,9\n4,12\n10,30\n",
        f"{PETS}Max,2.2,18\n",
        f"{PETS}Min,2.2,18\nMax,2.7,52\n",
        f"{PETS}Total,2.2,18\n",
        "rank,y\n#1,10\n#2,20\n#3,35\n",
        "x,y\n1,10\n#N/A,20\n3,35\n",
    ],
)
def test_rows_that_only_resemble_totals_or_comments_are_kept(read, text):
    assert len(read(text).frame) == text.count("\n") - 1


def test_a_doubtful_total_is_named(read):
    assert "Kept row 7 as data" in read(f"{PETS}Total,2.2,18\n").notes[0]


@pytest.mark.parametrize(
    ("text", "message", "mended"),
    [
        (f"{PETS}Source A, B,1,2\n", "row 7 has 4 cells", f'{PETS}"Source A, B",1,2\n'),
        ("y\tz\nA\t1\t2\nB\t2\t5\n", "a name for each", "k\ty\tz\nA\t1\t2\nB\t2\t5\n"),
        ("x y\n1 5\n2\n3 9\n4 7\n", "Write NA", "x y\n1 5\n2 NA\n3 9\n4 7\n"),
        ("x my z\n1 5\n2 6\n3 9\n", "quotation marks", 'x "my z"\n1 5\n2 6\n3 9\n'),
    ],
)
def test_the_advice_in_an_error_works(read, text, message, mended):
    with pytest.raises(SteadfitError, match=message):
        read(text)
    assert len(read(mended).frame) == mended.count("\n") - 1


@pytest.mark.parametrize("name", ["length", "arm length"])
@pytest.mark.parametrize("cells", ["15 cm\n18.5 cm\n21 cm", "15\n18,5\n21"])
def test_one_column(read, name, cells):
    assert read(f"{name}\n{cells}\n").frame.to_dict("list") == {name: [15, 18.5, 21]}


def test_one_column_of_names(read):
    assert read("town\nLe Mans\nLa Paz\nOslo\n").frame["town"].iloc[0] == "Le Mans"


def test_merged_cells_in_ods(read):
    file, index = io.BytesIO(), pd.MultiIndex.from_product([["A", "B"], [1, 2]], names=["k", "x"])
    pd.DataFrame({"y": Y[:4]}, index).to_excel(file, engine="odf")
    assert read(file.getvalue(), "a.ods").frame["k"].tolist() == list("AABB")


def test_merged_cells(read):
    rows = [["site", "Before", None, "After", None], [None, "n", "y", "n", "y"]]
    rows += [["A", 1, 2, 3, 4], [None, 2, 5, 1, 6], ["B", 7, 1, 9, 3], [None, 4, 4, 2, 8]]
    table = read(workbook(rows, ["A1:A2", "B1:C1", "D1:E1", "A3:A4", "A5:A6"]), "a.xlsx")
    assert list(table.frame) == ["site", "Before n", "Before y", "After n", "After y"]
    assert table.frame["site"].tolist() == list("AABB")
    assert any("A3:A4" in note for note in table.notes)


def test_durations_under_a_second(read):
    times = [datetime.timedelta(milliseconds=each) for each in (250, 400, 1500)]
    saved = {
        "a.xlsx": workbook([["t", "y"], *zip(times, Y, strict=False)]),
        "a.parquet": pd.DataFrame({"t": times, "y": Y[:3]}).to_parquet(),
    }
    for name, content in saved.items():
        np.testing.assert_allclose(read(content, name).frame["t"] * 3600, [0.25, 0.4, 1.5])


@pytest.mark.parametrize(("address", "row"), [("AV900000", 900_000), ("XFD1048576", 1_048_576)])
@pytest.mark.parametrize("stray", ["x", 7])
def test_a_stray_cell_costs_little(read, address, row, stray):
    content = workbook([["x", "y"], *enumerate(Y)], **{address: stray})
    tracemalloc.start()
    table = read(content, "a.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.frame["y"].tolist() == Y
    assert f"Skipped row {row} as a remark." in table.notes
    assert peak < 50e6
