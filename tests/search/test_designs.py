"""Designed experiments, in the default search."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor
from steadfit._search.candidates.response_surface import design_factors

CORNERS = np.array(list(product([-1.0, 1.0], repeat=2)))
COMPOSITE = np.vstack([CORNERS, 1.41 * np.eye(2), -1.41 * np.eye(2), np.zeros((5, 2))])


def experiment(noise):
    u, v = (COMPOSITE - [0.35, -0.3]).T
    y = 60 - 2 * u**2 - 1.5 * v**2 + 0.8 * u * v + np.random.default_rng(0).normal(0, noise, 13)
    return pd.DataFrame(COMPOSITE * [0.5, 10] + [7, 140], columns=["ph", "heat"]), y


def test_a_response_surface_gets_the_plain_quadratic():
    found, typed = (
        FormulaRegressor(form=form, effort=0.05, random_state=0).fit(*experiment(0.1)).optimum()
        for form in (None, "quadratic(ph, heat)")
    )
    assert found.tolist() == pytest.approx(typed.tolist(), rel=1e-4)
    assert found[:2].tolist() == pytest.approx([7.175, 137], rel=0.005)


def test_a_noisy_design_has_no_kink():
    model = FormulaRegressor(effort=0.05, random_state=0).fit(*experiment(0.7))
    assert "max(" not in str(model.formula_)


def test_a_lost_run_leaves_a_design_but_chance_does_not_make_one():
    assert len(design_factors(dict(zip("uv", COMPOSITE[1:].T, strict=True)))) == 2
    answers = np.random.default_rng(0).integers(1, 6, (4, 100)).astype(float)
    assert not design_factors(dict(zip("abcd", answers, strict=True)))
    # These two are all but uncorrelated, but no design has such uneven runs.
    cylinders, year = np.repeat([4.0, 6, 8], [16, 10, 5]), np.resize([1999.0, 2008], 31)
    assert abs(np.corrcoef(cylinders, year)[0, 1]) < 2 / 31
    assert not design_factors({"cylinders": cylinders, "year": year})
