"""Dead, flat and short levels of `by`: they are marked, and leave the others alone."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import steadfit
from steadfit import FormulaRegressor
from steadfit._cli.main import main
from steadfit._cli.tables import figure_cells
from steadfit._inference.conclusions import conclusions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HOURS = np.arange(0.0, 22, 2)


def wells(healthy, *others, repeats=1):
    """So many of one growth curve, and then any of "dead", "flat" and "short"."""
    rng, hour, parts = np.random.default_rng(4), HOURS.repeat(repeats), []
    for well in [*(f"w{x:02}" for x in range(healthy)), *others]:
        curve = {"dead": 0, "flat": 30}.get(well[:4], 5 + 50 / (1 + np.exp(0.6 * (10 - hour))))
        y = curve + rng.normal(0, 1, len(hour)) * (well[:4] != "dead")
        part = pd.DataFrame({"hour": hour, "well": well, "y": y})
        parts.append(part[:3] if well == "short" else part)
    return pd.concat(parts, ignore_index=True)


@cache
def fitted(*arguments, repeats=1):
    table = wells(*arguments, repeats=repeats)
    model = FormulaRegressor(form="logistic4(hour)", by="well", random_state=0)
    return model.fit(table[["hour", "well"]], table["y"])


@pytest.mark.parametrize("healthy", [2, 13])
def test_dead_levels_move_no_figure_of_the_others(healthy):
    alone, beside = fitted(healthy, repeats=2), fitted(healthy, "dead1", "dead2", repeats=2)
    assert beside.variance_ == pytest.approx(alone.variance_)
    found = beside.levels_.set_index("level").drop(["dead1", "dead2"])
    pd.testing.assert_frame_equal(found, alone.levels_.set_index("level"), rtol=1e-3)
    pd.testing.assert_frame_equal(beside.tests_, alone.tests_, rtol=1e-3)


@pytest.mark.parametrize("healthy", [3, 13])
def test_every_answer_carries_the_note_of_its_level(healthy):
    model = fitted(healthy, "flat", "short")
    for table in (model.derive("EC50"), model.area("hour", 0, 20), model.derived_):
        notes = table.groupby("level")["note"].first()
        assert list(notes[["flat", "short", "w00"]]) == ["flat", "too few rows", ""]
        assert table.loc[table["level"] == "short", "estimate":"high"].isna().all(axis=None)
    short = model.solve("hour", [5.5], at={"well": "short"})
    assert short["value"].isna().all()
    assert list(short["note"]) == ["too few rows"]
    with pytest.warns(UserWarning, match='marked "flat"'):
        model.solve("hour", 30, at={"well": "flat"})
    assert any('marked "flat"' in note for note in model.assessment_.notes)


@pytest.mark.parametrize("healthy", [3, 13])
def test_only_levels_with_a_curve_are_compared(healthy):
    model = fitted(healthy, "flat", "short")
    assert (model.tests_["p"] > 0.01).all()
    assert "leave out 2 levels with no curve" in " ".join(conclusions(model._estimates()))
    pairs = model.compare("EC50")
    has_curves = pairs["level"].str.startswith("w") & pairs["other"].str.startswith("w")
    assert pairs[has_curves].notna().all(axis=None)
    assert pairs.loc[~has_curves, "difference":].isna().all(axis=None)


def test_a_flat_line_is_still_compared():
    table = wells(2, "flat")
    model = FormulaRegressor(form="a + b * hour", by="well").fit(table[["hour", "well"]], table.y)
    assert model.levels_.set_index("level").loc["flat", "note"] == "flat"
    assert model.tests_.set_index("test").loc["same b", "p"] < 1e-4


def test_a_saved_model_warns_of_predictions_for_a_short_level(tmp_path):
    fitted(3, "flat", "short").save(tmp_path / "model.json")
    new = pd.DataFrame({"hour": 12.0, "well": ["short", "w00"]})
    with pytest.warns(UserWarning, match="1 of 2 rows: well is a level that had too few rows"):
        steadfit.load(tmp_path / "model.json").predict(new)


def test_the_constants_of_a_short_level_are_blank():
    table = fitted(3, "flat", "short").constants_.set_index("level")
    assert table.loc["short", ["estimate", "error", "low", "high", "p"]].isna().all(axis=None)
    assert set(table.loc["short", "note"]) == {"too few rows"}
    assert table.drop("short")["estimate"].notna().all()


def test_the_command_solves_for_every_level(tmp_path, capsys):
    model, path = fitted(3, "flat", "short"), str(tmp_path / "model.json")
    model.save(path)
    with pytest.raises(SystemExit, match="0"):
        main(["solve", path, "--for", "hour", "--equals", "20"])
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert "too few rows" in lines["short"]
    assert "flat; below" in lines["flat"]
    for well in ("w00", "w01", "w02"):
        (value,) = model.solve("hour", 20, at={"well": well})["value"]
        assert float(lines[well].split()[2]) == pytest.approx(value)


def test_an_estimate_that_its_error_dwarfs_is_printed_as_zero():
    table = pd.DataFrame({"estimate": [-20.0], "error": 6e9, "low": -1e10, "high": 1e10})
    assert figure_cells(table)[0][0] == "0"


def test_a_short_level_is_never_the_optimum():
    model = fitted(3, "flat", "short")
    assert "short" not in {model.optimum(goal)["well"] for goal in ("min", "max")}


@pytest.mark.parametrize("healthy", [3, 13])
def test_a_short_level_is_predicted_by_the_curve_of_all_levels(healthy):
    model = fitted(healthy, "flat", "short")
    short, unseen = (
        model.predict(pd.DataFrame({"hour": HOURS, "well": x})) for x in ("short", "?")
    )
    assert short == pytest.approx(unseen)
    assert short == pytest.approx(5 + 50 / (1 + np.exp(0.6 * (10 - HOURS))), abs=8)


@pytest.mark.parametrize("hours", [[0, 2], [16, 18], [2, 2, 4, 4]])
def test_a_level_with_too_few_rows_gets_no_other_note(hours):
    table = wells(2)
    short = table.set_index("hour").query("well == 'w00'").loc[hours].assign(well="short")
    table = pd.concat([table, short.reset_index()], ignore_index=True)
    model = FormulaRegressor(form="logistic4(hour)", by="well")
    notes = model.fit(table[["hour", "well"]], table["y"]).assessment_.notes
    assert sum("short" in note for note in notes) == 1
