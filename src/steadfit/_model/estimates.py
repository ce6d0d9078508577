"""A formula's constants, and how well the rows pin them down."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from steadfit._expression.tree import Expression, Label, symbols_in
from steadfit._model.noise import EVEN, Noise

NOT_SETTLED = "not settled"  # the note on a constant whose interval has an open end


@dataclass(frozen=True)
class Parameter:
    name: str
    estimate: float
    level: Label | None = None  # of the `by` column, unless all rows share it
    least: float | None = None  # its bounds, which are equal if it is fixed
    most: float | None = None
    error: float | None = None  # standard
    note: str = ""  # why it has no error, or that it is not settled
    printed: float | None = None  # in the formula
    # Its 95% interval, with None for an open end; or None where that is symmetric.
    interval: tuple[float | None, float | None] | None = None

    @property
    def is_fixed(self) -> bool:
        return self.least is not None and self.least == self.most

    @property
    def is_at_bound(self) -> bool:
        return self.estimate in (self.least, self.most)

    def fixed(self) -> Self:
        return replace(self, least=self.estimate, most=self.estimate)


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
    freedom: int | None  # the degrees of freedom of the errors; None where the variance is known
    deviation: float  # of the residuals; with known variances, the root of the reduced χ²
    comparison: tuple[ComparedForm, ...] = ()
    ratios: tuple[str, ...] = ()  # the constants whose exp is an odds ratio or a rate ratio
    is_penalised: bool = False  # by Firth's method, since the rows are separated
    in_logs: bool = False  # whether the residuals are those of the target's logarithm
    noise: Noise = EVEN  # a row's deviation is `deviation` times this
    is_weighted: bool = False  # whether that noise also weighted the fit
    dependence: Literal["groups", "time"] | None = None  # that the errors allow for
    is_profiled: bool = False  # whether the intervals come from the profile of the likelihood
    is_separated: bool = False
    converged: bool = True
    other_optimum: tuple[Parameter, ...] = ()  # the constants that differ in one that fits alike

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
