from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from steadfit import FormulaRegressor, SteadfitError, SteadfitWarning, load
from steadfit._inference.roots import roots
from tests.inference.conftest import fitted


def noise(rows, size):
    return np.random.default_rng(3).normal(0, size, rows)


X = pd.DataFrame({"x": np.linspace(0, 10, 20)})
Y = 1 + 2 * X.x + noise(20, 1)


def textbook_reach(x):
    """Half the width of a straight line's 95% band."""
    design = np.vander(X.x, 2)
    variance = np.linalg.lstsq(design, Y, rcond=None)[1][0] / 18
    rows = np.vander(x, 2)
    leverage = np.sum(rows @ np.linalg.inv(design.T @ design) * rows, axis=1)
    return stats.t.ppf(0.975, 18) * np.sqrt(variance * leverage)


@pytest.fixture(scope="module")
def line():
    return fitted(X, Y, form="a + b * x")


@pytest.fixture(scope="module")
def grouped():
    table = pd.DataFrame({"x": [*range(1, 9)] * 3, "site": ["a"] * 8 + ["b"] * 16})
    y = np.where(table.site == "a", 30, 20) * table.x / (2 + table.x) + noise(24, 0.3)
    return fitted(table, y, form="saturation(x)", by="site", shared=["half"])


def test_a_line_has_the_textbook_errors_and_band(line):
    expected, slope = stats.linregress(X.x, Y), line.constants_.set_index("name").loc["b"]
    assert [slope.estimate, slope.error] == pytest.approx([expected.slope, expected.stderr])
    assert slope.high == pytest.approx(expected.slope + stats.t.ppf(0.975, 18) * expected.stderr)
    low, high = line.predict_interval(X, 0.95, of="curve")
    assert high - line.predict(X) == pytest.approx(textbook_reach(X.x))
    assert (low + high) / 2 == pytest.approx(line.predict(X))
    assert line.comparison_[["constants", "chosen"]].to_numpy().tolist() == [[2, True]]


@pytest.mark.parametrize("equals", [10, 20.7])
def test_solve_inverts_the_band(line, equals):
    (found,) = line.solve("x", equals).to_numpy()
    misses = line.formula_.predict({"x": found}) - equals
    assert misses == pytest.approx(textbook_reach(found) * [0, -1, 1], abs=1e-9)
    assert line.solve("x", 500).empty


def test_a_band_that_does_not_close_gives_an_infinite_end():
    model = fitted(X, 10 * (1 - np.exp(-X.x)) + noise(20, 0.5), form="exponential_rise(x)")
    (found,) = model.solve("x", model.formula_.predict({"x": [6]})[0]).itertuples()
    assert (found.value, found.high) == (pytest.approx(6), np.inf)
    assert 2 < found.low < 6


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (np.sin, [0, np.pi, 2 * np.pi, 3 * np.pi]),
        (lambda x: (x - np.e) ** 2, [np.e]),
        (lambda x: (x - np.e) ** 2 - 1e-8, [np.e - 1e-4, np.e + 1e-4]),
        (lambda x: 1 / (x - np.e + 1e-30), []),
        (lambda x: np.maximum(x - np.e, 0), [0, np.e]),
        (lambda x: x - 10, [10]),
    ],
)
def test_roots_that_touch_or_crowd_are_found_and_poles_are_not(function, expected):
    assert roots(function, np.linspace(0, 10, 101), np.zeros(1))[1] == pytest.approx(expected)


def test_levels_are_compared_solved_and_optimised(grouped, tmp_path):
    grouped.save(tmp_path / "model.json")
    for model in (grouped, load(tmp_path / "model.json")):
        (pair,) = model.compare("top").itertuples()
        assert pair.difference_low < 10 < pair.difference_high < pair.difference_low + 1.5
        assert pair.ratio_low < 1.5 < pair.ratio_high < pair.ratio_low + 0.1
        (found,) = model.solve("x", 15, at={"site": "a"}).itertuples()
        assert found.low < 2 < found.high
        assert model.optimum().tolist()[:3] == [8, "a", pytest.approx(24, abs=0.4)]
        assert model.optimum("min", at={"x": 2}).tolist()[:3] == [
            2,
            "b",
            pytest.approx(10, abs=0.4),
        ]
    assert grouped.solve("x", 15).equals(grouped.solve("x", 15, at={"site": "b"}))


