"""The score, the verdict and the notes, on tables that once misled."""

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor
from tests.estimators.test_default import quick
from tests.intervals import intervals_of


def table(rows, columns="abc", seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.uniform(1, 4, (rows, len(columns))), columns=list(columns)), rng.normal(
        size=rows
    )


def notes(model):
    return " ".join(model.assessment_.notes)


def test_columns_that_matter_only_together_are_found_in_every_fold():
    X, noise = table(400, "abcdefghijkl")
    model = quick().fit(X - 2.5, 1.5 * (X.d - 2.5) * (X.k - 2.5) + noise)
    assert model.formula_.columns == ["d", "k"]
    assert model.assessment_.r2 == pytest.approx(0.56, abs=0.07)


@pytest.mark.parametrize("unit", [1, 2.2])
def test_a_difference_of_near_equal_columns_is_found(unit):
    X, noise = table(90)
    X = X.assign(start=50 * X.a, end=unit * (50 * X.a + X.b)).drop(columns=["a", "b"])
    model = quick().fit(X, 4 * (X.end / unit - X.start) + noise)
    assert model.assessment_.verdict == "linear"
    assert model.assessment_.r2 > model.assessment_.baselines["straight line"] - 0.02 > 0.8


def test_every_size_has_one_score_and_the_tables_verdict():
    X, noise = table(80)
    model = quick().fit(X, 3 * X.a * X.b + noise)
    for terms, r2 in zip(model.ladder_["terms"], model.ladder_["r2"], strict=True):
        assessment = model.with_terms(terms).assessment_
        assert (assessment.r2, assessment.verdict) == (r2, "formula")
    assert "not the formula that was chosen" in str(model.with_terms(0).assessment_)


def test_many_weak_columns_are_not_called_no_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 40))
    assessment = quick(max_terms=2).fit(X, 0.25 * X.sum(axis=1) + rng.normal(size=150)).assessment_
    assert assessment.verdict != "no signal"
    assert "The straight line, which uses every column, predicts clearly better" in str(assessment)


def test_a_slip_is_found_where_a_candidate_bends_to_meet_it():
    rng = np.random.default_rng(1)
    X, row = rng.uniform(1, 5, (100, 4)), int(rng.integers(100))
    y = 10 + 3 * X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=100)
    y[row] *= 10
    assert FormulaRegressor(random_state=1).fit(X, y).assessment_.suspect_rows == [row]


def test_the_target_in_disguise_is_named():
    X, noise = table(50)
    y = np.exp(X.a + noise).rename("y")
    assert "logged gives y almost exactly" in notes(
        quick().fit(X.assign(logged=np.log(y).round(3)), y)
    )


def test_the_order_of_rows_is_named_only_where_it_matters():
    steps = np.random.default_rng(3).normal(size=(120, 4))
    walks = steps.cumsum(axis=0)
    assert "order matters" in notes(quick().fit(walks[:, :3], walks[:, 3]))
    assert "order matters" not in notes(quick().fit(walks[:, :3], walks[:, 0] + steps[:, 3]))


def test_intervals_follow_the_weights_and_stay_possible():
    errors, weights = np.repeat([1.0, 9.0], 50), np.repeat([100.0, 1.0], 50)
    assert intervals_of(errors).width(0.9) == 9
    assert intervals_of(errors, weights).width(0.9) == 1
    X, noise = table(80)
    low, high = quick().fit(X, np.maximum(0, X.a - 2 + 0.5 * noise)).predict_interval(X)
    assert low.min() == 0 < high.min()


def test_a_source_in_other_units_keeps_the_clip():
    (X, noise), (source, more) = table(30), table(300, seed=1)
    y = X.a * X.b + 0.3 * noise
    model = quick(clip=True).fit(X, y, source=(source, 1000 * (source.a * source.b + 0.3 * more)))
    assert model.assessment_.transfer.verdict == "helped"
    assert model.formula_._equation.high < 1.5 * y.max()
