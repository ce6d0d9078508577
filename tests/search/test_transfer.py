import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError, TLGPRegressor, load
from steadfit._evolution.features import Data
from steadfit._evolution.mixture import agreeing_rows


def site(rows, seed, levels="ab"):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 6)), columns=list("pqrstu"))
    X["kind"] = rng.choice(list(levels), rows)
    return X, 3 * X.p * X.q + 2 * X.r.abs() + X.s - X.t + (X.kind == "b") + rng.normal(0, 0.3, rows)


OWN, NEW = site(30, 0), site(500, 1)


def fit(source=None):
    return FormulaRegressor(effort=0.1, random_state=0).fit(*OWN, source=source)


def unexplained(model):
    return np.mean((model.formula_.predict(NEW[0]) - NEW[1]) ** 2) / NEW[1].var()


@pytest.fixture(scope="module")
def alone():
    return fit()


def test_a_source_as_it_really_comes_helps(alone, tmp_path):
    X, y = site(3000, 2, levels="abc")
    model = fit((X.iloc[:, ::-1].drop(columns="u").assign(extra=1), 1000 * y + 50))
    transfer = model.assessment_.transfer
    assert (transfer.verdict, alone.assessment_.transfer) == ("helped", None)
    assert transfer.rmse_with_source < transfer.rmse_alone == alone.assessment_.rmse
    assert unexplained(model) < 0.5 * unexplained(alone)
    assert any("lacks u" in note for note in model.assessment_.notes)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").assessment_ == model.assessment_


def test_a_useless_source_is_left_out_and_does_not_spoil_a_good_one(alone):
    X, y = site(300, 3)
    useless = X, y.to_numpy()[::-1]
    model = fit(useless)
    assert (model.assessment_.transfer.verdict, model.formula_) == ("did not help", alone.formula_)
    assert unexplained(fit([useless, site(300, 4)])) < 0.6 * unexplained(alone)


@pytest.mark.parametrize("unit", [1, 2.54])
def test_rows_that_repeat_the_table_teach_nothing(alone, unit):
    model = fit((OWN[0], unit * OWN[1]))
    assert model.assessment_.r2 == alone.assessment_.r2
    assert any("repeats this table in 30 rows" in note for note in model.assessment_.notes)


def test_a_source_with_no_shared_column_is_refused():
    with pytest.raises(SteadfitError, match="lacks the columns"):
        fit((OWN[0].add_prefix("other "), OWN[1]))


@pytest.mark.parametrize("seed", [4, 5])
def test_a_related_source_is_kept_and_said_to_help_only_if_the_error_is_lower(seed):
    def noisy_line(rows, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("pqr"))
        return X, 2 * X.p + 0.4 * X.q + rng.normal(0, 1, rows)

    model = FormulaRegressor(effort=0.1, random_state=0)
    found = model.fit(*noisy_line(25, seed), source=noisy_line(200, 99)).assessment_
    is_lower = found.transfer.rmse_with_source < found.transfer.rmse_alone
    assert found.rmse == found.transfer.rmse_with_source
    assert found.transfer.verdict == ("helped" if is_lower else "unclear")
    assert ("show no gain" in str(found)) != is_lower


def plant(rows, seed, offset=0.0, slope=1.5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 5, (rows, 4)), columns=["pressure", "feed", "speed", "other"])
    mean = offset + slope * X.pressure + 4 * np.log(X.feed) - X.speed
    return X, mean + rng.normal(0, 0.5, rows)


def test_a_second_plant_gets_a_short_formula_and_is_told_what_differs(tmp_path):
    model = FormulaRegressor(effort=0.1, random_state=0)
    model.fit(*plant(25, 0, offset=3, slope=3), source=plant(600, 1))
    found = model.assessment_.transfer.differences.set_index("term")
    assert list(found.columns) == ["difference", "low", "high"]
    assert list(found.index) == ["offset", "pressure"]
    assert found.difference["pressure"] == pytest.approx(1.5, abs=0.3)
    assert "times as steep in pressure" in str(model.assessment_)
    assert len(model.formula_.terms) <= 5
    assert model.source_weights_.min() > 0.9
    model.save(tmp_path / "model.json")
    saved = load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(saved.assessment_.transfer.differences, found.reset_index())
    assert not hasattr(saved, "source_weights_")


