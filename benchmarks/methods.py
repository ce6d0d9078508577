"""The methods that studies compare, by name."""

from collections.abc import Callable
from typing import Any

from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from steadfit import FormulaRegressor, VRGPRegressor

METHODS: dict[str, Callable[[int], Any]] = {
    "steadfit": lambda seed: FormulaRegressor(random_state=seed),
    "vrgp": lambda seed: VRGPRegressor(random_state=seed),
    "standard-gp": lambda seed: VRGPRegressor(control="none", random_state=seed),
    "ridge": lambda _: make_pipeline(StandardScaler(), RidgeCV((0.1, 1, 10, 100))),
    "extra-trees": lambda seed: ExtraTreesRegressor(200, random_state=seed),
}


def size_of(model: Any) -> dict[str, int]:
    if hasattr(model, "formula_"):
        return {"terms": len(model.formula_.terms), "nodes": model.formula_.n_nodes}
    if hasattr(model, "pareto_front_"):  # Operon
        return {"nodes": model.model_.Length}
    return {}
