"""`levels` and `quadratic`: a form's shorthands for sums with a constant in each term.

Each new constant's name avoids those in `taken`, and is added to them.
"""

import itertools
import re
from collections.abc import Sequence
from functools import reduce

import pandas as pd

from steadfit._columns.columns import training_cells
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, unused_name
from steadfit._expression.tree import Expression, Level, Numeric, Symbol, call, features_in

# A form is nested once for each term, and a model file allows a depth of 100.
_MOST_TERMS = 70


def level_effects(table: pd.DataFrame | None, taken: set[str], column: Expression) -> Expression:
    """A sum with a constant for each level of a column but the first: its offset from that one."""
    if not isinstance(column, Numeric):
        raise SteadfitError("In a form, levels takes a column's name, as in levels(site).")
    name = column.column
    if table is None:
        return Level(name, "")
    _, *others = sorted(set(training_cells(table[[name]], [name])[name]) - {None}) or [None]
    if not others:
        raise SteadfitError(f"levels({name}) needs two levels or more, and the table has fewer.")
    terms = [
        call("mul", _constant([name, text_of(label)], taken), Level(name, label))
        for label in others
    ]
    return _sum(f"levels({name})", terms)


def quadratic(taken: set[str], *columns: Expression) -> Expression:
    """The full second-degree polynomial in the columns, with a new constant in each term."""

    def term(*factors: Expression) -> Expression:
        words = [feature.column for each in factors for feature in features_in(each)]
        constant: Expression = _constant(["b", *words], taken)
        if len(set(factors)) < len(factors):
            return call("mul", constant, call("pow", factors[0], 2))
        return reduce(lambda left, right: call("mul", left, right), factors, constant)

    terms = [
        _constant(["intercept"], taken),
        *(term(x) for x in columns),
        *(term(x, x) for x in columns),
        *(term(*pair) for pair in itertools.combinations(columns, 2)),
    ]
    return _sum("quadratic", terms)


def _constant(words: list[str], taken: set[str]) -> Symbol:
    stem = re.sub(r"[\W²³]+", "_", "_".join(words))
    stem = f"b_{stem}" if stem[0].isdigit() else stem
    taken.add(name := unused_name(stem, taken))
    return Symbol(name)


def _sum(shorthand: str, terms: Sequence[Expression]) -> Expression:
    if len(terms) > _MOST_TERMS:
        raise SteadfitError(
            f"{shorthand} would have {len(terms):,} constants, and the limit is {_MOST_TERMS}."
        )
    return reduce(lambda total, term: call("add", total, term), terms)
