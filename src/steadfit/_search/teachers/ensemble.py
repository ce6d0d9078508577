"""The teacher ensemble: models trained on each fold, weighted by their errors on the others."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells, spread
from steadfit._evolution.features import Data
from steadfit._model.equation import Equation
from steadfit._model.family import Scale
from steadfit._progress import Monitor
from steadfit._search.path_evaluation import Evaluator
from steadfit._search.settings import FINISH_SHARE, START_SHARE
from steadfit._search.teachers.hierarchical import adapted_sums
from steadfit._search.teachers.models import Teacher, weigh
from steadfit._search.teachers.nearby_rows import distillation_rows, distillation_weights
from steadfit._search.teachers.training import penalised_line, predicted_sums
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scores import root_mean_square
from steadfit._search.validation.splits import Split
from steadfit._search.workers import run_jobs


class DistillationSet(NamedTuple):
    """What the student of one training set learns from. The real rows come first."""

    cells: Cells
    labels: Floats  # on the link's scale
    weights: Floats  # the weight of each row, about one on average
    noise: float  # there, the ensemble's error on rows that it had not seen


class Predictions(NamedTuple):
    """One teacher's predictions on one scale, for the held-out and the distillation rows."""

    held_out: Floats
    labels: dict[Split, Floats]  # those for the final fit are the mean over the folds' models


