"""Work that needs no compiler does not wait for one."""

import gc
import subprocess
import sys

import pytest

from steadfit._collector import collector_paused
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


def test_the_collector_is_left_as_it_was_found():
    with collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
    with pytest.raises(KeyError), collector_paused():
        raise KeyError
    assert gc.isenabled()
