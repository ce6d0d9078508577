"""Constants that vary between subjects."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import steadfit
from steadfit import FormulaRegressor, SteadfitError
from steadfit._likelihood.blocks import Blocks
from steadfit._likelihood.dispersion import Dispersion
from steadfit._likelihood.random_effects import LinearMixedModel, Variances
from steadfit._model.error_basis import error_basis
from steadfit._model.family import GAUSSIAN

GROUPS = np.arange(12).repeat(7)
NAMES = np.array([f"patient {number}" for number in GROUPS])
X = pd.DataFrame({"t": np.tile(np.arange(7.0), 12), "arm": np.where(GROUPS % 2, "drug", "none")})
_rng = np.random.default_rng(0)
FIRST, SECOND, NOISE = _rng.normal(size=12), _rng.normal(size=12), _rng.normal(size=84)
INITIAL, RATE = 50 + 8 * FIRST, 0.4 * np.exp(0.3 * SECOND)
DECAYS = INITIAL[GROUPS] * np.exp(-RATE[GROUPS] * X["t"])
LINES = 5 + 2 * FIRST[GROUPS] + (1 + 0.5 * SECOND[GROUPS]) * X["t"] + NOISE
BOTH = {"initial": "linear", "rate": "log"}


def fit(y, form, random, rows=slice(None), groups=NAMES, **parameters):
    model = FormulaRegressor(form=form, random=random, random_state=0, **parameters)
    return model.fit(X[rows], y[rows], groups=groups if groups is False else groups[rows])


@cache
def decays():
    return fit(DECAYS + 0.5 * NOISE, "exponential(t)", BOTH)


def kinds(model):
    return {getattr(note, "kind", None) for note in model.assessment_.notes}


def test_a_linear_mixed_model_agrees_with_statsmodels():
    smf = pytest.importorskip("statsmodels.formula.api")
    rows = np.arange(84) % 11 > 0
    table = X.assign(y=LINES, subject=GROUPS)[rows]
    theirs = smf.mixedlm("y ~ t", table, "1", {"t": "0 + t"}, groups="subject")
    errors = list(theirs.fit(reml=True).bse_fe)
    plain = theirs.fit(reml=False)
    model = fit(LINES, "a + b * t", ["a", "b"], rows)
    assert list(model.constants_["estimate"]) == pytest.approx(list(plain.fe_params), rel=1e-3)
    assert list(model.constants_["error"]) == pytest.approx(errors, rel=0.01)
    variances = [plain.cov_re.iloc[0, 0], plain.vcomp[0]]
    assert list(model.random_["deviation"] ** 2) == pytest.approx(variances, rel=0.01)
    assert model.variance_["deviation"] ** 2 == pytest.approx(plain.scale, rel=0.01)
    assert model.comparison_["bic"][0] == pytest.approx(plain.bic, abs=0.01)


@pytest.mark.parametrize("restricted", [False, True])
def test_the_likelihood_has_the_gradient_that_it_states(restricted):
    fixed, random, noise = np.random.default_rng(1).normal(size=(3, 2, 84))
    model = LinearMixedModel(fixed, random, NOISE, Blocks(GROUPS), Dispersion(), 3.0, noise)

    def solved(point):
        return model.solve(Variances(point[:2], point[2:]), restricted=restricted)

    point = np.array([0.5, 2.0, 0.1, -0.2])
    slopes = approx_fprime(point, lambda each: solved(each).criterion, 1e-6)
    assert solved(point).gradient == pytest.approx(slopes, rel=1e-3)


def test_each_subject_gets_its_own_constants_and_the_formula_is_the_typical_one():
    model = decays()
    own = model.subjects_.pivot(index="group", columns="name", values="estimate").loc[NAMES[::7]]
    assert list(own["initial"]) == pytest.approx(INITIAL, rel=0.03)
    assert list(own["rate"]) == pytest.approx(RATE, rel=0.07)
    assert list(model.random_["deviation"]) == pytest.approx(
        [INITIAL.std(), np.log(RATE).std()], rel=0.06
    )
    initial, rate = model.constants_.itertuples()
    assert rate.estimate == pytest.approx(np.exp(np.log(RATE).mean()), rel=0.02)
    assert rate.low * rate.high == pytest.approx(rate.estimate**2)
    typical = initial.estimate * np.exp(-rate.estimate * X["t"])
    assert model.predict(X) == pytest.approx(typical, rel=0.005)
    assert not kinds(model)


def test_the_interval_is_for_a_new_subject():
    rng, new = np.random.default_rng(2), X.sample(2000, replace=True, random_state=0)
    initial = rng.normal(INITIAL.mean(), INITIAL.std(), len(new))
    rate = rng.lognormal(np.log(RATE).mean(), np.log(RATE).std(), len(new))
    y = initial * np.exp(-rate * new["t"]) + rng.normal(0, 0.5, len(new))
    assert 0.87 < y.between(*decays().predict_interval(new)).mean() < 0.97


def test_a_model_file_holds_the_deviations_but_no_subject(tmp_path):
    decays().save(tmp_path / "model.json")
    loaded = steadfit.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.random_, decays().random_)
    assert "patient" not in (tmp_path / "model.json").read_text()
    assert not hasattr(loaded, "subjects_")


def test_a_treatment_between_subjects_is_a_t_test_of_their_means():
    from scipy.stats import ttest_ind

    y = 5 + 2 * FIRST[GROUPS] + X["t"] + NOISE
    model = fit(y, "a + b * t", "a", by="arm", shared="b")
    means = y.groupby(GROUPS).mean()
    theirs = ttest_ind(means[1::2], means[::2])
    (pair,) = model.compare("a").itertuples()
    ends = pair.difference_low, pair.difference_high
    assert ends == pytest.approx(theirs.confidence_interval(), rel=1e-3)


def test_auto_finds_what_varies_or_says_that_nothing_does():
    y = 50 * np.exp(-RATE[GROUPS] * X["t"]) + NOISE
    assert list(fit(y, "exponential(t)", "auto").random_["name"]) == ["rate"]
    alike = fit(X["t"] + NOISE, "a + b * t", "auto")
    assert alike.random_.empty
    assert "nothing random" in kinds(alike)


def test_noise_that_follows_the_curve_is_noted_and_can_weight_the_fit():
    y = DECAYS * (1 + 0.05 * NOISE)
    assert "uneven noise" in kinds(fit(y, "exponential(t)", BOTH))
    assert fit(y, "exponential(t)", BOTH, variance="power").variance_["power"] == pytest.approx(
        1, abs=0.25
    )
    model = fit(y, "exponential(t)", BOTH, variance="proportional")
    share = model.variance_["deviation"]
    assert share == pytest.approx(0.05, rel=0.2)
    assert f"within groups {100 * share:.3g}% of" in error_basis(model._estimates(), GAUSSIAN)


def test_each_degenerate_case_gets_a_sentence():
    within = NOISE - pd.Series(NOISE).groupby(GROUPS).transform("mean")
    flat = fit(X["t"] + within, "a + b * t", "a")
    assert "zero deviation" in kinds(flat)
    assert flat.random_["deviation"][0] == 0
    assert "group of one row" in kinds(fit(LINES, "a + b * t", ["a", "b"], slice(78)))
    assert "pattern" in kinds(fit(DECAYS + 0.5 * NOISE, "a + b * t", ["a", "b"]))
    assert "not converged" in kinds(fit(DECAYS + NOISE, "exponential(t)", BOTH, max_time=1e-6))


@pytest.mark.parametrize(
    ("form", "parameters", "message"),
    [
        (None, {}, "needs `form`"),
        ("a + ...", {}, "without ..."),
        ("b * t", {}, "no constant 'a'"),
        ("a * t", {"groups": False}, "needs groups"),
        ("a * t", {"groups": np.arange(84)}, "Every group has one row"),
        ("a * t", {"time": "t"}, "not both"),
        ("a * t", {"family": "poisson"}, "does not go with"),
        ("a * t + b", {"constants": {"a": 1}}, "a is fixed"),
    ],
)
def test_what_cannot_go_with_it_is_refused(form, parameters, message):
    with pytest.raises(SteadfitError, match=message):
        fit(LINES, form, ["a"], **parameters)


def test_a_few_groups_do_not_add_a_power_of_their_own_to_a_range_in_ratios():
    """The truth is a like ratio at every time, but these five groups' errors happen to spread."""
    rng = np.random.default_rng(1)
    y = rng.normal(50, 8, 12)[GROUPS] * np.exp(-0.4 * X["t"]) * rng.normal(1, 0.09, 84)
    model = fit(y, "exponential(t)", ["initial"], GROUPS < 5, variance="proportional")
    low, high = model.predict_interval(X[:7])
    assert (high / low).tolist() == pytest.approx([1.85] * 7, rel=0.1)
