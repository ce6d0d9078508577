"""Names for the constants of a formula that was searched, and numbers for those of a curve."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from steadfit._columns.numerals import text_of
from steadfit._errors import unused_name
from steadfit._expression.digits import is_absolute_zero, is_fitted, round_within, without_dust
from steadfit._expression.operators import evaluate, unfold
from steadfit._expression.rescaling import rescaled
from steadfit._expression.tree import (
    ONE,
    PI,
    Blank,
    Call,
    Constant,
    Expression,
    Feature,
    Level,
    Numeric,
    Season,
    Symbol,
    addends,
    call,
    constants,
    features_in,
    plus,
    rewrite,
    symbols_in,
    walk,
)
from steadfit._model.equation import Equation, Term
from steadfit._model.family import FAMILIES

# A form refuses a name that looks like a misspelt column. So a constant that is named after a
# column takes a prefix that is over half as long, and is cut off before the longest falls short.
_PREFIXES, _LONGEST_STEM = ("b_", "coef_", "coefficient_"), 35


def with_named_constants(equation: Equation, reserved: Collection[str] = ()) -> Expression:
    """The prediction as it is printed, with a symbol for each constant that was fitted.

    Knots, centres, steps and simple values such as the 2 of a square are part of the shape.
    """
    taken = {*reserved, equation.target, *(column.name for column in equation.columns)}

    def symbol(stem: str, value: float) -> Symbol:
        taken.add(name := unused_name(stem, taken))
        return Symbol(name, without_dust(value))

    longest = max((len(column.name) for column in equation.columns), default=0)
    prefix = next((each for each in _PREFIXES if 2 * len(each) > longest), _PREFIXES[-1])
    is_product = _is_product(equation)
    total: Expression | None = None
    if is_product:
        total = symbol("factor", math.exp(equation.intercept))
    elif is_absolute_zero(equation.intercept) and equation.terms:
        total = Constant(equation.intercept)
    elif equation.intercept or not equation.terms:
        total = symbol("intercept", equation.intercept)
    for term in equation.terms:
        stem = _stem(prefix, term.expression)
        shape = _with_inner(term.expression, partial(symbol, "constant"))
        part: Expression
        if not is_product and _holds_its_coefficient(term):
            part = shape if term.coefficient > 0 else call("neg", shape)
        elif not is_product:
            part = _times(symbol(stem, term.coefficient), shape)
        elif term.is_condition:
            part = call("pow", symbol(stem, math.exp(term.coefficient)), shape)
        elif isinstance(shape, Call) and shape.operator == "log":
            part = call("pow", shape.arguments[0], symbol(stem, term.coefficient))
        else:
            part = call("exp", _times(symbol(stem, term.coefficient), shape))
        total = part if total is None else call("mul" if is_product else "add", total, part)
    assert total is not None
    return total


def with_named_values(equation: Equation, values: Iterator[float]) -> Equation:
    """The equation with new values for the symbols of `with_named_constants`, in their order."""
    is_product, intercept, terms = _is_product(equation), 0.0, []
    if is_product:
        intercept = math.log(next(values))
    elif is_absolute_zero(equation.intercept) and equation.terms:
        intercept = equation.intercept
    elif equation.intercept or not equation.terms:
        intercept = next(values)
    for term in equation.terms:
        if not is_product and _holds_its_coefficient(term):
            value = term.coefficient
        else:
            value = math.log(next(values)) if is_product and term.is_condition else next(values)
        terms.append(Term(value, _with_inner(term.expression, lambda _: Constant(next(values)))))
    return replace(equation, intercept=intercept, terms=tuple(terms))


def _holds_its_coefficient(term: Term) -> bool:
    """Whether no coefficient is printed, and one could not be told from the term's own constants,
    as in x × (2.1 + 3.4 × z)."""
    if abs(term.coefficient) != 1 or rescaled(term.expression, 2.0) is None:
        return False
    return _with_inner(term.expression, lambda _: ONE) != term.expression


def _is_product(equation: Equation) -> bool:
    """Whether the equation is printed as a product: on the log scale, unless it is for counts."""
    return equation.scale == "log" and not FAMILIES[equation.family].is_discrete


def _with_inner(node: Expression, change: Callable[[float], Expression]) -> Expression:
    """A term with each of its fitted constants changed, from left to right."""
    match node:
        case Constant(value) if is_fitted(value):
            return change(value)
        case Call("cos", _) if PI in walk(node):  # the wave of a season
            return node
        case Call("tanh", (Call("div", (Call("add" | "sub"), Constant())),)):  # a step
            return node
        case Call("max" | "min", _) | Call("add" | "sub", (Numeric(), Constant())):
            return node
        case Call(operator, arguments):
            return Call(operator, tuple(_with_inner(each, change) for each in arguments))
    return node


def has_searched_names(form: Expression) -> bool:
    """Whether some constant is named after a column as `with_named_constants` names them, which
    shows that the form came from a searched formula."""
    stems = tuple(_stem(prefix, each) for prefix in _PREFIXES for each in features_in(form))
    return any(symbol.name.startswith(stems) for symbol in symbols_in(form))


def _stem(prefix: str, term: Expression) -> str:
    seasons = [f"{n.cycle.unit}_{n.part}" for n in walk(term) if isinstance(n, Season)]
    words = seasons or map(_word, dict.fromkeys(features_in(term)))
    return re.sub(r"[\W_²³]+", "_", "_".join([prefix, *words]))[:_LONGEST_STEM].rstrip("_")


def _word(feature: Feature) -> str:
    if isinstance(feature, Level):
        return f"{feature.column}_{text_of(feature.label)}"
    return f"{feature.column}_blank" if isinstance(feature, Blank) else feature.column


def _times(factor: Symbol, node: Expression) -> Expression:
    match node:
        case Call("mul" | "div" as operator, (left, right)):
            return call(operator, _times(factor, left), right)
    return factor if node == ONE else call("mul", factor, node)


def in_numbers(expression: Expression) -> tuple[float, list[Term]]:
    """The intercept and terms of a fitted curve, with its symbols replaced by their values."""
    intercept, terms = 0.0, []
    for sign, part in addends(rewrite(expression, lambda node: _folded(unfold(node)))):
        coefficient, rest = _leading_factor(part)
        if rest == ONE:
            intercept += sign * coefficient
        elif coefficient:
            terms.append(Term(sign * coefficient, rest))
    return intercept, terms


def _leading_factor(node: Expression) -> tuple[float, Expression]:
    match node:
        case Constant(value) if node != PI:
            return value, ONE
        case Call("mul" | "div" as operator, (left, right)):
            factor, rest = _leading_factor(left)
            is_bare = (operator, rest) == ("mul", ONE)
            return factor, right if is_bare else call(operator, rest, right)
    return 1.0, node


def _folded(node: Expression) -> Expression:
    """The node tidied: with sums of numbers worked out, and with no `+ −`, `1 ×` or `/ 1`."""
    match node:
        case Call("add" | "sub" | "neg", arguments) if all(
            isinstance(a, Constant) for a in arguments
        ):
            size = max(map(abs, constants(node)))
            return Constant(round_within(float(evaluate(node, {})), 1e-13 * size))
        case Call("add" | "sub" as operator, (left, right)):
            factor, rest = _leading_factor(right)
            return plus(left, factor if operator == "add" else -factor, rest) if factor else left
        case Call("mul", (left, right)) if left == ONE:
            return right
        case Call("div" | "pow", (left, right)) if right == ONE:
            return left
    return node
