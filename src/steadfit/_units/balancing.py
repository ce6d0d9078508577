"""The units that a formula's constants must have, if its sums and its target are to balance.

A unit is a product of powers, so each sum gives a linear equation in the exponents.
"""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations, count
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
from steadfit._units.unit import DEGREES, TOLERANCE, TableUnits, Unit, unit_of_powers


class Factor(NamedTuple):
    """A number in a product. It is pure, unless it converts a unit as the 10 of `mm / 10` does."""

    place: int
    size: float


# Exponents by named unit, and by unknown: a named constant, a factor, or a number in a sum.
Powers: TypeAlias = dict[str | Symbol | Factor | int, float]

ALIKE = {"add", "sub", "max", "min", *COMPARISONS}  # their arguments have one unit
_KEEPING = {"neg", "abs", "floor"}
_CONVERSION_ERROR = 0.01  # people round a conversion, as in 3.28 feet to the metre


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


def _conversion(powers: Powers, unit: Unit) -> Factor | None:
    """The first of one or two factors that make up for the `unit`, if that is a multiple of 1.
    They may also halve or double, as the 20 of `mm / 20` does."""
    factors = [] if unit.dimension or unit.is_one else [x for x in powers if isinstance(x, Factor)]
    for some in (*combinations(factors, 1), *combinations(factors, 2)):
        left = abs(sum(powers[x] * math.log(x.size) for x in some) - math.log(unit.factor))
        if min(left, abs(left - math.log(2))) < _CONVERSION_ERROR:
            return some[0]
    return None


class Balance:
    """Solves the equations one by one. One that contradicts those before it is a fault."""

    def __init__(self, units: TableUnits, values: Mapping[str, float]) -> None:
        """`values` are those of the named constants, which matter where one is an exponent."""
        self._units, self._values, self._numbers = units, values, count()
        self._solved: dict[Symbol | Factor | int, Powers] = {}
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
        is_open = any(isinstance(key, Symbol | int) for key in reduced)
        return None if is_open else unit_of_powers(named)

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
        if (unit := self.unit(reduced)) is None:
            key: Symbol | Factor | int = next(x for x in reduced if isinstance(x, Symbol | int))
        elif conversion := _conversion(reduced, unit):
            key = conversion
        else:
            return unit
        self._solved[key] = _combined({key: 1.0}, reduced, -1 / reduced[key])
        return Unit()

    def _equate(
        self, where: Expression, left: Powers, right: Powers, is_whole: bool = False
    ) -> None:
        if not self._solve(_combined(left, right, -1)).is_one:
            self.faults.append(Fault(where, left, right, is_whole))

    def _addend(self, node: Expression) -> Powers:
        if not isinstance(node, Constant):
            return self._powers(node)
        unknown: Powers = {next(self._numbers): 1.0}
        if node.value:
            self._plain.append(unknown)
        return unknown

    def _shifted(self, degrees: Expression, offset: float) -> Powers:
        """Adding 273.15 takes °C to K, and taking it off goes back."""
        absolute, relative, _ = DEGREES[abs(offset)]
        ratio: Powers = {absolute: 1.0, relative: -1.0}
        return _combined(self._powers(degrees), ratio, math.copysign(1, offset))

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
            case Constant(value) if value:
                return {Factor(next(self._numbers), abs(value)): 1.0}
            case Call("add", (Constant(x), degrees) | (degrees, Constant(x))) if abs(x) in DEGREES:
                return self._shifted(degrees, x)
            case Call("sub", (degrees, Constant(x))) if abs(x) in DEGREES:
                return self._shifted(degrees, -x)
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
