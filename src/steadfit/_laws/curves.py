"""The standard curves: a product of powers, and four shapes of a single column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._formula.columns import spread
from steadfit._formula.digits import round_within
from steadfit._formula.expression import (
    Constant,
    Expression,
    Number,
    Reading,
    call,
    product,
    rewrite,
)
from steadfit._formula.operators import evaluate
from steadfit._laws.evidence import NOISY, Evidence, Law
from steadfit._laws.tuning import polished, tuned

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

_A, _B = Number("\0a"), Number("\0b")


class _Family(NamedTuple):
    """A shape, and values to try for the stand-ins of its inner constants."""

    shape: Expression
    first: Floats
    second: Floats = np.zeros(1)


def _families(x: Reading, values: Floats) -> Iterator[_Family]:
    low, span = float(values.min()), float(np.ptp(values))
    start = call("sub", x, round_within(low, span / 4)) if abs(low) > _FAR_FROM_ZERO * span else x
    yield _Family(call("exp", call("mul", _A, start)), _RATES / span)
    rise = call("exp", call("mul", _A, call("sub", x, _B)))
    yield _Family(call("div", 1, call("add", 1, rise)), _RATES / span, low + span * _MIDDLES)
    if low >= 0:
        yield _Family(call("pow", x, _A), _EXPONENTS)
        yield _Family(call("div", x, call("add", _A, x)), _HALVES * values.max())


def _starts(family: _Family, evidence: Evidence) -> Iterator[tuple[float, Expression]]:
    """Its best member times a factor, without and with an offset; and what each leaves."""
    first, second = (grid.reshape(-1, 1) for grid in np.meshgrid(family.first, family.second))
    outputs = evaluate(family.shape, {**evidence.values, _A: first, _B: second})
    y = evidence.target
    with np.errstate(all="ignore"):
        units = np.abs(outputs).max(axis=1)
        outputs = outputs / units[:, None]
        # Relative weights make this linear fit close to one on the log scale.
        weights = evidence.weights * ((y.min() / y) ** 2 if evidence.scale == "log" else 1)
        weights = weights / weights.sum()
        for offset in (False, True):
            means = outputs @ weights * offset
            centred, mean = outputs - means[:, None], offset * (y @ weights)
            slopes = centred @ (weights * (y - mean)) / (centred**2 @ weights)
            errors = np.fmin(
                (evidence.misses(mean + slopes[:, None] * centred) ** 2).sum(axis=1), np.inf
            )
            best = int(errors.argmin())
            curve = call(
                "mul",
                slopes[best] / units[best],
                _filled(family.shape, first[best, 0], second[best, 0]),
            )
            yield (
                errors[best],
                call("add", mean - slopes[best] * means[best], curve) if offset else curve,
            )


def _filled(shape: Expression, first: float, second: float) -> Expression:
    numbers: dict[Expression, Expression] = {
        _A: Constant(float(first)),
        _B: Constant(float(second)),
    }
    return rewrite(shape, lambda node: numbers.get(node, node))


def _stepwise(
    features: dict[Expression, Floats], target: Floats, evidence: Evidence
) -> tuple[float, dict[Expression, float]]:
    """A linear regression on the features that the BIC keeps: its intercept and slopes."""
    roots, names = np.sqrt(evidence.weights), list(features)
    means = np.array([np.average(values, weights=evidence.weights) for values in features.values()])
    units = np.array([spread(values) or 1.0 for values in features.values()])
    design = (np.array(list(features.values())).T - means) / units * roots[:, None]
    mean, unit = np.average(target, weights=evidence.weights), spread(target) or 1.0
    goal = (target - mean) / unit * roots
    left, rest = goal.copy(), design.copy()
    chosen: list[int] = []
    while len(chosen) < min(len(names), len(evidence) // 3):
        gains = (left @ rest) ** 2 / np.maximum((rest**2).sum(axis=0), 1e-9)
        best, now = int(gains.argmax()), float(left @ left) / len(left)
        after = max(now - gains[best] / len(left), 0.0)
        if evidence.deviance(now) - evidence.deviance(after) < evidence.constant_price:
            break
        chosen.append(best)
        direction = rest[:, best] / np.linalg.norm(rest[:, best])
        left = left - direction * (direction @ left)
        rest = rest - np.outer(direction, direction @ rest)
    slopes = np.linalg.lstsq(design[:, chosen], goal)[0] * unit / units[chosen]
    return float(mean - slopes @ means[chosen]), {
        names[i]: float(s) for i, s in zip(chosen, slopes, strict=True)
    }


def _products_and_line(evidence: Evidence) -> Iterator[Expression]:
    plain: dict[Expression, Floats] = dict(evidence.values.items())
    intercept, slopes = _stepwise(plain, evidence.target, evidence)
    line: Expression = Constant(intercept)
    for x, slope in slopes.items():
        line = call("add", line, call("mul", slope, x))
    # A noisy line is the business of another candidate, whose predictions are clipped.
    if evidence.judge(line, searched=False).error < _CLEAN_LINE:
        yield line

    logs = {x: np.log(np.abs(values)) for x, values in plain.items() if values.all()}
    if logs and evidence.target.all():
        _, slopes = _stepwise(logs, np.log(np.abs(evidence.target)), evidence)
        # A column that is ever negative has only whole powers.
        powers = ((x, p if plain[x].min() > 0 else round(p)) for x, p in slopes.items())
        yield evidence.scaled(product([call("pow", x, p) for x, p in powers]))


def best_curve(evidence: Evidence) -> Law | None:
    """By BIC, or None where none comes near the rows."""
    starts = [
        start
        for x in _likeliest_column(evidence)
        for family in _families(x, evidence.values[x])
        for error, start in _starts(family, evidence)
        if error < _HOPELESS
    ]
    starts += [
        s
        for s in _products_and_line(evidence)
        if evidence.judge(s, searched=False).error ** 2 < 2 * _HOPELESS
    ]
    laws = [tuned(start, evidence, searched=False) for start in starts]
    least = min((law.cost for law in laws), default=np.inf)
    near = [law for law in laws if law.cost < least + _NEAR]
    snapped = [polished(law, evidence) if law.error < NOISY else law for law in near]
    return min(snapped, key=lambda law: law.cost, default=None)


def _likeliest_column(evidence: Evidence) -> list[Reading]:
    """All four shapes are monotone, so the column that ranks the rows most like the target."""
    ranks = np.argsort(np.argsort(evidence.target)) - (len(evidence) - 1) / 2
    agreement = {
        x: abs(ranks[np.argsort(values, kind="stable")] @ np.arange(len(ranks)))
        for x, values in evidence.values.items()
        if len(np.unique(values)) > 3
    }
    return sorted(agreement, key=agreement.__getitem__)[-1:]
