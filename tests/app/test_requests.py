"""The app without a browser: what it refuses, what it keeps, and that it is the command."""

import io
import shlex
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit._app import workspace
from steadfit._app.examples import EXAMPLES
from steadfit._cli.main import main
from steadfit._export.text import to_text
from steadfit._report import page

QUICK = {"effort": "0.05"}


def upload(client, address, name, content, **fields):
    data = {"file": (io.BytesIO(content), name), **fields}
    return client.post(f"/secret/{address}", data=data, follow_redirects=True)


def finish(client, space):
    while space.is_fitting:
        threading.Event().wait(0.02)
    return client.get("/secret/progress", follow_redirects=True).text


def fit(client, space, **fields):
    client.post("/secret/table", data={**space.fields, **QUICK, **fields, "action": "fit"})
    return finish(client, space)


def line(mistyped=False):
    x = np.arange(30.0)
    y = 5 + 2 * x + np.random.default_rng(0).normal(size=30)
    y[10] *= 10 if mistyped else 1
    return pd.DataFrame({"x": x, "y": y.round(2)}).to_csv(index=False).encode()


def test_only_our_own_page_is_answered(client):
    assert client.get("/secret/").status_code == 200
    assert [client.get(path).status_code for path in ("/", "/guess/", "/static/app.js")] == [
        404
    ] * 3
    assert client.get("/secret/", headers={"Host": "other.invalid"}).status_code == 400
    foreign = {"Origin": "http://127.0.0.1:1"}
    assert (
        client.post("/secret/example", data={"name": "water"}, headers=foreign).status_code == 403
    )


def test_a_file_name_is_never_a_path(client, space, tmp_path):
    upload(client, "open", "../../outside.csv", line())
    assert space.table.path.parent.parent == tmp_path
    assert space.table.path.name == "table.csv"


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_command_and_the_script_repeat_each_example(
    client, space, name, tmp_path, monkeypatch, capsys
):
    client.post("/secret/example", data={"name": name})
    assert "Take it away" in fit(client, space)
    (found,), files = space.fits, "/secret/fits/1/files"
    monkeypatch.chdir(tmp_path)
    (tmp_path / found.name).write_bytes(client.get(f"{files}/table").data)
    with pytest.raises(SystemExit):
        main([*shlex.split(found.command)[1:], "--jobs", "1"])
    exec(found.script, {})
    assert capsys.readouterr().out.count(to_text(found.result.model.equation)) == 2

    upload(client, "open", "model.json", client.get(f"{files}/model.json").data)
    upload(client, "fits/2/rows", found.name, (tmp_path / found.name).read_bytes())
    assert np.array_equal(space.fits[1].result.rows.target, found.result.rows.target)


def test_a_bad_form_gives_the_message_and_loses_no_choice(client, space):
    upload(client, "open", "line.csv", line())
    page = fit(client, space, **{"part:y": "target", "form": "a * (x", "seed": "7"})
    assert 'role="alert"' in page
    assert all(kept in page for kept in (">a * (x</textarea>", 'value="7"', '"target" selected'))
    assert not space.fits


def test_a_doubtful_row_is_left_out_and_the_first_fit_kept(client, space):
    upload(client, "open", "line.csv", line(mistyped=True))
    fields = {"part:y": "target", "switch:keep_all": "keep-all"}
    assert "Leave out doubtful row 12" in fit(client, space, **fields)
    client.post("/secret/fits/1/again", data={"row": "12"})
    assert "Left out row 12, as asked" in finish(client, space)
    assert [len(each.result.rows) for each in space.fits] == [30, 29]
    assert "--skip-row 12" in space.fits[1].command


def test_a_slip_is_set_aside_and_the_page_names_the_control_that_keeps_it(client, space):
    upload(client, "open", "line.csv", line(mistyped=True))
    page = fit(client, space, **{"part:y": "target"})
    assert "Set aside row 12" in page
    assert "set “Keep slips, and codes such as −999”" in page


def test_a_stopped_fit_keeps_a_formula(client, space, monkeypatch):
    def hear(job, progress):
        client.post("/secret/stop")

    monkeypatch.setattr(workspace.Job, "hear", hear)
    upload(client, "open", "line.csv", line())
    assert "stopped early" in fit(client, space, **{"part:y": "target"})
    assert space.fits[0].result.model.equation.terms


