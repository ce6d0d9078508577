"""A table gives the same model and predictions in Python as by the command."""

import io

import numpy as np
import pandas as pd
import pytest

from steadfit import (
    FormulaRegressor,
    SteadfitError,
    SteadfitWarning,
    TLGPRegressor,
    VRGPRegressor,
    load,
    read_table,
)
from steadfit._columns.limited_columns import without_signs

FORM = "a + b * x"
BRIEF = {"population_size": 20, "generations": 2, "random_state": 0}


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


@pytest.mark.parametrize("method", [VRGPRegressor, TLGPRegressor])
def test_the_papers_methods_leave_out_a_target_that_is_a_limit(fitted, method):
    path = fitted("y")[1]
    whole = read_table(path).frame
    measured = whole[whole["y"] >= 2]
    expected = method(**BRIEF).fit(measured[["x"]], measured["y"])
    for table in (whole, pd.read_csv(path)):
        with pytest.warns(SteadfitWarning, match="Left out rows .* 'y' is only a limit"):
            model = method(**BRIEF).fit(table[["x"]], table["y"])
        assert str(model.formula_) == str(expected.formula_)
    with pytest.raises(SteadfitError, match="only a limit in every row"):
        method(**BRIEF).fit(whole[["x"]], pd.Series(["<2"] * 40))


def test_a_sources_limits_are_left_out(fitted):
    table = read_table(fitted("y")[1]).frame
    own, source = table[table["y"] >= 2], (table[["x"]], table["y"])
    with pytest.warns(SteadfitWarning, match="The source: Left out rows"):
        model = TLGPRegressor(**BRIEF).fit(own[["x"]], own["y"], source=source)
    assert model.source_weights_.any()
    assert not model.source_weights_[table["y"] < 2].any()


@pytest.mark.parametrize(
    ("codes", "printed"),
    [
        (["1.0", "2.0"], "lot is 2"),
        (["1", "2"], "lot is 2"),
        (["01", "02"], 'lot is "02"'),
        (["2.1", "2.10"], 'lot is "2.10"'),
    ],
)
def test_a_files_numeric_labels_are_numbers_if_nothing_is_lost(command, tmp_path, codes, printed):
    rows = "".join(f"{codes[row % 2]},{5 * (row % 2) + row % 3}\n" for row in range(18))
    (path := tmp_path / "t.csv").write_text("lot,y\n" + rows)
    form = f'a + b * (lot == "{codes[1]}")'
    command("fit", path, "--target", "y", "--categorical", "lot", "--form", form, "--out", tmp_path)
    assert printed in str(load(tmp_path / "model.json").formula_)
    predicted = pd.read_csv(io.StringIO(command("predict", tmp_path / "model.json", path)[1]))
    assert predicted["prediction"][:2].tolist() == pytest.approx([1, 6])


def test_limits_follow_their_rows_through_a_new_index(fitted):
    by_command, path = fitted("y")
    table = read_table(path).frame.sort_values("x", ignore_index=True)
    model = FormulaRegressor(form=FORM).fit(table[["x"]], table["y"])
    assert model.constants_["estimate"].tolist() == pytest.approx(
        by_command.constants_["estimate"].tolist()
    )
    assert model.check(table[["x"]], table["y"]).rows == (table["y"] >= 2).sum() < len(table)


def test_a_measurement_that_equals_a_stand_in_is_no_limit(tmp_path):
    # The row inside the limit is 1 above it, so the stand-in is 1 below: 1, as the first cell is.
    (path := tmp_path / "t.csv").write_text("x,y\n1,1\n2,<2\n3,3\n4,4\n5,5.5\n6,6\n")
    column = read_table(path).frame["y"]
    assert column[:2].tolist() == pytest.approx([1, 1])
    assert without_signs(column)[1].tolist() == [0, -1, 0, 0, 0, 0]
