"""From training rows to an assessed ladder of formulas."""

import numpy as np

from steadfit._arrays import Integers
from steadfit._discovery import large, notes
from steadfit._discovery.brief import Brief
from steadfit._discovery.contest import Contest
from steadfit._discovery.folds import make_folds
from steadfit._discovery.lessons import Course
from steadfit._discovery.rungs import Findings
from steadfit._discovery.scores import start_baselines
from steadfit._discovery.sources import prepare
from steadfit._discovery.suspects import suspects
from steadfit._discovery.transfer import with_sources
from steadfit._formula.rows import Rows
from steadfit._results.ladder import Ladder

# With sources, the contest without them gets this share of the time.
_ALONE = 0.4


def discover(
    table: Rows, groups: Integers | None, related: list[Rows], brief: Brief, seed: int
) -> Ladder:
    searched = large.searched_rows(len(table), brief.deadline, np.random.default_rng([seed, 2]))
    rows, groups = table.take(searched), None if groups is None else groups[searched]

    folds = make_folds(rows, groups, np.random.default_rng(seed))
    course = Course.of(rows, folds, brief.part(0.0, _ALONE if related else 1.0), seed)
    baselines = start_baselines(course)
    contest = Contest.of(course)
    rivals, transfer = baselines(), None
    suspect_rows, remarks = suspects(contest, groups, seed)
    if related:
        sources, source_notes = prepare(related, rows, np.random.default_rng([seed, 1]))
        contest, transfer = with_sources(contest, sources, brief.part(_ALONE, 1.0), seed)
        remarks += source_notes

    # A formula that owes terms to a source cannot be refitted without it.
    whole = None if searched.all() or contest.course.sources else table.encoded()
    remarks += notes.row_count(len(rows), len(table), refitted=whole is not None)
    if groups is None:
        remarks += notes.repeated_subjects(rows)
    ladder = Findings(contest, rivals, transfer, suspect_rows, remarks, whole).ladder()
    brief.report(1.0)
    return ladder
