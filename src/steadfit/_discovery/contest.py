"""Candidates compete on one set of folds."""

from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._discovery.brief import Brief
from steadfit._discovery.candidates import Candidate, Kind, mean_attempt
from steadfit._discovery.committee import Committee
from steadfit._discovery.folds import make_folds
from steadfit._discovery.judging import Entry, Judge, enter, held_out_choices
from steadfit._discovery.lessons import Course
from steadfit._discovery.members import members
from steadfit._discovery.taught import taught_attempt
from steadfit._formula.equation import Equation
from steadfit._formula.rows import Rows


def candidates(course: Course) -> list[Candidate]:
    """Everything that competes. A new kind of formula is one more entry here."""
    found = [Candidate(Kind.MEAN, "linear", [mean_attempt(lesson) for lesson in course.lessons])]
    if all(lesson.is_empty for lesson in course.lessons[:-1]):
        return found
    committee = Committee(course, members(course.brief.effort))
    plan = [(kind, scale) for scale in course.brief.scales for kind in (Kind.LINE, Kind.STUDENT)]
    jobs = (
        (lesson, committee.teaching(place, scale), kind, scale, course.brief.for_workers())
        for kind, scale in plan
        for place, lesson in enumerate(course.lessons)
    )
    attempts = course.run(taught_attempt, jobs)
    for done, (kind, scale) in enumerate(plan, 1):
        found.append(Candidate(kind, scale, [next(attempts) for _ in course.lessons]))
        course.brief.report(0.7 + 0.25 * done / len(plan))
    list(attempts)
    return found


@dataclass(frozen=True)
class Contest:
    course: Course
    entries: list[Entry]
    winner: Entry
    predictions: Floats  # held out from the fitting and from the choice of the winner

    @classmethod
    def hold(cls, rows: Rows, groups: Integers | None, brief: Brief, seed: int) -> "Contest":
        course = Course.of(rows, make_folds(rows, groups, np.random.default_rng(seed)), brief, seed)
        entries = enter(course, candidates(course))
        free = [entry for entry in entries if entry.size is None]
        winner = Judge(course, np.ones(len(rows), bool)).winner(free)
        return cls(course, entries, winner, held_out_choices(course, free))

    @property
    def equation(self) -> Equation:
        attempt = self.winner.candidate.attempts[-1]
        return attempt.ladder[attempt.supported]
