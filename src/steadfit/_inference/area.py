"""The area under a fitted curve, by Gauss-Legendre rules on many short panels."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import leggauss

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells, FeatureValues, NumericColumn
from steadfit._errors import SteadfitError, SteadfitWarning
from steadfit._expression.derivatives import Gradient, differentiate
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Call, Expression, Label, Symbol, features_in, walk
from steadfit._inference.curve import Curve, places_between, repeated
from steadfit._inference.quantities import (
    UNDEFINED,
    Estimated,
    estimate_quantity,
    quantity_table,
    with_profiles,
)

_PANELS, _NODES = 120, 5
# Towards an infinite end, panels grow by ratio up to this many training ranges.
_FURTHEST = 1e12
# An area exists only if a finer rule, and the outermost panels, change that of |curve| by less.
_SETTLED = 1e-2
_LEVELS_AT_ONCE = 64


@dataclass(frozen=True)
class _Rule:
    """An expression at the nodes of a rule, for some levels."""

    expression: Expression
    features: Mapping[Any, Floats]  # each of shape (levels, nodes)
    weights: Floats

    def _with(self, values: dict[Symbol, Floats]) -> dict[Any, Floats]:
        return {**self.features, **{symbol: x[..., None] for symbol, x in values.items()}}

    def area(self, values: dict[Symbol, Floats]) -> tuple[Any, Gradient]:
        """The weighted sum of the expression over the nodes, and its gradient in the constants."""
        heights, gradient = differentiate(self.expression, self._with(values))
        slopes = {s: (slope * self.weights).sum(axis=-1) for s, slope in gradient.items()}
        return (heights * self.weights).sum(axis=-1), slopes

    def heights(self, values: dict[Symbol, Floats], part: Expression | None = None) -> Floats:
        """The values of the expression, or of a `part` of it, in shape (levels, nodes)."""
        found = evaluate(part or self.expression, self._with(values))
        return np.broadcast_to(found, next(iter(self.features.values())).shape)

    def crosses_a_pole(self, values: dict[Symbol, Floats]) -> Flags:
        """Whether a divisor passes through zero where what it divides does not."""

        def changes_sign(part: Expression) -> Flags:
            match part:
                case Call("pow" | "abs", (base, *_)):
                    return changes_sign(base)
            signs = np.sign(self.heights(values, part))
            return signs[:, 1:] * signs[:, :-1] < 0

        found = np.zeros(len(self.heights(values)), bool)
        for node in walk(self.expression):
            if isinstance(node, Call) and node.operator == "div":
                above, below = map(changes_sign, node.arguments)
                found |= (below & ~above).any(axis=1)
        return found


def area(curve: Curve, name: str, start: Any, end: Any, at: Mapping[str, Any]) -> pd.DataFrame:
    """The area under the curve along the column `name`, with its error and interval.

    Each level of `by` has a row, unless `at` names one. It is negative if `end` < `start`.
    """
    constants, column = curve.constants, curve.free_column(name, at)
    held, by = curve.held_or_typical(at, name), constants.estimates.by
    levels = held[by].tolist() if by in at and by in held else constants.levels
    ends = _end(column, start), _end(column, end)
    if min(ends) < column.low or max(ends) > column.high:
        known = f"{column.shown(column.low)} to {column.shown(column.high)}"
        message = f"Part of this area is an extrapolation: in training, {name} ran from {known}."
        warnings.warn(message, SteadfitWarning, stacklevel=3)
    # A profile moves every constant for every quantity, so it is far cheaper level by level.
    step = _LEVELS_AT_ONCE if constants.estimates.profiler is None else 1
    parts = (levels[first : first + step] for first in range(0, len(levels), step))
    return quantity_table([_area(curve, column, ends, held, each) for each in parts])


def _end(column: NumericColumn, given: Any) -> float:
    if str(given).lower() in ("inf", "-inf"):
        return float(given)
    try:
        found = float(column.read(pd.Series([given], name=column.name, dtype=object))[0])
    except SteadfitError:
        found = math.nan
    if math.isnan(found):
        raise SteadfitError(f"An area cannot end at {given!r}, which is no value of {column.name}.")
    return found


def _borders(column: NumericColumn, low: float, high: float) -> Floats:
    """The borders of the integration panels, which are closest within the training range."""
    known = places_between(column.low, column.high, _PANELS)
    beyond = (column.high - column.low) * np.geomspace(1 / _PANELS, _FURTHEST, _PANELS // 2)
    places = np.concatenate([[low, high], known, column.low - beyond, column.high + beyond])
    places = places[np.isfinite(places) & (low <= places) & (places <= high)]
    if math.isfinite(high - low):
        places = np.append(places, places_between(low, high, _PANELS // 2))
    return np.unique(places)


def _nodes(borders: Floats, count: int) -> tuple[Floats, Floats]:
    """The places and the weights of a rule with `count` nodes in each panel."""
    (places, weights), halves = leggauss(count), np.diff(borders)[:, None] / 2
    return (borders[:-1, None] + halves * (1 + places)).ravel(), (halves * weights).ravel()


def _area(
    curve: Curve,
    column: NumericColumn,
    ends: tuple[float, float],
    held: Cells,
    levels: Sequence[Label | None],
) -> Estimated:
    constants, equation = curve.constants, curve.equation
    estimates, borders = constants.estimates, _borders(column, min(ends), max(ends))

    def cells(places: Floats) -> Cells:
        found = repeated(held, len(levels) * len(places))
        if estimates.by is not None and levels[0] is not None:
            found[estimates.by] = np.array(levels, object).repeat(len(places))
        return found | {column.name: np.tile(places, len(levels))}

    def rule(count: int) -> _Rule:
        places, weights = _nodes(borders, count)
        read = FeatureValues(equation.columns_by_name, cells(places))
        features = {x: read[x].reshape(len(levels), -1) for x in features_in(estimates.expression)}
        return _Rule(estimates.expression, features, weights if ends[0] <= ends[1] else -weights)

    plain, values = rule(_NODES), constants.at(constants.places(levels))
    heights = plain.heights(values)
    is_printed_alike = estimates.kind != "refit" and (equation.low, equation.high) == (None, None)
    if not is_printed_alike:  # the printed formula is the model, and the other gives only the error
        places = _nodes(borders, _NODES)[0]
        printed = equation.predict(cells(places), len(levels) * len(places))
        heights = printed.reshape(len(levels), -1)
    reasons = _reasons_for_none(plain, rule(2 * _NODES), heights, values, ends)
    found = estimate_quantity("area", partial(_where, reasons == "", plain), constants, levels)
    found = replace(found, notes=np.where(found.notes == UNDEFINED, reasons, found.notes))
    (found,) = with_profiles([found], constants) or [found]
    if is_printed_alike:
        return found
    shifts = heights @ plain.weights - found.values
    return replace(found, values=found.values + shifts, ends=found.ends + shifts[:, None])


def _reasons_for_none(
    rule: _Rule,
    finer: _Rule,
    heights: Floats,
    values: dict[Symbol, Floats],
    ends: tuple[float, float],
) -> np.ndarray:
    """For each level, the reason why its area does not exist, or "" if it does."""
    with np.errstate(all="ignore"):
        sizes = np.abs(heights * rule.weights)
        first, last = sizes[:, :_NODES], sizes[:, -_NODES:]
        tails = (min(ends) == -math.inf) * first + (max(ends) == math.inf) * last
        plain, fine = (np.abs(x.heights(values) * x.weights).sum(axis=1) for x in (rule, finer))
        faults = {
            "the curve is undefined in this range": np.isnan(plain),
            "the curve has a pole in this range": rule.crosses_a_pole(values),
            "the area has no end": tails.sum(axis=1) > _SETTLED * sizes.sum(axis=1),
            "the curve has a pole or no bound in this range": ~np.isclose(plain, fine, _SETTLED, 0)
            | np.isinf(plain),
        }
    return np.select(list(faults.values()), list(faults), "")


def _where(is_finite: Flags, rule: _Rule, values: dict[Symbol, Floats]) -> tuple[Any, Gradient]:
    value, gradient = rule.area(values)
    return np.where(is_finite, value, np.nan), gradient
