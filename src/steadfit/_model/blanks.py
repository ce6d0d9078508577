"""What a formula may give for a row in which a number is blank, and so is not known."""

from itertools import product

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells, NumericColumn
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Blank, Numeric
from steadfit._model.equation import Equation

# So many even steps across a column's range come near enough to any peak within it.
_GRID_POINTS = 65


def filled_rows(equation: Equation, cells: Cells) -> dict[NumericColumn, Flags]:
    """For each column whose blanks the formula fills with a number, the rows that are blank."""
    numeric = (each for each in equation.columns if isinstance(each, NumericColumn))
    used = (each for each in numeric if Numeric(each.name) in equation.features)
    return {each: rows for each in used if (rows := np.isnan(cells[each.name])).any()}


def reasons_for_doubt(equation: Equation, cells: Cells) -> dict[str, Flags]:
    """The rows that are unlike any in training, or that have a number filled in, by reason."""
    filled = {f"{each.name} is blank": rows for each, rows in filled_rows(equation, cells).items()}
    return equation.unfamiliar_rows(cells) | filled


def extreme_predictions(equation: Equation, cells: Cells) -> Floats:
    """The least and the greatest prediction, in shape (2, rows), as each blank number takes the
    values of its training range. They are NaN for a row that has no such blank.

    The columns take turns, each keeping its most extreme value. An "is blank" term is tried both
    on and off, since it may stand for an effect of its own or only for unusual values.
    """
    filled = filled_rows(equation, cells)
    has_blank = np.any(list(filled.values()), axis=0)
    extremes = np.full((2, len(has_blank)), np.nan)
    for side, sign in enumerate((-1, 1)):
        values = dict(equation.values({name: x[has_blank] for name, x in cells.items()}))
        best = np.full(has_blank.sum(), -np.inf)
        for column, rows in filled.items():
            number, flag = Numeric(column.name), Blank(column.name)
            grid = np.linspace(column.low, column.high, _GRID_POINTS)
            for value, is_on in product(grid, (0.0, 1.0) if flag in values else (0.0,)):
                trial = {number: value, flag: is_on}
                found = sign * evaluate(equation.checked_prediction, {**values, **trial})
                is_further = rows[has_blank] & np.isfinite(found) & (found >= best)
                best = np.where(is_further, found, best)
                for feature in trial.keys() & values.keys():
                    values[feature] = np.where(is_further, trial[feature], values[feature])
        extremes[side, has_blank] = np.where(np.isfinite(best), sign * best, np.nan)
    return extremes
