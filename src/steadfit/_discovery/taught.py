"""The candidates that learn from the committee: the student, and the straight line."""

import math
from dataclasses import replace

import numpy as np

from steadfit._discovery.brief import Brief
from steadfit._discovery.candidates import (
    Attempt,
    Evaluator,
    Kind,
    is_straight,
    mean_attempt,
    unbiased,
)
from steadfit._discovery.committee import Teaching
from steadfit._discovery.demands import Referee, holds
from steadfit._discovery.factors import Vocabulary
from steadfit._discovery.lessons import Lesson, on_scale
from steadfit._discovery.student import Homework, Student
from steadfit._formula.bounds import bounds
from steadfit._formula.equation import Scale

# How many real rows the committee's labels count as, beside the real targets themselves. The
# self-taught student takes only a hint from them, since on a clean table they blur the truth.
_COMMITTEE_ROWS = {Kind.LINE: 1500.0, Kind.STUDENT: 1500.0, Kind.SELF_TAUGHT: 2.0}
# Pruning, after AICc: a term must cut the error by this many parts in the number of rows. AICc
# asks for 2. Less will do where the committee has smoothed the noise away; where it has not, a
# term was the best of thousands, and must show much more.
_TERM_PRICES = {Kind.LINE: 0.8, Kind.STUDENT: 0.8, Kind.SELF_TAUGHT: 12.0}
# However many rows there are, a term that gains a smaller share than this is not worth reading.
_LEAST_GAIN = 0.005
# The ladder goes this far past the supported size, in case the error falls again.
_SPARE_RUNGS = 3
# A straight line whose error is under this share of the target's spread (R² 0.95) is clean
# enough to extrapolate.
_CLEAN = 0.22
# Under a time limit, a ladder stops growing once this share of it has gone.
_TIME_SHARE, _LEAST_TERMS = 0.7, 3


def taught_attempt(
    lesson: Lesson, teaching: Teaching | None, kind: Kind, scale: Scale, brief: Brief
) -> Attempt:
    if teaching is None:
        return mean_attempt(lesson)
    sample, homework = lesson.sample, _homework(lesson, teaching, kind, scale)
    referee = Referee(brief.demands, sample)
    student = Student(
        homework, Vocabulary(lesson.background.values, scale, straight=kind == Kind.LINE), referee
    )
    fitted = Evaluator(sample.values, len(lesson.rows))
    held = holds(sample)
    ladder, demerits = {}, {}
    for intercept, terms, unexplained in student.ladder(brief.most_terms(lesson.support)):
        if referee.missing(term.expression for term in terms):
            continue
        size, equation = len(terms), sample.equation(intercept, terms, scale)
        straight = is_straight(equation)
        clean = straight and math.sqrt(unexplained) < _CLEAN
        equation = replace(unbiased(equation, sample, fitted), limits=() if straight else held)
        ladder[size] = equation.clipped(*bounds(brief.clip, lesson.extremes, extrapolates=clean))
        price = _TERM_PRICES[kind] / max(lesson.support - size - 2, 1) + _LEAST_GAIN
        demerits[size] = math.log(unexplained + 1e-12) + price * size
        if size >= _LEAST_TERMS and brief.deadline.has_spent(_TIME_SHARE):
            break
        if (
            brief.max_terms is None
            and size >= min(demerits, key=demerits.__getitem__) + _SPARE_RUNGS
        ):
            break
    if not ladder:
        return mean_attempt(lesson)
    return Attempt(ladder, min(demerits, key=demerits.__getitem__))


def _homework(lesson: Lesson, teaching: Teaching, kind: Kind, scale: Scale) -> Homework:
    sample, real = lesson.sample, slice(len(lesson.rows))
    weights = np.full(len(teaching.labels), _COMMITTEE_ROWS[kind] / len(teaching.labels))
    weights[real] *= sample.weights
    totals = weights * teaching.labels
    totals[real] += sample.weights * on_scale(sample.target, scale)
    weights[real] += sample.weights
    values = lesson.values(lesson.exercises)
    noise = 0.0 if kind == Kind.SELF_TAUGHT else teaching.noise  # its labels hold their own
    return Homework(
        values, totals / weights, weights, noise, lesson.support, _TERM_PRICES[kind] / 2
    )
