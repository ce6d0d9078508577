"""A formula as a function of its columns, with a confidence band by the delta method."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, FeatureValues
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, SteadfitWarning, listed, unknown
from steadfit._expression.derivatives import differentiate
from steadfit._expression.tree import Call, Expression, Numeric, Symbol
from steadfit._model.constants_table import errors_spanned
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import FAMILIES

LACKS_ESTIMATES = (
    "This model was saved without the errors of its constants. Fit it again to get them."
)


@dataclass(frozen=True)
class Curve:
    equation: Equation
    estimates: Estimates | None

    def band(self, cells: Cells, rows: int, level: float) -> tuple[Floats, Floats]:
        """Around the printed formula, and within what its family allows."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise SteadfitError(f"level must lie between 0 and 1, like 0.9, not {level!r}.")
        if (found := self.estimates) is None:
            raise SteadfitError(LACKS_ESTIMATES)
        equation, family = self.equation, FAMILIES[self.equation.family]
        unit: Any = 1.0
        if equation.exposure is not None:
            unit = equation.values(cells)[Numeric(equation.exposure)]
        is_linked = family.is_discrete and equation.scale == family.scale
        if is_linked and (total := _under_link(found.expression)) is not None:
            ends = (None if x is None else family.link(x) for x in (equation.low, equation.high))
            sums = replace(equation, scale="linear", exposure=None).clipped(*ends)
            centre, reach = sums.predict(cells, rows), self._reach(found, total, cells, rows, level)
            return unit * family.mean(centre - reach), unit * family.mean(centre + reach)
        centre = equation.predict(cells, rows)
        reach = self._reach(found, found.expression, cells, rows, level)
        if found.in_logs:
            with np.errstate(all="ignore"):
                return centre * np.exp(-reach / centre), centre * np.exp(reach / centre)
        low, high = centre - reach, centre + reach
        if family.is_discrete:
            return np.clip(low, *family.possible), np.clip(high, *family.possible)
        return low, high

    def _reach(
        self, found: Estimates, expression: Expression, cells: Cells, rows: int, level: float
    ) -> Floats:
        """Half the band's width. It is NaN where the expression is undefined, and for a level
        that has no constants, or too few rows to pin them down."""
        values: dict[Any, Floats] = FeatureValues({c.name: c for c in self.equation.columns}, cells)
        owners = [
            np.ones(rows, bool) if p.level is None else cells[str(found.by)] == p.level
            for p in found.parameters
        ]
        for each, own in zip(found.parameters, owners, strict=True):
            values.setdefault(Symbol(each.name), np.full(rows, np.nan))[own] = each.estimate
        value, gradient = differentiate(expression, values)
        is_known = np.full(rows, np.isfinite(value))
        roots = np.array(found.covariance_root, ndmin=2)
        spread = np.zeros((rows, roots.shape[1]))
        with np.errstate(all="ignore"):
            for each, own, root in zip(found.parameters, owners, roots, strict=False):
                symbol = Symbol(each.name)
                spread[own] += np.outer(np.broadcast_to(gradient[symbol], rows)[own], root)
                is_known &= ~np.isnan(values[symbol])
                if each.level is not None and each.error is None and root.any():
                    is_known &= ~own
            errors = np.hypot.reduce(spread, axis=1, initial=0.0)
            return np.where(is_known, errors_spanned(found, level) * errors, np.nan)

    def held(self, at: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """One cell for each of the formula's columns that `at` names, and for its exposure."""
        cells = {}
        for column in (each for each in self.equation.columns if each.name in at):
            given = at[column.name]
            try:
                cell = column.read(pd.Series([given], name=column.name, dtype=object))
            except SteadfitError:
                raise SteadfitError(f"{column.name!r} cannot be held at {given!r}.") from None
            if isinstance(column, CategoryColumn) and cell[0] not in (None, *column.labels):
                raise unknown("level", given, map(text_of, column.labels), column.name)
            cells[column.name] = cell
        if reasons := list(self.equation.unfamiliar_rows(cells)):
            warnings.warn(f"Trust this less: {listed(reasons)}.", SteadfitWarning, stacklevel=4)
        exposure = self.equation.exposure
        if exposure is not None and not cells.setdefault(exposure, np.ones(1))[0] > 0:
            raise SteadfitError(f"The exposure {exposure!r} must be held above zero.")
        return cells


def _under_link(prediction: Expression) -> Expression | None:
    """The sum that gives a chance or a count. Far out, it keeps the digits that a chance loses."""
    match prediction:
        case Call("mul", (Numeric(), rate)):
            return _under_link(rate)
        case Call("div", (_, Call("add", (_, Call("exp", (Call("neg", (total,)),)))))):
            return total
        case Call("exp", (total,)):
            return total
    return None


def repeated(cells: Cells, rows: int) -> dict[str, np.ndarray]:
    return {name: np.repeat(cell, rows) for name, cell in cells.items()}


def places_between(low: float, high: float, count: int) -> Floats:
    """Evenly spaced, and also by ratio from the low end, as doses and times often are."""
    shares = np.union1d(np.linspace(0, 1, count), np.geomspace(1e-12, 1, count // 2))
    return np.unique(np.clip(low * (1 - shares) + high * shares, low, high))
