"""Yes or no, counts, shares and limits."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.utils.estimator_checks import check_estimator

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, load
from steadfit._estimators.training import training_rows
from steadfit._model.family import FAMILIES
from steadfit._search.validation.splits import random_splits


def classifier(**parameters):
    return FormulaClassifier(**{"effort": 0.05, "random_state": 0, **parameters})


def regressor(**parameters):
    return FormulaRegressor(**{"effort": 0.05, "random_state": 0, **parameters})


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=list("pqr"))
    return X.assign(site=rng.choice(["x", "y"], rows), years=rng.uniform(1, 9, rows)), rng


def notes(model):
    return " ".join(model.assessment_.notes)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    reason = "A weight cannot equal a repeated row where rows are held out one by one."
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = check_estimator(
        classifier(max_terms=2), expected_failed_checks=expected, on_fail=None
    )
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (0, 1)])
def test_a_linear_form_is_a_logistic_regression(labels, tmp_path):
    X, rng = table(60)
    events = rng.random(60) < expit(X.p)
    model = classifier(form="a + b * p").fit(
        X, pd.Series([labels[int(e)] for e in events], name="ill")
    )
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(X[["p"]], events)
    chances, design = theirs.predict_proba(X[["p"]])[:, 1], np.c_[np.ones(60), X.p]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T * chances * (1 - chances) @ design)))
    assert model.constants_["estimate"].tolist() == pytest.approx(
        [*theirs.intercept_, *theirs.coef_[0]], rel=1e-5
    )
    assert model.constants_["error"].tolist() == pytest.approx(errors, rel=1e-5)
    assert str(model.formula_).startswith("log odds of ill is ")
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == [labels[int(c > 0.5)] for c in chances]
    assert loaded.predict_proba(X)[:, 1] == pytest.approx(chances, abs=2e-3)


def test_a_rate_has_its_exposure_and_errors_that_allow_for_dispersion():
    X, rng = table(80)
    y = rng.poisson(X.years * np.exp(0.5 + 0.4 * X.p) * rng.gamma(2, 0.5, 80))
    model = regressor(form="a + b * p", family="poisson", exposure="years").fit(X, y)
    theirs = PoissonRegressor(alpha=0, tol=1e-10).fit(X[["p"]], y / X.years, X.years)
    means, design = theirs.predict(X[["p"]]) * X.years.to_numpy(), np.c_[np.ones(80), X.p]
    dispersion = np.sum((y - means) ** 2 / means) / 78
    assert model.assessment_.dispersion == pytest.approx(dispersion, rel=1e-5)
    errors = np.sqrt(dispersion * np.diag(np.linalg.inv(design.T * means @ design)))
    assert model.constants_["error"].tolist() == pytest.approx(errors, rel=1e-5)
    assert model.predict(X) == pytest.approx(means, rel=5e-3)
    low, high = model.predict_interval(X)
    assert not (np.r_[low, high] % 1).any()
    assert (low.min(), np.mean((low <= y) & (y <= high)) > 0.87) == (0, True)
    assert "overdispersion" in notes(model)


def test_separation_is_named_and_gets_firths_constants():
    X = pd.DataFrame({"x": [0] * 6 + [1] * 5})
    model = classifier(form="a + b * x").fit(X, [0, 0, 0, 0, 1, 1] + [1] * 5)
    # In a table of two by two, Firth's penalty adds a half to each cell.
    assert model.constants_["estimate"][1] == pytest.approx(np.log(5.5 / 0.5 * 4.5 / 2.5), rel=1e-4)
    assert "separation" in notes(model)
    assert "too few events" in notes(model)


def test_a_named_curve_is_the_chance_itself():
    dose, trials = np.array([0, 0.5, 1, 2, 4, 8, 16, 32]), np.full(8, 200)
    deaths = np.random.default_rng(0).binomial(trials, 1 - 1 / (1 + (dose / 3) ** 2))
    model = regressor(form="log_logistic(dose)", family="binomial")
    found = model.fit(pd.DataFrame({"dose": dose}), deaths / trials, trials).constants_.set_index(
        "name"
    )
    assert found.loc["midpoint", "low"] < 3 < found.loc["midpoint", "high"] < 3.6
    assert 0 <= found.loc["bottom", "estimate"] < found.loc["top", "estimate"] <= 1


def test_the_search_finds_a_risk_formula_with_honest_chances():
    (X, rng), (new, _) = table(500), table(2000, 1)
    risk = lambda t: expit(1.5 * t.p * t.q - (t.site == "y"))  # noqa: E731
    model = classifier(monotonic={"r": 1}).fit(X, rng.random(500) < risk(X))
    assert {"p", "q", "site"} <= set(model.formula_.columns)
    assert np.abs(model.formula_.predict(new) - risk(new)).mean() < 0.06
    assessment = model.assessment_
    assert (assessment.verdict, assessment.auc > 0.8, assessment.brier < 0.18) == (
        "formula",
        True,
        True,
    )


def test_the_search_finds_a_rate_by_level_and_with_a_source():
    (X, rng), (source, _) = table(120), table(400, 1)
    rate = lambda t: t.years * np.exp(0.6 * t.p * np.where(t.site == "x", 1, -1))  # noqa: E731
    y, model = rng.poisson(rate(X)), regressor(family="poisson", exposure="years")
    model.fit(X, y, source=(source, rng.poisson(rate(source))))
    assert np.corrcoef(model.predict(X), rate(X))[0, 1] > 0.95
    slopes = model.set_params(by="site").fit(X, y).constants_.query("name.str.endswith('_p')")
    assert slopes["estimate"].tolist() == pytest.approx([0.6, -0.6], abs=0.12)


def test_folds_are_stratified():
    X, _ = table(50)
    rows = replace(training_rows(X, np.arange(50) < 5, None, ()), family=FAMILIES["binomial"])
    folds = random_splits(rows, None, np.random.default_rng(0)).folds
    assert [rows.target[split.held_out].sum() for split in folds] == [1] * 5


@pytest.mark.parametrize("form", ["a + b * p", None])
def test_limits_are_fitted_as_tobin_did(form):
    X, rng = table(60)
    truth = 1 + 2 * X.p + rng.normal(0, 0.7, 60)
    y, sides = truth.clip(0, 4), (truth > 4) * 1 - (truth < 0)

    def misfit(c):
        scores = (y - c[0] - c[1] * X.p) / np.exp(c[2])
        return -np.where(
            sides, stats.norm.logcdf(-sides * scores), stats.norm.logpdf(scores) - c[2]
        ).sum()

    best = minimize(
        misfit, [1, 2, 0], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12}
    ).x
    steps = 1e-4 * np.eye(3)
    hessian = [
        [
            misfit(best + i + j)
            - misfit(best + i - j)
            - misfit(best - i + j)
            + misfit(best - i - j)
            for i in steps
        ]
        for j in steps
    ]
    model = regressor(form=form, max_terms=1).fit(X[["p"]], y, censored=sides)
    assert model.constants_["estimate"].tolist() == pytest.approx(best[:2], rel=1e-4)
    assert model.constants_["error"].tolist() == pytest.approx(
        2e-4 * np.sqrt(np.diag(np.linalg.inv(hessian)))[:2], rel=1e-3
    )
    assert model.formula_.predict({"p": [-2]})[0] == pytest.approx(best[0] - 2 * best[1], abs=0.03)
    assert f"{np.count_nonzero(sides)} of the 60 targets are censored" in notes(model)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (regressor(family="poisson"), [1, 2, -3, 4, 5, 6], "is -3 in row 2"),
        (regressor(family="poisson", exposure="t"), [1, 2, 3, 4, 5, 6], "t is not in row 0"),
        (regressor(family="binomial"), [0, 0.5, 1, 1.5, 0, 1], "is 1.5 in row 3"),
        (regressor(exposure="t"), [1, 2, 3, 4, 5, 6], "needs `family='poisson'"),
        (regressor(family="poisson", scale="log"), [1, 2, 3, 4, 5, 6], "needs `family='gaussian'"),
        (classifier(), ["a"] * 6, r"only one class \('a'\)"),
    ],
)
def test_an_impossible_target_is_refused(model, y, message):
    with pytest.raises(SteadfitError, match=message):
        model.fit(pd.DataFrame({"x": [3, 1, 4, 1, 5, 9], "t": range(6)}), y)


def test_a_searched_term_that_is_curved_has_no_odds_ratio():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 10, 600), "smokes": rng.integers(0, 2, 600)})
    y = rng.random(600) < expit(1 - 0.2 * (X.dose - 5) ** 2 + X.smokes)
    ratios = classifier(smooth=True).fit(X, y).constants_.set_index("name")["ratio"]
    assert ratios["coef_smokes"] == pytest.approx(np.e, rel=0.4)
    assert np.isnan(ratios["coef_dose"])


def test_the_reach_of_counts_is_stated_at_two_predictions():
    X, rng = table(40)
    model = regressor(family="poisson", form="a + b * p").fit(X, rng.poisson(np.exp(2 + X["p"])))
    example = r"\S+ to \S+ where \S+ is predicted"
    assert re.search(f"{example}, and {example}", str(model._ladder.chosen.intervals))
