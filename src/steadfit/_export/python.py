"""An equation as a Python module that needs only NumPy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from steadfit._columns.columns import CategoryColumn
from steadfit._columns.numerals import text_of
from steadfit._columns.writing import NUMBER, TRUTHS
from steadfit._export.expectations import expectations
from steadfit._export.named_steps import NamedSteps
from steadfit._export.notation import Notation, Piece, arithmetic, elementary, functions
from steadfit._export.text import term_names, to_text
from steadfit._expression.tree import (
    Blank,
    Feature,
    Labels,
    Level,
    Numeric,
    Standardised,
    Symbol,
    symbols_in,
)
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation

_HELPERS = f"""
import math
import re
from datetime import datetime, timedelta
from unicodedata import normalize

import numpy as np


def _is_blank(cell):
    return cell is None or type(cell).__name__ == "NAType" or cell != cell or str(cell) == ""


def _blank(cells):
    return np.array([_is_blank(cell) for cell in cells], dtype=float)


def _number(cells, fill, read=float, missing=()):
    numbers = np.array([np.nan if _is_blank(cell) else read(cell) for cell in cells], dtype=float)
    return np.where(np.isnan(numbers) | np.isin(numbers, missing), fill, numbers)


def _share(cell):
    return float(re.sub(" ?%", "e-2", cell)) if isinstance(cell, str) else float(cell)


def _years(cell, utc=False):
    text = str(cell).strip()
    if not re.match("....-..-..", text):
        return float(cell)
    when = datetime.fromisoformat(text.replace("Z", "+00:00"))
    when = when.replace(tzinfo=None) - utc * (when.utcoffset() or timedelta())
    start = datetime(when.year, 1, 1)
    return when.year + (when - start) / (datetime(when.year, 12, 31) - start + timedelta(1))


def _utc_years(cell):
    return _years(cell, utc=True)


def _text(cell):
    if isinstance(cell, (float, np.floating)):
        return repr(float(cell)).removesuffix(".0")
    return str(cell)


def _code(cell):
    text = _text(cell)
    if re.fullmatch({NUMBER!r}, text.strip()):
        return float(text)
    return {TRUTHS!r}.get(text.lower())


def _key(text):
    text = re.sub("[\\uff00-\\uffef]+", lambda wide: normalize("NFKC", wide[0]), text)
    text = " ".join(normalize("NFC", text).split()).casefold()
    return re.sub(r"(?<=[^\\W\\d_])[.,]$", "", text)


def _bin(cell):
    return re.sub("[.]0(?![0-9])", "", str(cell))


def _places(cells, labels, codes=(), key=str):
    by_key = {{key(label): place for place, label in enumerate(labels)}}
    by_bin = {{_bin(label): place for place, label in enumerate(labels)}}
    by_code = {{code: place for place, code in enumerate(codes) if code is not None}}

    def place(cell):
        if hasattr(cell, "closed"):  # a bin of pandas.cut, whose whole ends may have become floats
            return by_bin.get(_bin(cell), -1)
        return by_key.get(key(_text(cell)), by_code.get(_code(cell), -1))

    return np.array([-1 if _is_blank(cell) else place(cell) for cell in cells], dtype=int)


def _level(cells, label, code=None, key=str):
    return (_places(cells, [label], [code], key) == 0).astype(float)


def _each(function, values):
    def value_or_nan(value):
        try:
            return function(value)
        except (ValueError, OverflowError):
            return np.nan

    return np.vectorize(value_or_nan, [float])(values)


def _ifelse(condition, a, b):
    return np.where(np.isnan(condition), np.nan, np.where(condition, a, b))


