"""A table gives the same model and predictions in Python as by the command."""

import io

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, SteadfitError, load, read_table

FORM = "a + b * x"


@pytest.fixture
def fitted(command, tmp_path):
    """Fits a line by the command to a table with limits in one column, and an identifier."""

    def fit(limited):
        rng = np.random.default_rng(0)
        x = rng.uniform(0, 10, 40).round(2)
        table = pd.DataFrame({"id": range(40), "x": x, "y": (x + rng.normal(0, 0.3, 40)).round(2)})
        if limited:
            table[limited] = table[limited].astype(object).mask(table[limited] < 2, "<2")
        table.to_csv(tmp_path / "t.csv", index=False)
        command("fit", tmp_path / "t.csv", "--target", "y", "--form", FORM, "--out", tmp_path)
        return load(tmp_path / "model.json"), tmp_path / "t.csv"

    return fit


@pytest.mark.parametrize("limited", ["x", "y"])
def test_limits_give_one_model_however_the_table_is_read(fitted, limited):
    by_command, path = fitted(limited)
    for table in (read_table(path).frame, pd.read_csv(path)):
        model = FormulaRegressor(form=FORM).fit(table[["x"]], table["y"])
        assert model.constants_["estimate"].tolist() == pytest.approx(
            by_command.constants_["estimate"].tolist()
        )


def test_a_changed_target_is_no_longer_taken_for_its_limits(fitted):
    table = read_table(fitted("y")[1]).frame
    changed = table["y"] - 0.5
    one, other = (FormulaRegressor(form=FORM).fit(table[["x"]], y) for y in (changed, [*changed]))
    assert one.constants_.equals(other.constants_)


@pytest.mark.parametrize("limited", ["x", None])
def test_a_new_rows_limit_is_read_as_the_model_reads_it(fitted, command, tmp_path, limited):
    model, _ = fitted(limited)
    (new := tmp_path / "new.csv").write_text("x\n2.01\n<2\n5\n7\n")
    by_command = pd.read_csv(io.StringIO(command("predict", tmp_path / "model.json", new)[1]))
    assert model.predict(read_table(new).frame) == pytest.approx(by_command["prediction"], rel=1e-5)


def test_a_model_takes_the_table_that_it_was_fitted_to(fitted):
    model, path = fitted(None)
    table = pd.read_csv(path)
    assert (model.predict(table) == model.predict(table[["x"]])).all()
    with pytest.raises(SteadfitError, match="missing:\n- x"):
        model.predict(table[["id", "y"]])
