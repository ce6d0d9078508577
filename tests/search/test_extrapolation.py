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
