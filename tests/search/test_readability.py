"""Terms that people expect."""

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, load
from tests import programs


def fitted(X, y, **parameters):
    return FormulaRegressor(random_state=0, **{"effort": 0.05, **parameters}).fit(
        pd.DataFrame(X), y
    )


def terms(model):
    return sorted(map(str, model.formula_.terms))


def test_levels_that_act_alike_share_a_term_in_every_export(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": rng.choice([*"abcdef"], 150), "x": rng.normal(size=150)})
    fitted(X, X.x + 3 * X.day.isin(["b", "e"]) + rng.normal(0, 0.5, 150), max_terms=2).save(
        tmp_path / "m.json"
    )
    model = load(tmp_path / "m.json")
    assert terms(model) == ['day is "b" or "e"', "x"]
    assert model.assessment_.verdict == "linear"
    assert model.assessment_.stability == {"day": 1, "x": 1}
    in_sql = programs.run_sql("sqlite", model.formula_.to_sql(), X)
    assert in_sql == pytest.approx(model.predict(X))


def test_a_column_of_two_values_is_plain_and_a_hump_is_smooth():
    rng = np.random.default_rng(0)
    x, flag = rng.uniform(0, 10, 120), rng.integers(0, 2, 120)
    y = 4 * flag - 0.3 * (x - 6) ** 2 + rng.normal(size=120)
    found = terms(fitted({"x": x, "flag": flag}, y, monotonic={"flag": 1}))
    assert [term for term in found if "flag" in term] == ["flag"]
    assert any("²" in term for term in found)
    assert not any("max" in term or "min" in term for term in found)


def test_the_place_and_width_of_a_step_are_part_of_its_shape():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (120, 2)), columns=["x", "z"])
    model = fitted(
        X, 4 * np.tanh((X.x - 6) / 2) + X.z + rng.normal(0, 1.5, 120), smooth=True, effort=1
    )
    assert "tanh" in str(model.formula_)
    assert not model.constants_["name"].str.startswith("constant").any()


@pytest.mark.parametrize("time", [False, "year"])
def test_a_product_with_a_column_far_from_zero_is_centred(time):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": rng.uniform(1990, 2020, 100), "b": rng.uniform(1, 5, 100)})
    model = fitted(X, (X.year - 1990) * X.b + rng.normal(0, 3, 100), time=time)
    assert "b × (year − " in str(model.formula_)
    assert max(abs(term.coefficient) for term in model.formula_.terms) < 30
