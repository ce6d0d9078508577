"""Slips, and codes for a missing value."""

import numpy as np
import pandas as pd
import pytest

import steadfit
from benchmarks.defaults import taken
from steadfit import FormulaRegressor, SteadfitWarning, TLGPRegressor, VRGPRegressor
from steadfit._columns.missing_codes import missing_codes
from tests.design.test_design import notes
from tests.estimators.test_default import quick

PLANE = "c + k * a + m * b"


def plane(rows=60):
    rng = np.random.default_rng(4)
    X = pd.DataFrame(rng.uniform(1, 4, (rows, 2)), columns=["a", "b"])
    return X, (7 + 5 * X.a + 3 * X.b + 0.3 * rng.normal(size=rows)).rename("y")


@pytest.mark.parametrize(("column", "factor"), [("b", 100), ("a", 0.01), ("y", 10), ("y", -1)])
def test_a_slip_is_blamed_on_its_column_and_the_fit_is_that_of_the_rest(column, factor):
    table = pd.concat(plane(), axis=1)
    table.loc[17, column] *= factor
    model, rest = (quick().fit(t[["a", "b"]], t.y) for t in (table, table.drop(index=17)))
    assert model.assessment_.suspect_rows == model.assessment_.design["set_aside"] == [17]
    assert f"{column} may be mistyped in row 17" in notes(model)
    assert (str(model.formula_), model.assessment_.r2) == (str(rest.formula_), rest.assessment_.r2)


def test_keep_all_fits_a_slip_but_still_names_it():
    X, y = plane()
    y[5] *= 10
    found = FormulaRegressor(form=PLANE, keep_all=True).fit(X, y).assessment_
    assert (found.suspect_rows, found.design["set_aside"]) == ([5], [])
    assert found.r2 < 0.2


def test_a_slip_that_cannot_wreck_a_large_table_is_only_named():
    X, y = plane(4000)
    y += 3 * np.random.default_rng(0).uniform(-1, 1, len(y))
    y[3999] += 60
    found = FormulaRegressor(form=PLANE).fit(X, y).assessment_
    assert (found.suspect_rows, found.design["set_aside"]) == ([3999], [])


@pytest.mark.parametrize("row", range(8))
def test_a_slip_among_eight_rows_is_found_by_their_form(row):
    x = np.geomspace(1, 128, 8)
    y = 60 * x / (6 + x) + 0.8 * np.random.default_rng(2).normal(size=8)
    y[row] *= 10
    assert taken(pd.DataFrame({"x": x}), y, form="saturation(x)") == {"set_aside": [row]}


def test_a_slip_that_lands_among_the_other_targets_is_found_by_the_form():
    x = np.geomspace(0.1, 100, 10)
    y = 8 + 80 / (1 + (x / 3) ** 3) + np.random.default_rng(1).normal(0, 0.7, 10)
    y[8] *= 10
    assert taken(pd.DataFrame({"x": x}), y, form="log_logistic(x)") == {"set_aside": [8]}


def test_two_slips_do_not_hide_each_other():
    rng, dose = np.random.default_rng(0), np.tile(np.geomspace(0.1, 100, 7).repeat(2), 2)
    X = pd.DataFrame({"dose": dose, "drug": np.repeat(["p", "q"], 14)})
    y = 15 + 80 / (1 + dose / np.repeat([1, 8], 14)) + 2 * rng.normal(size=28)
    y[[1, 27]] *= 10
    model = FormulaRegressor(form="log_logistic(dose)", by="drug", random_state=0).fit(X, y)
    assert model.assessment_.suspect_rows == [1, 27]
    assert model.assessment_.r2 > 0.95


def test_a_slip_in_counts_is_set_aside():
    X, mean = plane()
    counts = np.random.default_rng(0).poisson(mean)
    counts[9] *= 10
    assert taken(X, counts, family="poisson", form=PLANE) == {"set_aside": [9]}


