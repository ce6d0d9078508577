import re

import numpy as np
import pandas as pd
import pytest

from benchmarks import honesty
from steadfit import FormulaRegressor, SteadfitError, load
from tests.intervals import intervals_of


def quick(**parameters):
    return FormulaRegressor(**{"effort": 0.1, "random_state": 0, **parameters})


@pytest.fixture(scope="module")
def model(trial):
    return quick(categorical=["plot"]).fit(*trial)


def test_it_finds_the_terms_that_made_the_table(model):
    terms = " ".join(map(str, model.formula_.terms))
    for part in ("Temp", "/ Wind", 'Site is "coast"', "plot is 2", "Solar"):
        assert part in terms
    assessment = model.assessment_
    assert assessment.verdict == "formula"
    assert assessment.r2 > assessment.baselines["straight line"] + 0.1 > 0.7
    assert assessment.baselines["mean"] < 0 < assessment.baselines["random forest"]


@pytest.mark.parametrize("name", honesty.TRIALS)
def test_a_known_answer(name):
    effort = 1 if name == "multiplicative noise" else 0.1  # a product needs the VR-GP teachers
    assert honesty.TRIALS[name](quick(effort=effort), np.random.default_rng(0))["right"]


def test_one_seed_gives_one_formula_on_any_number_of_cores(model, trial):
    other = quick(categorical=["plot"], n_jobs=2).fit(*trial)
    assert (other.formula_, other.assessment_) == (model.formula_, model.assessment_)


def test_the_ladder_gives_other_sizes_and_survives_saving(model, trial, tmp_path):
    ladder = model.ladder_
    assert ladder["terms"].tolist() == [len(formula.terms) for formula in ladder["formula"]]
    assert ladder.loc[ladder["chosen"], "formula"].tolist() == [model.formula_]
    short = model.with_terms(2)
    assert short.ladder_.loc[short.ladder_["chosen"], "terms"].tolist() == [2]
    assert short.assessment_.r2 < model.assessment_.r2

    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.ladder_.equals(ladder)
    assert loaded.assessment_ == model.assessment_
    assert np.array_equal(
        loaded.with_terms(2).predict_interval(trial[0]), short.predict_interval(trial[0])
    )
    with pytest.raises(SteadfitError, match="Its sizes are 0, 1, 2"):
        model.with_terms(99)


def test_max_terms_and_scale_are_obeyed(trial):
    fitted = quick(max_terms=2, scale="log").fit(*trial)
    assert (fitted.ladder_["terms"].max(), fitted.formula_.scale) == (2, "log")
    with pytest.raises(SteadfitError, match="needs a positive target"):
        quick(scale="log").fit(trial[0], trial[1] - 70)


@pytest.mark.parametrize("count", [9, 3000])
def test_an_interval_is_the_conformal_quantile(count):
    errors = np.arange(1.0, count + 1)
    intervals = intervals_of(errors)
    assert 0 <= intervals.width(0.8) - np.ceil(0.8 * (count + 1)) <= count / 200
    assert intervals.width(count / (count + 1)) == count
    with pytest.raises(SteadfitError, match=f"at most {count}/{count + 1}"):
        intervals.width(0.9999)


def test_five_rows_fit_with_a_note():
    fitted = quick().fit([[1], [2], [3], [4], [5]], [2.1, 3.9, 6.2, 7.9, 10.1])
    assert fitted.assessment_.verdict == "linear"
    assert "only 5 rows" in fitted.assessment_.notes[0]


def notes_on(X, y):
    return " ".join(quick().fit(pd.DataFrame(X), y).assessment_.notes)


def test_notes_on_repeated_subjects_and_interchangeable_columns():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(15), 4)
    x, y = rng.normal(size=60), rng.normal(size=15)[subject] + rng.normal(0, 0.3, 60)
    assert "Took patient as naming 15 subjects" in notes_on({"patient": subject + 101, "x": x}, y)
    traits = {name: rng.normal(size=15)[subject] for name in ("height", "weight")}
    assert "height and weight repeat together" in notes_on(traits, y)
    assert "interchangeable" in notes_on({"C": x, "F": 1.8 * x + 32}, y + 3 * x)
    assert notes_on({"x": x, "z": rng.normal(size=60)}, y + 3 * x) == ""


def test_a_year_is_centred():
    rng = np.random.default_rng(0)
    year = rng.integers(1990, 2020, 60)
    y = 0.5 * (year - 1990) + rng.normal(0, 2, 60)
    fitted = quick(time=False).fit(pd.DataFrame({"year": year}), y)
    assert [str(term)[:10] for term in fitted.formula_.terms] == ["year − 200"]


def test_the_demo_beats_a_straight_line(command):
    status, output, _ = command("demo")
    assert status == 0
    assert "simulated" in output
    assert "max(0, temperature − 22)" in output
    ours, line = re.search(r"R² ([\d.]+) .*?straight\s+line\s+([\d.]+)", output, re.DOTALL).groups()
    assert float(ours) > float(line) + 0.1
