import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_tweedie_score, r2_score, root_mean_squared_error

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, VRGPRegressor, load

FORM = "base + slope * x + step * (kind == 'b')"


def month(rows, seed, noise=1.0, shift=0.0, kinds="ab"):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(shift, 1, rows), "kind": rng.choice(list(kinds), rows)})
    return X, 2 * X.x + (X.kind == "b") + rng.normal(0, noise, rows)


@pytest.fixture(scope="module")
def model():
    return FormulaRegressor(form=FORM, random_state=0).fit(*month(80, 0))


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_its_figures_are_those_of_scikit_learn(model, tmp_path):
    X, y = month(100, 1)
    weights, predictions = np.linspace(1, 3, 100), model.predict(X)
    found, (low, high) = model.check(X, y, weights), model.predict_interval(X)
    assert found.r2 == pytest.approx(r2_score(y, predictions, sample_weight=weights))
    assert found.rmse == pytest.approx(
        root_mean_squared_error(y, predictions, sample_weight=weights)
    )
    assert found.coverage == y.between(low, high).mean()
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").check(X, y, weights) == found


def test_it_holds_on_unchanged_tables_and_not_on_noisier_ones(model):
    same = [model.check(*month(40, seed)) for seed in range(1, 61)]
    assert np.mean([each.holds for each in same]) >= 0.95
    assert np.mean([bool(each.shifted) for each in same]) < 0.15
    worse = model.check(*month(40, 1, noise=2))
    assert not worse.holds
    assert "does not hold" in str(worse)


def test_shifted_columns_are_named_though_the_model_holds(model):
    found = model.check(*month(60, 2, shift=1.5))
    assert (found.shifted, found.holds) == (["x"], True)
    assert model.check(*month(60, 2, kinds="abc")).shifted == ["kind"]


def test_blank_targets_are_left_out_and_too_few_refused(model):
    X, y = month(20, 3)
    assert model.check(X, y.where(y.index >= 5)) == model.check(X[5:], y[5:])
    with pytest.raises(SteadfitError, match="at least 2 rows"):
        model.check(X, y * np.nan)


def test_counts_are_judged_by_their_deviance():
    def claims(seed, rate=1.0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"x": rng.normal(size=200), "years": rng.uniform(1, 4, 200)})
        return X, rng.poisson(rate * X.years * np.exp(0.6 * X.x))

    model = FormulaRegressor(form="a + b * x", family="poisson", exposure="years").fit(*claims(0))
    X, y = claims(1)
    rates = model.formula_.predict(X) / X.years
    expected = d2_tweedie_score(y / X.years, rates, sample_weight=X.years, power=1)
    assert (model.check(X, y).r2, model.check(X, y).holds) == (pytest.approx(expected), True)
    assert not model.check(*claims(1, rate=3)).holds


def test_a_classifier_is_checked_on_its_labels():
    X, y = month(200, 0)
    model = FormulaClassifier(form="a + b * x").fit(X, np.where(y > 0, "yes", "no"))
    X, y = month(200, 1)
    found = model.check(X, np.where(y > 0, "yes", "no"))
    assert (found.holds, found.coverage) == (True, None)
    assert not model.check(X, np.where(y > 0, "no", "yes")).holds
    with pytest.raises(SteadfitError, match="no class 'maybe'"):
        model.check(X, np.where(y > 0, "yes", "maybe"))


def test_a_model_that_stated_no_score_is_refused():
    model = VRGPRegressor(generations=1, population_size=10).fit(*month(30, 0))
    with pytest.raises(SteadfitError, match="assess=True"):
        model.check(*month(30, 1))


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_a_form_from_a_searched_formula_is_held_to_its_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(10, 18, 25), "z": rng.normal(size=25)})
    y, beyond = X.z + rng.normal(0, 1, 25), pd.DataFrame({"x": [31.0], "z": [0.0]})
    searched = "intercept + b_z * z + b_x * tanh((x - 31) / 2)"
    safe, free, typed = (
        FormulaRegressor(form=form, clip=clip).fit(X, y).predict(beyond)[0]
        for form, clip in [
            (searched, "auto"),
            (searched, False),
            (searched.replace("b_", "k"), "auto"),
        ]
    )
    assert y.min() < safe < y.max()
    assert min(abs(free), abs(typed)) > 1000
