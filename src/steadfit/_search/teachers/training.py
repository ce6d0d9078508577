"""One teacher on one fold. In any family, it is a least-squares model of standardised rows."""

from collections.abc import Callable

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._evolution.features import Data
from steadfit._model.family import Family
from steadfit._search.teachers.models import Predictor

# A teacher's predictions are held this many standard deviations beyond the targets that it saw.
_OVERSHOOT = 1.0
# A row's working weight is at least this share of the mean one, which bounds its working response.
_LEAST_INFORMATION = 0.1


def predicted_sums(
    fit: Callable[..., Predictor],
    family: Family,
    data: Data,
    queries: Floats,
    line: Floats | None,
    rng: np.random.Generator,
) -> Floats:
    """On the link's scale. `line` is a first fit to correct; its queries begin with the data."""
    if not family.is_discrete:
        return _least_squares(fit, data._replace(target=family.link(data.target)), queries, rng)
    if line is None:
        typical = float(np.average(data.target, weights=data.weights))
        return family.link(family.softened(_least_squares(fit, data, queries, rng), typical))
    means = family.mean(line[: len(data.target)])
    information = family.information(means)
    information = np.maximum(information, _LEAST_INFORMATION * information.mean())
    weights = data.weights * information
    left = Data(data.columns, (data.target - means) / information, weights / weights.mean())
    sums = line + _least_squares(fit, left, queries, rng)
    low, high = family.credible(data.weights)
    return family.link(np.clip(family.mean(sums), low or 0, high))


def _least_squares(
    fit: Callable[..., Predictor], data: Data, queries: Floats, rng: np.random.Generator
) -> Floats:
    centre, unit = np.average(data.target, weights=data.weights), spread(data.target, data.weights)
    target = (data.target - centre) / (unit or 1.0)
    found = np.nan_to_num(fit(data._replace(target=target), rng).predict(queries))
    return centre + unit * np.clip(found, target.min() - _OVERSHOOT, target.max() + _OVERSHOOT)
