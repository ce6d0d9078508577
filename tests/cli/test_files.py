import base64
import os
import re
import shutil
import stat
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import FormulaRegressor, load
from steadfit._files import made_folder, write_together, write_whole

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
ROWS = pd.DataFrame(
    {
        "Temp": [70.5, 81, 90],
        "Wind": [4, 9, 12],
        "Solar": [100, 200, 300],
        "Site": "hill",
        "code": ["007", "12", "13"],
        "sold": ["1.234", "12", "2.345"],
        "=remark": ["=1+1", "<r>a & b</r>", "https://example.org"],
    }
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "models" / "v1-formula.json", tmp_path / "saved.json")
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("new.csv", index=False)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("out", [".", "absent/.."])
@pytest.mark.parametrize("inputs", [["formula.xlsx"], ["new.csv", "--source", "formula.xlsx"]])
def test_fit_does_not_overwrite_an_input(command, inputs, out):
    ROWS.to_excel("formula.xlsx", index=False)
    before = files()
    status, output, errors = command("fit", *inputs, "--target", "Temp", "--out", out)
    assert (status, output, files()) == (2, "", before)
    assert "would overwrite the input formula.xlsx" in errors


def test_nor_does_predict_overwrite_standard_input(command, monkeypatch):
    with Path("new.csv").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        assert "would overwrite" in command("predict", "saved.json", "-", "--out", "new.csv")[2]


@pytest.mark.parametrize("locked", "abc")
def test_files_are_written_all_or_none(locked, monkeypatch):
    Path("a").write_text("old a")
    Path("c").write_text("old c")
    before, replace = files(), Path.replace

    def refuse(draft, destination):
        if destination.name == locked:
            raise PermissionError(13, "In use")
        return replace(draft, destination)

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(OSError, match=f"In use: '{locked}'"), made_folder(Path("new/er")):
        write_together({Path(name): "new" for name in ("a", "b", "new/er/d", "c")})
    assert files() == before


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_permissions_and_its_links(mode):
    Path("new.csv").chmod(mode)
    Path("link").symlink_to("new.csv")
    write_whole("link", "text")
    assert stat.S_IMODE(Path("new.csv").stat().st_mode) == mode
    assert Path("new.csv").read_text() == "text"


@posix_only
def test_a_pipe_stays_a_pipe(command):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert command("export", "saved.json", "--out", "pipe")[0] == 0
        assert reader.read() == f"{load('saved.json').formula_}\n"
    assert Path("pipe").is_fifo()


def test_predict_writes_a_workbook_in_which_text_stays_text(command):
    assert command("predict", "saved.json", "new.csv", "--out", "p.XLSX")[0] == 0
    columns = {top.value: rest for top, *rest in openpyxl.load_workbook("p.XLSX").active.columns}
    assert list(columns) == [*ROWS, "prediction", "low", "high", "note"]
    assert {name: [cell.value for cell in columns[name]] for name in ROWS} == ROWS.to_dict("list")
    assert {cell.data_type for cell in columns["=remark"]} == {"s"}
    expected = load("saved.json").formula_.predict(ROWS)
    assert [cell.value for cell in columns["prediction"]] == pytest.approx(expected, rel=1e-14)


def test_predict_writes_tabs(command):
    command("predict", "saved.json", "new.csv", "--out", "p.tsv")
    assert Path("p.tsv").read_text().startswith("Temp\tWind\t")


@pytest.mark.parametrize("name", ["p.ods", "p.parquet", "p.xls", "p.csv.gz"])
@pytest.mark.parametrize("start", [["predict", "saved.json", "new.csv"], ["export", "saved.json"]])
def test_a_format_that_cannot_be_written_is_refused(command, start, name):
    status, _, errors = command(*start, "--out", name)
    assert (status, Path(name).exists()) == (2, False)
    assert f"cannot write {Path(name).suffix}" in errors


def test_control_characters_in_names_leave_the_plots_whole():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a\x01$\\x$": rng.random(40), "k\x0b": ["p\x1b", "q\uffff"] * 20})
    y = (3 * X.iloc[:, 0] + np.arange(40) % 2 + rng.normal(0, 0.2, 40)).rename("y\x08")
    FormulaRegressor(effort=0.05, random_state=0).fit(X, y).report("page.html")
    images = re.findall(r"svg\+xml;base64,([^\"]+)", Path("page.html").read_text("utf-8"))
    words = {x for each in images for x in ElementTree.XML(base64.b64decode(each)).itertext()}
    assert {r"a\x01$\x$", r"k\x0b", r"p\x1b", r"y\x08"} <= words
