"""How far a new row's target may lie from its prediction, judged by held-out errors."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._expression.digits import round_within
from steadfit._model.clipping import Bounds
from steadfit._model.estimates import Estimates
from steadfit._model.intervals import Intervals, RowFigure
from steadfit._model.noise import EVEN, Noise
from steadfit._model.rows import Rows

# Of more errors than twice this, the largest so many are kept, and so many evenly spaced others.
_KEPT = 200
# With fewer independent rows or groups, the ranks of their errors are too coarse, and Student's t
# serves instead.
_LEAST_FOR_RANKS = 30
# The errors may follow these powers of the prediction, if that gains this much log-likelihood
# for each row of a group.
_POWERS, _LEAST_GAIN = np.linspace(-1, 1.5, 11), 2.0
# So that the few lowest predictions do not set the power, it starts from this quantile of them.
_FLOOR_SHARE = 0.05
# Counts and shares whose held-out dispersion is under this get the intervals of chance alone.
OVERDISPERSED = 1.5
_KNOWN_FREEDOM = 10**6


@np.errstate(all="ignore")  # a poor formula of the ladder may predict absurd values
def new_row_intervals(
    rows: Rows,
    predicted: Floats,
    possible: Bounds = (None, None),
    estimates: Estimates | None = None,
    *,
    is_even: bool = False,
) -> Intervals:
    """Prediction intervals for new rows, from the held-out `predicted` values of `rows`.

    They come from the ranks of the errors (cross-conformal), or from Student's t for few rows.

    They are for a row of average weight, with its own known deviation, trials or exposure.
    Unless the noise `is_even` by the user's word, they follow it where it varies.
    """
    intervals, weights = _on_its_scale(rows, predicted, possible), rows.own_weights
    groups = len(rows) if rows.groups is None else len(np.unique(rows.groups))
    noise = EVEN if estimates is None else estimates.noise
    is_chance = bool(intervals.slack) and _dispersion(rows, predicted) < OVERDISPERSED
    if noise.levels and estimates is not None:
        intervals = replace(intervals, noise=noise, relative=estimates.in_logs)
    elif not (
        is_even or is_chance or intervals.sigma or intervals.trials or rows.times is not None
    ):
        sizes = np.abs(_errors(intervals, rows, predicted))
        # Noise that the fit found uneven needs no further proof, unless the errors are those of
        # new groups, which mostly show how the groups differ.
        is_proven = noise.power and rows.groups is None
        least_gain = 0.0 if is_proven else _LEAST_GAIN * len(rows) / groups
        options = _powers(predicted, are_ratios=intervals.relative)
        intervals = replace(
            intervals, noise=_likeliest(options, sizes, predicted, weights, least_gain)
        )
    factors = intervals.noise.factors(predicted, rows.cells.get(intervals.noise.by))
    errors = _errors(intervals, rows, predicted) / factors
    intervals = _with_ranks(intervals, np.abs(errors), weights)

    if is_chance:
        variance = max(_dispersion(rows, predicted), _with_curve_error(rows, estimates))
        return replace(intervals, student=_of_events(intervals, variance, None))
    if rows.times is not None:
        return intervals
    is_few = groups < _LEAST_FOR_RANKS
    if rows.groups is not None:
        student = _from_groups(errors, weights, rows.groups)
        return replace(intervals, student=student) if is_few else intervals
    if estimates is None or not (
        rows.censored is not None or (is_few and estimates.kind in ("form", "curve"))
    ):
        return intervals
    if noise.power and not estimates.is_weighted:
        # An unweighted curve's own error may outweigh the noise where that is small.
        deviation, _ = _from_groups(errors, weights, np.arange(len(rows)))
        return replace(intervals, student=(deviation, estimates.freedom or _KNOWN_FREEDOM))
    return _from_the_fit(intervals, rows, estimates)


def _on_its_scale(rows: Rows, predicted: Floats, possible: Bounds) -> Intervals:
    """Empty intervals on the scale that suits the target: differences, ratios or events."""
    low, high = (round_within(x, abs(x) / 10) for x in np.quantile(predicted, [0.1, 0.9]).tolist())
    found = Intervals(
        False, (1,), (0.0,), possible, spans_limits=True, spans_blanks=True, spans_levels=True
    )
    found = replace(
        found, examples=(low, high), has_floor=bool(np.sum(rows.target == possible[0]) > 1)
    )
    if rows.family.is_discrete:
        events = rows.target * (1 if rows.trials is None else rows.trials)
        found = replace(found, slack=0.5 * np.allclose(events, events.round(), rtol=0, atol=0.05))
        if rows.family.possible[1] is None:
            return replace(found, counts=True, examples=(1.0, 10.0))
        return replace(found, trials=_figure(rows, "trials"), examples=(0.1, 0.5))
    if rows.sigma is not None:
        return replace(found, sigma=_figure(rows, "sigma"))
    if not (rows.target.min() > 0 and predicted.min() > 0):
        return found
    # Ratios or differences, by their Laplace likelihoods.
    shares = rows.own_weights / rows.own_weights.sum()
    ratios = shares @ np.abs(np.log(rows.target / predicted)) * np.exp(shares @ np.log(rows.target))
    return replace(found, relative=bool(ratios < shares @ np.abs(rows.target - predicted)))


def _figure(rows: Rows, name: str) -> RowFigure:
    values = getattr(rows, name)
    return RowFigure(rows.columns_of.get(name), 1.0 if values is None else float(np.median(values)))


def _errors(intervals: Intervals, rows: Rows, predicted: Floats) -> Floats:
    """The signed width at which each row's interval would just take in its target."""
    trials = 1.0 if rows.trials is None else rows.trials
    expected, slack = predicted * trials, intervals.slack
    nearest = np.clip(expected, rows.target * trials - slack, rows.target * trials + slack)
    if intervals.counts:
        return np.sqrt(np.maximum(nearest, 0)) - np.sqrt(np.maximum(expected, 0))
    if intervals.trials is not None:
        return (nearest - expected) / np.sqrt(trials * rows.family.information(predicted))
    if intervals.relative:
        return np.log(rows.target / predicted)
    return (rows.target - predicted) / (1.0 if rows.sigma is None else rows.sigma)


