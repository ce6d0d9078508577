"""The teacher ensemble: models trained on each fold, weighted by their errors on the others."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._evolution.features import Data
from steadfit._model.equation import Scale, on_scale
from steadfit._progress import Monitor
from steadfit._search.teachers.models import Predictor, Teacher, weigh
from steadfit._search.teachers.nearby_rows import distillation_rows
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scaling import Scaler
from steadfit._search.validation.splits import Split
from steadfit._search.workers import run_jobs
from steadfit._tables.columns import Cells, spread

# A teacher's predictions are held this many standard deviations beyond the targets that it saw.
_OVERSHOOT = 1.0
# Under a time limit, a teacher may start until the first share of it has gone. Half a teacher is
# wasted, so it may go on to further folds until the second.
_START_SHARE, _FINISH_SHARE = 0.35, 0.6


class DistillationSet(NamedTuple):
    """What the student of one training set learns from. The real rows come first."""

    cells: Cells
    labels: Floats
    noise: float  # the ensemble's error on rows that it had not seen, as a standard deviation


class Predictions(NamedTuple):
    """Of one teacher, on one scale."""

    held_out: Floats
    labels: dict[Split, Floats]  # those for the final fit are the mean over the folds' models


def _fit_and_predict(
    fit: Callable[..., Predictor], data: Data, queries: Floats, rng: np.random.Generator
) -> Floats:
    centre, unit = np.average(data.target, weights=data.weights), spread(data.target, data.weights)
    target = (data.target - centre) / unit
    found = np.nan_to_num(fit(data._replace(target=target), rng).predict(queries))
    return centre + unit * np.clip(found, target.min() - _OVERSHOOT, target.max() + _OVERSHOOT)


class TeacherEnsemble:
    def __init__(self, plan: CrossValidation) -> None:
        self._plan, self._folds = plan, [fold for fold in plan.folds if not fold.is_empty]
        names = {t: {each.column for each in t.sample.values} for t in [*self._folds, plan.final]}
        names[plan.final] = set().union(*names.values())  # every fold's teachers label these
        self._cells = {
            training: distillation_rows(training, needed.union(*(s.names for s in plan.sources)))
            for training, needed in names.items()
        }
        self._queries: dict[tuple[TrainingSet, object], Floats] = {}
        self.predictions: dict[tuple[Scale, str], Predictions] = {}

    def train(self, teachers: list[Teacher], scales: tuple[Scale, ...], monitor: Monitor) -> None:
        """On every fold. A teacher that the time limit cuts short is left out."""
        tasks = list(itertools.product(range(len(teachers)), scales, self._folds))

        def jobs() -> Iterator[Callable[[], Floats]]:
            for place, scale, fold in tasks:
                share = _START_SHARE if (scale, fold) == tasks[0][1:] else _FINISH_SHARE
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
        fit, sources = teacher.fit, self._plan.sources
        scaler = Scaler(fold.pooled, may_log=teacher.sees_logs)
        queries = self._on_queries(fold, teacher.sees_logs, scaler)
        if teacher.uses_sources:
            models = [source.model(scale) for source in sources]
            theirs = self._on_queries(
                fold, scale, lambda c: np.array([m.predict(c) for m in models])
            )
            shared = [
                Data(
                    scaler(rows.cells),
                    source.shared_target(scale, len(sources)),
                    np.ones(len(rows)),
                )
                for source, rows in zip(sources, fold.source_rows, strict=True)
            ]
            queries, fit = np.vstack([queries, theirs]), partial(fit, shared)
        target, weights = on_scale(fold.sample.target, scale), fold.sample.weights
        data = Data(queries[:, : len(target)], target, weights)
        return partial(
            _fit_and_predict, fit, data, queries, fold.rng(f"{teacher.name} {place} {scale}")
        )

    def _on_queries(
        self, fold: TrainingSet, key: object, convert: Callable[[Cells], Floats]
    ) -> Floats:
        """A fold's teachers predict its distillation set, the final one, and its held-out rows."""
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
            fold: fold.sample.mean(on_scale(fold.rows.target, scale)) for fold in plan.folds
        }
        for fold, found in runs.items():
            counts = [len(next(iter(self._cells[each].values()))) for each in (fold, plan.final)]
            own, for_final, held_out[fold] = np.split(np.mean(found, axis=0), np.cumsum(counts))
            labels[fold.split] = own
            final.append(for_final)
        labels[plan.final.split] = np.mean(final, axis=0)
        return Predictions(plan.splits.gather(held_out.values()), labels)

    def held_out(self, scale: Scale) -> Floats:
        """In the target's own units."""
        plan = self._plan
        mean = plan.splits.gather(
            weights @ np.array([each.held_out[fold.split.held_out] for each in teachers])
            for fold in plan.folds
            for teachers, weights, _ in [self._weighed(fold, scale)]
        )
        if scale == "linear":
            return mean
        return np.exp(mean) * np.nanmean(plan.rows.target / np.exp(mean))

    def error(self) -> float:
        """As a share of the target's spread, on the scale where that is least."""
        final = self._plan.final
        shares = [1.0]
        for scale in final.settings.scales:
            unit = spread(on_scale(final.rows.target, scale), final.rows.weights)
            shares.append(self._weighed(final, scale)[2] / unit)
        return min(shares)

    def distillation_sets(self, scale: Scale) -> dict[Split, DistillationSet]:
        return {
            t.split: DistillationSet(
                cells, weights @ [each.labels[t.split] for each in teachers], noise
            )
            for t, cells in self._cells.items()
            for teachers, weights, noise in [self._weighed(t, scale)]
        }

    def _weighed(
        self, training: TrainingSet, scale: Scale
    ) -> tuple[list[Predictions], Floats, float]:
        """The teachers, their weights and their joint error, from the training set's own rows."""
        teachers = [found for key, found in self.predictions.items() if key[0] == scale]
        rows, among = self._plan.rows, self._plan.choosing_rows(training)
        target, weights = on_scale(rows.target[among], scale), rows.weights[among]
        misses = np.array([each.held_out[among] for each in teachers]) - target
        return teachers, *weigh(misses, weights / weights.mean())
