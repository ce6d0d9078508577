"""Each named curve's constants and derived quantities, against what they mean on the curve."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq, minimize_scalar

from steadfit import FormulaRegressor, SteadfitError
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric, Symbol, symbols_in
from steadfit._fitting.answers import with_answers
from steadfit._fitting.curves import CURVES, curve_expression
from steadfit._fitting.form_fit import PRECISE, FormFit, fit_pooled
from steadfit._fitting.forms import FormOptions, curve_form, parse_form
from steadfit._fitting.global_search import Effort
from steadfit._fitting.mirrors import as_named
from steadfit._fitting.objective import Observations
from steadfit._fitting.uncertainty import standard_errors
from steadfit._inference.derived import derived_table
from steadfit._likelihood.likelihood import Likelihood
from steadfit._model.estimates import Parameter
from steadfit._model.family import FAMILIES

X, FAR = Numeric("x"), 1e30
DOSES, TIMES = np.append(0, np.geomspace(0.05, 200, 29)), np.linspace(0, 20, 41)

# For each curve, the constants of a table that rises, and then what differs in one that falls.
# They are in the formula as it is listed, so some have their plateaus the wrong way round.
SWAP = {"bottom": 9, "top": 2}
SIGMOID, GROWTH = {"bottom": 2, "top": 9, "midpoint": 3}, {"top": 9, "rate": 0.7, "midpoint": 9}
PEAK, WAVE = {"height": 4, "centre": 9, "width": 2}, {"mean": 1, "amplitude": 3, "period": 7}
PHASES, RATIO = {"a": -5, "b": -3, "fast": 1.5, "slow": 0.2}, {"p0": 1, "q1": 0.3, "q2": 0.02}
TABLES = {
    "line": ({"intercept": 1, "slope": 2}, {"slope": -2}),
    "segmented": (
        {"height": 3, "slope_before": 0.1, "slope_after": 2, "breakpoint": 7.2},
        {"slope_before": -1, "slope_after": 0},
    ),
    "threshold": ({"baseline": 1, "a": 2, "onset": 7.2, "exponent": 1.5}, {"a": -2}),
    "logarithm": ({"intercept": 1, "slope": 2}, {"slope": -2}),
    "power": ({"a": 2, "exponent": 0.6}, {"exponent": -0.6}),
    "power_offset": ({"offset": 1, "a": 2, "exponent": 0.6}, {"a": -2}),
    "exponential": ({"initial": 2, "rate": -0.1}, {"rate": 0.3}),
    "exponential_plateau": ({"plateau": 9, "initial": 2, "rate": 0.3}, {"plateau": 1}),
    "exponential_rise": ({"plateau": 9, "rate": 0.3}, {"plateau": -9}),
    "two_exponentials": (PHASES, {"a": 5, "b": 3}),
    "two_exponentials_plateau": (PHASES | {"plateau": 9}, {"a": 5, "b": 3}),
    "three_exponentials": (PHASES | {"c": -2, "slowest": 0.02}, {"a": 5, "b": 3, "c": 2}),
    "rise_fall": ({"a": 8, "fall": 0.2, "rise": 1.5}, {"fall": 1.5, "rise": 0.2}),
    "saturation": ({"top": 9, "half": 3}, {"top": -9}),
    "saturation_offset": ({"bottom": 2, "top": 9, "half": 3}, SWAP),
    "log_logistic2": ({"midpoint": 3, "slope": -1.5}, {"slope": 1.5}),
    "log_logistic3": ({"top": 9, "midpoint": 3, "slope": -1.5}, {"slope": 1.5}),
    "log_logistic": (SIGMOID | {"slope": -1.5}, SWAP),
    "log_logistic5": (SIGMOID | {"slope": -1.5, "asymmetry": 0.4}, SWAP),
    "probit": ({"midpoint": 3, "slope": 1.2}, {"slope": -1.2}),
    "hormesis4": ({"top": -9, "boost": -4, "midpoint": 2, "slope": 2.5}, {"top": 9, "boost": 4}),
    "hormesis": (
        SWAP | {"boost": -4, "midpoint": 2, "slope": 2.5},
        {"bottom": 2, "top": 9, "boost": 4},
    ),
    "logistic": (GROWTH, {"rate": -0.7}),
    "logistic4": (GROWTH | {"bottom": 2}, SWAP),
    "richards": (GROWTH | {"asymmetry": 2.5}, {"rate": -0.7}),
    "gompertz": (GROWTH, {"rate": -0.7}),
    "weibull": (SWAP | {"scale": 4, "shape": 1.3}, {"bottom": 2, "top": 9}),
    "bell": (PEAK, {"height": -4, "width": -2}),
    "peak": (PEAK | {"baseline": 5}, {"height": -4, "width": -2}),
    "lorentzian": (PEAK | {"baseline": 5}, {"height": -4, "width": -2}),
    "peak_tilted": (PEAK | {"baseline": 5, "tilt": 0.2}, {"height": -4, "tilt": -0.2}),
    "lorentzian_tilted": (PEAK | {"baseline": 5, "tilt": 0.2}, {"height": -4, "tilt": -0.2}),
    "pulse": ({"height": 6, "onset": 5, "fall": 4, "rise": 0.7}, {"height": -6}),
    "rational12": (RATIO | {"p1": 2}, {"p1": -2}),
    "rational22": (RATIO | {"p1": 2, "p2": 0.3}, {"p1": -2, "p2": -0.3}),
    "rational33": (RATIO | {"p1": 2, "p2": -0.3, "p3": 0.1, "q3": 0.01}, {"p3": -0.1}),
    "antoine": ({"a": 5, "b": 30, "c": 8}, {"a": 1, "b": -30}),
    "wave": (WAVE | {"crest": 9}, {"amplitude": -3}),
    "damped_wave": (WAVE | {"crest": 9, "damping": 0.1}, {"amplitude": -3}),
}


def fitted(name, constants, family="gaussian"):
    """The fitted curve as a function, its constants, and its derived quantities."""
    form = curve_form(name, X)
    takes_doses = any(hint.kind == "dose" for hint in form.hints.values())
    x = DOSES if takes_doses else TIMES[name in {"logarithm", "power"} :]
    y = evaluate(curve_expression(name), {X: x, **{Symbol(n): v for n, v in constants.items()}})
    data = Observations({X: x}, Likelihood(FAMILIES[family], y, np.full(len(x), 100.0)))
    fit = fit_pooled(form, FormOptions(), data, Effort(100, 6, 1), np.random.default_rng(0))
    fit = as_named(fit.restarted(fit.parameters, PRECISE))
    assert fit.means() == pytest.approx(y, abs=1e-5)
    derived = derived_table(with_answers(fit, standard_errors(fit, "form")))
    return (
        lambda x: float(evaluate(fit.expression(), {X: np.float64(x)})),
        {each.name: each.estimate for each in fit.parameters},
        dict(zip(derived["name"], derived["estimate"], strict=True)),
    )


def measured(name, f, c):
    """What each constant and derived quantity means, measured on the curve `f`.

    Where a meaning can only be stated with other constants, those come from `c`.
    """
    if "top" in c or "midpoint" in c:
        return of_sigmoid(name, f, c)
    if "tilt" in c:
        tilt = (f(1e6) - f(-1e6)) / 2e6
        return {"tilt": tilt} | of_peak(name, lambda x: f(x) - tilt * (x - c["centre"]))
    if "centre" in c:
        return of_peak(name, f)
    if "period" in c:
        return of_wave(f, c)
    if "rise" in c:
        return of_rise_and_fall(name, f, c)
    if "fast" in c or "rate" in c:
        return of_exponentials(name, f, c)
    return of_others(name, f, c)


def slope_at(f, x):
    return (f(x + 1e-6) - f(x - 1e-6)) / 2e-6


def extreme(f, low=0, high=20):
    """The place where |f| is greatest."""
    grid = np.linspace(low, high, 401)
    near = grid[np.argmax([abs(f(x)) for x in grid])]
    return minimize_scalar(lambda x: -abs(f(x)), bounds=(near - 0.1, near + 0.1)).x


def of_sigmoid(name, f, c):
    of_doses = "rate" not in c
    start, end = (0, FAR) if of_doses else (-500, 500)
    first, last = f(start), f(end)

    def place(share):
        return brentq(lambda x: f(x) - first - share * (last - first), start, min(end, 1e5))

    found = {"EC10": place(0.1), "EC50": place(0.5), "EC90": place(0.9), "half": place(0.5)}
    found |= {"bottom": min(first, last), "scale": place(1 - 1 / np.e)}
    found["top"] = max(first, last, key=None if "bottom" in c else abs)
    steepest = extreme(lambda x: slope_at(f, x)) if not of_doses else None
    if name in {"log_logistic5", "hormesis4", "hormesis", "richards"}:
        assert abs(c["midpoint"] / place(0.5) - 1) > 0.1  # as their meanings warn
    else:
        found["midpoint"] = steepest if name == "gompertz" else place(0.5)
    if name.startswith("hormesis"):
        return found | {"boost": slope_at(f, 2e-6)}
    if of_doses:
        in_logs = slope_at(f, place(0.5)) * place(0.5) / abs(last - first)
        slope = {"probit": in_logs * np.sqrt(2 * np.pi), "log_logistic5": None}.get(
            name, -4 * in_logs
        )
        return found | ({"slope": slope} if slope else {})
    assert (c["rate"] > 0) == (last > first)
    early = (
        brentq(lambda t: f(-40 + t) - 2 * f(-40), 0, 9)
        if c["rate"] > 0 and name == "logistic"
        else None
    )
    return found | {"steepest_slope": slope_at(f, steepest), "doubling_time": early}


def of_peak(name, f):
    baseline = f(1e4)
    centre = extreme(lambda x: f(x) - baseline)
    height = f(centre) - baseline
    half = brentq(lambda t: f(centre + t) - baseline - height / 2, 0, 50)
    area = 2 * quad(lambda x: f(x) - baseline, centre, 1e4, points=[20, 100])[0]
    width = half if name.startswith("lorentzian") else area / height / np.sqrt(2 * np.pi)
    found = {"baseline": baseline, "centre": centre, "height": height, "width": width}
    return found | {"peak_height": f(centre), "FWHM": 2 * half, "peak_area": area}


def of_wave(f, c):
    crest, period, damping = c["crest"], c["period"], c.get("damping", 0)
    high, next_high = f(crest) - c["mean"], f(crest + period) - c["mean"]
    assert high > 0
    assert next_high == pytest.approx(high * np.exp(-damping * period))
    halving = period * np.log(2) / np.log(high / next_high) if damping else None
    found = {"mean": f(crest + period / 4), "amplitude": high * np.exp(damping * crest)}
    return found | {"period": 7, "frequency": 1 / 7, "half_life": halving}


def of_rise_and_fall(name, f, c):
    peak, halving = extreme(f), brentq(lambda t: f(60 + t) / f(60) - 0.5, 0, 50)
    found = {"peak_time": peak, "peak_height": f(peak), "half_life": halving}
    if name == "pulse":
        return found | {"height": 2 * f(c["onset"]), "fall": halving / np.log(2)}
    assert c["rise"] > c["fall"]
    return found | {"fall": np.log(2) / halving, "a": f(60) * 2 ** (60 / halving)}


def of_exponentials(name, f, c):
    """Each phase is peeled off the tail in turn, from the slowest."""
    found = {"plateau": f(1e4) if "plateau" in c else 0, "initial": f(0)}
    phases = [("slowest", "c", 90), ("slow", "b", 20), ("fast", "a", 0), ("rate", "", 0)]
    peeled = []

    def rest(x):
        return f(x) - found["plateau"] - sum(size * np.exp(-rate * x) for size, rate in peeled)

    for rate, size, late in (each for each in phases if each[0] in c):
        found[rate] = np.log(rest(late) / rest(late + 1))
        found[size] = rest(late) * np.exp(found[rate] * late)
        peeled.append((found[size], found[rate]))
        found[f"half_life_{rate}"] = found["half_life"] = np.log(2) / found[rate]
    return found | {"doubling_time": -found["half_life"]}


def of_others(name, f, c):
    if name == "segmented":
        before, after = slope_at(f, 0), slope_at(f, 20)
        meeting = (f(20) - 20 * after - f(0)) / (before - after)
        found = {"slope_before": before, "slope_after": after}
        return found | {"breakpoint": meeting, "height": f(meeting)}
    if name == "threshold":
        onset = brentq(lambda x: abs(f(x) - f(0)) - 1e-9, 0, 20)
        return of_others("power", lambda x: f(onset + x) - f(0), {}) | {
            "baseline": f(0),
            "onset": onset,
        }
    if name.startswith("power"):
        offset = f(0) if "offset" in c else 0
        exponent = np.log((f(np.e) - offset) / (f(1) - offset))
        return {"offset": offset, "a": f(1) - offset, "exponent": exponent}
    if name == "logarithm":
        return {"intercept": f(1), "slope": f(np.e) - f(1)}
    return {"intercept": f(0), "slope": f(1) - f(0), "p0": f(0), "a": np.log(abs(f(FAR)) + 1e-300)}


@pytest.mark.parametrize("falls", [False, True], ids=["rising", "falling"])
@pytest.mark.parametrize("name", CURVES)
def test_constants_and_derived_quantities_mean_what_they_say(name, falls):
    rising, changes = TABLES[name]
    f, constants, derived = fitted(name, rising | changes if falls else rising)
    meant = measured(name, f, constants)
    only_one_way = {"half_life", "doubling_time"} if name in {"exponential", "logistic"} else set()
    assert set(derived) >= {each.name for each in CURVES[name].derived} - {"LD50", *only_one_way}
    assert derived == pytest.approx({each: meant[each] for each in derived}, rel=1e-3)
    assert all(derived[each] > 0 for each in only_one_way & set(derived))
    checked = {each: meant[each] for each in constants if each in meant}
    assert checked
    assert {each: constants[each] for each in checked} == pytest.approx(checked, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", [x for x in CURVES if "LD50" in str(CURVES[x].derived)])
def test_the_ld50_is_where_the_chance_is_a_half(name):
    rising, changes = TABLES[name]
    constants = rising | changes if name.startswith("hormesis") else rising
    heights = {
        each: constants[each] / 13 for each in ("bottom", "top", "boost") if each in constants
    }
    f, _, derived = fitted(name, constants | heights, "binomial")
    assert f(derived["LD50"]) == pytest.approx(0.5, abs=1e-6)


def test_a_level_that_runs_against_the_others_keeps_its_top_above_its_bottom():
    X = pd.DataFrame({"x": np.tile(DOSES[::3], 3), "g": np.repeat(["a", "b", "c"], 10)})
    y = 2 + 7 / (1 + (X.x / 3) ** np.where(X.g == "c", -1.5, 1.5))
    y += np.random.default_rng(0).normal(0, 0.05, 30)
    model = FormulaRegressor(form="log_logistic(x)", by="g", random_state=0).fit(X, y)
    last = model.constants_.query("level == 'c'")["estimate"].tolist()
    assert last == pytest.approx([2, 9, 3, -1.5], rel=0.1)


@pytest.mark.parametrize("name", CURVES)
def test_every_constant_has_a_stated_meaning(name):
    explained = re.findall(
        r"\w+", " ".join(re.findall(r"(?:^|; )([\w, ]+):", CURVES[name].meanings))
    )
    assert sorted(explained) == sorted(each.name for each in symbols_in(curve_expression(name)))


@pytest.mark.parametrize(
    ("typed", "curve"),
    [
        ("4PL", "log_logistic"),
        ("hill(dose)", "log_logistic"),
        ("Michaelis-Menten", "saturation"),
        ("michaelis_menten(dose)", "saturation"),
        ("Emax(dose)", "saturation_offset"),
        ("sigmoid Emax(dose)", "log_logistic"),
        ("Boltzmann(dose)", "logistic4"),
        ("a * dose + Gaussian(dose)", "peak"),
        ("gompertz", "gompertz"),
    ],
)
def test_a_curve_called_by_another_name_is_pointed_to(typed, curve):
    with pytest.raises(SteadfitError, match=rf"Write {curve}\(x\)"):
        parse_form(typed, ["dose"], "y")


def test_another_name_of_a_curve_may_be_a_constant():
    assert parse_form("Emax * dose ^ Hill", ["dose"], "y").names == ["Emax", "Hill"]


def test_a_mirror_image_is_kept_only_in_the_levels_whose_curve_it_keeps():
    """In the mirror image of the second level, two plateaus of 1e17 would have to cancel."""
    values = {"bottom": (9, 9), "top": (2, -1e17), "rate": (1, 0.1), "midpoint": (10, 400)}
    parameters = [Parameter(n, x, level) for n in values for level, x in enumerate(values[n])]
    levels, x = np.repeat([0, 1], len(TIMES)), np.tile(TIMES, 2)
    data = Observations({X: x}, Likelihood(FAMILIES["gaussian"], x, np.ones(len(x))), levels)
    fit = FormFit(curve_form("logistic4", X), FormOptions(by="well"), data, tuple(parameters), 1)
    named = as_named(fit)
    assert named.means() == pytest.approx(fit.means())
    assert [each.estimate for each in named.parameters if each.name == "top"] == [9, -1e17]


def test_the_half_way_point_has_one_name_whatever_its_axis():
    y = 9 * np.exp(-np.exp(-0.5 * (TIMES - 8)))
    model = FormulaRegressor(form="gompertz(hour)").fit(pd.DataFrame({"hour": TIMES}), y)
    found = model.derived_.set_index("name")["estimate"]
    assert found["EC50"] == pytest.approx(8 - np.log(np.log(2)) / 0.5)
