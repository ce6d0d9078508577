"""The standard curves: a product of powers, and four shapes of a single column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.digits import round_within
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Constant, Expression, Feature, Numeric, call, product, rewrite
from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._fitting.least_squares import regress
from steadfit._search.laws.sample import NOISY, Law, LawSample
from steadfit._search.laws.tuning import polished, tuned

# Starting values: exponents; and rates and half-way points, relative to the column's range.
_EXPONENTS = np.array([-3, -2, -1, -0.5, -0.2, 0.2, 0.5, 0.8, 1.3, 2, 3, 4])
_RATES = np.concatenate([-np.geomspace(0.5, 40, 10), np.geomspace(0.5, 40, 10)])
_HALVES = np.geomspace(0.005, 5, 14)
_MIDDLES = np.linspace(0.1, 1.0, 7)
# A start that leaves more than this share of the variance is not worth tuning.
_HOPELESS = 0.4
# A line is a law where its error is under this share of the spread.
_CLEAN_LINE = 0.05
# Of the tuned curves, those within this much of the best BIC are also snapped.
_NEAR = 12.0
# An exponential of a column this many ranges from zero, like a year, starts at its least value.
_FAR_FROM_ZERO = 5.0

_A, _B = Numeric("\0a"), Numeric("\0b")


class _Shape(NamedTuple):
    """A shape, and values to try for the stand-ins of its inner constants."""

    shape: Expression
    first: Floats
    second: Floats = np.zeros(1)


def _shapes(x: Feature, values: Floats) -> Iterator[_Shape]:
    low, span = float(values.min()), float(np.ptp(values))
    start = call("sub", x, round_within(low, span / 4)) if abs(low) > _FAR_FROM_ZERO * span else x
    yield _Shape(call("exp", call("mul", _A, start)), _RATES / span)
    rise = call("exp", call("mul", _A, call("sub", x, _B)))
    yield _Shape(call("div", 1, call("add", 1, rise)), _RATES / span, low + span * _MIDDLES)
    if low >= 0:
        yield _Shape(call("pow", x, _A), _EXPONENTS)
        yield _Shape(call("div", x, call("add", _A, x)), _HALVES * values.max())


def _starts(curve: _Shape, sample: LawSample) -> Iterator[tuple[float, Expression]]:
    """Its best member times a factor, without and with an offset; and what each leaves."""
    first, second = (grid.reshape(-1, 1) for grid in np.meshgrid(curve.first, curve.second))
    outputs = evaluate(curve.shape, {**sample.values, _A: first, _B: second})
    y = sample.target
    # Relative weights make this linear fit close to one on the log scale.
    weights = sample.weights * ((y.min() / y) ** 2 if sample.scale == "log" else 1)
    for offset in (False, True):
        with np.errstate(all="ignore"):
            intercepts, slopes = regress(outputs[:, None], y, weights, intercept=offset)
            misses = sample.misses(intercepts[:, None] + slopes * outputs)
            errors = np.fmin((misses**2).sum(axis=1), np.inf)
        best = int(errors.argmin())
        scaled = call("mul", slopes[best, 0], _filled(curve.shape, first[best, 0], second[best, 0]))
        yield errors[best], call("add", intercepts[best], scaled) if offset else scaled


def _filled(shape: Expression, first: float, second: float) -> Expression:
    numbers: dict[Expression, float] = {_A: float(first), _B: float(second)}
    return rewrite(shape, lambda node: Constant(numbers[node]) if node in numbers else node)


def _stepwise(
    features: dict[Expression, Floats], target: Floats, sample: LawSample
) -> tuple[float, dict[Expression, float]]:
    """A linear regression on the features that the BIC keeps: its intercept and slopes."""
    columns, weights = np.array(list(features.values())), sample.weights
    selection, names = ForwardSelection.among(columns, target, weights), list(features)
    chosen, deviance = selection.chosen, sample.deviance(1.0)
    while len(chosen) < len(sample) // 3 and selection.grow():
        before, deviance = deviance, sample.deviance(float(np.sum(selection.residuals() ** 2)))
        if before - deviance < sample.constant_price:
            break
        chosen = selection.chosen
    intercept, slopes = regress(columns[chosen], target, weights)
    return float(intercept), {names[i]: float(s) for i, s in zip(chosen, slopes, strict=True)}


def _products_and_line(sample: LawSample) -> Iterator[Expression]:
    plain: dict[Expression, Floats] = dict(sample.values.items())
    intercept, slopes = _stepwise(plain, sample.target, sample)
    line: Expression = Constant(intercept)
    for x, slope in slopes.items():
        line = call("add", line, call("mul", slope, x))
    # A noisy line is the business of another candidate, whose predictions are clipped.
    if sample.score(line, searched=False).error < _CLEAN_LINE:
        yield line

    logs = {x: np.log(np.abs(values)) for x, values in plain.items() if values.all()}
    if logs and sample.target.all():
        _, slopes = _stepwise(logs, np.log(np.abs(sample.target)), sample)
        # A column that is ever negative has only whole powers.
        powers = ((x, p if plain[x].min() > 0 else round(p)) for x, p in slopes.items())
        yield sample.scaled(product([call("pow", x, p) for x, p in powers]))


def best_curve(sample: LawSample) -> Law | None:
    """By BIC, or None where none comes near the rows."""
    starts = [
        start
        for x in _likeliest_column(sample)
        for curve in _shapes(x, sample.values[x])
        for error, start in _starts(curve, sample)
        if error < _HOPELESS
    ]
    starts += [
        s
        for s in _products_and_line(sample)
        if sample.score(s, searched=False).error ** 2 < 2 * _HOPELESS
    ]
    laws = [tuned(start, sample, searched=False) for start in starts]
    least = min((law.cost for law in laws), default=np.inf)
    near = [law for law in laws if law.cost < least + _NEAR]
    snapped = [polished(law, sample) if law.error < NOISY else law for law in near]
    return min(snapped, key=lambda law: law.cost, default=None)


def _likeliest_column(sample: LawSample) -> list[Feature]:
    """All four shapes are monotone, so the column that ranks the rows most like the target."""
    ranks = np.argsort(np.argsort(sample.target)) - (len(sample) - 1) / 2
    agreement = {
        x: abs(ranks[np.argsort(values, kind="stable")] @ np.arange(len(ranks)))
        for x, values in sample.values.items()
        if len(np.unique(values)) > 3
    }
    return sorted(agreement, key=agreement.__getitem__)[-1:]
