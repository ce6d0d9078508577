"""Projects are stored data: they last, they travel, and a damaged one is refused."""

import io
import json
import os
import stat
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from steadfit._app.project import VERSION
from tests.app.conftest import Tab, line

SAMPLES = Path(__file__).parent / "projects"


@pytest.fixture
def fitted(tab):
    tab.open("line.csv", line(mistyped=True))
    tab.do("curve", value="line")
    tab.do("toggle", "skip-row", "5")
    tab.page()
    return tab


def next_run(tab):
    later = Tab(tab.space.store.root)
    later.id, later.number = tab.id, tab.number
    return later


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_project_of_each_format_opens_whole_with_no_new_fit(tab, version, monkeypatch):
    monkeypatch.delattr("steadfit._app.jobs.Jobs.start")
    name = f"format-{version}.steadfit"
    assert tab.open(name, (SAMPLES / name).read_bytes()) is None
    assert tab.bench.project.name == "Two strains"
    assert "1 saturation 2 typed form" in tab.words("compare")
    tab.number = 1
    assert len(tab.bench.result.rows) == 31
    assert b">Substrate (mM)<" in tab.download("figure.svg")
    predicted = pd.read_csv(io.BytesIO(tab.download("answer-1.csv")))
    assert predicted["rate"].tolist() == pytest.approx(
        [108.15945412102712, 64.21260549470283], rel=1e-9
    )


def test_the_next_run_shows_the_same_screen(fitted):
    later = next_run(fitted)
    assert later.download("figure.svg") == fitted.download("figure.svg")
    assert later.bench.result.rows.labels.tolist() == fitted.bench.result.rows.labels.tolist()
    assert later.words() == fitted.words().replace(" Undo Redo", "")
    assert not later.space.jobs.find(later.id, later.bench.fit.request)


def test_the_next_run_knows_shares_and_limits(tab):
    rows = "".join(f"{x},20,{x + 3},{'<2' if x < 2 else x + x % 2 / 4}\n" for x in range(12))
    tab.open("t.csv", f"x,n,dead,level\n{rows}".encode())
    for choices in ({"target": "level"}, {"target": "dead", "trials": "n"}):
        tab.set(form="a + b * x", **choices)
        assert tab.download("figure.svg") == next_run(tab).download("figure.svg")


def test_undo_and_redo(fitted):
    fitted.do("curve", value="exponential")
    fitted.page()
    for step, form, rows in (("undo", "line", 28), ("undo", "line", 29), ("redo", "line", 28)):
        fitted.do(step)
        fitted.page()
        assert (fitted.bench.fit.first("form"), len(fitted.bench.result.rows)) == (
            f"{form}(x)",
            rows,
        )


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_owner_can_read_projects(fitted):
    root = fitted.space.store.root
    assert {stat.S_IMODE(each.stat().st_mode) for each in (root, root / fitted.id)} == {0o700}


def test_a_crash_while_saving_loses_only_that_change(fitted, monkeypatch):
    def crash(content, file):
        file.write(content.read(20))
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("shutil.copyfileobj", crash)
        assert "No space left" in fitted.do("toggle", "skip-row", "6")
    assert next_run(fitted).bench.fit.choices["skip-row"] == ["5"]


def test_two_runs_see_each_others_changes(fitted):
    next_run(fitted).do("rename", value="Theirs")
    fitted.do("toggle", "skip-row", "6")
    assert next_run(fitted).bench.project.name == "Theirs"


def test_a_deleted_project_leaves_nothing(fitted):
    fitted.client.post(f"/secret/projects/{fitted.id}/delete")
    assert not list(fitted.space.store.root.iterdir())
    assert "has been deleted" in fitted.words()


def repacked(tab, change):
    with zipfile.ZipFile(io.BytesIO(tab.space.store.packed(tab.id))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(files.pop("project.json"))
    change(index, files)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in {"project.json": json.dumps(index), **files}.items():
            archive.writestr(name, data)
    return content.getvalue()


DAMAGES = {
    "newer steadfit": lambda index, _: index.update(version=VERSION + 1),
    "'fits' is wrong": lambda index, _: index.update(fits=[]),
    "'table.key' is wrong": lambda index, _: index["table"].update(key="../outside.csv"),
    "'fits.0' is wrong": lambda index, _: index["fits"][0]["choices"].update(source=["a.csv"]),
    "parts is missing": lambda index, files: files.pop(index["table"]["key"]),
    "line.csv is missing or has changed": lambda index, files: files.update(
        {index["table"]["key"]: line()}
    ),
}


def test_a_damaged_project_is_refused_and_leaves_nothing(fitted):
    for message, damage in DAMAGES.items():
        assert message in fitted.open("sent.steadfit", repacked(fitted, damage))
    cut = fitted.space.store.packed(fitted.id)[:-100]
    assert "cannot be unpacked" in fitted.open("sent.steadfit", cut)
    assert [each.name for each in fitted.space.store.root.iterdir()] == [fitted.id]


def test_a_damaged_folder_is_listed_and_left_as_it_is(fitted):
    index = fitted.space.store.root / fitted.id / "project.json"
    index.write_bytes(cut := index.read_bytes()[:100])
    assert "is damaged" in fitted.client.get("/secret/").text
    assert "is damaged" in fitted.words()
    assert "is damaged" in fitted.do("rename", value="Mended")
    assert index.read_bytes() == cut