def test_only_the_rows_that_agree_are_borrowed_and_their_mark_is_named():
    X, y = plant(400, 5)
    is_spoilt = np.arange(400) % 2 == 1
    y = y.where(~is_spoilt, 2 * y.mean() - y)
    y[0] = np.nan
    source = X.assign(shift=np.where(is_spoilt, "night", "day")), y
    model = FormulaRegressor(effort=0.1, random_state=0).fit(*plant(20, 6), source=source)
    weights = model.source_weights_
    assert (len(weights), weights[0]) == (400, 0)
    assert weights[~is_spoilt].mean() > 0.7 > 0.3 > weights[is_spoilt].mean()
    assert 'of those where shift is "night"' in str(model.assessment_)
    assert model.assessment_.transfer.verdict != "did not help"


def test_a_source_that_lacks_the_column_that_matters_most_still_helps():
    def with_load(table, seed):
        X, y = table
        loads = np.random.default_rng(seed).normal(size=len(y))
        return X.assign(load=loads), y + 6 * loads

    own, (X, y) = with_load(site(40, 0), 6), with_load(NEW, 7)
    with_source, without = (
        FormulaRegressor(effort=0.1, random_state=0).fit(*own, source=source)
        for source in (site(500, 8), None)
    )
    assert with_source.assessment_.transfer.verdict != "did not help"
    errors = [np.mean((each.formula_.predict(X) - y) ** 2) for each in (with_source, without)]
    assert errors[0] < errors[1]
    assert "load" not in set(with_source.assessment_.transfer.differences.term)


@pytest.fixture(scope="module")
def older():
    return FormulaRegressor(effort=0.1, random_state=0).fit(*site(300, 9))


def test_a_saved_model_lends_without_its_rows(alone, older, tmp_path):
    older.save(tmp_path / "older.json")
    model = fit(older)
    assert unexplained(model) < (2 * unexplained(older) + unexplained(alone)) / 3
    assert fit(tmp_path / "older.json").formula_ == model.formula_
    assert len(model.source_weights_) == 0


def test_a_model_that_does_not_suit_the_table_is_refused(older):
    with pytest.raises(SteadfitError, match="needs the column 'p'"):
        FormulaRegressor().fit(OWN[0].drop(columns="p"), OWN[1], source=older)
    with pytest.raises(SteadfitError, match="gaussian model, and this fit is poisson"):
        FormulaRegressor(family="poisson").fit(OWN[0], OWN[1].abs().round(), source=older)
    with pytest.raises(SteadfitError, match="is a model, but this method weighs"):
        TLGPRegressor().fit(*OWN, source=older)


def test_a_form_is_brought_up_to_date_and_keeps_its_curve():
    def enzyme(rows, top, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"s": rng.uniform(0.1, 10, rows)})
        return X, top * X.s / (1.5 + X.s) + rng.normal(0, 0.1, rows)

    old = FormulaRegressor(form="v * s / (k + s)").fit(*enzyme(200, 8, 0))
    new = FormulaRegressor(effort=0.1, random_state=0).fit(*enzyme(15, 12, 1), source=old)
    X, y = enzyme(200, 12, 2)
    assert np.mean((new.formula_.predict(X) - y) ** 2) < 0.2**2
    assert "times as steep" in str(new.assessment_)


def claims(rows, seed, rate=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(size=rows), "years": rng.uniform(1, 4, rows)})
    return X, rng.poisson(rate * X.years * np.exp(0.6 * X.age))


