"""The default on real curves, against the form that a textbook fits to each."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.runner import Case, Options, grid, run
from benchmarks.suites import load_table, suite
from steadfit import FormulaRegressor

_MOST_EXTRA_CONSTANTS, _MOST_BIC_GAP = 2, 4.0
# A constant is absurd beyond this size, or below its inverse.
_ABSURD = 1e9
_KINK = re.compile(r"\b(max|min|abs)\(")


def _fitted_constants(model: FormulaRegressor) -> int:
    return int((model.constants_["note"] != "fixed").sum())


def _bic(model: FormulaRegressor, X: pd.DataFrame, y: pd.Series, scale: str) -> float:
    """Of the printed formula. It is infinite where a prediction has no logarithm."""
    predicted, y = model.predict(X), y.to_numpy(float)
    misses = np.log(predicted / y) if scale == "log" else predicted - y
    variance = np.nan_to_num(np.mean(misses**2), nan=np.inf, posinf=np.inf)
    return float(len(y) * np.log(variance) + _fitted_constants(model) * np.log(len(y)))


def score(data: Path, seed: int, name: str) -> Case:
    entry = suite("curves")[name]
    table, y = load_table(entry)
    X = pd.DataFrame({"x": table[entry["x"]]})
    found = FormulaRegressor(random_state=seed).fit(X, y)
    textbook = {
        scale: FormulaRegressor(form=entry["textbook"], scale=scale, random_state=seed).fit(X, y)
        for scale in (("linear", "log") if y.min() > 0 else ("linear",))
    }
    rivals = {scale: _bic(fit, X, y, scale) for scale, fit in textbook.items()}
    gap = min(_bic(found, X, y, scale) - bic for scale, bic in rivals.items() if np.isfinite(bic))
    extra = _fitted_constants(found) - _fitted_constants(textbook["linear"])
    form, sizes = found.formula_.to_form(), found.constants_["estimate"].abs()
    is_plain = not _KINK.search(form) and sizes[sizes > 0].between(1 / _ABSURD, _ABSURD).all()
    return {
        "passes": bool(is_plain and extra <= _MOST_EXTRA_CONSTANTS and gap <= _MOST_BIC_GAP),
        "BIC_gap": gap,
        "extra_constants": extra,
        "formula": form,
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby("name").agg(
        fits=("passes", "size"),
        passes=("passes", "sum"),
        BIC_gap=("BIC_gap", "median"),
        extra_constants=("extra_constants", "median"),
        first_formula=("formula", lambda forms: f"`{forms.iloc[0]}`"),
    )


def main(options: Options) -> pd.DataFrame:
    """Whether the default's formula is as good and as plain as a textbook's, on 12 real curves."""
    cases = grid(seed=range(options.seeds or 1), name=suite("curves"))
    return summary(run("real-curves", score, cases, options))
