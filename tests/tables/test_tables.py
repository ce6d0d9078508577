import contextlib
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit import SteadfitError, read_table
from steadfit._tables import grid

CLEAN = pd.DataFrame(
    {
        "Durée": [1.5, 2.25, 1234.5, -4.0, 5.125, 7.75],
        "côté": ["est", "ouest", "est", 'l\'est, "haut"', "ouest", "est"],
        "n": [10.0, 20, 35, 41, 52, 66],
    }
)
BODY = "1.5,10\n2.5,20\n3.5,35\n4.5,41\n6.5,52\n"


def workbook(frame, engine="openpyxl", title=None):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine=engine) as writer:
        if title:
            pd.DataFrame([title]).to_excel(writer, header=False, index=False)
        frame.to_excel(writer, index=False, startrow=2 if title else 0)
    return file.getvalue()


def old_workbook(frame):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for (row, column), cell in np.ndenumerate(np.vstack([frame.columns, frame])):
        sheet.write(row, column, cell)
    book.save(file)
    return file.getvalue()


SAVED = {
    "comma.csv": lambda frame: frame.to_csv(index=False).encode(),
    "bom.csv": lambda frame: frame.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "european.csv": lambda frame: frame.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "unicode.txt": lambda frame: frame.to_csv(index=False, sep="\t").encode("utf-16"),
    "declared.csv": lambda frame: b"sep=|\n" + frame.to_csv(index=False, sep="|").encode(),
    "packed.csv.gz": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "titled.xlsx": lambda frame: workbook(frame, title="Trial 7"),
    "open.ods": lambda frame: workbook(frame, "odf"),
    "old.xls": old_workbook,
    "columns.parquet": lambda frame: frame.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_one_table(read, name):
    table = read(SAVED[name](CLEAN), name)
    assert table.frame.to_dict("list") == CLEAN.to_dict("list")
    assert table.frame.index[0] == (4 if name == "titled.xlsx" else 2)
    assert any("`encoding`" in note for note in table.notes) == (name == "european.csv")


def test_every_way_of_saving_gives_one_formula(command, trial, tmp_path):
    table, outputs = trial[0].assign(Ozône=trial[1].round(2))[:50], set()
    for name in ("comma.csv", "european.csv", "unicode.txt", "titled.xlsx"):
        (tmp_path / name).write_bytes(SAVED[name](table))
        outputs.add(
            command("fit", tmp_path / name, "--target", " OZÔNE", "--effort", 0.05, "--json")[1]
        )
    (output,) = outputs
    assert json.loads(output)["formula"].startswith("Ozône = ")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"Trial 7\n\nx,y\n{BODY}", "Skipped row 1 above the header."),
        (f"Operator,Kim\nVersion,2\n\nx,y\n{BODY}", "Skipped rows 1 and 2 above the header."),
        (f"x,y\nm/s,(kg)\n{BODY}", "Skipped row 2 as units."),
        (f"x,y\n-,$\n{BODY}", "Skipped row 2 as units."),
        (f"x,y\n{BODY}Total,158\n", "Skipped row 7 as totals."),
        (f"x,y\n{BODY}18.5,158\n", "Skipped row 7 as totals."),
        (f"x,y\n{BODY}\nSource: the lab\n", "Skipped row 8 as a remark."),
        (f"x,y\n,\n{BODY}\n\n", "Skipped row 2 as empty."),
        (f"x,y\n{BODY}x,y\n", "Skipped row 7 as a repeat of the header."),
        ("x,,y\n" + BODY.replace(",", ",,"), "Skipped the empty column B."),
    ],
)
def test_decoration_is_skipped_and_reported(read, text, note):
    table = read(text)
    assert table.frame.to_dict("list") == {
        "x": [1.5, 2.5, 3.5, 4.5, 6.5],
        "y": [10, 20, 35, 41, 52],
    }
    assert note in table.notes


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2,5", "1.000"], [1234.5, 2.5, 1000]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1 234,5", "1'000", "−3"], [1234.5, 1000, -3]),
        (["12%", "0.7 %", "-5%"], [0.12, 0.007, -0.05]),
        (["$1,200.50", "($30)", "-$4"], [1200.5, -30, -4]),
        (["3 kg", "4.5 kg", "6kg"], [3, 4.5, 6]),
        (["NA", "#N/A", "1e3", "-", "#DIV/0!"], [np.nan, np.nan, 1000, np.nan, np.nan]),
        (["1.5", "broken", "2.5", "7"], [1.5, np.nan, 2.5, 7]),
        (["2023-07-02 12:00", "1 Jan 2024", "13/12/2024"], [2023.5, 2024, 2024 + 347 / 366]),
        (["6:30", "1:15 pm", "0:00:36"], [6.5, 13.25, 0.01]),
    ],
)
def test_what_cells_mean(read, cells, values):
    text = "x\ty\n" + "".join(f"{cell}\t{7 * row}\n" for row, cell in enumerate(cells))
    np.testing.assert_allclose(read(text).frame["x"], values, rtol=1e-15)


