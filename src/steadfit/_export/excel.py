"""An equation as spreadsheet formulas, in steps that stay within Excel's limits."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import ClassVar, NamedTuple

from steadfit._columns.columns import CategoryColumn, Column, NumericColumn
from steadfit._columns.spelling import level_key
from steadfit._export.interval_ends import interval_ends
from steadfit._export.notation import (
    Notation,
    Piece,
    arithmetic,
    comparisons,
    elementary,
    functions,
)
from steadfit._expression.tree import (
    Blank,
    Expression,
    Feature,
    Level,
    Numeric,
    Standardised,
    Symbol,
    call,
    rewrite,
    size,
    substituted,
)
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation
from steadfit._model.intervals import PREDICTION, Intervals

# Excel allows a formula 8,192 characters and 64 levels of nesting. A step of about this many nodes
# is well within both.
_STEP_NODES = 30
# A typed date is a count of days. From this one on, which is in 1908, it is not taken for a year.
_FIRST_DAY_NUMBER = 3000
# Excel has no dates before 1900, but the calendar repeats itself after this many years.
_CYCLE = 2000


class Step(NamedTuple):
    cell: Numeric  # stands for this step's cell in later steps
    expression: Expression  # one feature or named constant, or an expression over earlier steps


class ConstantCells(NamedTuple):
    """The addresses of a named constant. The ranges have a row for each of its levels."""

    usual: str
    values: str = ""
    labels: str = ""
    codes: str = ""


def _with_names_alone(equation: Equation) -> Equation:
    """The equation with its named constants as bare symbols, so that no value replaces them."""
    names = {each: Symbol(name) for name, each in equation.named_constants.items()}
    terms = (replace(x, expression=substituted(x.expression, names)) for x in equation.terms)
    limits = (
        replace(
            x,
            subject=substituted(x.subject, names),
            within=x.within and substituted(x.within, names),
        )
        for x in equation.limits
    )
    return replace(equation, terms=tuple(terms), limits=tuple(limits))


class Steps:
    """Cuts an equation's expressions down to size, by setting parts of them aside as steps."""

    def __init__(self, equation: Equation) -> None:
        self._named = equation.named_constants
        self._found: dict[Expression | str, Step] = {}

    def __iter__(self) -> Iterator[Step]:
        """Those set aside so far. Each uses only earlier ones."""
        return iter(self._found.values())

    def prediction(self, equation: Equation, prefix: str = "") -> Step:
        """The last step of the prediction. For several classes it is the greatest chance."""
        outputs = _with_names_alone(equation).outputs
        found = [self.last(expression, prefix + name) for name, expression in outputs.items()]
        if not isinstance(equation, ClassEquation):
            return found[0]
        self._found.update({step.cell.column: step for step in found})
        cells: list[Expression] = [step.cell for step in found]
        return Step(Numeric(f"{prefix}prediction"), reduce(partial(call, "max"), cells))

    def last(self, expression: Expression, name: str, at: Numeric | None = None) -> Step:
        """The step that is left of the expression. `at` is the cell of its `PREDICTION`."""

        def set_aside(node: Expression) -> Expression:
            if at is not None and node == PREDICTION:
                return at
            node = self._named[node.name] if isinstance(node, Symbol) else node
            if isinstance(node, Feature | Symbol) or size(node) > _STEP_NODES:
                step = Step(Numeric(f"step {len(self._found) + 1}"), node)
                return self._found.setdefault(node, step).cell
            return node

        left = rewrite(expression, set_aside)
        return Step(Numeric(name), call("mul", 1, left) if isinstance(left, Numeric) else left)


def steps(equation: Equation) -> list[Step]:
    """The features and named constants, then any large parts, then the prediction."""
    parts = Steps(equation)
    prediction = parts.prediction(equation)
    return [*parts, prediction]


def all_steps(equation: Equation, intervals: Intervals | None) -> list[Step]:
    """`steps`, then those of the interval's "low" and "high".

    If limits can act, the same three follow without them, as "free prediction" and so on.
    """
    parts, found = Steps(equation), list[Step]()
    versions = {"": equation} | (
        {"free ": equation.without_limits()} if equation.has_limits else {}
    )
    ends = {} if intervals is None else interval_ends(equation, intervals)
    for prefix, version in versions.items():
        prediction = parts.prediction(version, prefix)
        found += [*parts, prediction]
        for name, end in ends.items():
            last = parts.last(end, prefix + name, prediction.cell)
            found += [*parts, last]
    return list({step.cell: step for step in found}.values())


def _parsed(text: str) -> str:
    """A spreadsheet formula that reads text as a number, the same in every locale."""
    return f'_xlfn.NUMBERVALUE({text},"."," ")'


def code_in(cell: str) -> str:
    """A spreadsheet formula for the number that a category's cell stands for, or an error."""
    text = f'IF(LOWER({cell})="true",1,IF(LOWER({cell})="false",0,{_parsed(cell)}))'
    return f'IF({cell}="",NA(),IF(ISTEXT({cell}),{text},{cell}+0))'


def _years(day: str) -> str:
    start = f"DATE(YEAR({day}),1,1)"
    return f"YEAR({day})+({day}-{start})/(DATE(YEAR({day})+1,1,1)-{start})"


