import numpy as np
import pandas as pd
import pytest

from steadfit import FormulaRegressor, SteadfitError, load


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
