"""A file and options in, a result out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from steadfit._design.missing_codes import without_codes
from steadfit._errors import SteadfitError
from steadfit._estimators.classifier import FormulaClassifier
from steadfit._estimators.loading import ESTIMATORS
from steadfit._estimators.searching import SearchingEstimator
from steadfit._estimators.training import LEAST_ROWS, group_codes, training_rows
from steadfit._model.assessment import Score
from steadfit._model.result import Result
from steadfit._options.checking import require_taken_by
from steadfit._options.option import CLASSIFIER
from steadfit._options.table import Options
from steadfit._progress import Monitor
from steadfit._search.validation.scores import score
from steadfit._search.validation.splits import random_splits
from steadfit._service.cluster import on_cluster
from steadfit._service.inputs import Inputs, OnNote, read_inputs


def fit_file(path: Path, options: Options, monitor: Monitor, on_note: OnNote) -> Result:
    """`monitor` hears of the progress. Setting its `stop` ends the fit with what there is."""
    return fit_inputs(read_inputs(path, options, on_note), monitor)


def fit_inputs(inputs: Inputs, monitor: Monitor) -> Result:
    model, found = estimator_for(inputs.options), None
    with on_cluster(inputs.options.scheduler), monitor.attached():
        if isinstance(model, SearchingEstimator):
            model.fit(inputs.table, inputs.y, **inputs.options.at("fit"))
        else:
            found = _fit_and_cross_validate(model, inputs, monitor)
    result = model._result()
    # Whoever loads the model needs no column that only the reading of the design looked at.
    horizon = result.model.equation.horizon
    used = {*inputs.X, *([horizon.column.name] if horizon else [])}
    needed = tuple(name for name in result.model.inputs if name in used)
    return replace(
        result,
        model=replace(result.model, inputs=needed),
        table_rows=len(inputs.y),
        table_notes=inputs.notes,
        score=found,
    )


def estimator_for(options: Options) -> Any:
    """The unfitted estimator for the options of some `Inputs`."""
    model = ESTIMATORS[options.method]()
    if options.event is not None:
        require_taken_by(options, [CLASSIFIER], "a target of yes or no")
        model = FormulaClassifier()
    taken = model.get_params()
    return model.set_params(
        **{name: value for name, value in options.at("estimator").items() if name in taken}
    )


def _fit_and_cross_validate(model: Any, inputs: Inputs, monitor: Monitor) -> Score | None:
    """The published methods do not assess themselves, so they are refitted on each fold.

    A stopped fit gets no score, since refits cut short would say nothing of its formula.
    """
    X, extras = inputs.X, inputs.options.at("fit")
    weights, groups = extras.pop("sample_weight", None), extras.pop("groups", None)
    rows = training_rows(X, inputs.y, weights, model.categorical)
    rows = rows if inputs.options.keep_all else without_codes(rows).rows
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
