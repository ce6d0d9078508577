import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from benchmarks.transfer_tasks import rse, split
from steadfit import SteadfitError, TLGPRegressor
from steadfit._evolution.features import Data
from steadfit._evolution.gaussian_process import _negative_log_posterior, fit_gaussian_process
from steadfit._evolution.mixture import _has_signal
from steadfit._evolution.sade import SaDE
from tests.conftest import field_trial

QUICK = {"population_size": 60, "generations": 8, "random_state": 0}


def sphere(x):
    return np.sum((200 * x - 100 - 17) ** 2, axis=1)


def rastrigin(x):
    z = 10.24 * x - 5.12 - 1.3
    return np.sum(z**2 - 10 * np.cos(2 * np.pi * z) + 10, axis=1)


@pytest.mark.parametrize(("function", "goal"), [(sphere, 1e-8), (rastrigin, 1e-3)])
def test_sade_solves_ten_dimensions_within_100_000_evaluations(function, goal):
    rng = np.random.default_rng(0)
    sade = SaDE(rng.random((50, 10)), rng)
    scores, evaluations = function(sade.vectors), 50
    while scores.min() >= goal and evaluations < 100_000:
        trial_scores = function(sade.propose(scores))
        scores = np.where(sade.select(scores, trial_scores), trial_scores, scores)
        evaluations += 50
    assert function(sade.vectors).min() < goal
    assert 0 <= sade.vectors.min() <= sade.vectors.max() <= 1
    assert np.ptp(sade.probabilities) > 0.05
    assert (sade.crossover_means != 0.5).any()


def test_the_gaussian_process_has_the_right_gradient_and_learns():
    rng = np.random.default_rng(0)
    X, logs, prior = rng.normal(size=(3, 60)), rng.normal(size=6), rng.normal(size=6)
    data = X, np.sin(2 * X[0]), rng.uniform(0.5, 1.5, 60)
    value, gradient = _negative_log_posterior(logs, prior, *data)
    slopes = [
        (_negative_log_posterior(logs + step, prior, *data)[0] - value) / 1e-6
        for step in 1e-6 * np.eye(6)
    ]
    np.testing.assert_allclose(gradient, slopes, atol=1e-3)
    new = rng.uniform(-1, 1, (3, 50))
    assert np.abs(fit_gaussian_process(*data, rng).predict(new) - np.sin(2 * new[0])).max() < 0.1


def test_weights_favour_the_source_rows_of_the_right_law():
    gaps, ratios = [], []
    for seed in range(5):
        task = split(None, np.random.default_rng(seed))
        weighted, pooled = (
            TLGPRegressor(weighting=way, random_state=seed).fit(*task.train, source=task.source)
            for way in ("informed", "pooled")
        )
        assert weighted.history_["error"].is_monotonic_decreasing
        assert set(pooled.source_weights_) == {1}
        gaps.append(weighted.source_weights_[::2].mean() - weighted.source_weights_[1::2].mean())
        ratios.append(rse(weighted, *task.test) / rse(pooled, *task.test))
    assert np.median(gaps) > 0.05
    assert np.median(ratios) < 0.5


def two_relations(seed, rows=200):
    """A user's rows, and a source in other units of which every second row is mirrored."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 25, 3))
    y = X[:, 0] + np.abs(X[:, 1]) + rng.normal(0, 0.2, len(X))
    theirs = 50 + 10 * y[25:] * (-1) ** np.arange(rows)
    return X[:25], y[:25], (X[25:], theirs)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_finds_the_right_half_of_a_source_in_other_units(seed):
    X, y, source = two_relations(seed)
    model = TLGPRegressor(population_size=200, generations=25, random_state=0)
    weights = model.fit(X, y, source=source).source_weights_
    assert 0 <= weights.min() <= weights.max() <= 1
    assert roc_auc_score(np.arange(len(weights)) % 2 == 0, weights) > 0.85
    new = np.random.default_rng(9).normal(size=(500, 3))
    assert rse(model, new, new[:, 0] + np.abs(new[:, 1])) < 0.3


def test_a_source_may_be_divided_though_the_users_rows_expect_the_wrong_thing():
    rng = np.random.default_rng(0)
    columns, (expected, noise) = rng.normal(size=(3, 100)), rng.normal(size=(2, 100))
    assert _has_signal(Data(columns, columns[1] + noise, np.ones(100)), expected)
    assert not _has_signal(Data(columns, noise, np.ones(100)), expected)


def test_a_source_of_one_relation_is_not_divided():
    X, y, (theirs, target) = two_relations(0, rows=400)
    model = TLGPRegressor(**QUICK).fit(X, y, source=(theirs[::2], target[::2]))
    assert model.source_weights_.min() > 0.3


def test_source_rows_far_from_the_users_count_for_less():
    rng = np.random.default_rng(0)
    X, theirs = rng.uniform(0, 1, (30, 1)), rng.uniform(0, 5, (200, 1))
    y, target = (each[:, 0] + rng.normal(0, 0.1, len(each)) for each in (X, theirs))
    weights = TLGPRegressor(**QUICK).fit(X, y, source=(theirs, target)).source_weights_
    assert weights[theirs[:, 0] < 1].min() > 2 * weights[theirs[:, 0] > 4].max()


def test_an_unrelated_source_mostly_leaves_the_fit_as_it_is_alone():
    same = []
    for seed in range(10):
        X, y, (theirs, _) = two_relations(seed, rows=60)
        model = TLGPRegressor(**QUICK).fit(X, y, source=(theirs, 1e3 * theirs[:, 2]))
        is_same = model.formula_ == TLGPRegressor(**QUICK).fit(X, y).formula_
        same.append(is_same and not model.source_weights_.any())
    assert sum(same) >= 8


def test_source_columns_are_matched_by_name_and_rows_keep_their_order(trial):
    X, y = field_trial(60, seed=3)
    y[4] = np.nan
    model = TLGPRegressor(weighting="informed", **QUICK)
    plain = clone(model).fit(*trial, source=(X, y))
    halves = [(X[:20].iloc[:, ::-1].assign(extra=1), y[:20]), (X[20:], y[20:])]
    shuffled = model.fit(*trial, source=halves)
    assert plain.formula_ == shuffled.formula_
    assert plain.source_weights_.tolist() == shuffled.source_weights_.tolist()
    assert (len(plain.source_weights_), plain.source_weights_[4]) == (60, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.drop(columns="Wind"), y), "lacks the column 'Wind'"),
        (lambda X, y: (X, y * np.nan), "no usable rows"),
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X.assign(Wind="calm"), y), "'Wind' should hold numbers"),
        (lambda X, y: X, "must be a pair"),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(trial, spoil, message):
    with pytest.raises(SteadfitError, match=message):
        TLGPRegressor(**QUICK).fit(*trial, source=spoil(*trial))


def test_the_command_takes_a_source(command, trial, tmp_path):
    own, other = tmp_path / "own.csv", tmp_path / "other.csv"
    pd.concat(trial, axis=1).to_csv(own, index=False)
    pd.concat(field_trial(seed=2), axis=1).to_csv(other, index=False)
    arguments = "fit", own, "--target", "Ozone", "--source", other, "--max-time", 0, "--method"
    status, output, _ = command(*arguments, "tlgp", "--json")
    assert (status, json.loads(output)["r2"] > 0) == (0, True)
    assert "--source does not go with --method vrgp" in command(*arguments, "vrgp")[2]
    trial[0].to_csv(other, index=False)
    assert f"no column 'Ozone' in the source {other}" in command(*arguments, "tlgp")[2]
