"""An equation for people to read."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, TypeGuard

from steadfit._columns.columns import NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._export.aligning import aligned
from steadfit._export.notation import (
    Binding,
    Notation,
    Piece,
    Spelling,
    arithmetic,
    comparisons,
    elementary,
    functions,
    ifelse,
)
from steadfit._export.time_words import (
    LEAP_RULE,
    cycle_words,
    cycles_in,
    exact_date,
    season_words,
)
from steadfit._expression.digits import number, without_dust
from steadfit._expression.operators import GUARDED
from steadfit._expression.tree import (
    ONE,
    PI,
    Blank,
    Call,
    Constant,
    Expression,
    Feature,
    Label,
    Labels,
    Level,
    Numeric,
    Season,
    Standardised,
    Symbol,
    alternatives,
    call,
    factors,
    plus,
    product,
    spelled_out,
    times,
    walk,
)
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation, Limit, Term
from steadfit._model.family import FAMILIES
from steadfit._model.limits import stated_limits

# A formula of up to this many characters, with no condition in it, stands on one line.
_ONE_LINE = 64
# Likewise the clauses below it.
_ONE_LINE_OF_CLAUSES = 100

_CHANCE_RULE = "a class's chance is exp of its log odds, over the total of those for all classes"

_POWERS = {2.0: "²", 3.0: "³"}


def printable(text: str) -> str:
    """The text with line breaks and terminal codes escaped, so that they are shown, not obeyed."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _is_call(node: Expression, *operators: str) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.operator in operators


def _label(label: Label) -> str:
    return f'"{printable(label)}"' if isinstance(label, str) else text_of(label).lower()


