"""Units: how they are read, the law that follows them, and the units of constants."""

import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pint
import pytest

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, load, read_table
from steadfit._units.products import products_with
from steadfit._units.unit import PURE, read_unit

STRING = {"tension": "N", "density": "kg/m", "length": "m"}


def noisy(y, share=0.03):
    return y * (1 + share * np.random.default_rng(1).normal(size=len(y)))


def drawn(rows=30, **ranges):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.uniform(*ends, rows) for name, ends in ranges.items()})


def searched(X, y, units, target_unit=None, effort=0.05):
    model = FormulaRegressor(units=units, target_unit=target_unit, effort=effort, random_state=0)
    return model.fit(X, y)


def fitted(form, units, target_unit="mg/L"):
    X = drawn(t=(0, 10), x=(1, 2))
    y = noisy(20 * np.exp(-0.3 * X["t"])).rename("c")
    return FormulaRegressor(form=form, units=units, target_unit=target_unit).fit(X, y)


def unit_notes(model):
    return [note for note in model.assessment_.notes if getattr(note, "kind", "") == "units"]


@pytest.fixture(scope="module")
def string():
    X = drawn(tension=(50, 90), density=(0.001, 0.006), length=(0.3, 0.9))
    truth = np.sqrt(X["tension"] / X["density"]) / (2 * X["length"])
    return X, noisy(truth), searched(X, noisy(truth), STRING, "Hz")


@pytest.mark.parametrize("text", ["mg/(L*h)", "km/h", "m/s2", "kg m-3", "%", "°C", "°F", "1"])
def test_a_unit_converts_as_pint_does_and_reads_back(text):
    unit = read_unit(text)
    in_si = pint.get_application_registry().Quantity(7.0, str(unit)).to_base_units()
    assert unit.factor * (7 + unit.offset) == pytest.approx(in_si.magnitude)
    assert unit.dimension == dict(in_si.dimensionality)


def test_the_simplest_group_of_a_flow_is_reynolds_number():
    units = [read_unit(x) for x in ("kg/m^3", "m/s", "mm", "Pa*s")]
    assert np.abs(products_with(units, PURE)[1]).tolist() == [1, 1, 1, 1]
    assert not len(products_with(units, read_unit("A")))


def test_the_units_settle_the_exponents(string):
    X, _, model = string
    ratio = model.predict(X) * X["length"] / np.sqrt(X["tension"] / X["density"])
    assert ratio.to_numpy() == pytest.approx(ratio[0])
    assert ratio[0] == pytest.approx(0.5, rel=0.02)
    assert model.formula_.is_dimensionless
    assert set(model.constants_["unit"]) == {"1"}


def test_other_prefixes_give_the_same_predictions(string):
    X, y, model = string
    other = X * [1e-3, 1e3, 100]
    again = searched(other, y / 1e3, {"tension": "kN", "density": "g/m", "length": "cm"}, "kHz")
    assert 1e3 * again.predict(other) == pytest.approx(model.predict(X), rel=1e-3)
    assert again.formula_.is_dimensionless


@pytest.mark.parametrize(
    ("truth", "noise", "effort"),
    [
        (lambda a, b, c: 2.01 * a**0.5 * b**0.3, 0.01, 0.05),
        (lambda a, b, c: a * b / (1 + 0.37 * c), 0.01, 0.3),
        (lambda a, b, c: a * b / (a + c) + np.sin(c) + 2, 0.1, 0.05),
    ],
    ids=["powers", "searched law", "student"],
)
def test_prefixes_do_not_matter_where_another_candidate_wins(truth, noise, effort):
    X = drawn(40, a=(1, 5), b=(1, 5), c=(1, 5))
    y, other = noisy(truth(**X), noise), X * [1e3, 1e-3, 1e3]
    plain = searched(X, y, {"a": "m", "b": "kg", "c": "s"}, "V", effort)
    again = searched(other, 1e3 * y, {"a": "mm", "b": "Mg", "c": "ms"}, "mV", effort)
    rounding = 0.05 * plain.assessment_.rmse
    assert again.predict(other) / 1e3 == pytest.approx(plain.predict(X), abs=rounding)
    assert np.isfinite(again.constants_["error"]).all()


