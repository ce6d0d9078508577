"""Writing an expression in some language, with no more brackets than it needs."""

import math
from collections.abc import Mapping
from enum import IntEnum
from typing import ClassVar, NamedTuple

from steadfit._expression.operators import COMPARISONS, unfold
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Feature,
    Season,
    Standardised,
    Symbol,
)

_ELEMENTARY = (
    *("abs", "floor", "sqrt", "exp", "log", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
)


class Binding(IntEnum):
    """How tightly a piece of text holds together."""

    COMPARISON = 0
    SUM = 1
    PRODUCT = 2
    POWER = 3
    ATOM = 4


class Piece(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM


class Spelling(NamedTuple):
    """A template, how tightly its result binds, and how tightly each argument must."""

    template: str
    binding: Binding = Binding.ATOM
    needs: tuple[Binding, ...] = (Binding.SUM,) * 3


def arithmetic(minus: str = "-", times: str = "*") -> dict[str, Spelling]:
    # A right-hand operand binds tighter, so that every language adds and multiplies in one order.
    sums, products = (Binding.SUM, Binding.PRODUCT), (Binding.PRODUCT, Binding.POWER)
    return {
        "add": Spelling("{0} + {1}", Binding.SUM, sums),
        "sub": Spelling(f"{{0}} {minus} {{1}}", Binding.SUM, sums),
        "mul": Spelling(f"{{0}} {times} {{1}}", Binding.PRODUCT, products),
        "div": Spelling("{0} / {1}", Binding.PRODUCT, products),
        "neg": Spelling(f"{minus}{{0}}", Binding.SUM, (Binding.PRODUCT,)),
    }


def functions(**templates: str) -> dict[str, Spelling]:
    return {operator: Spelling(template) for operator, template in templates.items()}


def elementary(template: str) -> dict[str, Spelling]:
    """The usual functions of one argument. `{name}` or `{NAME}` stands for each one's name."""
    return {
        name: Spelling(template.replace("{name}", name).replace("{NAME}", name.upper()))
        for name in _ELEMENTARY
    }


def comparisons(template: str = "{0} {sign} {1}", **signs: str) -> dict[str, Spelling]:
    """`signs` replace the usual ones. A template of its own must bind as a function does."""
    binding = Binding.COMPARISON if template.startswith("{0}") else Binding.ATOM
    return {
        operator: Spelling(template.replace("{sign}", sign), binding)
        for operator, sign in (COMPARISONS | signs).items()
    }


def ifelse(template: str = "ifelse({0}, {1}, {2})") -> dict[str, Spelling]:
    return {"ifelse": Spelling(template, needs=(Binding.COMPARISON, Binding.SUM, Binding.SUM))}


class Notation:
    """A language: a spelling for each operator, and for the leaves."""

    spellings: ClassVar[Mapping[str, Spelling]]
    brackets: ClassVar[str] = "({0})"
    no_value: ClassVar[str] = "NaN"

    def write(self, expression: Expression, needs: Binding = Binding.SUM) -> str:
        piece = self.piece(expression)
        return piece.text if piece.binding >= needs else self.brackets.format(piece.text)

    def piece(self, node: Expression) -> Piece:
        if isinstance(node, Constant):
            text = self.no_value if math.isnan(node.value) else self.constant(node.value)
            return Piece(text, Binding.SUM if node.value < 0 else Binding.ATOM)
        if isinstance(node, Season):
            return self.season(node)
        if isinstance(node, Symbol):
            return self.symbol(node)
        if not isinstance(node, Call):
            return self.leaf(node)
        return self.spell(self.spellings[node.operator], node.arguments)

    def spell(self, spelling: Spelling, arguments: tuple[Expression, ...]) -> Piece:
        texts = [self.write(*pair) for pair in zip(arguments, spelling.needs, strict=False)]
        if spelling.binding == Binding.PRODUCT and _is_signed(arguments[0]):
            texts[0] = self.write(arguments[0])  # −2 × x needs no brackets
        return Piece(spelling.template.format(*texts), spelling.binding)

    def constant(self, value: float) -> str:
        return repr(value + 0.0)

    def season(self, node: Season) -> Piece:
        return self.piece(unfold(node))

    def symbol(self, node: Symbol) -> Piece:
        return self.piece(unfold(node))

    def leaf(self, node: Feature | Standardised) -> Piece:
        raise NotImplementedError


def _is_signed(node: Expression) -> bool:
    return isinstance(node, Constant) or (isinstance(node, Call) and node.operator == "neg")
