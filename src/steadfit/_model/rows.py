"""Training rows, before and after their columns become numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.operators import Values
from steadfit._expression.tree import features_in
from steadfit._model.equation import Equation, Scale, Term
from steadfit._tables.columns import Cells, Column, describe, encode
from steadfit._tables.writing import Writing


@dataclass(frozen=True)
class Sample:
    """Training rows, encoded."""

    target_name: str
    columns: Mapping[str, Column]
    values: Values
    target: Floats
    weights: Floats  # they average one

    def equation(
        self, intercept: float, terms: Iterable[Term], scale: Scale = "linear"
    ) -> Equation:
        terms = tuple(terms)
        used = {feature.column for term in terms for feature in features_in(term.expression)}
        columns = tuple(column for name, column in self.columns.items() if name in used)
        return Equation(self.target_name, float(intercept), terms, columns, scale)

    def mean(self, values: Floats) -> float:
        return float(np.mean(self.weights * values))


@dataclass(frozen=True)
class Rows:
    """Training rows as they came: blanks are still blank, and categories are labels."""

    target_name: str
    cells: Cells
    target: Floats
    weights: Floats
    positions: Integers  # in the user's table
    labels: np.ndarray  # from its index, for messages
    writings: Mapping[str, Writing] = field(default_factory=dict)  # of columns that are not plain

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> "Rows":
        cells = {name: column[rows] for name, column in self.cells.items()}
        by_row = (self.target, self.weights, self.positions, self.labels)
        target, weights, positions, labels = (each[rows] for each in by_row)
        return Rows(self.target_name, cells, target, weights, positions, labels, self.writings)

    def encoded(self) -> Sample:
        """With fills and levels from these rows alone."""
        columns = describe(self.cells, self.writings)
        weights = self.weights / self.weights.mean()
        return Sample(self.target_name, columns, encode(columns, self.cells), self.target, weights)


def stacked(tables: list[Rows]) -> Rows:
    """One under another, each with weights that average one. A missing column is blank."""
    first = tables[0]
    cells = {}
    for name, column in first.cells.items():
        blank = None if column.dtype == object else np.nan
        parts = [rows.cells.get(name, np.full(len(rows), blank)) for rows in tables]
        cells[name] = np.concatenate(parts)
    by_row = [(t.target, t.weights / t.weights.mean(), t.positions, t.labels) for t in tables]
    target, weights, positions, labels = map(np.concatenate, zip(*by_row, strict=True))
    return Rows(first.target_name, cells, target, weights, positions, labels, first.writings)
