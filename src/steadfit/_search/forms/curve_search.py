"""Which named curve suits a table, by the BIC on all of its rows."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from steadfit._arrays import Floats
from steadfit._expression.digits import round_within
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import ONE, Call, Numeric, plus, walk
from steadfit._fitting.curves import CURVES, LONG, RARE
from steadfit._fitting.form_fit import FormFit, fit_by_level, fit_pooled
from steadfit._fitting.forms import curve_form
from steadfit._fitting.global_search import QUICK
from steadfit._fitting.objective import Objective
from steadfit._fitting.uncertainty import estimated
from steadfit._model.equation import Scale
from steadfit._search.forms.fitting import observations
from steadfit._search.validation.plan import TrainingSet

# Beyond the BIC, each constant costs this, since there are many curves to be lucky with.
_CONSTANT_PRICE = 1.0
# A column this many ranges from zero, like a year, is measured from near its least value.
_FAR_FROM_ZERO = 3.0
# The long curves are tried where the misses of the best short one still follow one another by
# this many standard errors, and there are this many rows for each of their constants.
_PATTERN, _ROWS_A_CONSTANT = 1.5, 2.5
# A curve needs this many different values of its column.
_LEAST_VALUES = 4
# Between the rows, a curve may leave their range by this share of it. More is a pole or a spike.
_OVERSHOOT = 0.5
_STEEPEST_POWER = 12.0
# With `by`, so many curves get a search in each level.
_FINALISTS = 4
_MOST_COMPARED = 6


def _serial_correlation(x: Floats, y: Floats, levels: np.ndarray | None) -> float:
    """Of neighbours along x. Rows that tie in x stay in their own order."""
    codes = np.zeros(len(x), int) if levels is None else pd.factorize(levels)[0]
    ordered = (y - (np.bincount(codes, y) / np.bincount(codes))[codes])[np.lexsort([x, codes])]
    ordered = ordered / (np.abs(ordered).max() or 1.0)
    return float(1 - np.sum(np.diff(ordered) ** 2) / (2 * ordered @ ordered + 1e-300))


def likeliest_column(training: TrainingSet, by: str | None) -> tuple[Numeric | None, float]:
    """The column along which the target runs most smoothly, and the R² that this suggests."""
    rows = training.rows
    mixed = training.rng("ties").permutation(len(rows))
    levels, target = None if by is None else rows.cells[by][mixed], rows.target[mixed]
    smoothness = {
        x: max(
            _serial_correlation(column[mixed], target, levels),
            _rank_r2(column, rows.target) * (by is None),
        )
        for x, column in training.sample.values.items()
        if isinstance(x, Numeric) and len(np.unique(column)) >= _LEAST_VALUES
    }
    best = max(smoothness, key=smoothness.__getitem__, default=None)
    return best, 0.0 if best is None else smoothness[best]


def _rank_r2(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(rankdata(x), rankdata(y))[0, 1] ** 2)


def criterion(fit: FormFit) -> float:
    """The BIC, with AICc's correction for few rows, and the prices of being one of many."""
    count, spare = fit.count, len(fit.data) - fit.count - 1
    price = CURVES[fit.form.curve].price if fit.form.curve else RARE
    # A period was the best of about as many as there are rows.
    price += (
        sum(hint.kind == "period" for hint in fit.form.hints.values()) * 2 * math.log(len(fit.data))
    )
    return (
        fit.bic
        + price
        + _CONSTANT_PRICE * count
        + (2 * count * (count + 1) / spare if spare > 0 else math.inf)
    )


