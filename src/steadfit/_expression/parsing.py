"""A form's text to an expression. It is read token by token, and never run."""

import math
import re
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._expression import hints
from steadfit._expression.operators import COMPARISONS, CORE
from steadfit._expression.seasons import HOURS, MONTHS, WEEKDAYS
from steadfit._expression.tree import (
    ONE,
    PI,
    Blank,
    Call,
    Constant,
    Cycle,
    Expression,
    Label,
    Level,
    Numeric,
    Season,
    Symbol,
    call,
    features_in,
    product,
    symbols_in,
    walk,
)

FUNCTIONS = (
    *("exp", "log", "log10", "log2", "sqrt", "abs", "floor", "min", "max", "ifelse"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("erf", "erfc", "normal_cdf", "gamma"),
)
_CALENDAR = {cycle.unit: cycle for cycle in (MONTHS, WEEKDAYS, HOURS)}
_ALWAYS_FINITE = {"add", "sub", "mul", "neg", "abs", "min", "max"}
_SEASONS = (*_CALENDAR, "part")
# Stands where a form has `...`, for the terms that are searched.
REST = Symbol("...")
# Far beyond any form that people write, and far within what every recursive printer can take.
_MOST_CHARACTERS, _MOST_NESTING = 4000, 80

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d²³][^\W²³]*(?:\.[^\W²³]+)*)|`(?P<quoted>(?:[^`]|``)+)`"
    r"""|(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*')|(?P<sign>\.\.\.|\.[*/^]|\*\*|[=<>]=|<>|\S))"""
)
_SAME_SIGNS = {"**": "^", "×": "*", "·": "*", "−": "-", "–": "-", "÷": "/"}
_SAME_SIGNS |= {"≤": "<=", "≥": ">=", ".*": "*", "./": "/", ".^": "^"}
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_COMPARISONS = {sign: operator for operator, sign in COMPARISONS.items()}


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


class Parser:
    """Parses the text of a form into an expression.

    `macros` are further functions of a column. `check_constant` says what is wrong with a name that
    is no column's, if anything. `declared` names are known to be meant as constants.
    """

    def __init__(
        self,
        text: str,
        columns: Collection[str],
        macros: Mapping[str, Callable[..., Expression]],
        check_constant: Callable[[str], str | None] = lambda _: None,
        declared: Collection[str] = (),
    ) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise SteadfitError(
                f"The form has {len(text):,} characters, and the limit is {_MOST_CHARACTERS:,}."
            )
        self._text, self._columns, self._macros = text, columns, macros
        self._check_constant, self._declared, self._depth = check_constant, declared, 0
        self._tokens = deque[_Token]()
        for found in _TOKEN.finditer(text.rstrip()):
            kind = str(found.lastgroup)
            spelling = _SAME_SIGNS.get(found[kind], found[kind]) if kind == "sign" else found[kind]
            self._tokens.append(_Token(kind, spelling, found.start(kind)))
        self._tokens.append(_Token("end", "", len(text.rstrip())))

    def parse(self) -> Expression:
        expression = self._comparison()
        if (token := self._tokens[0]).kind != "end":
            raise self._unexpected(
                f"{token.text!r} cannot stand here"
                if token.kind == "sign"
                else "an operator such as * is missing"
            )
        if _height(expression) > _MOST_NESTING:
            raise self._error(token, f"it is nested more than {_MOST_NESTING} deep")
        return expression

    def _error(self, token: _Token, problem: str) -> SteadfitError:
        start = max(0, token.place - 50)
        shown = "".join(c if c.isprintable() else " " for c in self._text[start : token.place + 25])
        pointer = " " * (token.place - start) + "^"
        stop = "" if problem.endswith((".", "?")) else "."
        return SteadfitError(
            f"In the form, at character {token.place + 1}: {problem}{stop}\n  {shown}\n  {pointer}"
        )

    def _unexpected(self, problem: str) -> SteadfitError:
        """The refusal of the next token. Advice on another language's sign replaces `problem`."""
        token = self._tokens[0]
        advice = hints.SIGNS.get(token.text) if token.kind == "sign" else None
        return self._error(token, advice or problem)

    def _take(self, *signs: str) -> str | None:
        token = self._tokens[0]
        return self._tokens.popleft().text if token.kind == "sign" and token.text in signs else None

    def _expect(self, sign: str) -> None:
        if not self._take(sign):
            raise self._unexpected(f"{sign!r} is missing")

    def _chain(self, operand: Callable[[], Expression], *signs: str) -> Expression:
        left, length = operand(), 0
        while sign := self._take(*signs):
            if (length := length + 1) > _MOST_NESTING:
                raise self._error(
                    self._tokens[0], f"it has more than {_MOST_NESTING} parts in a row"
                )
            left = call(_OPERATORS[sign], left, operand())
        return left

    def _comparison(self) -> Expression:
        left = self._sum()
        sign = self._take(*_COMPARISONS)
        return call(_COMPARISONS[sign], left, self._sum()) if sign else left

    def _sum(self) -> Expression:
        return self._chain(self._product, "+", "-")

    def _product(self) -> Expression:
        return _as_branch(self._chain(self._signed, "*", "/"))

    def _signed(self) -> Expression:
        self._depth += 1
        if self._depth > _MOST_NESTING // 2:
            raise self._error(self._tokens[0], f"it is nested more than {_MOST_NESTING // 2} deep")
        if sign := self._take("-", "+"):
            node = self._signed()
            if sign == "-":
                node = (
                    Constant(-node.value)
                    if isinstance(node, Constant) and node != PI
                    else call("neg", node)
                )
        else:
            first, node = self._tokens[0], self._atom()
            if power := self._take("^", "²", "³"):
                node = call("pow", node, self._signed() if power == "^" else "  ²³".index(power))
                self._check_power(first, node)
        self._depth -= 1
        return node

    def _check_power(self, token: _Token, power: Call) -> None:
        match power.arguments:
            case Symbol("e" | "exp" as name), exponent if name not in self._declared:
                if any(features_in(exponent)):
                    problem = f"write exp(…) for {name}^(…), since {name} would be fitted"
                    raise self._error(token, problem)

    def _atom(self) -> Expression:
        if self._take("("):
            node = self._comparison()
            self._expect(")")
            return node
        if self._take("..."):
            return REST
        token = self._tokens[0]
        if token.kind not in {"number", "name", "quoted"}:
            raise self._unexpected("a number, a name or a bracket is missing")
        self._tokens.popleft()
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                raise self._error(token, "the number is too large")
            return Constant(float(token.text))
        if token.kind == "name" and self._take("("):
            return self._function(token)
        if token.kind == "name" and "." in token.text and token.text not in self._columns:
            raise self._error(token, str(unknown("column", token.text, self._columns)))
        return self._name(token)

    def _name(self, token: _Token) -> Expression:
        name = token.text.replace("``", "`")
        if name in self._columns:
            return Level(name, self._label()) if self._take("==") else Numeric(name)
        if token.kind == "quoted" or self._tokens[0].text == "==":
            raise self._error(token, str(unknown("column", name, self._columns)))
        if name in FUNCTIONS and self._tokens[0].kind in {"name", "number", "quoted"}:
            raise self._error(token, f"{name} is a function, and needs brackets")
        if name != "pi" and (problem := self._check_constant(name)):
            raise self._error(token, problem)
        return PI if name == "pi" else Symbol(name)

    def _label(self) -> Label:
        sign, token = -1 if self._take("-") else 1, self._tokens[0]
        label: Label
        if token.kind == "text":
            label = token.text[1:-1].replace(2 * token.text[0], token.text[0])
        elif token.kind == "number":
            label = sign * float(token.text)
        elif token.text.lower() in {"true", "false"}:
            label = token.text.lower() == "true"
        else:
            raise self._error(token, 'a level is written in quotation marks, like "coast"')
        self._tokens.popleft()
        return label

    def _function(self, token: _Token) -> Expression:
        name = "log" if token.text == "ln" else token.text
        known = [*FUNCTIONS, "ln", "blank", *_SEASONS, *self._macros]
        if name not in known:
            advice = hints.for_function(name, self._text[token.place + len(name) :], known)
            raise self._error(token, advice or str(unknown("function", name, known)))
        arguments = [self._comparison()]
        while self._take(","):
            arguments.append(self._comparison())
        self._expect(")")
        arity = CORE[name].arity if name in FUNCTIONS else 4 if name == "part" else 1
        if len(arguments) != arity and name != "quadratic":  # which takes any number
            takes = counted(arity, "argument")
            raise self._error(token, f"{name} takes {takes}{hints.for_arguments(name)}")
        if name in _SEASONS:
            return self._season(token, *arguments)
        if name == "blank":
            if not isinstance(arguments[0], Numeric):
                raise self._error(token, "blank takes a column")
            return Blank(arguments[0].column)
        if name not in self._macros:
            return call(name, *arguments)
        if not all(any(features_in(each)) and not symbols_in(each) for each in arguments):
            raise self._error(token, f"{name} takes a column: {listed(self._columns)}")
        return self._macros[name](*arguments)

    def _season(self, token: _Token, time: Expression, *numbers: Expression) -> Season:
        if not isinstance(time, Numeric):
            raise self._error(token, f"{token.text} takes a column")
        match numbers:
            case ():
                cycle = next(each for unit, each in _CALENDAR.items() if unit == token.text)
            case (Constant(period), Constant(parts), Constant(origin)) if (
                period > 0 and parts >= 2 and parts.is_integer()
            ):
                cycle = Cycle("part", period, int(parts), origin)
            case _:
                raise self._error(
                    token, "part takes a column, a period, a count of parts and an origin"
                )
        first = 0 if cycle == HOURS else 1
        last = first + cycle.parts - 1
        part = self._label() if self._take("==") and self._tokens[0].kind == "number" else None
        if not (isinstance(part, float) and part.is_integer() and first <= part <= last):
            raise self._error(
                token, f"{token.text}(…) needs == and a whole number from {first} to {last}"
            )
        return Season(time.column, cycle, int(part))


def _as_branch(node: Expression) -> Expression:
    """`(x > a) * sqrt(x - a)` as an `ifelse`, since 0 times an undefined value is not 0."""

    def without_tests(part: Expression) -> Expression:
        match part:
            case Call(operator, _) if operator in COMPARISONS:
                tests.append(part)
                return ONE
            case Call("neg", (inner,)):
                return call("neg", without_tests(inner))
            case Call("div", (top, bottom)):
                return call("div", without_tests(top), bottom)
            case Call("mul", arguments):
                return product([each for each in map(without_tests, arguments) if each != ONE])
        return part

    tests: list[Expression] = []
    rest = without_tests(node)
    may_be_undefined = any(
        isinstance(each, Call) and each.operator not in _ALWAYS_FINITE for each in walk(rest)
    )
    return call("ifelse", product(tests), rest, 0) if tests and may_be_undefined else node


def _height(node: Expression) -> int:
    return 1 + max(map(_height, node.arguments)) if isinstance(node, Call) else 0