def test_counts_in_groups_are_compared_with_a_model_as_rates():
    options = {"family": "poisson", "exposure": "years", "effort": 0.1, "random_state": 0}
    old = FormulaRegressor(form="a + b * age", **options).fit(*claims(300, 0))
    new = FormulaRegressor(**options)
    new.fit(*claims(40, 1, rate=2), source=old, groups=np.arange(40) // 4)
    (offset,) = new.assessment_.transfer.differences.itertuples()
    assert (offset.term, offset.low < np.log(2) < offset.high) == ("offset", True)
    assert "times as high" in str(new.assessment_)


def test_a_classifier_borrows_only_from_a_model_of_the_same_event():
    def failures(rows, seed):
        X, y = plant(rows, seed)
        return X[["pressure"]], np.where(y > 5, "fail", "pass")

    old = FormulaClassifier(form="a + b * pressure").fit(*failures(300, 0))
    new = FormulaClassifier(effort=0.1, random_state=0).fit(*failures(40, 1), source=old)
    assert new.assessment_.transfer.differences.empty
    assert new.assessment_.transfer.verdict != "did not help"
    with pytest.raises(SteadfitError, match="models 'pass' against 'fail', and this fit"):
        FormulaClassifier(pos_label="fail").fit(*failures(40, 1), source=old)


def test_a_source_of_pure_noise_is_not_taken_for_related():
    X, y = plant(200, 2)
    model = FormulaRegressor(effort=0.1, random_state=0)
    model.fit(*plant(30, 3), source=(X, y.to_numpy()[::-1]))
    assert model.assessment_.transfer.verdict == "did not help"
    assert model.source_weights_.max() < 0.2


@pytest.mark.parametrize("kind", ["lognormal", "uniform"])
def test_noise_is_seldom_divided_into_two_relations(kind):
    rng = np.random.default_rng(0)

    def is_divided():
        columns, noise = rng.normal(size=(3, 330)), getattr(rng, kind)(size=300)
        own = Data(columns[:, :30], columns[0, :30], np.ones(30))
        return agreeing_rows(own, Data(columns[:, 30:], noise, np.ones(300)), rng).chances.min() < 1

    assert sum(is_divided() for _ in range(20)) <= 2


def test_two_relations_are_told_apart_in_a_target_with_a_long_tail():
    rng = np.random.default_rng(0)
    columns, is_spoilt = rng.normal(size=(3, 330)), np.arange(300) % 2 == 1
    own = Data(columns[:, :30], np.exp(2 * columns[0, :30]), np.ones(30))
    logs = np.where(is_spoilt, -2, 2) * columns[0, 30:] + rng.normal(0, 0.3, 300)
    chances = agreeing_rows(own, Data(columns[:, 30:], np.exp(logs), np.ones(300)), rng).chances
    assert chances[~is_spoilt].mean() > 0.8 > 0.2 > chances[is_spoilt].mean()


def chances_with(extra, own_level=0):
    """Of 300 source rows that follow the user's line, but for `extra`."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(3, 330))
    line = columns[0] - columns[1] + rng.normal(0, 0.3, 330)
    own = Data(columns[:, :30], line[:30] + own_level, np.ones(30))
    return agreeing_rows(own, Data(columns[:, 30:], line[30:] + extra, np.ones(300)), rng).chances


@pytest.mark.parametrize(("own_level", "takes_shifted"), [(0, False), (12, True), (500, False)])
def test_of_two_levels_the_users_own_is_taken_or_else_the_larger(own_level, takes_shifted):
    is_shifted = np.arange(300) % 3 == 0
    chances = chances_with(12 * is_shifted, own_level)
    # A row with a chance under 0.1 is left out of the fit.
    assert chances == pytest.approx(1.0 * (is_shifted == takes_shifted), abs=0.1)


@pytest.mark.parametrize("extra", [12 * (np.arange(300) % 3), np.linspace(-5, 5, 300)])
def test_low_rows_at_one_end_and_high_rows_at_the_other_are_no_relation(extra):
    assert chances_with(extra).min() == 1


def test_a_source_that_doubles_the_error_is_dropped_however_uncertain_that_is(monkeypatch):
    monkeypatch.setattr("steadfit._search.selection.transfer.BEYOND_DOUBT", np.inf)
    rng = np.random.default_rng(0)
    X, theirs = (pd.DataFrame(rng.uniform(0, 3, (n, 3)), columns=list("pqr")) for n in (20, 200))
    source = theirs, np.exp(theirs.sum(axis=1) + rng.normal(0, 0.2, 200))
    model = FormulaRegressor(effort=0.1, random_state=0)
    found = model.fit(X, X.sum(axis=1) + rng.normal(0, 0.01, 20), source=source).assessment_
    assert found.transfer.rmse_with_source > 2 * found.transfer.rmse_alone
    assert (found.transfer.verdict, found.rmse) == ("did not help", found.transfer.rmse_alone)


def test_a_source_shows_the_scale_and_the_range_that_few_rows_cannot():
    def leaves(rows, longest, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"length": rng.uniform(1, longest, rows), "other": rng.normal(size=rows)})
        return X, X.length**2 * rng.lognormal(0, 0.3, rows)

    model = FormulaRegressor(effort=0.1, random_state=0)
    model.fit(*leaves(20, 3, 0), source=leaves(300, 10, 1))
    far = pd.DataFrame({"length": [9.0], "other": [0.0]})
    assert 81 / 2 < model.formula_.predict(far) < 81 * 2  # the user's rows end near 9
