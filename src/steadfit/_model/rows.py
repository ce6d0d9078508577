"""Training rows, before and after their columns become numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import Cells, Column, describe, encode
from steadfit._columns.writing import Writing
from steadfit._expression.operators import Values
from steadfit._expression.tree import features_in
from steadfit._model.equation import Equation, Term
from steadfit._model.estimates import FEW_LEVELS
from steadfit._model.family import GAUSSIAN, Family, Scale


@dataclass(frozen=True)
class Sample:
    """Training rows as numbers: with blanks filled, and with levels as 0 or 1."""

    target_name: str
    columns: Mapping[str, Column]
    values: Values
    target: Floats
    weights: Floats  # they average one
    family: Family = GAUSSIAN

    def equation(
        self, intercept: float, terms: Iterable[Term], scale: Scale = "linear"
    ) -> Equation:
        terms = tuple(terms)
        used = {feature.column for term in terms for feature in features_in(term.expression)}
        columns = tuple(column for name, column in self.columns.items() if name in used)
        return Equation(
            self.target_name, float(intercept), terms, columns, scale, family=self.family.name
        )

    def typical_target(self) -> float:
        """The target's weighted mean, but never a chance of 0 or 1, nor a rate of 0."""
        if not np.ptp(self.target):
            return float(
                self.family.first_means(self.target)[0]
                if self.target[0] in self.family.possible
                else self.target[0]
            )
        return self.mean(self.target)

    def mean(self, values: Floats) -> float:
        return float(np.mean(self.weights * values))


@dataclass(frozen=True)
class Rows:
    """Training rows as they came: blanks are still blank, and categories are labels."""

    target_name: str
    cells: Cells
    target: Floats
    weights: Floats  # each row's own, times its trials or exposure, over its known variance
    positions: Integers  # in the user's table
    labels: np.ndarray  # from its index, for messages
    writings: Mapping[str, Writing] = field(default_factory=dict)  # of columns that are not plain
    family: Family = GAUSSIAN
    censored: Integers | None = None  # −1 where the truth is below the target, and 1 where above
    exposure: Floats | None = None  # the target is then a rate, and the weights include this
    trials: Floats | None = None  # of shares
    sigma: Floats | None = None  # each row's known standard deviation
    columns_of: Mapping[str, str] = field(default_factory=dict)  # that held "trials" and "sigma"
    times: Floats | None = None
    groups: Integers | None = None  # the rows of one subject have one number
    group_labels: np.ndarray | None = None  # each row's subject, as the user names it
    by: str | None = None  # the column whose levels have constants of their own
    # By column, the numbers such as −999 that were read as blanks.
    missing_codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> "Rows":
        by_row: dict[str, Any] = {
            name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)
        }
        return replace(self, cells={name: x[rows] for name, x in self.cells.items()}, **by_row)

    @property
    def is_binary(self) -> bool:
        """Whether each row is one trial, which leaves no room for overdispersion."""
        return self.family.possible == (0, 1) and self.trials is None and not any(self.target % 1)

    @property
    def is_plate(self) -> bool:
        """Whether `by` has many levels."""
        return len(set(self.cells.get(self.by or "", ()))) > FEW_LEVELS

    @property
    def own_weights(self) -> Floats:
        """The user's plain weights, without trials, exposure or sigma. They average one."""
        if self.sigma is not None or self.trials is not None:
            return np.ones(len(self))
        weights = self.weights if self.exposure is None else self.weights / self.exposure
        return weights / weights.mean()

    @property
    def events(self) -> float:
        """The total count of events; for yes or no, that of the rarer outcome."""
        events = float(self.weights @ self.target)
        return (
            min(events, float(self.weights.sum()) - events) if self.family.possible[1] else events
        )

    def as_counts(self) -> "Rows":
        """The rows with counts as their target, in place of rates weighted by an exposure."""
        if self.exposure is None:
            return self
        counts, weights = np.round(self.target * self.exposure, 9), self.weights / self.exposure
        return replace(self, target=counts, weights=weights, exposure=None)

    def as_reported(self, predictions: Floats) -> Floats:
        """The predictions, with any that lies beyond a censored row's limit moved to it."""
        if self.censored is None:
            return predictions
        return np.where(self.censored * (predictions - self.target) > 0, self.target, predictions)

    def encoded(self) -> Sample:
        """The rows as numbers, with fills for blanks and levels taken from these rows alone."""
        columns = describe(self.cells, self.writings, self.missing_codes)
        weights = self.weights / self.weights.mean()
        # A plate's levels look up their constants, and an indicator for each would not fit.
        barred = self.by if self.is_plate else None
        inputs = {name: column for name, column in columns.items() if name != barred}
        return Sample(
            self.target_name,
            columns,
            encode(inputs, self.cells),
            self.target,
            weights,
            self.family,
        )


def stacked(tables: list[Rows]) -> Rows:
    """The tables' rows as one, each table's weights averaging one. A missing column is blank."""
    first = tables[0]
    cells = {}
    for name, column in first.cells.items():
        blank = None if column.dtype == object else np.nan
        parts = [rows.cells.get(name, np.full(len(rows), blank)) for rows in tables]
        cells[name] = np.concatenate(parts)
    by_row = [(t.target, t.weights / t.weights.mean(), t.positions, t.labels) for t in tables]
    target, weights, positions, labels = map(np.concatenate, zip(*by_row, strict=True))
    rows = Rows(first.target_name, cells, target, weights, positions, labels, first.writings)
    return replace(rows, family=first.family, missing_codes=first.missing_codes)
