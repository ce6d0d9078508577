"""The committee: members trained on each fold, weighted by their errors on the others."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery.brief import Report
from steadfit._discovery.lessons import Course, on_scale
from steadfit._discovery.members import Member, Predictor, weigh
from steadfit._discovery.ways import Loan
from steadfit._discovery.workers import run
from steadfit._evolution.features import Data
from steadfit._formula.columns import Cells, spread
from steadfit._formula.equation import Scale

# A member's answers are held this many standard deviations beyond the targets that it saw.
_OVERSHOOT = 1.0
# Under a time limit, a member may start until the first share of it has gone. Half a member is
# wasted, so it may go on to further folds until the second.
_START_SHARE, _FINISH_SHARE = 0.35, 0.6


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


def _answer(
    fit: Callable[..., Predictor], data: Data, questions: Floats, rng: np.random.Generator
) -> Floats:
    centre, unit = np.average(data.target, weights=data.weights), spread(data.target, data.weights)
    target = (data.target - centre) / unit
    answers = np.nan_to_num(fit(data._replace(target=target), rng).predict(questions))
    return centre + unit * np.clip(answers, target.min() - _OVERSHOOT, target.max() + _OVERSHOOT)


class Committee:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._questions: dict[tuple[int, bool], Floats] = {}
        self._loans: dict[tuple[int, Scale], tuple[Loan, Floats]] = {}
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
        for done, answers in enumerate(run(_answer, self._jobs(members, plan), course.brief)):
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
            share = _START_SHARE if (scale, fold) == plan[0][1:] else _FINISH_SHARE
            if (place or self._answers) and course.brief.deadline.has_spent(share):
                return
            member, lesson = members[place], course.lessons[fold]
            sample, fit = lesson.sample, member.fit
            questions = self._asked(fold, member.sees_logs)
            if member.borrows:
                loan, opinions = self._loan(fold, scale)
                questions, fit = np.vstack([questions, opinions]), partial(fit, loan)
            data = Data(
                questions[:, : len(lesson.rows)], on_scale(sample.target, scale), sample.weights
            )
            yield fit, data, questions, lesson.rng(f"{member.name} {place} {scale}")

    def _question_cells(self, fold: int) -> tuple[Cells, ...]:
        lessons = self._course.lessons
        return lessons[fold].exercises, lessons[-1].exercises, self._course.held_out(fold).cells

    def _asked(self, fold: int, sees_logs: bool) -> Floats:
        """All that a fold's members predict, as they see it. It starts with their training rows."""
        if (fold, sees_logs) not in self._questions:
            view = self._course.lessons[fold].views[sees_logs]
            self._questions[fold, sees_logs] = np.hstack(
                [view(c) for c in self._question_cells(fold)]
            )
        return self._questions[fold, sees_logs]

    def _loan(self, fold: int, scale: Scale) -> tuple[Loan, Floats]:
        """The sources' rows, and their models' opinions on the fold's questions."""
        if (fold, scale) not in self._loans:
            sources, lesson = self._course.sources, self._course.lessons[fold]
            rows = [
                Data(
                    lesson.views[True](lent.cells),
                    source.lent_target(scale, len(sources)),
                    np.ones(len(lent)),
                )
                for source, lent in zip(sources, lesson.lent, strict=True)
            ]
            asked = self._question_cells(fold)
            opinions = [
                np.concatenate([s.model(scale).predict(cells) for cells in asked]) for s in sources
            ]
            self._loans[fold, scale] = Loan(len(sources), rows), np.array(opinions)
        return self._loans[fold, scale]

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
        """For every row, in the target's own units, with weights from the other folds."""
        mean = np.empty(len(self._course.rows))
        for fold in range(len(self._course.folds)):
            rows = self._course.folds.held_out(fold)
            (answers, weights, _) = self._weighed(fold, scale)
            mean[rows] = weights @ np.array([each.held_out[rows] for each in answers])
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
        if self._course.lessons[place].is_empty:
            return None
        answers, weights, noise = self._weighed(place, scale)
        return Teaching(weights @ np.array([each.exercises[place] for each in answers]), noise)

    def _weighed(self, place: int, scale: Scale) -> tuple[list[Answers], Floats, float]:
        """A fold's weights come from the other folds' errors."""
        answers = [found for key, found in self._answers.items() if key[0] == scale]
        sample, others = self._course.lessons[place].sample, ~self._course.folds.held_out(place)
        misses = np.array([each.held_out[others] for each in answers]) - on_scale(
            sample.target, scale
        )
        return answers, *weigh(misses, sample.weights)