class Text(Notation):
    """An equation as plain text. The other notations for people share its layout."""

    spellings: ClassVar = {
        **arithmetic(minus="−", times="×"),
        **elementary("{name}({0})"),
        **functions(max="max({0}, {1})", min="min({0}, {1})", sign="sign({0})"),
        **functions(**{f: f"{f}({{0}})" for f in ("gamma", "erf", "erfc", "normal_cdf")}),
        **comparisons(),
        **ifelse(),
        **functions(aq="aq({0}, {1})", soft_log="soft_log({0})", sqrt_abs="sqrt_abs({0})"),
        "sqrt": Spelling("√{0}", Binding.POWER, (Binding.ATOM,)),
        "pow": Spelling("{0}^{1}", Binding.POWER, (Binding.ATOM, Binding.SUM)),
    }
    minus: ClassVar[str] = "−"
    times: ClassVar[str] = "×"
    pi: ClassVar[str] = "pi"
    comma: ClassVar[str] = ", "

    def __init__(self, equation: Equation) -> None:
        self.equation = equation
        self._nodes = equation.nodes
        self._numeric = {c.name: c for c in equation.columns if isinstance(c, NumericColumn)}
        self._periods = [each for each in cycles_in(equation) if each[1].unit == "part"]
        self._aliases: dict[Standardised, str] = {}
        taken = set(equation.columns_by_name)
        for node in dict.fromkeys(self._nodes):
            if isinstance(node, Standardised):
                alias = _alias(node.feature)
                while alias in taken:
                    alias += "_"
                taken.add(alias)
                self._aliases[node] = alias

    def name(self, name: str) -> str:
        plain = re.fullmatch(r"[^\W\d][\w.]*", name) and not re.search("[²³]", name)
        return name if plain else f"`{printable(name)}`"

    def words(self, words: str) -> str:
        return words

    def in_unit(self, name: str, unit: str) -> str:
        return f"{name} in {unit}"

    def constant(self, value: float) -> str:
        return number(value)

    def _date(self, subject: Expression, value: float) -> str | None:
        """The value as a date, if the subject is a column of dates and that loses nothing."""
        column = self._numeric.get(subject.column) if isinstance(subject, Numeric) else None
        return exact_date(value) if column is not None and column.is_date else None

    def _value(self, subject: Expression, value: float) -> str:
        date = self._date(subject, value)
        return self.words(date) if date else self.constant(value)

    def _elapsed(self, node: Expression) -> str | None:
        """The time from a date to a column of dates, or back."""
        match node:
            case Call("sub", (column, Constant(value))) if date := self._date(column, value):
                return self.write(column) + self.words(f" in years since {date}")
            case Call("sub", (Constant(value), column)) if date := self._date(column, value):
                return self.write(column) + self.words(f" in years before {date}")
        return None

    def piece(self, node: Expression) -> Piece:
        if elapsed := self._elapsed(node):
            return Piece(elapsed, Binding.SUM)
        match node:
            case Call("pow", (base, Constant(exponent))) if exponent in _POWERS:
                return self.small_power(base, exponent)
            case Call("pow", (_, Call()) as arguments):
                return self.spell(
                    self.spellings["pow"]._replace(needs=(Binding.ATOM,) * 2), arguments
                )
        if node == PI and "pi" not in self.equation.columns_by_name:
            return Piece(self.pi)
        return super().piece(node)

    def symbol(self, node: Symbol) -> Piece:
        return Piece(self.name(node.name))

    def small_power(self, base: Expression, exponent: float) -> Piece:
        return Piece(self.write(base, Binding.ATOM) + _POWERS[exponent], Binding.POWER)

    def leaf(self, node: Feature | Standardised) -> Piece:
        if isinstance(node, Standardised):
            return Piece(self.name(self._aliases[node]))
        if isinstance(node, Numeric):
            return Piece(self.name(node.column))
        assert not isinstance(node, Labels)
        return Piece(f"[{self.condition(node)}]")

    def season(self, node: Season) -> Piece:
        return Piece(f"[{self.condition(node)}]")

    def condition(self, node: Level | Blank | Season, *others: Level | Blank | Season) -> str:
        if isinstance(node, Season):
            alike = [(name, cycle.parts) for name, cycle in self._periods]
            has_twin = alike.count((node.column, node.cycle.parts)) > 1
            words = season_words(node, self._numeric[node.column], with_period=has_twin)
            return self.name(node.column) + self.words(f" {words}")
        states = (
            _label(each.label) if isinstance(each, Level) else "blank" for each in (node, *others)
        )
        return self.name(node.column) + self.words(f" is {' or '.join(states)}")

    @property
    def _is_product(self) -> bool:
        """Whether it is printed as a product: on the log scale, unless it is a form."""
        return self.equation.scale == "log" and not any(isinstance(n, Symbol) for n in self._nodes)

    @property
    def shows_logarithm(self) -> bool:
        """Whether a natural logarithm is printed. A product shows such a term as a power."""
        parts = [self._split(term.expression)[0] for term in self.equation.terms]
        if self._is_product:
            parts = [x.arguments[0] if _is_call(x, "log") else x for x in parts]
        elif self.equation.scale != "linear":
            return True
        return any(_is_call(node, "log", "soft_log") for part in parts for node in walk(part))

    def left_side(self) -> str:
        equation, target = self.equation, self.title(self.equation.target)
        if isinstance(equation, ClassEquation):
            target += self.words(f", against {_label(equation.classes[equation.reference])}")
        if equation.exposure is not None:
            target += self.words(" / ") + self.title(equation.exposure)
        if equation.scale == "linear" and FAMILIES[equation.family].scale == "logit":
            return self.words("chance of ") + target
        if equation.scale == "linear" or self._is_product:
            return target
        return self.words("log odds of " if equation.scale == "logit" else "log of ") + target

    def title(self, name: str) -> str:
        """A name on the left, where it needs no backticks."""
        return printable(name)

    def lines(self) -> list[tuple[str, str]]:
        """The right-hand side: each part, after the sign that joins it to those before."""
        equation = self.equation
        if self._is_product:
            lead = self.constant(without_dust(math.exp(equation.intercept)))
            return [("", lead), *((self.times, self._factor(term)) for term in equation.terms)]
        lines = []
        if equation.intercept or not equation.terms:
            lines.append(("", self.constant(equation.intercept)))
        for term in equation.terms:
            sign = "" if not lines else "+" if term.coefficient >= 0 else self.minus
            coefficient = abs(term.coefficient) if sign else term.coefficient
            amount, conditions = self._split(term.expression)
            needs = Binding.PRODUCT if sign or conditions else Binding.SUM
            lines.append((sign, self.write(plus(None, coefficient, amount), needs) + conditions))
        return lines

    def table(self) -> list[list[str]]:
        """For three or more classes: their names, the intercepts, and then a row for each term."""
        equation = self.equation
        assert isinstance(equation, ClassEquation)
        names = [self.words("constant"), *map(self.term, equation.terms)]
        rows = zip(names, *equation.coefficients, strict=True)
        header = [self.words("term"), *(self.title(text_of(x)) for x in equation.classes)]
        return [header, *([name, *map(self.constant, numbers)] for name, *numbers in rows)]

    def _factor(self, term: Term) -> str:
        amount, conditions = self._split(term.expression)
        if term.is_condition:
            return self.constant(without_dust(math.exp(term.coefficient))) + conditions
        match amount:
            case Call("log", (base,)):
                power = base if term.coefficient == 1 else call("pow", base, term.coefficient)
                return self.write(power, Binding.POWER) + conditions
        return self.write(call("exp", times(term.coefficient, amount))) + conditions

    def _split(self, expression: Expression) -> tuple[Expression, str]:
        """A product's numeric factors, and its indicators as words."""
        parts = factors(expression)
        tests = [self.condition(*found) for found in map(alternatives, parts) if found]
        if not tests:
            return expression, ""
        amount = product([part for part in parts if not alternatives(part)])
        return amount, self.words(" if ") + self.words(" and ").join(tests)

    def term(self, term: Term) -> str:
        """A term as text, without its coefficient."""
        amount, conditions = self._split(term.expression)
        return conditions.removeprefix(" if ") if amount == ONE else self.write(amount) + conditions

    def definitions(self) -> list[tuple[str, str]]:
        """The named constants, the standardised columns and the guarded operators."""
        found = list(self._named_constants())
        found += [(self.write(node), self.write(spelled_out(node))) for node in self._aliases]
        used = {node.operator for node in self._nodes if isinstance(node, Call)}
        for name, operator in GUARDED.items():
            if name in used:
                arguments = (Numeric("a"), Numeric("b"))[: operator.arity]
                meaning = operator.definition(*arguments)
                found.append((self.write(Call(name, arguments)), self.write(meaning)))
        return found

    def _named_constants(self) -> Iterator[tuple[str, str]]:
        """A line for those that all rows share, one for each level, and one for any other."""
        lines: dict[str, list[tuple[Symbol, float]]] = defaultdict(list)
        symbols = dict.fromkeys(node for node in self._nodes if isinstance(node, Symbol))
        for symbol in sorted(symbols, key=lambda each: bool(each.by_level)):
            for level, value in symbol.by_level:
                lines[self.words(" if ") + self.condition(level)].append((symbol, value))
            where = self.words(" otherwise") if symbol.by_level else ""
            lines[where].append((symbol, symbol.values[0]))
        for where, ((first, value), *rest) in lines.items():
            others = "".join(
                f"{self.comma}{self.write(symbol)} = {self.constant(x)}" for symbol, x in rest
            )
            yield self.write(first), self.constant(value) + others + where

    def clauses(self) -> list[str]:
        """How time is counted, the range of the predictions, the limits, fills and units."""
        equation = self.equation
        found = [
            self.name(name) + self.words(f" {cycle_words(cycle, self._numeric[name])}")
            for name, cycle in self._periods
        ]
        if isinstance(equation, ClassEquation):
            found.append(self.words(_CHANCE_RULE))
        if any(map(self._elapsed, self._nodes)):
            found.append(self.words(LEAP_RULE))
        if equation.low is not None or equation.high is not None:
            is_link = equation.scale != "linear" and not self._is_product
            what = self.words(
                "the prediction is " * is_link if equation.exposure is None else "the rate is "
            )
            found.append(what + self.words("kept ") + self._range(equation.low, equation.high))
        if limits := stated_limits(equation):
            found.append(self._holds(limits))
        used = equation.features
        fills = [
            (self.name(n), self._value(Numeric(n), x))
            for n, x in equation.fills.items()
            if Numeric(n) in used
        ]
        phrases = [
            name + self.words(" as " if place else " counts as ") + fill
            for place, (name, fill) in enumerate(fills)
        ]
        if phrases:
            found.append(self.words("a blank ") + self.words(", ").join(phrases))
        for name, column in self._numeric.items():
            if column.missing_codes and not equation.is_bare:
                codes = self.words(" or ").join(map(self.constant, column.missing_codes))
                found.append(
                    codes + self.words(" in ") + self.name(name) + self.words(" is a blank")
                )
        if equation.units:
            pairs = (self.in_unit(*map(printable, pair)) for pair in equation.units)
            found.append(self.words("units: ") + self.words(", ").join(pairs))
        return found

    def _holds(self, limits: tuple[Limit, ...]) -> str:
        """Each range is said once, after all the subjects that share it."""
        by_range = defaultdict(list)
        for limit in limits:
            where = "" if limit.within is None else self.words(" in ") + self.write(limit.within)
            for words in self._ranges(limit):
                by_range[words + where].append(limit.subject)
        phrases: list[str] = []
        for bounds, group in by_range.items():
            subjects = list(dict.fromkeys(map(self.write, group)))
            verb = "" if phrases else " is held" if len(subjects) == 1 else " are held"
            leading = self.words(", ").join(subjects[:-1])
            joined = self.words(" and ").join(filter(None, [leading, subjects[-1]]))
            phrases.append(joined + self.words(verb + " ") + bounds)
        return self.words(", ").join(phrases)

    def _ranges(self, limit: Limit) -> Iterator[str]:
        if limit.whole:
            yield self.words("to the nearest whole number")
        if limit.gap:
            yield self.words("at least ") + self.constant(limit.gap) + self.words(" from zero")
        if limit.low is not None or limit.high is not None:
            yield self._range(limit.low, limit.high, of=limit.subject)

    def _range(self, low: float | None, high: float | None, of: Expression = ONE) -> str:
        if low is None or high is None:
            bound = self._value(of, low if low is not None else high or 0.0)
            return self.words("to at least " if high is None else "to at most ") + bound
        if low == -high and high > 0:
            return self.words("within ±") + self.constant(high)
        return (
            self.words("within ")
            + self._value(of, low)
            + self.words(" to ")
            + self._value(of, high)
        )


