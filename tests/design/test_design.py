"""Subjects and time, taken with no option."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import steadfit
from benchmarks.default_tables import KINDS
from benchmarks.defaults import taken
from steadfit import FormulaClassifier, FormulaRegressor
from steadfit._search.time.spurious import _explains_rows_of_one_time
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


def panel(seed=0, shocks=0.0):
    rng = np.random.default_rng(seed)
    unit, year = np.divmod(np.arange(14 * 10), 10)
    X = pd.DataFrame({"city": [f"C{x}" for x in unit], "year": 2001 + year, "ban": unit % 2})
    y = rng.normal(0, 4, 14)[unit] + 0.7 * year + rng.normal(0, shocks, 10)[year]
    return X.assign(wealth=rng.uniform(1, 9, 14)[unit]), y + rng.normal(size=len(X))


@pytest.mark.parametrize("trait", ["ban", "wealth"])
def test_a_form_is_tried_on_the_units_that_its_column_belongs_to(trait):
    X, y = panel()
    form = f"a + b * {trait} + c * (year - 2001)"
    assert taken(X, y, form=form) == {"groups": "city"}
    assert "groups" not in taken(X, y)


def test_labels_of_doses_are_no_groups_though_the_form_misfits():
    dose = np.arange(1, 11).repeat(3)
    X = pd.DataFrame({"dose": dose, "dose level": [f"S{x}" for x in dose]})
    y = 50 * dose / (3 + dose) + np.random.default_rng(0).normal(0, 0.3, 30)
    assert taken(X, y, form="a + b * dose") == {}


def test_errors_that_time_leaves_as_they_were_do_not_claim_to_allow_for_it():
    X, y = panel()
    model = FormulaRegressor(form="a + b * ban + c * (year - 2001)", time="year")
    assert model.fit(X, y, groups=False)._estimates().dependence is None


@pytest.mark.parametrize("gap", [np.nan, -999])
def test_a_gap_among_subjects_is_filled_from_its_neighbours_or_counted_apart(gap):
    X, y = rats(count=6)
    X["rat"] = np.repeat(np.arange(1.0, 7), [2, 8, 5, 5, 3, 7])
    X.loc[[4, 10], "rat"] = gap
    model = FormulaRegressor(form="a + b * feed").fit(X, y)
    assert "naming 6 subjects" in notes(model)
    assert "names none (row 10)" in notes(model)
    assert taken(X, y)["groups"] == "rat"


def test_subjects_that_are_named_only_on_their_first_row(command, tmp_path):
    X, y = rats()
    X.assign(rat=X.rat.mask(X.rat.duplicated()), mass=y).to_csv(tmp_path / "t.csv", index=False)
    printed = command("fit", tmp_path / "t.csv", "--target", "mass", "--effort", 0.05)[1]
    assert "naming 16 subjects" in printed


def test_numbers_that_start_again_in_each_arm():
    X, y = rats()
    who = np.arange(80) // 5
    X = X.assign(rat=who % 8 + 1, arm=np.where(who < 8, "sham", "drug"))
    model = FormulaRegressor(form="a + b * feed", random="a").fit(X, y)
    assert "naming 16 subjects" in notes(model)
    assert model.subjects_["group"].iloc[-1] == "drug 8"
    crossover = 3 * X.feed + 5 * np.sin(X.rat**2) + np.random.default_rng(0).normal(size=80)
    assert "whatever their arm" in notes(FormulaRegressor(form="a + b * feed").fit(X, crossover))


def test_labels_that_nearly_match_the_subjects_are_no_inputs():
    X, y = rats()
    who = np.arange(80) // 5
    X["owner"], X["diet"] = [f"Keeper{min(x, 13)}" for x in who], np.where(who % 2, "oats", "rye")
    X.loc[2, "owner"], X.loc[7, "owner"] = "Keeper0 at home", None
    model = quick().fit(X, y)
    assert set(model._rows.cells) == {"feed", "diet"}
    assert "Left out owner" in notes(model)


def test_a_code_among_levels_weights_or_exposures_sets_its_row_aside():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 5, 30), "sex": np.arange(30) % 2})
    X["hours"], y = rng.uniform(2, 6, 30), 2 * X.x + rng.normal(0, 0.3, 30)
    counts = rng.poisson(X.hours * (1 + X.x))
    X.loc[3, "sex"], X.loc[8, "hours"] = -9, 999
    assert taken(X, y, form="a + b * x", by="sex") == {"set_aside": [3]}
    weighted = FormulaRegressor(form="a + b * x").fit(X, y, X.hours)
    rates = FormulaRegressor(form="a + b * x", family="poisson", exposure="hours").fit(X, counts)
    for model in (weighted, rates):
        assert "999 in hours as missing" in notes(model)
        assert model.assessment_.design["set_aside"] == [8]


def test_a_code_that_the_other_column_bears_out_is_a_value():
    x = np.append(np.arange(1.0, 12), 9999)
    y = 500 - 3 * x + np.random.default_rng(0).normal(size=12)
    assert taken(pd.DataFrame({"x": x}), y, form="a + b * x") == {}
    assert taken(pd.DataFrame({"y": y}), x, form="a + b * y") == {}
    y[-1] = 480
    assert taken(pd.DataFrame({"x": x}), y, form="a + b * x")["set_aside"] == [11]


def test_errors_allow_for_the_groups_where_time_matters_more():
    X, y = panel()
    y += 12 * np.sin((X.year - 2001) / 3)
    both, groups = (
        FormulaRegressor(form="a + b * ban", time=time).fit(X, y).constants_["error"]
        for time in ("year", False)
    )
    assert both[0] > groups[0]
    assert both[1] >= 0.99 * groups[1]


def cross_section(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": rng.integers(2000, 2012, rows), "size": rng.uniform(0, 10, rows)})
    return X, 2 * X["size"] + X.year - 2000 + rng.normal(size=rows)


def test_a_few_scattered_rows_are_no_series():
    assert taken(*cross_section(36)) == {}
    assert taken(*cross_section(90)) == {"time": "year"}


def test_what_tells_the_rows_of_one_time_apart_is_no_chance_drift():
    X, _ = cross_section(90)
    times, size = X.year.to_numpy(), X["size"].to_numpy()
    drift = 40.0 * (times - 2000)
    plan = SimpleNamespace(
        rows=SimpleNamespace(target=drift + size, groups=None),
        splits=SimpleNamespace(times=times, scored=times > 2005),
    )
    assert _explains_rows_of_one_time(plan, size)
    assert not _explains_rows_of_one_time(plan, drift)
    assert not _explains_rows_of_one_time(plan, drift + size[::-1])
