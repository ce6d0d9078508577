"""Strategies for using a source. Each is a teacher, weighed on the user's own rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._evolution.features import Data
from steadfit._fitting.least_squares import regress
from steadfit._search.teachers.models import Predictor, Teacher, boost, gaussian_process, weigh

# In a pooled table, a source row counts this much, and at most so many take part.
_SOURCE_WEIGHT, _POOLED_ROWS = 0.3, 400
# Keeps the rescaling steady where two sources say the same.
_RIDGE = 1e-3
# A related table in the same units has about the same slopes, give or take this share.
_SLOPE_DOUBT = 0.15


class SourceRows(NamedTuple):
    """The data and the queries of a strategy end in one column for each source: the prediction of
    that source's own model."""

    data: Data  # with its own standardised target
    slope: float  # from that to the user's standardised target, if both are in the same units


class _Composed(NamedTuple):
    predict: Callable[[Floats], Floats]


def _rescaling(predictions: Floats, data: Data, expected: float) -> tuple[float, float]:
    """An intercept and a slope. Few rows give a poor slope, so it is drawn to the `expected` one
    as far as they allow."""
    intercept, (slope,) = regress(predictions[None], *data[1:], ridge=_RIDGE)
    misses = data.target - intercept - slope * predictions
    variance = np.mean(data.weights * misses**2) / (len(misses) * (predictions.var() + _RIDGE))
    doubt = max((_SLOPE_DOUBT * expected) ** 2, (slope - expected) ** 2 - 2 * variance)
    slope += (expected - slope) * variance / (variance + doubt)
    return float(np.average(data.target - slope * predictions, weights=data.weights)), slope


def _in_own_units(sources: list[SourceRows], data: Data, rng: np.random.Generator) -> Data:
    parts = []
    for predictions, (rows, expected) in zip(data.columns[-len(sources) :], sources, strict=True):
        intercept, slope = _rescaling(predictions, data, expected)
        parts.append(rows._replace(target=intercept + slope * rows.target))
    return Data(*(np.hstack(field) for field in zip(*parts, strict=True))).sample(_POOLED_ROWS, rng)


def rescaled(sources: list[SourceRows], data: Data, _: np.random.Generator) -> Predictor:
    """The sources' own models, on the target's scale and offset."""
    count = len(sources)
    theirs = data.columns[-count:]
    offsets, slopes = np.transpose(
        [_rescaling(p, data, s.slope) for p, s in zip(theirs, sources, strict=True)]
    )
    shares = weigh(offsets[:, None] + slopes[:, None] * theirs - data.target, data.weights)
    return _Composed(lambda columns: shares @ offsets + (shares * slopes) @ columns[-count:])


def corrected(sources: list[SourceRows], data: Data, rng: np.random.Generator) -> Predictor:
    """That, plus a smooth model of what it leaves."""
    base = rescaled(sources, data, rng)
    left = data.target - base.predict(data.columns)
    unit = float(left.std()) or 1.0
    rest = gaussian_process(data._replace(target=left / unit), rng)
    return _Composed(lambda columns: base.predict(columns) + unit * rest.predict(columns))


def pooled(
    learn: Callable[[Data, np.random.Generator], Predictor],
    sources: list[SourceRows],
    data: Data,
    rng: np.random.Generator,
) -> Predictor:
    """One model of both tables, with a column that tells them apart."""
    borrowed = _in_own_units(sources, data, rng)

    def marked(columns: Floats, mark: float) -> Floats:
        return np.vstack([columns, np.full(columns.shape[1], mark)])

    columns = np.hstack([marked(data.columns[: -len(sources)], 0), marked(borrowed.columns, 1)])
    weights = np.concatenate([data.weights, _SOURCE_WEIGHT * borrowed.weights])
    model = learn(Data(columns, np.concatenate([data.target, borrowed.target]), weights), rng)
    return _Composed(lambda new: model.predict(marked(new[: -len(sources)], 0)))


QUICK_STRATEGIES = [
    Teacher("rescaled", rescaled, uses_sources=True),
    Teacher("corrected", corrected, uses_sources=True),
]
SLOW_STRATEGIES = [
    Teacher("pooled kernel", partial(pooled, gaussian_process), uses_sources=True),
    Teacher("pooled boosting", partial(pooled, boost), uses_sources=True),
]
