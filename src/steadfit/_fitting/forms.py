"""A form: an expression with named constants, and what is known of them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

import pandas as pd

from steadfit._errors import SteadfitError, listed, refusal, unused_name
from steadfit._export.form_text import form_text
from steadfit._expression.parsing import REST, Parser
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Numeric,
    Symbol,
    addends,
    features_in,
    plus,
    substituted,
    symbols_in,
    walk,
)
from steadfit._fitting.curves import CURVES, curve_expression, refuse_other_names
from steadfit._fitting.linear_forms import level_effects, quadratic
from steadfit._model.clipping import Bounds
from steadfit._model.estimates import RandomConstant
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

    @property
    def lacks_a_column(self) -> bool:
        """Whether it has several constants and no column, so that one was meant as a column."""
        return len(self.names) > 1 and not any(features_in(self.expression))


@dataclass(frozen=True)
class FormOptions:
    bounds: Mapping[str, Bounds] = field(default_factory=dict)  # equal ends fix a constant
    start: Mapping[str, float] = field(default_factory=dict)
    by: str | None = None
    shared: Collection[str] | None = ()  # None lets the BIC choose
    variance: str = "auto"  # how the noise varies, as the estimators take it
    random: tuple[RandomConstant, ...] | None = ()  # None lets the BIC choose
    deadline: Deadline = field(default_factory=Deadline)


def curve_form(name: str, x: Expression, taken: Collection[str] = ()) -> Form:
    """The named curve along `x`, as a form. A constant whose name is `taken` gets a number."""
    curve, names = CURVES[name], {"0": "0"}
    for symbol in symbols_in(curve_expression(name)):
        names[symbol.name] = unused_name(symbol.name, taken)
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
    text: str,
    columns: Collection[str],
    target: str,
    declared: Collection[str] = (),
    table: pd.DataFrame | None = None,
) -> Form:
    """Parse a typed form, expanding its named curves and shorthands.

    `declared` names are constants, however like a column's they are. Without the `table`, the
    result only shows which columns the form names, and as what.
    """
    refuse_other_names(text, {*columns, *declared})
    curves: list[Form] = []
    words = set(re.findall(r"[\w.]+", text))
    taken = {*columns, target, *(words - set(CURVES))}

    def expand(name: str, x: Expression) -> Expression:
        curves.append(curve_form(name, x, taken))
        taken.update(curves[-1].names)
        if table is not None:
            _refuse_log_doses(curves[-1], x, table)
        return curves[-1].expression

    def problem_with(name: str) -> str | None:
        if name == target:
            return (
                f"{name} is the target, so the form cannot use it. Give only the right-hand side "
                f"of a formula that is solved for {name}"
            )
        if name in declared or (column := _misspelt(name, columns, words)) is None:
            return None
        return (
            f"there is no column {name!r}. Did you mean {column!r}? If it is a constant, give it "
            "a starting or a fixed value."
        )

    macros = {name: partial(expand, name) for name in CURVES}
    macros["levels"] = partial(level_effects, table, taken)
    macros["quadratic"] = partial(quadratic, taken)
    expression = Parser(text, columns, macros, problem_with, declared).parse()
    parts = addends(expression)
    if is_open := REST in symbols_in(expression):
        if parts.count((1.0, REST)) != list(walk(expression)).count(REST):
            raise SteadfitError(f"In the form {text!r}, ... must be added to the rest: a * x + ...")
        expression = joined([part for part in parts if part[1] != REST])
    form = Form(
        text.strip(),
        expression,
        {name: hint for each in curves for name, hint in each.hints.items()},
        tuple(pair for each in curves for pair in each.order),
        is_open,
        curves[0].curve if curves and curves[0].expression == expression and not is_open else None,
    )
    if table is not None and form.lacks_a_column:
        raise _no_column(form, table)
    return form


def _no_column(form: Form, table: pd.DataFrame) -> SteadfitError:
    """The refusal of a form that names no column. It suggests the most varied numeric one."""
    counts = table.select_dtypes("number").nunique()
    guess = f" Did you mean {counts.idxmax()!r}?" if len(counts) else ""
    return refusal(
        f"The form {form.text} names no column, so {listed(form.names)} would all be constants."
        f"{guess} The table has {listed(map(repr, table.columns))}.",
        kind="no column",
    )


def _refuse_log_doses(curve: Form, x: Expression, table: pd.DataFrame) -> None:
    """Refuse a dose-response curve of a column with negative values, which may be log doses."""
    has_power = any(isinstance(n, Call) and n.operator == "pow" for n in walk(curve.expression))
    if isinstance(x, Numeric) and has_power and Hint("dose", x) in curve.hints.values():
        doses = pd.to_numeric(table[x.column], errors="coerce")
        if doses[doses < 0].nunique() > 1:  # a single one may be a slip, or a code for "missing"
            raise refusal(
                f"{curve.curve} takes doses, but {x.column!r} has negative values. If they are "
                f"logarithms of doses, write {curve.curve}(10^{form_text(x)}).",
                kind="log doses",
                column=x.column,
            )


def joined(parts: list[tuple[float, Expression]]) -> Expression:
    """The sum of the expressions, each times its sign."""
    total = None
    for sign, part in parts:
        total = plus(total, sign, part)
    return Constant(0.0) if total is None else total


def _misspelt(name: str, columns: Collection[str], words: Collection[str]) -> str | None:
    """The column of which `name` looks like a misspelling, if there is one.

    A column that the form also uses (`words`) may lend its name: T beside t, or dose50.
    """
    folded = {
        column.casefold(): column
        for column in columns
        if not (column in words and (len(name) < _LEAST_LETTERS or name.startswith(column)))
    }
    if len(name) < _LEAST_LETTERS:
        return folded.get(name.casefold())
    near = get_close_matches(name.casefold(), folded, n=1, cutoff=_LIKENESS)
    return folded[near[0]] if near else None
