"""What the commands write, and what they leave alone."""

import csv
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import FormulaRegressor, SteadfitError, load
from steadfit._service import outputs

MODELS = Path(__file__).parents[1] / "models"
FILES = ["formula.xlsx", "model.json", "report.html"]
_rng = np.random.default_rng(3)
TABLE = pd.DataFrame({"dose": _rng.uniform(1, 9, 40).round(5), "who": np.arange(40) // 4})
TABLE["y"] = (3 + 2 * TABLE.dose + _rng.normal(0, 0.3, 40)).round(5)
TABLE["who"] = "Person" + TABLE.who.astype(str)


@pytest.fixture
def fit(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)
    return lambda *flags: command(
        "fit", "table.csv", "--target", "y", "--form", "a + b * dose", "--out", "out", *flags
    )


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode()


def test_no_row_and_no_name_of_a_group_leaves_unasked(fit, tmp_path):
    TABLE.assign(y=TABLE.y.where(TABLE.index != 7, 987.654)).to_csv("table.csv", index=False)
    assert fit("--group", "who")[0] == 0
    out = tmp_path / "out"
    passed_on = unpacked(out / "formula.xlsx") + (out / "model.json").read_text("utf-8")
    inner = np.r_[np.sort(TABLE.dose)[2:-2], np.sort(TABLE.y)[2:-2], 987.654]  # ranges are kept
    assert [value for value in inner if str(value) in passed_on] == []
    report = (out / "report.html").read_text("utf-8")
    assert "Person" not in passed_on + report
    assert "show the training rows" in report

    assert fit("--with-rows")[0] == 0
    assert str(TABLE.dose[20]) in unpacked(out / "formula.xlsx")
    with pytest.raises(SteadfitError, match="no training rows"):
        load(out / "model.json").workbook(out / "other.xlsx", rows=True)


@pytest.mark.parametrize("name", FILES)
def test_out_refuses_a_file_of_the_users_before_it_fits(name, fit, tmp_path):
    (mine := tmp_path / "out" / name).parent.mkdir()
    mine.write_text('{"notes": "on steadfit model files"}')
    status, printed, errors = fit()
    assert (status, printed, list(mine.parent.iterdir())) == (2, "", [mine])
    assert name in errors
    assert "--force" in errors
    assert fit("--force")[0] == 0
    assert fit()[0] == 0


def test_a_workbook_that_the_user_has_saved_is_theirs(fit, command):
    fit()
    predict = "predict", "out/model.json", "table.csv", "--out"
    for name in ("new.xlsx", "new.csv") * 2:
        assert command(*predict, name)[0] == 0
    for name in ("new.xlsx", "out/formula.xlsx"):
        book = openpyxl.load_workbook(name)
        book.active["Z1"] = "my remark"
        book.save(name)
    assert fit()[0] == command(*predict, "new.xlsx")[0] == 2
    assert command("export", "out/model.json", "--format", "excel", "--out", "new.xlsx")[0] == 2
    assert openpyxl.load_workbook("new.xlsx").active["Z1"].value == "my remark"
    assert command(*predict, "new.xlsx", "--force")[0] == 0
    TABLE.to_excel("pandas.xlsx", sheet_name="Predictions", engine="xlsxwriter")
    assert command(*predict, "pandas.xlsx")[0] == 2


def test_a_further_table_is_known_by_its_header(fit, tmp_path, monkeypatch):
    frame = pd.DataFrame({"group": ["=A1", "濃度"], "estimate": [1.5, np.nan]})
    more = outputs.table_file("more.csv", "group,estimate", lambda _: frame, lambda _: True)
    monkeypatch.setattr(outputs, "RESULT_FILES", (*outputs.RESULT_FILES, more))
    assert fit()[0] == fit()[0] == 0
    written = tmp_path / "out" / "more.csv"
    assert written.read_text("utf-8") == "\ufeffgroup,estimate\n'=A1,1.5\n濃度,\n"
    written.write_text("group,age\n")
    assert fit()[0] == 2


def test_the_model_is_saved_though_a_figure_fails(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: 1 / 0)
    status, _, errors = fit()
    assert status == 2
    assert "could not write report.html" in errors
    assert load(tmp_path / "out" / "model.json").formula_.columns == ["dose"]


def test_an_infinite_odds_ratio_is_saved(command, tmp_path):
    dose = np.linspace(1e-6, 9e-6, 40)
    died = np.where(dose + _rng.normal(0, 2e-6, 40) > 5e-6, "yes", "no")
    pd.DataFrame({"dose": dose, "died": died}).to_csv(table := tmp_path / "t.csv", index=False)
    out = tmp_path / "out"
    assert command("fit", table, "--target", "died", "--form", "a+b*dose", "--out", out)[0] == 0
    assert sorted(path.name for path in out.iterdir()) == FILES
    assert "∞" in unpacked(out / "formula.xlsx")


def test_predict_replaces_its_own_columns_and_keeps_the_users(fit, command):
    fit()
    TABLE.assign(note="mine").to_csv("new.csv", index=False)
    command("predict", "out/model.json", "new.csv", "--out", "once.csv")
    once = pd.read_csv("once.csv")
    assert list(once) == [*TABLE, "note", "prediction", "low", "high", "note 2"]
    once.assign(prediction=-1).to_csv("stale.csv", index=False)
    command("predict", "out/model.json", "stale.csv", "--out", "twice.csv")
    pd.testing.assert_frame_equal(pd.read_csv("twice.csv"), once)


def test_a_negative_exposure_has_no_count(command, tmp_path):
    X = pd.DataFrame({"x": np.linspace(0, 2, 40), "years": 2.0})
    model = FormulaRegressor(form="a + b * x", family="poisson", exposure="years", random_state=0)
    model.fit(X, _rng.poisson(2 * np.exp(X.x))).save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("x,years\n1,-2\n1,2\n")
    printed = command("predict", tmp_path / "model.json", tmp_path / "new.csv")[1]
    bad, good = csv.DictReader(io.StringIO(printed))
    assert (bad["prediction"], bad["low"], bad["high"]) == ("", "", "")
    assert "years is negative" in bad["note"]
    assert float(good["prediction"]) > 0


@pytest.mark.parametrize("model", sorted(MODELS.glob("v*.json")), ids=lambda path: path.stem)
def test_export_replaces_its_own_files(command, model, tmp_path):
    ways = [[kind] for kind in ("text", "latex", "python", "sql", "form")]
    ways += [["text", "--bare"], ["sql", "--features"], ["sql", "--dialect", "postgres"], ["text"]]
    for way in ways:
        errors = command("export", model, "--format", *way, "--out", tmp_path / "formula")[2]
        assert "--force" not in errors


@pytest.mark.parametrize(
    "text",
    [
        "dose,y\n1e0,2\n",
        "dose,y\n",
        "SELECT 2e0 * dose FROM trial\n",
        "rate = 3\nprint(rate)\n",
        "Remember the controls\n",
        (MODELS / "v2-form.json").read_text("utf-8"),
    ],
    ids=range(6),
)
def test_export_keeps_a_file_of_the_users(command, text, tmp_path):
    (mine := tmp_path / "mine").write_text(text, "utf-8")
    export = "export", MODELS / "v1-formula.json", "--format", "sql", "--out", mine
    assert command(*export)[0] == 2
    assert mine.read_text("utf-8") == text
    assert command(*export, "--force")[0] == 0


def test_a_report_that_the_user_has_edited_is_theirs(fit, tmp_path):
    fit()
    report = tmp_path / "out" / "report.html"
    report.write_bytes(edited := report.read_bytes().replace(b"</body>", b"<p>Mine</p></body>"))
    assert (fit()[0], report.read_bytes()) == (2, edited)


def test_the_report_quotes_no_cell(command, tmp_path):
    table = TABLE.astype({"dose": object})
    table.loc[3, "dose"] = "withdrew, pregnant"
    table.assign(y=range(len(table))).to_csv(path := tmp_path / "t.csv", index=False)
    errors = command("fit", path, "--target", "y", "--form", "a + b*dose", "--out", tmp_path)[2]
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "pregnant" in errors
    assert "pregnant" not in report
    assert "as blank in row 5" in report
