"""The candidates that are fitted to the real rows, since a teacher would smooth a law away."""

import math
from itertools import islice, starmap

import numpy as np

from steadfit._discovery.brief import Brief
from steadfit._discovery.candidates import Attempt, Candidate, Kind, mean_attempt
from steadfit._discovery.demands import Referee
from steadfit._discovery.lessons import Course, Lesson
from steadfit._discovery.workers import run
from steadfit._formula.bounds import bounds
from steadfit._formula.equation import Scale, Term
from steadfit._formula.expression import Number, readings
from steadfit._formula.limits import with_limits
from steadfit._formula.operators import evaluate
from steadfit._formula.simplify import as_sum, from_powers
from steadfit._laws.curves import best_curve
from steadfit._laws.evidence import EXACT, NOISY, Evidence, Law
from steadfit._laws.hunt import hunt
from steadfit._laws.tuning import polished

# Errors here are shares of the target's spread.
# Two folds get a brief search where the committee's error is under this (R² 0.65).
_WORTH_A_PROBE, _PROBE_RUNS = 0.6, 4
# All folds get a full one where it is under the first figure (R² 0.98), or where the probe cuts it
# by the second: then the error was the committee's own, and not noise.
_CLEAN, _BREAKTHROUGH = 0.15, 0.6
# Folds whose laws' errors are within this ratio have reached the noise, and stop; but an error
# under the second figure is too small to be taken for noise.
_AGREEMENT, _LEAST_NOISE = 1.25, 2e-3
_MOST_ROUNDS = 2
# Less effort than this asks for a quick answer, and gets only the standard curves.
_LEAST_EFFORT = 0.25
# With more columns, or fewer rows, the search finds only coincidences.
_MOST_COLUMNS, _LEAST_ROWS = 12, 16
# A law needs few rows, and its search is slow on many. The final tuning uses them all.
_MOST_ROWS = 256
_MOST_TERMS = 6
# Under a time limit, the search stops once this share of it has gone.
_TIME_SHARE = 0.35


def _evidence(lesson: Lesson, scale: Scale, most_rows: int | None = None) -> Evidence:
    sample = lesson.sample
    rows = np.sort(lesson.rng("law rows").permutation(len(lesson.rows))[:most_rows])
    values = {x: v[rows] for x, v in sample.values.items() if np.ptp(v[rows])}
    if len(values) > _MOST_COLUMNS:  # levels take part only where there is room
        values = {x: v for x, v in values.items() if isinstance(x, Number)}
    weights = sample.weights[rows] / sample.weights[rows].mean()
    return Evidence(values, sample.target[rows], weights, scale)


def _curve(lesson: Lesson, scale: Scale) -> Law | None:
    evidence = _evidence(lesson, scale)
    return best_curve(evidence) if evidence.values else None


def _is_searchable(evidence: Evidence) -> bool:
    narrow = 0 < len(evidence.values) <= _MOST_COLUMNS
    return narrow and len(evidence) >= _LEAST_ROWS and bool(np.ptp(evidence.target))


def _round(
    lesson: Lesson, scale: Scale, start: Law | None, number: int, brief: Brief
) -> Law | None:
    """Round 0 is the probe."""
    evidence = _evidence(lesson, scale, _MOST_ROWS)
    if not _is_searchable(evidence):
        return start
    best = None if start is None else evidence.judge(start.expression, searched=start.searched)
    for found in islice(
        hunt(evidence, best, lesson.rng(f"law {number}")), None if number else _PROBE_RUNS
    ):
        best = found
        if (best is not None and best.is_exact) or brief.deadline.has_spent(_TIME_SHARE):
            break
    return best


def _errors(laws: list[Law | None]) -> list[float]:
    return [math.inf if law is None else law.error for law in laws]


