"""How far a searched formula may follow its inputs beyond their training ranges."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from steadfit._columns.columns import NumericColumn, spread
from steadfit._expression.digits import round_within
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Numeric
from steadfit._model.clipping import bounds
from steadfit._model.equation import Equation, Limit
from steadfit._model.rows import Sample
from steadfit._model.spans import Spans
from steadfit._search.constraints import input_limits
from steadfit._search.evidence import BEYOND_DOUBT, NEGLIGIBLE
from steadfit._search.settings import Settings

# A limit is rounded outwards, by up to twice this share of its range.
_PRECISION = 0.01
# A formula that leaves less than this share of the variance is clean enough to be believed.
_CLEAN = 0.05


def bounded(
    equation: Equation, sample: Sample, settings: Settings, unexplained: float = 1.0
) -> Equation:
    """The equation with the limits that `settings.clip` asks for. It may replace earlier ones.

    By default no prediction inside the columns' ranges is moved. A line is kept to what it gives
    over those ranges, unless the share of the variance that it leaves `unexplained` is small. Any
    other formula has its inputs held to them. With a `clip`, or in time, they get more room.

    But ranges say nothing of rows in which columns that always moved together part. A formula that
    would run away there, and is not clean, is also held near the targets.
    """
    is_line = equation.is_straight and equation.scale == "linear"
    if settings.clip is not None or settings.time is not None:
        time = settings.time and Numeric(settings.time.name)
        wide = () if equation.is_straight else input_limits(sample)
        limits = tuple(limit for limit in wide if limit.subject != time)
        clip = bounds(settings.clip, sample.target, extrapolates=True)
        if settings.clip is None:  # a season may have had no event yet, which is no certainty
            clip = sample.family.credible(sample.weights)
        return replace(equation, limits=limits).clipped(*clip)
    equation = replace(equation, limits=()).clipped(None, None)
    if not equation.terms:
        return equation
    ranges = {Numeric(c.name): c for c in equation.columns if isinstance(c, NumericColumn)}
    if not is_line:
        used = equation.features  # of some columns, it may ask only whether they are blank
        held = (Limit(x, *_rounded_outwards(c.low, c.high)) for x, c in ranges.items() if x in used)
        equation = replace(equation, limits=tuple(held))
    elif unexplained >= _CLEAN:
        spans = Spans([], lambda x: (ranges[x].low, ranges[x].high))
        parts = [
            sorted(t.coefficient * x for x in spans.span(t.expression)) for t in equation.terms
        ]
        ends = np.append(equation.intercept + np.sum(parts, axis=0), sample.target).tolist()
        equation = equation.clipped(*_rounded_outwards(min(ends), max(ends)))
    if not _runs_away(equation, sample, unexplained):
        return equation
    near = held_near(equation, sample)
    return near.clipped(None, near.high) if equation.scale == "log" else near


def _runs_away(equation: Equation, sample: Sample, unexplained: float) -> bool:
    """Whether a formula's sum varies far more on rows whose columns are shuffled apart, and the
    training rows are too noisy to vouch for it there."""
    has_levels = not set(equation.features) <= set(sample.values)  # a form's constants by level
    if len(equation.columns) < 2 or has_levels:
        return False
    own = {feature: sample.values[feature] for feature in equation.features}
    count, rng = len(next(iter(own.values()))), np.random.default_rng(0)
    orders = {column.name: rng.permutation(count) for column in equation.columns}
    both = {x: np.append(values, values[orders[x.column]]) for x, values in own.items()}
    parts = np.empty((len(equation.terms), 2 * count))
    for part, term in zip(parts, equation.terms, strict=True):
        part[:] = term.coefficient * evaluate(term.expression, both)
    together, apart = parts[:, :count], parts[:, count:]
    if not np.isfinite(parts).all():  # a law's own guards are added later
        return False
    if spread(apart.sum(axis=0)) <= spread(together.sum(axis=0)) * (1 + BEYOND_DOUBT / count**0.5):
        return False
    centre = together.mean(axis=1, keepdims=True)
    leverage = np.sum(((apart - centre).T @ np.linalg.pinv(together - centre).T) ** 2) / count
    return bool(unexplained * max(leverage, 1) >= _CLEAN)


def rebounded(equation: Equation, sample: Sample, settings: Settings) -> Equation:
    """The equation with its clip worked out again, after its constants or ranges have changed."""
    if equation.high is None or settings.clip is not None or settings.time is not None:
        return equation
    line = bounded(equation, sample, settings)
    return equation.clipped(line.low, line.high)


def held_near(equation: Equation, sample: Sample) -> Equation:
    """The equation, clipped to the targets' range plus half of that range on each side."""
    least, most = float(sample.target.min()), float(sample.target.max())
    low, high = _rounded_outwards(least - (most - least) / 2, most + (most - least) / 2)
    if equation.low is not None and equation.high is not None:
        low, high = max(low, equation.low), min(high, equation.high)
    return equation.clipped(*(end if _is_possible(end, sample) else None for end in (low, high)))


def _is_possible(mean: float, sample: Sample) -> bool:
    least, most = sample.family.possible
    return (least is None or mean > least) and (most is None or mean < most)


@lru_cache(maxsize=1024)  # every size of formula asks for the same columns' ranges
def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Short numbers at or just outside a range. An end that is not zero keeps its sign."""
    margin = _PRECISION * (high - low)
    below, above = (min(margin, abs(end) / 4) for end in (low, high))
    slack = 1 + NEGLIGIBLE  # so that an end which is already short can stay
    least, most = (
        round_within(low - below, slack * below),
        round_within(high + above, slack * above),
    )
    return min(least, low), max(most, high)
