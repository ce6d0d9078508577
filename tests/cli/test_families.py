import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from steadfit import load, read_table


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    dose, years = np.linspace(0, 8, 120), rng.uniform(2, 5, 120)
    chance = expit(dose - 4)
    return pd.DataFrame(
        {
            "dose": dose,
            "years": years,
            "n": 30,
            "site": ["a", "b", "b"] * 40,
            "fate": np.where(rng.random(120) < chance, "dead", "Live"),
            "flag": (rng.random(120) < chance).astype(int),
            "killed": rng.binomial(30, chance),
            "faults": rng.poisson(years * np.exp(0.5 * dose - 2)),
            "lead": ["< 5,0" if x < 5 else f"{x:.2f}" for x in dose + rng.normal(0, 0.2, 120)],
        }
    )


@pytest.fixture
def fit(command, table, tmp_path):
    def run(target, *flags):
        table.to_csv(path := tmp_path / "t.csv", index=False)
        return command("fit", path, "--target", target, "--form", "a + b * dose", *flags)

    return run


def test_two_labels_are_yes_or_no(fit, command, table, tmp_path):
    out = fit("fate", "--event", "DEAD", "--out", tmp_path)[1]
    assert "taken as the log odds. The event is 'dead'" in out
    assert "Odds ratio" in out
    assert "Expect" not in out
    path = tmp_path / "model.json"
    found = pd.read_csv(io.StringIO(command("predict", path, tmp_path / "t.csv")[1]))
    assert found["class"].iloc[[0, -1]].tolist() == ["Live", "dead"]
    assert found.low.isna().all()
    assert "deviance explained" in command("ladder", path)[1]
    model = load(path)
    low, high = model.predict_interval(table[["dose"]])
    assert ((low > 0) & (low < found.prediction) & (found.prediction < high) & (high < 1)).all()
    (ld50,) = model.solve("dose", 0.5).itertuples()
    assert 3 < ld50.low < 4 < ld50.high < 5


def test_zero_can_be_the_event(fit):
    found = json.loads(fit("flag", "--event", "0", "--json")[1])
    slope = found["constants"][1]
    assert found["event"] == 0
    assert slope["ratio"] == pytest.approx(np.exp(slope["estimate"]))
    assert slope["ratio_high"] < 1


@pytest.mark.parametrize(
    ("target", "flags", "expected"),
    [
        ("killed", ["--trials", "n"], (-4, 1)),
        ("faults", ["--family", "poisson", "--exposure", "years"], (-2, 0.5)),
        ("lead", [], (0, 1)),
    ],
)
def test_the_constants_are_recovered(fit, target, flags, expected):
    found = json.loads(fit(target, *flags, "--json")[1])
    assert found["rows"] == 120
    for each, true in zip(found["constants"], expected, strict=True):
        assert abs(each["estimate"] - true) < 3 * each["error"] < 0.7


def test_a_saved_model_holds_the_exposure_at_one_and_the_commonest_level(command, table, tmp_path):
    table.to_csv(path := tmp_path / "t.csv", index=False)
    flags = "--family", "poisson", "--exposure", "years", "--by", "site", "--out", tmp_path
    command("fit", path, "--target", "faults", "--form", "a + b * dose", *flags)
    model = load(tmp_path / "model.json")
    assert model.solve("dose", 1).equals(model.solve("dose", 1, at={"site": "b"}))
    assert model.solve("dose", 1).value[0] == pytest.approx(4, abs=0.4)
    assert model.optimum()["years"] == 1
    assert model.compare("b").difference[0] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("n", ["--trials", "killed"], "'killed' is not above 0 in rows"),
        ("killed", ["--trials", "years"], "'killed' exceeds 'years' in rows"),
        ("years", ["--trials", "n"], "not a count of successes"),
        ("killed", ["--trials", "n", "--weight", "years"], "not both"),
        ("fate", ["--event", "gone"], "'gone'"),
        ("fate", ["--no-clip"], "does not go with a target of yes or no"),
        ("lead", ["--family", "poisson"], "only a limit in rows"),
    ],
)
def test_a_mistake_is_named(fit, target, flags, message):
    status, _, errors = fit(target, *flags)
    assert status == 2
    assert message in errors


def test_limits_are_neither_a_header_nor_lost(tmp_path):
    (path := tmp_path / "t.csv").write_text("site,x\na,<2\nb,<2\nc,<2\nd,3\ne,4\n")
    found = read_table(path)
    assert len(found.frame) == 5
    assert "only a limit in rows 2, 3 and 4" in found.notes[0]
    path.write_text("town,<18,>65\na,1,2\nb,3,4\nc,5,7\n")
    assert list(read_table(path).frame) == ["town", "<18", ">65"]


def test_a_threshold_decides_the_class(fit, command, tmp_path):
    figures = json.loads(fit("fate", "--event", "dead", "--out", tmp_path, "--json")[1])
    assert figures["thresholds"][0]["sensitivity"] == 1
    predict = ["predict", tmp_path / "model.json", tmp_path / "t.csv", "--threshold"]
    found = pd.read_csv(io.StringIO(command(*predict, "0.2")[1]))
    assert found.prediction.between(0.2, 0.5).any()
    assert ((found["class"] == "dead") == (found.prediction > 0.2)).all()
    assert "--threshold must lie between 0 and 1" in command(*predict, "20")[2]
    fit("faults", "--out", tmp_path)
    assert "not one of yes or no" in command(*predict, "0.2")[2]
