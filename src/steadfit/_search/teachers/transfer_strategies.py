"""Strategies for using a source. Each is a teacher, weighed on the user's own rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._evolution.features import Data
from steadfit._fitting.least_squares import regress
from steadfit._search.criterion import misfit_of, penalised
from steadfit._search.teachers.models import Predictor, Teacher, boost, gaussian_process, weigh

# In a pooled table, a source row counts this much, and at most so many take part.
_SOURCE_WEIGHT, _POOLED_ROWS = 0.3, 400
# Keeps the rescaling steady where the source's predictions hardly vary.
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


class _Conversion(NamedTuple):
    """From a source's target to the user's."""

    offset: float
    slope: float
    effects: Floats  # of the columns

    def __call__(self, theirs: Floats, columns: Floats) -> Floats:
        return self.offset + self.slope * theirs + self.effects @ columns[: len(self.effects)]


def clear_effects(theirs: Floats, data: Data) -> Floats:
    """Each column's slope beside a source's predictions, or 0 where it is not clear: by forward
    selection. That finds the columns which the source lacks, or in which it is less steep."""
    columns, target, weights = data
    chosen, effects, least = list[int](), np.zeros(len(columns)), np.inf
    trials = theirs[None, None]  # (trials, columns, rows)
    while True:
        offsets, slopes = regress(trials, target, weights, ridge=_RIDGE)
        errors = (offsets[:, None] + (slopes[:, None] @ trials)[:, 0] - target) ** 2 @ weights
        best, size, count = int(errors.argmin()), trials.shape[1] - 1, len(target)
        criterion = penalised(misfit_of(errors[best], count), size, count, size)
        if criterion >= least:
            return effects
        chosen, least = [*chosen, best][:size], criterion
        effects[chosen] = slopes[best, 1:]
        trials = np.hstack([np.tile(trials[best], (len(columns), 1, 1)), columns[:, None]])


def _conversions(sources: list[SourceRows], data: Data) -> list[_Conversion]:
    """Few rows give a poor slope, so each is drawn to that of equal units, as far as they allow."""
    found, own = [], data._replace(columns=data.columns[: -len(sources)])
    for theirs, (_, expected) in zip(data.columns[-len(sources) :], sources, strict=True):
        effects = clear_effects(theirs, own)
        target = own.target - effects @ own.columns
        offset, (slope,) = regress(theirs[None], target, own.weights, ridge=_RIDGE)
        residuals = target - offset - slope * theirs
        variance = np.mean(own.weights * residuals**2) / (len(target) * (theirs.var() + _RIDGE))
        doubt = max((_SLOPE_DOUBT * expected) ** 2, (slope - expected) ** 2 - 2 * variance)
        slope += (expected - slope) * variance / (variance + doubt)
        offset = np.average(target - slope * theirs, weights=own.weights)
        found.append(_Conversion(float(offset), slope, effects))
    return found


def converted(sources: list[SourceRows], data: Data, _: np.random.Generator) -> Predictor:
    """The sources' own models, converted to the user's target, and weighted by their errors."""
    conversions = _conversions(sources, data)

    def each(columns: Floats) -> Floats:
        pairs = zip(conversions, columns[-len(sources) :], strict=True)
        return np.array([convert(theirs, columns) for convert, theirs in pairs])

    shares = weigh(each(data.columns) - data.target, data.weights)
    return _Composed(lambda columns: shares @ each(columns))


def corrected(sources: list[SourceRows], data: Data, rng: np.random.Generator) -> Predictor:
    """The sources' converted models, plus a Gaussian process on what they leave."""
    base = converted(sources, data, rng)
    left = data.target - base.predict(data.columns)
    unit = float(left.std()) or 1.0
    rest = gaussian_process(data._replace(target=left / unit), rng)
    return _Composed(lambda columns: base.predict(columns) + unit * rest.predict(columns))


def pooled(sources: list[SourceRows], data: Data, rng: np.random.Generator) -> Predictor:
    """Boosted trees on both tables, with a column that tells them apart."""
    parts = (
        rows._replace(target=convert(rows.target, rows.columns))
        for convert, (rows, _) in zip(_conversions(sources, data), sources, strict=True)
    )
    borrowed = Data(*map(np.hstack, zip(*parts, strict=True))).sample(_POOLED_ROWS, rng)

    def marked(columns: Floats, mark: float) -> Floats:
        return np.vstack([columns, np.full(columns.shape[1], mark)])

    columns = np.hstack([marked(data.columns[: -len(sources)], 0), marked(borrowed.columns, 1)])
    weights = np.concatenate([data.weights, _SOURCE_WEIGHT * borrowed.weights])
    model = boost(Data(columns, np.concatenate([data.target, borrowed.target]), weights), rng)
    return _Composed(lambda new: model.predict(marked(new[: -len(sources)], 0)))


QUICK_STRATEGIES = [
    Teacher(each.__name__, each, uses_sources=True) for each in (converted, corrected)
]
SLOW_STRATEGIES = [Teacher("pooled", pooled, uses_sources=True)]
