import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor


def fitted(X, y, fit=None, **parameters):
    return FormulaRegressor(effort=0.05, random_state=0, **parameters).fit(X, y, **fit or {})


def four_parameters(x, bottom, top, midpoint, slope):
    return bottom + (top - bottom) / (1 + (x / midpoint) ** slope)


def drug_assay():
    """Two drugs in triplicate, whose midpoints are 2 and 3."""
    X = pd.DataFrame(
        {"dose": np.tile(np.geomspace(0.05, 80, 7), 6), "drug": ["A"] * 21 + ["B"] * 21}
    )
    y = four_parameters(X.dose, 8, 100, np.where(X.drug == "A", 2, 3), 1.3)
    return X, (y + np.random.default_rng(1).normal(0, 3, 42)).rename("alive")


@pytest.fixture(scope="session")
def two_drugs():
    return fitted(
        *drug_assay(), form="log_logistic(dose)", by="drug", shared=["top"], variance="constant"
    )
