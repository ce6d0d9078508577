"""Tables that are not pandas' own, and cells that are not plain numbers."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from steadfit import FormulaRegressor, SteadfitError, SteadfitWarning, load

X = np.linspace(1, 12, 24)
Y = 3 + 2 * X + np.random.default_rng(0).normal(0, 0.05, 24)
LINE = {"form": "a + b*x", "random_state": 0}


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_long_identifiers_stay_distinct(table):
    batches = [10**17 + row % 3 for row in range(24)]
    if table is not pd.DataFrame:
        batches[-1] = None
    model = FormulaRegressor(by="batch", **LINE).fit(table({"x": X, "batch": batches}), Y)
    assert {str(10**17 + n) for n in range(3)} <= set(model.constants_["level"])


def test_a_mask_is_not_taken_for_positions():
    with pytest.raises(SteadfitError, match="not a mask"):
        FormulaRegressor(exclude=[False, False, True]).fit(np.outer(X, [1, 2, 3]), Y)


def test_masked_cells_are_blank():
    hidden = np.ma.masked_equal(np.where(np.arange(24) == 5, -9999, X), -9999)
    with pytest.raises(SteadfitError, match=r"blank .* 5"):
        FormulaRegressor(**LINE).fit(pd.DataFrame({"x": X}), hidden)
    model = FormulaRegressor(form="a + b*x0", random_state=0).fit(hidden[:, None], Y)
    assert model.constants_["estimate"].tolist() == pytest.approx([3, 2], abs=0.1)


def test_a_limit_keeps_its_side_and_its_number(tmp_path):
    typed = pd.DataFrame({"x": ["<3" if x < 3 else f"{x:.2f}" for x in X]})
    FormulaRegressor(**LINE).fit(typed, Y).save(tmp_path / "model.json")
    with pytest.warns(SteadfitWarning):
        found = load(tmp_path / "model.json").predict(pd.DataFrame({"x": ["<3", "3", ">14"]}))
    assert found == pytest.approx([7, 9, 33.5], abs=0.5)


def test_a_column_given_by_position_survives_saving(tmp_path):
    table = pd.DataFrame({"x": X})
    model = FormulaRegressor(monotonic={0: 1}, effort=0.01, max_terms=1, random_state=0)
    model.fit(table, Y).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").fit(table, Y).formula_ == model.formula_


def test_predicting_does_not_copy_the_rows():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (100_000, 30))
    X[:2] = [[0], [1]]
    y = X[:40, 0] + X[:40, 1] + rng.normal(0, 0.1, 40)
    model = FormulaRegressor(form="a * x0 + b * x1", random_state=0).fit(X[:40], y)
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
