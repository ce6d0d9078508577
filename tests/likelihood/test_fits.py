"""Fits that are hard to finish, are not unique, or leave a constant open."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from steadfit import SteadfitError, load
from steadfit._fitting import confidence
from steadfit._fitting.solver import Precision
from tests.likelihood.fits import constants, fit, notes


def noise(count, deviation=1.0):
    return np.random.default_rng(0).normal(0, deviation, count)


def arrhenius():
    T = np.linspace(500, 700, 21)
    return {"T": T}, np.exp(-3e15 * np.exp(-180_000 / (8.314 * T))) + noise(21, 0.01)


def test_a_curved_valley_is_followed_to_its_end():
    model = fit(*arrhenius(), "exp(-A * exp(-Ea / (8.314 * T)))")
    low, high = constants(model).loc["Ea", ["low", "high"]]
    assert 160_000 < low < 180_000 < high < 200_000
    assert not notes(model, "not converged")


def test_a_fit_that_ran_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(confidence, "PRECISE", Precision(1, 1e-14))
    model = fit(*arrhenius(), "exp(-A * exp(-Ea / (8.314 * T)))", max_time=0)
    assert notes(model, "not converged")


@pytest.mark.parametrize("seed", range(5))
def test_a_step_among_doses_spaced_by_ratio_is_found_on_every_seed(seed):
    x = np.repeat(10.0 ** np.arange(-3, 3), 3)
    y = 50 * (x < 0.5) + noise(18)
    model = fit({"x": x}, y, "logistic4(x)", random_state=seed)
    assert np.abs(model.predict(pd.DataFrame({"x": x})) - y).max() < 3


def test_a_term_that_no_row_has_gets_no_constant():
    x = np.arange(9.0)
    found = constants(fit({"x": x}, 3 * x + noise(9), "a + c * blank(x) + b * x"))
    assert found.loc["c", ["estimate", "note"]].tolist() == [0, "has no effect on these rows"]


def test_a_fold_learns_nothing_of_a_constant_from_the_rows_that_it_holds_out():
    t = np.arange(50.0)
    late = fit(
        {"t": t}, 4 * np.maximum(0, t - 45.5) + noise(50, 0.3), "a + b*max(0, t-k)", time="t"
    )
    assert late.assessment_.r2 < 0.1
    g = np.where(t == 7, "rare", "usual")
    rare = fit({"g": g}, 20 * (t == 7) + noise(50), 'a + b * (g == "rare")', keep_all=True)
    assert rare.assessment_.r2 < 0.05


def test_a_curve_short_of_its_plateau_leaves_an_end_open(tmp_path):
    x = np.geomspace(0.01, 5, 7).repeat(2)
    model = fit({"x": x}, 100 / (1 + x / 20) + noise(14, 1.5), "log_logistic(x)")
    model.save(tmp_path / "model.json")
    for found in map(constants, (model, load(tmp_path / "model.json"))):
        assert 0 < found.loc["midpoint", "low"] < 20
        assert found.loc["midpoint", ["high", "note"]].tolist() == [np.inf, "not settled"]
        assert found.loc["top", "note"] == ""
    assert "only a lower limit for midpoint" in notes(model, "not settled")[0]


def test_kills_that_jump_from_none_to_all_only_bracket_the_midpoint(command, tmp_path):
    table = pd.DataFrame({"dose": [1, 3, 9, 27, 81], "n": 15, "dead": [0, 0, 15, 15, 15]})
    table.to_csv(path := tmp_path / "kills.csv", index=False)
    flags = "--target", "dead", "--trials", "n", "--form", "log_logistic3(dose)"
    _, printed, _ = command("fit", path, *flags)
    (row,) = (line.split() for line in printed.splitlines() if line.startswith("midpoint"))
    assert 3 < float(row[1]) < 9
    assert row[-3:] == ["3.0", "to", "9.0"]
    assert "separation" in printed


def test_a_level_that_is_all_limits_has_only_an_upper_limit():
    X = pd.DataFrame({"x": [1, 2, 5, 10] * 3, "g": np.repeat(["blank", "p", "q"], 4)})
    is_blank = X["g"] == "blank"
    y = np.where(is_blank, 0.5, 2 * X["x"] + noise(12, 0.2))
    model = fit(X, y, "a * x", by="g", censored=-1 * is_blank.to_numpy())
    low, high = constants(model).loc[("a", "blank"), ["low", "high"]]
    assert low == -np.inf
    assert 0.05 < high < 0.15
    assert "only an upper limit for a of blank" in notes(model, "not settled")[0]


@pytest.mark.parametrize("curve", ["weibull", "log_logistic5", "saturation_offset", "logistic4"])
@pytest.mark.parametrize("fixed", [{}, {"top": 90}])
@pytest.mark.parametrize("rises", [False, True])
def test_top_is_the_upper_plateau(curve, fixed, rises):
    x = np.geomspace(0.02, 200, 20)
    share = x / (2 + x)
    y = 10 + 80 * (share if rises else 1 - share) + noise(20)
    found = constants(fit({"x": x}, y, f"{curve}(x)", constants=fixed))["estimate"]
    assert found["bottom"] < 35 < 65 < found["top"]


def test_of_two_optima_the_names_choose_one_and_a_note_gives_the_other():
    x = np.linspace(-9, -5, 21)
    y = 5 + 90 / (1 + 10 ** (x + 7)) + noise(21)
    model = fit({"x": x}, y, "Bottom + (Top - Bottom) / (1 + 10^((Mid - x) * Hill))")
    assert constants(model).loc["Top", "estimate"] == pytest.approx(95, abs=2)
    assert "Bottom = 9" in notes(model, "other optimum")[0]


def test_a_twin_that_no_sign_or_swap_reaches_is_named_until_a_bound_chooses():
    t = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 9, 12, 24])
    y = 10 * (np.exp(-0.1 * t) - np.exp(-1.5 * t)) + noise(10, 0.1)
    form = "a * (exp(-0.693 / half_life * t) - exp(-ka * t))"
    assert "half_life = " in notes(fit({"t": t}, y, form), "other optimum")[0]
    chosen = fit({"t": t}, y, form, constants={"half_life": (2, None)})
    assert not notes(chosen, "other optimum")
    assert constants(chosen).loc["half_life", "estimate"] == pytest.approx(6.93, rel=0.05)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"variance": "level", "form": "a * x"}, "needs `by`"),
        ({"variance": "power", "form": None}, "needs `form`"),
        ({"variance": "power", "form": "a * x", "sigma": 1}, "already gives"),
        ({"variance": "power", "form": "a * x", "family": "poisson"}, "does not go with"),
    ],
)
def test_a_variance_that_cannot_weight_the_fit_is_refused(options, reason):
    with pytest.raises(SteadfitError, match=reason):
        fit({"x": np.arange(1.0, 9)}, np.arange(1.0, 9), **options)


def test_a_refit_that_stalls_does_not_close_a_derived_interval():
    x, y = 0.1 * 2.0 ** np.arange(8), [0.2, 0.25, 0.1, 0.4, 0.8, 1.85, 3.1, 5.7]
    derived = fit({"x": x}, y, "log_logistic(x)").derived_
    assert np.isinf(derived["high"]).all()


STANDARDS = np.array([0, 0.1, 0.5, 1, 2, 3, 4, 6, 8])


@pytest.mark.parametrize("unit", [1, 1e200])
def test_a_bend_that_a_line_misses_is_not_taken_for_uneven_noise(unit):
    y = 0.05 + STANDARDS / (1 + STANDARDS / 25) + noise(9, 0.02)
    model = fit({"x": STANDARDS}, unit * y, "a + b * x")
    assert model.variance_["model"] == "constant"
    error = constants(model).loc["b", "error"] / unit
    assert error == pytest.approx(linregress(STANDARDS, y).stderr)
    assert any("rise and fall with x" in note for note in model.assessment_.notes)


@pytest.mark.parametrize("bend", [0, 0.04])
def test_noise_in_proportion_is_found_with_or_without_a_bend(bend):
    x = np.linspace(0.3, 8, 60)
    model = fit({"x": x}, x / (1 + bend * x) * (1 + noise(60, 0.02)), "a + b * x")
    assert model.variance_["power"] == pytest.approx(1, abs=0.4)
    assert any("rise and fall" in note for note in model.assessment_.notes) == bool(bend)
