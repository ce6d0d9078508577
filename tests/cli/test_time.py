"""Forecasts from files."""

import io

import numpy as np
import pandas as pd
import pytest

from steadfit._cli.main import main

MONTHS = pd.date_range("2021-01-01", periods=36, freq="MS")
SALES = 100 + np.arange(36) + 50 * (MONTHS.month == 12) + np.random.default_rng(0).normal(0, 1, 36)


def run(arguments):
    with pytest.raises(SystemExit) as ending:
        main(arguments)
    return ending.value.code


def table(folder, times):
    path = folder / "sales.csv"
    pd.DataFrame({"when": times, "sales": SALES}).to_csv(path, index=False)
    return ["fit", str(path), "--target", "sales", "--time", "when", "--jobs", "1"]


@pytest.mark.parametrize("spelling", ["%Y-%m", "%b %Y", "%d.%m.%Y"])
@pytest.mark.parametrize("form", ["a", "a + b * (when - 2021) + c * (month(when) == 12)"])
def test_rows_past_the_horizon_are_flagged(tmp_path, capsys, spelling, form):
    run([*table(tmp_path, MONTHS.strftime(spelling)), "--form", form, "--out", str(tmp_path)])
    times = pd.to_datetime(["2024-01-01", "2026-12-01", "2019-01-01"]).strftime(spelling)
    pd.DataFrame({"when": times, "shop": "A"}).to_csv(tmp_path / "new.csv", index=False)
    capsys.readouterr()
    run(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")])
    found = pd.read_csv(io.StringIO(capsys.readouterr().out)).fillna("")
    assert not found.note[0]
    assert "further ahead than the score reaches: after 2024-0" in found.note[1]
    assert "before training began, at 2021-01-01" in found.note[2]
    assert form == "a" or found.prediction[1] == pytest.approx(221, abs=3)


@pytest.mark.parametrize(
    ("cell", "flags", "words"),
    [
        ("2021-13", [], "'2021-13' in row 5"),
        ("", [], "blank in row 5"),
        ("2021-04", ["--method", "vrgp"], "--time does not go with"),
        ("2021-04", ["--exclude", "when"], "both --time and --exclude"),
    ],
)
def test_refusals(tmp_path, capsys, cell, flags, words):
    times = MONTHS.strftime("%Y-%m").where(np.arange(36) != 3, cell)
    assert run([*table(tmp_path, times), *flags]) == 2
    assert words in capsys.readouterr().err
