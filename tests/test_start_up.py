"""Work that needs no compiler does not wait for one."""

import gc
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import r2_score

from steadfit._collector import collector_paused
from steadfit._engine.decision_trees import Growth, grow
from steadfit._search.validation.array_forest import ArrayForest
from steadfit._service.demo_table import demo_table

FORMS = """
import pandas as pd
from steadfit import FormulaClassifier, FormulaRegressor

X = pd.read_csv("days.csv")
y = X.pop("water_use")
for options in (
    {"form": "a + b * temperature ^ 2"},
    {"form": "a + b * temperature ^ 2", "by": "weather"},
    {"form": "a * temperature + ..."},
):
    model = FormulaRegressor(random_state=0, **options).fit(X, y)
    model.predict(X)
    baselines = model.assessment_.baselines
    assert baselines["mean"] < baselines["straight line"] < baselines["random forest"]
FormulaClassifier(form="a + b * temperature", random_state=0).fit(X, y > 62).predict_proba(X)
"""
COMMANDS = """
from contextlib import suppress
from pathlib import Path
from steadfit._cli.main import main

for arguments in (
    "fit days.csv --target water_use --form a+b*temperature --out result",
    "predict result/model.json days.csv --out predicted.csv",
):
    with suppress(SystemExit):
        main(arguments.split())
assert Path("predicted.csv").exists()
"""


@pytest.mark.parametrize("script", [FORMS, COMMANDS], ids=["library", "command"])
def test_a_form_is_fitted_and_predicts_without_numba(script, tmp_path):
    demo_table().to_csv(tmp_path / "days.csv", index=False)
    check = "import sys; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script + check], cwd=tmp_path, check=True)


@pytest.mark.parametrize("count", [1, 4])
def test_the_forest_in_numpy_predicts_as_the_compiled_one_does(count):
    rng, settings = np.random.default_rng(0), (200, 14, 2, 0.4, 0.7)
    columns, new = rng.normal(size=(2, count, 150)).round(1)
    target = np.sin(2 * columns[0]) + columns[-1] + rng.normal(0, 0.2, 150)
    data = columns, target, rng.uniform(0.2, 2, 150)
    compiled = grow(*data, Growth(*settings, 0.0), rng).predict(new)
    assert r2_score(compiled, ArrayForest(*settings).predictions(*data, new, rng)) > 0.97


def test_a_forest_with_nothing_to_split_on_gives_the_weighted_mean():
    columns, target, weights = np.ones((2, 4)), np.array([0.0, 0, 0, 6]), np.array([1.0, 1, 1, 3])
    forest = ArrayForest(5, 14, 2, 0.4, 1.0)
    found = forest.predictions(columns, target, weights, columns, np.random.default_rng(0))
    assert found == pytest.approx(3)


def test_the_collector_is_left_as_it_was_found():
    with collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
    with pytest.raises(KeyError), collector_paused():
        raise KeyError
    assert gc.isenabled()
