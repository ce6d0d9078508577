"""An equation as a Python module that needs only NumPy."""

from typing import ClassVar

from steadfit._export.notation import Notation, Piece, arithmetic, functions
from steadfit._export.text import to_text
from steadfit._expression.tree import Blank, Feature, Level, Numeric, Standardised
from steadfit._model.equation import Equation

_HELPERS = '''
import numpy as np


def _is_blank(cell):
    return cell is None or type(cell).__name__ == "NAType" or cell != cell or cell == ""


def _blank(cells):
    return np.array([_is_blank(cell) for cell in cells], dtype=float)


def _number(cells, fill):
    return np.array([fill if _is_blank(cell) else float(cell) for cell in cells], dtype=float)


def _text(cell):
    if isinstance(cell, (float, np.floating)):
        return repr(float(cell)).removesuffix(".0")
    return str(cell)


def _level(cells, label):
    spellings = (label, _text(label))
    found = [not _is_blank(cell) and (cell in spellings or _text(cell) == label) for cell in cells]
    return np.array(found, dtype=float)


def predict(columns):
    """Predict from a mapping of column names to arrays. A blank is None or NaN."""
    rows = len(columns[next(iter(columns))])'''


class Python(Notation):
    spellings: ClassVar = {
        **arithmetic(),
        **functions(
            pow="np.power({0}, {1})", max="np.maximum({0}, {1})", min="np.minimum({0}, {1})"
        ),
        **functions(sign="np.where({0} < 0, -1.0, 1.0)"),
        **functions(**{f: f"np.{f}({{0}})" for f in ("abs", "sqrt", "log", "exp", "sin", "cos")}),
    }

    def __init__(self, variables: dict[Feature, str]) -> None:
        self._variables = variables

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        return Piece(self._variables[node])


def to_python(equation: Equation) -> str:
    # Users' names occur only in string literals and in comments of printable characters.
    lines = [f"# {line}" for line in to_text(equation).split("\n")]
    lines.insert(0, '"""A formula found by steadfit."""\n\n#')
    lines.append(_HELPERS)
    fills = equation.fills
    variables = {feature: f"x{place}" for place, feature in enumerate(equation.features, 1)}
    for feature, variable in variables.items():
        cells = f"columns[{feature.column!r}]"
        match feature:
            case Numeric(column):
                lines.append(f"    {variable} = _number({cells}, {fills[column]!r})")
            case Level(_, label):
                lines.append(f"    {variable} = _level({cells}, {label!r})")
            case Blank():
                lines.append(f"    {variable} = _blank({cells})")
    terms = {Numeric(f"term{place}"): part for place, part in enumerate(equation.limited_terms, 1)}
    lines += [f"    {x.column} = {Python(variables).write(part)}" for x, part in terms.items()]
    total = Python({term: term.column for term in terms}).write(equation.total(tuple(terms)))
    lines.append(f"    return np.full(rows, {total})\n")
    return "\n".join(lines)
