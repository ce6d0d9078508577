"""Candidates compete on one set of folds."""

from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery import members, ways
from steadfit._discovery.candidates import Candidate, Kind, mean_attempt
from steadfit._discovery.committee import Committee
from steadfit._discovery.judging import Entry, Judge, enter, held_out_choices
from steadfit._discovery.laws import Laws
from steadfit._discovery.lessons import Course
from steadfit._discovery.taught import taught_attempt
from steadfit._discovery.workers import run
from steadfit._errors import SteadfitError, listed
from steadfit._formula.equation import SCALES, Equation, Scale

# Where the committee's error is under this share of the spread (R² 0.8), its own mistakes may
# outweigh the noise, so the student also tries on its own.
_CLEAN = 0.45


def candidates(course: Course) -> tuple[list[Candidate], Floats | None]:
    """Everything that competes, and the committee's own held-out predictions.

    A new kind of formula is one more entry in the list.
    """
    found = [Candidate(Kind.MEAN, "linear", [mean_attempt(lesson) for lesson in course.lessons])]
    if course.lessons[-1].is_empty or all(lesson.is_empty for lesson in course.lessons[:-1]):
        return found, None
    brief, committee = course.brief, Committee(course)
    first, later = members.QUICK, members.evolved(brief.effort)
    if course.sources:
        first, later = [*ways.QUICK, *members.QUICK], ways.SLOW
    # A law is printed on the linear scale, however it was fitted; and it owes nothing to a source.
    laws = Laws(course) if "linear" in brief.scales and not course.sources else None
    committee.invite(first, brief.scales, brief.stage(0.0, 0.2))
    scales = _scales_worth_trying(course, committee)
    if laws is not None:
        laws.search(scales[-1], committee.error())
        found, later = found + laws.candidates(), [] if laws.is_exact else later
    committee.invite(later, scales, brief.stage(0.4, 0.7))
    return found + _taught(course, committee, scales), committee.held_out(scales[0])


def _scales_worth_trying(course: Course, committee: Committee) -> tuple[Scale, ...]:
    """The log scale doubles the work, so it goes where every lesson's quick members reject it."""
    if len(course.brief.scales) == 1:
        return course.brief.scales
    linear, log = map(committee.held_out, SCALES)
    judges = (Judge(course, ~course.folds.held_out(place)) for place in range(len(course.lessons)))
    return SCALES if any(judge.log_lead(linear, log) > 0 for judge in judges) else ("linear",)


def _taught(course: Course, committee: Committee, scales: tuple[Scale, ...]) -> list[Candidate]:
    plan = [(kind, scale) for kind in (Kind.STUDENT, Kind.LINE) for scale in scales]
    if committee.error() < _CLEAN and not course.sources:
        plan.insert(0, (Kind.SELF_TAUGHT, scales[0]))
    jobs = [
        (lesson, committee.teaching(place, scale), kind, scale, course.brief.for_workers())
        for kind, scale in plan
        for place, lesson in enumerate(course.lessons)
    ]
    attempts, each = [], len(course.lessons)
    for attempt in run(taught_attempt, jobs, course.brief):
        attempts.append(attempt)
        course.brief.stage(0.7, 0.9)(len(attempts) / len(jobs))
    return [Candidate(*pair, attempts[place * each :][:each]) for place, pair in enumerate(plan)]


@dataclass(frozen=True)
class Contest:
    course: Course
    entries: list[Entry]
    winner: Entry
    predictions: Floats  # held out from the fitting and from the choice of the winner
    committee_predictions: Floats

    @classmethod
    def of(cls, course: Course) -> "Contest":
        field, taught = candidates(course)
        if (required := course.brief.demands.required) and taught is not None:
            field = [candidate for candidate in field if candidate.attempts[-1].supported]
            if not field:
                raise SteadfitError(
                    f"No formula uses {listed(sorted(required))} as asked. The rows may contradict "
                    "the direction given in `monotonic`, or one column may only repeat another."
                )
        entries = enter(course, field)
        free = [entry for entry in entries if entry.size is None]
        winner = Judge(course, np.ones(len(course.rows), bool)).winner(free)
        predictions = held_out_choices(course, free)
        return cls(course, entries, winner, predictions, predictions if taught is None else taught)

    @property
    def equation(self) -> Equation:
        return self.winner.equations[-1]
