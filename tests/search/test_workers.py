import numpy as np
from joblib import parallel_config

from steadfit import FormulaRegressor


def test_the_multiprocessing_backend_gives_the_same_formula():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (40, 2))
    y = X[:, 0] * X[:, 1] + rng.normal(0, 0.1, 40)
    alone = FormulaRegressor(effort=0.05, random_state=0).fit(X, y)
    with parallel_config(backend="multiprocessing"):
        shared = FormulaRegressor(effort=0.05, random_state=0, n_jobs=2).fit(X, y)
    assert str(shared.formula_) == str(alone.formula_)
