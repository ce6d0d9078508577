import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from steadfit._engine.decision_trees import Growth, grow

RNG = np.random.default_rng(0)
COLUMNS = RNG.integers(0, 8, (3, 480)).astype(float)  # few values, so that binning loses nothing
TARGET = COLUMNS[0] * COLUMNS[1] + 5 * np.sin(COLUMNS[2]) + RNG.normal(size=480)
WEIGHTS = RNG.uniform(0.2, 3, 480)
ONE_TREE = Growth(
    trees=1, max_depth=3, least_leaf=5, column_share=1.0, row_share=1.0, learning_rate=0.0
)


def predictions(growth, seed=0):
    return grow(COLUMNS, TARGET, WEIGHTS, growth, np.random.default_rng(seed)).predict(COLUMNS)


@pytest.mark.parametrize(("depth", "leaf"), [(1, 1), (3, 5), (4, 60)])
def test_one_tree_is_scikit_learns(depth, leaf):
    tree = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf).fit(
        COLUMNS.T, TARGET, WEIGHTS
    )
    found = predictions(ONE_TREE._replace(max_depth=depth, least_leaf=leaf))
    np.testing.assert_allclose(found, tree.predict(COLUMNS.T), atol=1e-9)


def test_boosting_is_scikit_learns():
    theirs = GradientBoostingRegressor(
        n_estimators=8, learning_rate=0.3, max_depth=1, min_samples_leaf=5
    )
    found = predictions(ONE_TREE._replace(trees=8, learning_rate=0.3, max_depth=1))
    np.testing.assert_allclose(
        found, theirs.fit(COLUMNS.T, TARGET, WEIGHTS).predict(COLUMNS.T), atol=1e-9
    )


def test_a_forest_is_seeded_and_stays_within_the_targets():
    forest = ONE_TREE._replace(trees=20, max_depth=10, column_share=0.5, row_share=0.6)
    found = predictions(forest)
    assert np.array_equal(found, predictions(forest))
    assert not np.array_equal(found, predictions(forest, seed=1))
    assert TARGET.min() < found.min() < found.max() < TARGET.max()
    assert np.std(found - TARGET) < 0.4 * TARGET.std()
