"""From training rows to an assessed ladder of formulas."""

from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._discovery import large, notes
from steadfit._discovery.brief import Brief
from steadfit._discovery.candidates import is_straight
from steadfit._discovery.contest import Contest
from steadfit._discovery.judging import Entry, Judge, held_out_choices
from steadfit._discovery.scores import baselines, score
from steadfit._discovery.sources import prepare
from steadfit._discovery.suspects import suspects
from steadfit._discovery.transfer import with_sources
from steadfit._formula.equation import Equation
from steadfit._formula.rows import Rows
from steadfit._formula.tidy import finished
from steadfit._results.assessment import Assessment, Verdict
from steadfit._results.intervals import Intervals
from steadfit._results.ladder import Ladder, Rung, Trail


def discover(
    rows: Rows, groups: Integers | None, tables: list[Rows], brief: Brief, seed: int
) -> Ladder:
    """`tables` are the sources."""
    whole, size_notes = None, []
    searched = large.searched_rows(len(rows), np.random.default_rng([seed, 2]))
    if not searched.all():
        whole, rows = rows.encoded(), rows.take(searched)
        groups = None if groups is None else groups[searched]
        size_notes.append(
            f"The search and the assessment used {len(rows):,} of the {len(searched):,} rows, at "
            "random. The coefficients were then fitted to all."
        )
    alone = contest = Contest.hold(rows, groups, brief.part(0.0, 0.4 if tables else 1.0), seed)
    rivals, transfer = baselines(alone.course), None
    suspect_rows, shared_notes = suspects(alone, groups, seed)
    if tables:
        sources, source_notes = prepare(tables, rows, np.random.default_rng([seed, 1]))
        contest, transfer = with_sources(alone, sources, brief.part(0.4, 1.0), seed)
        shared_notes += source_notes
    course, sample = contest.course, contest.course.lessons[-1].sample
    shared_notes += [
        *notes.few_rows(rows),
        *(notes.repeated_subjects(rows) if groups is None else ()),
    ]

    if whole is not None and not course.sources:
        sample = replace(sample, columns=whole.columns)

    def rung(entry: Entry, assessed: Floats) -> Rung:
        *in_folds, draft = entry.equations
        if whole is not None and not course.sources:
            draft = large.refitted(draft, whole, brief)
        equation = finished(draft, sample, keep_terms=bool(brief.demands.required))
        own_notes = [
            *size_notes,
            *shared_notes,
            *notes.interchangeable_columns(course.lessons[-1].background, equation),
        ]
        figures, plain = (score(rows, course.folds, each) for each in (assessed, entry.predictions))
        assessment = Assessment(
            *figures, rivals, _verdict(equation), transfer, suspect_rows, own_notes
        )
        intervals, trail = (
            Intervals.of(rows.target, assessed),
            Trail(rows.target, assessed, in_folds),
        )
        return Rung(equation, plain.r2, plain.rmse, assessment, intervals, trail)

    chosen = rung(contest.winner, contest.predictions)
    rungs, judge = {chosen.terms: chosen}, Judge(course, np.ones(len(rows), bool))
    for size in sorted(
        {entry.size for entry in contest.entries if entry.size is not None} - set(rungs)
    ):
        entries = [entry for entry in contest.entries if entry.size == size]
        found = rung(judge.winner(entries), held_out_choices(course, entries))
        rungs.setdefault(found.terms, found)  # rounding may have taken a term to zero
    brief.report(1.0)
    return Ladder(tuple(rungs[size] for size in sorted(rungs)), chosen.terms)


def _verdict(equation: Equation) -> Verdict:
    return "no signal" if not equation.terms else "linear" if is_straight(equation) else "formula"
