"""Four laws of science, from a few dozen simulated rows in their real units."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import least_squares

from benchmarks.runner import Case, Options, grid, run
from steadfit import FormulaRegressor

_ROWS = 36
# A formula has a law's shape if the law gives its values to within this share of their spread,
_SAME = 1e-6
# with constants within this share of the true ones. That rules out a part of the law alone.
_NEAR = 0.2


class Law(NamedTuple):
    target: str
    columns: Callable[[np.random.Generator], dict[str, np.ndarray]]
    function: Callable[..., pd.Series]  # takes the table, then each constant
    constants: tuple[float, ...]
    relative_noise: float = 0.0
    added_noise: float = 0.0


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> np.ndarray:
    return low * (high / low) ** rng.random(_ROWS)


LAWS = {
    "Kepler": Law(
        "period_days",
        lambda rng: {"axis_au": _log_uniform(rng, 0.39, 40)},
        lambda X, year, power: year * X["axis_au"] ** power,
        (365.25, 1.5),
        relative_noise=0.02,
    ),
    "Leavitt": Law(
        "magnitude",
        lambda rng: {"period_days": _log_uniform(rng, 1.25, 127)},
        lambda X, faintest, slope: faintest - slope * np.log10(X["period_days"]),
        (16.8, 2.1),
        added_noise=0.25,
    ),
    "Bode": Law(
        "axis_au",
        lambda _: {"rank": np.arange(_ROWS) % 8},
        lambda X, offset, factor, base: offset + factor * base ** X["rank"],
        (0.4, 0.3, 2.0),
        relative_noise=0.03,
    ),
    "ideal gas": Law(
        "pressure_pa",
        lambda rng: {
            "moles": rng.uniform(0.5, 3, _ROWS),
            "kelvin": rng.uniform(250, 450, _ROWS),
            "volume_m3": rng.uniform(0.01, 0.05, _ROWS),
        },
        lambda X, R, a, b, c: R * X["moles"] ** a * X["kelvin"] ** b / X["volume_m3"] ** c,
        (8.314, 1.0, 1.0, 1.0),
        relative_noise=0.02,
    ),
}


def _has_shape(law: Law, X: pd.DataFrame, equation: sympy.Expr) -> bool:
    values = sympy.lambdify(list(X), equation)(*X.to_numpy(float).T)
    spread = law.function(X, *law.constants).std()
    fit = least_squares(
        lambda constants: (law.function(X, *constants) - values) / spread,
        law.constants,
        method="lm",
    )
    return bool(np.abs(fit.fun).max() < _SAME and np.allclose(fit.x, law.constants, rtol=_NEAR))


def score(_: Path, seed: int, name: str) -> Case:
    law, rng = LAWS[name], np.random.default_rng(seed)
    X = pd.DataFrame(law.columns(rng))
    y = law.function(X, *law.constants)
    y = y + (law.relative_noise * y + law.added_noise) * rng.normal(size=_ROWS)
    formula = FormulaRegressor(random_state=seed).fit(X, y.rename(law.target)).formula_
    equation = formula.to_sympy(bare=True)
    return {"found": _has_shape(law, X, equation), "formula": str(equation)}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby("name").agg(
        fits=("found", "size"),
        found=("found", "sum"),
        first_formula=("formula", lambda formulas: f"`{formulas.iloc[0]}`"),
    )


def main(options: Options) -> pd.DataFrame:
    """How often the default finds Kepler's, Leavitt's, Bode's and the ideal gas law."""
    cases = grid(seed=range(options.seeds or 4), name=LAWS)
    return summary(run("named-laws", score, cases, options))
