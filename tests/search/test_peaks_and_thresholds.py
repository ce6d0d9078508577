"""Features of one column that are easily missed, in the default search."""

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor


def found(x, y, **parameters):
    noise = np.random.default_rng(0).normal(0, 0.04, len(x))
    model = FormulaRegressor(effort=0.05, random_state=0, **parameters).fit(
        pd.DataFrame({"x": x}), y + noise
    )
    return model.constants_.set_index("name")["estimate"]


def test_a_narrow_dip_on_a_slope_far_from_zero():
    x = np.linspace(3.1e8, 3.102e8, 100)
    constants = found(x, 4 + (x - 3.1e8) / 1e5 - 1 / (1 + ((x - 3.10063e8) / 2500) ** 2))
    assert constants["centre"] == pytest.approx(3.10063e8, abs=500)
    assert constants["width"] == pytest.approx(2500, rel=0.2)


def test_a_peak_of_a_few_rows_among_many():
    x = np.arange(9000.0, 9900)
    constants = found(x, np.exp(-(((x - 9612.3) / 1.2) ** 2) / 2))
    assert constants[["centre", "width"]].tolist() == pytest.approx([9612.3, 1.2], abs=0.2)


@pytest.mark.parametrize(("power", "name"), [(1, "breakpoint"), (0.5, "onset")])
def test_a_threshold(power, name):
    x = np.linspace(20, 40, 30)
    assert found(x, 3 + np.maximum(x - 27.4, 0) ** power)[name] == pytest.approx(27.4, abs=0.2)


def test_a_smooth_search_has_no_threshold():
    x = np.linspace(20, 40, 30)
    assert not {"breakpoint", "onset"} & set(found(x, np.maximum(x - 27.4, 0), smooth=True).index)


def test_a_peak_keeps_its_height_where_its_tails_are_not_those_of_any_curve():
    x = np.linspace(-12, 12, 41)
    y = np.exp(-(x**2) / 2) + 0.02 / (1 + x**2) ** 1.5 + 0.01 * np.exp(-np.abs(x))
    model = FormulaRegressor(effort=0.05, random_state=0).fit(pd.DataFrame({"x": x}), y)
    assert model.predict(pd.DataFrame({"x": [0]}))[0] == pytest.approx(y.max(), rel=0.05)
