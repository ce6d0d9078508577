"""What a formula may give for a row in which a number or a level is not known."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, NumericColumn, read
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Blank, Feature, Labels, Numeric
from steadfit._model.equation import Equation

# So many even steps across a column's range come near enough to any peak within it.
_GRID_POINTS = 65


def filled_rows(equation: Equation, cells: Cells) -> dict[Column, Flags]:
    """For each column whose blanks the formula fills with a number, the rows that are blank."""
    numeric = (each for each in equation.columns if isinstance(each, NumericColumn))
    used = (each for each in numeric if Numeric(each.name) in equation.features)
    return {each: rows for each in used if (rows := np.isnan(cells[each.name])).any()}


def rows_of_no_level(equation: Equation, cells: Cells) -> dict[Column, Flags]:
    """For each column of categories, the rows whose label, or blank, training did not have."""
    found: dict[Column, Flags] = {
        each: each.is_unseen(cells[each.name]) | (pd.isna(cells[each.name]) & (not each.had_blanks))
        for each in equation.columns
        if isinstance(each, CategoryColumn)
    }
    return {column: rows for column, rows in found.items() if rows.any()}


def reasons_for_doubt(equation: Equation, cells: Cells) -> dict[str, Flags]:
    """The rows that are unlike any in training, or that have a number filled in, by reason."""
    filled = {f"{each.name} is blank": rows for each, rows in filled_rows(equation, cells).items()}
    return equation.unfamiliar_rows(cells) | filled


def extreme_predictions(equation: Equation, cells: Cells, unknown: dict[Column, Flags]) -> Floats:
    """The least and the greatest prediction, in shape (2, rows), as each `unknown` cell takes the
    values that its column had in training. They are NaN for a row that has no such cell.

    The columns take turns, each keeping its most extreme value. That of `by` comes last, so its
    labels need not be kept.
    """
    is_open = np.any(list(unknown.values()), axis=0)
    extremes = np.full((2, len(is_open)), np.nan)
    given = equation.values({name: x[is_open] for name, x in cells.items()})
    columns = sorted(unknown, key=lambda column: Labels(column.name) in given)
    trials = [(unknown[x][is_open], trial) for x in columns for trial in _trials(x, list(given))]
    for side, sign in enumerate((-1, 1)):
        values, best = dict(given), np.full(is_open.sum(), -np.inf)
        for rows, trial in trials:
            found = sign * evaluate(equation.checked_prediction, {**values, **trial})
            is_further = rows & np.isfinite(found) & (found >= best)
            best = np.where(is_further, found, best)
            for feature in trial.keys() & values.keys():
                if not isinstance(feature, Labels):
                    values[feature] = np.where(is_further, trial[feature], values[feature])
        extremes[side, is_open] = np.where(np.isfinite(best), sign * best, np.nan)
    return extremes


def _trials(column: Column, features: list[Feature]) -> list[dict[Feature, Any]]:
    """The values of a column's features at each of its levels, or across its range.

    A number's "is blank" term is tried both on and off, since it may stand for an effect of its
    own or only for unusual values.
    """
    name = column.name
    if isinstance(column, CategoryColumn):
        own = [each for each in features if each.column == name]
        rows = ({name: np.array([label], object)} for label in column.labels)
        return [{each: read(each, {name: column}, row) for each in own} for row in rows]
    grid = np.linspace(column.low, column.high, _GRID_POINTS)
    flags = (0.0, 1.0) if Blank(name) in features else (0.0,)
    return [{Numeric(name): value, Blank(name): is_on} for value, is_on in product(grid, flags)]
