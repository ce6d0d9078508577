"""What the default method's regressor and classifier share: parameters, the fit and the ladder."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from steadfit._arrays import Floats
from steadfit._design.design import Design
from steadfit._estimators.checks import check_seed
from steadfit._estimators.formula import Formula
from steadfit._estimators.inference import InferenceMixin
from steadfit._estimators.preparing import named_table, search_settings, source_tables, table_design
from steadfit._estimators.progress_bar import monitored
from steadfit._estimators.response import as_given, with_weights_explained
from steadfit._estimators.units import table_units
from steadfit._inference.derived import with_profiles_kept
from steadfit._model.ladder import Ladder
from steadfit._model.model_file import SavedModel
from steadfit._options.checking import checked_options
from steadfit._options.table import Options
from steadfit._progress import Deadline


# The dataclass writes the `__init__` that scikit-learn reads; `repr` and `==` stay scikit-learn's.
@dataclass(kw_only=True, repr=False, eq=False)
class SearchingEstimator(InferenceMixin):
    _method = "formula"

    time: str | int | None = None
    keep_all: bool = False
    form: str | Sequence[str] | None = None
    constants: Mapping[str, float | tuple[float | None, float | None]] | None = None
    start: Mapping[str, float] | None = None
    by: str | int | None = None
    shared: str | Iterable[str] = ()
    smooth: bool = False
    refit: bool = False
    max_terms: int | None = None
    effort: float = 1.0
    monotonic: Mapping[Any, int] | None = None
    require: Iterable[str | int] = ()
    exclude: Iterable[str | int] = ()
    categorical: Iterable[str | int] = ()
    units: Mapping[Any, str] | str | None = None
    target_unit: str | None = None
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False

    def _options(self, **fit_arguments: Any) -> Options:
        return checked_options({**self.get_params(deep=False), **fit_arguments})

    def _fit(
        self, X: Any, y: Any, options: Options, amended: Callable[[Design], Design] = lambda x: x
    ) -> Self:
        """Read the table, search and keep the result. `amended` may change the design first."""
        from steadfit._search.search import find_formulas
        from steadfit._search.unit_labels import with_units
        from steadfit._search.workers import one_thread

        table, options = named_table(X, y, options)
        seed = int(check_seed(options.random_state).integers(2**63))
        with one_thread(), monitored(verbose=options.verbose) as monitor:
            deadline = Deadline(options.max_time, stop=monitor.stop)
            design = amended(table_design(table, options, deadline))
            options = replace(options, time=design.time)
            rows = with_weights_explained(design.rows, options, are_classes=is_classifier(self))
            rows, settings = search_settings(table, rows, options)
            sources = source_tables(table, rows, options)
            settings = replace(settings, deadline=deadline, monitor=monitor)
            units, unit_notes = table_units(X, list(table.frame), rows, options)
            ladder = find_formulas(rows, sources, replace(settings, units=units), seed)
            ladder = design.recorded_in(with_units(ladder, units, unit_notes) if units else ladder)
        self._keep(X, ladder.chosen.equation, as_given(rows, options))
        self._keep_ladder(ladder)
        return self

    @property
    def source_weights_(self) -> Floats:
        """For each row of the sources in turn, the chance that it follows the user's relation."""
        if self._rows is None:
            raise AttributeError("source_weights_ is set by fit, and is not kept in a model file.")
        return np.zeros(0) if self._ladder.source_weights is None else self._ladder.source_weights

    def with_terms(self, terms: int) -> Self:
        """The row of `ladder_` with that many terms, as a fitted model. Nothing is searched."""
        self._require_fitted()
        model = copy.copy(self)
        model._keep_ladder(self._ladder.choosing(terms))
        return model

    def _keep_ladder(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self.formula_ = Formula(ladder.chosen.equation)
        self.assessment_ = ladder.chosen.assessment
        rows = [
            (f.terms, f.r2, f.rmse, Formula(f.equation), f is ladder.chosen)
            for f in ladder.formulas
        ]
        self.ladder_ = pd.DataFrame(rows, columns=["terms", "r2", "rmse", "formula", "chosen"])

    def _saved(self) -> SavedModel:
        formulas = tuple(map(with_profiles_kept, self._ladder.formulas))
        return replace(super()._saved(), ladder=replace(self._ladder, formulas=formulas))

    @classmethod
    def _restored(cls, saved: SavedModel) -> Self:
        model = super()._restored(saved)
        assert saved.ladder is not None
        model._keep_ladder(saved.ladder)
        return model
