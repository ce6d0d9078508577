"""Sources and checks from the command."""

import json

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaClassifier, FormulaRegressor


def plant(rows, seed, offset=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(1, 5, (rows, 2)), columns=["pressure", "feed"])
    return table.assign(y=offset + 2 * table.pressure - table.feed + rng.normal(0, 0.3, rows))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = plant(100, 0)
    model = FormulaRegressor(form="a + b * pressure + c * feed", random_state=0)
    model.fit(old.drop(columns="y"), old.y).save("old.json")
    plant(25, 1, offset=3).to_csv("own.csv", index=False)


def fit(command, *flags):
    return command("fit", "own.csv", "--target", "y", "--effort", "0.05", *flags)


def test_a_source_with_its_own_name_for_the_target_gets_weights(command, tmp_path):
    source = plant(200, 2).assign(line=np.where(np.arange(200) % 2, "B", "A"))
    source["Output"] = source.y.where(source.line == "A", 6 - source.pop("y"))
    source.to_csv("source.csv", index=False)
    assert "no column 'y'" in fit(command, "--source", "source.csv")[2]
    status, out, _ = fit(
        command, "--source", "source.csv", "--source-target", "Output", "--out", "out"
    )
    weights = pd.read_csv("out/source_weights.csv").set_index("row").weight
    assert (status, len(weights)) == (0, 200)
    assert weights.iloc[::2].mean() > 0.7 > 0.3 > weights.iloc[1::2].mean()
    report = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "The weight of each source row" in report
    for text in (" ".join(out.split()), report):
        assert "Compared with the source" in text
        assert "of those where line is" in text


def test_a_model_that_fails_its_check_is_brought_up_to_date(command, tmp_path):
    plant(50, 3).to_csv("same.csv", index=False)
    plant(50, 4, offset=3).to_csv("next.csv", index=False)
    status, out, _ = command("check", "old.json", "same.csv")
    assert (status, "The model holds" in out) == (0, True)
    status, out, _ = command("check", "old.json", "next.csv", "--json")
    assert (status, json.loads(out)["holds"], json.loads(out)["coverage"]) == (1, False, 0)

    _, out, _ = fit(command, "--source", "old.json", "--out", "new", "--json")
    (offset,) = json.loads(out)["transfer"]["differences"]
    assert (offset["term"], offset["difference"]) == ("offset", pytest.approx(3, abs=0.3))
    assert not (tmp_path / "new" / "source_weights.csv").exists()
    assert command("check", "new/model.json", "next.csv")[0] == 0


def test_a_check_needs_the_target_but_not_both_classes(command):
    table = plant(100, 5)
    table["fate"] = np.where(table.pop("y") > 3, "pass", "fail")
    model = FormulaClassifier(form="a + b * pressure").fit(table.drop(columns="fate"), table.fate)
    model.save("classes.json")
    table[table.fate == "pass"].to_csv("passed.csv", index=False)
    status, out, _ = command("check", "classes.json", "passed.csv", "--json")
    assert (status, json.loads(out)["r2"]) == (0, None)
    status, _, errors = command("check", "old.json", "passed.csv")
    assert (status, "no column 'y'" in errors) == (2, True)
