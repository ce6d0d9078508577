"""What SRBench imports from a method."""

from typing import Any

import sympy

from steadfit import FormulaRegressor

est = FormulaRegressor()

# Laws are short in the table's own units, which standardising would take away.
eval_kwargs = {"scale_x": False, "scale_y": False, "test_params": {"effort": 0.05}}


def model(est: FormulaRegressor, X: Any = None) -> str:
    """The equation alone, as a string that SymPy parses, in the names of X's columns."""
    expression = est.formula_.to_sympy(bare=True)
    if hasattr(X, "columns") and not hasattr(est, "feature_names_in_"):
        names = {
            sympy.Symbol(f"x{place}"): sympy.Symbol(str(name))
            for place, name in enumerate(X.columns)
        }
        expression = expression.xreplace(names)
    return str(expression)


def get_population(est: FormulaRegressor) -> list[FormulaRegressor]:
    return [est]


def get_best_solution(est: FormulaRegressor) -> FormulaRegressor:
    return est
