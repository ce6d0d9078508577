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
from steadfit._fitting.glm import regress_in, ridge_in
from steadfit._model.equation import Equation
from steadfit._model.family import Scale
from steadfit._model.rows import Rows
from steadfit._progress import Monitor
from steadfit._search.path_evaluation import Evaluator
from steadfit._search.teachers.models import Teacher, weigh
from steadfit._search.teachers.nearby_rows import distillation_rows, relevance
from steadfit._search.teachers.training import predicted_sums
from steadfit._search.teachers.transfer_strategies import SourceRows
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scores import root_mean_square
from steadfit._search.validation.splits import Split
from steadfit._search.workers import run_jobs

# Under a time limit, a teacher may start until the first share of it has gone. Half a teacher is
# wasted, so it may go on to further folds until the second.
_START_SHARE, _FINISH_SHARE = 0.35, 0.6


# The range of the calibration slope. It is then shrunk as if so many events had shown no effect.
_CALIBRATION, _PRIOR_EVENTS = (0.6, 1.15), 3.0


class DistillationSet(NamedTuple):
    """What the student of one training set learns from. The real rows come first."""

    cells: Cells
    labels: Floats  # on the link's scale
    relevance: Floats  # it averages one
    noise: float  # there, the ensemble's error on rows that it had not seen

    def head(self, count: int) -> "DistillationSet":
        cells = {name: column[:count] for name, column in self.cells.items()}
        return DistillationSet(cells, self.labels[:count], self.relevance[:count], self.noise)


class Predictions(NamedTuple):
    """Of one teacher, on one scale."""

    held_out: Floats
    labels: dict[Split, Floats]  # those for the final fit are the mean over the folds' models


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
        scaler = fold.scaler(may_log=teacher.sees_logs)
        queries = self._on_queries(fold, teacher.sees_logs, scaler)
        if teacher.uses_sources:
            models = [source.model(scale) for source in sources]
            theirs = self._on_queries(
                fold, scale, lambda c: np.array([m.predict(c) for m in models])
            )
            own = fold.rows.family.on(scale)
            unit = spread(fold.sample.target if own.is_discrete else own.link(fold.sample.target))
            shared = [
                SourceRows(
                    Data(
                        scaler(rows.cells),
                        source.shared_target(scale, len(sources)),
                        np.ones(len(rows)),
                    ),
                    source.unit(scale) / unit,
                )
                for source, rows in zip(sources, fold.source_rows, strict=True)
            ]
            queries, fit = np.vstack([queries, theirs]), partial(fit, shared)
        family, count = fold.rows.family.on(scale), len(fold.rows)
        data, line = Data(queries[:, :count], fold.sample.target, fold.sample.weights), None
        if teacher.corrects_line and family.is_discrete:
            if (fold, "line") not in self._queries:
                intercept, slopes = ridge_in(family, *data)
                self._queries[fold, "line"] = intercept + slopes @ queries
            line = self._queries[fold, "line"]
        rng = fold.rng(f"{teacher.name} {place} {scale}")
        return partial(predicted_sums, fit, family, data, queries, line, rng)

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
        """In the target's own units."""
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
        """As a share of the target's spread, on the scale where that is least."""
        final = self._plan.final
        return min(1.0, *(self._combination(final, scale).error for scale in final.settings.scales))

    def distillation_sets(self, scale: Scale) -> dict[Split, DistillationSet]:
        """A sum in the target's own units also learns from the teachers on the log scale. The
        reverse would fail, since the others may put a small target at nothing."""
        found = {}
        for training, cells in self._cells.items():
            combination = self._combination(training, scale)
            labels = self._blend(training)[0] if scale == "linear" else combination.labels(training)
            found[training.split] = DistillationSet(
                cells, labels, self._relevance[training], combination.noise
            )
        return found

    def expected_error(self, equation: Equation) -> float:
        """The teachers' own error on new rows, compounded with the formula's distance from them.
        On few rows that is far steadier than the formula's held-out error."""
        final, (evaluator, means, error) = self._plan.final, self._reference
        misses = final.rows.family.residuals(means, evaluator.predict(equation))
        return math.hypot(error, root_mean_square(misses, self._relevance[final]))

    @cached_property
    def _reference(self) -> tuple[Evaluator, Floats, float]:
        final = self._plan.final
        means, error = self._blend(final)
        return Evaluator(final.values(self._cells[final]), len(means)), means, error

    @cached_property
    def _relevance(self) -> dict[TrainingSet, Floats]:
        return {training: relevance(training, cells) for training, cells in self._cells.items()}

    def _blend(self, training: TrainingSet) -> tuple[Floats, float]:
        """The labels of both scales, in the target's own units; and their error on new rows."""
        among, own = self._plan.choosing_rows(training), training.sample
        rows, means, misses = self._plan.rows.take(among), [], []
        for scale in training.settings.scales:
            family, combination = rows.family.on(scale), self._combination(training, scale)
            labels = combination.labels(training)
            bias = family.bias(own.target, labels[: len(own.target)], own.weights)
            means.append(family.mean(labels + bias))
            held_out = family.mean(combination.of(lambda each: each.held_out[among]) + bias)
            misses.append(rows.family.residuals(rows.target, rows.as_reported(held_out)))
        if not among.any():
            return np.mean(means, axis=0), 0.0
        weights = weigh(np.array(misses), rows.weights)
        return weights @ means, root_mean_square(weights @ misses, rows.weights)

    def _combination(self, training: TrainingSet, scale: Scale) -> "_Combination":
        """From the held-out errors on the training set's own rows."""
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
            return _Combination(teachers, weights, 0.0, noise, 1.0)
        rows, sums = (
            self._plan.rows.take(among),
            np.array([each.held_out[among] for each in teachers]),
        )
        family, shares = rows.family.on(scale), rows.weights / rows.weights.sum()

        def misses(of: Floats) -> Floats:
            return family.residuals(rows.target, rows.as_reported(family.mean(of)))

        weights, offset = weigh(misses(sums), shares), 0.0
        if family.is_discrete:
            slope, offset = _calibration(rows, weights @ sums)
            weights = slope * weights
        mixed = offset + weights @ sums
        error = root_mean_square(misses(mixed), shares)
        typical = (
            family.link(shares @ rows.target)
            if family.is_discrete
            else shares @ family.link(rows.target)
        )
        null = root_mean_square(misses(np.full(len(rows), typical)), shares) or 1.0
        noise = error / math.sqrt(shares @ family.information(family.mean(mixed)))
        return _Combination(teachers, weights, offset, noise, error / null)


def _calibration(rows: Rows, sums: Floats) -> tuple[float, float]:
    """A slope and an offset for held-out sums, so that their chances or rates are not too bold."""
    family, weights = rows.family, rows.weights
    slope = np.clip(regress_in(family, sums[None], rows.target, weights)[1][0], *_CALIBRATION)
    slope *= rows.events / (rows.events + _PRIOR_EVENTS)
    offset = (1 - slope) * np.average(sums, weights=weights)
    for _ in range(4):
        means = family.mean(offset + slope * sums)
        offset += np.clip(
            weights @ (rows.target - means) / (weights @ family.information(means)), -1, 1
        )
    return float(slope), float(offset)


class _Combination(NamedTuple):
    teachers: list[Predictions]
    weights: Floats
    offset: float
    noise: float  # on the link's scale
    error: float  # as a share of a constant's

    def of(self, part: Callable[..., Floats]) -> Floats:
        return self.offset + self.weights @ np.array([part(each) for each in self.teachers])

    def labels(self, training: TrainingSet) -> Floats:
        return self.of(lambda each: each.labels[training.split])
