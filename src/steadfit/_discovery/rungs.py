"""From a finished contest to a ladder: the winner, and the best formula of each other size."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery.candidates import is_straight
from steadfit._discovery.contest import Contest
from steadfit._discovery.judging import Entry, Judge, held_out_choices
from steadfit._discovery.large import refitted
from steadfit._discovery.notes import interchangeable_columns
from steadfit._discovery.scores import score
from steadfit._formula.equation import Equation
from steadfit._formula.rows import Sample
from steadfit._formula.tidy import finished
from steadfit._results.assessment import Assessment, Transfer, Verdict
from steadfit._results.intervals import Intervals
from steadfit._results.ladder import Ladder, Rung, Trail


@dataclass(frozen=True)
class Findings:
    """What holds for every rung."""

    contest: Contest
    baselines: dict[str, float]
    transfer: Transfer | None
    suspect_rows: list[int]
    notes: list[str]
    whole: Sample | None  # all rows, where the contest saw only some

    def ladder(self) -> Ladder:
        contest, course = self.contest, self.contest.course
        chosen = self._rung(contest.winner, contest.predictions)
        rungs, judge = {chosen.terms: chosen}, Judge(course, np.ones(len(course.rows), bool))
        sizes = {entry.size for entry in contest.entries if entry.size is not None}
        for size in sorted(sizes - {chosen.terms}):
            entries = [entry for entry in contest.entries if entry.size == size]
            found = self._rung(judge.winner(entries), held_out_choices(course, entries))
            rungs.setdefault(found.terms, found)  # rounding may have taken a term to zero
        return Ladder(tuple(rungs[size] for size in sorted(rungs)), chosen.terms)

    def _rung(self, entry: Entry, assessed: Floats) -> Rung:
        """`assessed` are held-out predictions that also pay for the choice of this entry."""
        course = self.contest.course
        equation = self._finished(entry.equations[-1])
        notes = [*self.notes, *interchangeable_columns(course.lessons[-1].background, equation)]
        assessment = Assessment(
            *score(course.rows, course.folds, assessed),
            baselines=self.baselines,
            verdict=_verdict(equation),
            transfer=self.transfer,
            suspect_rows=self.suspect_rows,
            notes=notes,
        )
        r2, _, rmse = score(course.rows, course.folds, entry.predictions)
        trail = Trail(course.rows.target, assessed, entry.equations[:-1])
        return Rung(equation, r2, rmse, assessment, Intervals.of(trail.observed, assessed), trail)

    def _finished(self, draft: Equation) -> Equation:
        brief, sample = self.contest.course.brief, self.contest.course.lessons[-1].sample
        if self.whole is not None:
            draft = refitted(draft, self.whole, brief)
            sample = replace(sample, columns=self.whole.columns)
        return finished(draft, sample, keep_terms=bool(brief.demands.required))


def _verdict(equation: Equation) -> Verdict:
    return "no signal" if not equation.terms else "linear" if is_straight(equation) else "formula"
