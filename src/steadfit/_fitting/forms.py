"""A form: an expression with named constants, and what is known of them."""

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from itertools import chain
from typing import NamedTuple

from steadfit._errors import SteadfitError
from steadfit._export.form_text import form_text
from steadfit._expression.parsing import REST, Parser
from steadfit._expression.tree import (
    Constant,
    Expression,
    Numeric,
    Symbol,
    addends,
    plus,
    substituted,
    symbols_in,
    walk,
)
from steadfit._fitting.curves import CURVES, curve_expression
from steadfit._model.clipping import Bounds
from steadfit._progress import Deadline

# A name of this many letters, or more, that is this like a column's is a misspelling of it.
_LEAST_LETTERS, _LIKENESS = 4, 0.8


class Hint(NamedTuple):
    kind: str  # a method of `CurveGuesses`
    x: Expression


@dataclass(frozen=True)
class Form:
    text: str
    expression: Expression
    hints: Mapping[str, Hint] = field(default_factory=dict)
    order: tuple[tuple[str, str], ...] = ()  # pairs of constants, or "0", that should rise
    is_open: bool = False  # whether further terms are to be searched
    curve: str | None = None  # where the form is one named curve and no more

    @property
    def names(self) -> list[str]:
        return [symbol.name for symbol in symbols_in(self.expression)]


@dataclass(frozen=True)
class FormOptions:
    bounds: Mapping[str, Bounds] = field(default_factory=dict)  # equal ends fix a constant
    start: Mapping[str, float] = field(default_factory=dict)
    by: str | None = None
    shared: Collection[str] | None = ()  # None lets the BIC choose
    variance: str = "auto"  # how the noise varies, as the estimators take it
    deadline: Deadline = field(default_factory=Deadline)


def curve_form(name: str, x: Expression, taken: Collection[str] = ()) -> Form:
    """A constant whose name is `taken` gets a number after it."""
    curve, names = CURVES[name], {"0": "0"}
    for symbol in symbols_in(curve_expression(name)):
        options = chain([symbol.name], (f"{symbol.name}_{n}" for n in itertools.count(2)))
        names[symbol.name] = next(each for each in options if each not in taken)
    changes: dict[Expression, Expression] = {Symbol(old): Symbol(new) for old, new in names.items()}
    changes[Numeric("x")] = x
    guesses, order = (re.findall(r"(\w+)[:<](\w+)", text) for text in (curve.guesses, curve.order))
    return Form(
        f"{name}({form_text(x)})",
        substituted(curve_expression(name), changes),
        {names[constant]: Hint(kind, x) for constant, kind in guesses},
        tuple((names[low], names[high]) for low, high in order),
        curve=name,
    )


def parse_form(
    text: str, columns: Collection[str], target: str, declared: Collection[str] = ()
) -> Form:
    """`declared` names are constants, however like a column's they are."""
    curves: list[Form] = []
    words = set(re.findall(r"[\w.]+", text))

    def expand(name: str, x: Expression) -> Expression:
        taken = {*columns, target, *(constant for each in curves for constant in each.names)}
        curves.append(curve_form(name, x, taken | (words - set(CURVES))))
        return curves[-1].expression

    def problem_with(name: str) -> str | None:
        if name in declared:
            return None
        if name == target and len(name) > 1:
            return f"{name} is the target; give only the right-hand side of the formula"
        if (column := _misspelt(name, columns, words)) is None:
            return None
        return (
            f"there is no column {name!r}. Did you mean {column!r}? If it is a constant, list it "
            "in `start` or `constants` (--start, --constant)."
        )

    expression = Parser(
        text, columns, {name: partial(expand, name) for name in CURVES}, problem_with
    ).parse()
    parts = addends(expression)
    if is_open := REST in symbols_in(expression):
        if parts.count((1.0, REST)) != list(walk(expression)).count(REST):
            raise SteadfitError(f"In the form {text!r}, ... must be added to the rest: a * x + ...")
        expression = joined([part for part in parts if part[1] != REST])
    return Form(
        text.strip(),
        expression,
        {name: hint for each in curves for name, hint in each.hints.items()},
        tuple(pair for each in curves for pair in each.order),
        is_open,
        curves[0].curve if curves and curves[0].expression == expression and not is_open else None,
    )


def joined(parts: list[tuple[float, Expression]]) -> Expression:
    """The sum of signed parts."""
    total = None
    for sign, part in parts:
        total = plus(total, sign, part)
    return Constant(0.0) if total is None else total


def _misspelt(name: str, columns: Collection[str], words: Collection[str]) -> str | None:
    """A constant may be named after a column that the form also uses: T beside t, or dose50."""
    folded = {
        column.casefold(): column
        for column in columns
        if not (column in words and (len(name) < _LEAST_LETTERS or name.startswith(column)))
    }
    if len(name) < _LEAST_LETTERS:
        return folded.get(name.casefold())
    near = get_close_matches(name.casefold(), folded, n=1, cutoff=_LIKENESS)
    return folded[near[0]] if near else None
