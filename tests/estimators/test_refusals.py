"""Unusual frames fit, and whatever is refused is refused with our own error."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from steadfit import SteadfitError, TLGPRegressor, VRGPRegressor
from tests.printed import from_python

X = pd.DataFrame(np.random.default_rng(0).uniform(0, 9, (40, 2)), columns=["a", "b"])
y = X["a"] + 5 * (X["b"] > 4)


def new():
    return VRGPRegressor(population_size=20, generations=3, random_state=0)


@pytest.mark.parametrize("names", [["a", 7], [np.str_("a"), np.str_("b")], [np.str_("a"), "b"]])
def test_bins_and_odd_names_fit(names):
    frame = X.assign(b=pd.cut(X["b"], [1, 4, 9])).set_axis(pd.Index(names, dtype=object), axis=1)
    model = new().fit(frame, y)
    assert list(model.feature_names_in_) == list(map(str, names))
    assert model.score(frame, y) > 0.9
    exported = from_python(model.formula_, frame.rename(columns=str))
    np.testing.assert_allclose(exported, model.predict(frame))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: new().fit(X["a"], y),
        lambda: new().fit(None, y),
        lambda: new().fit(sparse.csr_array(X), y),
        lambda: new().fit(X, X),
        lambda: new().fit(X, 3),
        lambda: new().fit(X, y, ["heavy"] * 40),
        lambda: new().predict(X),
        lambda: new().set_params(speed=3),
        lambda: new().fit(X, y).predict(X[["b", "a"]]),
        lambda: new().fit(X.to_numpy(), y).predict(np.ones((2, 3))),
        lambda: new().fit(X, y).score(X, y[:3]),
        lambda: new().fit(X, y).formula_.predict({"a": 1}),
        lambda: TLGPRegressor().fit(X, y, source=(None, y)),
    ],
)
def test_a_refusal_is_our_own(mistake):
    with pytest.raises(SteadfitError):
        mistake()
