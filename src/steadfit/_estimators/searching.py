"""What the default method's regressor and classifier share: checking, searching and the ladder."""

import copy
from dataclasses import replace
from typing import Any, Self, cast

import pandas as pd

from steadfit._columns.columns import NumericColumn, describe, require_usable
from steadfit._columns.dated_columns import with_time_in_years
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
from steadfit._estimators.response import Response
from steadfit._estimators.sources import as_pairs, source_rows
from steadfit._estimators.times import with_times
from steadfit._estimators.training import (
    as_table,
    as_target,
    as_weights,
    group_codes,
    training_rows,
)
from steadfit._fitting.forms import Form, FormOptions
from steadfit._model.clipping import Clip
from steadfit._model.equation import SCALES
from steadfit._model.family import Scale
from steadfit._model.ladder import Ladder
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows
from steadfit._progress import Deadline
from steadfit._search.constraints import Constraints
from steadfit._search.settings import Settings

_MOST_TERMS = 60


class SearchingEstimator(InferenceMixin):
    _method = "formula"

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, response: Response, source: Any, groups: Any
    ) -> Self:
        from steadfit._search.search import find_formulas
        from steadfit._search.workers import one_thread

        frame = as_table(X)
        names, target = list(frame.columns), as_target(y, len(frame))[0]
        if self.time is not None:
            frame = with_time_in_years(frame, *check_columns("time", [self.time], names))
        response = response.checked(names, getattr(self, "scale", "auto"))
        options = check_form_options(self, names, known_variance=response.sigma is not None)
        forms = check_forms(self.form, names, target, options)
        if response.sigma is not None:
            sample_weight = weights_from_sigma(response.sigma, sample_weight, frame.index)
        excluded = [
            *check_columns("exclude", self.exclude, names),
            *filter(None, [response.exposure]),
        ]
        columns = named_columns(forms, options.by, [name for name in names if name not in excluded])
        rows, notes = self._rows_to_fit(frame, y, sample_weight, columns, for_form=bool(forms))
        rows = response.applied(rows, frame)
        time = None
        if self.time is not None:
            (name,) = check_columns("time", [self.time], names)
            if name in excluded or name == options.by:
                raise SteadfitError(
                    f"The time {name!r} cannot also be excluded, `by` or an exposure."
                )
            if source is not None:
                raise SteadfitError(
                    "A source cannot go with `time`: its later rows would leak into the score."
                )
            rows, time = with_times(rows, frame, name)
        settings = replace(self._settings(rows, names, excluded, forms, options), time=time)
        if options.known_variance:  # sigma is in the target's own units
            sizes = rows.family.on(settings.scales[0]).deviation(rows.target)
            rows = replace(rows, weights=rows.weights * sizes**2)
        if settings.fits_forms:
            check_pairing(settings, rows.encoded(), has_source=source is not None)
        found = zip(source_rows(source, rows, names, whole=False), as_pairs(source), strict=True)
        sources = [response.of_source(each, pair[0], names) for (each, _), pair in found]
        subjects = group_codes(groups, rows, len(frame))
        seed = int(check_seed(self.random_state).integers(2**63))
        as_given = response.as_given(rows)
        exposure = describe(as_given.cells).get(response.exposure) if response.exposure else None

        with one_thread(), monitored(verbose=self.verbose) as monitor:
            deadline = Deadline(self._time_limit(), stop=monitor.stop)
            settings = replace(
                settings, deadline=deadline, monitor=monitor, exposure=cast(NumericColumn, exposure)
            )
            ladder = find_formulas(rows, subjects, sources, settings, seed, notes)
        self._keep(X, ladder.chosen.equation, as_given)
        self._keep_ladder(ladder)
        return self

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
            scales=self._scales(
                rows, one=bool(forms) or options.known_variance or rows.censored is not None
            ),
            smooth=bool(self.smooth),
            forms=tuple(with_known_levels(form, sample) for form in forms),
            form_options=options,
            clip=self._clip(rows),
            n_jobs=check_jobs(self.n_jobs),
        )

    def _clip(self, rows: Rows) -> Clip:
        """The truth may lie beyond a censored target."""
        clip = check_clip(getattr(self, "clip", "auto"))
        return False if clip is None and rows.censored is not None else clip

    def _scales(self, rows: Rows, *, one: bool) -> tuple[Scale, ...]:
        if rows.family.is_discrete:
            return (rows.family.scale,)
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
