"""One short formula for a small, noisy table, and how far to trust it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from steadfit._errors import SteadfitError, SteadfitWarning
    from steadfit._estimators.classifier import FormulaClassifier
    from steadfit._estimators.default import FormulaRegressor
    from steadfit._estimators.formula import Formula
    from steadfit._estimators.loading import load
    from steadfit._estimators.tlgp import TLGPRegressor
    from steadfit._estimators.vrgp import VRGPRegressor
    from steadfit._tables.table import Table, read_table

__version__ = "0.3.0"

__all__ = [
    "Formula",
    "FormulaClassifier",
    "FormulaRegressor",
    "SteadfitError",
    "SteadfitWarning",
    "TLGPRegressor",
    "Table",
    "VRGPRegressor",
    "load",
    "read_table",
]

# Imported on first use, so that `steadfit --help` does not wait for scikit-learn.
_HOMES = {
    "Formula": "_estimators.formula",
    "FormulaClassifier": "_estimators.classifier",
    "FormulaRegressor": "_estimators.default",
    "SteadfitError": "_errors",
    "SteadfitWarning": "_errors",
    "TLGPRegressor": "_estimators.tlgp",
    "VRGPRegressor": "_estimators.vrgp",
    "Table": "_tables.table",
    "read_table": "_tables.table",
    "load": "_estimators.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
