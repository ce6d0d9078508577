import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from steadfit import SteadfitError, load
from tests.estimators.test_estimators import QUICK


@pytest.fixture(scope="module")
def model(trial):
    return clone(QUICK["vrgp"]).fit(*trial)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def with_term(expression):
    return lambda data: data["formula"]["terms"].append([1, expression])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.update(version=99), "newer steadfit"),
        (lambda data: data.pop("formula"), "'formula' is missing"),
        (lambda data: data.update(method="magic"), "no method 'magic'"),
        (lambda data: data["formula"].update(intercept="1"), "where a float belongs"),
        (with_term(["__import__", 1]), "not an expression"),
        (with_term(["number", "nowhere"]), "not an expression"),
        (with_term(json.loads('["neg",' * 200 + "1" + "]" * 200)), "nested more than 100"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(path, damage, message):
    data = json.loads(path.read_bytes())
    damage(data)
    path.write_text(json.dumps(data))
    with pytest.raises(SteadfitError, match=message):
        load(path)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\x80\x04", b"[" * 10**6])
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(SteadfitError, match="not a steadfit model file"):
        load(path)


def test_a_failed_save_leaves_the_old_file_whole(model, path, monkeypatch):
    before = path.read_bytes()

    def fill_the_disk(content, file):
        file.write(content.read(9))
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_loaded_model_has_no_history(path):
    assert not hasattr(load(path), "history_")


@pytest.fixture(scope="module")
def saved_default(trial, tmp_path_factory):
    path = tmp_path_factory.mktemp("default") / "model.json"
    clone(QUICK["formula"]).set_params(max_terms=2).fit(*trial).save(path)
    return path.read_text("utf-8")


JUNK = st.sampled_from(
    [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "log", "\ud800", [], {}, [[]], ["add"]]
)


@settings(max_examples=300)
@given(st.data())
def test_any_damage_gives_a_model_or_our_own_error(saved_default, trial, tmp_path, data):
    node = whole = json.loads(saved_default)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if (
            not (isinstance(node[key], dict | list) and node[key])
            or data.draw(st.integers(0, 5)) == 5
        ):
            break
        node = node[key]
    node[key] = data.draw(JUNK)
    (tmp_path / "damaged.json").write_text(json.dumps(whole))
    with contextlib.suppress(SteadfitError):
        model = load(tmp_path / "damaged.json")
        for formula in model.ladder_["formula"]:
            assert str(formula).encode()
            assert formula.predict(trial[0]).shape == (120,)
        assert str(model.assessment_).encode()


@pytest.mark.parametrize(
    "sample", sorted(Path(__file__).parent.glob("models/v*.json")), ids=lambda p: p.name
)
def test_a_model_of_every_released_format_opens_whole(sample):
    expected = json.loads((sample.parent / "expected.json").read_bytes())[sample.name]
    model, rows = load(sample), pd.DataFrame(expected["rows"])
    predictions = np.array(expected["predictions"])
    assert model.formula_.predict(rows) == pytest.approx(predictions, rel=1e-12)
    if "low" in expected:
        with pytest.warns(UserWarning, match="Trust"):
            assert model.predict_interval(rows)[0] == pytest.approx(expected["low"], rel=1e-12)
        assert model.assessment_.r2 == expected["r2"]
    if "rungs" in expected:
        assert len(model.ladder_) == expected["rungs"]
    if "ends" in expected:
        ends = model.constants_[["low", "high"]].to_numpy()
        assert ends == pytest.approx(np.array(expected["ends"]), rel=1e-12)
