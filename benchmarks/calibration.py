"""Whether the stated R² is the printed formula's true one, on simulated tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor

_FRESH_ROWS = 20_000
_ROWS = (50, 80, 120, 200, 300, 500, 700, 1000, 2000, 5000)


def _difference(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    change = X[:, 1].copy()
    X[:, 0] = 100 + 15 * X[:, 0]
    X[:, 1] = X[:, 0] + change
    return change + rng.integers(2) * 0.5 * X[:, 2]


KINDS = {
    "sum": lambda X, rng: X[:, :3] @ rng.uniform(0.3, 1, 3) + rng.integers(2) * np.abs(X[:, 3]),
    "product": lambda X, rng: X[:, 0] * X[:, 1] + rng.integers(2) * X[:, 2],
    "difference": _difference,
    "noise": lambda X, _: np.zeros(len(X)),
}


def score(_: Path, seed: int, kind: str, rows: int) -> Case:
    rng = np.random.default_rng([seed, rows, *kind.encode()])
    X = rng.normal(size=(rows + _FRESH_ROWS, rng.integers(4, 21)))
    y = KINDS[kind](X, rng)
    y = y + rng.uniform(0.3, 1.2) * (y.std() or 1) * rng.normal(size=len(y))
    model = FormulaRegressor(random_state=seed).fit(X[:rows], y[:rows])
    found = model.assessment_
    return {
        "stated": found.r2,
        "spread": found.r2_spread,
        "true": r2_score(y[rows:], model.formula_.predict(X[rows:])),
        "line": found.baselines["straight line"],
        "verdict": found.verdict,
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    gap = results["stated"] - results["true"]
    table = results.assign(
        size=np.where(results["rows"] < 500, "50 to 300 rows", "500 to 5,000 rows"),
        within=gap.abs() <= np.maximum(0.05, 2.5 * results["spread"]),
        overstated=gap,
        line=results["line"].where(results["verdict"] == "no signal"),
    )
    return table.groupby("size").agg(
        fits=("within", "size"),
        within=("within", "mean"),
        overstated=("overstated", "mean"),
        best_line_beside_no_signal=("line", "max"),
    )


def main(options: Options) -> pd.DataFrame:
    """How often the stated R² is within 0.05, or 2.5 standard errors, of the true one."""
    cases = grid(seed=range(options.seeds or 5), kind=KINDS, rows=_ROWS)
    return summary(run("calibration", score, cases, options))
