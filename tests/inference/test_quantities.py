"""Derived quantities, expressions of constants, and areas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

from steadfit import SteadfitError, SteadfitWarning, load
from tests.inference.conftest import drug_assay, fitted, four_parameters

FIGURES = ["estimate", "error", "low", "high"]
HOURS = pd.DataFrame({"t": [0.25, 0.5, 1, 2, 3, 5, 7, 9, 12, 18, 24]})
NOISE = np.random.default_rng(4).normal(size=len(HOURS))
LEVELS = 10 * (np.exp(-0.1 * HOURS.t) - np.exp(-1.4 * HOURS.t)) + 0.3 * NOISE


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")


def assert_is_a_constant_of(row, curve, x, y, start):
    """`curve` has the quantity as its first constant, so SciPy gives its error and its profile."""
    best, covariance = curve_fit(curve, x, y, start)
    assert [row.estimate, row.error] == pytest.approx([best[0], covariance[0, 0] ** 0.5], rel=1e-3)
    least, spare = np.sum((curve(x, *best) - y) ** 2), len(x) - len(start)
    for end in (row.low, row.high):
        rest = curve_fit(lambda x, *others, end=end: curve(x, end, *others), x, y, best[1:])[0]
        rise = np.sum((curve(x, end, *rest) - y) ** 2) / least - 1
        assert np.sqrt(rise * spare) == pytest.approx(stats.t.ppf(0.975, spare), rel=0.01)


@pytest.fixture(scope="module")
def subject():
    return fitted(HOURS, LEVELS, form="rise_fall(t)", variance="constant")


def test_an_ec90_has_the_profile_of_a_curve_written_in_it(tmp_path):
    X, y = (each[:21] for each in drug_assay())
    model = fitted(X, y, form="log_logistic(dose)", variance="constant")

    def in_ec90(x, ec90, bottom, top, slope):
        return four_parameters(x, bottom, top, ec90 / 9 ** (1 / slope), slope)

    derived, saved = model.derived_.set_index("name"), reloaded(model, tmp_path)
    assert_is_a_constant_of(derived.loc["EC90"], in_ec90, X.dose, y, [10, 8, 100, 1.3])
    typed = model.derive("midpoint * 9 ^ (1 / slope)")[FIGURES].iloc[0]
    assert typed.tolist() == pytest.approx(derived.loc["EC90", FIGURES].tolist(), rel=1e-3)
    pd.testing.assert_frame_equal(saved.derived_, model.derived_)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).derived_, model.derived_)
    # Without the rows, the interval of what must be positive is symmetric in logs.
    (row,) = saved.derive("EC90 / 2").itertuples()
    assert row.low * row.high == pytest.approx(row.estimate**2)
    (row,) = saved.derive("top - bottom").itertuples()
    assert row.high - row.estimate == pytest.approx(stats.t.ppf(0.975, 17) * row.error)


def test_a_function_of_one_constant_takes_over_its_interval(subject, tmp_path):
    fall = subject.constants_.set_index("name").loc["fall"]
    for found in (subject.derived_, reloaded(subject, tmp_path).derive("log(2) / fall")):
        expected = np.log(2) / fall[["estimate", "high", "low"]].to_numpy(float)
        assert found.loc[0, ["estimate", "low", "high"]].tolist() == pytest.approx(expected)


def test_an_area_has_the_profile_of_a_curve_written_in_it(subject):
    def in_area(t, area, fall, rise):
        unit = (1 - np.exp(-24 * fall)) / fall - (1 - np.exp(-24 * rise)) / rise
        return area / unit * (np.exp(-fall * t) - np.exp(-rise * t))

    with pytest.warns(SteadfitWarning, match="extrapolation"):
        row, whole = (subject.area("t", 0, end).iloc[0] for end in (24, np.inf))
    assert_is_a_constant_of(row, in_area, HOURS.t, LEVELS, [80, 0.1, 1.4])
    exact = subject.derive("a * (1 / fall - 1 / rise)").iloc[0]
    assert whole[FIGURES].tolist() == pytest.approx(exact[FIGURES].tolist(), rel=1e-3)
    assert subject.area("t", 9, 2).estimate[0] == pytest.approx(
        -subject.area("t", 2, 9).estimate[0]
    )


def test_each_level_has_a_row(two_drugs):
    midpoints = two_drugs.constants_.query("name == 'midpoint'")
    halves = two_drugs.derived_.query("name == 'EC50'")
    assert halves["level"].tolist() == ["A", "B"]
    assert halves[FIGURES].to_numpy() == pytest.approx(midpoints[FIGURES].to_numpy())
    areas, doses = two_drugs.area("dose", 1, 9), np.linspace(1, 9, 2000)
    for row in areas.itertuples():
        heights = two_drugs.predict(pd.DataFrame({"dose": doses, "drug": row.level}))
        assert row.estimate == pytest.approx(8 * heights.mean(), rel=1e-3)
    assert two_drugs.area("dose", 1, 9, at={"drug": "B"})["level"].tolist() == ["B"]


def test_groups_widen_a_derived_interval_as_they_do_the_constants():
    rng, subject = np.random.default_rng(0), np.arange(8).repeat(len(HOURS))
    X = pd.concat([HOURS] * 8, ignore_index=True)
    y = 50 * np.exp(-rng.normal(0.2, 0.04, 8)[subject] * X.t) + rng.normal(0, 0.5, len(X))
    plain, grouped = (
        fitted(X, y, {"groups": groups}, form="exponential(t)", variance="constant")
        for groups in (False, subject)
    )
    assert grouped.derived_["name"].tolist() == ["half_life"]
    assert grouped.derived_.error[0] > 2 * plain.derived_.error[0]
    assert grouped.area("t", 1, 20).error[0] > 2 * plain.area("t", 1, 20).error[0]


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize(
    ("form", "ends", "reason"),
    [
        ("a / (t + b)", (-5, 5), "pole"),
        ("a / (t + b) ^ 2", (-5, 5), "pole"),
        ("a + 1e-6 / (t - 4.1)", (1, 9), "pole"),
        ("a / t", (0, 5), "pole"),
        ("a / t", (-5, 5), "pole"),
        ("a * log(t)", (-1, 5), "undefined"),
        ("a / t", (1, np.inf), "no end"),
    ],
)
def test_an_area_that_does_not_exist_is_blank_with_its_reason(form, ends, reason):
    (row,) = fitted(HOURS, 9 / (HOURS.t + 1) + 0.1 * NOISE, form=form).area("t", *ends).itertuples()
    assert np.isnan([row.estimate, row.low, row.high]).all()
    assert reason in row.note


def test_a_quantity_that_does_not_exist_or_has_no_limit_says_so(subject):
    (row,) = subject.derive("log(fall - rise)").itertuples()
    assert np.isnan(row.estimate)
    assert "does not exist" in row.note
    slow = fitted(HOURS, 9 * np.exp(-0.001 * HOURS.t) + 0.3 * NOISE, form="exponential(t)")
    (row,) = slow.derived_.itertuples()
    assert 0 < row.low < row.estimate < row.high == np.inf
    assert row.note == "not settled"


def test_a_searched_formula_derives_nothing_and_has_its_own_area():
    X = pd.DataFrame(np.random.default_rng(0).uniform(0, 9, (40, 2)), columns=["u", "v"])
    model = fitted(X, 2 * X.u + X.v + np.random.default_rng(1).normal(size=40), max_terms=2)
    assert model.derived_.empty
    assert model.tests_.empty
    assert "p" not in model.constants_
    heights = model.predict(pd.DataFrame({"u": np.linspace(2, 6, 4001), "v": 3}))
    (row,) = model.area("u", 2, 6, at={"v": 3}).itertuples()
    assert row.low < row.estimate == pytest.approx(4 * heights.mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.derive("log(2) / fal"), "character 10.*Did you mean 'fall'"),
        (lambda m: m.derive("a * t"), "t is a column"),
        (lambda m: m.derive("a * (fall"), "is missing"),
        (lambda m: m.derive("a + ..."), "cannot stand"),
        (lambda m: m.derive(3), "as text"),
        (lambda m: m.area("t", 1, "late"), "cannot end at 'late'"),
        (lambda m: m.area("t", np.nan, 3), "cannot end"),
        (lambda m: m.area("t", 1, 3, at={"t": 2}), "cannot be held"),
    ],
)
def test_a_bad_expression_or_range_is_refused(subject, ask, message):
    with pytest.raises(SteadfitError, match=message):
        ask(subject)
