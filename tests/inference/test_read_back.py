"""Unknowns read back from a standard curve."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from steadfit import SteadfitError
from tests.inference.conftest import fitted

X = pd.DataFrame({"x": np.linspace(1, 10, 20)})
NOISE = np.random.default_rng(3).normal(size=20)
Y = (1 + 2 * X.x + NOISE).rename("signal")


@pytest.fixture(scope="module")
def line():
    return fitted(X, Y, form="a + b * x", variance="constant")


@pytest.fixture
def read_back(command, tmp_path):
    def run(model, column, table, *flags):
        model.save(tmp_path / "model.json")
        (tmp_path / "unknowns.csv").write_text(table)
        files = tmp_path / "model.json", "--table", tmp_path / "unknowns.csv"
        status, out, errors = command("solve", *files, "--for", column, *flags)
        assert status == 0, errors
        return pd.read_csv(io.StringIO(out), converters={"note": str})

    return run


@pytest.mark.parametrize("readings", [1, 4])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_an_unknown_inverts_the_textbook_prediction_band(scale, readings):
    link, form = (np.log, "exp(a + b * x)") if scale == "log" else (np.positive, "a + b * x")
    model = fitted(X, Y, form=form, scale=scale, variance="constant")
    theirs = sm.OLS(link(Y), sm.add_constant(X.x)).fit()
    ends = model.solve("x", 12, of="value", readings=readings)[["low", "high"]].to_numpy()[0]
    at_ends = theirs.get_prediction(sm.add_constant(ends))
    reach = stats.t.ppf(0.975, 18) * np.sqrt(at_ends.var_pred_mean + theirs.scale / readings)
    assert at_ends.predicted_mean - link(12) == pytest.approx(reach * [-1, 1], rel=0.01)


def test_an_unknown_has_the_noise_of_its_own_size():
    x = pd.DataFrame({"x": np.geomspace(1, 100, 20)})
    model = fitted(x, 3 * x.x * (1 + 0.05 * NOISE), form="b * x", variance="proportional")
    found = model.solve("x", [6, 240], of="value")
    shares = ((found.high - found.low) / found.value).tolist()
    assert shares[0] == pytest.approx(shares[1], rel=0.01)


def test_a_list_gives_what_its_values_give_alone(line):
    found = line.solve("x", [15, 500, 4, np.nan, -9, 15], of="value")
    assert found["equals"].tolist() == pytest.approx([15, 500, 4, np.nan, -9, 15], nan_ok=True)
    for place in (0, 2, 5):
        alone = line.solve("x", found["equals"][place], of="value")
        assert found.loc[place, alone.columns].tolist() == pytest.approx(alone.iloc[0].tolist())
    assert found.loc[[1, 3, 4], ["value", "low", "high"]].isna().all(axis=None)
    assert found.note.str.split(",").str[0][[0, 1, 3, 4]].tolist() == [
        *("", "above the standards", "no reading", "below the standards")
    ]


def test_a_table_takes_each_row_at_its_level(two_drugs, read_back):
    table = "well,drug,alive\nA1,A,50\nA2,B,50\nA3,B,140\nA4,A,<5\nA5,A,\nA6,Z,50\n"
    found = read_back(two_drugs, "dose", table)
    assert found.columns.tolist() == ["well", "drug", "alive", "value", "low", "high", "note"]
    for place, drug in enumerate("AB"):
        alone = two_drugs.solve("dose", 50, at={"drug": drug}, of="value")
        assert found.loc[place, alone.columns].tolist() == pytest.approx(alone.iloc[0].tolist())
    assert found.loc[2:, ["value", "low", "high"]].isna().all(axis=None)
    reasons = ["above the standards", "only a limit", "no reading", "training did not have"]
    assert all(reason in note for reason, note in zip(reasons, found.note[2:], strict=True))


def test_replicates_are_averaged_first(line, read_back):
    table = "sample,signal\nS,10\nT,15\nS,12\nS,\n,7\n,9\n"
    found = read_back(line, "x", table, "--average", "sample")[["value", "low", "high"]]
    for place, (mean, count) in enumerate([(11, 2), (15, 1), (11, 2), (11, 2), (7, 1), (9, 1)]):
        alone = line.solve("x", mean, of="value", readings=count)
        assert found.loc[place].tolist() == pytest.approx(alone.iloc[0].tolist())


def test_a_reading_with_no_logarithm_touches_only_its_own_sample(read_back):
    y = (3 * X.x * np.exp(0.05 * NOISE)).rename("y")
    model = fitted(X, y, form="b * x", scale="log", variance="constant")
    table = "sample,y\nS,4\nS,25\nblank,0\nT,9\nT,-1\n"
    found = read_back(model, "x", table, "--average", "sample")
    alone = model.solve("x", 10, of="value", readings=2)
    assert found.loc[0, ["value", "low", "high"]].tolist() == pytest.approx(alone.iloc[0].tolist())
    assert found.value[2:].isna().all()
    assert found.note[2:].str.contains("no logarithm").all()


def test_a_reading_on_both_sides_of_a_peak_gets_no_value(read_back):
    model = fitted(X, (30 - (X.x - 5) ** 2 + 0.1 * NOISE).rename("y"), form="a - (x - b) ^ 2")
    twice, once = read_back(model, "x", "id,y\na,26\nb,10\n").itertuples()
    assert np.isnan(twice.value)
    assert " and at " in twice.note
    assert once.value == pytest.approx(5 + 20**0.5, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"equals": [1, np.inf]}, "finite"),
        ({"equals": ["1"]}, "finite"),
        ({"equals": 9, "of": "mean"}, "curve"),
        ({"equals": 9, "readings": 2}, 'of="value"'),
        ({"equals": 9, "of": "value", "readings": 0}, "whole number"),
    ],
)
def test_a_bad_reading_is_refused(line, arguments, message):
    with pytest.raises(SteadfitError, match=message):
        line.solve("x", **arguments)
