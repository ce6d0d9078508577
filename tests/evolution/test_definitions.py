"""Users' own functions, from their text to the engine and on to a saved model."""

import numpy as np
import pandas as pd
import pytest

from steadfit import SteadfitError, TLGPRegressor, VRGPRegressor, load
from steadfit._engine import trees
from steadfit._evolution.breeding import Breeding, read_function
from steadfit._evolution.decoding import decode
from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import FUNCTIONS
from steadfit._expression.tree import Numeric, size

LEAVES = [Numeric(name) for name in "uvw"]
X = np.random.default_rng(0).normal(size=(3, 700)).astype(np.float32).astype(float)
X[:, 0] = 0
CALLS = {"min": "min(a, b)", "max": "max(a, b)", "ifelse": "ifelse(a > 0, log(a), b)"}
BODIES = [
    *(CALLS.get(name, f"{name}(a)") for name in FUNCTIONS if name != "gamma"),
    *(f"a ^ {power}" for power in (-3, 0, 1, 2, 5, 6, 0.5, "(1/3)", -1.5)),
    *(f"(floor(a) {sign} floor(b))" for sign in ("<", "<=", ">", ">=") if "ifelse" in FUNCTIONS),
    *("2 ^ a", "abs(a) ^ b", "max(sqrt(a), b)", "-c", "sin(a * b) / (1 + (a * b)^2) - c * pi"),
]


def grown(functions, depths, **settings):
    functions = tuple(map(read_function, functions))
    breeding = Breeding(functions=functions, initial_depths=depths, max_nodes=60, **settings)
    return breeding, breeding.pool(X, 30, np.random.default_rng(0))


def in_both(breeding, pool, members):
    """Each tree's values in the engine and as a formula."""
    found = pool.trees.take(members[:, 0])
    values = dict(zip(LEAVES, X, strict=True))
    expressions = decode(found, LEAVES, breeding.definitions)
    return trees.evaluate(found, X), np.array([evaluate(e, values) + 0 * X[0] for e in expressions])


@pytest.mark.parametrize("body", BODIES)
def test_the_engine_computes_a_definition_as_a_formula_does(body):
    breeding, pool = grown([f"f(a, b, c) = {body}"], (1, 1))
    found, expected = in_both(breeding, pool, pool.populate()[0])
    found, expected = (np.where(np.isfinite(each), each, np.nan) for each in (found, expected))
    away_from_zero = slice(1 if body == "abs(a) ^ b" else 0, None)  # 0^0 is a convention
    tolerance = 1e-3 if body == "tan(a)" else 2e-5
    np.testing.assert_allclose(
        found[:, away_from_zero], expected[:, away_from_zero], tolerance, 5e-6
    )


def test_nested_definitions_stay_right_and_within_the_limit_once_written_out():
    functions = ["add", "cos", "lean(a) = tanh(a) * tanh(a + 1) + a", "mix(a, b, c) = a*b - sin(c)"]
    breeding, pool = grown(functions, (2, 5), mutation_rate=0.5)
    members, rng = pool.populate()[0], np.random.default_rng(1)
    for _ in range(10):
        np.testing.assert_allclose(*in_both(breeding, pool, members), rtol=1e-3, atol=1e-3)
        sizes = list(
            map(size, decode(pool.trees.take(members[:, 0]), LEAVES, breeding.definitions))
        )
        assert 20 < max(sizes) <= 60
        members = pool.breed(members, rng.integers(30, size=(30, 2)))[0]


@pytest.mark.parametrize("method", [VRGPRegressor, TLGPRegressor])
def test_a_model_uses_a_definition_and_is_saved_and_exported(method, tmp_path):
    table = pd.DataFrame((X.T - X.mean(axis=1)) / X.std(axis=1), columns=list("uvw"))
    y = 3 * np.exp(-(table.u**2))
    functions = ["add", "mul", "bump(a) = exp(-a^2)"]
    model = method(functions=functions, population_size=100, generations=30, random_state=0)
    model.set_params(clip=False)
    assert model.fit(table, y).score(table, y) > 0.9
    assert "exp(" in str(model.formula_)

    model.save(tmp_path / "model.json")
    module = {}
    exec(load(tmp_path / "model.json").formula_.to_python(), module)
    np.testing.assert_allclose(module["predict"](table), model.predict(table), atol=1e-9)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize("seed", range(4))
def test_functions_with_poles_give_the_formula_that_the_search_saw(trial, seed):
    functions = ["add", "sub", "mul", "max", "div", "exp", "log", "sqrt", "tanh", "cube"]
    settings = {"population_size": 40, "generations": 20, "control": "none", "clip": False}
    model = VRGPRegressor(functions=functions, random_state=seed, **settings).fit(*trial)
    assert 1 - model.score(*trial) < 1.05 * model.history_["error"].iloc[-1]
    assert np.isfinite(
        model.predict(trial[0].assign(Wind=np.linspace(-1e3, 1e3, len(trial[1]))))
    ).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exp(-a^2)", "defined like"),
        ("f(a) = a * k", "k is not among the arguments"),
        ("f(a) = a +", "definition of f cannot be read"),
        ("f(a, a) = a + a", "all different"),
        ("f(a) = 2 * 3", "must compute something"),
        ("f(a) = a + ...", "only its arguments"),
        ("f(a) = a + 1 / 0", "not finite"),
        ("f(a) = " + "+".join(["sin(a)"] * 30), "the limit is 64"),
        (np.sin, "no function"),
    ],
)
def test_a_wrong_definition_is_refused(trial, text, message):
    with pytest.raises(SteadfitError, match=message):
        VRGPRegressor(functions=["add", text]).fit(*trial)
