"""The kernels against independent references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from steadfit._engine import lexicase, pareto, ridge
from steadfit._engine.functions import BINARY, CONSTANT, NAMES
from steadfit._engine.lanes import pad
from steadfit._engine.randomness import new_state
from steadfit._engine.trees import FIRST_COLUMN, Trees, evaluate
from steadfit._engine.variation import NO_TREE
from steadfit._evolution.breeding import Breeding
from steadfit._evolution.decoding import decode
from steadfit._expression import operators
from steadfit._expression.tree import Numeric

REFERENCE = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "aq": lambda a, b: a / np.sqrt(1 + b * b),
    "max": np.maximum,
    "min": np.minimum,
    "neg": np.negative,
    "abs": np.abs,
    "square": np.square,
    "sqrt": np.sqrt,
    "sqrt_abs": lambda a: np.sqrt(np.abs(a)),
    "log": lambda a: np.log(np.where(a > 0, a, np.nan)),
    "soft_log": lambda a: np.log(np.sqrt(1 + a * a)),
    "exp": np.exp,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}
LEAVES = [Numeric("a"), Numeric("b")]


def one_operator(name):
    trees = Trees.empty(1, 8)
    codes = [*range(FIRST_COLUMN, FIRST_COLUMN + 1 + (name in BINARY)), NAMES.index(name)]
    trees.codes[0, : len(codes)], trees.sizes[0] = codes, len(codes)
    return trees


@pytest.mark.parametrize("name", NAMES)
def test_each_operator_matches_numpy_in_the_engine_and_in_a_formula(name):
    rng = np.random.default_rng(0)
    columns = rng.uniform(-8, 8, (2, 1201)) * 10.0 ** rng.integers(-4, 2, (2, 1201))
    columns = columns.astype(np.float32).astype(float)
    with np.errstate(all="ignore"):
        expected = REFERENCE[name](*columns[: 1 + (name in BINARY)])
    trees = one_operator(name)
    np.testing.assert_allclose(evaluate(trees, columns)[0], expected, rtol=2e-6, atol=2e-6)
    exact = operators.evaluate(decode(trees, LEAVES)[0], dict(zip(LEAVES, columns, strict=True)))
    np.testing.assert_allclose(exact, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "value"), [("log", 0), ("log", -1), ("sqrt", -1), ("exp", 100), ("exp", np.nan)]
)
def test_an_undefined_or_overflowing_value_is_not_hidden(name, value):
    assert not np.isfinite(evaluate(one_operator(name), np.array([[value]], float))).any()


def depth_of(codes):
    heights = []
    for code in codes:
        arity = 0 if code >= CONSTANT else 1 + (NAMES[code] in BINARY)
        heights.append(max((heights.pop() + 1 for _ in range(arity)), default=0))
    (height,) = heights
    return height


@given(st.integers(0, 10**6), st.integers(0, 6), st.integers(1, 40), st.integers(1, 4))
def test_variation_keeps_trees_valid_and_leaves_parents_alone(seed, depth, nodes, max_trees):
    rng = np.random.default_rng(seed)
    rates = dict.fromkeys(("mutation_rate", "addition_rate", "deletion_rate"), 0.5)
    breeding = Breeding(
        functions=NAMES,
        initial_depths=(0, 4),
        max_nodes=nodes,
        max_trees=max_trees,
        max_depth=depth,
        **rates,
    )
    pool = breeding.pool(np.ones((2, 5)), 8, rng)
    members, _ = pool.populate()
    for _ in range(6):
        before = decode(pool.trees.take(members[members != NO_TREE]), LEAVES)
        children, _ = pool.breed(members, rng.integers(8, size=(8, 2)))
        assert decode(pool.trees.take(members[members != NO_TREE]), LEAVES) == before
        members = children
        assert (members[:, 0] != NO_TREE).all()
        assert (np.diff((members == NO_TREE).astype(int)) >= 0).all()
        for slot in members[members != NO_TREE]:
            assert pool.trees.sizes[slot] <= nodes
            assert depth_of(pool.trees.codes[slot, : pool.trees.sizes[slot]]) <= depth


@pytest.mark.parametrize("count", [1, 3, 4, 17])
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_errors_equal_real_refits(count, weighted):
    rng, rows, penalties = np.random.default_rng(count), 37, np.array([0.1, 1, 10])
    raw = rng.normal(3, 2, (count, rows))
    target = raw[0] + rng.normal(size=rows)
    weights = rng.uniform(0.2, 3, rows) if weighted else np.ones(rows)
    weights /= weights.mean()
    outputs, task = pad(raw), ridge.Regression.of(target, weights, penalties, count, count)
    ridge.standardise(outputs, np.arange(count), task)
    fits = ridge.fit(outputs, np.arange(count, dtype=np.int32)[None], task)

    Z = raw.T - np.average(raw.T, axis=0, weights=weights)
    Z /= np.sqrt(np.average(Z**2, axis=0, weights=weights))

    def refit(penalty, left_out):
        rest = np.arange(rows) != left_out
        return Ridge(penalty).fit(Z[rest], target[rest], weights[rest])

    held_out = [[refit(p, row).predict(Z[[row]])[0] for row in range(rows)] for p in penalties]
    residuals = (target - np.array(held_out)) * np.sqrt(weights)
    best = (residuals**2).mean(axis=1).argmin()
    assert fits.penalties[0] == pytest.approx(penalties[best])
    assert fits.errors[0] == pytest.approx((residuals[best] ** 2).mean(), rel=1e-4)
    np.testing.assert_allclose(fits.residuals[0, :rows], residuals[best], atol=1e-4)
    np.testing.assert_allclose(fits.coefficients[0], refit(penalties[best], -1).coef_, atol=1e-4)


def test_constant_and_non_finite_trees_get_no_coefficient():
    target = np.arange(10.0)
    outputs = pad(np.array([np.full(10, 0.3), [np.nan, *target[1:]], [np.inf] * 10, target]))
    task = ridge.Regression.of(target, np.ones(10), np.array([0.1]), 4, 4)
    ridge.standardise(outputs, np.arange(4), task)
    fits = ridge.fit(outputs, np.arange(4, dtype=np.int32)[None], task)
    assert (fits.coefficients[0] != 0).tolist() == [False, False, False, True]
    assert fits.errors[0] < 0.01


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=30))
def test_fronts_equal_brute_force(pairs):
    points = np.array(pairs, float)
    dominates = (points[:, None] <= points).all(2) & (points[:, None] < points).any(2)
    expected, left = np.zeros(len(points), int), np.ones(len(points), bool)
    while left.any():
        left &= dominates[left].any(axis=0)
        expected += left
    assert pareto.sort(points[:, 0].copy(), points[:, 1].copy())[0].tolist() == expected.tolist()


def test_the_most_crowded_point_of_a_front_goes_first():
    first, second = np.array([0, 1, 1.5, 2, 10, 11.0]), np.array([10, 6, 5.5, 5, 0, 11.0])
    assert pareto.sort(first, second)[1][2] == pytest.approx(1 / 10 + 1 / 10)
    assert sorted(pareto.survivors(first, second, 4)) == [0, 1, 3, 4]


@pytest.mark.parametrize(("count", "rows"), [(2, 6), (9, 6), (20, 6), (40, 37)])
def test_lexicase_picks_as_often_as_its_definition(count, rows):
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(count, rows)).astype(np.float32)
    if count > 20:  # good ones that few cases tell apart, or none
        residuals[:15] *= rng.random((15, rows)) < 0.04
    errors = residuals**2
    epsilons = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
    expected = np.zeros(count)
    for _ in range(4000):
        left = np.arange(count)
        for case in rng.permutation(rows):
            left = left[errors[left, case] <= errors[left, case].min() + epsilons[case]]
        expected[left] += 1 / len(left) / 4000
    picks = lexicase.Lexicase.of(*residuals.shape).select(pad(residuals), 40_000, new_state(rng))
    np.testing.assert_allclose(np.bincount(picks, minlength=count) / 40_000, expected, atol=0.025)


@pytest.mark.parametrize("count", [1, 2, 3, 17, 100, 200])
def test_lexicase_takes_each_median_absolute_deviation(count, monkeypatch):
    found, rng = [], np.random.default_rng(0)
    monkeypatch.setattr(lexicase, "_select", lambda cases, *_: found.extend(cases.epsilons[:20]))
    errors = (residuals := rng.normal(size=(count, 20))) ** 2
    lexicase.Lexicase.of(*residuals.shape).select(pad(residuals), 1, new_state(rng))
    expected = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-5)
