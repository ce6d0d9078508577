"""Intervals for new rows, and errors where the noise is uneven or the rows are not independent."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from benchmarks.coverage import one_fit
from benchmarks.experiments import EXPERIMENTS
from steadfit import FormulaRegressor, SteadfitError, load
from steadfit._likelihood.dependence import Groups, Serial
from steadfit._likelihood.likelihood import Likelihood
from steadfit._model.family import FAMILIES
from tests.likelihood.fits import constants, fit, notes


@pytest.mark.parametrize(
    ("family", "mean", "size", "deviation", "variance"),
    [
        ("gaussian", 5, 4, 3, 9 / 4),
        ("poisson", 3, 2, 1, 3 / 2),
        ("poisson", 3, 2, 2, 4 * 3 / 2),
        ("binomial", 0.3, 20, 1, 0.21 / 20),
        ("binomial", 0.3, 20, 2, 4 * 0.21 / 20),
    ],
)
def test_a_draw_has_the_stated_mean_and_variance(family, mean, size, deviation, variance):
    means = np.full(6000, float(mean))
    rows = Likelihood(FAMILIES[family], means, np.full(6000, size))
    target = rows.draw(means, deviation, np.random.default_rng(0)).target
    assert [target.mean(), target.var()] == pytest.approx([mean, variance], rel=0.06)


@pytest.mark.parametrize(
    "dependence", [Groups(np.arange(6000) // 2, 0.6), Serial(np.arange(6000), 0.6)]
)
def test_a_draw_has_the_stated_correlation(dependence):
    rng = np.random.default_rng(0)
    scores = dependence.correlated(rng.normal(size=6000), rng)
    assert [scores.std(), np.corrcoef(scores[::2], scores[1::2])[0, 1]] == pytest.approx(
        [1, 0.6], abs=0.04
    )


@pytest.mark.parametrize("name", ["noise in proportion", "12 subjects"])
def test_intervals_cover_where_the_textbooks_do_not(name):
    rng = np.random.default_rng(0)
    found = pd.DataFrame([one_fit(EXPERIMENTS[name], rng) for _ in range(16)]).mean()
    assert found[["constant", "band"]].min() > 0.85
    assert 0.83 < found["new row"] < 0.97


def test_uneven_noise_widens_the_errors_and_leaves_the_constants():
    x = np.geomspace(0.1, 100, 9).repeat(3)
    y = 100 * x / (10 + x) * np.random.default_rng(0).normal(1, 0.1, 27)
    auto, textbook = (fit({"x": x}, y, "saturation(x)", variance=v) for v in ("auto", "constant"))
    assert constants(auto)["estimate"].tolist() == pytest.approx(constants(textbook)["estimate"])
    assert constants(auto).loc["top", "error"] > 1.5 * constants(textbook).loc["top", "error"]
    name, deviation, power = auto.variance_.values()
    assert (name, [deviation, power]) == ("power", pytest.approx([0.1, 1], rel=0.3))
    assert set(textbook.variance_) == {"model", "deviation"}
    estimate, low, high = constants(auto).loc["half", ["estimate", "low", "high"]]
    assert high / estimate == pytest.approx(estimate / low)


def test_a_searched_formulas_intervals_follow_noise_that_grows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 10, 4200)})
    y = rng.poisson(0.3 + 0.5 * X["x"] ** 2)
    model = FormulaRegressor(effort=0.05, random_state=0).fit(X[:200], y[:200])
    low, high = model.predict_interval(new := X[200:].clip(X[:200].min(), X[:200].max(), axis=1))
    covered = pd.Series((low <= y[200:]) & (y[200:] <= high)).groupby(new["x"].to_numpy() // 3.34)
    assert covered.mean().between(0.82, 0.98).all()


def test_few_groups_get_a_note_and_their_own_constants_keep_the_rows_errors():
    X = pd.DataFrame({"x": [*range(8)] * 4, "g": np.repeat([*"pqrs"], 8)})
    y = 2 * X["x"] + np.repeat([0, 5, -3, 9], 8) + np.random.default_rng(0).normal(size=32)
    assert "Only 4 groups" in notes(fit(X, y, "a + b * x", groups=X["g"]), "few groups")[0]
    apart, plain = (fit(X, y, "a + b * x", by="g", groups=each) for each in (X["g"], False))
    pd.testing.assert_frame_equal(apart.constants_, plain.constants_)


def test_a_new_rows_interval_follows_its_own_deviation(command, tmp_path):
    x = np.arange(1.0, 21)
    table = pd.DataFrame({"x": x, "s": x / 2, "y": np.random.default_rng(0).normal(3 * x, x / 2)})
    model = fit(table[["x"]], table["y"], "a * x", sigma=table["s"])
    new = pd.DataFrame({"x": [10.0, 10.0], "s": [1, 10]})
    low, high = model.predict_interval(new[["x"]], sigma=new["s"])
    assert (high - low) / 2 == pytest.approx([1.7, 17], rel=0.05)
    assert np.subtract(*model.predict_interval(new[["x"]])) == pytest.approx(5.25 * (low - high)[0])
    model.save(tmp_path / "model.json")
    new.to_csv(tmp_path / "new.csv", index=False)
    _, printed, _ = command("predict", tmp_path / "model.json", tmp_path / "new.csv")
    assert pd.read_csv(io.StringIO(printed))["high"].tolist() == pytest.approx(high)
    with pytest.raises(SteadfitError, match="not fitted with trials"):
        model.predict_interval(new[["x"]], trials=5)
    with pytest.raises(SteadfitError, match="above zero"):
        model.predict_interval(new[["x"]], sigma=[1, -1])


def test_deviations_that_the_rows_contradict_do_not_narrow_the_interval():
    X = pd.DataFrame({"x": np.arange(20.0)})
    y = X["x"] + np.random.default_rng(0).normal(0, 2, 20)
    low, high = fit(X, y, "a + b * x", sigma=0.1).predict_interval(X)
    assert np.mean((low <= y) & (y <= high)) >= 0.85


def test_a_shares_interval_is_the_binomials_for_its_trials(tmp_path):
    X = pd.DataFrame({"x": np.linspace(-3, 3, 13)})
    shares = (60 * expit(X["x"])).round() / 60
    fit(X, shares, "a + b * x", family="binomial", sample_weight=[60] * 13).save(
        tmp_path / "m.json"
    )
    for trials in (None, 10, 600):
        ends = load(tmp_path / "m.json").predict_interval(X[5:6], trials=trials)
        count = trials or 60
        theirs = np.array(stats.binom.interval(0.9, count, expit(-0.5))) / count
        # A little wider, by the curve's own error and by rounding to whole trials.
        assert np.ravel(ends) == pytest.approx(theirs, abs=1 / count + 0.05 * np.ptp(theirs))


def test_a_small_counts_interval_is_poissons():
    X = pd.DataFrame({"x": np.linspace(-1, 2.5, 400)})
    model = fit(X, np.random.default_rng(0).poisson(np.exp(X["x"])), "a + x", family="poisson")
    assert np.ravel(model.predict_interval(pd.DataFrame({"x": [0.0]}))).tolist() == [0, 3]


def test_on_the_log_scale_the_band_is_worked_out_in_logs():
    X = pd.DataFrame({"x": np.arange(8.0)})
    y = np.exp(-X["x"] + np.random.default_rng(0).normal(0, 1, 8))
    model = fit(X, y, "a * exp(-k * x)", scale="log")
    (low, high), (least, most) = (model.predict_interval(X, of=x) for x in ("curve", "value"))
    assert (least < low).all()
    assert (high < most).all()
    assert np.sqrt(low * high) == pytest.approx(model.predict(X))


def test_the_true_form_is_not_blamed_for_noise_in_proportion():
    x = np.geomspace(0.1, 300, 8).repeat(2)
    for seed in range(4):
        y = 10 * x * np.random.default_rng(seed).normal(1, 0.05, 16)
        assert "does not quite fit" not in str(fit({"x": x}, y, "a + b * x").assessment_)
