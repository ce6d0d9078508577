"""With `refit`, a searched formula has one set of constants: those of a plain fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, load
from steadfit._expression.tree import Numeric, call
from steadfit._model.equation import Term
from steadfit._search.candidates.base import FormulaPath
from steadfit._search.candidates.mean import Mean

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(0, 8, (60, 3)), columns=list("abc")).assign(wet=RNG.random(60) < 0.5)
NOISE = RNG.normal(size=60)
LINE = 3 + X.a - 0.6 * X.b + 1.5 * NOISE


def fit(target, kind=FormulaRegressor, **parameters):
    return kind(effort=0.05, random_state=0, **{"refit": True, **parameters}).fit(X, target)


def assert_one_set(model):
    table = model.constants_
    assert (abs(table["printed"] - table["estimate"]) < 0.05 * table["error"]).all()


def test_the_formula_and_its_score_are_those_of_least_squares(tmp_path):
    fit(LINE, max_terms=2).save(tmp_path / "model.json")
    model, shrunk = load(tmp_path / "model.json"), fit(LINE, max_terms=2, refit=False)
    best, _ = curve_fit(lambda _, c, a, b: c + a * X.a + b * X.b, np.zeros(60), LINE)
    assert [term.coefficient for term in model.formula_.terms] == pytest.approx(best[1:], rel=0.005)
    assert model.formula_.terms != shrunk.formula_.terms
    assert model.assessment_.r2 != shrunk.assessment_.r2
    assert_one_set(model)


def test_a_constant_inside_a_term_is_fitted_too(monkeypatch):
    class RoughDecay(Mean):
        def fit(self, training):
            decay = call("exp", call("div", call("neg", Numeric("a")), 1.1))
            terms = Term(10, decay), Term(0.8, Numeric("b"))
            return FormulaPath.of(training.sample.equation(1, terms))

    monkeypatch.setattr("steadfit._search.selection.model_selection.CANDIDATES", (RoughDecay,))
    model = fit(12 * np.exp(-X.a / 1.7) + X.b + 2 + 0.1 * NOISE)
    assert model.constants_["printed"].tolist() == pytest.approx([2, 12, 1.7, 1], rel=0.05)
    assert model.assessment_.r2 > 0.99
    assert_one_set(model)


def test_a_product_gives_the_median():
    target = np.exp(0.3 * X.a + X.wet + 0.7 * NOISE)
    model = fit(target, scale="log")
    assert np.log(model.predict(X) / target).mean() == pytest.approx(0, abs=0.005)
    assert_one_set(model)


def test_a_chance_is_refitted_by_likelihood():
    assert_one_set(fit(LINE > 4, FormulaClassifier))


def test_a_source_is_refused():
    with pytest.raises(SteadfitError, match="what the source taught"):
        FormulaRegressor(refit=True).fit(X, LINE, source=(X + 1, LINE))


@pytest.mark.parametrize("flags", [(), ("--refit",)])
def test_errors_are_shown_only_beside_the_constants_that_they_belong_to(command, tmp_path, flags):
    X.assign(y=LINE).to_csv(tmp_path / "t.csv", index=False)
    arguments = "--target", "y", "--effort", 0.05, "--out", tmp_path / "out", *flags
    printed = command("fit", tmp_path / "t.csv", *arguments)[1]
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert ("b_a" in printed, "b_a" in page) == (bool(flags),) * 2
    assert ("set --refit" in " ".join(printed.split())) != bool(flags)
