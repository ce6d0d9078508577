"""Rows in time."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchmarks import series
from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, SteadfitWarning, load
from steadfit._estimators.times import with_times
from steadfit._estimators.training import training_rows
from steadfit._expression.operators import evaluate
from steadfit._expression.seasons import HOURS, MONTHS, WEEKDAYS, part_of
from steadfit._expression.tree import Numeric
from steadfit._search.candidates import CANDIDATES
from steadfit._search.candidates.context import SearchContext
from steadfit._search.settings import Settings
from steadfit._search.time.forward_splits import forward_splits
from steadfit._search.validation.plan import CrossValidation


def quick(**parameters):
    return FormulaRegressor(**{"time": "t", "effort": 0.05, "random_state": 0, **parameters})


def noise(count, carried=0.0, seed=0):
    return lfilter([1], [1, -carried], np.random.default_rng(seed).normal(size=count))


def test_the_calendar_agrees_with_pandas():
    moments = pd.Timestamp("1895-01-01") + pd.to_timedelta(np.arange(0, 215 * 8766, 29), "h")
    days = moments.day_of_year - 1 + moments.hour / 24
    values = {Numeric("t"): (moments.year + days / (365 + moments.is_leap_year)).to_numpy()}
    for cycle, right in (
        (MONTHS, moments.month),
        (WEEKDAYS, moments.day_of_week + 1),
        (HOURS, moments.hour),
    ):
        assert np.array_equal(evaluate(part_of("t", cycle), values), right)


@pytest.mark.parametrize("groups", [None, np.arange(90) % 9])
def test_splits_go_forward_between_times_and_keep_groups_apart(groups):
    times = np.random.default_rng(0).integers(0, 20, 90).astype(float)
    splits = forward_splits(times, groups, 0, np.random.default_rng(0))
    for split in splits.folds:
        assert times[split.training].max() < times[split.held_out].min()
        assert groups is None or not set(groups[split.training]) & set(groups[split.held_out])
    assert np.array_equal(np.sum([s.held_out for s in splits.folds], axis=0), times >= 10)


def test_a_row_never_changes_a_formula_that_is_scored_before_it():
    X = pd.DataFrame({"t": np.arange(80.0), "x": noise(80, seed=1)})
    y = 0.1 * X.t + 2 * X.x + noise(80)

    def formulas(target):
        rows, time = with_times(training_rows(X, target, None, ()), X, "t")
        splits = forward_splits(rows.times, None, 0, np.random.default_rng(0))
        settings = Settings(effort=0.05, scales=("linear",), time=time, clip=False)
        plan = CrossValidation(rows, splits, settings, 0)
        context = SearchContext(plan)
        candidates = [each for kind in CANDIDATES for each in kind.applicable(context)]
        return [[each.fit(fold) for fold in plan.folds] for each in candidates]

    before, after = formulas(y), formulas(y + 5 * (X.t == 60))  # which the third fold holds out
    assert len(before) > 5
    for first, second in zip(before, after, strict=True):
        assert (first[:3], first[3] == second[3]) == (second[:3], False)


def test_a_season_multiplies_a_trend_and_the_forecast_knows_its_reach(tmp_path):
    t = np.delete(np.arange(132.0), [7, 8, 30, 71])
    truth = 40 * np.exp(0.015 * t) * np.where(t % 6 == 2, 1.5, 1) * np.where(t % 6 == 5, 0.7, 1)
    X = pd.DataFrame({"t": t})
    quick().fit(X[:-8], (truth * np.exp(0.03 * noise(128)))[:-8]).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.formula_.scale == "log"
    assert model.predict(X[-8:]) == pytest.approx(truth[-8:], rel=0.04)
    assert model.assessment_.baselines["mean"] == pytest.approx(0, abs=1e-9)
    assert model.assessment_.r2 > model.assessment_.baselines["last value"]
    assert "up to 13 units of t ahead" in str(model.assessment_)
    with pytest.warns(SteadfitWarning):
        model.predict(pd.DataFrame({"t": [170]}))


def test_a_wave_is_found_in_uneven_times():
    t = np.sort(np.random.default_rng(0).uniform(0, 150, 200))
    model = quick().fit(pd.DataFrame({"t": t}), 5 * np.sin(2 * np.pi * t / 17) + noise(200))
    assert model.formula_.predict({"t": [157.25]}) == pytest.approx(5, abs=0.5)


def test_one_short_rise_is_a_trend_and_no_season():
    model = quick().fit(pd.DataFrame({"t": range(10)}), 3 + 7 * np.arange(10))
    assert model.formula_.predict({"t": [10, 11]}) == pytest.approx([73, 80])


@pytest.mark.parametrize("trial", [series.random_walks, series.drifting_input])
def test_drift_is_told_from_a_relation(trial):
    assert trial(quick(), np.random.default_rng(0))["figure"]


def test_errors_allow_for_misses_that_follow_one_another():
    X, design = pd.DataFrame({"t": np.arange(400.0)}), np.c_[np.ones(400), np.arange(400.0)]
    solver = np.linalg.pinv(design)[1]
    right = np.sqrt(
        solver @ 0.7 ** np.abs(np.subtract.outer(range(400), range(400))) @ solver / 0.51
    )
    model = quick(form="a + b * t").fit(X, 0.01 * X.t + noise(400, 0.7))
    assert model.constants_["error"][1] == pytest.approx(right, rel=0.2)


def test_counts_and_classes_have_seasons_too():
    rng, X = np.random.default_rng(0), pd.DataFrame({"t": np.arange(280.0), "x": noise(280)})
    busy = X.t % 7 >= 5
    counts = quick(family="poisson").fit(X, rng.poisson(np.where(busy, 20, 6)))
    assert counts.formula_.predict({"t": [280, 285], "x": [0, 0]}) == pytest.approx(
        [6, 20], rel=0.2
    )
    classes = FormulaClassifier(time="t", effort=0.05, random_state=0).fit(
        X, rng.random(280) < 0.1 + 0.8 * busy
    )
    assert classes.predict(pd.DataFrame({"t": [281, 285], "x": 0})).tolist() == [False, True]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([1, 2, None, 4, 5, 6], "blank in row 2"),
        ([1, 1, 1, 2, 2, 2], "only 2 distinct"),
        ([*"abcdef"], "dates or numbers"),
    ],
)
def test_a_time_that_orders_nothing_is_refused(times, message):
    with pytest.raises(SteadfitError, match=message):
        quick().fit(pd.DataFrame({"t": times, "x": range(6)}), range(6))


def test_only_the_month_that_differs_gets_a_term():
    months = pd.date_range("2021-01-01", periods=36, freq="MS")
    model = quick().fit(pd.DataFrame({"t": months}), 100 + 50 * (months.month == 12) + noise(36))
    assert len(model.formula_.terms) == 1
    assert "December" in str(model.formula_)


def test_a_season_is_found_beside_a_stronger_column():
    X = pd.DataFrame({"t": pd.date_range("2024-02-20", periods=400, freq="h"), "x": noise(400)})
    model = quick().fit(X, 5 * (X.t.dt.hour == 13) + 2 * X.x + 0.3 * noise(400, seed=1))
    assert model.assessment_.r2 > 0.95
