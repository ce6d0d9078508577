"""What a formula is compared with: the mean, a straight line and a forest, on the same folds."""

from functools import partial

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._fitting.glm import ridge_in
from steadfit._model.rows import Rows
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.workers import run_jobs

BASELINES = ("mean", "straight line", "random forest")
LAST_VALUE = "last value"  # for rows in time
_TREES, _MOST_DEPTH, _LEAST_LEAF, _COLUMN_SHARE, _ROW_SHARE = 40, 14, 2, 0.4, 0.7
# On more cells than this, the compiled forest earns back its start, even for a form.
_MOST_UNCOMPILED_CELLS = 5_000


def _predictions(fold: TrainingSet, held_out: Rows, *, has_forest: bool) -> Floats:
    sample, predictions = fold.sample, np.zeros((len(BASELINES), len(held_out)))
    family, mean, unit = sample.family, sample.typical_target(), spread(sample.target)
    if not fold.is_empty:
        scaler, target = fold.scaler(may_log=False), (sample.target - mean) / unit
        # A form goes as far as its inputs do, and so must the line that it is compared with.
        scaled = scaler.unlimited if fold.settings.forms else scaler
        columns, new = scaled(fold.rows.cells), scaled(held_out.cells)
        intercept, slopes = ridge_in(family, columns, sample.target, sample.weights)
        predictions[1] = (family.mean(intercept + slopes @ new) - mean) / unit
        if has_forest:
            predictions[2] = forest_predictions(fold, columns, target, new)
    predictions = mean + unit * predictions
    predictions[2] = family.softened(predictions[2], mean)
    return predictions


def forest_predictions(fold: TrainingSet, columns: Floats, target: Floats, new: Floats) -> Floats:
    weights, rng = fold.sample.weights, fold.rng("forest")
    if fold.settings.fits_forms and columns.size <= _MOST_UNCOMPILED_CELLS:
        return _uncompiled_forest(columns, target, weights, new, rng)
    from steadfit._engine.decision_trees import Growth, grow

    growth = Growth(_TREES, _MOST_DEPTH, _LEAST_LEAF, _COLUMN_SHARE, _ROW_SHARE, learning_rate=0.0)
    return grow(columns, target, weights, growth, rng).predict(new)


def _uncompiled_forest(
    columns: Floats, target: Floats, weights: Floats, new: Floats, rng: np.random.Generator
) -> Floats:
    """A forest's predictions for `new`, without Numba. scikit-learn's trees are bagged here, since
    its own forest's checks would triple a form's time."""
    from sklearn import config_context  # a worker process is spared its slow import
    from sklearn.tree import DecisionTreeRegressor

    X, X_new = (np.ascontiguousarray(each.T, np.float32) for each in (columns, new))
    tree = DecisionTreeRegressor(
        min_samples_leaf=_LEAST_LEAF,
        max_features=_COLUMN_SHARE,
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    samples = rng.multinomial(len(X), np.full(len(X), 1 / len(X)), _TREES // 2)
    with config_context(skip_parameter_validation=True):
        fits = (tree.fit(X, target, weights * drawn, check_input=False) for drawn in samples)
        return np.mean([each.predict(X_new, check_input=False) for each in fits], axis=0)


def baseline_predictions(plan: CrossValidation) -> dict[str, Floats]:
    has_forest = not plan.rows.is_plate  # whose levels it would not see
    jobs = [partial(_predictions, x, plan.held_out(x), has_forest=has_forest) for x in plan.folds]
    names = BASELINES if has_forest else BASELINES[:-1]
    by_name = zip(names, *run_jobs(jobs, plan.settings), strict=False)
    found = {name: plan.splits.gather(by_fold) for name, *by_fold in by_name}
    if plan.splits.times is not None:
        found[LAST_VALUE] = plan.splits.gather(map(_last_value, plan.folds))
    return found


def _last_value(fold: TrainingSet) -> float:
    rows = fold.rows
    assert rows.times is not None
    last = rows.times == rows.times.max()
    value = np.average(rows.target[last], weights=rows.weights[last])
    return float(rows.family.softened(value, fold.sample.typical_target()))
