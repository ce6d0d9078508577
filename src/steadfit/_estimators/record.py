"""One run of a published method: what it is given, and the models that it leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._estimators.formula import Formula
from steadfit._expression.definitions import Definition
from steadfit._model.clipping import Clip, bounds
from steadfit._model.equation import Equation
from steadfit._model.rows import Sample
from steadfit._progress import Deadline, Monitor

if TYPE_CHECKING:
    from steadfit._evolution.features import Model
    from steadfit._evolution.standardising import Standardiser

_Step = TypeVar("_Step")

# A model, and any further figures of its row in a table.
RecordedModel = tuple["Model", dict[str, float]]


@dataclass(frozen=True)
class Run:
    rng: np.random.Generator
    clip: Clip
    monitor: Monitor
    deadline: Deadline

    def follow(self, generations: Iterator[_Step], most: int) -> list[_Step]:
        """Run a search to its end or to the time limit, for at least one generation."""
        steps = []
        for step in generations:
            steps.append(step)
            self.monitor.report("Evolving", len(steps) / most)
            if self.deadline.has_spent():
                break
        return steps


@dataclass(kw_only=True)
class Record:
    """A run's models. Turning one into a formula takes time, so the tables are made on demand."""

    sample: Sample
    standardiser: "Standardiser"
    definitions: Sequence[Definition]
    clip: Clip
    history: list[RecordedModel]
    front: list[RecordedModel] = field(default_factory=list)  # VR-GP's, as is the noise
    noise: float = 0.0
    source_weights: Floats = field(default_factory=lambda: np.zeros(0))  # TLGP's

    def equation(self, model: "Model") -> Equation:
        equation = self.standardiser.equation(model, self.sample, self.definitions)
        return equation.clipped(*bounds(self.clip, self.sample.target))

    @property
    def result(self) -> Equation:
        return self.equation(self.history[-1][0])

    @cached_property
    def history_table(self) -> pd.DataFrame:
        table = self._table(self.history)
        table.insert(0, "generation", range(1, len(table) + 1))
        return table

    @cached_property
    def front_table(self) -> pd.DataFrame:
        return self._table(self.front)

    def _table(self, entries: list[RecordedModel]) -> pd.DataFrame:
        distinct = {id(model): model for model, _ in entries}
        formulas = {key: Formula(self.equation(model)) for key, model in distinct.items()}
        return pd.DataFrame(
            {"error": model.error, **figures, "n_nodes": formula.n_nodes, "formula": formula}
            for model, figures in entries
            for formula in [formulas[id(model)]]
        )