@pytest.mark.parametrize(
    ("text", "message", "hints", "first"),
    [
        ('x,y\n"1,234",1\n"2,500",2\n', "'1,234' in row 2 .* `decimal", {"decimal": ","}, 1.234),
        ("x;y\n1.234;1\n2.500;2\n", "`decimal", {"decimal": ","}, 1234),
        ("x,y\n01/07/2023,1\n02/07/2023,2\n", "`day_first", {"day_first": False}, 2023 + 6 / 365),
        ("1,2\n3,4\n5,6\n", "no header", {"header_row": 1}, 3),
        ("a,b,c\nx,y,z\n1,2,3\n4,5,6\n7,8,8\n", "`header_row", {"header_row": 2}, 1),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, message, hints, first):
    with pytest.raises(SteadfitError, match=message):
        read(text)
    assert read(text, **hints).frame.iloc[0, 0] == pytest.approx(first)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("x,y\n", "a.csv", "no rows below"),
        (f"x,y\n{BODY}1,2,3\n", "a.csv", "row 7 has 3 cells"),
        (f'x,y\n{BODY}"1,2\n3,4\n', "a.csv", "row 7 has a stray quotation mark"),
        ("x,y\n12%,1\n0.3,2\n15%,3\n", "a.csv", "not in the same unit"),
        ("x,y\n$12,1\n€3,2\n$15,3\n", "a.csv", "not in the same unit"),
        ("x,y\n13/01/2024,1\n01/13/2024,2\n", "a.csv", "puts the day first"),
        (b"\0\1\2\xff\x81", "a.csv", "not text"),
        (f"x,y\n{BODY * 9}1,a\0b\n", "a.csv", "not text"),
        (b"PK\3\4", "a.xlsx", "as a workbook"),
        (b"x,y", "a.csv.gz", "gzip"),
        (b"x,y", "a.parquet", "Parquet"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(SteadfitError, match=message):
        read(content, name)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_ROWS", "MOST_COLUMNS", "MOST_CELLS"])
def test_each_limit_is_enforced(read, monkeypatch, limit):
    monkeypatch.setattr(grid, limit, 1)
    with pytest.raises(SteadfitError, match="the limit of"):
        read(f"x,y\n{BODY}")


def test_names_and_levels_are_tidied(read):
    rows = (
        f"{row},{level},{row % 4},{row % 3},1"
        for row, level in enumerate(["Hill", "hill ", "Hill", "None"] * 4)
    )
    table = read("\n".join([",site,a,a,k", *rows]))
    assert list(table.frame) == ["column A", "site", "a", "a (2)", "k"]
    assert set(table.frame["site"]) == {"Hill", "None"}
    assert table.notes[-2:] == [
        "Column 'column A' looks like an identifier.",
        "Column 'k' is constant.",
    ]


def test_a_sheet_is_chosen_by_name(read):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        CLEAN.to_excel(writer, sheet_name="First", index=False)
        CLEAN[:3].to_excel(writer, sheet_name="Second", index=False)
    assert "`sheet`" in read(file.getvalue(), "a.xlsx").notes[0]
    assert len(read(file.getvalue(), "a.xlsx", sheet="second").frame) == 3
    with pytest.raises(SteadfitError, match="Did you mean 'Second'"):
        read(file.getvalue(), "a.xlsx", sheet="Secnd")


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"x,y\n{BODY}".encode())))
    assert read_table("-").frame.shape == (5, 2)


PIECES = [
    *",,,;\t|\n\n\n\r\"' .-%#(0",
    "1",
    "23",
    "4.5",
    "1,234",
    "x",
    "é",
    "NA",
    "Total",
    "kg",
    "1e999",
    "01/02/2024",
    "sep=",
    "6:30",
]


@settings(max_examples=400)
@given(
    st.binary(max_size=60)
    | st.lists(st.sampled_from(PIECES), max_size=60).map("".join).map(str.encode)
)
def test_any_content_gives_a_table_or_our_own_error(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    with contextlib.suppress(SteadfitError):
        frame = read_table(tmp_path / "table.csv").frame
        assert frame.columns.is_unique
        assert not np.isinf(frame.select_dtypes("number").to_numpy()).any()


def test_what_other_programs_leave_behind(read):
    assert read(f"```csv\nx,y\n{BODY}```\n").frame.shape == (5, 2)
    assert read("x,y\n１２.５,1\n3,2\n").frame["x"].tolist() == [12.5, 3]
    assert read("start date,y\n45292,1\n45658,2\n").frame["start date"].tolist() == [2024, 2025]
    with pytest.raises(SteadfitError, match="NUL"):
        read(f"x,y\n{BODY * 40}1\0,2\n", encoding="utf-8")


def test_a_cover_sheet_is_passed_over(read):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        pd.DataFrame(["Exported today"]).to_excel(writer, header=False, index=False)
        CLEAN.to_excel(writer, sheet_name="Data", index=False)
    assert list(read(file.getvalue(), "a.xlsx").frame) == list(CLEAN)


def test_plain_ascii_needs_no_note(read):
    assert read(f"x,y\n{BODY}").notes == []


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_byte_order_mark(read, encoding):
    assert list(read(CLEAN.to_csv(index=False).encode(encoding)).frame) == list(CLEAN)


def test_a_two_digit_year_does_not_depend_on_today(read):
    assert read("x,y\n1 Jan 68,1\n1 Jan 69,5\n").frame["x"].tolist() == [2068, 1969]
