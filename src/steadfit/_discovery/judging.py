"""Judging entries on held-out rows: the simplest that is not clearly worse wins."""

from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._discovery.candidates import Candidate, Evaluator, Kind
from steadfit._discovery.lessons import Course, on_scale
from steadfit._formula.equation import SCALES, Equation, Scale

# How many standard errors make a candidate clearly better than a simpler one. Simplicity has a
# price in accuracy, so the margin is small. A claim of signal needs more, and so does giving
# up a curve that would extrapolate.
_MARGINS = {
    Kind.MEAN: 1.0,
    Kind.LINE: 0.5,
    Kind.CURVE: 2.0,
    Kind.STUDENT: 0.5,
    Kind.SELF_TAUGHT: 0.5,
    Kind.LAW: 0.0,
}
# The log scale must lead by this many standard errors in likelihood. Each standard error by
# which it trails in the user's own units counts against it so many times, and conversely.
_LOG_MARGIN, _OWN_UNITS_WEIGHT = 1.5, 2.0
# Errors under this share of the target's spread are rounding, and all alike.
_EXACT = 1e-9


@dataclass(frozen=True)
class Entry:
    """A candidate, at a fixed size or else at the size that each lesson supports."""

    candidate: Candidate
    size: int | None
    equations: list[Equation]  # one for each lesson
    predictions: Floats  # for every row, from the lesson that had not seen it


def enter(course: Course, candidates: list[Candidate]) -> list[Entry]:
    held_out = [course.held_out(fold) for fold in range(len(course.folds))]
    pairs = zip(course.lessons, held_out, strict=False)
    evaluators = [Evaluator(lesson.values(rows.cells), len(rows)) for lesson, rows in pairs]
    entries = []
    for candidate in candidates:
        for size in (None, *candidate.attempts[-1].ladder):
            equations = [
                a.at_most(a.supported if size is None else size) for a in candidate.attempts
            ]
            predictions = np.empty(len(course.rows))
            for fold, evaluator in enumerate(evaluators):
                predictions[course.folds.held_out(fold)] = evaluator.predict(equations[fold])
            entries.append(Entry(candidate, size, equations, predictions))
    return entries


class Judge:
    """Compares entries on some of the rows."""

    def __init__(self, course: Course, rows: Flags) -> None:
        self._rows, self._target = rows, course.rows.target[rows]
        self._weights = course.rows.weights[rows] / course.rows.weights[rows].sum()
        # A source puts far more rows behind a curve than the folds have to judge it by.
        self._margins = _MARGINS | {Kind.LINE: 0.0} if course.sources else _MARGINS
        self._groups = np.unique(course.folds.groups[rows], return_inverse=True)[1]

    def winner(self, entries: list[Entry]) -> Entry:
        """First on each scale, then between the scales, and last against the mean."""
        means = [entry for entry in entries if entry.candidate.kind == Kind.MEAN]
        finalists = {}
        for scale in SCALES:
            rivals = [
                e for e in entries if e.candidate.scale == scale and e.candidate.kind != Kind.MEAN
            ]
            if rivals:
                finalists[scale] = self._simplest(rivals, scale)
        if (
            len(finalists) == 2
            and self.log_lead(*(e.predictions for e in finalists.values())) <= _LOG_MARGIN
        ):
            del finalists["log"]
        best = finalists.get("log") or finalists.get("linear")
        if best is None:
            return means[0]
        return self._simplest([*means, best], best.candidate.scale)

    def _simplest(self, entries: list[Entry], scale: Scale) -> Entry:
        losses = [self._loss(entry.predictions, scale) for entry in entries]
        best = min(losses, key=self._weights.dot)
        ranked = sorted(zip(entries, losses, strict=True), key=lambda pair: pair[0].candidate.kind)
        return next(
            e for e, loss in ranked if self._lead(best, loss) <= self._margins[e.candidate.kind]
        )

    def lead(self, first: Floats, second: Floats) -> float:
        """By how many standard errors the first predictions are the better."""
        return self._lead(self._loss(first, "linear"), self._loss(second, "linear"))

    def log_lead(self, linear: Floats, log: Floats) -> float:
        """By how much predictions made on the log scale beat those made on the linear one."""
        loss = self._loss(linear, "linear")
        likelihood = self._lead(self._loss(log, "log") + np.log(self._target), loss)
        return likelihood + _OWN_UNITS_WEIGHT * self._lead(self._loss(log, "linear"), loss)

    def _loss(self, predictions: Floats, scale: Scale) -> Floats:
        """Each row's negative log-likelihood, under normal errors of the entry's own spread.

        Its mean ranks entries as their squared error does. But one row that dwarfs the rest
        cannot hide a tenfold gain, as it would in a difference of squared errors.
        """
        target, predictions = on_scale(self._target, scale), predictions[self._rows]
        misses = (
            on_scale(np.maximum(predictions, 1e-300) if scale == "log" else predictions, scale)
            - target
        )
        unit = max(np.abs(misses).max(), np.ptp(target)) or 1.0
        squares = (misses / unit) ** 2 + (_EXACT * np.ptp(target) / unit) ** 2 + 1e-300
        variance = self._weights @ squares
        return np.log(unit) + (np.log(variance) + squares / variance) / 2

    def _lead(self, first: Floats, second: Floats) -> float:
        """By how many standard errors the first loss is the smaller, over paired groups."""
        gain = self._weights @ (second - first)
        by_group = np.bincount(self._groups, self._weights * (second - first - gain))
        return float(gain / (np.linalg.norm(by_group) + 1e-6))


def held_out_choices(course: Course, entries: list[Entry]) -> Floats:
    """Each fold's predictions from the entry that the other folds would choose."""
    predictions = np.empty(len(course.rows))
    for fold in range(len(course.folds)):
        rows = course.folds.held_out(fold)
        predictions[rows] = Judge(course, ~rows).winner(entries).predictions[rows]
    return predictions