def ranked_curves(training: TrainingSet, x: Numeric, scale: Scale) -> list[FormFit]:
    """The best few that are plausible, best first."""
    options, column = training.settings.form_options, training.sample.values[x]
    low, span = float(column.min()), float(np.ptp(column))
    is_far = min(abs(low), abs(low + span)) > _FAR_FROM_ZERO * span
    origin = round_within(low, span / 4)
    axes = {
        "any": x,
        "shifted": plus(x, -origin, ONE) if is_far else x,
        "zero": None if is_far or low < 0 else x,
    }
    taken = {*training.rows.cells, training.rows.target_name}
    forms = [
        curve_form(name, axis, taken)
        for name, curve in CURVES.items()
        if (axis := axes[curve.origin])
    ]
    data = observations(training.rows, training.sample, forms, scale, options.by)
    distinct, fits = len(np.unique(column)), list[FormFit]()
    for is_long in (False, True):
        for form in forms:
            count, name = len(form.names), str(form.curve)
            if (
                (CURVES[name].price == LONG) != is_long
                or count >= distinct
                or (is_long and _ROWS_A_CONSTANT * count > len(data))
            ):
                continue
            if fits and training.settings.deadline.has_spent():
                break
            if (pooled := fit_pooled(form, options, data, QUICK, training.rng(name))) is not None:
                fits.append(fit_by_level(_with_round_period(pooled), None))
        fits.sort(key=criterion)
        fits = list(islice((each for each in fits if _is_plausible(each, x)), _MOST_COMPARED))
        if fits and not leaves_a_pattern(fits[0]):
            break
    fits[:_FINALISTS] = [
        each
        if each.pooled is None
        else min(each, fit_by_level(each.pooled, training.rng("levels")), key=criterion)
        for each in fits[:_FINALISTS]
    ]
    return sorted(fits, key=criterion)


def leaves_a_pattern(fit: FormFit) -> bool:
    (column,) = fit.data.values.values()
    objective = Objective(fit.form.expression, fit.parameters, fit.data)
    misses = objective.residuals(objective.start[None])[0]
    # Fitting makes neighbouring misses differ, by about one part in the rows for each constant.
    correlation = _serial_correlation(column, misses, fit.data.levels) + fit.count / len(column)
    return correlation * math.sqrt(len(column)) > _PATTERN and fit.error > 1e-10 * fit.data.unit


def _with_round_period(fit: FormFit) -> FormFit:
    """A period such as 1, 12 or 24 is fixed there, if the BIC agrees."""
    periods = [name for name, hint in fit.form.hints.items() if hint.kind == "period"]
    start = [
        replace(p, estimate=value, least=value, most=value) if p.name in periods else p
        for p in fit.parameters
        for value in [float(round(p.estimate))]
    ]
    return min(fit, fit.restarted(start), key=criterion) if periods else fit


def _is_plausible(fit: FormFit, x: Numeric) -> bool:
    """Not a limit of the curve that is reached with absurd constants, and with no spike."""
    pooled = fit.pooled or fit
    data, found = pooled.data, estimated(pooled, "curve").parameters
    vague = [
        p for p in found if not p.is_fixed and (p.error is None or p.error > 2 * abs(p.estimate))
    ]
    powers = [
        p.estimate
        for p in found
        if fit.form.curve in {"power", "power_offset"} and p.name.startswith("exponent")
    ]
    knots = np.unique(data.values[x])
    grid = np.interp(
        np.linspace(0, len(knots) - 1, 8 * min(len(knots), 300)), range(len(knots)), knots
    )
    curve, margin = evaluate(pooled.expression(), {x: grid}), _OVERSHOOT * np.ptp(data.target)
    stays = data.target.min() - margin < curve.min() and curve.max() < data.target.max() + margin
    denominators = [
        evaluate(n.arguments[1], {x: grid})
        for n in walk(pooled.expression())
        if isinstance(n, Call) and n.operator == "div"
    ]
    has_pole = any(np.min(each) < 0 < np.max(each) for each in denominators)
    is_sound = len(vague) < 2 and all(abs(power) < _STEEPEST_POWER for power in powers)
    return bool(stays and is_sound and not has_pole and math.isfinite(criterion(fit)))
