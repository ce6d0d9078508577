"""The app in a real browser, with real keys, clicks and uploads. One server serves the module."""

import io
import re
import signal
from contextlib import contextmanager

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from selenium.webdriver import ActionChains, Keys

import steadfit
from tests import programs
from tests.app.conftest import line, running_app
from tests.app.user import User

CONTROLS = """
const all = "a[href], button, input, select, textarea, summary, [tabindex]";
return [...document.querySelectorAll(all)].filter(each => each.checkVisibility()).length
"""
UNLABELLED = """
return [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
  .filter(each => !each.labels.length && !each.ariaLabel).length
"""
DOSES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    with programs.chromium() as browser, running_app(folder("projects")) as (process, address):
        yield User(browser, address, folder("downloads"))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        is_table = isinstance(content, pd.DataFrame)
        (tmp_path / name).write_bytes(content.to_csv(index=False).encode() if is_table else content)
        return tmp_path / name

    return save


@contextmanager
def second_tab(user):
    first = user.browser.current_window_handle
    user.browser.switch_to.new_window("tab")
    user.resize(1440, 900)
    yield
    user.browser.close()
    user.browser.switch_to.window(first)
    user.settle()


def noise(count, size=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, count)


def two_compounds():
    columns = {"dose": DOSES}
    for name, midpoint in (("Aspirin", 0.3), ("Ibuprofen", 1.5)):
        for replicate in (1, 2, 3):
            curve = 5 + 95 / (1 + DOSES / midpoint)
            columns[f"{name} {replicate}"] = (curve + noise(8, 3, len(columns))).round(1)
    return pd.DataFrame(columns)


def estimate(user, constant):
    return float(user.text(f"#constant-{constant} td").split()[0].replace("−", "-"))


def test_from_pasted_replicates_to_a_figure_and_a_test_in_twelve_clicks(user):
    user.copy(two_compounds().to_csv(sep="\t", index=False))
    user.clicks = 0
    user.paste()
    assert user.run(CONTROLS) < 12
    assert b">Ibuprofen<" in user.figure()
    user.click("Pick a curve", "log logistic")
    assert re.search(r"midpoint differs by condition: 1\.\d+ for Ibuprofen", user.text("#tests"))
    assert re.search(r"Difference.*Ratio.*\nmidpoint Aspirin Ibuprofen", user.text(), re.DOTALL)
    assert user.download("SVG").read_bytes() == user.figure()
    assert user.clicks == 3

    assert not re.search("otherwise|blank", user.text("#formula"))
    assert not user.has("#ladder")
    user.choose("#by", "(one for all rows)")
    assert 0.3 < estimate(user, "midpoint") < 1.5


def test_a_curve_is_found_by_its_use(user, tmp_path):
    (tmp_path / "t.csv").write_text("dose,signal\n1,2\n2,5\n3,6\n4,9\n")
    user.open(tmp_path / "t.csv")
    user.click("Pick a curve")
    for words, curve in [("dose response", "4PL"), ("half-life", "one-phase decay")]:
        user.type("[data-filter]", words)
        assert curve in user.text("#curves")
        assert "Gaussian" not in user.text("#curves")
        assert not user.text("#no-curve")
    user.type("[data-filter]", "cubic")
    assert "Type a form" in user.text("#no-curve")


def test_a_point_is_found_left_out_and_put_back(user, saved):
    table = two_compounds()
    table.loc[3, "Ibuprofen 2"] = 72.5
    user.open(saved("compounds.csv", table))
    user.click("Pick a curve", "log logistic")
    assert b">residual<" in (whole := user.figure())
    user.point_at("5 (Ibuprofen 2)")
    assert user.text("#tip") == "Row 5 (Ibuprofen 2)"
    user.click_there()
    user.click("Table")
    assert user.text("#cells td.out") == "72.5"
    user.click(".cross")
    assert user.figure() == whole
    user.click("[aria-label='Use row 9']")
    assert len(user.browser.find_elements("css selector", ".cross")) == 6
    user.click("Undo")
    user.find("#canvas").send_keys(Keys.ARROW_RIGHT, Keys.ENTER)
    user.settle()
    assert "Put row 2 " in user.find(".cross").accessible_name


def test_solving_and_comparing_fits(user):
    user.visit()
    user.click("Compare curves", waits=False)
    user.arrive()
    user.click("Ask", "Read back")
    user.type("[name=equals]", "50,5")
    user.type("[name=equals]", "117")
    assert re.search(r"mutant 50.5 0\.\d+.*\nwild 50.5 1\.\d+", user.text("#answer-1"))
    assert "inf" not in user.text("#answer-2")
    user.click("+ Another fit", "Result", "[name=shared][value=top]", "Compare")
    compared = user.text("#fits")
    assert "Constants that levels share – top" in compared
    first, second = map(float, re.search(r"BIC (\S+) (\S+)", compared).groups())
    assert first < second - 10


