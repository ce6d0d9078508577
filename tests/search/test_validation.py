"""Splits, and that no fold learns from the rows on which it is scored."""

import numpy as np
import pandas as pd
import pytest

from steadfit._estimators.training import training_rows
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.student import Student
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.diagnostics.outliers import find_outliers
from steadfit._search.ladder_building import assessed_ladder
from steadfit._search.selection.model_selection import select_model
from steadfit._search.settings import Settings
from steadfit._search.validation.baselines import baseline_scores
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.splits import Split, Splits, random_splits
from tests.conftest import field_trial

X, Y = field_trial()
ROWS = training_rows(X, Y, None, ())
SPLITS = random_splits(ROWS, None, np.random.default_rng(0))
SETTINGS = Settings(effort=0.1, scales=("linear",))


def plan_for(target, splits=SPLITS, columns=X):
    return CrossValidation(training_rows(columns, target, None, ()), splits, SETTINGS, seed=0)


def test_groups_and_duplicate_rows_share_a_fold():
    rows = training_rows(pd.concat([X, X[:30]]), pd.concat([Y, Y[:30]]), None, ())
    folds = random_splits(rows, np.arange(150) // 3, np.random.default_rng(0)).gather(range(5))
    assert (folds[:30] == folds[120:]).all()
    assert (folds.reshape(-1, 3) == folds[::3, None]).all()
    assert np.ptp(np.bincount(folds.astype(int))) <= 6


def test_rows_that_are_never_held_out_train_but_are_not_scored():
    kept = np.arange(120) < 30
    splits = Splits(
        [Split(s.training | kept, s.held_out & ~kept) for s in SPLITS.folds], SPLITS.groups
    )
    selection = select_model(plan := plan_for(Y, splits))
    assert all(len(fold.rows) > 96 for fold in plan.folds)
    assert np.array_equal(np.isnan(selection.predictions), kept)
    found = Findings(selection, None, 120, baseline_scores(plan), find_outliers(selection, None))
    assessment = assessed_ladder(found).chosen.assessment
    misses = (selection.predictions - Y)[~kept]
    assert assessment.r2 == pytest.approx(1 - np.mean(misses**2) / Y[~kept].var(ddof=0))
    assert assessment.r2 > assessment.baselines["straight line"] > 0.5


def test_no_teacher_of_a_fold_sees_its_targets():
    own, other = SPLITS.folds[2], SPLITS.folds[1]
    before, after = (SearchContext(plan_for(y)).teachers for y in (Y, Y + 3 * own.held_out))
    assert len(before.predictions) == 6
    for first, second in zip(before.predictions.values(), after.predictions.values(), strict=True):
        assert np.array_equal(first.labels[own], second.labels[own])
        assert np.array_equal(first.held_out[own.held_out], second.held_out[own.held_out])
        assert not np.array_equal(first.labels[other], second.labels[other])


def test_a_folds_teachers_are_weighted_without_its_targets():
    plan, (other, own) = plan_for(Y), SPLITS.folds[1:3]
    ensemble = SearchContext(plan).teachers
    before = ensemble.distillation_sets("linear")
    plan.rows.target[own.held_out] += 30
    after = ensemble.distillation_sets("linear")
    assert np.array_equal(before[own].labels, after[own].labels)
    assert before[own].noise == after[own].noise
    assert not np.allclose(before[other].labels, after[other].labels)


def test_a_signal_in_one_fold_alone_reaches_every_formula_but_that_folds():
    planted = np.where(SPLITS.folds[2].held_out, 1.0, 0.0) * np.random.default_rng(1).uniform(
        1, 2, 120
    )
    noisy = planted + np.random.default_rng(2).normal(0, 0.05, 120)
    selection = select_model(plan_for(Y + 100 * planted, columns=X.assign(planted=noisy)))
    (student,) = (o for o in selection.options if type(o.candidate) is Student and o.size is None)
    assert np.abs(student.predictions - Y)[SPLITS.folds[2].held_out].mean() < 20
    assert all("planted" in e.fills for i, e in enumerate(student.fold_equations) if i != 2)
