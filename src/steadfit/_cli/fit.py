"""`steadfit fit`."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.utils.validation import has_fit_parameter

from steadfit._cli.console import warn
from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._estimators.checks import check_choice
from steadfit._estimators.loading import ESTIMATORS
from steadfit._estimators.training import LEAST_ROWS, as_target
from steadfit._formula.digits import roughly
from steadfit._tables.table import read_table

_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class FitRequest:
    table: Path
    target: str
    method: str = "vrgp"
    sources: list[Path] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # for the estimator; None where not given
    seed: int = 0
    out: Path | None = None
    as_json: bool = False


def run_fit(request: FitRequest) -> None:
    if request.out is not None and request.out.exists() and not request.out.is_dir():
        raise SteadfitError(f"--out needs a folder, but {request.out} is a file.")
    fit_frame(read_table(request.table).frame, request)


def fit_frame(frame: pd.DataFrame, request: FitRequest) -> None:
    for name in (request.target, *request.exclude, *request.categorical):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns, str(request.table))
    blank = np.isnan(as_target(frame[request.target], len(frame))[1])
    if blank.any():
        count = counted(blank.sum(), "row")
        warn(f"Left out {count} with no target: {listed(frame.index[blank])}.")
    X = frame[~blank].drop(columns=[request.target, *request.exclude])
    y = frame[request.target][~blank].astype(float)

    model, extras = _estimator(request), {}
    if request.sources:
        extras["source"] = [
            _source(path, request.target, list(X.columns)) for path in request.sources
        ]
    model.fit(X, y, **extras)
    r2, rmse = _cross_validate(model, X, y, extras)
    if request.out is not None:
        request.out.mkdir(parents=True, exist_ok=True)
        model.save(request.out / "model.json")
    if request.as_json:
        formula = model.formula_
        result = {"formula": str(formula), "rows": len(y), "columns": formula.columns}
        print(json.dumps({**result, "r2": r2, "rmse": rmse, "verdict": None}))
    else:
        print(model.formula_, end="\n\n")
        print(f"On rows it had not seen: R² {r2:.2f}, typical error {roughly(rmse)}")


def _estimator(request: FitRequest) -> Any:
    model = ESTIMATORS[check_choice("method", request.method, ESTIMATORS)]()
    given = {name: value for name, value in request.options.items() if value is not None}
    strange = [name for name in given if name not in model.get_params()]
    if request.sources and not has_fit_parameter(model, "source"):
        strange.append("source")
    if strange:
        flag = strange[0].replace("_", "-")
        raise SteadfitError(f"--{flag} does not go with --method {request.method}.")
    shared = {"categorical": tuple(request.categorical), "random_state": request.seed}
    return model.set_params(verbose=sys.stderr.isatty(), **shared, **given)


def _source(path: Path, target: str, columns: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    frame = read_table(path).frame
    for name in (target, *columns):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns, f"the source {path}")
    if frame[target].isna().all():
        raise SteadfitError(
            f"The source {path} has no usable rows: none has a value of {target!r}."
        )
    return frame.drop(columns=target), frame[target]


def _cross_validate(
    model: Any, X: pd.DataFrame, y: pd.Series, extras: dict[str, Any]
) -> tuple[float, float]:
    if len(y) <= LEAST_ROWS + 1:
        raise SteadfitError(f"Too few rows: cross-validating takes at least {LEAST_ROWS + 2}.")
    predictions = np.empty(len(y))
    for train, test in KFold(_FOLDS, shuffle=True, random_state=model.random_state).split(X):
        predictions[test] = (
            clone(model).fit(X.iloc[train], y.iloc[train], **extras).formula_.predict(X.iloc[test])
        )
    error = float(np.mean((predictions - y) ** 2))
    return 1 - error / float(np.var(y) or 1), error**0.5
