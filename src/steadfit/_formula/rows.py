"""Training rows, before and after their columns become numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._formula.columns import Cells, Column, describe, encode
from steadfit._formula.equation import Equation, Scale, Term
from steadfit._formula.expression import readings
from steadfit._formula.operators import Values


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
        used = {reading.column for term in terms for reading in readings(term.expression)}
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

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> "Rows":
        cells = {name: column[rows] for name, column in self.cells.items()}
        return Rows(
            self.target_name,
            cells,
            self.target[rows],
            self.weights[rows],
            self.positions[rows],
            self.labels[rows],
        )

    def encoded(self) -> Sample:
        """With fills and levels from these rows alone."""
        columns = describe(self.cells)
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
    return Rows(
        first.target_name,
        cells,
        np.concatenate([rows.target for rows in tables]),
        np.concatenate([rows.weights / rows.weights.mean() for rows in tables]),
        np.concatenate([rows.positions for rows in tables]),
        np.concatenate([rows.labels for rows in tables]),
    )
