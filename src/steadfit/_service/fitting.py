"""A file and options in, a result out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from steadfit._estimators.classifier import FormulaClassifier
from steadfit._estimators.loading import ESTIMATORS
from steadfit._estimators.searching import SearchingEstimator
from steadfit._model.result import Result
from steadfit._notes import unquoted
from steadfit._options.checking import require_taken_by
from steadfit._options.option import CLASSIFIER
from steadfit._options.table import Options
from steadfit._options.values import check_choice
from steadfit._progress import Monitor
from steadfit._service.cluster import on_cluster
from steadfit._service.inputs import Inputs, read_inputs
from steadfit._service.opening import OnNote


def fit_file(path: Path, options: Options, monitor: Monitor, on_note: OnNote) -> Result:
    """Read a file and fit it. `monitor` hears of the progress, and can stop the fit early."""
    return fit_inputs(read_inputs(path, options, on_note), monitor)


def fit_inputs(inputs: Inputs, monitor: Monitor) -> Result:
    model = estimator_for(inputs.options)
    # Only the default method looks for the table's design among the columns that are no inputs.
    X = inputs.table if isinstance(model, SearchingEstimator) else inputs.X
    with on_cluster(inputs.options.scheduler), monitor.attached():
        model.fit(X, inputs.y, **inputs.options.at("fit"))
    result = model._result()
    # Whoever loads the model needs no column that only the reading of the design looked at.
    horizon = result.model.equation.horizon
    used = {*inputs.X, *([horizon.column.name] if horizon else [])}
    needed = tuple(name for name in result.model.inputs if name in used)
    return replace(
        result,
        model=replace(result.model, inputs=needed),
        table_rows=len(inputs.y),
        table_notes=[unquoted(note) for note in inputs.notes],
    )


def estimator_for(options: Options) -> Any:
    """The unfitted estimator for the options of some `Inputs`."""
    model = ESTIMATORS[options.method]()
    if options.pos_label is not None or options.family == "multinomial":
        kind = "yes or no" if options.family is None else "classes"
        require_taken_by(replace(options, family=None), [CLASSIFIER], f"a target of {kind}")
        model = FormulaClassifier()
    taken, further = model.get_params(), options.parameters or {}
    for name in further:
        check_choice("parameter", name, taken)
    values = {**options.at("estimator"), "assess": True, **further}
    return model.set_params(**{name: value for name, value in values.items() if name in taken})