def test_answers_and_files(client, space):
    upload(client, "open", "line.csv", line())
    fit(client, space, **{"part:y": "target", "form": "a + b * x"})
    assert "x = 10." in client.get("/secret/fits/1?ask=solve&for=x&equals=26").text
    assert "x: 29" in client.get("/secret/fits/1?ask=max").text
    assert client.get("/secret/fits/1/figures/curve.png").data.startswith(b"\x89PNG")
    book = openpyxl.load_workbook(
        io.BytesIO(client.get("/secret/fits/1/files/constants.xlsx").data)
    )
    assert [book.active[cell].value for cell in ("A4", "B4")] == ["b", pytest.approx(2, abs=0.1)]
    upload(client, "fits/1/predict", "new.csv", b"x,id\n10,a\n", **{"as": "csv"})
    found = pd.read_csv(io.BytesIO(client.get("/secret/fits/1/files/predictions").data))
    assert found.prediction[0] == pytest.approx(25, abs=1)


def test_a_second_table_has_reading_settings_that_start_from_the_fits(client, space):
    upload(client, "open", "line.csv", line())
    shown = fit(client, space, **{"part:y": "target", "form": "a + b * x", "decimal": "."})
    assert '<option value="." selected>' in shown
    for mark, expected in ((",", 8), (".", 3005)):
        upload(
            client, "fits/1/predict", "new.csv", b"x;id\n1,500;a\n", decimal=mark, **{"as": "csv"}
        )
        found = pd.read_csv(io.BytesIO(client.get("/secret/fits/1/files/predictions").data))
        assert found.prediction[0] == pytest.approx(expected, rel=0.1)


def test_plots_are_drawn_once_and_again_when_a_saved_model_gets_rows(client, space, monkeypatch):
    upload(client, "open", "line.csv", line())
    fit(client, space, **{"part:y": "target", "form": "a + b * x"})
    upload(client, "open", "model.json", client.get("/secret/fits/1/files/model.json").data)
    drawn, draw = [], page.figure
    monkeypatch.setattr(page, "figure", lambda panels: drawn.append(panels) or draw(panels))
    assert "needs a number" in client.get("/secret/fits/1?ask=solve&for=x&equals=many").text
    assert not drawn
    shown = upload(client, "fits/2/rows", "line.csv", b"a,b\n" + line(), **{"header-row": "2"})
    assert "The points are from a table" in shown.text
    assert drawn


@pytest.mark.parametrize(
    "fields",
    [
        {"part:y": "target", "part:n": "sigma", "constant": "a=0..3", "switch:clip": "no-clip"},
        {"part:y": "target", "part:n": "weight", "part:site": "group by", "clip": "-1..40"},
        {"part:y": "target", "part:n": "trials", "skip-row": "5\n9", "switch:smooth": "smooth"},
    ],
)
def test_the_command_and_the_script_repeat_what_the_controls_ask(
    client, space, fields, command, tmp_path, monkeypatch, capsys
):
    rng, x = np.random.default_rng(0), np.arange(24)
    table = pd.DataFrame({"x": x, "y": rng.poisson(5 + x), "n": 50 + x, "site": [*"pqrs"] * 6})
    monkeypatch.chdir(tmp_path)
    table.to_csv("sites.csv", index=False)
    upload(client, "open", "sites.csv", (tmp_path / "sites.csv").read_bytes())
    fit(client, space, form="a + b * x", **fields)
    (found,) = space.fits
    formula = to_text(found.result.model.equation)
    assert formula in command(*shlex.split(found.command)[1:])[1]
    exec(found.script, {})
    assert formula in capsys.readouterr().out

    upload(client, "open", "model.json", client.get("/secret/fits/1/files/model.json").data)
    upload(client, "fits/2/rows", "sites.csv", (tmp_path / "sites.csv").read_bytes())
    assert set(found.result.rows.target) <= set(space.fits[1].result.rows.target)


def test_a_refusal_names_controls_and_no_flag(client, space):
    upload(client, "open", "line.csv", line())
    shown = fit(client, space, **{"part:y": "target", "shared": "a"})
    assert "“Constants that levels share” needs “By: a curve for each level”" in shown
