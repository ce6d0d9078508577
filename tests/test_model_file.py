import json
from pathlib import Path

import pytest
from sklearn.base import clone

from steadfit import SteadfitError, load
from tests.test_estimators import QUICK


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

    def fill_the_disk(file, content):
        with file.open("wb") as stream:
            stream.write(content[:9])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_loaded_model_has_no_history(path):
    assert not hasattr(load(path), "history_")
