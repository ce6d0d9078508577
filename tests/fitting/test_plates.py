"""`by` with many levels."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import steadfit
from steadfit import FormulaRegressor, SteadfitError
from steadfit._fitting import levels
from steadfit._fitting.solver import Precision, SumOfSquares, descend
from steadfit._progress import Monitor
from tests.printed import from_python

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WELLS = 20
FLAT, SHORT, INCOMPLETE = 3, 4, 5


def sigmoid(dose, bottom, top, midpoint, slope):
    return bottom + (top - bottom) / (1 + (dose / midpoint) ** slope)


@cache
def plate():
    """Curves that rise and fall, each with doses and a number of rows of its own."""
    rng, parts, truths = np.random.default_rng(0), [], []
    for well in range(WELLS):
        midpoint, rows = 10.0 ** (well % 5 - 2), 2 if well == SHORT else 12 + well
        truths.append((5, 5 if well == FLAT else 100, midpoint, 1.3 * (-1) ** well))
        dose = midpoint * np.geomspace(0.01, 0.7 if well == INCOMPLETE else 100, rows)
        y = sigmoid(dose, *truths[-1]) + rng.normal(0, 1, rows)
        parts.append(pd.DataFrame({"well": well, "dose": dose, "y": y}))
    return pd.concat(parts, ignore_index=True), truths


def fit(table, form="log_logistic(dose)", **parameters):
    model = FormulaRegressor(form=form, by="well", random_state=0, **parameters)
    return model.fit(table[["dose", "well"]], table["y"])


@cache
def fitted():
    return fit(plate()[0])


def lines(wells, noise=1.0):
    rng, well = np.random.default_rng(1), np.arange(wells).repeat(6)
    dose = rng.uniform(0, 5, len(well))
    y = well % 7 + 2 * dose + noise * rng.normal(size=len(well))
    return pd.DataFrame({"well": well, "dose": dose, "y": y})


def test_each_level_agrees_with_scipy_and_a_doubtful_one_says_why():
    (table, truths), found = plate(), fitted().levels_.set_index("level")
    notes = {FLAT: "flat", SHORT: "too few rows", INCOMPLETE: "incomplete"}
    assert found["note"][found["note"] != ""].to_dict() == notes
    assert found.loc[SHORT].drop(["rows", "note"]).isna().all()
    names, deviation = ["bottom", "top", "midpoint", "slope"], fitted().variance_["deviation"]
    for well, own in table[~table["well"].isin(notes)].groupby("well"):
        sigma = np.full(len(own), deviation)
        best, covariance = curve_fit(sigmoid, own.dose, own.y, truths[well], sigma, True)
        row = found.loc[well]
        assert list(row[names]) == pytest.approx(best, rel=1e-4)
        errors = [row[f"{name}_error"] for name in names]
        assert errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-3)
        assert row["rss"] == pytest.approx(((sigmoid(own.dose, *best) - own.y) ** 2).sum())
        assert row["rows"] == len(own)
    assert fitted().assessment_.r2 > 0.95


@pytest.mark.parametrize(
    "parameters", [{}, {"shared": ["b"]}, {"variance": "level"}, {"family": "poisson"}]
)
def test_batches_give_what_one_joint_fit_gives(parameters, monkeypatch):
    table = lines(14).assign(y=lambda x: x["y"].abs().round())
    batched = fit(table, "a + b * dose", **parameters)
    monkeypatch.setattr(levels, "FEW_LEVELS", 100)
    joint = fit(table, "a + b * dose", **parameters)
    for column in ("estimate", "error"):
        assert list(batched.constants_[column]) == pytest.approx(joint.constants_[column], 2e-3)
    if "variance" not in parameters:
        ours, theirs = (each.compare("a")["difference_low"] for each in (batched, joint))
        assert list(ours) == pytest.approx(theirs, abs=0.01)


def test_a_noisy_level_has_wider_errors_and_a_short_one_its_own_freedom():
    table = lines(30, noise=np.tile([0.2, 3.0], 15).repeat(6)).drop(index=[0, 1, 2])
    model = fit(table, "a + b * dose")
    found = model.levels_
    assert model.variance_["model"] == "level"
    assert found["b_error"][1::2].median() > 5 * found["b_error"][::2].median()
    spanned = (found["b_high"] - found["b"]) / found["b_error"]
    assert list(spanned[:2]) == pytest.approx([12.706, 2.776], abs=0.001)


def test_a_whole_plate_is_saved_as_blocks_and_exported_by_lookup(tmp_path):
    table = lines(1200)
    model = fit(table, "a + b * dose")
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["ladder"][0]["estimates"]
    assert np.shape(saved["covariance_root"]) == (2400, 2)
    loaded = steadfit.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.levels_, model.levels_)
    new = pd.DataFrame({"dose": 2.0, "well": [0, 1199, 5000, None]})
    rows = model.levels_.iloc[[0, -1]]
    assert loaded.predict(new)[:2] == pytest.approx(list(rows["a"] + 2 * rows["b"]), abs=0.01)
    assert loaded.predict(new)[2:] == pytest.approx(3 + 2 * 2, abs=0.1)
    assert from_python(model.formula_, new) == pytest.approx(model.predict(new))
    with pytest.raises(SteadfitError, match="at most 200 levels"):
        model.formula_.to_sql()


@pytest.mark.parametrize(("wells", "shared"), [(2001, ()), (201, ["b"])])
def test_too_many_levels_are_refused(wells, shared):
    with pytest.raises(SteadfitError, match=f"takes at most {wells - 1:,}"):
        fit(lines(wells), "a + b * dose", shared=shared)


def test_a_stop_ends_the_choice_of_what_is_shared_with_the_best_so_far():
    table = lines(40)

    def shared(model):
        return list(model.constants_["name"][model.constants_["level"].isna()])

    assert shared(fit(table, "a + b * dose", shared="auto")) == ["b"]
    monitor = Monitor(lambda progress: progress.stage == "Fitting the form" and monitor.stop.set())
    with monitor.attached():
        stopped = fit(table, "a + b * dose", shared="auto")
    assert shared(stopped) == []
    assert stopped.assessment_.r2 > 0.7


def test_flat_curves_with_wild_constants_spoil_neither_predictions_nor_the_score():
    rng, dose, well = np.random.default_rng(3), np.tile(np.arange(10.0), 40), np.arange(400) // 10
    y = (well % 2) * 100 / (1 + np.exp(4.5 - dose)) + rng.normal(0, 2, 400)
    model = fit(pd.DataFrame({"well": well, "dose": dose, "y": y}), "logistic4(dose)")
    assert model.assessment_.r2 > 0.7
    far = pd.DataFrame({"dose": np.tile([-1e300, -50, 4.5, 50, 1e300], 80), "well": well})
    assert np.isfinite(model.predict(far)).all()
    assert (
        np.sqrt(np.mean((model.predict(pd.DataFrame({"dose": dose, "well": well})) - y) ** 2)) < 2
    )


def test_a_typed_form_finds_each_level_from_blind_guesses():
    found, named = fit(plate()[0], "a + (b - a) / (1 + (dose / c) ^ h)").levels_, fitted().levels_
    is_sound = named["note"] == ""
    assert list(found["rss"][is_sound]) == pytest.approx(named["rss"][is_sound], rel=1e-3)


def test_a_constant_that_the_rows_leave_open_stays_finite():
    def residuals(sets):
        return 1 / np.log(np.abs(sets))

    found = descend(SumOfSquares(residuals), np.array([[1e200]]), Precision(200, 1e-14))
    assert 1e200 < abs(found.constants[0, 0]) < np.inf
