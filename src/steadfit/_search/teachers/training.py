"""One teacher on one fold. In any family, it is a least-squares model of standardised rows."""

from collections.abc import Callable

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._evolution.features import Data
from steadfit._fitting.glm import ridge_in
from steadfit._model.family import GAUSSIAN, Family
from steadfit._search.teachers.models import Predictor

# A teacher's predictions are held this many standard deviations beyond the targets that it saw.
_OVERSHOOT = 1.0
# A row's working weight is at least this share of the mean one, which bounds its working response.
_LEAST_INFORMATION = 0.1
_DECIMALS = 8


def penalised_line(family: Family, data: Data, queries: Floats) -> Floats:
    """A ridge regression's sums for `queries`, which begin with the data's own rows. It is fitted
    twice, the second time with less penalty on the columns that mattered (an adaptive ridge)."""
    columns, target, weights = data
    if family.in_logs:
        target, family = family.link(target), GAUSSIAN
    sizes = np.abs(ridge_in(family, columns, target, weights)[1])
    emphasis = np.sqrt(sizes / (sizes.mean() or 1.0))
    intercept, slopes = ridge_in(family, emphasis[:, None] * columns, target, weights)
    sums = intercept + (emphasis * slopes) @ queries
    return _held_near(sums, sums[: len(target)])


def predicted_sums(
    fit: Callable[..., Predictor],
    family: Family,
    data: Data,
    queries: Floats,
    line: Floats | None,
    rng: np.random.Generator,
) -> Floats:
    """A teacher's predictions for `queries`, on the link's scale. Given a `line`'s sums for them,
    it learns what that line leaves."""
    if line is None and not family.is_discrete:
        return _least_squares(fit, data._replace(target=family.link(data.target)), queries, rng)
    if line is None:
        typical = float(np.average(data.target, weights=data.weights))
        return family.link(family.softened(_least_squares(fit, data, queries, rng), typical))
    own = line[: len(data.target)]
    information = family.information(family.mean(own))
    floored = np.maximum(information, _LEAST_INFORMATION * information.mean())
    residuals = (family.working_response(data.target, own) - own) * information / floored
    weights = data.weights * floored
    left = Data(data.columns, residuals, weights / weights.mean())
    sums = line + _least_squares(fit, left, queries, rng)
    low, high = family.credible(data.weights)
    return sums if low is None else np.clip(sums, family.link(low), family.link(high))


def _least_squares(
    fit: Callable[..., Predictor], data: Data, queries: Floats, rng: np.random.Generator
) -> Floats:
    centre, unit = np.average(data.target, weights=data.weights), spread(data.target, data.weights)
    target = (data.target - centre) / (unit or 1.0)
    # The last bits depend on the table's units, and would break a tree's ties.
    rounded = Data(np.round(data.columns, _DECIMALS), np.round(target, _DECIMALS), data.weights)
    found = np.nan_to_num(fit(rounded, rng).predict(np.round(queries, _DECIMALS)))
    return centre + unit * _held_near(found, target)


def _held_near(values: Floats, seen: Floats) -> Floats:
    margin = _OVERSHOOT * spread(seen)
    return np.clip(values, seen.min() - margin, seen.max() + margin)
