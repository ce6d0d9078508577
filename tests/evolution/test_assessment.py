"""The published methods with assess=True."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from steadfit import FormulaRegressor, SteadfitError, TLGPRegressor, VRGPRegressor, load

QUICK = {"population_size": 30, "generations": 6, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 3))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.5, rows)


@pytest.mark.parametrize("method", [VRGPRegressor, TLGPRegressor])
def test_assessing_leaves_the_formula_alone_and_is_saved(method, tmp_path):
    X, y = table(60, 0)
    source = {"source": table(80, 1)} if method is TLGPRegressor else {}
    plain, model = (method(assess=each, **QUICK).fit(X, y, **source) for each in (False, True))
    assert model.formula_ == plain.formula_
    assert not hasattr(plain, "assessment_")
    with pytest.raises(SteadfitError, match="assess=True"):
        plain.predict_interval(X)

    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.assessment_ == model.assessment_
    np.testing.assert_array_equal(loaded.predict_interval(X, 0.8), model.predict_interval(X, 0.8))
    for each in (model, loaded):
        each.report(tmp_path / "report.html")
        each.workbook(tmp_path / "model.xlsx")
    assert model.assessment_.conclusion in (tmp_path / "report.html").read_text("utf-8")


def test_the_folds_are_those_of_the_default_method():
    (X, y), groups = table(40, 0), np.arange(40) // 2
    ours, default = (
        model.fit(X, y, groups=groups).assessment_.baselines
        for model in (
            VRGPRegressor(assess=True, **QUICK),
            FormulaRegressor(form="a * x0 * x1 + b * x2", random_state=0),
        )
    )
    assert ours["straight line"] == pytest.approx(default["straight line"])


def test_the_score_and_the_intervals_hold_on_new_rows():
    new, target = table(2000, 99)
    overstated, covered = [], []
    for seed in range(30):
        model = VRGPRegressor(assess=True, **QUICK | {"random_state": seed}).fit(*table(80, seed))
        low, high = model.predict_interval(new)
        covered.append(np.mean((low <= target) & (target <= high)))
        overstated.append(model.assessment_.r2 - r2_score(target, model.predict(new)))
    assert 0.87 < np.mean(covered) < 0.96
    assert -0.1 < np.mean(overstated) < 0.02


def test_noise_is_called_no_signal():
    X, y = table(60, 0)[0], table(60, 1)[1]
    assert VRGPRegressor(assess=True, **QUICK).fit(X, y).assessment_.verdict == "no signal"


def test_the_command_sets_parameters_and_assesses(command, trial, tmp_path):
    pd.concat(trial, axis=1).to_csv(table := tmp_path / "trial.csv", index=False)
    fit = "fit", table, "--target", "Ozone", "--method", "vrgp", "--set", "generations=3", "--set"
    status, output, _ = command(
        *(*fit, "functions=add, gap(a, b) = max(a, b) - a", "--set", "noise=auto"),
        *("--set", "fresh_noise=false", "--set", "max_time=60", "--out", tmp_path / "out"),
    )
    assert (status, "Expect 90% of new values" in output) == (0, True)
    expected = {"functions": ("add", "gap(a, b) = max(a, b) - a"), "noise": "auto", "max_time": 60}
    assert expected.items() <= load(tmp_path / "out" / "model.json").get_params().items()
    assert "Did you mean 'noise'" in command(*fit, "nois=1")[2]
    assert "--seed is also in --set" in command(*fit, "random_state=1", "--seed", 2)[2]
