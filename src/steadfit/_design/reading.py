"""How a table was made, read before any search: its slips, its subjects and its time."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from steadfit._arrays import Integers
from steadfit._columns.columns import Cells
from steadfit._design.design import KEEP_ALL, Design
from steadfit._design.form_fits import form_fits
from steadfit._design.slips import examined_rows, find_slips
from steadfit._design.subjects import (
    find_subjects,
    names_of_subjects,
    subject_codes,
    traits_of_unnamed_subjects,
)
from steadfit._design.time import drifts_along, is_clean_curve, is_clock
from steadfit._errors import listed, rows_named
from steadfit._fitting.forms import Form, FormOptions
from steadfit._notes import Mention, Note
from steadfit._search.validation.near_copies import near_copies


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user has settled, and what is left to be found."""

    free: Cells  # the columns that no option or form names, for every row of the user's table
    dates: Collection[str] = ()  # those of them that hold dates
    forms: tuple[Form, ...] = ()  # those that leave nothing to a search
    form_options: FormOptions = field(default_factory=FormOptions)
    seeks_groups: bool = True
    seeks_time: bool = True
    keeps_all: bool = False
    has_source: bool = False


def read_design(design: Design, request: Request) -> Design:
    """Adds what the rows show to the design so far.

    A slip spoils every fit, and subjects may look like a drift, which settles the order.
    """
    clocks = [
        name
        for name, cells in request.free.items()
        if is_clock(name, cells[design.rows.positions], is_date=name in request.dates)
    ]
    design = _with_subjects(_without_slips(design, request, clocks), request)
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


def _with_subjects(design: Design, request: Request) -> Design:
    rows = design.rows
    free = {n: x[rows.positions] for n, x in request.free.items() if n not in request.dates}
    if rows.groups is None and request.seeks_groups:
        name = find_subjects(rows, {**rows.cells, **free}, free)
        if name is not None:
            rows = replace(rows, groups=(groups := subject_codes(free[name])))
            note = Note(
                f"Took {name} as naming {groups.max() + 1:,} subjects: it is no input, and the "
                "score and errors are for new subjects.",
                kind="subjects",
                column=name,
                remedy=("If its levels are no subjects, set ", Mention("groups", False), "."),
            )
            design = replace(design, groups=name).noting(note)
    if rows.groups is None:
        return design
    names = [design.groups, *names_of_subjects(free, rows.groups)]
    dropped = [name for name in names if name in free]
    cells = {name: cells for name, cells in rows.cells.items() if name not in dropped}
    groups = np.unique(rows.groups, return_inverse=True)[1]
    return replace(
        design,
        rows=replace(rows, cells=cells, groups=groups),
        groups=design.groups or next(iter(dropped), None),
    )


def _with_time(design: Design, request: Request, clocks: list[str]) -> Design:
    rows = design.rows
    for name in clocks:
        times = request.free[name][rows.positions]
        if not drifts_along(rows, times, clocks):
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
