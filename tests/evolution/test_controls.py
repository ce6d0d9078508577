"""Each control against a plain NumPy version of its definition."""

from types import SimpleNamespace

import numpy as np
import pytest

from steadfit._engine.lanes import padded
from steadfit._engine.mic import Ranked, mic
from steadfit._evolution.controls import Control, Noise
from steadfit._evolution.decoding import decode
from steadfit._evolution.own_control import own_control
from steadfit._evolution.rivals import CONTROLS, WCRV
from steadfit._evolution.vrgp import Search, Settings
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric, size

ROWS, SIZE = 40, 12
LEAVES = [Numeric(name) for name in "abc"]
X = np.random.default_rng(1).normal(size=(3, ROWS))
Y = X[0] * X[1] + X[2]
Y = (Y - Y.mean()) / Y.std()


def evolved(control, noise=Noise(0.5, 3)):  # noqa: B008
    """A search some generations in, and each individual in NumPy terms."""
    kind = CONTROLS.get(control, control)
    settings = Settings(control=kind, population_size=SIZE, generations=4, noise=noise)
    search = Search(X, Y, np.ones(ROWS), settings, np.random.default_rng(0))
    list(search.run())
    return search, [individual(search, place) for place in range(SIZE)]


def individual(search, place):
    slots = search._population.members[place]
    trees = decode(search._problem.pool.trees.take(slots[slots >= 0]), LEAVES)

    def raw(columns):
        values = dict(zip(LEAVES, columns, strict=True))
        return np.array([evaluate(tree, values) + 0 * columns[0] for tree in trees]).T

    mean, deviation = raw(X).mean(axis=0), raw(X).std(axis=0)
    deviation[deviation < 1e-9] = np.inf
    Z = (raw(X) - mean) / deviation
    solver = np.linalg.solve(
        Z.T @ Z + search._population.penalties[place] * np.eye(len(trees)), Z.T
    )
    hat = Z @ solver + 1 / ROWS
    return SimpleNamespace(
        trees=trees,
        features=Z,
        hat=hat,
        held_out=Y - (Y - hat @ Y) / (1 - np.diag(hat)),
        predict=lambda columns: (raw(columns) - mean) / deviation @ solver @ Y,
    )


def objective(search):
    return search._control.objective(search._measures)


def noisy_copies():
    noise = np.random.default_rng(0).standard_normal((3, 3 * padded(ROWS)), np.float32)
    return [X + 0.5 * copy[:, :ROWS] for copy in np.split(noise, 3, axis=1)]


def variance(model, copies):
    return np.mean([(model.predict(copy) - model.predict(X)) ** 2 for copy in copies])


def test_variance():
    search, models = evolved("variance")
    expected = [variance(model, noisy_copies()) for model in models]
    np.testing.assert_allclose(objective(search), expected, rtol=1e-3, atol=1e-6)


def test_fresh_noise_estimates_the_same_variance_anew_each_time():
    search, models = evolved("variance", Noise(0.5, 400, fresh=True))
    copies = X + np.random.default_rng(5).normal(0, 0.5, (400, *X.shape))
    expected = [variance(model, copies) for model in models]
    np.testing.assert_allclose(objective(search), expected, rtol=0.15, atol=1e-6)
    assert (search._control.measure(search._population) != objective(search)).any()


def nodes(search, _):
    return search._problem.pool.node_counts(search._population.members)


def norms(_, models):
    return [np.linalg.norm(model.held_out) for model in models]


def dominance_ranks(search, models):
    points = np.column_stack([np.round(norms(search, models), 5), nodes(search, models)])
    dominates = (points[:, None] <= points).all(2) & (points[:, None] < points).any(2)
    ranks = np.zeros(SIZE)
    for _ in range(SIZE):
        ranks = (dominates * (ranks[:, None] + 1)).max(axis=0)
    return ranks


def rademacher(search, models):
    signs = search._control.signs[:, :ROWS]
    return [
        np.mean([max(0, np.mean(s * (model.hat @ (-s * Y) - Y) ** 2)) for s in signs])
        for model in models
    ]


def mic_of(a, b):
    return mic(Ranked.of(a[None]), Ranked.of(b[None]), np.ones((1, 1), bool)).item()


