import numpy as np
import pandas as pd
import pytest

from steadfit import SteadfitError
from tests.estimators.test_default import quick

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-2, 2, (120, 4)), columns=list("abcd")).assign(
    kind=["p", "q"] * 60, one=1
)
Y = X.a + 1.5 * X.a * X.b - (X.c - 0.7) ** 2 + RNG.normal(0, 0.3, 120)


def steps_along(formula, column):
    """Changes in the prediction along lines through random points, far beyond the rows too."""
    lines = pd.DataFrame(np.random.default_rng(1).uniform(-4, 4, (200, 4)), columns=list("abcd"))
    grid = lines.loc[lines.index.repeat(50)].assign(
        kind="p", **{column: np.tile(np.linspace(-4, 4, 50), 200)}
    )
    return np.diff(formula.predict(grid).reshape(200, 50))


def test_every_rung_is_monotonic_everywhere():
    free = quick().fit(X, Y).formula_
    assert max(steps_along(free, "a").min(), steps_along(free, "c").min()) < -0.01
    model = quick(monotonic={"a": 1, "c": 1}).fit(X, Y)
    assert {"a", "c"} <= set(model.formula_.columns)
    for formula in model.ladder_["formula"]:
        assert min(steps_along(formula, "a").min(), steps_along(formula, "c").min()) >= -1e-12


def test_a_law_that_runs_the_wrong_way_is_not_offered():
    positive, target = X[["a"]] + 3, 5 / (X.a + 3)
    assert "5 / a" in str(quick(monotonic={"a": -1}).fit(positive, target).formula_)
    assert not quick(monotonic={"a": 1}).fit(positive, target).formula_.terms


def test_required_columns_are_in_every_rung_and_excluded_ones_in_none():
    model = quick(require=["d", "kind"], exclude=["c", "day"]).fit(X.assign(day=pd.Timestamp(0)), Y)
    for formula in model.ladder_["formula"]:
        assert {"d", "kind"} <= set(formula.columns) <= {"a", "b", "d", "kind"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"require": ["a"], "exclude": ["a"]}, "both `require` and `exclude`"),
        ({"require": ["one"]}, "constant"),
        ({"require": ["a", "b"], "max_terms": 1}, "allows 1"),
        ({"monotonic": {"kind": 1}}, "does not hold numbers"),
        ({"monotonic": {"a": 2}}, "rising"),
        ({"monotonic": {"A": 1}}, "Did you mean 'a'"),
    ],
)
def test_an_impossible_request_is_refused_before_the_search(monkeypatch, parameters, message):
    monkeypatch.setattr("steadfit._search.search.find_formulas", None)
    with pytest.raises(SteadfitError, match=message):
        quick(**parameters).fit(X, Y)