def test_an_unseen_level_has_no_band(grouped):
    with pytest.warns(SteadfitWarning):
        low, _ = grouped.predict_interval(pd.DataFrame({"x": 2, "site": ["a", "z"]}), of="curve")
    assert np.isnan(low).tolist() == [False, True]


def test_the_optimum_follows_a_ridge():
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (30, 2)), columns=["u", "v"])
    y = 5 - 50 * (table.u - table.v) ** 2 - (table.u - 3) ** 2
    model = fitted(table, y, form="top - a * (u - v) ^ 2 - (u - c) ^ 2")
    assert model.optimum().tolist()[:3] == pytest.approx([3, 3, 5], abs=1e-3)


def test_every_size_of_a_searched_formula_answers(trial):
    model = fitted(*trial, max_terms=4)
    assert "refit" in model.constants_.attrs["caveat"]
    for size in model.ladder_.terms:
        each = model.with_terms(size)
        low, high = each.predict_interval(trial[0], of="curve")
        assert (low < high).all()
        assert each.optimum()["prediction"] >= each.predict(trial[0]).max()


def test_a_model_of_format_1_says_what_it_lacks():
    model = load(Path(__file__).parents[1] / "models" / "v1-formula.json")
    assert not hasattr(model, "constants_")
    with pytest.raises(SteadfitError, match="without the errors"):
        model.compare("a")
    best, worst = model.optimum(), model.optimum("min")
    name = next(n for n in model.formula_.columns if isinstance(best[n], float))
    at = best.drop([name, "prediction", "low", "high"])
    middle = model.formula_.predict(pd.DataFrame([{**at, name: (best[name] + worst[name]) / 2}]))
    with pytest.warns(SteadfitWarning, match="without the errors"):
        found = model.solve(name, middle[0], at)
    assert len(found)
    assert found.low.isna().all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.compare("half"), "share half"),
        (lambda m: m.compare("Top"), "Did you mean 'top'"),
        (lambda m: m.solve("site", 1), "holds levels"),
        (lambda m: m.solve("x", np.nan), "finite"),
        (lambda m: m.solve("x", 1, at={"x": 1}), "solved for"),
        (lambda m: m.solve("x", 1, at={"site": "z"}), "no level 'z'"),
        (lambda m: m.optimum(at={"x": "many"}), "cannot be held"),
        (lambda m: m.optimum(at={"sight": 1}), "sight"),
        (lambda m: m.optimum("best"), "goal"),
        (lambda m: m.predict_interval(X, of="mean"), "curve"),
    ],
)
def test_a_bad_question_is_refused(grouped, ask, message):
    with pytest.raises(SteadfitError, match=message):
        ask(grouped)


def test_an_unfitted_model_has_no_constants():
    assert not hasattr(FormulaRegressor(), "constants_")


def test_the_optimum_has_its_band_and_names_its_edges():
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (30, 2)), columns=["v", "u"])
    y = table.u - (table.v - 4) ** 2 + noise(30, 0.5)
    model = fitted(table, y, form="a + b * u + c * (v - d) ^ 2")
    best = model.optimum()
    band = model.predict_interval(best[:2].to_frame().T, 0.95, of="curve")
    assert best.index.tolist() == ["v", "u", "prediction", "low", "high"]
    assert [best["low"], best["high"]] == pytest.approx(np.ravel(band))
    assert "edge of the rows, where u is at its highest." in best.attrs["note"]
    assert not model.optimum(at={"u": table.u.max()}).attrs["note"]