def test_rows_that_something_explains_are_kept():
    X, y = plane()
    is_first = X.index == 0
    assert not taken(X.assign(make=np.where(is_first, "rare", "usual")), y + 300 * is_first)
    assert not taken(X.assign(dipped=1 * is_first), y + 300 * is_first)
    assert not taken(X.assign(a=X.a + 50 * is_first), y + 2000 * is_first)
    assert not taken(X, 1 / (X.a - 0.98) ** 2)
    x = pd.DataFrame({"x": np.arange(30.0)})
    peak = 5 + 90 * np.exp(-((x.x - 11.3) ** 2)) + np.random.default_rng(0).normal(size=30)
    assert not taken(x, peak, form="b + h * exp(-((x - m) / w) ^ 2)")


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([3, 8, 5, -999, -99], (-99, -999)),
        ([21_000, 90_000, -999], (-999,)),
        ([1, 2, 5, 99, -9], (-9, 99)),
        ([-60, -85, -99, 12], ()),
        ([-9, -6, -5, -4], ()),
        ([40, 75, 99], ()),
        ([49, 199, 299, 999], ()),
    ],
)
def test_a_code_is_far_from_the_other_values(values, codes):
    assert missing_codes(np.array(values, float)) == codes


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_row_whose_target_is_a_code_is_set_aside(family):
    X, y = plane()
    y = y.round().mask(X.index.isin([2, 30]), -999)
    model = FormulaRegressor(form=PLANE, family=family).fit(X, y)
    assert model.assessment_.suspect_rows == model.assessment_.design["set_aside"] == [2, 30]
    assert "Read −999 in y as missing (rows 2 and 30)" in notes(model)


def test_a_code_in_a_forms_input_does_not_flatten_its_slope():
    X, y = plane()
    X.loc[::6, "a"] = -999
    slopes = [
        FormulaRegressor(form=PLANE, keep_all=keep_all).fit(X, y).constants_["estimate"][1]
        for keep_all in (False, True)
    ]
    assert slopes == pytest.approx([5, 0], abs=0.15)


def test_a_model_that_met_a_code_reads_it_as_a_blank(tmp_path):
    X, y = plane()
    X.loc[::10, "a"] = -999
    quick().fit(X, y).save(tmp_path / "model.json")
    model, blanked = steadfit.load(tmp_path / "model.json"), X.replace(-999, np.nan)
    assert model.predict(X) == pytest.approx(quick().fit(blanked, y).predict(blanked))
    exec(model.formula_.to_python(), exported := {})
    assert exported["predict"](X) == pytest.approx(model.predict(X))


def test_a_code_that_training_did_not_have_is_pointed_out():
    X, y = plane()
    model = FormulaRegressor(form=PLANE).fit(X, y)
    with pytest.warns(SteadfitWarning, match="a looks like a code for a missing value"):
        model.predict(X.assign(a=-999))


@pytest.mark.parametrize("method", [VRGPRegressor, TLGPRegressor])
def test_the_published_methods_read_codes(method):
    X, y = plane()
    model = method(population_size=20, generations=3, random_state=0)
    with pytest.warns(SteadfitWarning, match="Read −999 in y as missing"):
        model.fit(X, y.mask(X.index == 4, -999))
    coded = str(model.formula_)
    assert coded == str(model.fit(X.drop(index=4), y.drop(index=4)).formula_)


def test_a_sources_codes_are_read_too():
    X, y = plane(90)
    source = X[30:], y[30:].mask(X.index[30:] == 40, -999)
    model = TLGPRegressor(population_size=20, generations=2, random_state=0)
    with pytest.warns(SteadfitWarning, match="The source: Read −999 in y as missing"):
        model.fit(X[:30], y[:30], source=source)
    assert model.source_weights_[10] == 0


def test_the_reports_methods_say_what_was_set_aside(tmp_path):
    X, y = plane()
    FormulaRegressor(form=PLANE).fit(X, y.mask(X.index == 3, -999)).report(tmp_path / "r.html")
    assert "1 further row was set aside" in (tmp_path / "r.html").read_text("utf-8")
