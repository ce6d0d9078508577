"""Each subject's own curve, where some constants vary at random between subjects."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import FeatureValues, NumericColumn
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Label, Symbol
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows

_MOST_SUBJECTS = 60  # more lines would be one blot


class SubjectLine(NamedTuple):
    level: Label | None
    x: Floats
    curve: Floats


def traits(model: SavedModel, rows: Rows) -> list[NumericColumn]:
    """The columns of numbers, such as a dose, that stay the same throughout each subject's rows.
    There are none unless the model has random constants, and another column varies."""
    if not (model.estimates and model.estimates.subjects):
        return []
    numeric = [each for each in model.equation.columns if isinstance(each, NumericColumn)]
    found = [
        column
        for column in numeric
        if pd.Series(rows.cells[column.name]).groupby(rows.groups).nunique().max() <= 1
    ]
    return found if len(found) < len(numeric) else []


def subject_lines(model: SavedModel, rows: Rows, along: str, grid: Floats) -> list[SubjectLine]:
    """Each subject's own curve, over the part of the grid that its rows span."""
    if (estimates := model.estimates) is None:
        return []
    columns, lines = model.equation.columns_by_name, []
    typical = {(each.name, each.level): each.estimate for each in estimates.parameters}
    for number, own in list(estimates.subjects.items())[:_MOST_SUBJECTS]:
        theirs = rows.take(np.asarray(rows.groups == number))
        levels = [None] * len(theirs) if estimates.by is None else theirs.cells[estimates.by]
        for level in dict.fromkeys(levels):
            part = theirs.take(np.array([each == level for each in levels]))
            low, high = part.cells[along].min(), part.cells[along].max()
            x = np.union1d(grid[(low < grid) & (grid < high)], [low, high])
            cells = {name: part.cells[name][:1].repeat(len(x)) for name in columns} | {along: x}
            values: Any = FeatureValues(columns, cells)
            values |= {
                Symbol(n): value for (n, of), value in typical.items() if of in (None, level)
            }
            for each, value in zip(estimates.random, own, strict=True):
                # A subject's own value is for its first level, and differs alike in any other.
                symbol = Symbol(each.name)
                first = typical.get((each.name, levels[0]), values[symbol])
                if each.scale == "log":
                    values[symbol] *= value / first
                else:
                    values[symbol] += value - first
            curve = np.full(len(x), evaluate(estimates.expression, values))
            lines.append(SubjectLine(level, x, curve))
    return lines
