"""Tests of a form, and comparisons of levels, against outside implementations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.optimize import curve_fit
from statsmodels.stats.multitest import multipletests

from steadfit import load
from tests.inference.conftest import drug_assay, fitted, four_parameters

X = pd.DataFrame({"x": np.tile(np.arange(5.0), 9), "g": np.repeat(["a", "b", "c"], 15)})
SLOPES = X.g.map({"a": 0.3, "b": 0.35, "c": 0.5})
Y = 1 + SLOPES * X.x + np.random.default_rng(2).normal(0, 0.3, len(X))
LINES = {"form": "a + b * x", "by": "g", "variance": "constant"}


def found(model, test):
    return model.tests_.set_index("test").loc[test].tolist()


def test_least_squares_has_the_f_tests_of_nested_models(two_drugs, tmp_path):
    X, y = drug_assay()
    is_b = (X.drug == "B").to_numpy(int)

    def squares(midpoints):
        def curve(x, top, *own):
            bottoms, slopes, middles = own[:2], own[2:4], own[4:]
            each = (np.take(x, is_b, mode="clip") for x in (bottoms, middles, slopes))
            return four_parameters(x, next(each), top, *each)

        best = curve_fit(curve, X.dose, y, [100, 8, 8, 1, 1, *midpoints])[0]
        return np.sum((curve(X.dose, *best) - y) ** 2)

    full, pure = squares([2, 3]), np.sum((y - y.groupby([X.dose, X.drug]).transform("mean")) ** 2)
    same, lack = (squares([2.5]) / full - 1) * 35, (full / pure - 1) * 28 / 7
    two_drugs.save(tmp_path / "model.json")
    for model in (two_drugs, load(tmp_path / "model.json")):
        assert found(model, "same midpoint") == pytest.approx([same, stats.f.sf(same, 1, 35)], 1e-3)
        assert found(model, "lack of fit") == pytest.approx([lack, stats.f.sf(lack, 7, 28)], 1e-3)
        assert "same top" not in model.tests_["test"].tolist()
        assert model.compare("EC50").p[0] == found(model, "same midpoint")[1]
        first, second = model.derived_.query("name == 'EC90'")["estimate"]
        assert model.compare("EC90").ratio[0] == pytest.approx(first / second)


def test_a_linear_form_has_the_p_values_of_statsmodels():
    model, table = fitted(X, Y, **LINES), X.assign(y=Y)
    theirs = smf.ols("y ~ 0 + g + g:x", table).fit()
    assert model.constants_["p"].tolist() == pytest.approx(theirs.pvalues.tolist(), rel=1e-5)
    same = theirs.compare_f_test(smf.ols("y ~ g + x", table).fit())
    assert found(model, "same b") == pytest.approx(same[:2])
    pairs = theirs.t_test([[0, 0, 0, 1, -1, 0], [0, 0, 0, 1, 0, -1], [0, 0, 0, 0, 1, -1]]).pvalue
    assert model.compare("b")["p"].tolist() == pytest.approx(multipletests(pairs, method="holm")[1])


def test_counts_have_the_quasi_likelihood_f_test():
    counts = np.random.default_rng(0).negative_binomial(4, 4 / (4 + np.exp(2 + SLOPES * X.x)))
    model = fitted(X, counts, form="a + b * x", by="g", family="poisson")
    full, shared = (
        smf.glm(formula, X.assign(y=counts), family=sm.families.Poisson()).fit(scale="X2")
        for formula in ("y ~ g * x", "y ~ g + x")
    )
    statistic = (shared.deviance - full.deviance) / 2 / full.scale
    expected = [statistic, stats.f.sf(statistic, 2, 39)]
    assert found(model, "same b") == pytest.approx(expected, rel=1e-4)


def test_replicates_that_cannot_differ_do_not_condemn_a_true_form():
    x = np.arange(8.0)
    dead = np.array([[0, 0, 1, 2, 10, 12, 12, 12], [0, 0, 1, 3, 10, 12, 12, 12]])
    table, trials = pd.DataFrame({"x": np.tile(x, 2)}), {"sample_weight": np.full(16, 12)}

    def test_of_fit(dead):
        model = fitted(table, dead.ravel() / 12, trials, form="a + b * x", family="binomial")
        return found(model, "lack of fit")

    totals = np.c_[dead.sum(axis=0), 24 - dead.sum(axis=0)]
    theirs = sm.GLM(totals, np.vander(x, 2), sm.families.Binomial()).fit()
    least = min(theirs.deviance, theirs.pearson_chi2)
    assert test_of_fit(dead) == pytest.approx([least / 6, stats.chi2.sf(least, 6)], rel=1e-4)
    assert test_of_fit(np.where(x == 0, 5, dead))[1] < 0.001


def test_overdispersed_counts_are_tested_against_the_replicates_that_can_differ():
    counts = np.array([0, 1, 0, 14, 30, 0, 0, 9, 3, 52, 0, 4, 2, 25, 18])
    table = X[:15].assign(y=counts)
    line, free = (
        smf.glm(formula, rows, family=sm.families.Poisson()).fit()
        for formula, rows in (
            ("y ~ x", table.groupby("x", as_index=False).y.sum()),
            ("y ~ C(x)", table[table.x > 0]),
        )
    )
    statistic = min(line.deviance, line.pearson_chi2) / 3 / (free.pearson_chi2 / 8)
    model = fitted(X[:15], counts, form="a + b * x", family="poisson")
    expected = [statistic, stats.f.sf(statistic, 3, 8)]
    assert found(model, "lack of fit") == pytest.approx(expected, rel=1e-4)


def test_groups_do_not_condemn_a_true_form_where_counts_are_all_zero():
    table = pd.DataFrame({"x": np.tile(np.arange(7.0), 12)})
    counts = np.random.default_rng(0).poisson(np.exp(1.5 * table.x - 6)) * (table.x > 1)
    subjects = {"groups": np.arange(12).repeat(7)}
    true, wrong = (
        found(fitted(table, y, subjects, form="a + b * x", family="poisson"), "lack of fit")[1]
        for y in (counts, counts + 6 * (table.x == 4))
    )
    assert wrong < 0.01 < true


def test_known_deviations_have_a_chi_squared_test_of_fit():
    model = fitted(X, Y, {"sigma": np.full(len(X), 0.3)}, form="a + b * x")
    misses = Y.groupby(X.x).transform("mean") - np.polyval(np.polyfit(X.x, Y, 1), X.x)
    chi_squared = np.sum((misses / 0.3) ** 2)
    expected = [chi_squared / 3, stats.chi2.sf(chi_squared, 3)]
    assert found(model, "lack of fit") == pytest.approx(expected, rel=1e-5)


def test_subjects_have_hotellings_test_of_fit():
    subjects = np.arange(9).repeat(5)
    y = Y + np.random.default_rng(0).normal(0, 2, 9)[subjects]
    bends = y.to_numpy().reshape(9, 5) @ np.diff(np.eye(5), 2)
    t_squared = 9 * bends.mean(axis=0) @ np.linalg.solve(np.cov(bends.T), bends.mean(axis=0))
    statistic = t_squared * 6 / (3 * 8)
    model = fitted(X, y, {"groups": subjects}, form="a + b * x")
    expected = [statistic, stats.f.sf(statistic, 3, 6)]
    assert found(model, "lack of fit") == pytest.approx(expected, rel=1e-5)


def test_subjects_that_differ_do_not_make_levels_differ():
    subjects = np.arange(9).repeat(5)
    y = Y + np.array([-3, 0, 3, -2, 1, 4, -1, 2, 5])[subjects] * X.x
    options = {"form": "a + b * x", "by": "g", "shared": ["a"], "variance": "constant"}
    plain, grouped = (fitted(X, y, {"groups": each}, **options) for each in (False, subjects))
    assert found(grouped, "same b")[1] > 2 * found(plain, "same b")[1]


@pytest.mark.parametrize("searched", [{"shared": "auto"}, {"form": "a + b * x + ..."}])
def test_a_search_leaves_no_test(searched):
    model = fitted(X, Y + 2 * (X.g == "c") * X.x, **LINES | searched)
    assert model.tests_.empty
    assert model.constants_["p"].isna().all()
    assert model.compare("b")["p"].isna().all()


def test_lack_of_fit_needs_true_replicates():
    assert fitted(X[:5], Y[:5], form="a + b * x").tests_.empty
    one_subject_a_setting = {"groups": X.x.to_numpy()}
    assert fitted(X, Y, one_subject_a_setting, form="a + b * x").tests_.empty
    assert found(fitted(X, Y + X.x**2, form="a + b * x"), "lack of fit")[1] < 1e-6
