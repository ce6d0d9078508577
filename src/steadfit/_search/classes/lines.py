"""Each fold's multinomial ridge regression, which is both a baseline and a teacher."""

import numpy as np
from scipy.special import log_softmax

from steadfit._arrays import Floats
from steadfit._fitting.multinomial import deviance, ridge_path
from steadfit._model.rows import Rows
from steadfit._search.validation.plan import CrossValidation, TrainingSet


def outcomes(rows: Rows) -> Floats:
    """In shape (rows, classes): 1 for each row's own class, and 0 for the others."""
    return np.transpose(rows.family.contrasts(rows.target))


def line_logs(coefficients: Floats, columns: Floats) -> Floats:
    """The logarithms of a line's chances, for columns of shape (columns, rows)."""
    return np.asarray(log_softmax(coefficients[0] + columns.T @ coefficients[1:], axis=1))


def fold_lines(plan: CrossValidation, *, is_teacher: bool) -> dict[TrainingSet, Floats]:
    """The coefficients of each fold that has columns. A teacher sees skewed columns logged, and is
    fitted twice, the second time with less penalty on those that mattered (an adaptive ridge)."""
    emphases: dict[TrainingSet, Floats] = {
        fold: np.ones((len(fold.sample.values), 1)) for fold in plan.folds
    }
    lines = _ridges(plan, emphases, may_log=is_teacher)
    if not is_teacher:
        return lines
    for fold, coefficients in lines.items():
        sizes = np.linalg.norm(coefficients[1:], axis=1, keepdims=True)
        emphases[fold] = np.sqrt(sizes / (sizes.mean() or 1.0))
    return _ridges(plan, emphases, may_log=True)


def _ridges(
    plan: CrossValidation, emphases: dict[TrainingSet, Floats], *, may_log: bool
) -> dict[TrainingSet, Floats]:
    """Each fold takes the penalty that does best on the rows which the other folds hold out."""
    paths, deviances = {}, {}
    for fold in (each for each in plan.folds if not each.is_empty):
        scaler, held_out = fold.scaler(may_log=may_log), plan.held_out(fold)
        columns, new = scaler(fold.rows.cells), scaler(held_out.cells)
        path = ridge_path(emphases[fold] * columns, outcomes(fold.rows), fold.sample.weights)
        paths[fold] = [np.vstack([1.0, emphases[fold]]) * each for each in path]
        deviances[fold] = np.array(
            [deviance(line_logs(b, new), outcomes(held_out), held_out.weights) for b in paths[fold]]
        )
    total = sum(deviances.values())
    return {fold: path[np.argmin(total - deviances[fold])] for fold, path in paths.items()}
