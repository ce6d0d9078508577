"""The quick teachers of several classes, and their blended chances."""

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
from steadfit._search.teachers.models import Teacher
from steadfit._search.teachers.training import predicted_sums
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.splits import Split

# Rows without a miss would have calibration sharpen log odds for ever, so the factor on them is
# expected to exceed 1 by no more than about this.
_SLOPE_DEVIATION = 0.5
# A teacher that trails by this much held-out deviance gets 1/e of the weight. The likelihood's own
# figure of 2 would let one or two rows decide.
_CLEAR_LEAD = 16.0
# The deviance that a term must gain where the teachers explain all: a little over AIC's 2.
_DOUBT_PRICE = 2.5


def shares(rows: Rows) -> Floats:
    """Each class's share of the rows, with half a row added so that none is impossible."""
    counts = rows.own_weights @ outcomes(rows) + 0.5
    return counts / counts.sum()


def own_chances(rows: Rows, chances: Floats) -> Floats:
    """Of the chances in shape (rows, classes), each row's for its own class."""
    return (outcomes(rows) * chances).sum(axis=1)


def excess_deviance(teaching: DistillationSet, training: TrainingSet, equation: Equation) -> float:
    """The logarithm of a formula's expected deviance over the teachers' own, with `doubt_price`.

    The divergence from their labels adds to that deviance. It is taken on the real rows, since
    synthetic ones lie between the classes more often than new rows will.
    """
    rows = training.rows
    chances = equation.predict(rows.cells, len(rows)) + 1e-300
    divergences = 2 * rel_entr(teaching.labels[: len(rows)], chances).sum(axis=1)
    excess = math.log1p(training.sample.mean(divergences) / teaching.noise**2)
    return excess + len(equation.terms) * doubt_price(teaching, training)


def doubt_price(teaching: DistillationSet, training: TrainingSet) -> float:
    """What a term costs beyond the usual. The more the teachers explain, the less they have shrunk
    their noise away, and the fewer rows are left in doubt to support a term."""
    explained = max(0.0, 1 - teaching.noise**2 / (2 * entr(shares(training.rows)).sum()))
    return _DOUBT_PRICE * explained**2 / (teaching.noise**2 * training.support)


class _Blend(NamedTuple):
    teaching: DistillationSet  # its labels are chances, and its noise the root of a row's deviance
    held_out: Floats  # the chances for every real row


class ClassTeachers(TeacherEnsemble):
    """Each teacher predicts the logarithms of chances, in shape (rows, classes)."""

    def __init__(self, plan: CrossValidation) -> None:
        super().__init__(plan)
        self._lines = fold_lines(plan, is_teacher=True)

    def _job(
        self, teacher: Teacher, place: int, scale: Scale, fold: TrainingSet
    ) -> Callable[[], Floats]:
        queries = self._on_queries(fold, "columns", fold.scaler())
        if teacher.name == "line":
            return partial(line_logs, self._lines[fold], queries)
        return partial(_each_against_rest, teacher, fold.rows, queries, fold.rng(teacher.name))

    def blended_held_out(self) -> Floats:
        return own_chances(self._plan.rows, self._blends[self._plan.final].held_out)

    def held_out(self, scale: Scale) -> Floats:
        return self.blended_held_out()

    def distillation_sets(self, scale: Scale) -> dict[Split, DistillationSet]:
        return {training.split: blend.teaching for training, blend in self._blends.items()}

    def excess_error(self, equation: Equation) -> float:
        return excess_deviance(self._blends[self._plan.final].teaching, self._plan.final, equation)

    @cached_property
    def _blends(self) -> dict[TrainingSet, _Blend]:
        return {training: self._blended(training) for training in self._cells}

    def _blended(self, training: TrainingSet) -> _Blend:
        """Weighted by their likelihood on the training set's own held-out rows, and calibrated."""
        among, teachers = self._plan.choosing_rows(training), self.predictions.values()
        rows = self._plan.rows.take(among)
        prior = np.log(shares(rows))

        def deviance(sums: Floats) -> float:
            """So many rows cannot show a chance to be under one in their number, so none counts as
            less, and one odd row cannot decide between teachers."""
            counts = len(rows) * own_chances(rows, softmax(sums[among], axis=1)) + 1 / len(prior)
            return -2 * float(rows.own_weights @ np.log(counts / (len(rows) + 1)))

        weights = softmax([-deviance(each.held_out) / _CLEAR_LEAD for each in teachers])
        held_out = np.tensordot(weights, [each.held_out for each in teachers], 1) - prior
        sums = np.tensordot(weights, [each.labels[training.split] for each in teachers], 1) - prior
        slope = minimize_scalar(
            lambda b: deviance(prior + b * held_out) + (max(b - 1, 0) / _SLOPE_DEVIATION) ** 2,
            bounds=(0, 5),
            options={"xatol": 0.01},
        ).x
        labels, held_out = softmax(prior + slope * sums, axis=1), prior + slope * held_out
        # Rows without a miss do not show that new ones are surer than the labels say.
        noise = max(deviance(held_out) / rows.own_weights.sum(), 2 * entr(labels).sum(1).mean())
        cells, row_weights = self._cells[training], self._weights[training]
        teaching = DistillationSet(cells, labels, row_weights, math.sqrt(noise))
        return _Blend(teaching, softmax(held_out, axis=1))


def _each_against_rest(
    teacher: Teacher, rows: Rows, queries: Floats, rng: np.random.Generator
) -> Floats:
    """The logarithms of a teacher's chances for `queries`, which begin with its own rows."""
    family, by_class = FAMILIES["binomial"], []
    for events in outcomes(rows).T:
        data = Data(queries[:, : len(rows)], events, rows.own_weights)
        by_class.append(log_expit(predicted_sums(teacher.fit, family, data, queries, None, rng)))
    return np.asarray(log_softmax(np.transpose(by_class), axis=1))
