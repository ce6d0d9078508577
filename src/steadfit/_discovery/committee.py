"""The committee: members trained on each fold, weighted by their errors on the others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery.brief import Report
from steadfit._discovery.lessons import Course, on_scale
from steadfit._discovery.members import Member
from steadfit._evolution.features import Data
from steadfit._formula.columns import spread
from steadfit._formula.equation import Scale

# A member's weight is its held-out squared error to the power of minus this.
_SHARPNESS = 4
# A member's answers are held this many standard deviations beyond the targets that it saw.
_OVERSHOOT = 0.5
# Under a time limit, members start until this share of it has gone.
_TIME_SHARE = 0.55


@dataclass(frozen=True)
class Teaching:
    """The committee's word on one lesson."""

    labels: Floats  # for its exercises
    noise: float  # the committee's error on rows that it had not seen, as a standard deviation


@dataclass(frozen=True)
class Answers:
    """What the members of one name said, on one scale."""

    held_out: Floats  # for every row, from the member that had not seen it
    exercises: list[Floats]  # for each lesson; the final one's is the mean over the folds


def _answer(member: Member, data: Data, questions: Floats, rng: np.random.Generator) -> Floats:
    centre, unit = np.average(data.target, weights=data.weights), spread(data.target, data.weights)
    target = (data.target - centre) / unit
    answers = np.nan_to_num(member.fit(data._replace(target=target), rng).predict(questions))
    return centre + unit * np.clip(answers, target.min() - _OVERSHOOT, target.max() + _OVERSHOOT)


class Committee:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._questions: dict[tuple[int, bool], Floats] = {}
        self._answers: dict[tuple[Scale, str], Answers] = {}

    def invite(self, members: list[Member], scales: tuple[Scale, ...], report: Report) -> None:
        """Train them on every fold. One that the time limit cuts short is left out."""
        course = self._course
        taught = [fold for fold in range(len(course.folds)) if not course.lessons[fold].is_empty]
        plan = [
            (place, s, fold) for place in range(len(members)) for s in scales for fold in taught
        ]
        said: dict[tuple[Scale, str], dict[int, list[Floats]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for done, answers in enumerate(course.run(_answer, self._jobs(members, plan))):
            place, scale, fold = plan[done]
            said[scale, members[place].name][fold].append(answers)
            report((done + 1) / len(plan))
        self._answers |= {
            key: self._gathered(
                key[0], {fold: np.mean(each, axis=0) for fold, each in found.items()}
            )
            for key, found in said.items()
            if len(found) == len(taught)
        }

    def _jobs(
        self, members: list[Member], plan: list[tuple[int, Scale, int]]
    ) -> Iterator[tuple[Any, ...]]:
        course = self._course
        for place, scale, fold in plan:
            if (place or self._answers) and course.brief.deadline.has_spent(_TIME_SHARE):
                return
            member, lesson = members[place], course.lessons[fold]
            key, sample = (fold, member.sees_logs), lesson.sample
            if key not in self._questions:
                asked = lesson.exercises, course.lessons[-1].exercises, course.held_out(fold).cells
                self._questions[key] = np.hstack(
                    [lesson.views[member.sees_logs](cells) for cells in asked]
                )
            columns = self._questions[key][:, : len(lesson.rows)]
            data = Data(columns, on_scale(sample.target, scale), sample.weights)
            yield member, data, self._questions[key], lesson.rng(f"{member.name} {place} {scale}")

    def _gathered(self, scale: Scale, by_fold: dict[int, Floats]) -> Answers:
        course = self._course
        held_out, final = np.empty(len(course.rows)), []
        own: list[Floats] = []
        for fold, lesson in enumerate(course.lessons[:-1]):
            rows = course.folds.held_out(fold)
            if lesson.is_empty:
                held_out[rows] = lesson.sample.mean(on_scale(lesson.rows.target, scale))
                own.append(np.empty(0))
                continue
            cuts = np.cumsum([lesson.exercise_count, course.lessons[-1].exercise_count])
            for_lesson, for_final, held_out[rows] = np.split(by_fold[fold], cuts)
            own.append(for_lesson)
            final.append(for_final)
        return Answers(held_out, [*own, np.mean(final, axis=0)])

    def held_out(self, scale: Scale) -> Floats:
        """The members' plain mean for every row, in the target's own units."""
        mean = np.mean(
            [found.held_out for key, found in self._answers.items() if key[0] == scale], axis=0
        )
        if scale == "linear":
            return mean
        return np.exp(mean) * np.mean(self._course.rows.target / np.exp(mean))

    def error(self) -> float:
        """As a share of the target's spread, on the scale where that is least."""
        place = len(self._course.folds)
        sample, shares = self._course.lessons[place].sample, [1.0]
        for scale in self._course.brief.scales:
            if teaching := self.teaching(place, scale):
                shares.append(
                    teaching.noise / spread(on_scale(sample.target, scale), sample.weights)
                )
        return min(shares)

    def teaching(self, place: int, scale: Scale) -> Teaching | None:
        """A fold's weights come from the other folds' errors."""
        course = self._course
        answers = [found for key, found in self._answers.items() if key[0] == scale]
        if course.lessons[place].is_empty or not answers:
            return None
        sample, others = course.lessons[place].sample, ~course.folds.held_out(place)
        misses = np.array([each.held_out[others] for each in answers]) - on_scale(
            sample.target, scale
        )
        weights, noise = weigh(misses, sample.weights)
        return Teaching(weights @ np.array([each.exercises[place] for each in answers]), noise)


def weigh(misses: Floats, row_weights: Floats) -> tuple[Floats, float]:
    """Each member's weight, given its row of misses; and the error of the weighted committee."""
    unit = np.abs(misses).max() or 1.0
    errors = (misses / unit) ** 2 @ row_weights + 1e-30
    weights = (errors.min() / errors) ** _SHARPNESS
    weights /= weights.sum()
    return weights, float(unit * np.sqrt(np.mean(row_weights * (weights @ misses / unit) ** 2)))
