"""The steps from a table and checked options to what the default method's search is given."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from steadfit._columns.cells import as_numbers
from steadfit._columns.columns import Cells, NumericColumn, describe, require_usable
from steadfit._columns.dated_columns import with_time_in_years
from steadfit._design.design import Design
from steadfit._design.missing_codes import without_codes
from steadfit._design.reading import read_design
from steadfit._errors import SteadfitError, listed, refusal, rows_named
from steadfit._estimators.checks import check_clip, column_name
from steadfit._estimators.constraints import check_constraints
from steadfit._estimators.designing import design_request
from steadfit._estimators.forms import (
    check_forms,
    check_pairing,
    form_options,
    named_columns,
    weights_from_sigma,
    with_known_levels,
)
from steadfit._estimators.repeated import check_level_count, check_random, with_group_labels
from steadfit._estimators.response import as_given, with_family, with_family_of_source
from steadfit._estimators.sources import labelled_sources, source_formula, source_table
from steadfit._estimators.times import with_times
from steadfit._estimators.training import (
    as_table,
    as_target,
    as_weights,
    training_rows,
    with_groups,
)
from steadfit._fitting.forms import Form
from steadfit._model.equation import SCALES
from steadfit._model.family import Scale
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows
from steadfit._notes import Note
from steadfit._options.checking import with_column_names
from steadfit._options.table import Options
from steadfit._progress import Deadline
from steadfit._search.settings import Settings
from steadfit._transfer.given import GivenSource


class GivenTable(NamedTuple):
    """Every row and column that `fit` was given, and the forms as read against those columns."""

    frame: pd.DataFrame
    y: Any
    forms: tuple[Form, ...]


def named_table(X: Any, y: Any, options: Options) -> tuple[GivenTable, Options]:
    """The table as a DataFrame, and the options with its columns by name."""
    frame = as_table(X)
    names, target = list(frame.columns), as_target(y, len(frame))[0]
    options = with_column_names(options, partial(column_name, names))
    return GivenTable(frame, y, check_forms(options, frame, target)), options


def table_design(table: GivenTable, options: Options, deadline: Deadline) -> Design:
    """The rows to fit, with their subjects and time as the user names them or as they show."""
    design = with_groups(_usable_rows(table, options), options.groups, len(table.frame))
    if options.time:
        rows = with_times(design.rows, _with_time_read(table, options), options.time)[0]
        design = replace(design, rows=rows, time=options.time)
    request = design_request(table.frame, design.rows, table.forms, options, deadline)
    check_level_count(design.rows, options)
    found = read_design(design, request)
    check_random(found.rows, table.forms, options)
    if not options.random:
        return found
    labels = found.subject_labels if design.rows.groups is None else options.groups
    return replace(found, rows=with_group_labels(found.rows, labels))


def _usable_rows(table: GivenTable, options: Options) -> Design:
    """The columns that the search may use, in the rows that have all that a fit needs."""
    frame = _with_time_read(table, options)
    if options.sigma is None:
        weights = as_weights(options.sample_weight, len(frame))
    else:
        weights = weights_from_sigma(options.sigma, frame.index)
    barred = options.columns("exclude", "exposure")
    columns = named_columns(table.forms, options.by, [n for n in frame if n not in barred])

    needed = frame[columns.needed]
    blanks = needed.isna() | needed.astype(object).eq("")
    lacking, where = blanks.any(axis=1).to_numpy(), listed(needed.columns[blanks.any()])
    if lacking.any() and not weights[~lacking].any():
        raise SteadfitError(f"Every row has a blank in {where}.")
    notes = []
    if len(left_out := frame.index[lacking]):
        text = f"Left out {rows_named(left_out)}, with a blank in {where}."
        notes.append(Note(text, kind="rows left out", rows=left_out))

    codes = {*columns.categories, *options.categorical} & set(columns.used)
    rows = training_rows(
        frame[columns.used], table.y, weights * ~lacking, codes, for_form=bool(table.forms)
    )
    rows = replace(rows, by=options.by)
    design = Design(rows)
    if not options.keep_all:
        per_row = {name: x[rows.positions] for name, x in _per_row(frame, options).items()}
        spared = options.columns("time")
        design = without_codes(rows, needed=columns.needed, spared=spared, per_row=per_row)
    return replace(
        design, rows=with_family(design.rows, frame, options), notes=(*notes, *design.notes)
    )


def _per_row(frame: pd.DataFrame, options: Options) -> Cells:
    """The weights, known deviations and exposure that were given, by the user's names for them."""
    exposure = None if options.exposure is None else frame[options.exposure]
    # A share's trials may well be 99, and the share is then a measurement like any other.
    weights = None if options.family == "binomial" else options.sample_weight
    given = {"the weights": weights, "sigma": options.sigma}
    found = {
        str(getattr(values, "name", None) or role): np.asarray(values, float)
        for role, values in given.items()
        if np.asarray(values).shape == (len(frame),)
    }
    return found if exposure is None else {**found, str(exposure.name): as_numbers(exposure)}


