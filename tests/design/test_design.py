"""Subjects and time, taken with no option."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import steadfit
from benchmarks.default_tables import KINDS
from benchmarks.defaults import taken
from steadfit import FormulaClassifier, FormulaRegressor
from tests.estimators.test_default import quick

NOTHING = {"groups": None, "time": None, "set_aside": []}


def notes(model):
    return " ".join(model.assessment_.notes)


def rats(count=16, visits=5, between=6.0, seed=0):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), visits)
    X = pd.DataFrame({"rat": [f"Whiskers{x}" for x in who], "feed": rng.uniform(0, 10, len(who))})
    y = 40 + 3 * X.feed + between * rng.normal(size=count)[who] + rng.normal(size=len(who))
    return X, y.rename("mass")


def diary(pattern, step="D", rows=120):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"day": pd.date_range("2015-01-01", None, rows, step)})
    X["rain"] = rng.uniform(0, 5, rows)
    return X, (50 + pattern(X.day, rng) + rng.normal(size=rows)).rename("level")


def walk(days, rng):
    return pd.Series(2 * rng.normal(size=len(days)).cumsum())


@pytest.mark.parametrize("kind", KINDS)
def test_tables_of_each_kind_are_mostly_read_rightly(kind):
    tables = (KINDS[kind](np.random.default_rng(seed)) for seed in range(8))
    right = [taken(X, y, form=form) == design for X, y, design, form in tables]
    assert sum(right) >= (4 if kind == "a tenfold input" else 7)


def test_numbered_subjects_are_groups_and_intervals_hold_for_new_ones():
    X, y = rats(count=120)
    X["rat"], own = np.repeat(np.arange(120), 5), X.index < 120
    model = quick().fit(X[own], y[own])
    assert model.assessment_.design == NOTHING | {"groups": "rat"}
    assert model.formula_.columns == ["feed"]
    assert "Took rat as naming 24 subjects" in notes(model)
    low, high = model.predict_interval(X[~own])
    assert np.mean((low <= y[~own]) & (y[~own] <= high)) > 0.8


@pytest.mark.parametrize("given", [False, True])
def test_no_subject_is_named_even_where_they_do_not_differ(given, tmp_path):
    X, y = rats(between=0)
    X["tag"] = X.rat + " junior"
    model = quick().fit(X, y, groups=X.rat if given else None)
    model.save(tmp_path / "model.json")
    assert "Whiskers" not in (tmp_path / "model.json").read_text("utf-8")
    assert steadfit.load(tmp_path / "model.json").assessment_.design["groups"] == "rat"


def test_a_form_gets_the_errors_of_the_groups_that_were_found():
    X, y = rats()
    X["junk"] = [[1], {}] * 40
    found, given, without = (
        FormulaRegressor(form="a + b * feed", random_state=0).fit(X, y, groups=groups)
        for groups in (None, X.rat, False)
    )
    pd.testing.assert_frame_equal(found.constants_, given.constants_)
    assert found.assessment_.r2 == given.assessment_.r2 != without.assessment_.r2
    assert without.assessment_.design == NOTHING


@pytest.mark.parametrize(
    "naming",
    [{"require": "rat"}, {"by": "rat"}, {"form": 'a * feed + b * (rat == "Whiskers1")'}],
    ids=lambda naming: next(iter(naming)),
)
def test_a_column_that_the_user_names_is_not_taken(naming):
    assert taken(*rats(), **naming) == {}


@pytest.mark.parametrize(
    ("name", "count", "is_taken"),
    [("PatientID", 5, True), ("x", 20, True), ("x", 12, False), ("variety", 20, False)],
)
def test_subjects_are_told_from_treatments_by_name_or_number(name, count, is_taken):
    X, y = rats(count)
    assert bool(taken(X.rename(columns={"rat": name}), y)) == is_taken


def test_levels_and_amounts_under_a_subjects_name_stay_inputs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"litter": 1 + rng.poisson(3, 200)})
    X["subject"] = rng.choice(["Latin", "art", "maths", "music", "history"], 200)
    assert taken(X, X.litter + 3 * (X.subject == "art") + rng.normal(size=200)) == {}


def test_what_is_found_causes_no_refusal():
    X, y = rats()
    assert not quick().fit(X[["rat"]], y).formula_.terms
    assert taken(X.assign(rat=X.rat.mask(X.index == 3)), y) == {"groups": "rat"}
    assert taken(*rats(count=1100, visits=2)) == {"groups": "rat"}


def test_subjects_with_no_column_get_a_note():
    X, y = rats()
    age, length = np.random.default_rng(0).uniform(1, 9, (2, 16)).repeat(5, axis=1)
    model = quick().fit(X[["feed"]].assign(age=age, length=length), y)
    assert "age and length repeat together" in notes(model)


def test_a_random_walk_is_scored_forward_in_time():
    X, y = diary(walk)
    model = quick().fit(X, y)
    assert model.assessment_.design["time"] == "day"
    assert model.assessment_.r2 == quick(time="day").fit(X, y).assessment_.r2
    assert quick(time=False).fit(X, y).assessment_.r2 > max(0.5, model.assessment_.r2)


def test_a_noisy_trend_along_years_is_not_put_down_to_chance():
    rng = np.random.default_rng(0)
    year = rng.integers(1990, 2020, 60)
    model = quick().fit(pd.DataFrame({"year": year}), 0.5 * (year - 1990) + rng.normal(0, 2, 60))
    assert (model.assessment_.design["time"], model.formula_.columns) == ("year", ["year"])


def test_clean_growth_along_years_is_a_curve_and_no_drift():
    X = pd.DataFrame({"year": np.arange(1900, 2000, 4)})
    y = 300 / (1 + np.exp((1950 - X.year) / 9)) + np.random.default_rng(0).normal(0, 4, len(X))
    assert taken(X, y) == {}


def test_a_month_that_stands_out_is_a_season_and_no_slip():
    X, y = diary(lambda days, _: 25 * (days.dt.month == 8), "MS", 60)
    X["day"] = X.day.dt.strftime("%Y-%m-%d")
    assert taken(X[:36], y[:36]) == {"time": "day"}
    model = quick().fit(X[:48], y[:48])
    assert "August" in str(model.formula_)
    assert np.abs(model.predict(X[48:]) - y[48:]).max() < 4


def test_a_drift_that_cannot_be_acted_on_gets_a_note():
    X, y = diary(walk)
    model = FormulaRegressor(form="a + b * rain").fit(X.assign(day=X.day.mask(X.index == 5)), y)
    assert model.assessment_.design == NOTHING
    assert "not taken as the time, since some rows lack it" in notes(model)


def test_yes_or_no_has_subjects_and_time_too():
    X, y = rats()
    model = FormulaClassifier(form="a + b * feed").fit(X, y > y.median())
    assert model.assessment_.design["groups"] == "rat"
    X, y = diary(lambda days, _: days.dt.day_of_year / 30)
    model = FormulaClassifier(form="a + b * rain").fit(X, y > y.median())
    assert model.assessment_.design["time"] == "day"


def test_the_command_sees_columns_that_its_form_does_not_use(command, tmp_path):
    X, y = rats()
    odd = np.resize(["01/02/2024", "03/04/2024"], len(y))  # which could be read in two ways
    X.assign(odd=odd, mass=y).to_csv(path := tmp_path / "rats.csv", index=False)
    fit = ("fit", path, "--target", "mass", "--form", "a + b * feed")
    assert "--no-group" in command(*fit, "--out", tmp_path / "out")[1]
    assert len(steadfit.load(tmp_path / "out/model.json").predict(X[["feed"]])) == len(y)
    assert json.loads(command(*fit, "--json")[1])["design"]["groups"] == "rat"
    assert json.loads(command(*fit, "--json", "--no-group")[1])["design"] == NOTHING


def test_the_command_takes_dates_for_a_form(command, tmp_path):
    X, y = diary(walk)
    X.assign(level=y).to_csv(path := tmp_path / "diary.csv", index=False)
    fit = ("fit", path, "--target", "level", "--form", "a + b * rain", "--json")
    assert json.loads(command(*fit)[1])["design"]["time"] == "day"
    assert json.loads(command(*fit, "--no-time")[1])["design"] == NOTHING


def test_the_command_takes_months_and_reads_them_in_new_rows(command, tmp_path):
    X, y = diary(lambda days, _: days.index / 3, "MS", 48)
    X.assign(day=X.day.dt.strftime("%b %Y"), level=y).to_csv(
        path := tmp_path / "d.csv", index=False
    )
    command("fit", path, "--target", "level", "--effort", 0.05, "--out", tmp_path / "out")
    assert steadfit.load(tmp_path / "out/model.json").assessment_.design["time"] == "day"
    predicted = pd.read_csv(io.StringIO(command("predict", tmp_path / "out/model.json", path)[1]))
    assert np.abs(predicted.prediction - y).max() < 4


def test_no_note_in_the_report_names_a_subject(command, tmp_path):
    X, y = rats()
    X.loc[1, "rat"] = "WHISKERS0"
    X.assign(mass=y).to_csv(path := tmp_path / "rats.csv", index=False)
    command("fit", path, "--target", "mass", "--effort", 0.05, "--out", tmp_path / "out")
    assert "whiskers" not in (tmp_path / "out/report.html").read_text("utf-8").lower()
