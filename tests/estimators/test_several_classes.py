"""Three or more classes, from tables whose true log odds are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, d2_log_loss_score

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, load
from steadfit._fitting.multinomial import MultinomialProblem

GRADES = np.array(["fair", "good", "poor"])


def graded(rows, seed=0):
    """A table, its grades and their true chances. Only p and q matter, and q through a square."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 4)), columns=list("pqrs"))
    chances = softmax(np.c_[0 * X.p, 2 * X.p - 1, 1.5 * X.q**2 - X.p - 3], axis=1)
    places = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return X, pd.Series(GRADES[places], name="grade"), chances


def fitted(X, y, *weights, groups=None, **parameters):
    return FormulaClassifier(random_state=0, **parameters).fit(X, y, *weights, groups=groups)


@pytest.fixture(scope="module")
def model():
    return fitted(*graded(400)[:2])


def test_it_finds_the_shared_terms_and_states_its_score(model):
    X, y, truth = graded(3000, seed=1)
    chances = model.formula_.predict(X)
    assert sorted(model.formula_.columns) == ["p", "q"]
    assert len(model.formula_.terms) <= 4
    assert model.assessment_.verdict == "formula"
    assert np.abs(chances - truth).mean() < 0.05
    assert model.assessment_.r2 == pytest.approx(d2_log_loss_score(y, chances), abs=0.07)


def test_the_printed_table_is_the_model(model):
    X = graded(400)[0]
    title, header, *rows = str(model.formula_).split("\n")[: 3 + len(model.formula_.terms)]
    assert (title, header.split()) == ('log odds of grade, against "fair":', ["term", *GRADES])
    table = np.array([row.replace("−", "-").split()[-3:] for row in rows], float)
    assert table[0].tolist() == list(model.formula_.intercept)
    assert table[1].tolist() == list(model.formula_.terms[0].coefficient)
    expected = softmax(table[0] + model.transform(X) @ table[1:], axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-12)
    assert model.predict(X).tolist() == GRADES[expected.argmax(axis=1)].tolist()


def test_the_assessment_is_of_the_held_out_chances(model):
    y, chances = graded(400)[1], model._ladder.chosen.held_out.predicted
    table = model.assessment_.confusion
    assert list(table.index) == list(table.columns) == list(GRADES)
    assert table.to_numpy().tolist() == confusion_matrix(y, GRADES[chances.argmax(1)]).tolist()
    assert model.assessment_.r2 == pytest.approx(d2_log_loss_score(y, chances))
    assert model.assessment_.thresholds is None


def test_every_size_is_saved_and_damage_is_refused(model, tmp_path):
    X, path = graded(20)[0], tmp_path / "model.json"
    model.save(path)
    loaded = load(path)
    assert loaded.assessment_ == model.assessment_
    assert loaded.classes_.tolist() == model.classes_.tolist()
    for terms in model.ladder_["terms"]:
        ours, theirs = (each.with_terms(terms).formula_.predict(X) for each in (model, loaded))
        assert ours.tolist() == theirs.tolist()
    saved = json.loads(path.read_text())
    saved["formula"]["coefficients"][1].pop()
    path.write_text(json.dumps(saved))
    with pytest.raises(SteadfitError, match="coefficients do not match"):
        load(path)


def test_the_fit_of_chosen_terms_is_a_multinomial_regression():
    X, y, _ = graded(300)
    weights = 1.0 + np.arange(300) % 3
    problem = MultinomialProblem(np.c_[np.ones(300), X].T, np.c_[y] == GRADES, weights)
    fit = problem.fit([0, 1, 3])
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(X[["p", "r"]], y, weights)
    np.testing.assert_allclose(fit.chances, theirs.predict_proba(X[["p", "r"]]), atol=3e-3)
    gain = fit.deviance - problem.fit([0, 1, 3, 4]).deviance
    assert problem.gains(fit)[4] == pytest.approx(gain, rel=0.1)


def test_classes_that_a_line_separates_get_plain_terms():
    model = fitted(*load_iris(return_X_y=True))
    assert model.assessment_.verdict == "linear"
    assert len(model.formula_.terms) <= 3


def test_noise_gives_each_class_its_share():
    X, y, _ = graded(150)
    model = fitted(X[["r", "s"]], y)
    assert (model.assessment_.verdict, model.formula_.terms) == ("no signal", ())
    shares = y.value_counts(normalize=True)[GRADES]
    assert model.formula_.predict(X)[0] == pytest.approx(shares, abs=0.01)


def test_weights_count_but_their_unit_does_not():
    X, y, _ = graded(150)
    weights = np.where(y == "poor", 8.0, 1.0)
    first, second = (fitted(X, y, unit * weights, max_terms=2) for unit in (1, 1024))
    assert str(first.formula_) == str(second.formula_)
    share = np.average(first.formula_.predict(X)[:, 2], weights=weights)
    assert share == pytest.approx(np.average(y == "poor", weights=weights), abs=0.05)


def test_require_and_exclude_hold_for_every_size():
    model = fitted(*graded(150)[:2], require=["s"], exclude=["q"], max_terms=3)
    assert all("s" in f.columns and "q" not in f.columns for f in model.ladder_["formula"])
    assert "p" in model.formula_.columns


def test_subjects_are_found_and_held_out():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(24), 6)
    X = pd.DataFrame({"patient": patient, "height": rng.normal(170, 9, 24)[patient]})
    X["pulse"], y = rng.normal(70, 5, 144), rng.choice(GRADES, 24)[patient]
    for model in fitted(X, y), fitted(X[["height", "pulse"]], y, groups=X.patient):
        assert model.assessment_.design["groups"] == "patient"
        assert max(model.assessment_.r2, *model.assessment_.baselines.values()) < 0.1


def test_a_rare_class_is_kept_and_named():
    X, y, _ = graded(120)
    y[:3], y[3], X.loc[:2, "r"] = "broken", "odd", [60, 64, 70]
    model = fitted(X, y, max_terms=4)
    assert "classes broken (3 rows) and odd (1 row)" in " ".join(model.assessment_.notes)
    assert model.assessment_.confusion.to_numpy().sum() == 120
    assert model.formula_.predict(X[:3]).argmax(axis=1).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "option", [{"form": "a + b*p"}, {"monotonic": {"p": 1}}, {"pos_label": "good"}, {"time": "p"}]
)
def test_what_does_not_apply_is_refused(option):
    with pytest.raises(SteadfitError, match=f"{min(option)}.* three or more classes: "):
        fitted(*graded(30)[:2], **option)


def test_other_refusals(model):
    X, y, _ = graded(30)
    with pytest.raises(SteadfitError, match=r"30 different labels .* Is it an identifier"):
        fitted(X, [f"P{n}" for n in range(30)])
    with pytest.raises(SteadfitError, match=r"source.* three or more classes"):
        FormulaClassifier().fit(X, y, source=(X, y))
    with pytest.raises(SteadfitError, match="use FormulaClassifier"):
        FormulaRegressor(family="multinomial").fit(X, np.arange(30) % 3)
    for ask in (lambda: model.constants_, model.optimum, lambda: model.predict_interval(X)):
        with pytest.raises(SteadfitError, match="one class against the rest"):
            ask()
    assert not hasattr(model, "constants_")
