"""The interval and the note of a new row in which a number is blank."""

import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor
from steadfit._model.model_file import read_model
from steadfit._service.predicting import predict_file
from steadfit._tables.table import Hints

pytestmark = pytest.mark.filterwarnings("ignore:Trust the prediction less")


def drawn(rows, truth, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"u": rng.uniform(-3, 3, rows), "v": rng.uniform(-2, 2, rows)})
    return X, truth(X["u"], X["v"]) + rng.normal(0, 0.2, rows)


def coverage(model, X, y):
    low, high = model.predict_interval(X)
    return np.mean((low <= y) & (y <= high))


def line(u, v):
    return 3 * u + 2 * v


@pytest.fixture(scope="module")
def with_few_blanks():
    X, y = drawn(120, line, 0)
    X.loc[:2, "u"] = np.nan
    return FormulaRegressor(effort=0.05, random_state=0).fit(X, y)


def test_only_the_rows_with_a_blank_get_a_wider_interval(with_few_blanks):
    X, y = drawn(1000, line, 1)
    complete = np.array(with_few_blanks.predict_interval(X))
    X.loc[500:, "u"] = np.nan
    assert (np.array(with_few_blanks.predict_interval(X))[:, :500] == complete[:, :500]).all()
    assert coverage(with_few_blanks, X[500:], y[500:]) > 0.9


@pytest.mark.parametrize(
    ("form", "truth", "blank"),
    [
        ("a * exp(-k * (u - 1)^2) + b * v", lambda u, v: 9 * np.exp(-((u - 1) ** 2)) + v, ["u"]),
        ("a * u * v", lambda u, v: 4 * u * v, ["u", "v"]),
    ],
)
def test_the_interval_reaches_a_peak_and_the_corners_of_two_blanks(form, truth, blank):
    model = FormulaRegressor(form=form).fit(*drawn(60, truth, 0))
    X, y = drawn(500, truth, 1)
    X[blank] = np.nan
    assert coverage(model, X, y) > 0.95


@pytest.mark.parametrize("effect", [0, 25])
def test_a_blank_may_mean_a_high_value_or_an_effect_of_its_own(effect):
    def table(rows, seed):
        X, y = drawn(rows, line, seed)
        is_hidden = X["v"] > 1.5 if effect else X["u"] > 2
        return X.assign(u=X["u"].mask(is_hidden)), y + effect * is_hidden

    model = FormulaRegressor(form="a * u + b * v + c * blank(u)").fit(*table(100, 0))
    X, y = table(2000, 1)
    assert coverage(model, X[X["u"].isna()], y[X["u"].isna()]) > 0.9


def test_the_command_notes_a_filled_row(with_few_blanks, tmp_path):
    with_few_blanks.save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("u,v\n1,0.5\n,0.5\n")
    model = read_model(tmp_path / "model.json")
    whole, filled = predict_file(model, tmp_path / "new.csv", Hints(), None, print).rows
    assert (whole[-1], filled[-1]) == ("", "Trust less: u is blank")
    assert filled[-2] - filled[-3] > 17 > whole[-2] - whole[-3]


def sites(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"u": rng.uniform(-3, 3, rows), "site": rng.choice(list("abc"), rows)})
    return X, X["u"] * X["site"].map({"a": 1, "b": 4, "c": -2}) + rng.normal(0, 0.2, rows)


@pytest.mark.parametrize("label", [None, "d"])
@pytest.mark.parametrize(
    "options",
    [{"form": "k * u", "by": "site"}, {"form": 'u * (k + m * (site == "b") + n * (site == "c"))'}],
)
def test_the_interval_spans_the_levels_where_a_rows_own_is_not_known(options, label):
    model = FormulaRegressor(**options).fit(*sites(60, 0))
    X, y = sites(1500, 1)
    complete = np.array(model.predict_interval(X))
    X.loc[500:, "site"] = label
    X.loc[1000:, "u"] = np.nan
    assert (np.array(model.predict_interval(X))[:, :500] == complete[:, :500]).all()
    assert 0.9 < coverage(model, X[500:1000], y[500:1000]) < 1
    assert coverage(model, X[1000:], y[1000:]) > 0.95


def test_a_blank_that_was_a_level_in_training_keeps_its_own_interval():
    X, y = sites(60, 0)
    X["site"] = X["site"].mask(X["site"] == "c")
    form = 'u * (k + m * (site == "b") + n * blank(site))'
    low, high = FormulaRegressor(form=form).fit(X, y).predict_interval(X)
    assert (high - low).max() < 1.5
