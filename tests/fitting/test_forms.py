"""Typed forms, against SciPy and against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from steadfit import FormulaRegressor, SteadfitError, SteadfitWarning, load
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric, symbols_in
from steadfit._fitting.curves import CURVES, curve_expression

LINE = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 6]}), np.array([3.2, 5.9, 9.1, 12.3, 14.8, 18.1])


def fit(X, y, form=None, extras=None, **parameters):
    model = FormulaRegressor(form=form, random_state=0, effort=0.1, **parameters)
    return model.fit(pd.DataFrame(X), y, **extras or {})


def constants(model):
    found = model._ladder.chosen.estimates.parameters
    return {each.name if each.level is None else (each.name, each.level): each for each in found}


def notes(model):
    return " ".join(model.assessment_.notes)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
@pytest.mark.parametrize("sigma", [None, np.linspace(0.5, 2, 15)])
def test_estimates_and_errors_are_scipys_in_any_units(unit, sigma):
    x = np.linspace(0, 9, 15)
    y = 80 * np.exp(-0.4 * x) + np.random.default_rng(1).normal(size=15)
    best, covariance = curve_fit(
        lambda x, a, k: a * np.exp(-k * x), x, y, [70, 1], sigma, absolute_sigma=sigma is not None
    )
    model = fit({"x": x * unit}, y, "a * exp(-k * x)", {"sigma": sigma})
    a, k = constants(model).values()
    assert [a.estimate, k.estimate * unit] == pytest.approx(best, rel=1e-6)
    assert [a.error, k.error * unit] == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-4)
    assert str(model.formula_).startswith("y = a × exp(−k × x)\nwhere a = ")
    assert ("reduced χ²" in notes(model)) == (sigma is not None)


TRUE = {"top": 9, "bottom": 2, "midpoint": 4, "rate": 0.6, "fast": 2, "slow": 0.3, "slowest": 0.05}
TRUE |= {"fall": 3, "rise": 1, "period": 3.1, "crest": 5, "damping": 0.1, "centre": 5, "a": 3}
TRUE |= {"q1": 0.3, "q2": 0.2, "q3": 0.01}


@pytest.mark.parametrize("name", CURVES)
def test_every_named_curve_is_fitted_without_a_start(name):
    x, expression = np.linspace(0.2, 12, 40), curve_expression(name)
    values = {symbol: TRUE.get(symbol.name, 1.5) for symbol in symbols_in(expression)}
    y = evaluate(expression, {**values, Numeric("x"): x})
    assert fit({"t": x}, y, f"{name}(t)").predict(pd.DataFrame({"t": x})) == pytest.approx(
        y, abs=1e-4 * np.ptp(y)
    )


@pytest.mark.parametrize("slope", [-2, 2])
def test_a_log_logistic_has_its_top_above_its_bottom_and_takes_a_dose_of_zero(slope):
    dose = np.repeat([0, 0.3, 1, 3, 10, 30], 2)
    y = (
        2
        + 7 / (1 + (np.maximum(dose, 1e-9) / 2.5) ** slope)
        + np.random.default_rng(0).normal(0, 0.05, 12)
    )
    model = fit({"dose": dose}, y, "log_logistic(dose)")
    found = {name: each.estimate for name, each in constants(model).items()}
    assert found == pytest.approx({"bottom": 2, "top": 9, "midpoint": 2.5, "slope": slope}, rel=0.1)
    assert np.abs(model.formula_.predict({"dose": dose}) - y).max() < 0.2


def test_constants_that_the_rows_cannot_pin_down_say_why():
    a, b = constants(fit(*LINE, "a * b * x")).values()
    assert (a.error, a.note, b.note) == (
        None,
        "cannot be told apart from b",
        "cannot be told apart from a",
    )
    x, y = LINE[0]["x"], LINE[1]
    a, b = constants(fit(*LINE, "a + b * x", constants={"a": (2, None)})).values()
    assert (a.estimate, a.error, a.note) == (2, None, "at its bound")
    assert b.estimate == pytest.approx(x @ (y - 2) / (x @ x))
    a, b = constants(fit(*LINE, "a + b * x", constants={"a": 0})).values()
    assert a.note == "fixed"
    assert b.error == pytest.approx(np.sqrt(np.sum((y - b.estimate * x) ** 2) / 5 / (x @ x)))
    scored = fit(*LINE, "a + b * x", constants={"a": 0, "b": 3})
    assert scored.assessment_.rmse == pytest.approx(np.sqrt(np.mean((y - 3 * x) ** 2)))


def test_few_rows_are_scored_by_leaving_one_out_and_have_intervals():
    (X, y), design = LINE, np.c_[np.ones(6), LINE[0]]
    hat = design @ np.linalg.pinv(design)
    model = fit(X, y, "a + b * x")
    assert model.assessment_.rmse == pytest.approx(
        np.sqrt(np.mean(((y - hat @ y) / (1 - np.diag(hat))) ** 2))
    )
    low, high = model.predict_interval(X, 0.95)
    assert 0.4 < (high - low).max() / 2 < 0.8
    assert len(constants(fit(X[:3], y[:3], "a + b * x"))) == 2
    with pytest.raises(SteadfitError, match="at least 4 rows"):
        fit(X[:3], y[:3], "a + b * x ^ c")


def test_levels_share_what_they_should_and_an_unseen_one_is_pooled(tmp_path):
    X = pd.DataFrame({"t": [*range(8), *range(8), 2], "batch": [*"p" * 8, *"q" * 8, "r"]})
    y = X.batch.map({"p": 10, "q": 20, "r": 5}) * np.exp(-0.3 * X.t) + np.random.default_rng(
        0
    ).normal(0, 0.03, 17)
    model = fit(X, y, "a * exp(-k * t)", by="batch", shared="auto")
    found = {name: each.estimate for name, each in constants(model).items()}
    assert found == pytest.approx(
        {("a", "p"): 10, ("a", "q"): 20, ("a", "r"): 5, "k": 0.3}, rel=0.03
    )
    model.save(tmp_path / "model.json")
    with pytest.warns(SteadfitWarning, match="batch is a category that training did not have"):
        assert (
            10
            < load(tmp_path / "model.json").predict(pd.DataFrame({"t": [0], "batch": ["s"]}))[0]
            < 20
        )


def test_by_without_a_form_finds_a_curve_or_a_sum():
    X = pd.DataFrame(np.random.default_rng(0).uniform(0.2, 12, (60, 2)), columns=["t", "u"]).assign(
        site=[*"pqr"] * 20
    )
    size, noise = X.site.map({"p": 5, "q": 9, "r": 14}), np.random.default_rng(0).normal(0, 0.1, 60)
    assert (
        fit(X, size * X.t / (2 + X.t) + noise, by="site").formula_.to_form()
        == "top * t / (half + t)"
    )
    assert fit(X, size * X.t - 7 * X.u + noise, by="site").assessment_.rmse < 0.15


def test_forms_compete_and_a_wrong_one_is_named():
    x = np.linspace(1, 30, 30)
    y = 50 * x / (4 + x) + np.random.default_rng(0).normal(0, 0.3, 30)
    compared = fit({"x": x}, y, ["a * x ^ b", "saturation(x)"])._ladder.chosen.estimates.comparison
    assert [(each.form, each.chosen) for each in compared] == [
        ("saturation(x)", True),
        ("a * x ^ b", False),
    ]
    assert "does not quite fit" in notes(fit({"x": x}, y, "a * x ^ b"))
    assert notes(fit({"x": x}, y, "saturation(x)")) == ""


def test_the_rest_of_an_open_form_is_searched():
    X = pd.DataFrame(
        np.random.default_rng(0).uniform(0, 10, (80, 3)), columns=["time", "heat", "idle"]
    )
    y = 30 * np.exp(-X.time / 2.5) + 0.8 * X.heat + np.random.default_rng(0).normal(0, 0.3, 80)
    model = fit(X, y, "a * exp(-time / tau) + ...")
    assert model.formula_.columns == ["heat", "time"]
    assert constants(model)["tau"].estimate == pytest.approx(2.5, rel=0.05)


def test_names_levels_and_blanks():
    X = pd.DataFrame(
        {
            "lambda": [1, 2, np.nan, 4, 5, 6, 7],
            "E (V)": [2, 1, 4, 3, 9, 5, 7],
            "kind": [1, 2, 1, 2, 2, 1, 2],
        }
    )
    y = 2 * X["lambda"].fillna(0) + X["E (V)"] + 5 * (X.kind == 2)
    form = "a * lambda + `E (V)` + b * (kind == 2)"
    model = fit(X.assign(day=pd.Timestamp(0), empty=np.nan), y, form)
    assert [each.estimate for each in constants(model).values()] == pytest.approx([2, 5])
    assert "Left out row 2, with a blank in lambda." in notes(model)
    assert "Left out" not in notes(fit(X, y, f"{form} + c * blank(lambda)"))


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("a * (conc + 1", "character 14: '\\)' is missing"),
        ("a conc", "character 3: an operator"),
        ("y = a * conc", "right-hand side"),
        ("a * expp(conc)", "Did you mean 'exp'"),
        ("a * Conc", "Did you mean 'conc'"),
        ("a * tempreature", "Did you mean 'temperature'"),
        ("conc.__class__", "no column 'conc.__class__'"),
        ("__import__('os')", "no function"),
        ("(" * 500 + "conc" + ")" * 500, "nested more than"),
        ("conc + " * 900, "limit is 4,000"),
        ("a * log(conc - 3)", r"log\(conc - 3\) is not finite in rows 0, 1 and 2"),
        ("sqrt(-1 - a ^ 2) * conc", "not finite in every row"),
        ("a * site", 'Name one: \\(site == "q"\\)'),
        ('a * (site == "z")', "no level 'z'"),
        ("a * ... + conc", "must be added"),
        ("", "is missing"),
    ],
)
def test_a_bad_form_is_refused_with_its_place(form, message):
    with pytest.raises(SteadfitError, match=message):
        fit({"conc": range(1, 7), "temperature": range(6), "site": [*"pq"] * 3}, LINE[1], form)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"constants": {"c": 1}}, "no constant 'c'"),
        ({"constants": {"a": (2, 1)}}, "rising pair"),
        ({"shared": ["a"]}, "needs `by`"),
        ({"monotonic": {"x": 1}}, "bound its constants"),
        ({"exclude": ["x"]}, "excluded"),
        ({"extras": {"source": LINE}}, "`source` or `form`, not both"),
        ({"extras": {"sigma": [1, 1, 0, 1, 1, 1]}}, "is not in row 2"),
    ],
)
def test_what_cannot_go_with_a_form_is_refused(parameters, message):
    with pytest.raises(SteadfitError, match=message):
        fit(*LINE, "a * x", **parameters)


def test_the_default_finds_a_curve_and_measures_a_year_from_near_the_rows():
    year = np.arange(1990.0, 2020)
    model = fit(
        {"year": year},
        40 + 300 * np.exp(-0.15 * (year - 1990)) + np.random.default_rng(0).normal(0, 3, 30),
    )
    assert model.formula_.to_form() == "plateau + (initial - plateau) * exp(-rate * (year - 1990))"
    assert constants(model)["rate"].estimate == pytest.approx(0.15, rel=0.06)


def test_a_searched_formula_has_the_constants_of_a_plain_regression():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["p", "q"])
    y = 4 + 2 * X.p - X.q + np.random.default_rng(0).normal(size=60)
    found = constants(fit(X, y, max_terms=2))
    best, covariance = curve_fit(lambda _, a, b, c: a + b * X.p + c * X.q, np.zeros(60), y)
    assert [each.estimate for each in found.values()] == pytest.approx(best, rel=1e-5)
    assert [each.error for each in found.values()] == pytest.approx(
        np.sqrt(np.diag(covariance)), rel=1e-4
    )
    assert list(found) == ["intercept", "b_p", "b_q"]


def test_a_target_that_has_the_name_of_an_input_is_called_y():
    X = pd.DataFrame({"hour": np.arange(8.0)})
    model = FormulaRegressor(form="a + b * hour").fit(X, 2 * X["hour"] + 1)
    assert str(model.formula_).startswith("y = a + b × hour")
