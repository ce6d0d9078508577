import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from steadfit._cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# What `pytest -m quick` runs, by the start of a test's name.
QUICK_TESTS = (
    "tests/app/test_requests.py::test_answers_and_files",
    "tests/cli/test_files.py",
    "tests/cli/test_forms.py",
    "tests/engine/test_decision_trees.py",
    "tests/estimators/test_default.py",
    "tests/estimators/test_refusals.py",
    "tests/evolution/test_vrgp.py",
    "tests/export/test_bare.py",
    "tests/export/test_report.py",
    "tests/fitting/test_solvers.py",
    "tests/inference/test_inference.py",
    "tests/model/test_limits.py",
    "tests/search/test_student.py",
    "tests/search/test_validation.py",
    "tests/service/test_fitting.py",
    "tests/tables/test_tables.py",
    "tests/test_model_file.py",
    "tests/test_options.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(QUICK_TESTS):
        item.add_marker("quick")


def field_trial(rows=120, seed=0):
    """Numbers, blanks, text categories and numeric codes, with a target that uses them all."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "Temp": rng.uniform(50, 100, rows).round(1),
            "Wind": rng.uniform(2, 20, rows).round(1),
            "Solar": rng.uniform(10, 330, rows).round(),
            "Site": rng.choice(["coast", "hill", "town"], rows),
            "plot": rng.choice([1, 2, 7], rows),
        }
    )
    y = 2 * np.maximum(0, X.Temp - 76) + 120 / X.Wind + 0.06 * X.Solar
    y += 40 - 15 * (X.Site == "coast") + 12 * (X["plot"] == 2) + rng.normal(0, 2, rows)
    X.loc[::11, "Solar"] = np.nan
    return X, y.rename("Ozone")


def strange_rows():
    """Blanks, unseen categories and inputs out of range, among ordinary rows."""
    X = field_trial(24, seed=1)[0].astype({"plot": float, "Site": object})
    X.loc[1, "Temp"], X.loc[2, "Wind"], X.loc[3, "Wind"], X.loc[4, "Temp"] = np.nan, 0, -5, 400
    X.loc[5, "Site"], X.loc[6, "Site"], X.loc[7, "plot"], X.loc[8, "plot"] = "moon", None, 3, np.nan
    return X


@pytest.fixture(scope="session")
def trial():
    return field_trial()


@pytest.fixture
def command(capsys):
    """Runs the command in this process, and gives its status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run
