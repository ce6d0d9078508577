"""An equation as a JavaScript expression, for the report's calculator."""

from typing import ClassVar

from steadfit._columns.columns import CategoryColumn
from steadfit._export.interval_ends import interval_ends
from steadfit._export.named_steps import NamedSteps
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
    Feature,
    Level,
    Numeric,
    Standardised,
    Symbol,
    substituted,
)
from steadfit._model.equation import Equation
from steadfit._model.intervals import PREDICTION, Intervals


class JavaScript(Notation):
    """JavaScript over an array `x` of each column's number, label's position or null.

    So no text of the user's ever becomes code.
    """

    spellings: ClassVar = {
        **arithmetic(),
        **functions(neg="(0 - ({0}))", sign="({0} < 0 ? -1 : 1)"),
        **functions(**{f: f"Math.{f}({{0}}, {{1}})" for f in ("pow", "max", "min")}),
        **elementary("Math.{name}({0})"),
        # The report's special_functions.js defines these.
        **functions(**{f: f"{f}({{0}})" for f in ("erf", "erfc", "gamma")}),
        **functions(normal_cdf="(erfc(({0}) / -Math.SQRT2) / 2)", ifelse="({0} ? {1} : {2})"),
        **comparisons("Number({0} {sign} {1})"),
    }

    def __init__(self, equation: Equation) -> None:
        self._columns = {
            column.name: (place, column) for place, column in enumerate(equation.columns)
        }
        self._fills = equation.fills

    def symbol(self, node: Symbol) -> Piece:
        """A constant that differs by level, or else a variable of the script."""
        if not node.by_level:
            return Piece(node.name)
        place, column = self._columns[node.labels.column]
        assert isinstance(column, CategoryColumn)
        *values, other = map(self.constant, node.values_for(column.labels))
        return Piece(f"([{','.join(values)}][x[{place}]] ?? {other})")

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        if node.column not in self._columns:  # a step
            return Piece(node.column)
        place, column = self._columns[node.column]
        if isinstance(node, Numeric):
            return Piece(f"(x[{place}] ?? {self._fills[node.column]!r})")
        if isinstance(node, Blank):
            return Piece(f"Number(x[{place}] === null)")
        assert isinstance(column, CategoryColumn)
        assert isinstance(node, Level)
        return Piece(f"Number(x[{place}] === {column.labels.index(node.label)})")


def interval_in_javascript(equation: Equation, intervals: Intervals) -> str:
    """An array of the low and the high end, for the inputs `x` and the prediction `y`."""
    ends = interval_ends(equation, intervals).values()
    texts = (JavaScript(equation).write(substituted(x, {PREDICTION: Symbol("y")})) for x in ends)
    return f"[{', '.join(texts)}]"


def to_javascript(equation: Equation) -> str:
    """The prediction, or an array with the chance of each class."""
    script, named = JavaScript(equation), NamedSteps(equation)
    steps = "".join(f"const {name} = {script.write(x)}; " for name, x in named.steps.items())
    outputs = [script.write(named.shortened(x)) for x in equation.outputs.values()]
    prediction = f"[{', '.join(outputs)}]" if outputs[1:] else outputs[0]
    return f"(() => {{ {steps}return {prediction}; }})()" if steps else prediction
