"""An equation as a Python module that needs only NumPy."""

from dataclasses import replace
from typing import ClassVar

from steadfit._columns.columns import CategoryColumn
from steadfit._columns.numerals import text_of
from steadfit._columns.writing import NUMBER, TRUTHS
from steadfit._export.calendar_steps import CalendarSteps
from steadfit._export.expectations import expectations
from steadfit._export.notation import Notation, Piece, arithmetic, functions
from steadfit._export.text import to_text
from steadfit._expression.tree import Blank, Feature, Level, Numeric, Standardised
from steadfit._model.equation import Equation

_HELPERS = f'''
import re
from datetime import datetime, timedelta

import numpy as np


def _is_blank(cell):
    return cell is None or type(cell).__name__ == "NAType" or cell != cell or str(cell) == ""


def _blank(cells):
    return np.array([_is_blank(cell) for cell in cells], dtype=float)


def _number(cells, fill, read=float):
    return np.array([fill if _is_blank(cell) else read(cell) for cell in cells], dtype=float)


def _share(cell):
    return float(re.sub(" ?%", "e-2", cell)) if isinstance(cell, str) else float(cell)


def _years(cell):
    text = str(cell).strip()
    if not re.match("....-..-..", text):
        return float(cell)
    when = datetime.fromisoformat(text.replace("Z", "+00:00"))
    when = when.replace(tzinfo=None) - (when.utcoffset() or timedelta())
    start = datetime(when.year, 1, 1)
    return when.year + (when - start) / (datetime(when.year, 12, 31) - start + timedelta(1))


def _text(cell):
    if isinstance(cell, (float, np.floating)):
        return repr(float(cell)).removesuffix(".0")
    return str(cell)


def _code(cell):
    text = _text(cell)
    if re.fullmatch({NUMBER!r}, text.strip()):
        return float(text)
    return {TRUTHS!r}.get(text.lower())


def _has_label(cell, label, code):
    if hasattr(cell, "closed"):  # a bin of pandas.cut, whose whole ends may have become floats
        return re.sub("[.]0(?![0-9])", "", str(cell)) == re.sub("[.]0(?![0-9])", "", label)
    return _text(cell) == label or (code is not None and _code(cell) == code)


def _level(cells, label, code=None):
    found = [not _is_blank(cell) and _has_label(cell, label, code) for cell in cells]
    return np.array(found, dtype=float)


def predict(columns):
    """Predict from a mapping of column names to arrays. A blank is None or NaN."""
    rows = len(columns[next(iter(columns))])'''

_READERS = {"percent": ", _share", "date": ", _years"}


class Python(Notation):
    spellings: ClassVar = {
        **arithmetic(),
        **functions(
            pow="np.power({0}, {1})", max="np.maximum({0}, {1})", min="np.minimum({0}, {1})"
        ),
        **functions(sign="np.where({0} < 0, -1.0, 1.0)"),
        **functions(**{f: f"np.{f}({{0}})" for f in ("abs", "sqrt", "log", "exp", "sin", "cos")}),
        **functions(atan="np.arctan({0})"),
        **functions(**{f: f"np.{f}({{0}})" for f in ("floor", "log10", "log2", "tan", "tanh")}),
    }

    def __init__(self, variables: dict[Feature, str]) -> None:
        self._variables = variables

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        return Piece(self._variables[node])


def to_python(equation: Equation) -> str:
    # Users' names occur only in string literals and in comments of printable characters.
    lines = [f"# {line}" for line in to_text(equation).split("\n")]
    lines += [f"# {line}" for line in expectations(equation)]
    lines.insert(0, '"""A formula found by steadfit."""\n\n#')
    lines.append(_HELPERS)
    fills, columns = equation.fills, {column.name: column for column in equation.columns}
    variables = {feature: f"x{place}" for place, feature in enumerate(equation.features, 1)}
    for feature, variable in variables.items():
        cells, column = f"columns[{feature.column!r}]", columns[feature.column]
        match feature:
            case Numeric(name):
                reader = _READERS.get(column.written.kind, "")
                fill = repr(fills[name]) if name in fills else "np.nan"
                lines.append(f"    {variable} = _number({cells}, {fill}{reader})")
            case Level(_, label):
                assert isinstance(column, CategoryColumn)
                code = f", {column.codes[label]!r}" if label in column.codes else ""
                lines.append(f"    {variable} = _level({cells}, {text_of(label)!r}{code})")
            case Blank():
                lines.append(f"    {variable} = _blank({cells})")
    calendar = CalendarSteps(equation)
    variables |= {Numeric(name): name for name in calendar.steps}
    lines += [f"    {name} = {Python(variables).write(x)}" for name, x in calendar.steps.items()]
    parts = map(calendar.shortened, equation.limited_terms)
    terms = {Numeric(f"term{place}"): part for place, part in enumerate(parts, 1)}
    lines += [f"    {x.column} = {Python(variables).write(part)}" for x, part in terms.items()]
    # The terms' stand-ins have names that an exposure could have too.
    rate = replace(equation, exposure=None).total(tuple(terms))
    total = Python({term: term.column for term in terms}).write(rate)
    if equation.exposure is not None:
        total = f"{variables[Numeric(equation.exposure)]} * ({total})"
    lines.append(f"    return np.full(rows, {total})\n")
    return "\n".join(lines)
