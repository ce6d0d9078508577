"""An expression in the language of forms, which `form=` reads back."""

import math
import re
from typing import ClassVar

from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._export.notation import (
    Binding,
    Notation,
    Piece,
    Spelling,
    arithmetic,
    comparisons,
    functions,
    ifelse,
)
from steadfit._expression.operators import unfold
from steadfit._expression.parsing import FUNCTIONS
from steadfit._expression.tree import (
    Blank,
    Expression,
    Feature,
    Level,
    Numeric,
    Season,
    Standardised,
    Symbol,
    rewrite,
)
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation
from steadfit._model.naming import with_named_constants


class FormText(Notation):
    spellings: ClassVar = {
        **arithmetic(),
        **functions(**{name: f"{name}({{0}})" for name in FUNCTIONS}),
        **functions(max="max({0}, {1})", min="min({0}, {1})"),
        **comparisons(),
        **ifelse(),
        "pow": Spelling("{0} ^ {1}", Binding.POWER, (Binding.ATOM, Binding.ATOM)),
    }

    def constant(self, value: float) -> str:
        return "pi" if value == math.pi else repr(value + 0.0).removesuffix(".0")

    def season(self, node: Season) -> Piece:
        cycle = node.cycle
        numbers = (cycle.period, cycle.parts, cycle.origin) if cycle.unit == "part" else ()
        arguments = ", ".join([self.write(Numeric(node.column)), *map(self.constant, numbers)])
        return Piece(f"({cycle.unit}({arguments}) == {node.part})")

    def symbol(self, node: Symbol) -> Piece:
        return Piece(node.name)

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        name = node.column
        if not re.fullmatch(r"[^\W\d²³][^\W²³]*(?:\.[^\W²³]+)*", name):
            name = "`" + name.replace("`", "``") + "`"
        if isinstance(node, Level):
            label = node.label
            text = (
                '"' + label.replace('"', '""') + '"' if isinstance(label, str) else text_of(label)
            )
            return Piece(f"({name} == {text})")
        return Piece(f"blank({name})" if isinstance(node, Blank) else name)


def form_text(expression: Expression) -> str:
    return FormText().write(
        rewrite(expression, lambda n: n if isinstance(n, Symbol | Season) else unfold(n))
    )


def to_form(equation: Equation) -> str:
    if isinstance(equation, ClassEquation):
        raise SteadfitError("A form is one formula, and this model has one for each class.")
    return equation.form or form_text(with_named_constants(equation))
