"""A term as a product of factors: which are readable, what they cost, and how they are written."""

from typing import TypeAlias, get_args

from steadfit._expression.tree import Expression, Numeric, call, product
from steadfit._model.family import Scale
from steadfit._search.student.factors import CURVED, HINGES, Factor, Shape

Product: TypeAlias = tuple[Factor, ...]

MOST_FACTORS = 3
ALONE: tuple[Shape, ...] = ("square", "either")  # shapes that would read badly in a product
# A term's cost counts what there is to choose in it: one for each constant inside it and for each
# factor after the first, and this much for a function without a constant, such as a logarithm.
_FUNCTION_COST = 0.3
# Where two shapes fit alike, this decides for the plainer.
_TIE_COST = 0.1
_COSTS: dict[Shape, float] = dict.fromkeys(get_args(Shape), _FUNCTION_COST)
_COSTS |= dict.fromkeys([*CURVED, *HINGES], 1.0)
_COSTS |= {"plain": 0.0, "binary": 0.0, "centred": _TIE_COST, "below": 1 + _TIE_COST}


def cost(term: Product) -> float:
    """How much there is to choose in a term beyond one plain column, in about so many constants."""
    inside = sum(_COSTS[factor.shape] * max(1, len(factor.others)) for factor in term)
    return inside + max(0, len(term) - 1)


def kinks(term: Product) -> int:
    return sum(factor.shape in HINGES for factor in term)


def columns(terms: list[Product]) -> set[str]:
    return {factor.feature.column for term in terms for factor in term}


def is_readable(term: Product, scale: Scale) -> bool:
    """Whether a term has one factor for each column, and only simple ones if it is a product."""
    if len(term) == 1:
        return True
    numeric = [factor.shape for factor in term if isinstance(factor.feature, Numeric)]
    if scale == "log" and "log" in numeric and len(numeric) > 1:  # it would not print as a power
        return False
    *others, last = term
    if any(f.shape in ALONE for f in term):
        return False
    return all(factor.feature.column != last.feature.column for factor in others)


def exclusion_key(term: Product) -> object:
    """A key shared by terms that may not stand together, since they would offset one another:
    x, √x, log x and 1/x; or two kinks that face one way."""
    if len(term) > 1 or term[0].shape in {"difference", "either"}:
        return term
    return term[0].feature, term[0].shape in HINGES, term[0].shape in {"above", "square"}


def expression(term: Product) -> Expression:
    """The factors multiplied in their usual order, with any inverses under one line."""
    order = get_args(Shape)
    ordered = sorted(term, key=lambda f: (order.index(f.shape), f.feature.column))
    below: list[Expression] = [f.feature for f in ordered if f.shape == "inverse"]
    above = product([f.expression for f in ordered if f.shape != "inverse"])
    return call("div", above, product(below)) if below else above
