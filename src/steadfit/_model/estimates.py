"""A formula's constants, and how well the rows pin them down."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._expression.tree import Expression, Label, symbols_in
from steadfit._model.noise import EVEN, Noise

AT_BOUND = "at its bound"  # the note on a constant that the fit has pushed to a bound
NOT_SETTLED = "not settled"  # the note on a constant whose interval has an open end
TOO_FEW_ROWS = "too few rows"  # the note on a level whose figures are all left blank
# More levels of `by` than this make a plate, which is fitted in batches and printed as a summary.
FEW_LEVELS = 12
# The most levels; and the most where they cannot be fitted apart from one another.
MOST_LEVELS, MOST_JOINT_LEVELS = 2000, 200

# Maps sets of constants, of shape (..., constants), to the values of some quantities, of shape
# (..., quantities), and to their gradients, of shape (..., quantities, constants).
Quantities: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
# Gives their profile intervals, of shape (quantities, 2), and which ends are open; or else None.
Profiler: TypeAlias = Callable[[Quantities], tuple[Floats, Flags] | None]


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
class FittedLevel:
    """How the curve of one level of `by` fits its rows."""

    level: Label
    rows: int
    rss: float | None = None  # the weighted residual sum of squares, or the deviance
    note: str = ""
    freedom: int | None = None  # of its errors, where that is its own


@dataclass(frozen=True)
class RandomConstant:
    """A constant that varies between groups, normally or log-normally."""

    name: str
    scale: Literal["linear", "log"]
    deviation: float = 0.0  # between groups; of the logarithm on the log scale


@dataclass(frozen=True)
class Definition:
    """A quantity that follows from a curve's constants, such as a half-life."""

    name: str
    formula: str  # in the language of forms. If it holds `name`, that is solved for
    is_positive: bool = True  # it then does not exist where the formula gives zero or less


@dataclass(frozen=True)
class FitTest:
    name: str  # "lack of fit", or "same" and a constant's name
    statistic: float  # F; where the variance is known, χ² over its degrees of freedom
    p: float


@dataclass(frozen=True)
class Estimates:
    # "form" was typed, "curve" is a named one that the search chose, and "shape" is any other that
    # it chose, plainly fitted: the formula holds their estimates, rounded. "refit" is such a plain
    # fit too, but the formula holds other constants, which the teachers have shrunk.
    kind: Literal["form", "curve", "shape", "refit"]
    expression: Expression  # the prediction, with a symbol for each name among the parameters
    parameters: tuple[Parameter, ...]
    by: str | None
    # A row for each parameter. Times its transpose it is their covariance, which might overflow.
    # For parameters of different levels, see `level_directions`.
    covariance_root: tuple[tuple[float, ...], ...]
    freedom: int | None  # the degrees of freedom of the errors; None where the variance is known
    deviation: float  # of the residuals; with known variances, the root of the reduced χ²
    comparison: tuple[ComparedForm, ...] = ()
    ratios: tuple[str, ...] = ()  # the constants whose exp is an odds ratio or a rate ratio
    is_penalised: bool = False  # by Firth's method, since the rows are separated
    in_logs: bool = False  # whether the residuals are those of the target's logarithm
    noise: Noise = EVEN  # a row's deviation is `deviation` times this
    is_weighted: bool = False  # whether that noise also weighted the fit
    dependence: Literal["groups", "time", "random"] | None = None  # that the errors allow for
    is_profiled: bool = False  # whether the intervals come from the profile of the likelihood
    is_separated: bool = False
    converged: bool = True
    other_optimum: tuple[Parameter, ...] = ()  # the constants that differ in one that fits alike
    # The root's last so many columns stand for other directions in each level, so they add nothing
    # to the covariance between two levels. That keeps a plate's root a stack of small blocks.
    level_directions: int = 0
    levels: tuple[FittedLevel, ...] = ()
    random: tuple[RandomConstant, ...] = ()
    # With random constants: each group's own, in their order, by the group's number. Not saved.
    subjects: dict[int, tuple[float, ...]] = field(default_factory=dict, compare=False)
    definitions: tuple[Definition, ...] = ()
    profiled: tuple[Parameter, ...] = ()  # the defined quantities that needed a profile each
    tests: tuple[FitTest, ...] = ()
    is_searched: bool = False  # whether a search chose the form's terms, or what levels share
    common_noise: float = 0.0  # the share of the variance that the rows of a group or time share
    # Where units were given: each constant and derived quantity with its own, or "" if it is open.
    units: tuple[tuple[str, str], ...] = ()
    profiler: Profiler | None = field(default=None, compare=False)  # it needs the rows; not saved

    def __post_init__(self) -> None:
        if (
            len(self.covariance_root) != len(self.parameters)
            or len(set(map(len, self.covariance_root))) > 1
        ):
            raise ValueError("the covariance does not match the constants")
        if {symbol.name for symbol in symbols_in(self.expression)} != set(self.names):
            raise ValueError("the constants are not those of the formula")
        if not 0 <= self.level_directions <= min(map(len, self.covariance_root), default=0):
            raise ValueError("the covariance lacks the directions that it gives to each level")

    @property
    def names(self) -> list[str]:
        """Each constant's name, once."""
        return list(dict.fromkeys(each.name for each in self.parameters))

    @property
    def varied(self) -> set[str]:
        """The names of the constants that differ by level."""
        return {each.name for each in self.parameters if each.level is not None}

    @property
    def is_plain(self) -> bool:
        """Whether the errors take the rows as independent, and their noise as even."""
        return self.dependence is None and self.noise.model == "constant"

    @property
    def is_plate(self) -> bool:
        return len(self.levels) > FEW_LEVELS

    def between_levels(self, roots: Floats) -> tuple[Floats, Floats]:
        """Split the covariance roots of one quantity in each level into the root that the levels
        have in common, and each level's independent error."""
        common, own = np.hsplit(roots, [roots.shape[1] - self.level_directions])
        return common, np.hypot.reduce(own, axis=1, initial=0.0)
