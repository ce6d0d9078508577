"""The contract that all estimators keep."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from steadfit import (
    FormulaRegressor,
    SteadfitError,
    SteadfitWarning,
    TLGPRegressor,
    VRGPRegressor,
    load,
)
from tests.conftest import field_trial, strange_rows
from tests.printed import from_python, from_text

QUICK = {
    "formula": FormulaRegressor(effort=0.05, max_terms=5, random_state=0),
    "vrgp": VRGPRegressor(population_size=40, generations=15, random_state=0),
    "tlgp": TLGPRegressor(population_size=200, generations=25, random_state=0),
}


@pytest.fixture(scope="module", params=QUICK)
def quick(request):
    return QUICK[request.param]


@pytest.fixture(scope="module")
def model(quick, trial):
    return clone(quick).set_params(categorical=("plot",)).fit(*trial)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(quick):
    reason = "A weight cannot equal a repeated row where rows are held out one by one."
    results = check_estimator(
        quick,
        expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": reason},
        on_fail=None,
    )
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_one_seed_gives_one_formula_whatever_the_order_of_columns(model, trial):
    X, y = trial
    assert clone(model).fit(X[X.columns[::-1]], y).formula_ == model.formula_


def test_text_python_and_a_saved_model_agree_with_predict(model, tmp_path):
    rows = strange_rows()
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    with pytest.warns(SteadfitWarning):
        expected, again = model.predict(rows), loaded.predict(rows)
    assert again.tolist() == expected.tolist()
    np.testing.assert_allclose(from_text(model.formula_, rows), expected, rtol=1e-9)
    np.testing.assert_allclose(from_python(model.formula_, rows), expected, rtol=1e-12)


def test_transform_gives_the_terms(model, trial):
    formula, features = model.formula_, model.transform(trial[0])
    assert list(model.get_feature_names_out()) == [str(term) for term in formula.terms]
    total = formula.intercept + features @ [term.coefficient for term in formula.terms]
    total = np.exp(total) if formula.scale == "log" else total
    expected = np.clip(total, trial[1].min(), trial[1].max())
    np.testing.assert_allclose(model.predict(trial[0]), expected, rtol=1e-6)


def test_strange_rows_give_one_warning_that_names_the_causes(model):
    with pytest.warns(SteadfitWarning) as caught:
        model.predict(strange_rows())
    (message,) = (str(warning.message) for warning in caught)
    assert "Temp is blank (1 row)" in message
    assert "Temp is outside" in message


def test_a_missing_column_is_named(model, trial):
    with pytest.raises(ValueError, match="Wind"):
        model.predict(trial[0].drop(columns="Wind"))


@pytest.mark.parametrize(("clip", "low", "high"), [(True, 0, 19), ((5, 12), 5, 12)])
def test_clip_holds_predictions(quick, clip, low, high):
    x = np.arange(20.0)
    predictions = (
        clone(quick).set_params(clip=clip).fit(x[:, None], x).formula_.predict([[-30], [50]])
    )
    assert low <= predictions.min() < predictions.max() <= high


def test_rows_count_by_their_weight(quick):
    x = np.tile(np.linspace(0, 1, 40), 2)[:, None]
    y, first = np.concatenate([x[:40, 0], 5 - x[:40, 0]]), np.arange(80) < 40
    weighted = clone(quick).fit(x, y, sample_weight=np.where(first, 1, 1e-4))
    assert np.abs(weighted.predict(x) - y)[first].mean() < 0.25
    dropped = clone(quick).fit(x, y, sample_weight=first)
    assert dropped.formula_ == clone(quick).fit(x[first], y[first]).formula_


def test_a_constant_target_gives_that_constant(quick, trial):
    fitted = clone(quick).fit(trial[0], np.full(120, 7.25))
    assert set(fitted.predict(trial[0])) == {7.25}
    assert fitted.transform(trial[0]).shape == (120, 1)


def spoiled(change):
    X, y = field_trial(30)
    return change(X, y)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (spoiled(lambda X, y: (X[:4], y[:4])), "at least 5 rows"),
        (spoiled(lambda X, y: (X, X["Site"])), "target must be numeric"),
        (spoiled(lambda X, y: (X, y[:-1])), "29 values for 30 rows"),
        (spoiled(lambda X, y: (X, y.where(y.index != 3))), r"blank \(NaN\) in 1 row: 3"),
        (spoiled(lambda X, y: (X.assign(Wind=np.inf), y)), "'Wind' has an infinite value"),
        (spoiled(lambda X, y: (X.assign(Wind=["calm", *X.Wind[1:]]), y)), "row 0 has 'calm'"),
        (spoiled(lambda X, y: (X.assign(day=pd.Timestamp(0)), y)), "'day' holds a Timestamp"),
        (spoiled(lambda X, y: (pd.DataFrame({"a": [1] * 30, "b": np.nan}), y)), "no usable column"),
    ],
)
def test_bad_input_is_refused_with_its_cause(quick, table, message):
    with pytest.raises(SteadfitError, match=message):
        clone(quick).fit(*table)


def test_a_pickle_keeps_the_history(trial):
    model = clone(QUICK["vrgp"]).fit(*trial)
    twice = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert twice.history_.astype(str).equals(model.history_.astype(str))


def test_a_pickle_and_a_model_file_predict_in_a_new_process_without_numba(model, trial, tmp_path):
    (tmp_path / "model.pickle").write_bytes(pickle.dumps((model, trial[0])))
    (tmp_path / "rows.pickle").write_bytes(pickle.dumps(trial[0]))
    model.save(tmp_path / "model.json")
    script = (
        "import pickle, sys\n"
        "sys.modules['numba'] = None\n"  # so that importing it fails
        "import steadfit\n"
        "X = pickle.load(open('rows.pickle', 'rb'))\n"
        "print(steadfit.load('model.json').predict(X).tolist())\n"
        "model, X = pickle.load(open('model.pickle', 'rb'))\n"
        "print(model.predict(X).tolist())\n"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert [json.loads(line) for line in output.splitlines()] == [
        model.predict(trial[0]).tolist()
    ] * 2
