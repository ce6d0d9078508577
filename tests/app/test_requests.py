"""The app without a browser: what it refuses, what it guesses, and that it is the command."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from steadfit._app import jobs
from steadfit._app.controls import CHOICE_FLAGS, PLACES
from steadfit._app.downloads import EXPORTS, command_line
from steadfit._app.examples import EXAMPLES
from steadfit._app.screen import Screen
from steadfit._export.text import to_text
from steadfit._options.table import OPTIONS
from steadfit._service.gallery import sketches
from tests.app.conftest import line

PANELS = ("", "table", "ask", "figure", "take")


def test_only_our_own_page_is_answered(tab):
    client = tab.client
    assert "default-src 'self';" in client.get("/secret/").headers["Content-Security-Policy"]
    for path in ("/", "/guess/", "/static/main.js"):
        assert client.get(path).status_code == 404
    assert client.get("/secret/", headers={"Host": "other.invalid"}).status_code == 400
    foreign = {"data": {"example": "water"}, "headers": {"Origin": "http://127.0.0.1:1"}}
    assert client.post("/secret/projects", **foreign).status_code == 403
    with client.get("/secret/static/main.js") as script:
        assert script.mimetype == "text/javascript"


def test_no_request_names_a_path(tab, tmp_path):
    tab.open("../../outside.csv", line())
    bench = tab.bench
    assert bench.path(bench.project.table).parent == tmp_path / "projects" / tab.id
    assert [each.name for each in tmp_path.iterdir()] == ["projects"]
    for flag in ("source", "scheduler", "jobs"):
        assert "There is no choice" in tab.do("set", flag, "other.csv")
    assert tab.client.post("/secret/projects/../delete").status_code == 400
    assert tab.space.store.has(tab.id)


def test_every_option_has_a_control(tab):
    tab.open("line.csv", line())
    page = tab.page()
    assert [flag for flag in CHOICE_FLAGS if f'name="{flag}"' not in page] == ["constant"]
    flagged = {name for name, option in OPTIONS.items() if option.flags}
    assert flagged - PLACES == {"n_jobs", "scheduler"}


def test_every_curve_has_a_picture():
    assert all((min(each.heights), max(each.heights)) == (0, 1) for each in sketches())


@pytest.mark.parametrize(
    ("header", "targets", "by"),
    [
        ("dose,Y1,Y2,Y3,Y4", ["Y1", "Y2", "Y3", "Y4"], ""),
        ("dose,Rep 1,Rep 2,Rep 3,Rep 4", None, ""),
        ("dose,drug 1,drug 2,control 1,control 2", None, "condition"),
        ("dose,Wild,,Mutant,", ["Wild", "Mutant"], "series"),
        ("dose,wind,rain,crop,sd", ["crop"], ""),
        ("dose,wind,rain,crop,rep", ["crop"], ""),
    ],
)
def test_the_guess_at_y_x_and_levels(tab, header, targets, by):
    dose, noise = np.arange(1.0, 9), np.random.default_rng(0).normal(0, 1, (8, 4))
    table = pd.DataFrame(np.column_stack([dose, 5 * dose[:, None] + noise]).round(2))
    tab.open("t.csv", f"{header}\n{table.to_csv(index=False, header=False)}".encode())
    fit = tab.bench.fit
    assert fit.choices["target"] == (targets or header.split(",")[1:])
    assert (fit.x, fit.first("by")) == ("dose", by)
    assert len(Screen(tab.bench).easel.picture.points) == (8 if targets == ["crop"] else 32)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("y = a + b*x + c*x²", "a + b*`dose (nM)` + c*`dose (nM)`²"),
        ("Y=max*X/(x50+X)", "max*`dose (nM)`/(x50+`dose (nM)`)"),
        ("signal = line(x)", "line(`dose (nM)`)"),
        ("x * `dose (nM)`", "x * `dose (nM)`"),
    ],
)
def test_a_form_may_call_the_columns_y_and_x(tab, typed, kept):
    tab.open("t.csv", line().replace(b"x,y", b"dose (nM),signal"))
    tab.set(form=typed)
    assert tab.bench.fit.choices["form"] == [kept]


def test_pasted_cells_are_named_after_y_and_x_until_the_user_names_them(tab):
    tab.open("pasted.tsv", line().replace(b",", b"\t"))
    tab.set(target="x")
    assert tab.bench.project.name == "x against y"
    tab.do("rename", value="Mine")
    tab.set(target="y")
    assert tab.bench.project.name == "Mine"


def test_the_result_says_what_its_errors_rest_on(tab):
    tab.open("line.csv", line())
    tab.do("curve", value="line")
    assert "on 28 degrees of freedom" in tab.words()


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_command_and_the_script_repeat_each_example(
    tab, name, command, tmp_path, monkeypatch, capsys
):
    tab.open_example(name)
    if not tab.bench.fit.is_asked:
        tab.set(effort="0.05")
        tab.do("search")
    assert all("Take away" in tab.page(panel) for panel in PANELS)
    bench = tab.bench
    monkeypatch.chdir(tmp_path)
    (tmp_path / bench.project.table.name).write_bytes(tab.download("table"))
    formula, screen = to_text(bench.result.model.equation), Screen(bench)
    printed = command(*shlex.split(screen.command)[1:], "--jobs", "1")[1]
    assert formula.splitlines()[0] in printed
    exec(screen.script, {})
    assert formula in capsys.readouterr().out
    assert (tmp_path / f"{screen.easel.kind}.svg").exists()

    tab.open("model.json", tab.download("model.json"))
    tab.attach("table", "t.csv", (tmp_path / bench.project.table.name).read_bytes())
    assert "opened beside the saved model" in tab.words()
    assert np.array_equal(tab.bench.result.rows.target, bench.result.rows.target)


@pytest.mark.parametrize(
    "choices",
    [
        {"sigma": "n", "constant": "a=0..3", "no_clip": "on"},
        {"weight": "n", "group": "site", "by": "site", "clip": "-1..40"},
        {"trials": "n", "skip_row": "5\n9", "smooth": "on"},
    ],
)
def test_the_script_repeats_the_choices_and_the_figure(tab, choices, tmp_path, monkeypatch):
    rng, x = np.random.default_rng(0), np.arange(24)
    table = pd.DataFrame({"x": x, "n": 50 + x, "site": [*"pqrs"] * 6, "y": rng.poisson(5 + x)})
    monkeypatch.chdir(tmp_path)
    table.to_csv("sites.csv", index=False)
    tab.open("sites.csv", (tmp_path / "sites.csv").read_bytes())
    tab.set(**{"by": "", "form": "a + b * x"} | choices)
    tab.do("figure", "curve:y_range:high", "60,5")
    tab.do("figure", "curve:title", "Sites")
    tab.page()
    names = {}
    exec(Screen(tab.bench).script, names)
    assert str(names["model"].formula_) == to_text(tab.bench.result.model.equation)
    assert "title='Sites', y_range=(None, 60.5), residuals=True" in Screen(tab.bench).script
    assert b">Sites<" in (tmp_path / "curve.svg").read_bytes()


def test_windows_gets_its_own_quotes():
    words = ["steadfit", "fit", "my table.csv", "--form", 'a*x^2+b*(site=="p")']
    expected = 'steadfit fit "my table.csv" --form "a*x^2+b*(site==""p"")"'
    assert command_line(words, for_windows=True) == expected


def test_a_slip_is_set_aside_and_one_click_keeps_it(tab):
    tab.open("line.csv", line(mistyped=True))
    tab.do("curve", value="line")
    assert "Set aside row 12" in tab.words()
    assert [each.row for each in Screen(tab.bench).easel.picture.left_out] == ["12"]
    (remedy,) = Screen(tab.bench).notes[0].remedies
    tab.do("remedy", value=json.dumps(remedy.choices))
    assert "Leave out row 12" in tab.words()
    assert len(tab.bench.result.rows) == 30


def test_a_stopped_search_keeps_a_formula(tab, monkeypatch):
    monkeypatch.setattr(jobs.Job, "hear", lambda *_: tab.do("stop"))
    tab.open("line.csv", line())
    tab.do("search")
    assert "stopped early" in tab.words()
    assert tab.bench.result.model.equation.terms
    tab.do("curve", value="line")
    assert [fit.is_search for fit in tab.bench.project.fits] == [True, False]


def test_changes_are_made_once_and_in_order(tab):
    tab.open("line.csv", line())
    first = {"do": "toggle", "fit": 1, "number": 1, "name": "skip-row", "value": "5"}
    second = first | {"number": 2, "is_on": False}
    for late in ([first, second], [first]):
        tab.client.post(f"/secret/projects/{tab.id}/changes", json={"tab": "t", "changes": late})
    assert "skip-row" not in tab.bench.fit.choices


def test_answers_and_files(tab):
    tab.open("line.csv", line())
    tab.set(form="a + b * x", decimal=".")
    tab.page()

    def answer(question, **fields):
        assert tab.do("ask", question, fields=fields) is None
        return pd.read_csv(io.BytesIO(tab.download(f"answer-{len(tab.bench.fit.questions)}.csv")))

    assert answer("predict", **{"at:x": "2,5"}).y[0] == pytest.approx(10, abs=1)
    assert answer("solve", column="x", equals="25; 45").x.tolist() == pytest.approx([10, 20], 0.03)
    assert answer("optimum", goal="max").x[0] == 29
    assert answer("derive", expression="10 * b").estimate[0] == pytest.approx(20, abs=0.5)
    assert answer("area", column="x", start="0", end="10").estimate[0] == pytest.approx(150, 0.03)
    assert "between thousands" in tab.do("ask", "predict", fields={"at:x": "1,500"})
    for mark, expected in (({"decimal": ","}, 8), ({}, 3005)):
        tab.attach("predict table", "new.csv", b"x;id\n1,500;a\n", **mark)
        found = pd.read_csv(io.BytesIO(tab.download(f"answer-{len(tab.bench.fit.questions)}.csv")))
        assert found.prediction[0] == pytest.approx(expected, rel=0.1)
    assert tab.attach("read back", "unknowns.csv", b"id,y\na,25\nb,45\n", column="x") is None
    assert "x, read back unknowns.csv" in tab.words("ask")
    tab.attach("check", "later.csv", line(slope=3))
    assert "The model does not hold" in tab.words("ask")
    assert all(map(tab.download, [*EXPORTS, "formula.xlsx", "constants.xlsx"]))
    assert tab.download("figure.png").startswith(b"\x89PNG")


def test_a_constant_can_be_made_random_where_there_are_subjects(tab):
    rng, day = np.random.default_rng(0), np.tile(np.arange(6.0), 8)
    mass = np.repeat(rng.normal(20, 4, 8), 6) + 2 * day + rng.normal(0, 0.5, 48)
    table = pd.DataFrame({"mouse": np.repeat([*"abcdefgh"], 6), "day": day, "mass": mass})
    tab.open("mice.csv", table.to_csv(index=False).encode())
    tab.do("curve", value="line")
    assert 'name="random:intercept"' in tab.page()
    tab.do("assign", "random:intercept", "linear")
    assert "How the groups differ" in tab.words()
    tab.do("curve", value="power")
    assert "random" not in tab.bench.fit.choices


@pytest.mark.parametrize(
    ("change", "place", "words"),
    [
        (("set", "shared", "a"), "shared", "needs “A curve for each”"),
        (("set", "form", "a * (x"), "form", "at character 7"),
        (("set", "max-terms", "3, 5"), "max_terms", "“Most terms” needs a whole number"),
        (("figure", "curve:width", "2"), "width", "“Width, mm” must be a number from 40"),
    ],
)
def test_a_refusal_stands_beside_its_control(tab, change, place, words):
    tab.open("line.csv", line())
    tab.do(*change)
    page = tab.page()
    assert page.count('class="fault" role') == 1
    assert words in page.partition(f'id="fault-{place}"')[2].partition("</div>")[0]
    assert 'id="canvas"' in page


def test_units_stand_beside_the_constants(tab):
    tab.open("walk.csv", line().replace(b"x,y", b"t (s),d (m)"))
    tab.set(form="d + v * t", units="on")
    assert tab.bench.fit.choices["form"] == ["d + v * `t (s)`"]
    assert '<span class="unit">m/s</span>' in tab.page()
    tab.set(unit="t (s)=h, d (m)=km")
    assert '<span class="unit">km/h</span>' in tab.page()