def test_celsius_counts_from_absolute_zero():
    X = drawn(p1=(1, 3), t1=(-20, 40), t2=(50, 300))
    y = X["p1"] * (X["t2"] + 273.15) / (X["t1"] + 273.15)
    model = searched(X, y, {"p1": "bar", "t1": "°C", "t2": "degC"}, "bar")
    assert model.predict(X) == pytest.approx(y, rel=1e-6)
    assert model.formula_.is_dimensionless
    assert [note.column for note in unit_notes(model)] == ["t1", "t2"]


@pytest.mark.parametrize(
    ("unit", "convert"), [("°C", lambda k: k - 273.15), ("°F", lambda k: 1.8 * k - 459.67)]
)
def test_an_offset_is_no_fitted_constant(unit, convert):
    X = drawn(heat=(1, 5), T=(170, 670), m=(20, 200))
    y, units = noisy(np.sqrt(X["heat"] * X["T"] / X["m"])), {"heat": "kJ/K", "m": "g"}
    absolute = searched(X, y, {**units, "T": "K"}, "km/s")
    other = X.assign(T=convert(X["T"]))
    model = searched(other, y, {**units, "T": unit}, "km/s")
    (found,), (wanted,) = model.constants_.itertuples(), absolute.constants_.itertuples()
    assert found.error / found.estimate == pytest.approx(wanted.error / wanted.estimate, rel=1e-3)
    assert model.predict(other) == pytest.approx(absolute.predict(X), rel=1e-3)
    assert model.formula_.is_dimensionless
    assert unit not in found.unit


@pytest.mark.parametrize(("unit", "per_kelvin", "offset"), [("°C", 1, 273.15), ("°F", 1.8, 459.67)])
def test_a_law_whose_constant_has_a_unit_takes_the_absolute_temperature(unit, per_kelvin, offset):
    X = drawn(p=(80, 300), T=(240, 480))
    y = noisy(3.484 * X["p"] / X["T"], 0.01)
    absolute = searched(X, y, {"p": "kPa", "T": "K"}, "g/L")
    other = X.assign(T=per_kelvin * X["T"] - offset)
    model = searched(other, y, {"p": "kPa", "T": unit}, "g/L")
    assert f"p / (T + {offset})" in str(model.formula_)
    assert model.predict(other) == pytest.approx(absolute.predict(X), rel=1e-3)


def test_a_line_takes_the_offset_into_its_intercept():
    X = drawn(T=(0, 90), length=(1, 9))
    y = noisy(50 + 0.2 * X["T"] + 1.7 * X["length"], 1e-4)
    model = searched(X, y, {"T": "°C", "length": "m"}, "ohm")
    assert model.formula_.intercept == pytest.approx(50, rel=1e-3)


def test_a_target_in_celsius_keeps_its_offset():
    X = drawn(t1=(0, 90), p1=(1, 2), p2=(2, 5))
    y = noisy((X["t1"] + 273.15) * X["p2"] / X["p1"]) - 273.15
    model = searched(X, y, {"t1": "°C", "p1": "bar", "p2": "bar"}, "°C")
    assert model.formula_.intercept == -273.15
    assert model.constants_["unit"].tolist() == ["1"]
    assert model.formula_.is_dimensionless


def test_a_fold_without_the_largest_rows_still_follows_the_law():
    X = drawn(tension=(50, 90), density=(0.003, 0.006), length=(0.5, 0.9))
    X.loc[0, "length"] = 0.1
    truth = np.sqrt(X["tension"] / X["density"]) / (2 * X["length"])
    y = truth + 5 * np.random.default_rng(1).normal(size=len(X))
    assert searched(X, y, STRING, "Hz").assessment_.rmse < 10


def test_a_constant_may_have_a_unit():
    X = drawn(length=(0.2, 3), mass=(1, 5))
    model = searched(X, 2.006 * np.sqrt(X["length"]), {"length": "m", "mass": "kg"}, "s")
    assert model.formula_.is_dimensionless is False
    assert "2.006 in s/m^0.5" in str(model.formula_)
    assert r"\text{2.006 in s/m}{}^{0.5}" in model.formula_.to_latex()