@np.errstate(all="ignore")"""
_PREDICT = '''def predict(columns):
    """Predict from a mapping of column names to arrays. A blank is None or NaN."""'''
_FEATURES = '''def features(columns):
    """A column for each of NAMES, from a mapping of column names to arrays."""'''


class Python(Notation):
    spellings: ClassVar = {
        **arithmetic(),
        **functions(
            pow="np.power({0}, {1})", max="np.maximum({0}, {1})", min="np.minimum({0}, {1})"
        ),
        **functions(sign="np.where({0} < 0, -1.0, 1.0)"),
        **elementary("np.{name}({0})"),
        **functions(asin="np.arcsin({0})", acos="np.arccos({0})", atan="np.arctan({0})"),
        **functions(**{f: f"_each(math.{f}, {{0}})" for f in ("erf", "erfc", "gamma")}),
        **functions(normal_cdf="(_each(math.erfc, ({0}) / -math.sqrt(2)) / 2)"),
        # Unlike NumPy's comparisons, these keep a NaN.
        **functions(lt="np.heaviside({1} - ({0}), 0)", le="np.heaviside({1} - ({0}), 1)"),
        **functions(gt="np.heaviside({0} - ({1}), 0)", ge="np.heaviside({0} - ({1}), 1)"),
        **functions(ifelse="_ifelse({0}, {1}, {2})"),
    }

    def __init__(self, variables: Mapping[Any, str]) -> None:
        self._variables = variables

    def symbol(self, node: Symbol) -> Piece:
        return Piece(self._variables[node])

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        return Piece(self._variables[node])


def to_python(equation: Equation, *, features: bool = False) -> str:
    """A module with `predict`, or with `features`, which gives the terms without coefficients."""
    # Users' names occur only in string literals and in comments of printable characters.
    lines = ['"""A formula found by steadfit."""\n\n#']
    lines += [f"# {line}" for line in (*to_text(equation).split("\n"), *expectations(equation))]
    lines += [_HELPERS, _FEATURES if features else _PREDICT]
    lines.append("    rows = len(columns[next(iter(columns))])")
    variables: dict[Any, str] = {x: f"x{place}" for place, x in enumerate(equation.features, 1)}
    lines += [f"    {name} = {_reading(x, equation)}" for x, name in variables.items()]
    for place, constant in enumerate(symbols_in(equation.prediction), 1):
        variables[constant] = f"c{place}"
        values = _by_label(constant, equation)
        lines.append(f"    c{place} = np.array({values!r})[{variables[constant.labels]}]")
    named = NamedSteps(equation)
    variables |= {Numeric(name): name for name in named.steps}
    lines += [f"    {name} = {Python(variables).write(x)}" for name, x in named.steps.items()]
    parts = map(named.shortened, equation.limited_terms)
    terms = {Numeric(f"term{place}"): part for place, part in enumerate(parts, 1)}
    term_lines = [f"    {x.column} = {Python(variables).write(part)}" for x, part in terms.items()]
    if features:
        lines += term_lines
        lines.append(f"    terms = [{', '.join(term.column for term in terms) or 1}]")
        lines.append("    return np.column_stack([np.full(rows, term, float) for term in terms])")
        return "\n".join([*lines, f"\n\nNAMES = {term_names(equation)!r}\n"])
    if isinstance(equation, ClassEquation):
        chances = (Python(variables).write(named.shortened(x)) for x in equation.outputs.values())
        lines += ["    chances = [", *(f"        {chance}," for chance in chances), "    ]"]
        lines.append("    return np.column_stack([np.full(rows, x, float) for x in chances])")
        return "\n".join([*lines, f"\n\nCLASSES = {list(equation.classes)!r}  # the columns\n"])
    lines += term_lines
    # The terms' stand-ins have names that an exposure could have too.
    rate = replace(equation, exposure=None).total(tuple(terms))
    total = Python({term: term.column for term in terms}).write(rate)
    if equation.exposure is not None:
        exposure = variables[Numeric(equation.exposure)]
        total = f"np.where({exposure} < 0, np.nan, {exposure}) * ({total})"
    return "\n".join([*lines, f"    return np.full(rows, {total})\n"])


def _by_label(constant: Symbol, equation: Equation) -> list[float]:
    """A constant's value for each of its column's labels, and last for any other."""
    column = equation.columns_by_name[constant.labels.column]
    assert isinstance(column, CategoryColumn)
    return constant.values_for(column.labels)


def _reading(feature: Feature, equation: Equation) -> str:
    """The code that turns a column's cells into the feature's values."""
    column = equation.columns_by_name[feature.column]
    cells = f"columns[{column.name!r}]"
    if isinstance(column, CategoryColumn):
        key = ", key=_key" if column.any_spelling else ""
        if isinstance(feature, Labels):
            codes = f", {list(map(column.codes.get, column.labels))!r}" * bool(column.codes)
            return f"_places({cells}, {list(map(text_of, column.labels))!r}{codes}{key})"
        if not isinstance(feature, Level):
            return f"_blank({cells})"
        code = f", {column.codes[feature.label]!r}" if feature.label in column.codes else ""
        return f"_level({cells}, {text_of(feature.label)!r}{code}{key})"
    dates = ", _years" if column.written.local_clock else ", _utc_years"
    options = {"percent": ", _share", "date": dates}.get(column.written.kind, "")
    if column.missing_codes:
        options += f", missing={column.missing_codes!r}"
    if isinstance(feature, Blank):
        return f"_blank(_number({cells}, np.nan{options}))"
    return f"_number({cells}, {'np.nan' if equation.is_bare else repr(column.fill)}{options})"
