"""An entry for SRBench, which imports `est` and `model` from a method's module."""

from typing import Any

import sympy

from steadfit import FormulaRegressor

est = FormulaRegressor()


def model(est: FormulaRegressor, X: Any = None) -> str:
    """The fitted formula as a string that SymPy parses, in the names of X's columns."""
    expression = est.formula_.to_sympy()
    if hasattr(X, "columns") and not hasattr(est, "feature_names_in_"):
        names = {
            sympy.Symbol(f"x{place}"): sympy.Symbol(str(name))
            for place, name in enumerate(X.columns)
        }
        expression = expression.xreplace(names)
    return str(expression)
