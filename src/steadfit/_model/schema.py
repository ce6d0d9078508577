"""The layout of a model file, which Pydantic checks. docs/model-file.md describes it."""

from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

from steadfit._model.assessment import Assessment
from steadfit._model.equation import Equation, Limit, Scale, Term
from steadfit._model.expression_json import dump_expression, parse_expression
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula
from steadfit._tables.columns import CategoryColumn, NumericColumn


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


class FormulaEntry(Entry):
    target: str
    scale: Scale
    intercept: float
    terms: list[tuple[float, Any]]
    columns: tuple[_Column, ...]
    limits: list[LimitEntry]
    low: float | None
    high: float | None

    @classmethod
    def of(cls, equation: Equation) -> Self:
        terms = [(term.coefficient, dump_expression(term.expression)) for term in equation.terms]
        limits = [{**vars(x), "subject": dump_expression(x.subject)} for x in equation.limits]
        return cls.model_validate({**vars(equation), "terms": terms, "limits": limits})

    def equation(self) -> Equation:
        parse = partial(parse_expression, columns={column.name: column for column in self.columns})
        terms = tuple(Term(coefficient, parse(node)) for coefficient, node in self.terms)
        limits = tuple(Limit(**{**vars(x), "subject": parse(x.subject)}) for x in self.limits)
        return Equation(**{**vars(self), "terms": terms, "limits": limits})


class LadderEntry(Entry):
    formula: FormulaEntry
    r2: float
    rmse: float
    assessment: Assessment
    intervals: Intervals

    @classmethod
    def of(cls, assessed: AssessedFormula) -> Self:
        return cls(formula=FormulaEntry.of(assessed.equation), **vars(assessed))

    def assessed(self) -> AssessedFormula:
        rest = {name: value for name, value in self if name != "formula"}
        return AssessedFormula(self.formula.equation(), **rest)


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
    formula: FormulaEntry
    ladder: list[LadderEntry] = Field(default_factory=list)
