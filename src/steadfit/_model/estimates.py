"""A formula's constants, and how well the rows pin them down."""

from dataclasses import dataclass
from typing import Literal

from steadfit._expression.tree import Expression, Label, symbols_in


@dataclass(frozen=True)
class Parameter:
    name: str
    estimate: float
    level: Label | None = None  # of the `by` column, unless all rows share it
    least: float | None = None  # its bounds, which are equal if it is fixed
    most: float | None = None
    error: float | None = None  # standard
    note: str = ""  # why it has no error
    printed: float | None = None  # in the formula

    @property
    def is_fixed(self) -> bool:
        return self.least is not None and self.least == self.most


@dataclass(frozen=True)
class ComparedForm:
    form: str
    constants: int  # that were fitted
    bic: float
    aicc: float | None
    r2: float  # cross-validated
    chosen: bool = False


@dataclass(frozen=True)
class Estimates:
    # "form" was typed, and "curve" is a named one that the search chose: the formula holds their
    # estimates, rounded. "refit" is a searched shape, fitted again to the real rows alone.
    kind: Literal["form", "curve", "refit"]
    expression: Expression  # the prediction, with a symbol for each name among the parameters
    parameters: tuple[Parameter, ...]
    by: str | None
    # A row for each parameter. Times its transpose it is their covariance, which might overflow.
    covariance_root: tuple[tuple[float, ...], ...]
    freedom: int | None  # the residuals' degrees of freedom; None where their variance is known
    deviation: float  # of the residuals; with known variances, the root of the reduced χ²
    comparison: tuple[ComparedForm, ...] = ()
    ratios: tuple[str, ...] = ()  # the constants whose exp is an odds ratio or a rate ratio
    is_penalised: bool = False  # by Firth's method, since the rows are separated
    in_logs: bool = False  # whether the residuals are those of the target's logarithm

    def __post_init__(self) -> None:
        if (
            len(self.covariance_root) != len(self.parameters)
            or len(set(map(len, self.covariance_root))) > 1
        ):
            raise ValueError("the covariance does not match the constants")
        if {symbol.name for symbol in symbols_in(self.expression)} != {
            p.name for p in self.parameters
        }:
            raise ValueError("the constants are not those of the formula")
