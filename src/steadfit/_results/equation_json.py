"""An equation as JSON data, and back. docs/model-file.md describes the format."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from steadfit._formula.columns import CategoryColumn, Column, NumericColumn
from steadfit._formula.equation import SCALES, Equation, Limit, Term
from steadfit._formula.expression import (
    Blank,
    Call,
    Constant,
    Expression,
    Label,
    Level,
    Number,
    Reading,
    Standardised,
)
from steadfit._formula.operators import OPERATORS
from steadfit._results.fields import expect, one_of, real, real_or_none

# Far beyond any search, and far within what every recursive printer can take.
MOST_NESTING = 100


def dump_equation(equation: Equation) -> dict[str, Any]:
    return {
        "target": equation.target,
        "scale": equation.scale,
        "intercept": equation.intercept,
        "terms": [[term.coefficient, _dump(term.expression)] for term in equation.terms],
        "columns": [asdict(column) for column in equation.columns],
        "limits": [{**vars(limit), "subject": _dump(limit.subject)} for limit in equation.limits],
        "low": equation.low,
        "high": equation.high,
    }


def _dump(node: Expression) -> Any:
    match node:
        case Constant(value):
            return value
        case Number(column):
            return ["number", column]
        case Level(column, label):
            return ["level", column, label]
        case Blank(column):
            return ["blank", column]
        case Standardised(reading, centre, spread):
            return ["standardised", _dump(reading), centre, spread]
        case Call(operator, arguments):
            return [operator, *map(_dump, arguments)]


def parse_equation(data: Any) -> Equation:
    columns = {column.name: column for column in map(_column, expect(data["columns"], list))}
    terms = [Term(real(c), _parse(node, columns)) for c, node in expect(data["terms"], list)]
    limits = [
        Limit(
            _parse(limit["subject"], columns),
            real_or_none(limit["low"]),
            real_or_none(limit["high"]),
            real(limit["gap"]),
            expect(limit["against_overflow"], bool),
        )
        for limit in expect(data["limits"], list)
    ]
    scale, intercept = one_of(data["scale"], SCALES), real(data["intercept"])
    return Equation(
        expect(data["target"], str),
        intercept,
        tuple(terms),
        tuple(columns.values()),
        scale,
        tuple(limits),
        real_or_none(data["low"]),
        real_or_none(data["high"]),
    )


def _column(data: Any) -> Column:
    name, had_blanks = expect(data["name"], str), expect(data["had_blanks"], bool)
    if "labels" not in data:
        fill, low, high = (real(data[key]) for key in ("fill", "low", "high"))
        return NumericColumn(name, fill, low, high, had_blanks)
    labels = tuple(map(_label, expect(data["labels"], list)))
    if len(set(map(type, labels))) != 1:
        raise ValueError(f"the labels of column {name!r} are not of one kind")
    return CategoryColumn(name, labels, had_blanks)


def _label(value: Any) -> Label:
    return expect(value, type(value)) if isinstance(value, str | bool) else real(value)


def _parse(data: Any, columns: Mapping[str, Column], depth: int = 0) -> Expression:
    if depth > MOST_NESTING:
        raise ValueError(f"a term is nested more than {MOST_NESTING} deep")
    match data:
        case ["number", str(name)] if isinstance(columns.get(name), NumericColumn):
            return Number(name)
        case ["level", str(name), label] if label in getattr(columns.get(name), "labels", ()):
            return Level(name, _label(label))
        case ["blank", str(name)] if name in columns:
            return Blank(name)
        case ["standardised", inner, centre, spread] if real(spread) > 0:
            if isinstance(reading := _parse(inner, columns, depth + 1), Reading):
                return Standardised(reading, real(centre), real(spread))
        case ["pow", base, exponent]:
            return Call("pow", (_parse(base, columns, depth + 1), Constant(real(exponent))))
        case [str(name), *arguments] if name in OPERATORS:
            if len(arguments) == OPERATORS[name].arity:
                return Call(name, tuple(_parse(each, columns, depth + 1) for each in arguments))
        case int() | float():
            return Constant(real(data))
    raise ValueError(f"{str(data)[:40]!r} is not an expression")
