"""Which named curve suits a table, by the BIC on all of its rows."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._expression.digits import round_within
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import ONE, Call, Numeric, Symbol, plus, walk
from steadfit._fitting.curves import CURVES, LONG, ONLY_IF_NAMED, RARE
from steadfit._fitting.form_fit import FormFit, fit_pooled
from steadfit._fitting.forms import Form, curve_form
from steadfit._fitting.global_search import PATIENT, QUICK
from steadfit._fitting.levels import fit_by_level
from steadfit._fitting.mirrors import own_names
from steadfit._fitting.objective import Objective
from steadfit._fitting.uncertainty import textbook_errors
from steadfit._model.assessment import CLEAR
from steadfit._model.estimates import Parameter
from steadfit._model.family import Scale
from steadfit._search.criterion import ROWS_A_CONSTANT, penalised
from steadfit._search.evidence import SURE
from steadfit._search.forms.fitting import observations
from steadfit._search.validation.plan import CrossValidation, TrainingSet

# A column this many ranges from zero, like a year, is measured from near its least value.
_RANGES_FROM_ZERO = 3.0
# A curve needs this many different values of its column.
_LEAST_VALUES = 4
# Between the rows, a curve may leave their range by this share of it. More is a pole or a spike.
_OVERSHOOT = 0.5
LIKE_A_LOGARITHM = 0.15  # a power this small only imitates one
_LEAST_TURN = 0.2  # of a peak's height
_STEEPEST_POWER, _STEEPEST_SLOPE = 12.0, 60.0  # beyond these, an exponent only imitates a step
# So many curves are kept, for the reader to compare. With `by`, each gets a search in each level.
_FINALISTS = 5


def _serial_correlation(x: Floats, y: Floats, levels: np.ndarray | None) -> float:
    """The correlation between each y and the next, in the order of x within each level."""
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


def other_columns_matter(training: TrainingSet, x: Numeric) -> bool:
    """Whether any column but `x` clearly adds to a cubic in `x`, with all taken as ranks."""
    others = [v for feature, v in training.sample.values.items() if feature.column != x.column]
    columns = training.sample.values[x], training.rows.target, *others
    own, *rest = (_ranks(each) / len(each) for each in columns)
    cubic = np.linalg.qr(np.vander(own, 4))[0]
    misses, *left = rest - rest @ cubic @ cubic.T
    shares = [(each @ misses) ** 2 / ((each @ each) * (misses @ misses) + 1e-12) for each in left]
    luckiest = 2 * math.log(len(rest))  # the chi-squared of the best of so many useless columns
    return bool(max(shares, default=0) * len(own) > SURE**2 + luckiest)


def _rank_r2(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(_ranks(x), _ranks(y))[0, 1] ** 2)


def _ranks(values: Floats) -> Floats:
    return np.asarray(pd.Series(values).rank())


def criterion(fit: FormFit) -> float:
    """The penalised criterion of a fit, with a further price for a rare curve or a period."""
    rows, hints = len(fit.data), fit.form.hints.values()
    price = CURVES[fit.form.curve].price if fit.form.curve else RARE
    # A period was the best of about as many as there are rows.
    price += sum(hint.kind == "period" for hint in hints) * 2 * math.log(rows)
    return penalised(fit.misfit, fit.count, rows) + price


def beats_the_mean(fit: FormFit, plan: CrossValidation) -> bool:
    """Whether a curve gains more over the mean than the luckiest curve of any column would."""
    (column,), groups = fit.data.values.values(), plan.splits.groups
    start = [Parameter("mean", float(np.average(fit.data.target, weights=fit.data.weights)))]
    mean = FormFit.solved(Form("mean", Symbol("mean")), fit.options, fit.data, start)
    # Where the column hardly varies within a group, the group's rows count as one.
    sizes, scaled = np.bincount(groups), column / np.abs(column).max()
    between = np.var((np.bincount(groups, scaled) / sizes)[groups]) / np.var(scaled)
    gain = (mean.misfit - fit.misfit) / (1 + (sizes[groups].mean() - 1) * between)
    places = 1 + sum(hint.kind == "width" for hint in fit.form.hints.values()) * len(column) / 4
    choices = places * len(plan.final.sample.values)
    price = criterion(fit) - fit.misfit - math.log(len(column)) + 2 * math.log(choices)
    return bool(gain > price)


def ranked_curves(training: TrainingSet, x: Numeric, scale: Scale) -> list[FormFit]:
    """The best few named curves in `x` that are plausible, best first. The long ones are tried only
    where the best short one leaves a pattern."""
    options, column = training.settings.form_options, training.sample.values[x]
    low, span = float(column.min()), float(np.ptp(column))
    is_far = min(abs(low), abs(low + span)) > _RANGES_FROM_ZERO * span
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
        and curve.price != ONLY_IF_NAMED
        and not (training.settings.smooth and curve.has_kink)
    ]
    data = observations(training.rows, training.sample, forms, scale, options.by)
    distinct, fits = len(np.unique(column)), list[FormFit]()
    for is_long in (False, True):
        for form in forms:
            count, name = len(form.names), str(form.curve)
            if (
                (CURVES[name].price == LONG) != is_long
                or count >= distinct
                or (is_long and ROWS_A_CONSTANT * count > len(data))
            ):
                continue
            if fits and training.settings.deadline.has_spent():
                break
            if (pooled := fit_pooled(form, options, data, QUICK, training.rng(name))) is not None:
                fits.append(fit_by_level(_with_round_period(pooled), None))
        fits.sort(key=criterion)
        fits = list(islice((each for each in fits if _is_plausible(each, x)), _FINALISTS))
        if fits and not leaves_a_pattern(fits[0]):
            break
    else:
        fits = [_converged(each, x, training.rng("valley")) for each in fits]
    fits = [
        each
        if each.pooled is None
        else min(each, fit_by_level(each.pooled, training.rng("levels")), key=criterion)
        for each in fits
    ]
    return sorted(fits, key=criterion)


def _converged(fit: FormFit, x: Numeric, rng: np.random.Generator) -> FormFit:
    """The fit at the end of its valley. On clean rows, one that stops short leaves a pattern."""
    if fit.converged or fit.pooled is not None:
        return fit
    further = fit_pooled(fit.form, fit.options, fit.data, PATIENT, rng)
    return min(fit, further, key=criterion) if further and _is_plausible(further, x) else fit


def leaves_a_pattern(fit: FormFit) -> bool:
    """Whether a curve's misses clearly follow one another along its column."""
    (column,) = fit.data.values.values()
    objective = Objective(fit.form.expression, fit.parameters, fit.data)
    misses = objective.residuals(objective.start[None])[0]
    # Fitting makes neighbouring misses differ, by about one part in the rows for each constant.
    correlation = _serial_correlation(column, misses, fit.data.levels) + fit.count / len(column)
    return correlation * math.sqrt(len(column)) > CLEAR and not fit.is_exact


