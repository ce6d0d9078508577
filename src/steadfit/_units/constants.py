"""The units of a fit's constants, and of what is derived from them."""

from collections.abc import Callable, Iterable

from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Expression, Symbol
from steadfit._model.estimates import Estimates
from steadfit._units.balancing import Balance
from steadfit._units.unit import PURE, TableUnits, read_unit


def balanced(
    expression: Expression,
    estimates: Estimates,
    units: TableUnits,
    pick: Callable[[Iterable[float]], float] = min,
) -> Balance:
    """With the expression in the target's unit. `pick` chooses among a constant's levels."""
    balance = Balance(units, _values(estimates, pick))
    balance.require(expression, dict(units.target.powers.items()))
    return balance


def constant_units(estimates: Estimates, units: TableUnits) -> dict[str, str]:
    """By name, for the derived quantities too. It is empty where the formula leaves it open."""
    balances = [balanced(estimates.expression, estimates, units, pick) for pick in (min, max)]
    for balance in balances:
        for each in estimates.definitions:
            balance.require(Parser(each.formula, (), {}).parse(), {Symbol(each.name): 1.0})
    names = [x.name for x in estimates.parameters] + [x.name for x in estimates.definitions]
    return {name: _agreed_unit(name, balances) for name in names}


def expression_unit(text: str, estimates: Estimates) -> str:
    """That of an expression of the constants. It is empty if it has none, as a sum of two units."""
    known = dict(estimates.units)
    expression = Parser(text, (), {}, declared=known).parse()
    balances = [Balance(TableUnits({}, PURE), _values(estimates, pick)) for pick in (min, max)]
    for balance in balances:
        for name in filter(known.get, known):
            balance.require(Symbol(name), dict(read_unit(known[name]).powers.items()))
        balance.require(expression, {Symbol(""): 1.0})
    return "" if balances[0].faults else _agreed_unit("", balances)


def _values(estimates: Estimates, pick: Callable[[Iterable[float]], float]) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for each in estimates.parameters:
        printed = each.printed if estimates.kind == "refit" else None
        values.setdefault(each.name, []).append(each.estimate if printed is None else printed)
    return {name: pick(own) for name, own in values.items()}


def _agreed_unit(name: str, balances: list[Balance]) -> str:
    """An exponent may differ by level. A unit that then differs too is left open."""
    first, *others = {str(each.unit({Symbol(name): 1.0}) or "") for each in balances}
    return "" if others else first
