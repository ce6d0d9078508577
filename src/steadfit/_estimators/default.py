"""The default method as a scikit-learn estimator."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, listed, rows_named
from steadfit._estimators.checks import (
    check_choice,
    check_clip,
    check_columns,
    check_count,
    check_jobs,
    check_number,
    check_seed,
)
from steadfit._estimators.constraints import check_monotonic, check_required
from steadfit._estimators.forms import (
    NamedColumns,
    check_form_options,
    check_forms,
    check_pairing,
    named_columns,
    weights_from_sigma,
    with_known_levels,
)
from steadfit._estimators.formula import Formula
from steadfit._estimators.inference import InferenceMixin
from steadfit._estimators.progress_bar import monitored
from steadfit._estimators.sources import source_rows
from steadfit._estimators.training import (
    as_table,
    as_target,
    as_weights,
    group_codes,
    training_rows,
)
from steadfit._fitting.forms import Form, FormOptions
from steadfit._model.equation import SCALES, Scale
from steadfit._model.ladder import Ladder
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows
from steadfit._progress import Deadline
from steadfit._search.constraints import Constraints
from steadfit._search.settings import Settings
from steadfit._tables.columns import require_usable

_MOST_TERMS = 60


class FormulaRegressor(InferenceMixin):
    """Finds one short formula, and says how far to trust it.

    The mean, a straight line, a law and a sum of readable terms compete on held-out rows, and the
    simplest that is not clearly worse wins. docs/reference.md describes every parameter.

    After `fit`: `formula_`, `assessment_` and `ladder_`.
    """

    _method = "formula"

    def __init__(
        self,
        *,
        form: str | Sequence[str] | None = None,
        constants: Mapping[str, float | tuple[float | None, float | None]] | None = None,
        start: Mapping[str, float] | None = None,
        by: str | int | None = None,
        shared: str | Iterable[str] = (),
        smooth: bool = False,
        max_terms: int | None = None,
        effort: float = 1.0,
        scale: str = "auto",
        monotonic: Mapping[Any, int] | None = None,
        require: Iterable[str | int] = (),
        exclude: Iterable[str | int] = (),
        categorical: Iterable[str | int] = (),
        clip: str | bool | tuple[float | None, float | None] = "auto",
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.form = form
        self.constants = constants
        self.start = start
        self.by = by
        self.shared = shared
        self.smooth = smooth
        self.max_terms = max_terms
        self.effort = effort
        self.scale = scale
        self.monotonic = monotonic
        self.require = require
        self.exclude = exclude
        self.categorical = categorical
        self.clip = clip
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        source: Any = None,
        groups: Any = None,
        sigma: Any = None,
    ) -> Self:
        """Search for a formula. `X` is a DataFrame or an array, and may hold text and blanks.

        `source` is a related table as a pair (X, y), or a list of such pairs. `groups` labels the
        rows that come from one subject, so that they are held out together. `sigma` is each row's
        known standard deviation.
        """
        from steadfit._search.search import find_formulas
        from steadfit._search.workers import one_thread

        frame = as_table(X)
        names, target = list(frame.columns), as_target(y, len(frame))[0]
        options = check_form_options(self, names, known_variance=sigma is not None)
        forms = check_forms(self.form, names, target, options)
        if sigma is not None:
            sample_weight = weights_from_sigma(sigma, sample_weight, frame.index)
        excluded = check_columns("exclude", self.exclude, names)
        columns = named_columns(forms, options.by, [name for name in names if name not in excluded])
        rows, notes = self._rows_to_fit(frame, y, sample_weight, columns, for_form=bool(forms))
        settings = self._settings(rows, names, excluded, forms, options)
        if options.known_variance and settings.scales == ("log",):
            rows = replace(rows, weights=rows.weights * rows.target**2)  # sigma is in its own units
        if settings.fits_forms:
            check_pairing(settings, rows.encoded(), has_source=source is not None)
        sources = [each for each, _ in source_rows(source, rows, names, whole=False)]
        subjects = group_codes(groups, rows, len(frame))
        seed = int(check_seed(self.random_state).integers(2**63))

        with one_thread(), monitored(verbose=self.verbose) as monitor:
            deadline = Deadline(self._time_limit(), stop=monitor.stop)
            settings = replace(settings, deadline=deadline, monitor=monitor)
            ladder = find_formulas(rows, subjects, sources, settings, seed, notes)
        self._keep(X, ladder.chosen.equation, rows)
        self._keep_ladder(ladder)
        return self

    def predict_interval(
        self, X: Any, level: float = 0.9, of: str = "value"
    ) -> tuple[Floats, Floats]:
        """The ends of a range that holds about `level` of new targets, for rows like training's.

        With `of="curve"`, the confidence band for the curve itself.
        """
        if check_choice("of", of, ("value", "curve")) == "curve":
            return self._band(X, level)
        predictions = self.predict(X)
        return self._ladder.chosen.intervals.around(predictions, level)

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

    def _rows_to_fit(
        self,
        frame: pd.DataFrame,
        y: Any,
        sample_weight: Any,
        columns: NamedColumns,
        *,
        for_form: bool,
    ) -> tuple[Rows, list[str]]:
        """And a note on any that were left out."""
        codes = columns.categories | set(
            check_columns("categorical", self.categorical, list(frame))
        )
        needed = frame[columns.needed]
        blanks = needed.isna() | needed.astype(object).eq("")
        lacking, weights = blanks.any(axis=1).to_numpy(), as_weights(sample_weight, len(frame))
        if lacking.any() and not weights[~lacking].any():
            raise SteadfitError(f"Every row has a blank in {listed(needed.columns[blanks.any()])}.")
        rows = training_rows(
            frame[columns.used], y, weights * ~lacking, codes & set(columns.used), for_form=for_form
        )
        where = (
            f"{rows_named(frame.index[lacking])}, with a blank in "
            f"{listed(needed.columns[blanks.any()])}"
        )
        return rows, [f"Left out {where}."] if lacking.any() else []

    def _settings(
        self,
        rows: Rows,
        names: list[str],
        excluded: list[str],
        forms: tuple[Form, ...],
        options: FormOptions,
    ) -> Settings:
        sample = rows.encoded()
        if not forms:
            require_usable(sample.values)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms, 1, _MOST_TERMS)
        return Settings(
            max_terms=self.max_terms,
            constraints=Constraints(
                check_required(self.require, names, excluded, sample, self.max_terms),
                check_monotonic(self.monotonic, names, excluded, sample),
            ),
            effort=check_number("effort", self.effort, least=0.01),
            scales=self._scales(rows, one=bool(forms) or options.known_variance),
            smooth=bool(self.smooth),
            forms=tuple(with_known_levels(form, sample) for form in forms),
            form_options=options,
            clip=check_clip(self.clip),
            n_jobs=check_jobs(self.n_jobs),
        )

    def _scales(self, rows: Rows, *, one: bool) -> tuple[Scale, ...]:
        choice = check_choice("scale", self.scale, ("auto", *SCALES))
        choice = "linear" if one and choice == "auto" else choice
        if rows.target.min() > 0:
            return tuple(scale for scale in SCALES if choice in {"auto", scale})
        if choice == "log":
            row = rows.labels[rows.target.argmin()]
            raise SteadfitError(
                f"The log scale needs a positive target, but row {row} has {rows.target.min():g}."
            )
        return ("linear",)

    def _saved(self) -> SavedModel:
        return replace(super()._saved(), ladder=self._ladder)

    @classmethod
    def _restored(cls, saved: SavedModel) -> Self:
        model = super()._restored(saved)
        assert saved.ladder is not None
        model._keep_ladder(saved.ladder)
        return model