def _iso_day(cell: str, *, local_clock: bool) -> str:
    """The day number of ISO text, `_CYCLE` years later: by its own clock, or else in UTC."""
    sign = f"LEFT(RIGHT({cell},6))"
    zoned = f'OR({sign}="+",{sign}="-")'
    ahead = f'IF({zoned},({sign}&"1")*(LEFT(RIGHT({cell},5),2)*60+RIGHT({cell},2)),0)'
    rest = f'MID(SUBSTITUTE({cell},"Z",""),18,LEN({cell})-17-6*{zoned})'
    seconds = f'IF(MID({cell},17,1)=":",{_parsed(rest)},IF(OR(LEN({cell})<18,{zoned}),0,NA()))'
    minutes = f"MID({cell},12,2)*60+MID({cell},15,2)+{seconds}/60-{0 if local_clock else ahead}"
    day = f"DATE(LEFT({cell},4)+{_CYCLE},MID({cell},6,2),MID({cell},9,2))"
    return f"({day}+IF(LEN({cell})>10,({minutes})/1440,0))"


def number_in(cell: str, column: NumericColumn) -> str:
    if column.written.kind == "percent":
        return f"IF(ISTEXT({cell}),{_parsed(cell)},{cell})"
    number = f"{cell}+0"  # turns other text into an error, where MAX would skip it
    if column.written.kind != "date":
        return number
    is_year = f"{number}<{max(_FIRST_DAY_NUMBER, int(column.high) + 1)}"
    typed = f"IF({is_year},{number},IF(ISTEXT({cell}),NA(),{_years(cell)}))"
    day = _iso_day(cell, local_clock=column.written.local_clock)
    return f'IF(MID({cell},5,1)="-",{_years(day)}-{_CYCLE},{typed})'


def is_blank(cell: str, column: Column) -> str:
    """A test that the cell is empty, or holds one of the column's codes for a missing value."""
    if isinstance(column, CategoryColumn) or not column.missing_codes:
        return f'{cell}=""'
    number = number_in(cell, column)
    codes = ",".join(f"IFERROR({number}={code!r},FALSE)" for code in column.missing_codes)
    return f'OR({cell}="",{codes})'


def same_label(cell: str, labels: str, column: CategoryColumn) -> str:
    """A test of the cell against a label's cell, or against each in a range."""
    if not column.any_spelling:
        return f"EXACT({cell},{labels})"  # unlike `=`, it minds the case
    stems = {level_key(str(label)).rstrip(".,") for label in column.labels}

    def key(text: str) -> str:
        if len(stems) < len(column.labels):
            return f"LOWER(TRIM({text}))"
        # The line break marks the end, so that only a last full stop or comma goes.
        ended = f'SUBSTITUTE(LOWER(TRIM({text}))&CHAR(10),"."&CHAR(10),CHAR(10))'
        return f'SUBSTITUTE({ended},","&CHAR(10),CHAR(10))'

    return f"EXACT({key(cell)},{key(labels)})"


class Excel(Notation):
    spellings: ClassVar = {
        **arithmetic(),
        **elementary("{NAME}({0})"),
        **functions(pow="POWER({0},{1})", max="MAX({0},{1})", min="MIN({0},{1})"),
        **functions(floor="INT({0})", log2="LOG({0},2)", log="LN({0})", sign="IF({0}<0,-1,1)"),
        **functions(erf="ERF({0})", erfc="ERFC({0})", normal_cdf="NORMSDIST({0})"),
        **functions(gamma="_xlfn.GAMMA({0})", ifelse="IF({0},{1},{2})"),
        **comparisons("IF({0}{sign}{1},1,0)"),
    }

    no_value = "NA()"

    def __init__(
        self,
        equation: Equation,
        inputs: Mapping[str, str],
        cells: Mapping[str, str],
        labels: Mapping[Level, str],
        constants: Mapping[str, ConstantCells],
    ) -> None:
        """The addresses of the inputs, by column; of the labels; and of the rest, by name.

        A label is compared with its cell, since a formula cannot spell every character.
        """
        self._columns = equation.columns_by_name
        self._inputs, self._cells, self._labels = inputs, cells, labels
        self._constants = constants

    def formula(self, step: Step) -> str:
        node = step.expression
        if isinstance(node, Symbol):
            return f"={self._looked_up(node)}"
        if not isinstance(node, Feature):
            return f"={self.write(node)}"
        cell, column = self._inputs[node.column], self._columns[node.column]
        if isinstance(node, Blank):
            return f"=IF({is_blank(cell, column)},1,0)"
        if isinstance(column, NumericColumn):
            fill = self.constant(column.fill)
            return f"=IF({is_blank(cell, column)},{fill},{number_in(cell, column)})"
        assert isinstance(node, Level)
        return f"=IF({self._matches(cell, node, column)},1,0)"

    def _looked_up(self, constant: Symbol) -> str:
        usual, values, labels, codes = self._constants[constant.name]
        if not constant.by_level:
            return usual
        column = self._columns[constant.labels.column]
        assert isinstance(column, CategoryColumn)
        cell = self._inputs[column.name]
        match = same_label(cell, labels, column)
        if column.codes:
            code = f'IFERROR({code_in(cell)},"none")'
            match = f"(ISNUMBER({codes})*({codes}={code})+(1-ISNUMBER({codes}))*{match})"
        return f"IF(SUMPRODUCT(1*{match})=0,{usual},SUMPRODUCT({match}*{values}))"

    def _matches(self, cell: str, level: Level, column: CategoryColumn) -> str:
        """A test that, unlike `=`, takes no blank for a zero."""
        if (code := column.codes.get(level.label)) is None:
            return same_label(cell, self._labels[level], column)
        return f"IFERROR({code_in(cell)}={self.constant(code)},FALSE)"

    def constant(self, value: float) -> str:
        return super().constant(value).upper().removesuffix(".0")

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert isinstance(node, Numeric)
        return Piece(self._cells[node.column])
