"""`steadfit fit`."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from steadfit._cli.console import warn
from steadfit._cli.cross_validation import fit_and_cross_validate
from steadfit._cli.summary import summary
from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._estimators.checks import check_choice
from steadfit._estimators.default import FormulaRegressor
from steadfit._estimators.loading import ESTIMATORS
from steadfit._estimators.training import as_target
from steadfit._results.assessment import score_line
from steadfit._tables.table import read_table


@dataclass(frozen=True, kw_only=True)
class FitRequest:
    table: Path
    target: str
    method: str = "formula"
    group: str | None = None
    weight: str | None = None
    jobs: int = -1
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
    model = _estimator(request)
    roles = {"groups": request.group, "sample_weight": request.weight}
    set_aside = [request.target, *request.exclude, *filter(None, roles.values())]
    for name in (*set_aside, *request.categorical):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns, str(request.table))
    blank = np.isnan(as_target(frame[request.target], len(frame))[1])
    if blank.any():
        count = counted(blank.sum(), "row")
        warn(f"Left out {count} with no target: {listed(frame.index[blank])}.")
    frame = frame[~blank]
    X, y = frame.drop(columns=set_aside), frame[request.target].astype(float)
    extras: dict[str, Any] = {role: frame[name] for role, name in roles.items() if name}
    if request.sources:
        needed = list(X.columns) if request.method == "tlgp" else []
        extras["source"] = [_source(path, request.target, needed) for path in request.sources]

    if isinstance(model, FormulaRegressor):
        figures = asdict(model.fit(X, y, **extras).assessment_)
        assessed = summary(model._ladder)
    else:
        figures = {**fit_and_cross_validate(model, X, y, extras), "verdict": None}
        assessed = score_line(figures["r2"], figures["r2_spread"], figures["rmse"])
    formula = model.formula_
    if request.as_json:
        print(
            json.dumps(
                {"formula": str(formula), "rows": len(y), "columns": formula.columns, **figures}
            )
        )
    else:
        print(f"{formula}\n\n{assessed}")
    if request.out is not None:
        request.out.mkdir(parents=True, exist_ok=True)
        model.save(request.out / "model.json")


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
    if "n_jobs" in model.get_params():
        given["n_jobs"] = request.jobs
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
