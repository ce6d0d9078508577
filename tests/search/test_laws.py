from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.laws import CURVES, score_curve
from steadfit import FormulaRegressor
from steadfit._export.text import Text
from steadfit._expression.tree import Numeric, call
from steadfit._model.equation import Equation
from steadfit._search.laws.dimensionless import dimensionless_group
from steadfit._search.laws.product_sums import product_sums
from steadfit._search.laws.sample import LawSample
from steadfit._search.laws.shorten import shortest
from steadfit._search.laws.tuning import polished
from tests.printed import from_text

M, V = Numeric("m"), Numeric("v")
TABLE = pd.DataFrame(
    np.random.default_rng(0).uniform([4, 1, 0], [9, 3, 5], (80, 3)), columns=list("mvz")
)


def sample_for(target):
    values = {Numeric(name): TABLE[name].to_numpy() for name in TABLE}
    return LawSample(values, target.to_numpy(), np.ones(80), "linear")


def written(expression):
    return Text(Equation("y", 0, (), ())).write(expression)


def headline(model):
    return str(model.formula_).split("\n")[0]


def test_constants_snap_and_a_useless_intercept_goes():
    sample = sample_for(0.5 * TABLE.m * TABLE.v**2)
    powers = call("mul", call("pow", M, 1.0001), call("pow", V, 1.9997))
    rough = sample.score(call("add", call("mul", 0.49998, powers), 3e-9), searched=False)
    assert written(polished(rough, sample).expression) == "0.5 × m × v²"


def test_an_exponent_that_the_rows_reject_does_not_snap():
    sample = sample_for(TABLE.v**1.93 + np.random.default_rng(1).normal(0, 0.01, 80))
    law = polished(sample.score(call("mul", 1, call("pow", V, 2)), searched=False), sample)
    assert written(law.expression).startswith("v^1.9")


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (
            call("mul", call("sqrt", call("add", M, V)), call("sqrt", call("sub", M, V))),
            "√(m² − v²)",
        ),
        (call("div", M, call("mul", V, call("add", 1, call("div", 1, V)))), "m / (1 + v)"),
        (call("add", 5, call("mul", 2, call("log", call("mul", np.exp(-1), V)))), "3 + 2 × log(v)"),
    ],
)
def test_a_law_is_written_in_its_shortest_form(expression, text):
    assert written(shortest(expression, sample_for(TABLE.m))) == text


@pytest.mark.parametrize(
    ("target", "text", "verdict"),
    [
        (0.5 * TABLE.m * TABLE.v**2, "y = 0.5 × m × v²", "formula"),
        (7 + 2 * TABLE.z, "y = 7 + 2 × z", "linear"),
    ],
)
def test_an_exact_law_prints_exactly_and_is_not_clipped(target, text, verdict):
    model = FormulaRegressor(random_state=0).fit(TABLE, target.rename("y"))
    assert (headline(model), model.assessment_.verdict) == (text, verdict)
    assert model.formula_.predict(10 * TABLE).min() > target.min()
    assert model.formula_.predict(10 * TABLE).max() > 3 * target.max()


def test_the_search_finds_a_law_and_guards_its_domain():
    model = FormulaRegressor(random_state=0).fit(TABLE, 1 / np.sqrt(1 - (TABLE.v / TABLE.m) ** 2))
    assert model.assessment_.r2 > 1 - 1e-9
    assert model.formula_.columns == ["m", "v"]
    assert model.formula_.predict({"m": [50], "v": [40]}) == pytest.approx(5 / 3)
    outside = pd.DataFrame({"m": [1, 2, 0, -3], "v": [2, 2, 0, 1]})
    assert np.isfinite(model.formula_.predict(outside)).all()
    np.testing.assert_allclose(from_text(model.formula_, outside), model.formula_.predict(outside))


@pytest.mark.parametrize("name", CURVES)
def test_a_textbook_curve_is_found_in_noise_and_extrapolates(name):
    result = score_curve(None, name, relative=False, seed=0, effort=0.1)
    assert result["as_that_curve"], result["formula"]
    assert result["holds_beyond"]


@pytest.mark.parametrize("name", ["logistic", "power"])
def test_relative_noise_in_the_largest_values_earns_no_further_constant(name):
    result = score_curve(None, name, relative=True, seed=1, effort=0.1)
    assert result["as_that_curve"], result["formula"]


