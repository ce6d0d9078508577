"""Operon, through pyoperon."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

EVALUATIONS = 500_000


def _noise(X: np.ndarray, y: np.ndarray) -> float:
    forest = RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    return float(np.std(y - forest.oob_prediction_))


def operon(seed: int, *, for_laws: bool = False) -> Any:
    """Two objectives and fitted constants. On noisy tables, description length picks the result."""
    from pyoperon.sklearn import SymbolicRegressor

    class ToldTheNoise(SymbolicRegressor):
        """Description length needs it: the default of 1 takes a standardised target for noise."""

        def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
            self.uncertainty = [_noise(X, y)]
            return super().fit(X, y)

    symbols = "div,exp,log,sqrt,square,sin,cos" if for_laws else "aq,square,sin,logabs,sqrtabs"
    return (SymbolicRegressor if for_laws else ToldTheNoise)(
        allowed_symbols=f"add,sub,mul,constant,variable,{symbols}",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_evaluations=EVALUATIONS,
        max_length=50,
        model_selection_criterion="mean_squared_error"
        if for_laws
        else "minimum_description_length",
        n_threads=1,
        random_state=seed,
    )
