"""A saved model as a source: its formula, and rows that stand in for those it was fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, spread
from steadfit._expression.tree import call, symbols_in
from steadfit._model.equation import Equation, Term
from steadfit._model.model_file import SavedModel
from steadfit._model.naming import in_numbers
from steadfit._model.rows import Rows

_ROWS = 300
# Each cell moves this share of the way to an end of the model's range: a normal draw with this
# mean and deviation, cut to between 0 and 1. So most cells stay, and a few reach the end.
_STEP = (-0.3, 0.6)


@dataclass(frozen=True)
class SourceFormula:
    model: SavedModel

    @cached_property
    def _rate(self) -> Equation:
        """The model's equation for an exposure of one."""
        equation = replace(self.model.equation, exposure=None, horizon=None)
        used = {feature.column for feature in equation.features}
        return replace(equation, columns=tuple(c for c in equation.columns if c.name in used))

    @property
    def columns(self) -> tuple[Column, ...]:
        return self._rate.columns

    @cached_property
    def equation(self) -> Equation:
        """The formula in numbers, where a form has named constants."""
        intercept, terms = self._rate.intercept, list[Term]()
        for term in self._rate.terms:
            if symbols_in(term.expression):
                constant, parts = in_numbers(call("mul", term.coefficient, term.expression))
                intercept, terms = intercept + constant, [*terms, *parts]
            else:
                terms.append(term)
        return replace(self._rate, intercept=intercept, terms=tuple(terms), form="")

    def predict(self, cells: Cells) -> Floats:
        """For rows whose levels are spelt as in the user's table."""
        known = {
            each.name: each.read(pd.Series(cells[each.name]))
            if isinstance(each, CategoryColumn)
            else cells[each.name]
            for each in self.columns
        }
        return self._rate.predict(known, len(next(iter(cells.values()))))

    def stand_in_rows(self, own: Rows, rng: np.random.Generator) -> Rows:
        """The user's inputs, spread over the model's ranges, with its predictions for targets.

        Their weights add up to the information that the model's own rows held.
        """
        donors = own.take(rng.integers(len(own), size=_ROWS))
        cells = {name: x for name, x in donors.cells.items() if name in self.model.inputs}
        cells |= {each.name: _moved(cells[each.name], each, rng) for each in self.columns}
        target, places = self.predict(cells), np.arange(_ROWS)
        count, error = len(own), spread(target)  # all that is known of a model with no score
        if self.model.ladder is not None:
            chosen = self.model.ladder.chosen
            count, error = chosen.intervals.ranks[-1], chosen.rmse
        rows = Rows(own.target_name, cells, target, donors.weights * count / _ROWS, places, places)
        if own.family.is_discrete:
            return replace(rows, family=own.family)
        if self._rate.scale == "log":  # the formula gives the mean, and logarithms the median
            error /= target.mean()
            rows = replace(rows, target=target / np.hypot(1, error))
        sigma = np.full(_ROWS, max(error, 1e-100) * np.sqrt(_ROWS / count))
        return replace(rows, weights=sigma**-2, sigma=sigma)


def _moved(cells: np.ndarray, column: Column, rng: np.random.Generator) -> np.ndarray:
    steps = rng.normal(*_STEP, len(cells)).clip(0, 1)
    if isinstance(column, CategoryColumn):
        is_alike = all(type(each) is type(column.labels[0]) for each in cells[~pd.isna(cells)])
        levels = rng.choice(np.array(column.labels, object), len(cells))
        return np.where((steps > 0) & is_alike, levels, cells)
    ends = rng.choice([column.low, column.high], len(cells))
    moved = cells + steps * (ends - cells)
    return moved if np.nansum(np.append(cells, ends) % 1) else moved.round()