def wcrv(_, models):
    relevance = [mic_of(column, Y) for column in X]
    return [
        sum(
            m * mic_of(column, Y - model.held_out) if m >= np.median(relevance) else 1 - m
            for leaf, column, m in zip(LEAVES, X, relevance, strict=True)
            if repr(leaf) in repr(model.trees)
        )
        for model in models
    ]


def iodc(_, models):
    i, j = np.triu_indices(ROWS, 1)
    inputs = np.linalg.norm(X[:, i] - X[:, j], axis=0)
    return [-np.corrcoef(inputs, np.abs(m.held_out[i] - m.held_out[j]))[0, 1] for m in models]


def ground_truth(_, models):
    return [np.mean([(m.predict(copy) - Y) ** 2 for copy in noisy_copies()]) for m in models]


def surrogate(search, models):
    samples = [np.repeat(np.arange(ROWS), each.astype(int)) for each in search._control.samples]
    assert np.shape(samples) == (50, ROWS)
    return [np.std([np.mean((Y - m.held_out)[rows] ** 2) for rows in samples]) for m in models]


DEFINITIONS = {
    "parsimony": lambda _, models: [sum(map(tree_size, model.trees)) for model in models],
    "tikhonov": norms,
    "grand": dominance_ranks,
    "rademacher": rademacher,
    "wcrv": wcrv,
    "iodc": iodc,
    "ground_truth": ground_truth,
    "surrogate": surrogate,
}


def tree_size(tree):
    """A square is one node in the engine, and a power with its exponent in a formula."""
    return size(tree) - repr(tree).count("'pow'")


def test_every_control_has_a_definition_here():
    assert {*DEFINITIONS, "variance", "none"} == set(CONTROLS)


@pytest.mark.parametrize("control", DEFINITIONS)
def test_a_rival_control(control):
    search, models = evolved(control)
    expected = DEFINITIONS[control](search, models)
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(objective(search), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("control", "chosen"), [("parsimony", 1), ("ground_truth", 2), ("surrogate", 3)]
)
def test_the_rule_for_the_result(control, chosen):
    errors, objective = np.array([0.1, 0.2, 0.6, 0.9, 0.95]), np.array([2, 0.7, 0.2, 0.01, 90])
    assert evolved(control)[0]._control.demerit(errors, objective).argmin() == chosen


def test_wcrv_keeps_the_same_survivors_as_if_it_measured_every_offspring():
    class Thorough(WCRV):
        measure_offspring = Control.measure_offspring

    def survivors(control):
        settings = Settings(control=control, population_size=40, generations=15)
        search = Search(X, Y, np.ones(ROWS), settings, np.random.default_rng(0))
        list(search.run())
        return search._population.errors, search._measures

    np.testing.assert_allclose(survivors(WCRV), survivors(Thorough), rtol=1e-12)


def test_what_a_control_of_ones_own_is_given():
    seen = []
    search, models = evolved(own_control(lambda each: seen.append(each) or each.n_nodes))
    seen.clear()
    assert search._control.measure(search._population).tolist() == nodes(search, models).tolist()
    for given, model in zip(seen, models, strict=True):
        np.testing.assert_array_equal(np.c_[given.X, given.y], np.c_[X.T, Y])
        np.testing.assert_allclose(given.features, model.features, atol=1e-3)
        np.testing.assert_allclose(given.predictions, model.held_out, atol=1e-3)
        expected = [model.predict(copy) for copy in noisy_copies()]
        np.testing.assert_allclose(given.noisy_predictions, expected, atol=1e-3)


def test_mic_gives_its_documented_values():
    x = np.linspace(0, 1, 1000)
    y = np.sin(10 * np.pi * x) + x
    assert mic_of(x, y) == pytest.approx(1)
    noise = np.random.RandomState(0).uniform(-1, 1, 1000)
    assert mic_of(x, y + noise) == pytest.approx(0.505716693417, abs=1e-6)


def test_mic_with_ties():
    x = np.repeat([0.0, 1.0], 20)
    assert mic_of(x, x + np.linspace(0, 0.5, 40)) == pytest.approx(1)
    assert mic_of(x, np.tile([0.0, 1.0], 20)) == pytest.approx(0, abs=1e-6)
    assert mic_of(x, np.ones(40)) == 0