def test_a_named_curve_shows_its_units_everywhere(tmp_path):
    fitted("exponential(t)", {"t": "h"}).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.constants_["unit"].tolist() == ["mg/L", "1/h"]
    assert model.derived_.set_index("name")["unit"]["half_life"] == "h"
    assert model.formula_.is_dimensionless is False
    assert "rate in 1/h" in model.formula_.to_latex()
    texts = ("initial / rate", "2 * half_life", "initial + rate")
    assert [model.derive(text)["unit"][0] for text in texts] == ["mg·h/L", "h", ""]
    model.workbook(tmp_path / "model.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "model.xlsx")["Constants"].values
    assert any(row[0] == "rate" and "1/h" in row for row in cells)
    model.report(tmp_path / "report.html")
    assert " 1/h</td>" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("form", "x", "words"),
    [
        ("a * (t + x) + b", "m", "the sum t + x has h on one side and m on the other"),
        ("a * (t + x) + b", "min", "the sum t + x has h on one side and min on the other"),
        ("a * (t + x * 60) + b", "min", "has h on one side and min on the other"),
        ("a * (t + x / 6) + b", "min", "has h on one side and min on the other"),
        ("a * (t + x / 60) + b", "m", "has h on one side and m on the other"),
        ("a * exp(-t) + b * x", "m", "needs a pure number, but is given h"),
    ],
)
def test_a_form_that_cannot_balance_gets_a_note(form, x, words):
    (note,) = unit_notes(fitted(form, {"t": "h", "x": x}))
    assert words in note


@pytest.mark.parametrize(
    ("form", "units", "target", "wanted"),
    [
        ("t + x / 10 + k", {"t": "cm", "x": "mm"}, "cm", "cm"),
        ("x / 20 + k + t", {"t": "cm", "x": "mm"}, "cm", "cm"),
        ("k + 3.28 * t + 3 * x / 12", {"t": "m", "x": "in"}, "ft", "ft"),
        ("k * exp(-t / (60 * x))", {"t": "min", "x": "h"}, "V", "V"),
        ("k * (t + 273.15) / x", {"t": "°C", "x": "L"}, "Pa", "L·Pa/K"),
        ("k * t / x", {"t": "°C", "x": "L"}, "Pa", "L·Pa/°C"),
        ("k * t * x - 459.67", {"t": "1", "x": "1"}, "°F", "°R"),
    ],
)
def test_a_form_may_convert_by_hand(form, units, target, wanted):
    model = fitted(form, units, target)
    assert not unit_notes(model)
    assert model.constants_["unit"].tolist() == [wanted]


def test_a_column_without_a_unit_is_named():
    (note,) = unit_notes(fitted("a * exp(-k * t) + b * x", {"t": "h"}))
    assert note.column == "x"


@pytest.mark.parametrize(
    ("units", "words"),
    [
        ({"t": "fortnite"}, "'t'"),
        ({"t": 3}, "'t'"),
        ({"t": "dBm"}, "logarithm"),
        ({"u": "s"}, "'u'"),
        ("s", "map"),
    ],
)
def test_bad_units_are_refused(units, words):
    with pytest.raises(SteadfitError, match=words):
        fitted("a * t", units)


def test_several_classes_are_refused():
    with pytest.raises(SteadfitError, match="three or more classes"):
        FormulaClassifier(units={"x": "m"}).fit(drawn(x=(0, 1)), list("abc") * 10)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("t (h),c [mg/L]", ["--units"]),
        ("t,c\nh,mg/L", ["--units"]),
        ("t (hrs ago),c [mg/L]", ["--units", "--unit", "t (hrs ago)=h"]),
        ("t,c", ["--unit", "t=h", "--unit", "c=mg/L"]),
    ],
)
def test_the_command_reads_units(command, tmp_path, header, flags):
    times = np.linspace(0, 10, 20)
    rows = [f"{t},{c}" for t, c in zip(times, noisy(20 * np.exp(-0.3 * times)), strict=True)]
    (path := tmp_path / "decay.csv").write_text("\n".join([header, *rows]))
    time, target = read_table(path).frame
    form = f"exponential(`{time}`)"
    status, printed, _ = command("fit", str(path), "--target", target, "--form", form, *flags)
    assert status == 0
    assert "1/h" in printed
    assert "initial in mg/L" in " ".join(printed.split())


def test_without_units_pint_is_not_imported():
    script = (
        "import sys, steadfit\n"
        "model = steadfit.FormulaRegressor(form='a * x0')\n"
        "model.fit([[x] for x in range(9)], range(9))\n"
        "assert model.formula_.is_dimensionless is None and 'unit' not in model.constants_\n"
        "assert 'pint' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
