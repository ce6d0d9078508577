"""Splits, and that no fold learns from the rows on which it is scored."""

import numpy as np
import pandas as pd
import pytest

from steadfit._estimators.training import training_rows
from steadfit._search.candidates.context import SearchContext
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.ladder_building import assessed_ladder
from steadfit._search.selection.final_formula import final_formula
from steadfit._search.selection.model_selection import select_model
from steadfit._search.settings import Settings
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.splits import Split, Splits, random_splits
from tests.conftest import field_trial

X, Y = field_trial()
ROWS = training_rows(X, Y, None, ())
SPLITS = random_splits(ROWS, None, np.random.default_rng(0))
SETTINGS = Settings(effort=0.1, scales=("linear",))


def plan_for(target, splits=SPLITS, columns=X):
    return CrossValidation(training_rows(columns, target, None, ()), splits, SETTINGS, seed=0)


def folds_of(table, target, groups=None):
    rows = training_rows(pd.DataFrame(table), target, None, ())
    return random_splits(rows, groups, np.random.default_rng(0))


def test_duplicate_rows_share_a_fold_but_do_not_merge_the_users_groups():
    table, target = pd.concat([X, X[:30]]), pd.concat([Y, Y[:30]])
    folds = folds_of(table, target).gather(range(5))
    assert (folds[:30] == folds[120:]).all()
    assert np.ptp(np.bincount(folds.astype(int))) <= 2
    splits = folds_of(table, target, np.arange(150) // 3)
    assert np.array_equal(splits.groups, np.arange(150) // 3)
    assert not np.ptp(splits.gather(range(5)).reshape(-1, 3), axis=1).any()


@pytest.mark.parametrize(("samples", "copies", "columns"), [(25, 4, 3), (150, 2, 2), (12, 8, 6)])
def test_near_copies_share_a_fold(samples, copies, columns):
    rng = np.random.default_rng(0)
    sample = rng.permutation(np.repeat(np.arange(samples), copies))
    table = rng.normal(size=(samples, columns))[sample] + rng.normal(
        0, 0.005, (len(sample), columns)
    )
    splits = folds_of(pd.DataFrame(table).add_prefix("c"), rng.normal(size=len(sample)))
    assert (pd.Series(splits.gather(range(5))).groupby(sample).nunique() == 1).mean() > 0.97
    assert splits.groups.max() + 1 > 0.9 * samples


@pytest.mark.parametrize(
    "table",
    [
        {
            "dose": np.repeat(np.arange(1.0, 21), 3),
            "logged": np.repeat(np.log(np.arange(1, 21)), 3),
        },
        {
            "dose": np.repeat(np.arange(15.0), 45),
            "hours": np.tile(np.repeat(np.arange(15.0), 3), 15),
        },
        dict(zip("ab", np.random.default_rng(0).normal(size=(2, 300)), strict=True)),
        dict(zip("ab", np.random.default_rng(0).normal(size=(2, 300)).cumsum(axis=1), strict=True)),
    ],
)
def test_planned_replicates_and_ordinary_rows_are_not_copies(table):
    assert not folds_of(table, np.arange(len(pd.DataFrame(table)))).copied_columns


def test_rows_that_are_never_held_out_train_but_are_not_scored():
    kept = np.arange(120) < 30
    splits = Splits(
        [Split(s.training | kept, s.held_out & ~kept) for s in SPLITS.folds], SPLITS.groups
    )
    selection = select_model(plan := plan_for(Y, splits))
    assert all(len(fold.rows) > 96 for fold in plan.folds)
    predictions = selection.chosen.predictions
    assert np.array_equal(np.isnan(predictions), kept)
    found = Findings(selection, final_formula(selection.chosen, plan, plan.rows, None), plan.rows)
    assessment = assessed_ladder(found).chosen.assessment
    misses = (predictions - Y)[~kept]
    assert assessment.r2 == pytest.approx(1 - np.mean(misses**2) / Y[~kept].var(ddof=0))
    assert assessment.r2 > assessment.baselines["straight line"] > 0.5


def test_no_teacher_of_a_fold_sees_its_targets():
    own, other = SPLITS.folds[2], SPLITS.folds[1]
    before, after = (SearchContext(plan_for(y)).teachers for y in (Y, Y + 3 * own.held_out))
    assert len(before.predictions) == 5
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
    chosen = select_model(plan_for(Y + 100 * planted, columns=X.assign(planted=noisy))).chosen
    assert np.abs(chosen.predictions - Y)[SPLITS.folds[2].held_out].mean() < 20
    assert all("planted" in e.fills for i, e in enumerate(chosen.fold_equations) if i != 2)