@pytest.mark.parametrize("unit", [1e-30, 1e25])
def test_a_curve_does_not_depend_on_its_units(unit):
    x = pd.DataFrame({"x": TABLE.z * unit})
    model = FormulaRegressor(effort=0.1, random_state=0).fit(x, np.exp(-TABLE.z / 1.7) / unit)
    assert model.formula_.predict({"x": [8 * unit]}) * unit == pytest.approx(
        np.exp(-8 / 1.7), rel=1e-4
    )


def test_an_exact_law_may_have_signs_and_levels():
    signed = TABLE - [6, 2, 2]
    model = FormulaRegressor(effort=0.1, random_state=0)
    assert headline(model.fit(signed, 3 * signed.m / signed.v)) == "y = 3 × m / v"
    assert np.isfinite(model.formula_.predict({"m": [1], "v": [0]})).all()
    model.fit(TABLE.assign(wet=TABLE.v > 2), 2 * TABLE.z + 5 * (TABLE.v > 2))
    assert sorted(term.coefficient for term in model.formula_.terms) == [2, 5]


def test_a_step_that_overflows_exp_still_saves(tmp_path):
    model = FormulaRegressor(effort=0.1, random_state=0).fit(TABLE[["z"]], 1.0 * (TABLE.z > 3))
    model.save(tmp_path / "model.json")
    assert model.formula_.predict({"z": [-1e9, 1e9]}) == pytest.approx([0, 1], abs=0.05)


def test_a_column_that_explains_nearly_all_does_not_hide_a_law():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"m": rng.uniform(1, 9, 120), "u": rng.uniform(1, 2, 120), "w": rng.uniform(4, 9, 120)}
    )
    y = X.m * (1 + X.u / X.w**2)
    assert FormulaRegressor(random_state=0).fit(X, y).formula_.predict(X) == pytest.approx(y)


def test_a_function_of_a_dimensionless_group_is_found():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (120, 4)), columns=list("abcd"))
    sample = LawSample(
        {Numeric(name): X[name].to_numpy() for name in X},
        (X.d / np.expm1(0.3 * X.a * X.b**2 / X.c)).to_numpy(),
        np.ones(120),
        "log",
    )
    group = sample.output(dimensionless_group(sample))
    assert np.abs(np.log(group)) == pytest.approx(np.abs(np.log(X.a * X.b**2 / X.c)))
    assert dimensionless_group(replace(sample, target=np.exp(X.a + X.b - X.c).to_numpy())) is None


def test_the_root_of_a_sum_of_products_is_found_without_evolution():
    target = np.sqrt(3 * TABLE.m**2 / TABLE.v + TABLE.v**3)
    sample = sample_for(target)
    found = [sample.output(each) for each in product_sums(sample, np.random.default_rng(0))]
    assert any(each == pytest.approx(target) for each in found)


def test_a_law_for_an_angle_is_found_through_its_sine():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 2)), columns=["wave", "gap"])
    model = FormulaRegressor(effort=0.3, random_state=0).fit(X, np.arcsin(0.45 * X.wave / X.gap))
    assert "asin(" in str(model.formula_)
    assert model.predict(X) == pytest.approx(np.arcsin(0.45 * X.wave / X.gap), abs=1e-6)


def test_a_law_with_the_logarithm_of_zero_keeps_its_values_when_shortened():
    law, sample = (
        call("add", M, call("div", V, call("log", call("mul", 0, V)))),
        sample_for(TABLE.m),
    )
    assert sample.output(shortest(law, sample)) == pytest.approx(TABLE.m.to_numpy())


def test_three_close_exponentials_are_followed_to_the_end_of_their_valley():
    x = np.linspace(0, 1, 25)
    y = (np.exp(-np.outer(x, [1.5, 3, 4.5])) @ [0.1, 0.8, 1.6]).round(7)
    model = FormulaRegressor(effort=0.05, random_state=0).fit(pd.DataFrame({"x": x}), y)
    rates = model.constants_.set_index("name")["estimate"][["slowest", "slow", "fast"]]
    assert rates.tolist() == pytest.approx([1.5, 3, 4.5], rel=0.01)
