"""A file and choices in, a result out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from steadfit._errors import SteadfitError
from steadfit._estimators.checks import check_choice
from steadfit._estimators.classifier import FormulaClassifier
from steadfit._estimators.loading import ESTIMATORS
from steadfit._estimators.searching import SearchingEstimator
from steadfit._estimators.training import LEAST_ROWS, group_codes, training_rows
from steadfit._model.assessment import Score
from steadfit._model.result import Result
from steadfit._progress import Monitor
from steadfit._search.validation.scores import score
from steadfit._search.validation.splits import random_splits
from steadfit._service.choices import Choices
from steadfit._service.cluster import on_cluster
from steadfit._service.inputs import Inputs, OnNote, read_inputs

# The parameters whose flags have other names.
_FLAGS = {"monotonic": "rising or --falling", "constants": "constant"}


def fit_file(path: Path, choices: Choices, monitor: Monitor, on_note: OnNote) -> Result:
    """`monitor` hears of the progress. Setting its `stop` ends the fit with what there is."""
    return fit_inputs(read_inputs(path, choices, on_note), choices, monitor)


def fit_inputs(inputs: Inputs, choices: Choices, monitor: Monitor) -> Result:
    model, found = estimator_for(inputs, choices), None
    with on_cluster(choices.scheduler), monitor.attached():
        if isinstance(model, SearchingEstimator):
            model.fit(inputs.X, inputs.y, **inputs.extras)
        else:
            found = _fit_and_cross_validate(model, inputs, monitor)
    return replace(model._result(), table_rows=len(inputs.y), table_notes=inputs.notes, score=found)


def estimator_for(inputs: Inputs, choices: Choices) -> Any:
    model = ESTIMATORS[check_choice("method", choices.method, ESTIMATORS)]()
    what = f"--method {choices.method}"
    if inputs.event is not None:
        model, what = FormulaClassifier(event=inputs.event), "a target of yes or no"
    given = {name: value for name, value in choices.options.items() if value is not None}
    given |= {name: value for name, value in inputs.parameters.items() if value}
    strange = [name for name in given if name not in model.get_params()]
    strange += [
        name
        for name in ("source", "sigma")
        if name in inputs.extras and not has_fit_parameter(model, name)
    ]
    if strange:
        flag = _FLAGS.get(strange[0], strange[0].replace("_", "-"))
        raise SteadfitError(f"--{flag} does not go with {what}.")
    if "n_jobs" in model.get_params():
        given["n_jobs"] = choices.jobs
    return model.set_params(random_state=choices.seed, **given)


def _fit_and_cross_validate(model: Any, inputs: Inputs, monitor: Monitor) -> Score | None:
    """The published methods do not assess themselves, so they are refitted on each fold.

    A stopped fit gets no score, since refits cut short would say nothing of its formula.
    """
    X, extras = inputs.X, dict(inputs.extras)
    weights, groups = extras.pop("sample_weight", None), extras.pop("groups", None)
    rows = training_rows(X, inputs.y, weights, model.categorical)
    rng = np.random.default_rng(model.random_state)
    splits = random_splits(rows, group_codes(groups, rows, len(X)), rng)
    if min(split.training.sum() for split in splits.folds) < LEAST_ROWS:
        raise SteadfitError(f"Too few rows: each fold must leave {LEAST_ROWS} to fit.")
    predictions, share = [], 1 / (1 + len(splits.folds))
    with monitor.part(0, share).attached():
        model.fit(X, inputs.y, weights, **extras)
    for done, split in enumerate(splits.folds, 1):
        own = rows.take(split.training)
        with monitor.part(done * share, (done + 1) * share).attached():
            refit = clone(model).fit(X.iloc[own.positions], own.target, own.weights, **extras)
        if monitor.stop.is_set():
            return None
        predictions.append(refit.formula_.predict(X.iloc[rows.positions[split.held_out]]))
    return score(rows, splits, splits.gather(predictions))
