"""Expression trees over a table's columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import repeat
from typing import Any, Literal, TypeAlias

Label: TypeAlias = str | float | bool


@dataclass(frozen=True, slots=True)
class Constant:
    value: float


@dataclass(frozen=True, slots=True)
class Numeric:
    """A column of numbers, with its blanks filled."""

    column: str


@dataclass(frozen=True, slots=True)
class Level:
    """1 where a column of categories has this label, else 0."""

    column: str
    label: Label


@dataclass(frozen=True, slots=True)
class Blank:
    """1 where a column is blank, else 0."""

    column: str


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of categories as it is, in which a constant looks up its value for each row."""

    column: str


Feature: TypeAlias = Numeric | Level | Blank | Labels


@dataclass(frozen=True, slots=True)
class Standardised:
    """(feature − centre) / spread, which is printed under a name of its own."""

    feature: Feature
    centre: float
    spread: float


@dataclass(frozen=True, slots=True)
class Cycle:
    """A repeating span of time: the calendar's, or equal parts of a period from an origin."""

    unit: Literal["month", "weekday", "hour", "part"]
    period: float = 1.0
    parts: int = 12
    origin: float = 0.0


@dataclass(frozen=True, slots=True)
class Season:
    """1 where a time is in this part of its cycle, else 0. Hours count from 0, the rest from 1."""

    column: str
    cycle: Cycle
    part: int


@dataclass(frozen=True)
class Symbol:
    """A constant with a name. Once fitted it has a value, and may have others for some levels."""

    name: str
    value: float | None = None
    # A plate has thousands, which would make every hash of a tree slow.
    by_level: tuple[tuple[Level, float], ...] = field(default=(), hash=False)

    @cached_property
    def values(self) -> list[float]:
        return [self.value or 0.0, *self._of_label.values()]

    @cached_property
    def span(self) -> tuple[float, float]:
        """Its least and its greatest value."""
        return min(self.values), max(self.values)

    @cached_property
    def _of_label(self) -> dict[Label, float]:
        return {level.label: value for level, value in self.by_level}

    @property
    def labels(self) -> Labels:
        """The column whose levels it has values for."""
        return Labels(self.by_level[0][0].column)

    def values_for(self, labels: Iterable[Label]) -> list[float]:
        """Its value for each of those levels, and last for any other."""
        other = self.value or 0.0
        return [*map(self._of_label.get, labels, repeat(other)), other]


@dataclass(frozen=True, slots=True)
class Call:
    operator: str
    arguments: tuple["Expression", ...]


Expression: TypeAlias = Constant | Feature | Standardised | Season | Symbol | Call

ONE, PI = Constant(1.0), Constant(math.pi)


def call(operator: str, *arguments: Expression | float) -> Call:
    nodes = [Constant(float(a)) if isinstance(a, (int, float)) else a for a in arguments]
    return Call(operator, tuple(nodes))


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, children before their parent."""
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from walk(argument)
    yield expression


def size(expression: Expression) -> int:
    return 1 + sum(map(size, expression.arguments)) if isinstance(expression, Call) else 1


def features_in(expression: Expression) -> Iterator[Feature]:
    for node in walk(expression):
        if isinstance(node, Standardised):
            yield node.feature
        elif isinstance(node, Season):
            yield Numeric(node.column)
        elif isinstance(node, Symbol) and node.by_level:
            yield node.labels
        elif isinstance(node, Feature):
            yield node


def symbols_in(expression: Expression) -> list[Symbol]:
    return list(dict.fromkeys(node for node in walk(expression) if isinstance(node, Symbol)))


def rewrite(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Apply `change` to every node, in the order of `walk`."""
    if isinstance(expression, Call):
        arguments = tuple(rewrite(argument, change) for argument in expression.arguments)
        expression = Call(expression.operator, arguments)
    return change(expression)


def substituted(expression: Expression, changes: Mapping[Any, Expression]) -> Expression:
    return rewrite(expression, lambda n: n if isinstance(n, Call) else changes.get(n, n))


def constants(expression: Expression) -> list[float]:
    return [node.value for node in walk(expression) if isinstance(node, Constant)]


def with_constants(expression: Expression, values: Iterator[float]) -> Expression:
    """The same tree with its constants taken from `values`, in the order of `constants`."""
    return rewrite(
        expression,
        lambda node: Constant(float(next(values))) if isinstance(node, Constant) else node,
    )


def factors(expression: Expression) -> list[Expression]:
    match expression:
        case Call("mul", (left, right)):
            return factors(left) + factors(right)
    return [expression]


def addends(expression: Expression) -> list[tuple[float, Expression]]:
    """The parts of a sum, each with its sign."""
    match expression:
        case Call("add" | "sub" as operator, (left, right)):
            return [*addends(left), (1.0 if operator == "add" else -1.0, right)]
    return [(1.0, expression)]


def balanced_sum(parts: list[Expression]) -> Expression:
    """The sum of the parts as a balanced tree, which keeps a long sum shallow."""
    half = len(parts) // 2
    return call("add", balanced_sum(parts[:half]), balanced_sum(parts[half:])) if half else parts[0]


def product(parts: list[Expression]) -> Expression:
    return reduce(lambda left, right: call("mul", left, right), parts) if parts else ONE


def times(coefficient: float, expression: Expression) -> Expression:
    """The product as one would write it: 3 times 1 / x is 3 / x."""
    if coefficient == 1:
        return expression
    match expression:
        case Constant(value):
            return Constant(coefficient * value)
        case Call("mul" | "div" as operator, (left, right)):
            return call(operator, times(coefficient, left), right)
    return call("mul", coefficient, expression)


def plus(expression: Expression | None, coefficient: float, addend: Expression) -> Expression:
    """`expression + coefficient × addend`, with a negative coefficient written as a subtraction."""
    if expression is not None:
        return call(
            "add" if coefficient >= 0 else "sub", expression, times(abs(coefficient), addend)
        )
    if coefficient == -1 and not isinstance(addend, Constant):
        return call("neg", addend)
    return times(coefficient, addend)


def spelled_out(node: Standardised) -> Expression:
    centred = plus(node.feature, -node.centre, ONE) if node.centre else node.feature
    return call("div", centred, node.spread)


def alternatives(node: Expression) -> list[Level | Blank | Season]:
    """The indicators of which `node` says that one holds; none if it is no such condition."""
    match node:
        case Level() | Blank() | Season():
            return [node]
        case Call("add", (rest, Level(column) as last)):
            found = alternatives(rest)
            if found and all(
                isinstance(x, Level) and x.column == column and x != last for x in found
            ):
                return [*found, last]
    return []
