"""The language of forms: branches, special functions, shorthands, and hints."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from scipy.optimize import curve_fit

from steadfit import FormulaRegressor, SteadfitError
from steadfit._expression.derivatives import differentiate
from steadfit._expression.operators import CORE, evaluate
from steadfit._expression.tree import Symbol, call
from steadfit._fitting.forms import parse_form

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NOISE = np.random.default_rng(5).normal(size=48)


def fit(form, X, y, **options):
    return FormulaRegressor(form=form, random_state=0, **options).fit(pd.DataFrame(X), y)


def agrees_with_scipy(model, function, x, y, truth):
    best, covariance = curve_fit(function, x, y, list(truth.values()))
    found = model.constants_.set_index("name").loc[list(truth)]
    assert found.estimate.to_numpy() == pytest.approx(best, rel=1e-4)
    assert found.error.to_numpy() == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.01)


@pytest.mark.parametrize("name", CORE)
def test_each_derivative_is_the_slope(name):
    symbols = [Symbol(letter) for letter in "abc"[: CORE[name].arity]]
    at = dict(zip(symbols, np.array([0.37, 0.81, 1.3]), strict=False))
    node = call(name, *symbols)
    for symbol, slope in differentiate(node, at)[1].items():
        above, below = (evaluate(node, at | {symbol: at[symbol] + h}) for h in (1e-6, -1e-6))
        assert slope == pytest.approx((above - below) / 2e-6, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "form",
    [
        "ifelse(x < x0, y0, y0 + sqrt(k * (x - x0)))",
        "(x < x0) * y0 + (x >= x0) * (y0 + sqrt(k * (x - x0)))",
        "y0 + sqrt(k * (x - x0)) * (x0 <= x)",
    ],
)
def test_the_branch_not_taken_may_be_undefined(form):
    def onset(x, x0, y0, k):
        return y0 + np.sqrt(k * np.maximum(x - x0, 0))

    x, truth = np.linspace(0, 47, 48), {"x0": 17.4, "y0": 3, "k": 0.8}
    y = onset(x, **truth) + 0.05 * NOISE
    agrees_with_scipy(fit(form, {"x": x}, y, variance="constant"), onset, x, y, truth)


def test_a_step_is_found_though_it_has_no_slope():
    x = np.arange(48.0)
    model = fit("a + b * (x > k)", {"x": x}, 1 + 2 * (x > 30.5) + 0.1 * NOISE)
    assert model.predict(pd.DataFrame({"x": [30, 31]})) == pytest.approx([1, 3], abs=0.1)


def test_an_edge_far_from_zero():
    def edge(x, a, x0, s):
        return a * special.erfc((x - x0) / (np.sqrt(2) * s))

    x, truth = np.linspace(5000, 5200, 48), {"a": 2e-7, "x0": 5080, "s": 17}
    y = edge(x, **truth) + 3e-9 * NOISE
    model = fit("a*erfc((x-x0)/(sqrt(2)*s))", {"x": x}, y, variance="constant")
    agrees_with_scipy(model, edge, x, y, truth)


def test_levels_and_quadratic_are_a_linear_model():
    X = pd.DataFrame({"t": np.tile([80.0, 85, 90, 95], 12), "T": np.repeat([170.0, 175, 180], 16)})
    X["lot"] = np.tile([7, 8, 9], 16)
    y = 80 - (X.t - 86) ** 2 / 9 - (X["T"] - 176) ** 2 / 20 + X.lot + NOISE / 5
    found = fit("quadratic(t, T) + levels(lot)", X, y).constants_
    columns = [X.t**0, X.t, X["T"], X.t**2, X["T"] ** 2, X.t * X["T"], X.lot == 8, X.lot == 9]
    assert list(found.name) == "intercept b_t b_T b_t_t b_T_T b_t_T lot_8 lot_9".split()  # noqa: SIM905
    right = np.linalg.lstsq(np.array(columns, float).T, y, rcond=None)[0]
    assert found.estimate.to_numpy() == pytest.approx(right, rel=1e-5)


def test_a_name_is_a_function_only_before_a_bracket():
    form = parse_form("min + gamma * gamma(x) + erf .* ln(x) .^ 2", ["x"], "y")
    assert form.names == ["min", "gamma", "erf"]
    assert parse_form("x ^ b / (e ^ b + x ^ b)", ["x"], "y").names == ["b", "e"]
    assert parse_form("e ^ x", ["x"], "y", declared=["e"]).names == ["e"]


@pytest.mark.parametrize(
    ("form", "hint"),
    [
        ("b(1).*exp(x)", "its own name: b1, not b(1)"),
        ("b[2] * x", "its own name"),
        ("@(b, x) b * x", "leave out the @"),
        ("a * e^(-k * x)", "write exp("),
        ("a * exp^(-k * x)", "write exp("),
        ("a * log x", "needs brackets"),
        ("=a * x", "right-hand side"),
        ("a * EXP(x)", "Write exp"),
        ("a * LOG(x)", "log10"),
        ("IF(x > 2, a, b)", "Write ifelse("),
        ("POWER(x, a)", "Write a ^ b"),
        ("$B$1 * x", "by their names"),
        ("max(a; x)", "commas"),
        ("a * np.exp(x)", "Write exp"),
        ("pnorm(a * x)", "Write normal_cdf"),
        ("SSlogis(x, a, b, c)", "Write logistic(x)"),
        ("a * log(x, 10)", "log(x) / log(b)"),
        ("ifelse(1 < x < 3, a, b)", "multiply them"),
        ("ifelse(x > 1 & x < 3, a, b)", "multiply them"),
        ("log_logistic(x)", "log_logistic(10^x)"),
        ("a - exp(x + y * d)", "y is the target"),
        ("top / (1 + conc / half)", "Did you mean 'x'?"),
    ],
)
def test_a_habit_from_elsewhere_gets_a_hint(form, hint):
    X = {"rep": [1, 2] * 4, "x": np.arange(-9.0, -1)}
    with pytest.raises(SteadfitError) as refused:
        fit(form, X, pd.Series(NOISE[:8], name="y"))
    assert hint in str(refused.value)


def test_the_command_suggests_a_column_that_the_form_did_not_read(command, tmp_path):
    table = pd.DataFrame({"drug": [*"pq"] * 4, "rep": [1, 2] * 4, "dose": range(8), "y": NOISE[:8]})
    table.to_csv(tmp_path / "t.csv", index=False)
    flags = "--target", "y", "--by", "drug", "--form", "top / (1 + conc / half)"
    status, _, errors = command("fit", tmp_path / "t.csv", *flags)
    assert status == 2
    assert "Did you mean 'dose'?" in errors
