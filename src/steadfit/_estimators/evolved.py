"""What the two published methods share: their breeding parameters and their record of a run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits

from steadfit._errors import SteadfitError
from steadfit._estimators.base import FormulaEstimator, Regressor
from steadfit._estimators.checks import check_choice, check_count, check_number
from steadfit._estimators.formula import Formula
from steadfit._estimators.progress_bar import monitored
from steadfit._model.clipping import Bounds
from steadfit._model.equation import Equation
from steadfit._model.rows import Rows, Sample
from steadfit._progress import Deadline

if TYPE_CHECKING:
    from steadfit._evolution.breeding import Breeding
    from steadfit._evolution.features import Model
    from steadfit._evolution.standardising import Standardiser

_Step = TypeVar("_Step")

# The operators that are defined for every input, which these methods require.
_FUNCTIONS = (
    *("add", "sub", "mul", "aq", "max", "min", "neg", "abs", "square"),
    *("sqrt_abs", "soft_log", "sin", "cos"),
)
_MOST_DEPTH = 20

# A model, and any further figures of its row in a table.
RecordedModel = tuple["Model", dict[str, float]]


@dataclass
class Record:
    """A run's models. Turning one into a formula takes time, so the tables are made on demand."""

    sample: Sample
    standardiser: "Standardiser"
    bounds: Bounds
    history: list[RecordedModel]
    front: list[RecordedModel]

    def equation(self, model: "Model") -> Equation:
        return self.standardiser.equation(model, self.sample).clipped(*self.bounds)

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


class EvolvedEstimator(Regressor, FormulaEstimator):
    functions: Iterable[str] | None
    generations: int
    crossover_rate: float
    mutation_rate: float
    max_depth: int
    verbose: bool
    _record: Record

    @property
    def history_(self) -> pd.DataFrame:
        """One row for each generation, with the result so far. A loaded model has none."""
        return self._recorded("history_").history_table

    def _recorded(self, attribute: str) -> Record:
        if not hasattr(self, "_record"):
            raise AttributeError(f"{attribute} is set by fit, and is not kept in a model file.")
        return self._record

    def _breeding(self, paper: "Breeding") -> "Breeding":
        given = [self.functions] if isinstance(self.functions, str) else self.functions
        names = paper.functions if given is None else tuple(given)
        if not names:
            raise SteadfitError("functions must name at least one function.")
        return replace(
            paper,
            functions=tuple(check_choice("function", name, _FUNCTIONS) for name in names),
            max_depth=check_count("max_depth", self.max_depth, 0, _MOST_DEPTH),
            crossover_rate=check_number("crossover_rate", self.crossover_rate, 0, 1),
            mutation_rate=check_number("mutation_rate", self.mutation_rate, 0, 1),
        )

    def _follow(self, generations: Iterator[_Step]) -> list[_Step]:
        """Run a search to its end or to the time limit, for at least one generation."""
        steps = []
        with threadpool_limits(1), monitored(verbose=self.verbose) as monitor:
            deadline = Deadline(self._time_limit(), stop=monitor.stop)
            for step in generations:
                steps.append(step)
                monitor.report("Evolving", len(steps) / self.generations)
                if deadline.has_spent():
                    break
        return steps

    def _keep_record(self, X: Any, rows: Rows, record: Record) -> None:
        self._keep(X, record.equation(record.history[-1][0]), rows)
        self._record = record
