"""The choice among candidates, on tables where the right answer is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaClassifier, FormulaRegressor
from steadfit._estimators.training import training_rows
from steadfit._expression.tree import Numeric, call
from steadfit._model.equation import Term
from steadfit._search.candidates.base import Candidate, FormulaPath
from steadfit._search.candidates.student import Line, Student
from steadfit._search.selection.model_selection import select_model
from steadfit._search.settings import Settings
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.splits import random_splits

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 30, (100, 2)), columns=["x", "z"])
NOISE = RNG.normal(size=100)
WAVE = call("sin", Numeric("x"))


def plan_for(target, groups=None):
    rows = training_rows(X, target, None, ())
    splits = random_splits(rows, groups, np.random.default_rng(0))
    return CrossValidation(rows, splits, Settings(effort=0.05, scales=("linear",)), 0)


def fit(columns, target, groups=None, **parameters):
    model = FormulaRegressor(effort=0.05, random_state=0, **parameters)
    return model.fit(columns, target, groups=groups)


def choice(monkeypatch, target, terms, *, is_trusted=False):
    """Between the students and one fixed formula: the winner's kind, and how often that formula
    was asked for."""
    fitted = []

    @dataclass(frozen=True)
    class Fixed(Candidate):
        @classmethod
        def applicable(cls, context):
            yield cls("linear", is_trusted=is_trusted)

        def fit(self, training):
            fitted.append(training)
            return FormulaPath.of(training.sample.equation(0, terms))

    kinds = Line, Student, Fixed
    monkeypatch.setattr("steadfit._search.selection.model_selection.CANDIDATES", kinds)
    return type(select_model(plan_for(target)).chosen.candidate).__name__, len(fitted)


def test_clean_rows_overrule_the_teachers(monkeypatch):
    assert choice(monkeypatch, np.sin(X.x) + 0.01 * NOISE, [Term(1, WAVE)]) == ("Fixed", 6)


def test_a_formula_that_cannot_win_is_not_fitted_to_the_folds(monkeypatch):
    winner, fits = choice(monkeypatch, X.x + NOISE, [Term(1, WAVE)])
    assert (winner != "Fixed", fits) == (True, 1)


def test_trust_decides_only_what_the_held_out_rows_leave_open(monkeypatch):
    terms, bend = [Term(1, call("add", Numeric("x"), call("mul", 1.5, WAVE)))], (X.x - 15) ** 2
    target = X.x + 1.5 * np.sin(X.x) + 0.045 * (bend - bend.mean()) + 4 * NOISE
    assert choice(monkeypatch, target, terms)[0] != "Fixed"
    assert choice(monkeypatch, target, terms, is_trusted=True)[0] == "Fixed"
    assert choice(monkeypatch, target + bend / 5, terms, is_trusted=True) == ("Student", 6)


def test_the_true_shape_beats_a_student_that_copies_the_teachers_faults():
    model = fit(X, 0.03 * (X.x - 18) ** 2 + 0.2 * X.z + NOISE)
    assert len(model.formula_.terms) == 2
    assert "²" in str(model.formula_)


def test_a_gain_within_one_group_is_one_observation():
    better, worse = np.where(np.arange(100) < 25, X.x, X.x + 3 * NOISE[::-1]), X.x + 3 * NOISE[::-1]
    leads = [
        Comparison(plan_for(X.x + NOISE, groups)).lead(better, worse.to_numpy())
        for groups in (None, np.arange(100) // 25)
    ]
    assert leads[0] > 2 > leads[1]


@pytest.mark.parametrize("is_relative", [True, False])
def test_a_law_is_fitted_on_the_scale_where_its_noise_is_even(is_relative):
    truth = X.x**1.3 * X.z**0.4
    target = truth * np.exp(0.03 * NOISE) if is_relative else truth + 0.5 * NOISE
    rows = training_rows(X, target, None, ())
    plan = CrossValidation(rows, random_splits(rows, None, RNG), Settings(effort=0.05), 0)
    chosen = select_model(plan).chosen
    assert len(chosen.equation.terms) == 1
    assert chosen.candidate.scale == ("log" if is_relative else "linear")


def test_max_terms_binds_a_named_curve():
    t = np.linspace(0, 12, 40)
    y = (50 * np.exp(-2 * t) + 10 * np.exp(-0.15 * t)) * np.exp(0.01 * NOISE[:40])
    assert len(fit(pd.DataFrame({"t": t}), y).formula_.terms) == 2
    assert fit(pd.DataFrame({"t": t}), y, max_terms=1).ladder_["terms"].tolist() == [0, 1]


def weak_table(p_value):
    """Eight columns whose plain F test has just that p-value."""
    from scipy import stats

    rng = np.random.default_rng(1)
    columns, noise = rng.normal(size=(70, 8)), rng.normal(size=70)
    design = np.column_stack([np.ones(70), columns])
    noise -= design @ np.linalg.lstsq(design, noise)[0]
    signal = columns.sum(axis=1) - columns.sum(axis=1).mean()
    size = np.sqrt(stats.f.isf(p_value, 8, 61) * 8 / 61) * noise.std() / signal.std()
    return columns, noise + size * signal


@pytest.mark.parametrize(
    ("p_value", "has_terms", "words"),
    [(0.3, False, "No signal"), (0.04, False, "too weak"), (0.015, True, "too weak")],
)
def test_no_signal_is_said_only_where_a_plain_test_sees_none(p_value, has_terms, words):
    model = fit(*weak_table(p_value))
    assert bool(model.formula_.terms) == has_terms
    assert words in model.assessment_.conclusion


def test_a_constant_chance_ranks_no_row():
    model = FormulaClassifier(effort=0.05, random_state=0).fit(X[:12], np.arange(12) % 6 == 1)
    assert (model.formula_.terms, model.assessment_.auc) == ((), 0.5)


def test_a_form_that_only_adds_to_a_line_is_not_said_to_beat_it():
    x = np.geomspace(1, 100, 15)
    found = fit(pd.DataFrame({"x": x}), 2 * x + NOISE[:15], form="a + b*x + c*x^2").assessment_
    assert found.baselines["straight line"] > found.r2 - 0.001
    assert "not clearly better than a straight line" in found.conclusion


SUBJECTS = np.repeat(np.arange(24), 8)


def visits(seed=0):
    """A dose that varies within subjects, a trait that does not, and each subject's offset."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"dose": rng.uniform(0, 4, 192), "age": rng.normal(50, 9, 24)[SUBJECTS]})
    return table, rng.normal(size=24)[SUBJECTS], rng


