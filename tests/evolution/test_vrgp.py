import _thread
import signal
import threading

import numpy as np
import pytest

from steadfit import SteadfitError, VRGPRegressor
from steadfit._evolution.features import Data
from steadfit._evolution.noise import automatic_noise

QUICK = {"population_size": 40, "generations": 15, "random_state": 0}


@pytest.fixture(scope="module")
def model(trial):
    return VRGPRegressor(**QUICK).fit(*trial)


def test_the_result_is_the_least_sum_ever_seen(model):
    history = model.history_
    assert history["generation"].tolist() == list(range(1, 16))
    sums = history["error"] + history["control"]
    assert sums.is_monotonic_decreasing
    assert sums.iloc[-1] < sums.iloc[0]
    assert sums.iloc[-1] <= (model.front_["error"] + model.front_["control"]).min()
    assert history["formula"].iloc[-1] == model.formula_


def test_the_front_trades_error_for_control(model):
    assert len(model.front_) > 2
    assert (np.diff(model.front_["error"]) > 0).all()
    assert (np.diff(model.front_["control"]) < 0).all()


def test_the_formula_has_about_the_error_that_the_search_saw(model, trial):
    seen = model.history_["error"].iloc[-1]
    assert 0.7 * seen < 1 - model.score(*trial) < 1.05 * seen


def test_standard_gp_keeps_its_elite_and_trains_better(model, trial):
    plain = VRGPRegressor(control="none", **QUICK).fit(*trial)
    assert plain.history_["error"].is_monotonic_decreasing
    assert plain.score(*trial) > model.score(*trial)


def test_the_settings_shape_the_trees(trial):
    small = VRGPRegressor(max_trees=2, max_depth=1, functions=["max"], **QUICK).fit(*trial)
    assert 1 <= len(small.formula_.terms) <= 2
    assert all(str(term).startswith(("max(", "z_")) for term in small.formula_.terms)


def test_a_function_as_the_control_gives_what_the_named_one_does(trial):
    named, own = (
        VRGPRegressor(control=control, fresh_noise=True, noise_copies=1, **QUICK).fit(*trial)
        for control in ("parsimony", lambda individual: individual.n_nodes)
    )
    assert own.formula_ == named.formula_


@pytest.mark.parametrize("share", [0.05, 0.3, 0.7])
def test_automatic_noise_is_the_share_of_the_target_that_is_noise(share):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (200, 3))
    signal = np.sin(2 * X[:, 0]) + X[:, 1]
    y = signal / signal.std() * np.sqrt(1 - share**2) + rng.normal(0, share, 200)
    assert VRGPRegressor(noise="auto", **QUICK).fit(X, y).noise_ == pytest.approx(share, rel=0.25)


def test_automatic_noise_is_least_on_the_columns_that_predict_the_target():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(5, 100))
    y = 3 * columns[0] + columns[1] + rng.normal(0, 0.5, 100)
    level, spreads = automatic_noise(Data(columns, y / y.std(), np.ones(100)), rng)
    assert spreads[0] < level < spreads[1] < spreads[2:].min()


def test_automatic_settings_take_a_constant_target(trial):
    model = VRGPRegressor(noise="auto", **QUICK).fit(trial[0], np.full(len(trial[0]), 4.0))
    assert set(model.predict(trial[0])) == {4}


def test_automatic_generations_end_the_same_run_once_it_levels_off(trial):
    short, whole = (
        VRGPRegressor(population_size=40, generations=each, random_state=0).fit(*trial)._record
        for each in ("auto", 200)
    )
    sums = [
        [m.error + figures["control"] for m, figures in each.history] for each in (short, whole)
    ]
    assert 20 < len(sums[0]) < 150
    assert sums[0] == sums[1][: len(sums[0])]
    assert sums[0][-21] <= 1.03 * sums[0][-1] < sums[0][0]


def test_the_time_limit_ends_the_search(trial):
    assert len(VRGPRegressor(max_time=0, random_state=0).fit(*trial).history_) == 1


def test_ctrl_c_stops_a_fit_and_the_next_one_works(model, trial):
    endless = VRGPRegressor(**{**QUICK, "generations": 10**9})
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(*trial)
    assert not hasattr(endless, "formula_")
    assert endless.set_params(**QUICK).fit(*trial).formula_ == model.formula_


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"control": "varience"}, "Did you mean 'variance'"),
        ({"functions": ["add", "tan"]}, "no function 'tan'"),
        ({"population_size": 1}, "population_size must be a whole number of at least 2"),
        ({"mutation_rate": 2}, "mutation_rate must be a number from 0 to 1"),
        ({"noise": "Auto"}, 'noise must be a number or "auto"'),
        ({"control": lambda individual: individual.y}, "must return one number"),
        ({"clip": (3, 1)}, "rising pair"),
        ({"categorical": ["Plot"]}, "Did you mean 'plot'"),
    ],
)
def test_a_wrong_parameter_is_named(trial, parameters, message):
    with pytest.raises(SteadfitError, match=message):
        VRGPRegressor(**parameters).fit(*trial)
