"""Large, wide and distributed fits."""

import gc
import json
import logging
import os
import signal
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.base import clone

from steadfit import (
    FormulaClassifier,
    FormulaRegressor,
    SteadfitError,
    TLGPRegressor,
    VRGPRegressor,
)
from steadfit._progress import Deadline, Monitor
from steadfit._search import large_tables as large
from tests.estimators.test_default import quick


def test_a_large_table_is_searched_on_a_sample_and_fitted_on_all_rows(monkeypatch):
    monkeypatch.setattr(large, "MOST_ROWS", 100)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70_000, 2))
    model = quick(max_terms=1).fit(X, 3 * X[:, 0] + rng.normal(0, 2, len(X)))
    assert model.formula_.terms[0].coefficient == pytest.approx(3, abs=0.03)
    assert "100 of the 70,000 rows" in model.assessment_.notes[0]
    assert model.predict(X)[-5:].tolist() == model.predict(X[-5:]).tolist()


def test_a_short_time_limit_shrinks_the_sample():
    rng = np.random.default_rng(0)
    sizes = [large.searched_rows(9000, Deadline(s), rng).sum() for s in (0, 3, 600, None)]
    assert sizes == [200, 300, 5000, 5000]


def test_a_fit_frees_its_arrays_without_the_garbage_collector(trial):
    """Otherwise they pile up over many fits, and joblib restarts a worker as leaking."""
    quick().fit(*trial)
    gc.disable()
    tracemalloc.start()
    try:
        quick().fit(*trial)
        left, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert left < peak / 5


def test_screening_finds_columns_that_act_only_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 400))
    model = quick().fit(X, 2 * X[:, 7] * X[:, 300] + X[:, 90] ** 2 + rng.normal(0, 0.2, 200))
    assert str(model.formula_.terms[0]) == "x300 × x7"
    assert "x90" in str(model.formula_.terms[1])
    assert model.assessment_.r2 > 0.9


@pytest.mark.parametrize(
    "model", [VRGPRegressor(population_size=10**5), TLGPRegressor(population_size=10**6)]
)
def test_a_cache_that_would_not_fit_is_refused(model):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    with pytest.raises(SteadfitError, match="FormulaRegressor"):
        model.fit(X, X[:, 0])


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def test_the_command_on_dask_gives_the_same_result(command, cluster, trial, tmp_path):
    pd.concat(trial, axis=1).to_csv(tmp_path / "air.csv", index=False)
    arguments = "fit", tmp_path / "air.csv", "--target", "Ozone", "--effort", 0.1, "--json"
    there = command(*arguments, "--scheduler", cluster.scheduler_address)[1]
    assert json.loads(there) == json.loads(command(*arguments, "--jobs", 1)[1])
    assert cluster.scheduler.n_tasks > 30


@pytest.mark.parametrize("job", ["yes or no", "counts", "by", "time"])
def test_each_kind_of_fit_gives_the_same_formula_on_dask(cluster, job):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(1, 8, 48), "batch": ["a", "b"] * 24})
    months, noise = pd.date_range("2020-01-01", periods=48, freq="MS"), rng.normal(0, 0.3, 48)
    model, X, y = {
        "yes or no": (FormulaClassifier(), X, X.dose + 5 * noise > 4),
        "counts": (FormulaRegressor(family="poisson"), X, rng.poisson(np.exp(0.3 * X.dose))),
        "by": (
            FormulaRegressor(form="saturation(dose)", by="batch"),
            X,
            np.tile([20, 30], 24) * X.dose / (2 + X.dose) + noise,
        ),
        "time": (
            FormulaRegressor(time="month"),
            pd.DataFrame({"month": months}),
            0.1 * np.arange(48) + 5 * (months.month == 12) + noise,
        ),
    }[job]
    here = clone(model.set_params(effort=0.05, random_state=0)).fit(X, y)
    before = cluster.scheduler.n_tasks
    with Client(cluster), parallel_config(backend="dask"):
        model.fit(X, y)
    assert cluster.scheduler.n_tasks > before
    assert here.formula_.terms
    assert (model.formula_, model.assessment_) == (here.formula_, here.assessment_)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_worker_that_is_stopped_during_a_fit_changes_nothing(cluster, trial):
    expected = quick().fit(*trial)
    with Client(cluster) as client, parallel_config(backend="dask"):
        victims = [min(client.run(os.getpid).values())]
        with Monitor(lambda _: victims and os.kill(victims.pop(), signal.SIGKILL)).attached():
            model = quick().fit(*trial)
    assert not victims
    assert (model.formula_, model.assessment_) == (expected.formula_, expected.assessment_)