def dose_slope(model):
    return {str(term): term.coefficient for term in model.formula_.terms}["dose"]


@pytest.mark.parametrize("spread", [15, 1000])
def test_an_effect_within_subjects_is_found_however_much_they_differ(spread):
    table, offsets, rng = visits()
    model = fit(table, 0.5 * table.dose + spread * offsets + rng.normal(size=192), SUBJECTS)
    assert model.formula_.columns == ["dose"]
    assert dose_slope(model) == pytest.approx(0.5, abs=0.15)
    assert model.assessment_.r2 < 0.02
    assert "within a subject" in model.assessment_.conclusion


def test_an_effect_within_subjects_is_found_in_counts_and_in_yes_or_no():
    table, offsets, rng = visits()
    counts = rng.poisson(np.exp(2 + 0.12 * table.dose + 1.3 * offsets))
    assert dose_slope(fit(table, counts, SUBJECTS, family="poisson")) == pytest.approx(
        0.12, abs=0.04
    )
    events = rng.logistic(size=192) < 1.3 * (table.dose - 2) + 4 * offsets
    model = FormulaClassifier(effort=0.05, random_state=0).fit(table, events, groups=SUBJECTS)
    assert dose_slope(model) > 0.2


def test_subjects_that_only_differ_are_no_signal():
    table, offsets, rng = visits()
    found = fit(table, 15 * offsets + rng.normal(size=192), SUBJECTS).assessment_
    assert found.verdict == "no signal"


def test_a_line_finds_what_only_a_combination_of_near_repeats_shows():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(260, 2)) @ rng.normal(size=(2, 5)) + 0.05 * rng.normal(size=(260, 5))
    target = columns @ np.linalg.svd(columns)[2][-1] + 0.01 * rng.normal(size=260)
    assert fit(columns[:60], target[:60]).score(columns[60:], target[60:]) > 0.9
