"""An expression as nested lists, and back. docs/model-file.md describes the format."""

import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from steadfit._columns.columns import CategoryColumn, Column, NumericColumn
from steadfit._expression.operators import OPERATORS
from steadfit._expression.tree import (
    Blank,
    Call,
    Constant,
    Cycle,
    Expression,
    Level,
    Numeric,
    Season,
    Standardised,
    Symbol,
)

# Far beyond any search, and far within what every recursive printer can take.
MOST_NESTING = 100


def dump_expression(node: Expression) -> Any:
    match node:
        case Constant(value):
            return value
        case Numeric(column):
            return ["number", column]
        case Level(column, label):
            return ["level", column, label]
        case Blank(column):
            return ["blank", column]
        case Standardised(feature, centre, spread):
            return ["standardised", dump_expression(feature), centre, spread]
        case Symbol(name, value, by_level):
            return ["symbol", name, value, *([dump_expression(level), x] for level, x in by_level)]
        case Season(column, cycle, part):
            return ["season", column, part, cycle.unit, cycle.period, cycle.parts, cycle.origin]
        case Call(operator, arguments):
            return [operator, *map(dump_expression, arguments)]


def parse_expression(
    data: Any, columns: Mapping[str, Column], depth: int = 0, *, unfitted: bool = False
) -> Expression:
    if depth > MOST_NESTING:
        raise ValueError(f"it is nested more than {MOST_NESTING} deep")
    parse = partial(parse_expression, columns=columns, depth=depth + 1, unfitted=unfitted)
    match data:
        case ["number", str(name)] if isinstance(columns.get(name), NumericColumn):
            return Numeric(name)
        case ["level", str(name), label] if isinstance(own := columns.get(name), CategoryColumn):
            return Level(name, own.labels[own.labels.index(label)])
        case ["blank", str(name)] if name in columns:
            return Blank(name)
        case ["symbol", str(name), None] if unfitted:
            return Symbol(name)
        case ["symbol", str(name), value, *by_level] if all(isinstance(x, list) for x in by_level):
            pairs = [tuple(map(parse, pair)) for pair in by_level]
            known = [
                (p[0], p[1].value)
                for p in pairs
                if len(p) == 2 and isinstance(p[0], Level) and isinstance(p[1], Constant)
            ]
            if isinstance(usual := parse(value), Constant) and len(known) == len(pairs):
                return Symbol(name, usual.value, tuple(known))
        case ["season", str(name), part, "month" | "weekday" | "hour" | "part" as unit, *rest]:
            match list(map(parse, [["number", name], part, *rest])):
                case [_, Constant(n), Constant(period), Constant(parts), Constant(origin)] if (
                    period > 0 and parts >= 1
                ):
                    return Season(name, Cycle(unit, period, int(parts), origin), int(n))
        case ["standardised", *parts]:
            match list(map(parse, parts)):
                case [Numeric() | Level() | Blank() as x, Constant(mean), Constant(sd)] if sd > 0:
                    return Standardised(x, mean, sd)
        case [str(name), *parts] if name in OPERATORS and len(parts) == OPERATORS[name].arity:
            return Call(name, tuple(map(parse, parts)))
        case int() | float() if abs(data) <= sys.float_info.max and not isinstance(data, bool):
            return Constant(float(data))
    raise ValueError(f"{str(data)[:40]!r} is not an expression")
