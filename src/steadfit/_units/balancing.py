"""The units that a formula's constants must have, if its sums and its target are to balance.

A unit is a product of powers, so each sum gives a linear equation in the exponents.
"""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from steadfit._expression.operators import COMPARISONS, evaluate, unfold
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Numeric,
    Standardised,
    Symbol,
    features_in,
    symbols_in,
)
from steadfit._units.unit import TOLERANCE, TableUnits, Unit, unit_of_powers

# Exponents by named unit, and by unknown: a named constant, or the number given to a plain one.
Powers: TypeAlias = dict[str | Symbol | int, float]

ALIKE = {"add", "sub", "max", "min", *COMPARISONS}  # their arguments have one unit
_KEEPING = {"neg", "abs", "floor"}


class Fault(NamedTuple):
    """Two units that should be one. They may still hold unknowns."""

    where: Expression
    left: Powers
    right: Powers
    is_whole: bool = False  # whether they are the formula's and the target's


def _combined(a: Powers, b: Powers, power: float) -> Powers:
    """a × b^power."""
    merged = {key: a.get(key, 0.0) + power * b.get(key, 0.0) for key in {**a, **b}}
    return {key: exponent for key, exponent in merged.items() if abs(exponent) > TOLERANCE}


class Balance:
    """Solves the equations one by one. One that contradicts those before it is a fault."""

    def __init__(self, units: TableUnits, values: Mapping[str, float]) -> None:
        """`values` are those of the named constants, which matter where one is an exponent."""
        self._units, self._values, self._numbers = units, values, count()
        self._solved: dict[Symbol | int, Powers] = {}
        self._plain: list[Powers] = []  # numbers in sums, such as the 20 of T − 20
        self._arguments: list[tuple[Expression, Powers]] = []  # of functions such as exp
        self.faults: list[Fault] = []
        self.has_numbers_with_units = False

    def require(self, expression: Expression, unit: Powers) -> None:
        """The expression has that unit. What must only be pure if it can be is settled last."""
        self._equate(expression, self._addend(expression), unit, is_whole=True)
        for where, argument in self._arguments:
            self._equate(where, argument, {})
        for number in self._plain:
            self.has_numbers_with_units |= bool(self._solve(number).dimension)
        self._arguments, self._plain = [], []

    def unit(self, powers: Powers) -> Unit | None:
        """None if the equations leave it open."""
        reduced = self._reduced(powers)
        named = {key: power for key, power in reduced.items() if isinstance(key, str)}
        return unit_of_powers(named) if len(named) == len(reduced) else None

    def mismatch(self, fault: Fault) -> Unit:
        """The one side's unit over the other's."""
        return self._solve(_combined(fault.left, fault.right, -1))

    def _reduced(self, powers: Powers) -> Powers:
        for unknown, solution in self._solved.items():  # each holds only later unknowns
            if power := powers.get(unknown):
                powers = _combined(powers, {**solution, unknown: -1.0}, power)
        return powers

    def _solve(self, powers: Powers) -> Unit:
        """Makes it a pure number if an unknown allows that. Returns the unit that it has then."""
        reduced = self._reduced(powers)
        for key, power in reduced.items():
            if not isinstance(key, str):
                self._solved[key] = _combined({key: 1.0}, reduced, -1 / power)
                return Unit()
        return self.unit(reduced) or Unit()

    def _equate(
        self, where: Expression, left: Powers, right: Powers, is_whole: bool = False
    ) -> None:
        if not self._solve(_combined(left, right, -1)).is_one:
            self.faults.append(Fault(where, left, right, is_whole))

    def _addend(self, node: Expression) -> Powers:
        if not isinstance(node, Constant):
            return self._powers(node)
        unknown: Powers = {next(self._numbers): 1.0}
        if node.value and not self._is_offset(node.value):
            self._plain.append(unknown)
        return unknown

    def _is_offset(self, value: float) -> bool:
        """Whether it only converts a temperature to the absolute scale."""
        units = (self._units.target, *self._units.columns.values())
        return any(abs(value) == unit.offset for unit in units)

    def _alike(self, node: Call, parts: Iterable[Expression]) -> Powers:
        left, right = map(self._addend, parts)
        self._equate(node, left, right)
        return left

    def _powers(self, node: Expression) -> Powers:
        match node:
            case Numeric(column):
                return dict(self._units.of(column).powers.items())
            case Symbol(name):
                return {Symbol(name): 1.0}
            case Standardised():
                return self._powers(unfold(node))
            case Call(operator, parts) if operator in ALIKE:
                powers = self._alike(node, parts)
                return {} if operator in COMPARISONS else powers
            case Call("ifelse", (condition, *branches)):
                self._powers(condition)
                return self._alike(node, branches)
            case Call("mul" | "div" as operator, (left, right)):
                sign = 1 if operator == "mul" else -1
                return _combined(self._powers(left), self._powers(right), sign)
            case Call("sqrt", (base,)):
                return _combined({}, self._powers(base), 0.5)
            case Call("pow", (base, exponent)) if not any(features_in(exponent)):
                self._arguments.append((node, self._powers(exponent)))
                values: dict[Symbol, Any] = {
                    each: self._values.get(each.name, 1.0) for each in symbols_in(exponent)
                }
                return _combined({}, self._powers(base), float(evaluate(exponent, values)))
            case Call(operator, (argument,)) if operator in _KEEPING:
                return self._powers(argument)
            case Call("sign", (argument,)):
                self._powers(argument)
            case Call(_, arguments):
                self._arguments += [(node, powers) for powers in list(map(self._powers, arguments))]
        return {}
