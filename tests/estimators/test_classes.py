"""Which class a classifier's formula is about."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, recall_score

from steadfit import FormulaClassifier, load

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=80)})
IS_HIGH = X["x"] + RNG.normal(0, 0.5, 80) > 0
FATE = np.where(IS_HIGH, "broken", "whole")


def fitted(y, **parameters):
    return FormulaClassifier(form="a + b*x", random_state=0, **parameters).fit(X, y)


def test_the_first_class_may_be_the_event(tmp_path):
    fitted(FATE, pos_label="broken").save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.classes_.tolist() == ["broken", "whole"]
    assert model.predict_proba(X)[:, 0] == pytest.approx(model.formula_.predict(X))
    assert 'is "broken"' in str(model.formula_)
    assert model.score(X, FATE) > 0.8
    assert get_scorer("roc_auc")(model, X, FATE) > 0.9


def test_letter_case_does_not_choose_the_event():
    model = fitted(np.where(IS_HIGH, "Sick", "healthy"))
    assert 'is "Sick"' in str(model.formula_)
    assert model.classes_.tolist() == ["Sick", "healthy"]


def test_a_model_saved_with_an_event_keeps_its_order(tmp_path):
    path = tmp_path / "model.json"
    fitted(FATE, pos_label="broken").save(path)
    saved = json.loads(path.read_text()) | {"version": 2}
    saved["parameters"]["event"] = saved["parameters"].pop("pos_label")
    del saved["classes_sorted"]
    path.write_text(json.dumps(saved))
    load(path).save(path)
    model = load(path)
    assert (model.pos_label, model.classes_.tolist()) == ("broken", ["whole", "broken"])
    assert model.predict_proba(X)[:, 1] == pytest.approx(model.formula_.predict(X))


def test_thresholds_count_the_held_out_decisions(tmp_path):
    weights = 1 + np.arange(80) % 3
    model = FormulaClassifier(form="a + b*x", random_state=0).fit(X, IS_HIGH, weights)
    chances, table = model._ladder.chosen.held_out.predicted, model.assessment_.thresholds
    assert list(table) == ["threshold", "sensitivity", "specificity"]
    for threshold, *found in table[::20].itertuples(index=False):
        shares = recall_score(IS_HIGH, chances > threshold, average=None, sample_weight=weights)
        assert found == pytest.approx(shares[::-1], abs=1e-4)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").assessment_.thresholds.equals(table)