def test_a_figure_and_constants_for_a_paper_also_on_a_phone(user, saved):
    x, y = "Concentration_of_<b>the</b>_drug_µM", "Viability of the cells relative to control (%)"
    names = ["Compound from batch AZ-1001", "Compound from batch AZ-1002"]
    dose = np.tile(2.0 ** np.arange(6), 4)
    table = pd.DataFrame({"Compound": np.repeat(names, 12), x: dose})
    table[y] = (100 * dose / (np.repeat([2, 6], 12) + dose) + noise(24)).round(1)
    user.open(saved("long.csv", table))
    user.click("Pick a curve", "saturation", "Figure")
    logarithmic = user.figure()
    user.choose("[name='curve:x_scale']", "Linear")
    assert user.figure() != logarithmic
    user.type("[name='curve:width']", "89")
    user.type("[name='curve:x_title']", "Dose (µM)")
    svg = user.download("SVG").read_text("utf-8")
    words = " ".join(re.findall(r">([^<]+)</text>", svg))
    assert all(each in words for each in (y, "Dose (µM)", *names))
    assert float(re.search(r'width="([\d.]+)pt"', svg)[1]) == pytest.approx(89 / 25.4 * 72)

    user.click("Take away", "[data-copy=printed]")
    assert re.search(rf"top\t{names[0]}\t\d+\.\d\d?\t", user.clipboard())
    assert "x_title='Dose (µM)', x_scale='linear', width=89.0" in user.text("#script")
    cells = [row[0] for row in openpyxl.load_workbook(user.download("Excel")).active.values]
    assert "top ×" in cells[0]
    assert cells[-1].startswith("Fitted to 24 rows")

    user.resize(375, 700)
    for place in (
        "Result",
        "Table",
        "Ask",
        "Figure",
        "Take away",
        "More choices",
        "#project summary",
    ):
        user.click(place)
        assert user.run("return document.documentElement.scrollWidth") <= 375, place
        assert user.run(UNLABELLED) == 0
        assert not user.has("b")
    user.resize(1440, 900)


def test_a_wrong_file_or_a_reload_loses_nothing(user, saved):
    table = pd.read_csv(io.BytesIO(line())).assign(w=1.0 + np.arange(30) % 2, site=[*"pqr"] * 10)
    user.open(saved("sites.csv", table[["site", "w", "x", "y"]]))
    user.click("Pick a curve", "line", "#project summary")
    Figure().savefig(image := io.BytesIO(), format="png")
    user.upload("[data-file=open]", saved("photo.png", image.getvalue()))
    assert "Cannot read photo.png" in user.text("#refusal")
    assert estimate(user, "slope") == pytest.approx(2, abs=0.1)

    user.click("#project summary", "More choices", "The rows")
    user.choose("#by", "site", waits=False)
    user.choose("[name=weight]", "w", waits=False)
    user.click("[name=keep-all]", waits=False)
    user.browser.refresh()
    user.settle()
    assert [user.find(x).get_attribute("value") for x in ("#by", "[name=weight]")] == ["site", "w"]
    assert user.find("[name=keep-all]").is_selected()
    user.click("Curve: line", "[value=exponential]")
    assert user.find("#x").get_attribute("value") == "x"


def test_tabs_do_not_cross(user, saved):
    def predict(value):
        user.click("Ask")
        user.upload("[data-file='predict table']", saved("new.csv", f"x,id\n{value},a\n".encode()))

    user.open(saved("gentle.csv", line(slope=2)))
    with second_tab(user):
        user.open(saved("steep.csv", line(slope=7)))
    user.click("Pick a curve", "line")
    assert estimate(user, "slope") == pytest.approx(2, abs=0.1)
    predict(10)
    address = user.browser.current_url
    with second_tab(user):
        user.visit(address)
        predict(20)
    download = user.download("#answer-1 [data-download*=csv]")
    assert pd.read_csv(download).prediction[0] == pytest.approx(25, abs=1)
    user.visit()
    user.browser.back()
    assert user.until(lambda: user.has("#answer-1"))


def test_messages_stand_beside_their_controls_and_the_keyboard_is_enough(user, saved):
    user.open(saved("line.csv", line()))
    while user.browser.switch_to.active_element.text != "Type a form":
        ActionChains(user.browser).send_keys(Keys.TAB).perform()
    ActionChains(user.browser).send_keys(Keys.ENTER, Keys.TAB, "a + k * x", Keys.ENTER).perform()
    user.settle()
    assert user.browser.switch_to.active_element == user.find("#form")
    for text in ("k>0", "3, 5"):
        user.type("[name='constant:k']", text)
        assert f"needs a number, not '{text}'" in user.text("#option-constants .fault")
    user.type("[name='constant:k']", "0..1.5")
    assert estimate(user, "k") == 1.5
    user.click("#toggle-target summary", "[name=target][value=y]")
    assert user.text("#option-target .fault") == "Choose the column to predict."