class Laws:
    """The standard curves of every lesson, and then, where it may pay, a search."""

    def __init__(self, course: Course) -> None:
        self._course = course
        jobs = [(lesson, scale) for scale in course.brief.scales for lesson in course.lessons]
        self._coming = run(_curve, jobs, course.brief)
        self._curves: dict[Scale, list[Law | None]] = {}
        self._found: list[Law | None] = []
        self.is_exact = False

    def search(self, scale: Scale, noise: float) -> None:
        """Each fold searches alone. `noise` is the committee's error.

        The one thing that folds share is a law that is exact on rows it has not seen.
        """
        course, curves = self._course, list(self._coming)
        each, effort = len(course.lessons), course.brief.effort
        for place, fitted_on in enumerate(course.brief.scales):
            self._curves[fitted_on] = curves[place * each :][:each]
        self.is_exact = any(self._holds_exactly(0, law) for law in curves[::each])
        best = self._curves[scale][:-1]
        if (
            min(noise, *_errors(best)) > _WORTH_A_PROBE
            or effort < _LEAST_EFFORT
            or not any(_is_searchable(_evidence(lesson, scale)) for lesson in course.lessons[:-1])
        ):
            return
        self._advance(best, [0, 1], scale, 0)
        if noise > _CLEAN and min(_errors(best)) > _BREAKTHROUGH * noise:
            return
        for number in range(1, 1 + math.ceil(effort * _MOST_ROUNDS)):
            # Two at a time on any machine, so that where it stops does not depend on the cores.
            for first in range(0, len(best), 2):
                self._advance(best, list(range(len(best))[first : first + 2]), scale, number)
            if not self.is_exact:
                self._found = best
            if _LEAST_NOISE < max(_errors(best)) < _AGREEMENT * min(_errors(best)):
                return

    def _advance(self, best: list[Law | None], folds: list[int], scale: Scale, number: int) -> None:
        course = self._course
        if self.is_exact or course.brief.deadline.has_spent(_TIME_SHARE):
            return
        jobs = [
            (course.lessons[f], scale, best[f], number, course.brief.for_workers()) for f in folds
        ]
        for fold, law in zip(folds, list(run(_round, jobs, course.brief)), strict=True):
            best[fold] = law
            if not self.is_exact and self._holds_exactly(fold, law):
                self._found, self.is_exact = [law] * len(best), True

    def _holds_exactly(self, fold: int, law: Law | None) -> bool:
        if law is None or not law.is_exact:
            return False
        rows, target = self._course.held_out(fold), self._course.rows.target
        predictions = evaluate(law.expression, self._course.lessons[fold].values(rows.cells))
        return bool(np.abs(predictions - rows.target).max() < EXACT * np.ptp(target))

    def candidates(self) -> list[Candidate]:
        course, found = self._course, []
        for scale, curves in self._curves.items():
            options = {Kind.CURVE: [[curve] for curve in curves]}
            if any(law is not None and law.searched for law in self._found):
                # The final lesson chooses among what the folds found.
                options[Kind.LAW] = [
                    *([law] for law in self._found),
                    list(dict.fromkeys(self._found)),
                ]
            for kind, laws in options.items():
                jobs = [
                    (*pair, kind, scale, course.brief.for_workers())
                    for pair in zip(course.lessons, laws, strict=True)
                ]
                slow = kind == Kind.LAW  # a curve is tuned already, and not worth a worker's trip
                attempts = list(
                    run(_attempt, jobs, course.brief) if slow else starmap(_attempt, jobs)
                )
                if attempts[-1].supported:
                    found.append(Candidate(kind, scale, attempts))
        return found


def _attempt(
    lesson: Lesson, options: list[Law | None], kind: Kind, scale: Scale, brief: Brief
) -> Attempt:
    evidence, sample = _evidence(lesson, scale), lesson.sample
    laws = [law for law in options if law and set(readings(law.expression)) <= set(evidence.values)]
    if kind == Kind.LAW:
        laws = [polished(law, evidence) for law in laws]
    for law in sorted((law for law in laws if law.error < NOISY), key=lambda law: law.cost):
        total = as_sum(law.expression, evidence.is_positive)
        smearing = (
            sample.mean(sample.target / evidence.output(law.expression)) if scale == "log" else 1.0
        )
        intercept = smearing * total.pop((), 0.0)
        terms = [Term(smearing * factor, from_powers(powers)) for powers, factor in total.items()]
        if 0 < len(terms) <= min(_MOST_TERMS, brief.max_terms or _MOST_TERMS) and Referee(
            brief.demands, sample
        ).accepts(terms):
            equation = with_limits(sample.equation(intercept, terms), sample.values)
            clipped = equation.clipped(*bounds(brief.clip, sample.target, extrapolates=True))
            return Attempt({len(terms): clipped}, len(terms))
    return mean_attempt(lesson)
