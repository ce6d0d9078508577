"""An equation as spreadsheet formulas, in steps that stay within Excel's limits."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from steadfit._export.notation import Notation, Piece, arithmetic, functions
from steadfit._expression.tree import (
    Blank,
    Call,
    Expression,
    Feature,
    Label,
    Numeric,
    Standardised,
    call,
    rewrite,
    size,
)
from steadfit._model.equation import Equation

# Excel allows a formula 8,192 characters and 64 levels of nesting, and a string in it 255
# characters. A step of about this many nodes is well within the first two.
_STEP_NODES, _LONGEST_STRING = 30, 120


class Step(NamedTuple):
    cell: Numeric  # stands for this step's cell in later steps
    expression: Expression  # one feature, or an expression over earlier steps


def steps(equation: Equation) -> list[Step]:
    """The features, then any large parts, then the prediction."""
    found: dict[Expression, Step] = {}

    def set_aside(node: Expression) -> Expression:
        if isinstance(node, Feature) or (isinstance(node, Call) and size(node) > _STEP_NODES):
            return found.setdefault(node, Step(Numeric(f"step {len(found) + 1}"), node)).cell
        return node

    last = rewrite(equation.prediction, set_aside)
    return [
        *found.values(),
        Step(Numeric("prediction"), call("mul", 1, last) if isinstance(last, Numeric) else last),
    ]


def matches(cell: str, label: Label) -> str:
    """A test that, unlike `=`, minds the case and takes no blank for a zero."""
    if not isinstance(label, str):
        return f'AND({cell}<>"",{cell}={repr(label).upper()})'
    chunks = (
        label[start : start + _LONGEST_STRING] for start in range(0, len(label), _LONGEST_STRING)
    )
    return (
        f"EXACT({cell}," + "&".join('"' + chunk.replace('"', '""') + '"' for chunk in chunks) + ")"
    )


class Excel(Notation):
    spellings: ClassVar = {
        **arithmetic(),
        **functions(pow="POWER({0},{1})", max="MAX({0},{1})", min="MIN({0},{1})"),
        **functions(log="LN({0})", sign="IF({0}<0,-1,1)"),
        **functions(**{f: f"{f.upper()}({{0}})" for f in ("abs", "sqrt", "exp", "sin", "cos")}),
    }

    def __init__(
        self, equation: Equation, inputs: Mapping[str, str], cells: Mapping[str, str]
    ) -> None:
        """The addresses of the input cells, by column, and of the steps' cells, by their names."""
        self._fills, self._inputs, self._cells = equation.fills, inputs, cells

    def formula(self, step: Step) -> str:
        node = step.expression
        if not isinstance(node, Feature):
            return f"={self.write(node)}"
        cell = self._inputs[node.column]
        if isinstance(node, Numeric):  # adding 0 turns text into an error, which MAX would skip
            return f'=IF({cell}="",{self.constant(self._fills[node.column])},{cell}+0)'
        test = f'{cell}=""' if isinstance(node, Blank) else matches(cell, node.label)
        return f"=IF({test},1,0)"

    def constant(self, value: float) -> str:
        return super().constant(value).upper().removesuffix(".0")

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert isinstance(node, Numeric)
        return Piece(self._cells[node.column])