def _with_time_read(table: GivenTable, options: Options) -> pd.DataFrame:
    return with_time_in_years(table.frame, options.time) if options.time else table.frame


def search_settings(table: GivenTable, rows: Rows, options: Options) -> tuple[Rows, Settings]:
    """The options as the search takes them, and the rows with their times and final weights."""
    time = exposure = None
    if options.time:
        rows, time = with_times(rows, _with_time_read(table, options), options.time)
    if options.exposure:
        exposure = describe(as_given(rows, options).cells).get(options.exposure)
    sample = rows.encoded()
    if not table.forms and rows.groups is None:  # subjects alone still have a mean
        require_usable(sample.values)
    clip = check_clip(options.clip)
    settings = Settings(
        max_terms=options.max_terms,
        effort=options.effort,
        scales=_scales(rows, options),
        # The truth may lie beyond a censored target.
        clip=False if clip is None and rows.censored is not None else clip,
        constraints=check_constraints(options, sample, table.frame.shape[1]),
        smooth=options.smooth,
        refit=options.refit,
        forms=tuple(with_known_levels(form, sample) for form in table.forms),
        form_options=form_options(options),
        exposure=cast(NumericColumn | None, exposure),
        time=time,
        n_jobs=options.n_jobs,
    )
    if settings.fits_forms:
        check_pairing(settings)
    if options.sigma is not None:  # which is in the target's own units
        sizes = rows.family.on(settings.scales[0]).deviation(rows.target)
        rows = replace(rows, weights=rows.weights * sizes**2)
    return rows, settings


def _scales(rows: Rows, options: Options) -> tuple[Scale, ...]:
    """The scales on which formulas compete."""
    if rows.family.is_discrete:
        return (rows.family.scale,)
    choice = options.scale
    needs_one = options.forms or options.sigma is not None or rows.censored is not None
    if choice == "auto" and needs_one:
        choice = "linear"
    if rows.target.min() > 0:
        return tuple(scale for scale in SCALES if choice in {"auto", scale})
    if choice == "log":
        row = rows.labels[rows.target.argmin()]
        raise refusal(
            f"The log scale needs a positive target, but row {row} has {rows.target.min():g}.",
            kind="impossible target",
            rows=[row],
        )
    return ("linear",)


def source_tables(table: GivenTable, rows: Rows, options: Options) -> list[GivenSource]:
    """Each source as a model, or with its rows read as the table's own were."""
    names, found = list(table.frame.columns), list[GivenSource]()
    for label, each in labelled_sources(options.source):
        if isinstance(each, SavedModel):
            found.append(source_formula(each, label, rows))
            continue
        read = source_table(each, label, rows, names, whole=False, keep_all=options.keep_all)
        found.append(read._replace(rows=with_family_of_source(read.rows, each[0], names, options)))
    return found
