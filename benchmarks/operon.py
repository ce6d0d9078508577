"""Operon, through pyoperon."""

from typing import Any

EVALUATIONS = 500_000


def operon(seed: int, *, for_laws: bool = False) -> Any:
    """Two objectives and fitted constants. On noisy tables, description length picks the result."""
    from pyoperon.sklearn import SymbolicRegressor

    symbols = "div,exp,log,sqrt,square,sin,cos" if for_laws else "aq,square,sin,logabs,sqrtabs"
    return SymbolicRegressor(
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
