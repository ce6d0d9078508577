"""Each control against a plain NumPy version of its definition."""

from types import SimpleNamespace

import numpy as np

from steadfit._engine.lanes import padded
from steadfit._evolution.controls import CONTROLS, Noise
from steadfit._evolution.decoding import decode
from steadfit._evolution.vrgp import Search, Settings
from steadfit._formula.expression import Number
from steadfit._formula.operators import evaluate

ROWS, SIZE = 40, 12
LEAVES = [Number(name) for name in "abc"]
X = np.random.default_rng(1).normal(size=(3, ROWS))
Y = X[0] * X[1] + X[2]
Y = (Y - Y.mean()) / Y.std()


def evolved(control, noise=Noise(0.5, 3)):  # noqa: B008
    """A search some generations in, and each individual in NumPy terms."""
    settings = Settings(control=CONTROLS[control], population_size=SIZE, generations=4, noise=noise)
    search = Search(X, Y, np.ones(ROWS), settings, np.random.default_rng(0))
    list(search.run())
    return search, [individual(search, place) for place in range(SIZE)]


def individual(search, place):
    slots = search._population.members[place]
    trees = decode(search._bench.pool.trees.take(slots[slots >= 0]), LEAVES)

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
        varying=[tree for tree, spread in zip(trees, deviation, strict=True) if spread < np.inf],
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