def _powers(predicted: Floats, *, are_ratios: bool) -> Iterator[Noise]:
    """The ways in which errors may follow a power of the prediction.

    It is measured from zero, or from just below the predictions where those are of both signs.
    Differences that shrink as it grows are measured from just beyond the far end, since a power
    below zero would narrow the intervals without limit.
    """
    low, high = float(predicted.min()), float(predicted.max())
    margin = (high - low) / 10
    near = low - margin if low < 0 < high else 0.0
    far = high + margin if high > 0 else low - margin
    floors = {x: float(np.quantile(np.abs(predicted - x), _FLOOR_SHARE)) for x in (near, far)}
    for power in _POWERS.tolist():
        is_turned = power < 0 and not are_ratios
        origin = far if is_turned else near
        if floors[origin] > 0:
            yield Noise("power", 1.0, -power if is_turned else power, floors[origin], origin)


def _likeliest(
    options: Iterable[Noise], errors: Floats, predicted: Floats, weights: Floats, least_gain: float
) -> Noise:
    """The noise that the errors follow best, by Laplace's likelihood; even if none gains."""
    if not errors.any():
        return EVEN

    def loss(noise: Noise) -> float:
        factors = noise.factors(predicted)
        return weights @ np.log(factors) + weights.sum() * math.log(weights @ (errors / factors))

    best = min(options, key=lambda noise: np.fmin(loss(noise), np.inf), default=EVEN)
    return best if loss(best) < loss(EVEN) - least_gain else EVEN


def _with_ranks(intervals: Intervals, errors: Floats, weights: Floats) -> Intervals:
    """The intervals with a sample of the sorted absolute errors, and the rank of each."""
    count, order = len(errors), np.argsort(errors)
    spaced = np.ceil(np.arange(1, _KEPT + 1) * count / _KEPT).astype(int)
    ranks = np.union1d(spaced, np.arange(max(count - _KEPT, 0), count) + 1)
    # A row takes up as many ranks as its weight.
    places = order[np.searchsorted(np.cumsum(weights[order])[:-1], ranks - 1e-6)]
    return replace(intervals, ranks=tuple(ranks.tolist()), errors=tuple(errors[places].tolist()))


def _from_groups(errors: Floats, weights: Floats, groups: Integers) -> tuple[float, int]:
    """The errors' root mean square, and its degrees of freedom by Satterthwaite's rule."""
    if not (unit := float(np.abs(errors).max())):
        return 0.0, 1
    scaled, sizes = errors / unit, np.bincount(groups)
    variance, pairs = np.average(scaled**2, weights=weights), sizes @ (sizes - 1)
    totals = np.bincount(groups, scaled)
    alike = np.clip((totals @ totals - scaled @ scaled) / (pairs or 1) / np.mean(scaled**2), 0, 1)
    freedom = len(errors) ** 2 / (len(errors) + pairs * alike**2)
    return unit * math.sqrt(variance), max(round(freedom), 1)


def _dispersion(rows: Rows, predicted: Floats) -> float:
    """Pearson's dispersion of counts or shares about their held-out predictions."""
    squares = rows.family.pearson_residuals(rows.target, predicted) ** 2
    return float(np.mean(rows.weights * squares))


def _with_curve_error(rows: Rows, estimates: Estimates | None) -> float:
    """What the curve's own error multiplies a new row's variance by, on average over the rows."""
    parameters = () if estimates is None else estimates.parameters
    return 1 + sum(each.error is not None for each in parameters) / len(rows)


def _of_events(intervals: Intervals, variance: float, freedom: int | None) -> tuple[float, int]:
    """The deviation and the freedom for Student's t. A count's root has half the deviation."""
    return math.sqrt(variance) / (2 if intervals.counts else 1), freedom or _KNOWN_FREEDOM


def _from_the_fit(intervals: Intervals, rows: Rows, estimates: Estimates) -> Intervals:
    """The intervals by Student's t, with the fit's own deviation and its model of the noise."""
    deviation, freedom = estimates.deviation, estimates.freedom
    inflation = _with_curve_error(rows, estimates)
    if rows.sigma is not None and deviation > 1:  # the rows contradict their stated deviations
        freedom = max(round(len(rows) * (2 - inflation)), 1)
    elif freedom is None and (rows.sigma is not None or intervals.slack):
        deviation = 1.0
    spread, freedom = _of_events(intervals, inflation, freedom)
    return replace(
        intervals,
        relative=estimates.in_logs and rows.sigma is None,
        noise=estimates.noise,
        student=(deviation * spread, freedom),
    )
