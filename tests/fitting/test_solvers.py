import numpy as np
import pytest
from scipy.optimize import curve_fit
from sklearn.linear_model import LinearRegression

from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._fitting.least_squares import regress, slopes_of_last
from steadfit._fitting.solver import Precision, SumOfSquares, descend

RNG = np.random.default_rng(0)
COLUMNS, TARGET, WEIGHTS = RNG.normal(3, 1, (3, 40)), RNG.normal(size=40), RNG.uniform(1, 4, 40)


@pytest.mark.parametrize("intercept", [True, False])
def test_regression_is_scikit_learns_in_any_units(intercept):
    units = np.array([1e-150, 1, 1e150])
    theirs = LinearRegression(fit_intercept=intercept).fit(COLUMNS.T, TARGET, WEIGHTS)
    offset, slopes = regress(COLUMNS * units[:, None], TARGET, WEIGHTS, intercept=intercept)
    assert [offset, *(slopes * units)] == pytest.approx([theirs.intercept_, *theirs.coef_])


def test_one_bad_problem_does_not_spoil_its_batch():
    slopes = regress(np.array([COLUMNS, COLUMNS * np.inf]), TARGET)[1]
    assert slopes[0] == pytest.approx(regress(COLUMNS, TARGET)[1])
    assert np.isnan(slopes[1]).all()


def test_levenberg_marquardt_agrees_with_scipy():
    x = np.linspace(0, 5, 40)
    y = 9 * np.exp(-0.7 * x) + 0.1 * TARGET
    best, _ = curve_fit(lambda x, a, k: a * np.exp(-k * x), x, y)
    problem = SumOfSquares(lambda c: c[:, :1] * np.exp(-c[:, 1:] * x) - y)
    found = descend(problem, np.array([[5, 0.4], [20, 2]]), Precision(25, 1e-10))
    assert found.constants == pytest.approx(np.array([best, best]), rel=1e-4)


def test_the_last_columns_slopes_are_those_of_least_squares_in_any_units():
    units = np.array([1e-150, 1, 1e150])
    columns = np.vstack([COLUMNS * units[:, None], TARGET])
    with np.errstate(all="ignore"):
        slopes, spoilt = slopes_of_last(np.array([columns, columns * np.inf]))
    assert slopes * units == pytest.approx(np.linalg.lstsq(COLUMNS.T, TARGET)[0])
    assert np.isnan(spoilt).all()


def test_a_column_that_repeats_others_gets_no_slope():
    slopes = slopes_of_last(np.vstack([COLUMNS, COLUMNS.sum(axis=0), TARGET]))
    assert slopes == pytest.approx([*np.linalg.lstsq(COLUMNS.T, TARGET)[0], 0])


def test_forward_selection_replaces_an_early_choice_that_became_useless():
    a, b, noise = np.linalg.qr(COLUMNS.T - COLUMNS.mean(axis=1))[0].T
    selection = ForwardSelection(a + b, 3, float)
    selection.offer(np.array([a, b, (a + b + 0.5 * noise) / 1.5]))
    assert [selection.grow(), selection.grow(), selection.chosen[0]] == [True, True, 2]
    assert selection.replace(0.0, lambda *_: True)
    assert sorted(selection.chosen) == [0, 1]
    assert np.abs(selection.residuals()).max() < 1e-12
