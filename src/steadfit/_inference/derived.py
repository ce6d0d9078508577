"""What a named curve derives from its constants, and any expression of them that a user types."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, unknown
from steadfit._expression.derivatives import Gradient, differentiate
from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Expression, Symbol, features_in, symbols_in
from steadfit._inference.constants import Constants
from steadfit._inference.quantities import (
    Estimated,
    estimate_quantity,
    quantity_table,
    with_profiles,
)
from steadfit._inference.roots import edges
from steadfit._model.constants_table import with_unit_column
from steadfit._model.estimates import NOT_SETTLED, Definition, Estimates
from steadfit._model.ladder import AssessedFormula
from steadfit._units.constants import expression_unit

# A quantity that is defined by an equation is sought between e to the minus and plus this.
_REACH = 100.0


def derived_table(estimates: Estimates) -> pd.DataFrame:
    """A table of the quantities that a named curve derives, less any that exist in no level."""
    constants = Constants(estimates)
    found = _defined(constants)
    found = found if estimates.profiled else with_profiles(found, constants) or found
    return with_unit_column(quantity_table(found), estimates)


def derive(estimates: Estimates, text: str) -> pd.DataFrame:
    constants = Constants(estimates)
    found = [expression_of(text, constants)]
    is_kept = any(each.name == found[0].name for each in estimates.profiled)
    table = quantity_table(found if is_kept else with_profiles(found, constants) or found)
    return table.assign(unit=expression_unit(text, estimates)) if estimates.units else table


def with_profiles_kept(formula: AssessedFormula) -> AssessedFormula:
    """The formula with its derived quantities' profile intervals stored, ready to be saved."""
    if (estimates := formula.estimates) is None or estimates.profiler is None:
        return formula
    constants = Constants(estimates)
    found = with_profiles(_defined(constants), constants) or []
    kept = tuple(row for each in found for row in each.profiled())
    return replace(formula, estimates=replace(estimates, profiled=kept))


def expression_of(text: str, constants: Constants) -> Estimated:
    """Evaluate a typed expression of the constants and derived quantities, in every level."""
    estimates = constants.estimates
    definitions = {each.name: each for each in estimates.definitions}
    names = [*estimates.names, *definitions]
    columns = {feature.column for feature in features_in(estimates.expression)}
    if not isinstance(text, str):
        raise SteadfitError(f"Give one expression as text, such as 'log(2) / rate', not {text!r}.")

    def problem_with(name: str) -> str | None:
        if name in names:
            return None
        if name in columns:
            return f"{name} is a column, and only constants can stand here"
        return str(unknown("constant", name, names))

    expression = Parser(text, (), {}, problem_with, names).parse()
    if any(symbol.name not in names for symbol in symbols_in(expression)):
        raise SteadfitError(f"In {text!r}, ... cannot stand for a constant.")
    quantity = partial(_with_gradient, expression, definitions)
    found = estimate_quantity(text.strip(), quantity, constants, constants.levels)
    if found.name in definitions and definitions[found.name].is_positive:
        found = replace(found, least=0.0)
    saved = {each.level: each for each in estimates.profiled if each.name == found.name}
    if not (kept := [saved[level] for level in found.levels if level in saved]):
        return found
    ends = np.array([each.interval for each in kept], float)
    return found.with_ends(
        np.array([level in saved for level in found.levels]),
        np.where(np.isnan(ends), [-np.inf, np.inf], ends),
        [each.note == NOT_SETTLED for each in kept],
    )


def _defined(constants: Constants) -> list[Estimated]:
    found = (expression_of(each.name, constants) for each in constants.estimates.definitions)
    return [each for each in found if not np.isnan(each.values).all()]


@cache
def _parsed(formula: str) -> Expression:
    return Parser(formula, (), {}).parse()


def _with_gradient(
    expression: Expression, definitions: Mapping[str, Definition], values: dict[Symbol, Floats]
) -> tuple[Any, Gradient]:
    """An expression's value and its gradient in the constants, through any defined quantities."""
    wanted = [each for each in symbols_in(expression) if each not in values]
    inner = {symbol: _definition(symbol, definitions, values) for symbol in wanted}
    value, gradient = differentiate(expression, values | {s: x for s, (x, _) in inner.items()})
    for symbol, (_, slopes) in inner.items():
        outer = gradient.pop(symbol)
        gradient |= {s: gradient.get(s, 0.0) + outer * slope for s, slope in slopes.items()}
    return value + np.zeros(np.broadcast_shapes(*(x.shape for x in values.values()))), gradient


def _definition(
    symbol: Symbol, definitions: Mapping[str, Definition], values: dict[Symbol, Floats]
) -> tuple[Any, Gradient]:
    if symbol.name not in definitions:
        raise SteadfitError(
            f"This model is damaged: it uses {symbol.name}, but does not define it."
        )
    definition = definitions[symbol.name]
    formula = _parsed(definition.formula)
    if symbol in symbols_in(formula):
        value, gradient = _fixed_point(formula, symbol, values)
    else:
        others = {name: each for name, each in definitions.items() if each is not definition}
        value, gradient = _with_gradient(formula, others, values)
    return np.where(value > 0, value, np.nan) if definition.is_positive else value, gradient


def _fixed_point(
    formula: Expression, symbol: Symbol, values: dict[Symbol, Floats]
) -> tuple[Floats, Gradient]:
    """The positive value of `symbol` that the formula gives back, and its implicit gradient."""
    reach = np.full(np.broadcast_shapes(*(x.shape for x in values.values())), _REACH)
    logs, _ = edges(
        lambda x: evaluate(formula, values | {symbol: np.exp(x)}) > np.exp(x), -reach, reach
    )
    value, gradient = differentiate(formula, values | {symbol: np.exp(logs)})
    feedback = 1 - gradient.pop(symbol)
    is_found = np.isclose(value, np.exp(logs), atol=0)
    return np.where(is_found, value, np.nan), {s: slope / feedback for s, slope in gradient.items()}
