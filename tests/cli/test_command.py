import io
import json

import pandas as pd
import pytest

from steadfit import load
from tests.conftest import strange_rows

HASTE = ("--effort", 0.05)


@pytest.fixture
def table(trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial[0].assign(Ozone=trial[1]).to_csv("air.csv", index=False)
    return "air.csv"


def test_fit_prints_json_that_repeats(command, table):
    status, output, _ = command("fit", table, "--target", "Ozone", "--json", *HASTE)
    result = json.loads(output)
    assert (status, result["rows"]) == (0, 120)
    assert result["r2"] > 0.3
    assert result["formula"].startswith("Ozone = ")
    assert command("fit", table, "--target", "Ozone", "--json", *HASTE)[1] == output


def test_predict_keeps_the_cells_and_takes_columns_in_any_order(command, table):
    command("fit", table, "--target", "Ozone", "--out", "result", *HASTE)
    rows = strange_rows().iloc[:, ::-1].assign(code="007")
    rows.to_csv("new.csv", index=False)
    status, output, errors = command("predict", "result/model.json", "new.csv")
    assert status == 0
    assert "see the note column" in errors
    result = pd.read_csv(io.StringIO(output), dtype=str, keep_default_na=False)
    typed = pd.read_csv("new.csv", dtype=str, keep_default_na=False)
    assert list(result) == [*typed, "prediction", "low", "high", "note"]
    assert result[list(typed)].equals(typed)
    expected = load("result/model.json").formula_.predict(rows)
    assert [float(text) for text in result["prediction"]] == expected.tolist()
    assert (result["low"].astype(float) < expected).all()
    assert (result["high"].astype(float) > expected).all()
    assert "Wind is outside" in result["note"][3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "none.csv", "--target", "y"], "none.csv: No such file"),
        (["fit", "air.csv", "--target", "Ozon"], "Did you mean 'Ozone'?"),
        (["fit", "air.csv", "--target", "Site", "--family", "gaussian"], "It must be numeric"),
        (["fit", "air.csv", "--target", "Ozone", "--out", "air.csv"], "needs a folder"),
        (["predict", "air.csv", "air.csv"], "not a steadfit model file"),
        (["predict", "model.json", "air.csv", "--out", "air.csv"], "would overwrite"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(command, table, tmp_path, arguments, message):
    before = (tmp_path / table).read_bytes()
    status, output, errors = command(*arguments)
    assert (status, output, errors.count("Error:")) == (2, "", 1)
    assert message in errors
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_export_and_another_row_of_the_ladder(command, table, tmp_path):
    command("fit", table, "--target", "Ozone", "--falling", "wind", "--out", "result", *HASTE)
    assert {file.name for file in (tmp_path / "result").iterdir()} == {
        "model.json",
        "report.html",
        "formula.xlsx",
    }
    model = load("result/model.json")
    assert model.monotonic == {"Wind": -1}
    short = model.with_terms(1).formula_
    export = ("export", "result/model.json", "--terms", 1, "--format")
    assert command(*export, "text")[1] == f"{short}\n"
    assert command(*export, "sql", "--dialect", "duckdb")[1] == f"{short.to_sql('duckdb')}\n"
    assert command(*export, "excel")[0] == 2
    assert command(*export, "excel", "--out", "short.xlsx")[0] == 0
    assert len(command("ladder", "result/model.json")[1].splitlines()) == 1 + len(model.ladder_)
