"""A table that is too long to hold must be read, and predicted, as a short one is."""

import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steadfit import SteadfitError
from steadfit._service import predicting
from steadfit._tables import counting, delimited, rows

MODELS = Path(__file__).parents[1] / "models"
# How most cells of a column are written, and the odd ones that may come far down.
STYLES = {
    "{:.2f}": ["NA", "", "oops", "<2", "12.5*", "1,5", "#DIV/0!", "3 kg"],
    "{:.3f}": ["1.5", "1,5", "950", "1.234.567"],
    "{:.0f},250": ["1,5", "1.5", "-"],
    "{:.1f}%": ["0", "12", "n/a", ">99%"],
    "{:.1f} kg": ["3 g", "4"],
    "3/4/2{:03.0f}": ["13/4/2020", "4/13/2020", "31/2/2020", "never"],
    "2{:03.0f}-01-02": ["2020-01-02T10:00+02:00", "2020-03", "10:30"],
    "{:.0f}:30": ["1:00:00", "late"],
    "site {:.0f}": ["Site 7", "NA", "12"],
}
ENDINGS = [
    "",
    "",
    "Total;;\n",
    "\nSource: a; b; c; d\n",
    "# 1;2;3\n",
    "a;b;c\n",
    "1\n",
    "1;2;3;é\n",
]


def messy_table(rng, count=100):
    columns = []
    for style in rng.choice(list(STYLES), 3):
        cells = [style.format(x) for x in rng.uniform(1, 999, count)]
        for odd in rng.choice(STYLES[style], rng.integers(3)):
            for place in rng.integers(count // 2, count, rng.choice([1, 1, 5, 60])):
                cells[place] = odd
        columns.append(cells)
    lines = [";".join(row) + "\n" for row in zip(*columns, strict=True)]
    lines.insert(rng.integers(count // 2, count), rng.choice(ENDINGS))
    return "".join(["a;b;c\n", *lines, rng.choice(ENDINGS)])


def shrink_everything(monkeypatch):
    monkeypatch.setattr(rows, "_BLOCK", 7)
    monkeypatch.setattr(rows, "_EMPTY", ("",) * 7)
    monkeypatch.setattr(rows, "_MOST_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(counting, "_MOST_DISTINCT", 20)
    monkeypatch.setattr(delimited, "_PART", 100)
    monkeypatch.setattr(predicting, "_BATCH", 11)


def outcome(read, content):
    try:
        table = read(content, decimal=".", day_first=True)
    except SteadfitError as error:
        return str(error)
    return table.frame.to_csv(), table.frame.attrs, table.notes


def test_odd_cells_far_down_count_as_in_a_short_table(read, monkeypatch):
    rng = np.random.default_rng(0)
    tables = [messy_table(rng) for _ in range(25)]
    whole = [outcome(read, table) for table in tables]
    assert 5 < sum(isinstance(each, str) for each in whole) < 20
    shrink_everything(monkeypatch)
    assert [outcome(read, table) for table in tables] == whole


def test_a_late_letter_settles_the_encoding(read, monkeypatch):
    shrink_everything(monkeypatch)
    text = "x,site\n" + "1,hill\n2,town\n" * 100 + "3,Orléans\n"
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert read(text.encode(encoding)).frame["site"].iloc[-1] == "Orléans"


@pytest.fixture
def new_rows(tmp_path, monkeypatch):
    shutil.copy(MODELS / "v1-formula.json", tmp_path / "saved.json")
    monkeypatch.chdir(tmp_path)

    def write(count):
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.uniform(40, 100, (count, 3)), columns=["Temp", "Wind", "Solar"])
        table = table.assign(Site="hill").astype(object)
        table.loc[count - 9, "Temp"], table.loc[count - 5, "Site"] = "oops", "Orléans"
        table.loc[count - 20, "Temp"] = "# left out"
        table.to_csv("new.csv", index=False)

    return write


def test_batches_do_not_show_in_the_predictions(command, new_rows, monkeypatch):
    new_rows(100)
    whole = command("predict", "saved.json", "new.csv")
    assert "'oops' in Temp" in whole[1]
    assert "Not a row of data" in whole[1]
    shrink_everything(monkeypatch)
    assert command("predict", "saved.json", "new.csv") == whole


def test_predicting_takes_a_few_numbers_for_each_row(command, new_rows, monkeypatch):
    monkeypatch.setattr(rows, "_MOST_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(counting, "_MOST_DISTINCT", 20)
    monkeypatch.setattr("steadfit._tables.column_reader._REMEMBERED", 20)
    monkeypatch.setattr(delimited, "_PART", 1000)
    monkeypatch.setattr(predicting, "_BATCH", 500)
    peaks = []
    for count in (30, 2000, 8000):  # the first is for the imports
        new_rows(count)
        if count > 30:
            tracemalloc.start()
        assert command("predict", "saved.json", "new.csv", "--out", "out.csv")[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 6000 < 150  # bytes; a row of strings alone takes over 300


@pytest.mark.parametrize("out", [[], ["--out", "old.csv"]])
def test_a_failure_half_way_writes_nothing(command, new_rows, monkeypatch, out):
    def fail_late(sheet, numbers, unfamiliar):
        if numbers[0] > 50:
            raise SteadfitError("It broke.")
        return [""] * len(numbers)

    new_rows(100)
    Path("old.csv").write_text("earlier")
    shrink_everything(monkeypatch)
    monkeypatch.setattr(predicting, "_notes", fail_late)
    status, printed, errors = command("predict", "saved.json", "new.csv", *out)
    assert (status, printed, "It broke." in errors) == (2, "", True)
    assert Path("old.csv").read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {"saved.json", "new.csv", "old.csv"}
