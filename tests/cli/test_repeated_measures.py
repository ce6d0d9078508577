"""Random constants and plates, from a file to the printout and the files of --out."""

import json

import openpyxl
import pandas as pd
import pytest

from tests import programs
from tests.fitting.test_plates import plate
from tests.fitting.test_random_constants import DECAYS, NAMES, NOISE, X, decays


def test_random_constants_reach_every_output_and_no_subject_is_named_but_in_its_table(
    command, tmp_path
):
    table, out = tmp_path / "trial.csv", tmp_path / "out"
    X.assign(patient=NAMES, y=DECAYS + 0.5 * NOISE).to_csv(table, index=False)
    random = ("--random", "initial", "--random", "rate=log")
    status, text, _ = command(
        "fit", table, "--target", "y", "--form", "exponential(t)", *random, "--out", out
    )
    assert status == 0
    assert "Deviation between 12 groups" in text
    pd.testing.assert_frame_equal(pd.read_csv(out / "subjects.csv"), decays().subjects_, rtol=1e-3)
    report = (out / "report.html").read_text("utf-8")
    assert "rate (log-normally)" in report
    assert "Thin lines are single groups" in report
    assert NAMES[0] not in report + (out / "model.json").read_text("utf-8")
    rows = list(openpyxl.load_workbook(out / "formula.xlsx")["Random"].values)
    assert rows[2] == ("rate", "log", pytest.approx(decays().random_["deviation"][1], rel=1e-3))


def test_the_figure_has_each_subjects_curve_beside_the_populations():
    lines = decays().plot("curve").axes[0].lines
    starts = [each.get_ydata()[0] for each in lines if each.get_linestyle() == "-"]
    own = decays().subjects_.query("name == 'initial'")["estimate"]
    assert starts == pytest.approx([*own, decays().constants_["estimate"][0]], rel=1e-3)


@pytest.fixture
def fit_plate(command, tmp_path):
    table = plate()[0]
    table.assign(well="<b>" + table["well"].astype(str)).to_csv(tmp_path / "p.csv", index=False)
    flags = "--target", "y", "--form", "log_logistic(dose)", "--by", "well"
    return lambda *more: command("fit", tmp_path / "p.csv", *flags, *more)[1]


def test_a_plate_is_printed_as_a_summary_and_written_whole(fit_plate, tmp_path):
    text = fit_plate("--out", tmp_path / "out")
    assert "20 curves, one for each well" in text
    assert '1 level marked "flat"' in text
    assert len(text.splitlines()) < 40
    levels = pd.read_csv(tmp_path / "out" / "levels.csv")
    assert list(levels["note"].dropna()) == ["flat", "too few rows", "incomplete"]
    assert len(json.loads(fit_plate("--json"))["levels"]) == len(levels) == 20
    assert openpyxl.load_workbook(tmp_path / "out" / "formula.xlsx")["Levels"].max_row == 21


def test_the_report_lists_doubtful_curves_first_and_sorts_by_a_constant(fit_plate, tmp_path):
    fit_plate("--out", tmp_path / "out")
    with programs.chromium() as browser:
        browser.get((tmp_path / "out" / "report.html").as_uri())

        def names():
            cells = browser.find_elements("css selector", "#levels td:first-child")
            return [cell.get_attribute("textContent") for cell in cells]

        assert names()[:4] == ["<b>3", "<b>4", "<b>5", "<b>0"]
        assert len(browser.find_elements("css selector", "#levels svg")) == 20
        browser.find_element("xpath", "//*[@id='levels']//button[.='midpoint']").click()
        levels = pd.read_csv(tmp_path / "out" / "levels.csv")
        assert names() == list(levels.sort_values("midpoint")["level"])
