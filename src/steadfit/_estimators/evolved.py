"""What the two published methods share: their breeding parameters, their fit and its assessment."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

import pandas as pd
from threadpoolctl import threadpool_limits

from steadfit._arrays import Floats
from steadfit._design.design import Design
from steadfit._design.missing_codes import without_codes
from steadfit._errors import SteadfitError, UnavailableError
from steadfit._estimators.base import FormulaEstimator, Regressor
from steadfit._estimators.checks import check_clip, check_seed
from steadfit._estimators.progress_bar import monitored
from steadfit._estimators.record import Record, Run
from steadfit._estimators.training import (
    LEAST_ROWS,
    as_table,
    as_weights,
    target_without_limits,
    training_rows,
    with_groups,
)
from steadfit._model.assessment import Assessment
from steadfit._model.ladder import AssessedFormula, Ladder
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows
from steadfit._options.values import check_count, check_number
from steadfit._progress import Deadline

if TYPE_CHECKING:
    from steadfit._evolution.breeding import Breeding

_MOST_DEPTH = 20

Evolve: TypeAlias = Callable[[Rows, Run], Record]


# The dataclass writes the `__init__` that scikit-learn reads; `repr` and `==` stay scikit-learn's.
@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedEstimator(Regressor, FormulaEstimator):
    crossover_rate: float = 0.9
    mutation_rate: float = 0.1
    max_depth: int = 10
    functions: Iterable[str] | None = None
    categorical: Iterable[str | int] = ()
    keep_all: bool = False
    clip: str | bool | tuple[float | None, float | None] = "auto"
    assess: bool = False
    max_time: float | None = None
    random_state: Any = None
    verbose: bool = False

    @property
    def history_(self) -> pd.DataFrame:
        """One row for each generation, with the result so far. A loaded model has none."""
        return self._recorded("history_").history_table

    @property
    def assessment_(self) -> Assessment:
        """The method's scores on rows that it has not seen. It needs `assess=True`."""
        return self._assessed().assessment

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """The ends of a range that holds about `level` of new targets. It needs `assess=True`."""
        return self._assessed().interval(*self._read(X), level)

    def _recorded(self, attribute: str) -> Record:
        if not hasattr(self, "_record"):
            raise AttributeError(f"{attribute} is set by fit, and is not kept in a model file.")
        if isinstance(self._record, bytes):
            self._record: Record | bytes = pickle.loads(self._record)
        return cast(Record, self._record)

    def __getstate__(self) -> dict[str, Any]:
        """The record holds the engine's trees. Packed apart, it loads Numba only when asked for."""
        state = dict(super().__getstate__())
        if isinstance(state.get("_record"), Record):
            state["_record"] = pickle.dumps(state["_record"])
        return state

    def _assessed(self) -> AssessedFormula:
        self._require_fitted()
        if self._ladder is None:
            raise UnavailableError(
                "This model has no score and no intervals. They need a whole fit with assess=True."
            )
        return self._ladder.chosen

    def _breeding(self, paper: "Breeding") -> "Breeding":
        from steadfit._evolution.breeding import read_function

        functions = paper.functions
        if self.functions is not None:
            is_single = isinstance(self.functions, str) or not isinstance(self.functions, Iterable)
            texts: Any = [self.functions] if is_single else self.functions
            functions = tuple(map(read_function, texts))
        if not functions:
            raise SteadfitError("functions must name at least one function.")
        return replace(
            paper,
            functions=functions,
            max_depth=check_count("max_depth", self.max_depth, 0, _MOST_DEPTH),
            crossover_rate=check_number("crossover_rate", self.crossover_rate, 0, 1),
            mutation_rate=check_number("mutation_rate", self.mutation_rate, 0, 1),
        )

    def _design(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Design:
        """The rows to fit. These methods read codes for "missing", and look for nothing else."""
        frame = as_table(X)
        y, is_limit, notes = target_without_limits(y, len(frame), "this method cannot fit limits")
        weights = as_weights(sample_weight, len(frame)) * ~is_limit
        rows = training_rows(frame, y, weights, self.categorical)
        design = Design(rows) if self.keep_all else without_codes(rows)
        return with_groups(replace(design, notes=(*notes, *design.notes)), groups, len(frame))

    def _fit(self, X: Any, design: Design, evolve: Evolve) -> Record:
        """Run the method on the rows; and to assess it, again on each fold's, in equal times."""
        from steadfit._search.method_assessment import assessed_method, folds_for

        rows = design.rows
        clip, rng = check_clip(self.clip), check_seed(self.random_state)
        seconds = None if self.max_time is None else check_number("max_time", self.max_time)
        plan = folds_for(rows, check_seed(self.random_state), clip) if self.assess else None
        folds = [] if plan is None else plan.folds
        if any(len(fold.rows) < LEAST_ROWS for fold in folds):
            raise SteadfitError(
                f"Too few rows to assess: each fold must leave {LEAST_ROWS} to fit."
            )

        with threadpool_limits(1), monitored(verbose=self.verbose) as monitor:
            deadline = Deadline(seconds, stop=monitor.stop)
            records: list[Record] = []
            for done, own in enumerate([rows, *(fold.rows for fold in folds)]):
                start, end = done / (1 + len(folds)), (1 + done) / (1 + len(folds))
                run = Run(rng, clip, monitor.part(start, end), deadline.until(end))
                records.append(evolve(own, run))
                if monitor.stop.is_set():  # runs cut short would say nothing of the formula
                    plan = None
                    break
            equation, *refits = (record.result for record in records)
            ladder = None if plan is None else assessed_method(plan, equation, refits)
        if ladder is None:
            design.warn()
        self._keep(X, equation, rows)
        self._record = records[0]
        self._ladder: Ladder | None = ladder and design.recorded_in(ladder)
        return records[0]

    def _saved(self) -> SavedModel:
        return replace(super()._saved(), ladder=self._ladder)

    @classmethod
    def _restored(cls, saved: SavedModel) -> Self:
        model = super()._restored(saved)
        model._ladder = saved.ladder
        return model
