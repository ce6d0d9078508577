"""How a table was made, read before any search: its slips, its subjects and its time."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import Cells
from steadfit._columns.numerals import text_of
from steadfit._design.design import KEEP_ALL, Design
from steadfit._design.form_fits import form_fits
from steadfit._design.plain_fit import likeliest
from steadfit._design.slips import examined_rows, find_slips
from steadfit._design.subject_labels import filled_labels, is_typed_once, subject_codes
from steadfit._design.subjects import (
    find_clusters,
    find_subjects,
    names_of_subjects,
    numbered_within,
    traits_of_unnamed_subjects,
)
from steadfit._design.time import drifts_along, is_clean_curve, is_clock, is_scattered
from steadfit._errors import listed, rows_named
from steadfit._fitting.forms import Form, FormOptions
from steadfit._model.rows import Rows
from steadfit._notes import Mention, Note
from steadfit._search.validation.near_copies import near_copies


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user has said about a table's design, and what is left to be found."""

    free: Cells  # the columns that no option or form names, for every row of the user's table
    dates: Collection[str] = ()  # those of them that hold dates
    forms: tuple[Form, ...] = ()  # those that leave nothing to a search
    form_options: FormOptions = field(default_factory=FormOptions)
    seeks_groups: bool = True
    seeks_time: bool = True
    keeps_all: bool = False
    has_source: bool = False


def read_design(design: Design, request: Request) -> Design:
    """The design with the slips, the subjects and the time that the rows show.

    Slips go first, since they spoil every fit; and subjects before time, since they may look like a
    drift.
    """
    clocks = [
        name
        for name, cells in request.free.items()
        if is_clock(name, cells[design.rows.positions], is_date=name in request.dates)
    ]
    design = _with_subjects(_without_slips(design, request, clocks), request, clocks)
    if request.seeks_time and design.time is None:
        design = _with_time(design, request, clocks)
    if request.seeks_groups and design.rows.groups is None and design.time is None:
        design = _with_unnamed_subjects(design)
    return design


def _without_slips(design: Design, request: Request, clocks: list[str]) -> Design:
    sample = design.rows.take(examined_rows(design.rows))
    times = [request.free[name][sample.positions] for name in clocks]
    times += [] if sample.times is None else [sample.times]
    fit_forms = partial(form_fits, sample, request.forms, request.form_options)
    slips = find_slips(sample, fit_forms if request.forms else None, times, len(design.rows))
    if not slips.columns:
        return design

    rows, columns = list(slips.columns), np.array(list(slips.columns.values()))
    positions, labels = sample.positions[rows], sample.labels[rows]
    found = listed(
        f"{name} may be mistyped in {rows_named(labels[columns == name])}"
        for name in np.unique(columns)
    )
    found += ", being far from what the other rows show"
    rest = design.without(positions)
    if slips.wreck and not request.keeps_all and _has_groups_to_spare(rest.rows.groups):
        text = f"{found}. Set aside {rows_named(labels)}: the fit and its score are for the rest."
        return rest.noting(Note(text, kind="slips", rows=labels, remedy=KEEP_ALL))
    note = Note(f"{found}. The fit uses every row.", kind="doubtful rows", rows=labels)
    return replace(design, doubtful=tuple(positions.tolist())).noting(note)


def _has_groups_to_spare(groups: Integers | None) -> bool:
    return groups is None or len(np.unique(groups)) >= 3


def _with_subjects(design: Design, request: Request, clocks: list[str]) -> Design:
    labels = {
        name: filled_labels(cells, keeps_codes=request.keeps_all)
        for name, cells in request.free.items()
        if name not in request.dates
    }
    rows = design.rows
    free = {name: cells[rows.positions] for name, cells in labels.items()}
    if rows.groups is None and request.seeks_groups:
        name = find_subjects(rows, {**rows.cells, **free}, free)
        if name is None and request.forms:
            unused = {n: x for n, x in free.items() if n not in clocks}
            name = _clusters_of_form(rows, request, unused)
        if name is not None:
            design = _grouped_by(design, name, labels, request)
    rows = design.rows
    if rows.groups is None:
        return design
    names = [design.groups, *names_of_subjects(free, rows.groups)]
    dropped = [name for name in dict.fromkeys(names) if name in free]
    cells = {name: cells for name, cells in rows.cells.items() if name not in dropped}
    groups = np.unique(rows.groups, return_inverse=True)[1]
    design = replace(
        design,
        rows=replace(rows, cells=cells, groups=groups),
        groups=design.groups or next(iter(dropped), None),
    )
    if others := [name for name in dropped if name in rows.cells and name != design.groups]:
        text = f"Left out {listed(others)}, which would name the subjects."
        remedy = ("To use one as an input, name it in ", Mention("require"), ".")
        return design.noting(Note(text, kind="names of subjects", remedy=remedy))
    return design


