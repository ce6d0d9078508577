"""The methods that studies compare, by name."""

from collections.abc import Callable
from typing import Any

from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.eggp_peer import Eggp
from benchmarks.operon import operon
from steadfit import FormulaRegressor, VRGPRegressor


def _lightgbm(seed: int) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(
        n_estimators=200,
        learning_rate=0.025,
        num_leaves=15,
        min_child_samples=5,
        min_data_in_bin=1,
        subsample=0.6,
        subsample_freq=1,
        colsample_bytree=0.7,
        n_jobs=1,
        random_state=seed,
        verbose=-1,
    )


def _gplearn(seed: int) -> Any:
    from gplearn.genetic import SymbolicRegressor

    functions = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos")
    return _standardised(SymbolicRegressor(function_set=functions, metric="mse", random_state=seed))


def _boosting_machine(seed: int) -> Any:
    from interpret.glassbox import ExplainableBoostingRegressor

    # With its usual 14 bags, one fit of 100 rows can take minutes.
    return ExplainableBoostingRegressor(outer_bags=3, n_jobs=1, random_state=seed)


def _gaussian_process(seed: int) -> Any:
    kernel = (
        ConstantKernel() * Matern(3.0, nu=2.5)
        + ConstantKernel(0.05) * DotProduct()
        + WhiteKernel(0.1)
    )
    return _standardised(GaussianProcessRegressor(kernel, random_state=seed))


def _standardised(model: Any) -> Any:
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), model), transformer=StandardScaler()
    )


METHODS: dict[str, Callable[[int], Any]] = {
    "steadfit": lambda seed: FormulaRegressor(random_state=seed),
    "vrgp": lambda seed: VRGPRegressor(random_state=seed),
    "standard-gp": lambda seed: VRGPRegressor(control="none", random_state=seed),
    "ridge": lambda _: make_pipeline(StandardScaler(), RidgeCV((0.1, 1, 10, 100))),
    "extra-trees": lambda seed: ExtraTreesRegressor(200, random_state=seed),
    "lightgbm": _lightgbm,
    "gaussian-process": _gaussian_process,
    "operon": lambda seed: _standardised(operon(seed)),
    "gplearn": _gplearn,
    "eggp": lambda _: _standardised(Eggp()),  # it takes no seed
    "ebm": _boosting_machine,
}


def cells_as_numbers() -> Any:
    """For a peer on a real table: blanks get the median and a flag, and each level a column."""
    numbers = SimpleImputer(strategy="median", add_indicator=True)
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=levels
    )


def on_cells(model: Any) -> Any:
    return make_pipeline(cells_as_numbers(), model)


def size_of(model: Any) -> dict[str, int]:
    model = model.regressor_[-1] if hasattr(model, "regressor_") else model
    if hasattr(model, "_program"):  # gplearn
        return {"nodes": model._program.length_}
    if hasattr(model, "formula_"):
        return {"terms": len(model.formula_.terms), "nodes": model.formula_.n_nodes}
    if hasattr(model, "pareto_front_"):  # Operon
        return {"nodes": model.model_.Length}
    if isinstance(model, Eggp):
        return {"nodes": model.nodes_}
    if hasattr(model, "term_features_"):  # a boosting machine's curves and heat maps
        return {"terms": len(model.term_features_)}
    return {}
