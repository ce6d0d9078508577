"""The rule that chooses among candidates, on predictions made for the purpose."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from steadfit._columns.columns import NumericColumn
from steadfit._estimators.training import training_rows
from steadfit._expression.tree import Numeric, call
from steadfit._model.equation import Equation, Term
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.laws import PowerLaw
from steadfit._search.candidates.line import Line
from steadfit._search.candidates.mean import Mean
from steadfit._search.candidates.student import Student
from steadfit._search.selection.final_formula import final_formula
from steadfit._search.selection.model_selection import select_model
from steadfit._search.selection.simplest_rule import ScoredCandidate, choose
from steadfit._search.settings import Settings
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score
from steadfit._search.validation.splits import random_splits

RNG = np.random.default_rng(0)
TRUTH = RNG.uniform(10, 30, 200)
TARGET = TRUTH + RNG.normal(size=200)
MEAN = np.full(200, TARGET.mean())


def plan_for(target, groups=None):
    rows = training_rows(pd.DataFrame({"x": TRUTH}), target, None, ())
    return CrossValidation(
        rows, random_splits(rows, groups, np.random.default_rng(0)), Settings(), 0
    )


def option(kind, predictions, scale="linear", margin=0.5, risk=0.0, columns="x"):
    candidate = Mean(scale, 1.0) if kind is Mean else kind(scale, margin, {})
    equation = Equation(
        "y",
        0,
        (Term(1, Numeric(kind.__name__)),),
        tuple(NumericColumn(name, 0, 0, 1, False) for name in columns),
    )
    return ScoredCandidate(candidate, None, equation, [], predictions, risk=risk)


def chosen(*options, target=TARGET, groups=None):
    plan = plan_for(target, groups)
    return choose(
        [option(Mean, np.full(200, target.mean())), *options], Comparison(plan, plan.final)
    ).candidate


def off_by(size):
    return TRUTH + size * np.random.default_rng(1).normal(size=200)


def test_the_simpler_wins_unless_it_is_clearly_worse():
    closer = np.where(np.arange(200) < 2, TARGET, TRUTH)
    assert type(chosen(option(PowerLaw, TRUTH, margin=3), option(Student, closer))) is PowerLaw
    assert type(chosen(option(PowerLaw, TRUTH, margin=0), option(Student, closer))) is Student
    assert type(chosen(option(PowerLaw, off_by(1)), option(Student, TRUTH))) is Student


def test_the_teachers_choose_between_line_and_student_unless_the_line_clearly_loses():
    assert type(chosen(option(Line, TRUTH, risk=1), option(Student, TRUTH))) is Student
    assert type(chosen(option(Line, TRUTH), option(Student, TRUTH, risk=1))) is Line
    assert type(chosen(option(Line, off_by(1)), option(Student, TRUTH, risk=1))) is Student


def test_a_noisy_rival_that_lacks_a_column_must_be_clearly_better():
    student = option(Student, off_by(3), columns="xz")
    assert type(chosen(option(PowerLaw, off_by(3), risk=1), student)) is Student
    assert type(chosen(option(PowerLaw, off_by(2), risk=1), student)) is PowerLaw


def test_the_mean_stands_where_nothing_beats_it():
    assert type(chosen(option(Student, MEAN + np.random.default_rng(1).normal(size=200)))) is Mean


def test_a_gain_within_one_group_is_one_observation():
    better = np.where(np.arange(200) < 50, TRUTH, off_by(2))
    options = option(PowerLaw, off_by(2), margin=2), option(Student, better)
    assert type(chosen(*options)) is Student
    assert type(chosen(*options, groups=np.arange(200) // 50)) is PowerLaw


def test_the_log_scale_needs_errors_that_grow_with_the_target():
    truth = np.exp(TRUTH / 4)
    options = option(PowerLaw, truth), option(PowerLaw, truth, "log")
    relative = truth * np.random.default_rng(1).lognormal(0, 0.2, 200)
    assert chosen(*options, target=relative).scale == "log"
    assert chosen(*options, target=truth + 2 * (TARGET - TRUTH)).scale == "linear"


@pytest.mark.parametrize(("folds", "rescored"), [(TRUTH, False), (MEAN, True)])
def test_a_score_that_cannot_be_the_formulas_is_replaced(folds, rescored):
    plan = plan_for(TARGET)
    equation = plan.final.sample.equation(0, [Term(1, Numeric("x"))])
    found = final_formula(replace(option(Line, folds), equation=equation), plan, plan.rows, None)
    assert found.is_rescored == rescored
    assert score(plan.rows, plan.splits, found.predictions).rmse == pytest.approx(
        np.std(TARGET - TRUTH), rel=0.1
    )


def test_a_term_that_meets_one_wild_row_earns_no_better_score():
    knot = np.sort(TRUTH)[:2].mean()
    slope = 300 / (knot - TRUTH.min())
    plan = plan_for(TARGET + slope * np.maximum(0, knot - TRUTH))
    spike = Term(slope, call("max", 0, call("sub", knot, Numeric("x"))))
    equation = plan.final.sample.equation(0, [Term(1, Numeric("x")), spike])
    found = final_formula(replace(option(Line, TRUTH), equation=equation), plan, plan.rows, None)
    assert found.equation.predict(plan.rows.cells, 200).max() > 250
    assert score(plan.rows, plan.splits, found.predictions).r2 < 0.2


def test_a_new_candidate_needs_only_to_be_listed(monkeypatch):
    class Wave(Candidate):
        @classmethod
        def applicable(cls, context):
            yield cls("linear", 0.0)

        def fit(self, training):
            return FormulaPath.of(training.sample.equation(0, [Term(1, call("sin", Numeric("x")))]))

    monkeypatch.setattr("steadfit._search.selection.model_selection.CANDIDATES", (Mean, Wave))
    assert type(select_model(plan_for(np.sin(TRUTH))).chosen.candidate) is Wave
