from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from steadfit._estimators.training import training_rows
from steadfit._expression.tree import Numeric
from steadfit._model.equation import Term
from steadfit._model.family import FAMILIES
from steadfit._model.transfer import Difference, SourceComparison, Transfer
from steadfit._transfer.differences import differences

SLOPES = np.array([0.5, -0.4, 0.0])


def table(rows, rng, change=(0, 0, 0), offset=0.0, family="gaussian", noise=0.2):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    means = FAMILIES[family].mean(1 + offset + X.to_numpy() @ (SLOPES + change))
    y = {
        "gaussian": lambda: means + rng.normal(0, noise, rows),
        "poisson": lambda: rng.poisson(means),
        "binomial": lambda: rng.binomial(1, means),
    }[family]()
    return replace(training_rows(X, y, None, ()), family=FAMILIES[family])


def found(own, source):
    terms = [Term(0.5, Numeric("a")), Term(-0.4, Numeric("b"))]
    formula = source.encoded().equation(1.0, terms, source.family.scale)
    return {each.term: each for each in differences(own, source, formula)}


def in_statsmodels(rows, columns, offset=None):
    kind = getattr(sm.families, rows.family.name.capitalize())
    design = sm.add_constant(np.column_stack([rows.cells[name] for name in columns]))
    return sm.GLM(rows.target, design, kind(), offset=offset), design


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_beside_a_vast_source_a_difference_is_that_of_statsmodels(family):
    rng = np.random.default_rng(0)
    source, own = table(40_000, rng, family=family), table(200, rng, (1, 0, 0), family=family)
    known = in_statsmodels(own, "ab")[1] @ in_statsmodels(source, "ab")[0].fit().params
    model = in_statsmodels(own, "a", known)[0]
    is_dispersed = family != "binomial" and model.fit(scale="X2").scale > 1
    fit = model.fit(scale="X2", use_t=True) if is_dispersed or family == "gaussian" else model.fit()
    ours = found(own, source)["a"]
    assert ours.difference == pytest.approx(fit.params[1], rel=1e-4)
    assert ours.high - ours.low == pytest.approx(np.ptp(fit.conf_int()[1]), rel=0.02)


def test_a_small_source_adds_its_own_error_and_the_intervals_keep_their_level():
    rng = np.random.default_rng(1)
    results = [found(table(25, rng, (0.5, 0, 0)), table(25, rng)) for _ in range(150)]
    covered = [each["a"].low < 0.5 < each["a"].high for each in results]
    assert 0.9 < np.mean(covered) < 0.995
    assert np.mean([bool(each.keys() - {"a", "offset"}) for each in results]) < 0.1


def test_subjects_with_offsets_of_their_own_make_no_false_offset():
    rng = np.random.default_rng(2)
    source, groups, named = table(500, rng), np.arange(48) // 6, []
    for _ in range(60):
        own = table(48, rng)
        own = replace(own, target=own.target + rng.normal(size=8)[groups], groups=groups)
        named.append("offset" in found(own, source))
    assert np.mean(named) < 0.15


def test_a_column_that_only_matters_here_is_named_unless_the_source_lacks_it():
    rng = np.random.default_rng(3)
    source, own = table(300, rng), table(30, rng, (0, 0, 1))
    assert found(own, source)["c"].difference == pytest.approx(1, abs=0.15)
    assert "c" not in found(own, replace(source, cells={x: source.cells[x] for x in "ab"}))


def test_other_units_are_one_factor_for_all_terms():
    rng = np.random.default_rng(4)
    source, own = table(300, rng), table(25, rng)
    result = found(replace(own, target=1000 * own.target), source)
    ratios = [1 + result[x].difference / result[x].in_source for x in "ab"]
    assert ratios[0] == pytest.approx(ratios[1]) == pytest.approx(1000, rel=0.2)


@pytest.mark.parametrize("change", [(0, 0, 0), (1, 0, 0)])
def test_the_interval_of_a_ratio_does_not_depend_on_the_unit_of_the_source(change):
    rng = np.random.default_rng(6)
    source, own = table(300, rng), table(30, rng, change)
    large, small = (
        np.multiply(found(own, replace(source, target=unit * source.target))["a"].ratios, unit)
        for unit in (1000, 0.001)
    )
    assert large == pytest.approx(small, rel=1e-4)


def test_beside_a_vast_source_in_other_units_a_ratio_is_that_of_statsmodels():
    rng = np.random.default_rng(7)
    source, own = table(40_000, rng), table(30, rng)
    source = replace(source, target=500 * source.target)
    known = in_statsmodels(own, "ab")[1] @ in_statsmodels(source, "ab")[0].fit().params
    fit = sm.OLS(own.target, sm.add_constant(known)).fit()
    assert found(own, source)["a"].ratios[1:] == pytest.approx(fit.conf_int()[1], rel=1e-3)


def test_a_small_source_in_other_units_leaves_both_intervals_their_level():
    rng, unit, covered = np.random.default_rng(8), 100, []
    for _ in range(100):
        source, own = table(25, rng), table(25, rng)
        a = found(own, replace(source, target=unit * source.target))["a"]
        covered.append((a.low < 0.5 - 0.5 * unit < a.high, a.ratios[1] < 1 / unit < a.ratios[2]))
    assert np.mean(covered, axis=0) == pytest.approx(0.94, abs=0.055)


def test_rows_of_little_weight_and_limits_make_no_difference():
    rng = np.random.default_rng(5)
    source, own = table(300, rng), table(60, rng)
    is_high = own.cells["a"] > 0.3
    slighted = np.where(is_high, 1e-6, 1)
    assert "a" in found(replace(own, target=own.target + 3 * is_high), source)
    assert not found(replace(own, target=own.target + 3 * is_high, weights=slighted), source)
    floored = replace(own, target=own.target.clip(1))
    assert found(floored, source)
    assert not found(replace(floored, censored=-1 * (own.target < 1)), source)


def test_the_sentence_follows_from_the_figures():
    listed = (Difference("offset", -3.1, -3.7, -2.5), Difference("pressure", -2, -3, -1, -2))
    sources = (SourceComparison(1, "linear", listed), SourceComparison(2, "log", ()))
    transfer = Transfer("helped", 2.0, 1.0, sources)
    assert str(transfer).splitlines()[1:] == [
        "Compared with source 1, this table is 3.1 (2.5 to 3.7) lower, and is 2 (1.5 to 2.5) times "
        "as steep in pressure (95% intervals).",
        "These rows show no clear difference from source 2.",
    ]
    assert transfer.differences.source.tolist() == [1, 1]
