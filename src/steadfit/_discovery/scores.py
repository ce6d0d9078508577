"""Scores of held-out predictions, and those of the baselines on the same folds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from steadfit._arrays import Floats
from steadfit._discovery.folds import Folds
from steadfit._discovery.lessons import Course, Lesson
from steadfit._discovery.workers import run
from steadfit._engine.decision_trees import Growth, grow
from steadfit._formula.columns import Cells, spread
from steadfit._formula.rows import Rows

_FOREST = Growth(
    trees=40, max_depth=14, least_leaf=2, column_share=0.4, row_share=0.7, learning_rate=0.0
)
_RIDGE_PENALTIES = np.logspace(-3, 4, 15)
BASELINES = ("mean", "straight line", "random forest")


class Score(NamedTuple):
    r2: float
    r2_spread: float  # its standard error, with each group as one observation
    rmse: float


def score(rows: Rows, folds: Folds, predictions: Floats) -> Score:
    target, weights = rows.target, rows.weights / rows.weights.sum()
    unit = spread(target, weights)
    if not unit:
        return Score(0.0, 0.0, 0.0)
    misses = np.minimum(np.abs(predictions - target) / unit, 1e100) ** 2
    deviations = ((target - weights @ target) / unit) ** 2
    error = float(weights @ misses)
    influence = np.bincount(folds.groups, weights * (misses / (error or 1) - deviations))
    return Score(1 - error, error * float(np.linalg.norm(influence)), unit * error**0.5)


def _baseline_predictions(lesson: Lesson, cells: Cells, count: int) -> Floats:
    sample = lesson.sample
    predictions = np.zeros((len(BASELINES), count))
    mean, unit = sample.mean(sample.target), spread(sample.target)
    if not lesson.is_empty:
        columns, new = (lesson.views[False](each) for each in (lesson.rows.cells, cells))
        target = (sample.target - mean) / unit
        ridge = RidgeCV(_RIDGE_PENALTIES).fit(columns.T, target, sample.weights)
        predictions[1] = np.clip(ridge.predict(new.T), target.min(), target.max())
        predictions[2] = grow(
            columns, target, sample.weights, _FOREST, lesson.rng("forest")
        ).predict(new)
    return mean + unit * predictions


def start_baselines(course: Course) -> Callable[[], dict[str, float]]:
    """Sets them going, and gives a function that waits for their R²."""
    held_out = [course.held_out(fold) for fold in range(len(course.folds))]
    jobs = (
        (lesson, rows.cells, len(rows))
        for lesson, rows in zip(course.lessons, held_out, strict=False)
    )
    results = run(_baseline_predictions, jobs, course.brief)

    def scores() -> dict[str, float]:
        predictions = np.empty((len(BASELINES), len(course.rows)))
        for fold, found in enumerate(results):
            predictions[:, course.folds.held_out(fold)] = found
        return {
            name: score(course.rows, course.folds, each).r2
            for name, each in zip(BASELINES, predictions, strict=True)
        }

    return scores