class TeacherEnsemble:
    def __init__(self, plan: CrossValidation) -> None:
        self._plan, self._folds = plan, [fold for fold in plan.folds if not fold.is_empty]
        names = {t: {each.column for each in t.sample.values} for t in [*self._folds, plan.final]}
        names[plan.final] = set().union(*names.values())  # every fold's teachers label these
        self._cells = {
            training: distillation_rows(
                training, needed.union(*(s.rows.cells for s in plan.sources))
            )
            for training, needed in names.items()
        }
        self._queries: dict[tuple[TrainingSet, object], Floats] = {}
        self.predictions: dict[tuple[Scale, str], Predictions] = {}

    def train(self, teachers: list[Teacher], scales: tuple[Scale, ...], monitor: Monitor) -> None:
        """Train these teachers on every fold and scale. One cut short by the time limit is left
        out."""
        tasks = list(itertools.product(range(len(teachers)), scales, self._folds))

        def jobs() -> Iterator[Callable[[], Floats]]:
            for place, scale, fold in tasks:
                share = START_SHARE if (scale, fold) == tasks[0][1:] else FINISH_SHARE
                if (place or self.predictions) and fold.settings.deadline.has_spent(share):
                    return
                yield self._job(teachers[place], place, scale, fold)

        runs: dict[tuple[Scale, str], dict[TrainingSet, list[Floats]]] = defaultdict(dict)
        for done, found in enumerate(run_jobs(jobs(), self._plan.settings)):
            place, scale, fold = tasks[done]
            runs[scale, teachers[place].name].setdefault(fold, []).append(found)
            monitor.report("Training the teachers", (done + 1) / len(tasks))
        for key, by_fold in runs.items():
            if len(by_fold) == len(self._folds):
                self.predictions[key] = self._gathered(key[0], by_fold)

    def _job(
        self, teacher: Teacher, place: int, scale: Scale, fold: TrainingSet
    ) -> Callable[[], Floats]:
        scaler = fold.scaler(may_log=teacher.sees_logs)
        queries = self._on_queries(fold, teacher.sees_logs, scaler)
        family, count = fold.rows.family.on(scale), len(fold.rows)
        data, line = Data(queries[:, :count], fold.sample.target, fold.sample.weights), None
        if teacher.corrects_line:
            if (fold, ("line", scale)) not in self._queries:
                lent = [
                    self._on_queries(fold, (s.number, scale), partial(s.features, scale=scale))
                    for s in self._plan.sources
                ]
                fit_line = partial(adapted_sums, lent=lent) if lent else penalised_line
                self._queries[fold, ("line", scale)] = fit_line(family, data, queries)
            line = self._queries[fold, ("line", scale)]
        rng = fold.rng(f"{teacher.name} {place} {scale}")
        return partial(predicted_sums, teacher.fit, family, data, queries, line, rng)

    def _on_queries(
        self, fold: TrainingSet, key: object, convert: Callable[[Cells], Floats]
    ) -> Floats:
        """All rows that a fold's teachers predict, put through `convert` and cached under `key`:
        its distillation set, the final one, and its held-out rows."""
        if (fold, key) not in self._queries:
            parts = (
                self._cells[fold],
                self._cells[self._plan.final],
                self._plan.held_out(fold).cells,
            )
            self._queries[fold, key] = np.hstack([convert(cells) for cells in parts])
        return self._queries[fold, key]

    def _gathered(self, scale: Scale, runs: dict[TrainingSet, list[Floats]]) -> Predictions:
        plan, labels, final = self._plan, {}, []
        held_out: dict[TrainingSet, Any] = {
            fold: fold.rows.family.on(scale).link(fold.sample.typical_target())
            for fold in plan.folds
        }
        for fold, found in runs.items():
            counts = [len(next(iter(self._cells[each].values()))) for each in (fold, plan.final)]
            own, for_final, held_out[fold] = np.split(np.mean(found, axis=0), np.cumsum(counts))
            labels[fold.split] = own
            final.append(for_final)
        labels[plan.final.split] = np.mean(final, axis=0)
        return Predictions(plan.splits.gather(held_out.values()), labels)

    def held_out(self, scale: Scale) -> Floats:
        """The held-out predictions of one scale's teachers, in the target's own units."""
        plan, scored, family = (
            self._plan,
            self._plan.splits.scored,
            self._plan.rows.family.on(scale),
        )
        sums = plan.splits.gather(
            self._combination(fold, scale).of(
                lambda each, rows=fold.split.held_out: each.held_out[rows]
            )
            for fold in plan.folds
        )
        return family.mean(
            sums + family.bias(plan.rows.target[scored], sums[scored], plan.rows.weights[scored])
        )

    def error(self) -> float:
        """The held-out error as a share of the target's spread, on the scale where it is least."""
        final = self._plan.final
        return min(1.0, *(self._combination(final, scale).error for scale in final.settings.scales))

    def distillation_sets(self, scale: Scale) -> dict[Split, DistillationSet]:
        """For each split, the labelled rows that a student on that scale learns from.

        On the linear scale the labels blend both scales' teachers. The log scale has only its own,
        since the others may put a small target at nothing.
        """
        found = {}
        for training, cells in self._cells.items():
            combination = self._combination(training, scale)
            labels = (
                self._blend(training).labels if scale == "linear" else combination.labels(training)
            )
            found[training.split] = DistillationSet(
                cells, labels, self._weights[training], combination.noise
            )
        return found

    def blended_held_out(self) -> Floats:
        """The held-out predictions of the teachers of all scales together."""
        predictions = np.full(len(self._plan.rows), np.nan)
        predictions[self._plan.splits.scored] = self._final_blend.held_out
        return predictions

    def excess_error(self, equation: Equation) -> float:
        """The logarithm of a formula's expected squared error over the teachers' own, if its
        distance from their labels adds to their error."""
        final, blend = self._plan.final, self._final_blend
        residuals = final.rows.family.residuals(blend.labels, self._evaluator.predict(equation))
        distance = root_mean_square(residuals, self._weights[final])
        return 2 * math.log(math.hypot(1, distance / (blend.error or 1e-300)))

    @cached_property
    def _final_blend(self) -> "_Blend":
        return self._blend(self._plan.final)

    @cached_property
    def _evaluator(self) -> Evaluator:
        final = self._plan.final
        return Evaluator(final.values(self._cells[final]), len(self._final_blend.labels))

    @cached_property
    def _weights(self) -> dict[TrainingSet, Floats]:
        return {
            training: distillation_weights(training, cells)
            for training, cells in self._cells.items()
        }

    def _blend(self, training: TrainingSet) -> "_Blend":
        among, own = self._plan.choosing_rows(training), training.sample
        rows, means, held_out = self._plan.rows.take(among), [], []
        for scale in training.settings.scales:
            family, combination = rows.family.on(scale), self._combination(training, scale)
            labels = combination.labels(training)
            bias = family.bias(own.target, labels[: len(own.target)], own.weights)
            means.append(family.mean(labels + bias))
            held_out.append(family.mean(combination.of(lambda each: each.held_out[among]) + bias))
        if not among.any():
            return _Blend(np.mean(means, axis=0), held_out[0], 0.0)
        residuals = rows.family.residuals(rows.target, rows.as_reported(np.array(held_out)))
        weights = weigh(residuals, rows.weights)
        error = root_mean_square(weights @ residuals, rows.weights)
        return _Blend(weights @ means, weights @ held_out, error)

    def _combination(self, training: TrainingSet, scale: Scale) -> "_Combination":
        """One scale's teachers, weighted by their held-out errors on a training set's own rows."""
        teachers = [found for key, found in self.predictions.items() if key[0] == scale]
        among = self._plan.choosing_rows(training)
        if not among.any():  # the first split in time has no errors to go by
            family, weights = (
                training.rows.family.on(scale),
                np.full(len(teachers), 1 / len(teachers)),
            )
            sums = weights @ [
                each.labels[training.split][: len(training.rows)] for each in teachers
            ]
            noise = spread(family.working_response(training.sample.target, sums) - sums)
            return _Combination(teachers, weights, noise, 1.0)
        rows, sums = (
            self._plan.rows.take(among),
            np.array([each.held_out[among] for each in teachers]),
        )
        family, shares = rows.family.on(scale), rows.weights / rows.weights.sum()

        def misses(of: Floats) -> Floats:
            return family.residuals(rows.target, rows.as_reported(family.mean(of)))

        weights = weigh(misses(sums), shares)
        mixed = weights @ sums
        error = root_mean_square(misses(mixed), shares)
        typical = (
            shares @ np.log(rows.target) if family.in_logs else family.link(shares @ rows.target)
        )
        null = root_mean_square(misses(np.full(len(rows), typical)), shares) or 1.0
        noise = error / math.sqrt(shares @ family.information(family.mean(mixed)))
        return _Combination(teachers, weights, noise, error / null)


class _Blend(NamedTuple):
    """The weighted predictions of the teachers of all scales, in the target's own units."""

    labels: Floats
    held_out: Floats
    error: float


class _Combination(NamedTuple):
    teachers: list[Predictions]
    weights: Floats
    noise: float  # on the link's scale
    error: float  # as a share of a constant's

    def of(self, part: Callable[..., Floats]) -> Floats:
        return self.weights @ np.array([part(each) for each in self.teachers])

    def labels(self, training: TrainingSet) -> Floats:
        return self.of(lambda each: each.labels[training.split])
