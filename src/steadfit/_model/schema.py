"""The layout of a model file, which Pydantic checks. docs/model-file.md describes it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

from steadfit._columns.columns import CategoryColumn, NumericColumn
from steadfit._expression.tree import Expression
from steadfit._model.assessment import Assessment
from steadfit._model.class_equation import MOST_CLASSES, ClassEquation
from steadfit._model.decisions import ClassLabel
from steadfit._model.equation import Equation, Horizon, Limit, Term
from steadfit._model.estimates import (
    ComparedForm,
    Definition,
    Estimates,
    FittedLevel,
    FitTest,
    Parameter,
    RandomConstant,
)
from steadfit._model.expression_json import dump_expression, parse_expression
from steadfit._model.family import FamilyName, Scale
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula
from steadfit._model.noise import EVEN, Noise


class Entry(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)


def _kind(column: Any) -> str:
    fields = column if isinstance(column, dict) else getattr(column, "__dict__", {})
    return "category" if "labels" in fields else "numeric"


_Column = Annotated[
    Annotated[NumericColumn, Tag("numeric")] | Annotated[CategoryColumn, Tag("category")],
    Discriminator(_kind),
]


class LimitEntry(Entry):
    subject: Any
    low: float | None
    high: float | None
    gap: float
    against_overflow: bool
    within: Any = None
    whole: bool = False
    by_exponent: bool = False

    @classmethod
    def of(cls, limit: Limit) -> Self:
        within = None if limit.within is None else dump_expression(limit.within)
        subject = dump_expression(limit.subject)
        return cls.model_validate({**vars(limit), "subject": subject, "within": within})

    def limit(self, parse: Callable[[Any], Expression]) -> Limit:
        within = None if self.within is None else parse(self.within)
        return Limit(**{**vars(self), "subject": parse(self.subject), "within": within})


class FormulaEntry(Entry):
    target: str
    scale: Scale
    intercept: float
    terms: list[tuple[float, Any]]
    columns: tuple[_Column, ...]
    limits: list[LimitEntry]
    low: float | None
    high: float | None
    form: str = ""
    family: FamilyName = "gaussian"
    exposure: str | None = None
    horizon: Horizon | None = None
    units: tuple[tuple[str, str], ...] = ()
    is_dimensionless: bool | None = None
    # For three or more classes.
    classes: tuple[ClassLabel, ...] = ()
    reference: int = 0
    coefficients: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def of(cls, equation: Equation) -> Self:
        terms = [(term.coefficient, dump_expression(term.expression)) for term in equation.terms]
        limits = list(map(LimitEntry.of, equation.limits))
        return cls.model_validate({**vars(equation), "terms": terms, "limits": limits})

    def equation(self) -> Equation:
        parse = partial(parse_expression, columns={column.name: column for column in self.columns})
        terms = tuple(Term(coefficient, parse(node)) for coefficient, node in self.terms)
        limits = tuple(entry.limit(parse) for entry in self.limits)
        if self.exposure is not None:
            parse(["number", self.exposure])
        fields = {**vars(self), "terms": terms, "limits": limits}
        of_classes = {name: fields.pop(name) for name in ("classes", "reference", "coefficients")}
        if self.family == "multinomial":
            return ClassEquation(**fields, **of_classes)
        return Equation(**fields)


class EstimatesEntry(Entry):
    kind: Literal["form", "curve", "shape", "refit"]
    expression: Any
    parameters: tuple[Parameter, ...]
    by: str | None
    covariance_root: tuple[tuple[float, ...], ...]
    freedom: Annotated[int, Field(ge=1, le=2**53)] | None
    deviation: float
    comparison: tuple[ComparedForm, ...]
    ratios: tuple[str, ...] = ()
    is_penalised: bool = False
    in_logs: bool = False
    noise: Noise = EVEN
    is_weighted: bool = False
    dependence: Literal["groups", "time", "random"] | None = None
    is_profiled: bool = False
    is_separated: bool = False
    converged: bool = True
    other_optimum: tuple[Parameter, ...] = ()
    level_directions: int = 0
    levels: tuple[FittedLevel, ...] = ()
    random: tuple[RandomConstant, ...] = ()
    definitions: tuple[Definition, ...] = ()
    profiled: tuple[Parameter, ...] = ()
    tests: tuple[FitTest, ...] = ()
    is_searched: bool = False
    common_noise: Annotated[float, Field(ge=0, le=1)] = 0.0
    units: tuple[tuple[str, str], ...] = ()


class LadderEntry(Entry):
    formula: FormulaEntry
    r2: float
    rmse: float
    assessment: Assessment
    intervals: Intervals
    estimates: EstimatesEntry | None = None

    @classmethod
    def of(cls, assessed: AssessedFormula) -> Self:
        fields = {**vars(assessed), "formula": FormulaEntry.of(assessed.equation)}
        if (found := assessed.estimates) is not None:
            fields["estimates"] = {**vars(found), "expression": dump_expression(found.expression)}
        return cls.model_validate(fields)

    def assessed(self) -> AssessedFormula:
        equation, estimates = self.formula.equation(), None
        if (entry := self.estimates) is not None:
            expression = parse_expression(entry.expression, equation.columns_by_name, unfitted=True)
            estimates = Estimates(**{**vars(entry), "expression": expression})
        return AssessedFormula(
            equation, self.r2, self.rmse, self.assessment, self.intervals, estimates
        )


class Header(Entry):
    """What every version of the format begins with."""

    format: Literal["steadfit model"]
    version: int = Field(ge=1)


class ModelEntry(Header):
    written_by: str = ""
    method: str
    parameters: dict[str, Any]
    inputs: tuple[str, ...]
    inputs_named: bool
    classes: tuple[ClassLabel, ...] = Field((), max_length=MOST_CLASSES)
    classes_sorted: bool = False
    formula: FormulaEntry
    ladder: list[LadderEntry] = Field(default_factory=list)
