"""The limits of a searched formula leave sound predictions alone, and say where they act."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, SteadfitWarning

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 10, (80, 3)), columns=list("abc"))
NOISE = RNG.normal(size=80)
CORNERS = pd.DataFrame(itertools.product(*zip(X.min(), X.max(), strict=True)), columns=X.columns)
TARGETS = {"line": X.sum(axis=1) + 1.5 * NOISE, "bent": X.a + (X.b - 5) * (X.c - 4) + 3 * NOISE}


def fit(name, **parameters):
    return FormulaRegressor(effort=0.05, random_state=0, **parameters).fit(X, TARGETS[name])


@pytest.fixture(scope="module", params=TARGETS)
def model(request):
    return fit(request.param)


def bare(model, rows):
    return model.formula_._equation.bare().predict(
        {x: rows[x].to_numpy(float) for x in rows}, len(rows)
    )


def test_no_prediction_within_the_ranges_of_the_inputs_is_moved(model):
    with warnings.catch_warnings(action="error"):
        assert model.predict(CORNERS) == pytest.approx(bare(model, CORNERS))
    assert model.optimum()["prediction"] >= bare(model, CORNERS).max() - 1e-9


def test_a_limit_acts_far_outside_them_and_that_row_is_named(model):
    rows = pd.DataFrame({"a": [5, 500], "b": 5, "c": 5})
    with pytest.warns(SteadfitWarning, match=r"a limit holds the prediction back \(1 row\)"):
        assert model.predict(rows)[1] < 100 < bare(model, rows)[1]


def test_clip_holds_to_the_range_of_the_target_and_says_so():
    with pytest.warns(SteadfitWarning, match="a limit holds the prediction back"):
        found = fit("line", clip=True).predict(CORNERS)
    assert found.min() == pytest.approx(TARGETS["line"].min())


def test_a_product_of_columns_that_move_together_stays_near_the_targets_where_they_part():
    rng = np.random.default_rng(0)
    near = np.exp(rng.normal(3, 1, 150))
    costs = pd.DataFrame({"near": near, "far": near * np.exp(rng.normal(0, 0.25, 150))})
    trips = rng.poisson(4 * (costs.far / costs.near) ** 3)
    model = FormulaRegressor(family="poisson", effort=0.05, random_state=0).fit(costs, trips)
    assert model.score(costs, trips) > 0.5
    parted = pd.DataFrame({"near": [near.min()], "far": [costs.far.max()]})
    with pytest.warns(SteadfitWarning, match="a limit holds the prediction back"):
        assert model.predict(parted)[0] < 2 * trips.max()


def test_a_product_of_unrelated_columns_goes_on_to_the_corners():
    target = X.prod(axis=1) * np.exp(0.5 * NOISE)
    model = FormulaRegressor(effort=0.05, random_state=0).fit(X, target)
    assert model.predict(CORNERS) == pytest.approx(bare(model, CORNERS))


@pytest.mark.parametrize(("apart", "noise", "is_held"), [(0.05, 0.2, True), (1.0, 0.02, False)])
def test_a_line_in_a_difference_goes_on_only_where_the_rows_settle_it(apart, noise, is_held):
    table = pd.DataFrame({"a": X.a, "b": X.a + apart * NOISE[::-1]})
    target = 2 * table.a + 20 * (table.a - table.b) + noise * NOISE
    model = FormulaRegressor(effort=0.05, random_state=0).fit(table, target)
    with warnings.catch_warnings(action="ignore"):
        (found,) = model.predict(pd.DataFrame({"a": [9], "b": [2]}))
    assert found < 40 if is_held else found == pytest.approx(158, rel=0.01)


def test_noise_that_falls_does_not_narrow_an_interval_beyond_the_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    target = x - 1 + (1.1 - x / 10) * rng.normal(size=200)
    model = FormulaRegressor(form="a + b * x").fit(pd.DataFrame({"x": x}), target)
    with warnings.catch_warnings(action="ignore"):
        low, high = model.predict_interval(pd.DataFrame({"x": [1, 9.9, 100]}))
    first, last, beyond = high - low
    assert last < min(first / 2, beyond)
