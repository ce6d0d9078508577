"""`steadfit fit`."""

import json
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from steadfit._cli.console import warn
from steadfit._cli.cross_validation import fit_and_cross_validate
from steadfit._cli.inputs import Inputs
from steadfit._cli.summary import summary
from steadfit._errors import SteadfitError
from steadfit._estimators.checks import check_choice
from steadfit._estimators.default import FormulaRegressor
from steadfit._estimators.loading import ESTIMATORS
from steadfit._files import write_whole
from steadfit._results.assessment import score_line
from steadfit._results.model_file import write_model
from steadfit._results.subject import Subject


@dataclass(frozen=True, kw_only=True)
class FitRequest:
    method: str = "formula"
    options: dict[str, Any] = field(default_factory=dict)  # for the estimator; None where not given
    jobs: int = -1
    seed: int = 0
    out: Path | None = None
    as_json: bool = False


def run_fit(inputs: Inputs, request: FitRequest) -> None:
    model, X, y = _estimator(inputs, request), inputs.X, inputs.y
    if request.out is not None and request.out.exists() and not request.out.is_dir():
        raise SteadfitError(f"--out needs a folder, but {request.out} is a file.")

    if isinstance(model, FormulaRegressor):
        figures = asdict(model.fit(X, y, **inputs.extras).assessment_)
        assessed = summary(model._ladder)
    else:
        figures = {**fit_and_cross_validate(model, X, y, inputs.extras), "verdict": None}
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
        _write(replace(model._subject(), table_notes=inputs.notes, score=assessed), request.out)


def _write(subject: Subject, folder: Path) -> None:
    from steadfit._report.page import to_page
    from steadfit._report.workbook import to_workbook

    folder.mkdir(parents=True, exist_ok=True)
    write_model(subject.model, folder / "model.json")
    write_whole(folder / "report.html", to_page(subject))
    write_whole(folder / "formula.xlsx", to_workbook(subject))
    warn(f"Wrote model.json, report.html and formula.xlsx in {folder}.")


def _estimator(inputs: Inputs, request: FitRequest) -> Any:
    model = ESTIMATORS[check_choice("method", request.method, ESTIMATORS)]()
    given = {name: value for name, value in request.options.items() if value is not None}
    given |= {name: value for name, value in inputs.parameters.items() if value}
    strange = [name for name in given if name not in model.get_params()]
    if "source" in inputs.extras and not has_fit_parameter(model, "source"):
        strange.append("source")
    if strange:
        flag = strange[0].replace("_", "-").replace("monotonic", "rising or --falling")
        raise SteadfitError(f"--{flag} does not go with --method {request.method}.")
    if "n_jobs" in model.get_params():
        given["n_jobs"] = request.jobs
    return model.set_params(verbose=sys.stderr.isatty(), random_state=request.seed, **given)
