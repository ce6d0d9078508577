"""The quick teachers, each fitted to one class against the rest, with their chances blended."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr, log_expit, log_softmax, rel_entr, softmax

from steadfit._arrays import Floats
from steadfit._evolution.features import Data
from steadfit._model.equation import Equation
from steadfit._model.family import FAMILIES, Scale
from steadfit._model.rows import Rows
from steadfit._search.classes.lines import fold_lines, line_logs, outcomes
from steadfit._search.teachers.ensemble import DistillationSet, TeacherEnsemble
from steadfit._search.teachers.models import Predictor, Teacher, weigh
from steadfit._search.teachers.training import predicted_sums
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.splits import Split

# Rows without a miss would have calibration sharpen log odds for ever, so the factor on them is
# expected to exceed 1 by no more than about this.
_SLOPE_DEVIATION = 0.5


def shares(rows: Rows) -> Floats:
    """Each class's share of the rows, with half a row added so that none is impossible."""
    counts = rows.own_weights @ outcomes(rows) + 0.5
    return counts / counts.sum()


def own_chances(rows: Rows, chances: Floats) -> Floats:
    """Of the chances in shape (rows, classes), each row's for its own class."""
    return (outcomes(rows) * chances).sum(axis=1)


def excess_deviance(teaching: DistillationSet, chances: Floats) -> float:
    """The logarithm of a formula's expected deviance over the teachers' own, if the divergence of
    its chances from their labels adds to that.

    Synthetic rows lie between classes more often than real ones, so the teachers' own is at least
    what their labels lead them to expect there.
    """
    labels = teaching.labels
    divergence = 2 * rel_entr(labels, chances + 1e-300).sum(axis=1).mean()
    return math.log1p(divergence / max(teaching.noise**2, 2 * entr(labels).sum(axis=1).mean()))


class _Blend(NamedTuple):
    labels: Floats  # the chances for one training set's distillation rows
    held_out: Floats  # and for every real row
    deviance: float  # of a held-out row, on average


class ClassTeachers(TeacherEnsemble):
    """Each teacher predicts the logarithms of chances, in shape (rows, classes)."""

    def __init__(self, plan: CrossValidation) -> None:
        super().__init__(plan)
        self._lines = fold_lines(plan, is_teacher=True)

    def _job(
        self, teacher: Teacher, place: int, scale: Scale, fold: TrainingSet
    ) -> Callable[[], Floats]:
        queries = self._on_queries(fold, "columns", fold.scaler())
        line = line_logs(self._lines[fold], queries) if teacher.corrects_line else None
        return partial(_log_chances, teacher.fit, fold.rows, queries, line, fold.rng(teacher.name))

    def blended_held_out(self) -> Floats:
        return own_chances(self._plan.rows, self._blends[self._plan.final].held_out)

    def held_out(self, scale: Scale) -> Floats:
        return self.blended_held_out()

    def distillation_sets(self, scale: Scale) -> dict[Split, DistillationSet]:
        """Their labels are chances, and their noise is the root of the teachers' mean deviance."""
        return {
            training.split: DistillationSet(
                self._cells[training], labels, np.ones(len(labels)), math.sqrt(mean_deviance)
            )
            for training, (labels, _, mean_deviance) in self._blends.items()
        }

    def excess_error(self, equation: Equation) -> float:
        teaching = self.distillation_sets(equation.scale)[self._plan.final.split]
        return excess_deviance(teaching, equation.predict(teaching.cells, len(teaching.labels)))

    @cached_property
    def _blends(self) -> dict[TrainingSet, _Blend]:
        return {training: self._blended(training) for training in self._cells}

    def _blended(self, training: TrainingSet) -> _Blend:
        """Each teacher is calibrated and weighted by the training set's own held-out rows."""
        among, teachers = self._plan.choosing_rows(training), self.predictions.values()
        rows = self._plan.rows.take(among)
        prior = np.log(shares(rows))
        leads = np.array([each.held_out[among] - prior for each in teachers])
        slopes = np.array([_calibration(rows, prior, lead) for lead in leads])
        deviances = [_deviances(rows, prior + b * x) for b, x in zip(slopes, leads, strict=True)]
        weights = slopes * weigh(np.sqrt(deviances), rows.weights)
        weights *= _calibration(rows, prior, np.tensordot(weights, leads, 1))

        def blend(by_teacher: list[Floats]) -> Floats:
            sums = prior + np.tensordot(weights, np.array(by_teacher) - prior, 1)
            return np.asarray(log_softmax(sums, axis=1))

        held_out = blend([each.held_out for each in teachers])
        labels = blend([each.labels[training.split] for each in teachers])
        mean_deviance = np.average(_deviances(rows, held_out[among]), weights=rows.weights)
        return _Blend(np.exp(labels), np.exp(held_out), float(mean_deviance))


def _deviances(rows: Rows, sums: Floats) -> Floats:
    """Each row's, from log odds. So many rows cannot show a chance to be under one in their number,
    so none counts as less, and one odd row cannot decide between teachers."""
    chances = own_chances(rows, softmax(sums, axis=1))
    return -2 * np.log((len(rows) * chances + 1 / sums.shape[1]) / (len(rows) + 1))


def _calibration(rows: Rows, prior: Floats, lead: Floats) -> float:
    """The factor on held-out log chances' `lead` over the `prior` that fits the rows best."""

    def misfit(slope: float) -> float:
        doubt = (max(slope - 1, 0) / _SLOPE_DEVIATION) ** 2
        return float(rows.own_weights @ _deviances(rows, prior + slope * lead)) + doubt

    return float(minimize_scalar(misfit, bounds=(0, 5), options={"xatol": 0.01}).x)


def _log_chances(
    fit: Callable[..., Predictor],
    rows: Rows,
    queries: Floats,
    line: Floats | None,
    rng: np.random.Generator,
) -> Floats:
    """One teacher's, for `queries`, which begin with its own rows. It may correct a line's."""
    family, by_class = FAMILIES["binomial"], []
    for place, events in enumerate(outcomes(rows).T):
        data = Data(queries[:, : len(rows)], events, rows.own_weights)
        if line is None:
            by_class.append(log_expit(predicted_sums(fit, family, data, queries, None, rng)))
            continue
        # A teacher of yes or no stops at credible chances. Between two unlikely classes that would
        # look like a bend, so only its correction is taken.
        start = np.clip(np.exp(line[:, place]), *family.credible(data.weights))
        corrected = predicted_sums(fit, family, data, queries, family.link(start), rng)
        by_class.append(line[:, place] + log_expit(corrected) - np.log(start))
    return np.asarray(log_softmax(np.transpose(by_class), axis=1))