def test_a_doubtful_file_shows_its_cells_and_a_forecast_needs_no_table(user, saved):
    months = pd.date_range("2021-01-01", periods=24, freq="MS").strftime("%d/%m/%Y")
    level = [f"{each:.1f}" for each in np.arange(24) + noise(24, 0.3)]
    table = pd.DataFrame({"id": range(101, 125), "month": months, "level": ["<0.5", *level[1:]]})
    user.open(saved("months.csv", table))
    assert "'01/02/2021'" in user.text(".fault")
    assert "--" not in user.text()
    user.click("1 February", "Table")
    heading, first, *_ = user.text("#cells").split("\n2\n")
    assert "left out, as it looks like an identifier" in heading
    assert "numbers, 1 limit" in heading
    assert first.startswith("101 01/01/2021 <0.5")

    user.open(saved("months.csv", table.assign(level=level)))
    user.click("1 February", "More choices", "The rows")
    user.choose("[name=time]", "month")
    user.click("Pick a curve", "line", "Ask", "#ask-forecast button")
    forecast = pd.read_csv(user.download("CSV"))
    assert forecast.month.tolist() == [f"2023-{month:02}-01" for month in range(1, 13)]
    assert forecast.level.tolist() == pytest.approx(np.arange(24, 36), abs=1)
    assert (forecast.low < forecast.level).all()

    user.click("Take away")
    user.open(saved("model.json", user.download("Model").read_bytes()))
    user.upload("[data-file=table]", saved("other.csv", table.assign(level=level)[:10]))
    assert "does not look like the table" in user.text("#beside")
    user.click("Take away")
    assert "from 10 rows" not in user.download("Report").read_text("utf-8")
    user.upload("[data-file=table]", saved("own.csv", table.assign(level=level)))
    user.click("Result")
    assert "opened beside the saved model" in user.text("#beside")


def test_yes_or_no_gives_the_chance_of_a_named_class(user, saved):
    dose = np.repeat([1.0, 2, 3, 4], 10)
    died = np.where(np.tile(np.arange(10), 4) < 2 * dose, "yes", "no")
    user.open(saved("deaths.csv", pd.DataFrame({"dose": dose, "died": died})))
    user.click("Pick a curve", "line", "Ask")
    user.type("#ask-predict [name='at:dose']", "4")
    assert re.search(r'chance that died is "yes"\n4 0\.\d{1,3}$', user.text("#answer-1 table"))
    assert "observed shares" in user.text("#figure figcaption")


def test_a_search_uses_a_related_table_and_the_chosen_size_holds_everywhere(user, saved):
    def table(rows, seed):
        a, b = np.random.default_rng(seed).uniform(0, 10, (2, rows)).round(1)
        return pd.DataFrame({"a": a, "b": b, "y": (3 * a + b + noise(rows, 0.3, seed)).round(2)})

    user.open(saved("small.csv", table(30, 1)))
    user.click("More choices", "A related table", "The search")
    user.upload("[data-file=source]", saved("large.csv", table(80, 2)))
    user.type("[name=effort]", "0.05")
    user.click("Find a formula")
    assert user.text("#transfer").startswith("The source")
    assert "b" in user.text("#formula")
    assert "How far the mean prediction moves" in user.text()

    user.click("Take away")
    report = saved("report.html", user.download("Report").read_bytes())

    user.click("Result", "#ladder [value='0']", "Ask", "#ask-predict button")
    user.browser.back()
    user.settle()
    user.click("Take away", "As a spreadsheet")
    assert re.fullmatch(r"y = [\d.]+", " ".join(user.text("#formula table").split()))
    assert "--terms 0" in user.text("#command")
    assert "with_terms(0)" in user.text("#script")
    assert re.fullmatch(r"=[\d.]+", user.text("#formula-spreadsheet"))
    assert steadfit.load(user.download("Model")).formula_.columns == []

    user.visit(report.as_uri())
    assert "A fold agrees if" in user.browser.page_source
    assert user.text("#calculator").split() == ["a", "b"]
    user.click("Spreadsheet")
    assert "B2" in user.text("[data-terms][open]")
    longer = user.text("#prediction")
    user.click("0 terms")
    assert user.until(lambda: user.text("#prediction") != longer)
    assert not user.text("#calculator")


def test_a_project_outlives_a_killed_server_and_can_be_sent_and_deleted(user, saved, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with running_app(tmp_path / "projects", TMPDIR=str(scratch)) as (process, address):
        first = User(user.browser, address, user.folder)
        first.open(saved("trial.csv", line()))
        first.click("Pick a curve", "line", "Table", "[aria-label='Use row 4']")
        figure = first.figure()
        process.kill()
        process.wait()
        first.click("[aria-label='Use row 5']")
        assert "steadfit has ended" in first.text("#alarm")
    assert not list(scratch.iterdir())

    with running_app(tmp_path / "projects") as (_, address):
        later = User(user.browser, address, user.folder)
        later.visit()
        assert str(tmp_path / "projects") in later.text()
        later.click("trial", waits=False)
        later.arrive()
        assert later.figure() == figure
        later.click("#project summary")
        assert "holds every table" in later.text("#project")
        sent = saved("trial.steadfit", later.download("Save as a file").read_bytes())
        later.visit()
        later.click("Delete…", "Delete it for good")
        assert not list((tmp_path / "projects").iterdir())
    user.open(sent)
    assert user.figure() == figure
