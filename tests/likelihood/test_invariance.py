"""What must not change a conclusion, under every kind of likelihood."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.experiments import EXPERIMENTS
from steadfit._likelihood.censoring import CensoredLikelihood

KINDS = [name for name in EXPERIMENTS if name not in ("12 subjects", "40 subjects")]
MEASURED = ["even noise", "noise in proportion", "noise by level", "weights", "log scale"]


def drawn(name):
    """The experiment with its target fixed, so that every fit sees the same rows."""
    experiment = EXPERIMENTS[name](rng := np.random.default_rng(3))
    return experiment, experiment.drawn(rng)


def conclusions(model, X):
    """Figures that have no unit: each interval in errors, and the band in its own mean width."""
    table = model.constants_
    ends = table[["estimate", "low", "high"]].to_numpy() / table[["error"]].to_numpy()
    width = np.subtract(*model.predict_interval(X, of="curve"))
    return [*ends.ravel(), *(width / width.mean())]


@pytest.mark.parametrize(
    "name", [x for x in KINDS if x not in ("known σ", "shares, unequal trials")]
)
def test_the_unit_of_the_weights(name):
    experiment, rows = drawn(name)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(rows))
    plain, scaled = (
        replace(experiment, per_row=experiment.per_row | {"sample_weight": unit * weights}).fit(
            rows
        )
        for unit in (1, 1000)
    )
    assert scaled.constants_["high"].tolist() == pytest.approx(plain.constants_["high"].tolist())
    assert str(scaled.assessment_) == str(plain.assessment_)


@pytest.mark.parametrize("name", KINDS)
def test_the_unit_of_a_column_and_the_order_of_the_rows(name):
    experiment, rows = drawn(name)
    order = np.random.default_rng(0).permutation(len(rows))
    X = experiment.X.assign(x=1000 * experiment.X["x"])
    per_row = {role: np.asarray(values)[order] for role, values in experiment.per_row.items()}
    other = replace(experiment, X=X.iloc[order], per_row=per_row).fit(rows.take(order))
    ours, theirs = conclusions(experiment.fit(rows), experiment.X), conclusions(other, X)
    skipped = 3 * (experiment.form == "power(x)")  # whose factor is the curve at 1, in any unit
    assert theirs[skipped:] == pytest.approx(ours[skipped:], rel=0.02, abs=0.02)


@pytest.mark.parametrize("name", [*MEASURED, "a third censored", "serial noise", "6 subjects"])
def test_the_unit_of_the_target(name):
    experiment, rows = drawn(name)
    plain, scaled = experiment.fit(rows), experiment.fit(replace(rows, target=1e-6 * rows.target))
    X = experiment.X
    assert conclusions(scaled, X) == pytest.approx(conclusions(plain, X), rel=0.02, abs=0.02)
    assert scaled.variance_["model"] == plain.variance_["model"]
    ends = np.array(plain.predict_interval(X))
    assert 1e6 * np.array(scaled.predict_interval(X)) == pytest.approx(
        ends, abs=0.01 * np.ptp(ends)
    )


@pytest.mark.parametrize("name", [*MEASURED, "known σ", "a third censored", "serial noise"])
def test_a_held_out_rows_target_has_no_part_in_its_prediction(name):
    experiment, rows = drawn(name)
    experiment = replace(experiment, parameters=experiment.parameters | {"keep_all": True})
    row, target = len(rows) - 1, rows.target.copy()
    assert not (isinstance(rows, CensoredLikelihood) and rows.sides[row])
    target[row] += 0.1 * np.ptp(target)
    before, after = (
        experiment.fit(each)._ladder.chosen.held_out.predicted[-1]
        for each in (rows, replace(rows, target=target))
    )
    assert after == pytest.approx(before, abs=1e-4 * np.ptp(target))