def _clusters_of_form(rows: Rows, request: Request, unused: Cells) -> str | None:
    @cache
    def residuals() -> Floats:
        fits = form_fits(rows, request.forms, request.form_options, np.ones(len(rows), bool))
        return likeliest(fits).residuals if fits else np.zeros(len(rows))

    return find_clusters(rows, unused, residuals)


def _grouped_by(design: Design, name: str, columns: Cells, request: Request) -> Design:
    """The design with the column `name` as its groups. `columns` have all the table's rows."""
    rows, labels = design.rows, columns[name]
    fitted = {other: cells[rows.positions] for other, cells in columns.items()}
    blank, remarks = pd.isna(fitted[name]), []
    if is_typed_once(request.free[name]):
        remarks.append("A blank stands for the subject above it.")
    elif blank.any():
        remarks.append(
            f"A row that names none ({rows_named(rows.labels[blank])}) counts as one more."
        )
    outer, are_different = numbered_within(rows, name, {**rows.cells, **fitted})
    if outer is not None and are_different:
        levels = {**rows.cells, **fitted}[outer]
        pairs = zip(levels[~blank].tolist(), fitted[name][~blank].tolist(), strict=True)
        labels = labels.astype(object)
        labels[rows.positions[~blank]] = [" ".join(map(text_of, pair)) for pair in pairs]
        remarks.append(f"Each {outer} has its own, though their numbers recur.")
    groups = subject_codes(labels[rows.positions])
    count = f"{len(np.unique(groups[~blank])):,} subjects"
    if outer is not None and not are_different:
        count = "the subjects"
        remarks.append(f"Rows with one number are held out together, whatever their {outer}.")
    note = Note(
        f"Took {name} as naming {count}: it is no input, and the score and errors are for new "
        "subjects.",
        *(f" {remark}" for remark in remarks),
        kind="subjects",
        column=name,
        remedy=("If its levels are no subjects, set ", Mention("groups", False), "."),
    )
    grouped = replace(design, rows=replace(rows, groups=groups), groups=name, subject_labels=labels)
    return grouped.noting(note)


def _with_time(design: Design, request: Request, clocks: list[str]) -> Design:
    rows = design.rows
    for name in clocks:
        times = request.free[name][rows.positions]
        if is_scattered(rows, times) or not drifts_along(rows, times, clocks):
            continue
        is_input = name in rows.cells and rows.cells[name].dtype != object
        if is_input and not np.isnan(times).any() and is_clean_curve(rows.target, times):
            continue
        found = f"{rows.target_name} drifts or cycles along {name}"
        if request.has_source or np.isnan(times).any():
            obstacle = "a source is given" if request.has_source else "some rows lack it"
            text = (
                f"{found}, so the score is too hopeful for later rows. It was not taken as the "
                f"time, since {obstacle}."
            )
            return design.noting(Note(text, kind="drift", column=name))
        note = Note(
            f"{found}, which was taken as the time: the score is for later rows.",
            kind="time",
            column=name,
            remedy=("For rows within the same period, set ", Mention("time", False), "."),
        )
        return replace(design, time=name).noting(note)
    return design


def _with_unnamed_subjects(design: Design) -> Design:
    traits = traits_of_unnamed_subjects(design.rows)
    if not traits or near_copies(design.rows):  # the splits hold those out together, and say so
        return design
    note = Note(
        f"{listed(traits)} repeat together, as if one subject had several rows, but no column "
        "names the subjects.",
        kind="unnamed subjects",
        remedy=("If so, the score may be too hopeful: name them with ", Mention("groups"), "."),
    )
    return design.noting(note)