def _with_round_period(fit: FormFit) -> FormFit:
    """The fit with its period fixed at a whole number, where the criterion prefers that."""
    periods = [name for name, hint in fit.form.hints.items() if hint.kind == "period"]
    start = [
        replace(p, estimate=value, least=value, most=value) if p.name in periods else p
        for p in fit.parameters
        for value in [float(round(p.estimate))]
    ]
    return min(fit, fit.restarted(start), key=criterion) if periods else fit


def _is_plausible(fit: FormFit, x: Numeric) -> bool:
    pooled = fit.pooled or fit
    return (
        math.isfinite(criterion(fit))
        and _has_sound_shape(pooled, x)
        and _has_sound_constants(pooled, x)
    )


def _has_sound_constants(fit: FormFit, x: Numeric) -> bool:
    """Whether a curve's constants are in range, and at most one of them is left vague."""
    found = textbook_errors(fit)
    steepest = _STEEPEST_POWER if fit.form.curve in {"power", "power_offset"} else _STEEPEST_SLOPE
    if fit.form.curve == "power" and abs(found[-1].estimate) < LIKE_A_LOGARITHM:
        return False
    ranges: dict[str, tuple[float, float]] = {
        "decay": (0, math.inf),
        "period": (0, float(np.ptp(fit.data.values[x]))),
        "exponent": (-steepest, steepest),
        "shape": (-steepest, steepest),
    }
    for each in (p for p in found if p.name in fit.form.hints):
        low, high = ranges.get(fit.form.hints[each.name].kind, (-math.inf, math.inf))
        if not low < each.estimate < high:
            return False
    # A place among the rows is never absurd, however near zero or ill-defined it is.
    places = [name for name, hint in fit.form.hints.items() if hint.kind in ("place", "centre")]
    low, high = fit.data.values[x].min(), fit.data.values[x].max()
    sizes = (p for p in found if not (p.is_fixed or (p.name in places and low < p.estimate < high)))
    return sum(p.error is None or p.error > 2 * abs(p.estimate) for p in sizes) < 2


def _has_sound_shape(fit: FormFit, x: Numeric) -> bool:
    """Whether a curve has no pole or spike between the rows, and any peak comes down again."""
    knots, expression = np.unique(fit.data.values[x]), fit.expression()
    target = fit.data.likelihood.completed_target(fit.means())
    places = np.linspace(0, len(knots) - 1, 8 * min(len(knots), 300))
    grid = {x: np.interp(places, range(len(knots)), knots)}
    curve, margin = evaluate(expression, grid), _OVERSHOOT * np.ptp(target)
    if not target.min() - margin < curve.min() <= curve.max() < target.max() + margin:
        return False
    for node in walk(expression):
        if (
            isinstance(node, Call)
            and node.operator == "div"
            and np.ptp(np.sign(evaluate(node.arguments[1], grid))) > 1
        ):
            return False
    if tilt := own_names(fit.form).get(Symbol("tilt")):  # a peak is judged against its background
        curve = curve - grid[x] * next(p.estimate for p in fit.parameters if p.name == tilt.name)
    ends = curve[[0, -1]]
    turn = max(curve.max() - ends.max(), ends.min() - curve.min())
    is_peak = any(hint.kind == "width" for hint in fit.form.hints.values())
    return not is_peak or turn > _LEAST_TURN * np.ptp(curve)
