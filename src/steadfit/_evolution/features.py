"""Populations of constructed features, each individual scored by a ridge model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats, Floats32, Integers
from steadfit._engine import ridge
from steadfit._engine.pool import Pool
from steadfit._engine.trees import Trees, evaluate

# Changes the outputs in the given slots, in place, before they are regressed on.
Prepare: TypeAlias = Callable[[Floats32, Integers], None]


class Data(NamedTuple):
    """Standardised training rows."""

    columns: Floats  # (columns, rows)
    target: Floats
    weights: Floats  # they average one

    def take(self, rows: Flags) -> "Data":
        """Some of the rows, with their weights as they are."""
        return Data(self.columns[:, rows], self.target[rows], self.weights[rows])

    def sample(self, most: int, rng: np.random.Generator) -> "Data":
        if len(self.target) <= most:
            return self
        rows = rng.choice(len(self.target), most, replace=False)
        return Data(
            self.columns[:, rows], self.target[rows], self.weights[rows] / self.weights[rows].mean()
        )


class Population(NamedTuple):
    """Individuals and their ridge fits, as arrays with one row for each individual."""

    members: Integers  # the slots of its trees in the pool
    coefficients: Floats32
    residuals: Floats32
    errors: Floats
    penalties: Floats32

    def take(self, rows: Integers) -> "Population":
        return Population._make(field.take(rows, axis=0) for field in self)

    def join(self, other: "Population") -> "Population":
        return Population._make(np.concatenate(pair) for pair in zip(self, other, strict=True))


@dataclass(frozen=True)
class Model:
    """One individual, copied out of its search: intercept + Σ coefficient × tree."""

    trees: Trees
    coefficients: Floats
    intercept: float
    error: float

    def predict(self, columns: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.intercept + self.coefficients @ evaluate(self.trees, columns)


@dataclass(frozen=True)
class Problem:
    """A search's training rows, its pool of evaluated trees, and the ridge task on those."""

    columns: Floats  # (columns, rows)
    target: Floats
    weights: Floats
    pool: Pool
    task: ridge.Regression
    prepare: Prepare | None = None

    def score(self, members: Integers, new_slots: Integers) -> Population:
        if self.prepare is not None:
            self.prepare(self.pool.outputs, new_slots)
        ridge.standardise(self.pool.outputs, new_slots, self.task)
        return Population(members, *ridge.fit(self.pool.outputs, members, self.task))

    def residuals(self, population: Population) -> Floats32:
        """Each individual's leave-one-out residuals, without weights or padding."""
        return population.residuals[:, : self.task.rows] / self.task.roots[: self.task.rows]

    def model(self, population: Population, individual: int) -> Model:
        slots = population.members[individual]
        slopes = population.coefficients[individual] * self.task.scales[slots].astype(float)
        slots, slopes = slots[slopes != 0], slopes[slopes != 0]
        intercept = self.target @ self.weights / self.task.rows - slopes @ self.task.means[slots]
        error = population.errors[individual]
        return Model(self.pool.trees.take(slots), slopes, float(intercept), float(error))
