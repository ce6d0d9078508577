"""Faults that users of other tools have reported."""

import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from steadfit._engine.compiling import kernel
from tests.estimators.test_estimators import QUICK
from tests.printed import from_python

NAMES = ["N", "E", "I", "lambda", "yield_%", "T (K)", "2nd", "Δt", "a b", "a_b"]
X = np.random.default_rng(0).uniform(1, 3, (60, 3))
Y = 5 * X[:, 0] + np.sin(3 * X[:, 1]) + np.random.default_rng(1).normal(0, 0.3, 60)


@pytest.fixture(params=QUICK)
def model(request):
    return clone(QUICK[request.param])


@pytest.mark.parametrize("pair", list(zip(NAMES[::2], NAMES[1::2], strict=True)))
def test_a_name_is_only_a_label(model, pair):
    frame = pd.DataFrame(X[:, :2], columns=pair)
    formula = model.fit(frame, X[:, 0] * X[:, 1] + 0.1 * Y).formula_
    assert sorted(formula.columns) == sorted(pair)
    assert {symbol.name for symbol in formula.to_sympy().free_symbols} == set(pair)
    assert all(name in str(formula) for name in pair)
    np.testing.assert_allclose(from_python(formula, frame), model.predict(frame))


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_every_container_gives_one_model(model):
    frame, frozen = pd.DataFrame(X, columns=["x0", "x1", "x2"]), X.copy()
    frozen.flags.writeable = False
    tables = [
        (X.tolist(), Y.tolist()),
        (frozen, Y[:, None]),
        (frame.astype("Float64"), pd.Series(Y, dtype="Float64")),
        (frame, pd.DataFrame({"y": Y})),
        (pl.DataFrame(X, schema=list(frame)), pl.Series("y", Y)),
    ]
    assert {model.fit(*table).formula_ for table in tables} == {model.fit(X, Y).formula_}


@pytest.mark.parametrize(
    ("inputs", "target"), [(1e-30, 1e30), (1e40, 1e-20), (1e-160, 1e-160), (1e160, 1e160)]
)
def test_accuracy_does_not_depend_on_units(model, inputs, target):
    usual = np.std(model.fit(X, Y).predict(X) - Y)
    scaled = model.fit(X * inputs, Y * target).predict(X * inputs) / target
    assert np.std(scaled - Y) < 1.3 * usual
    assert min(abs(term.coefficient) for term in model.formula_.terms) > 0


def test_features_are_distinct_and_rows_do_not_depend_on_their_batch(model):
    features = model.fit(X, Y).transform(X)
    assert features.std(axis=0).min() > 0
    correlations = np.atleast_2d(np.corrcoef(features.T)) - np.eye(features.shape[1])
    assert np.abs(correlations).max() < 1 - 1e-12
    assert [model.predict(row[None])[0] for row in X[:9]] == model.predict(X)[:9].tolist()


def global_state():
    return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002


def test_global_random_state_is_untouched(model):
    before = global_state()
    model.set_params(random_state=None).fit(X, Y)
    assert global_state() == before


def test_no_time_at_all_still_gives_a_usable_model(model):
    assert model.set_params(max_time=0).fit(X, Y).score(X, Y) > 0.5


def test_two_jobs_need_no_main_guard_under_spawn(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, steadfit\n"
        "multiprocessing.set_start_method('spawn')\n"
        "model = steadfit.FormulaRegressor(n_jobs=2, effort=0.05)\n"
        "print(model.fit([[x] for x in range(20)], range(0, 40, "
        "2)).formula_.terms[0].coefficient)\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "2.0\n"


def test_a_terminal_that_is_not_utf_8_gets_plain_signs():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([sys.executable, "-m", "steadfit", "demo"], env=environment)
    assert b"* max(0, temperature - 22)" in output


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    double = kernel(lambda x: 2 * x)
    assert double(21) == 42
    assert type(double._cache).__name__ == "NullCache"