def _alias(feature: Feature) -> str:
    if isinstance(feature, Numeric):
        return f"z_{feature.column}"
    state = text_of(feature.label) if isinstance(feature, Level) else "blank"
    return f"z_{feature.column}_{state}"


def term_names(equation: Equation) -> list[str]:
    """The names of the columns that `transform` gives."""
    return list(map(Text(equation).term, equation.terms)) or ["1"]


def headline(equation: Equation) -> str:
    """The equation alone, on one line. For several classes, only their terms."""
    if isinstance(equation, ClassEquation):
        terms = "; ".join(term_names(equation)) if equation.terms else "no column"
        return f"log odds of {printable(equation.target)} from {terms}"
    parts = (f"{sign} {part}".strip() for sign, part in Text(equation).lines())
    return f"{Text(equation).left_side()} = {' '.join(parts)}"


def equation_lines(equation: Equation) -> list[str]:
    """The equation alone, with a line for each term unless it is short and has no condition."""
    text = Text(equation)
    if isinstance(equation, ClassEquation):
        table = aligned(text.table(), "<" + ">" * len(equation.classes))
        return [f"{text.left_side()}:", *table.split("\n")]
    has_conditions = any(isinstance(node, Level | Blank | Season) for node in equation.nodes)
    if len(line := headline(equation)) <= _ONE_LINE and not has_conditions:
        return [line]
    target, ((_, first), *rest) = text.left_side(), text.lines()
    return [f"{target} = {first}", *(f"{' ' * len(target)} {sign} {part}" for sign, part in rest)]


def to_text(equation: Equation) -> str:
    text, rows = Text(equation), equation_lines(equation)
    for place, (name, meaning) in enumerate(text.definitions()):
        rows.append(f"{'     ' if place else 'where'} {name} = {meaning}")
    clauses = text.clauses()
    joined = "; ".join(clauses)
    return "\n".join(
        rows + (clauses if len(joined) > _ONE_LINE_OF_CLAUSES or not joined else [joined])
    )
