"""A formula as a function of its columns, with a confidence band by the delta method."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, FeatureValues, NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import (
    SteadfitError,
    SteadfitWarning,
    UnavailableError,
    listed,
    refusal,
    unknown,
)
from steadfit._expression.derivatives import Gradient, differentiate
from steadfit._expression.tree import Call, Expression, Numeric, Symbol, features_in
from steadfit._inference.constants import Constants, Places, lengths
from steadfit._model.class_equation import ClassEquation
from steadfit._model.constants_table import errors_spanned
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import FAMILIES
from steadfit._model.intervals import check_level
from steadfit._notes import Mention

LACKS_ESTIMATES = (
    "This model was saved without the errors of its constants. Fit it again to get them."
)


@dataclass(frozen=True)
class Curve:
    equation: Equation
    estimates: Estimates | None

    def __post_init__(self) -> None:
        if isinstance(self.equation, ClassEquation):
            raise UnavailableError(
                "A model of three or more classes is not one curve, and its constants have no "
                "errors. For those, and for bands and answers, fit one class against the rest."
            )

    @cached_property
    def constants(self) -> Constants:
        if self.estimates is None:
            raise SteadfitError(LACKS_ESTIMATES)
        return Constants(self.estimates)

    @cached_property
    def unclipped(self) -> "Curve":
        """The curve without limits on its predictions, which would flatten it and hide its band."""
        return Curve(self.equation.clipped(None, None), self.estimates)

    def band(self, cells: Cells, rows: int, level: float) -> tuple[Floats, Floats]:
        """The low and high ends of the curve's confidence band at each row, at that `level`."""
        check_level(level)
        found, equation = self.constants.estimates, self.equation
        family, spanned = FAMILIES[equation.family], errors_spanned(found, level)
        unit: Any = 1.0
        if equation.exposure is not None:
            unit = equation.values(cells)[Numeric(equation.exposure)]
        is_linked = family.is_discrete and equation.scale == family.scale
        if is_linked and (total := _under_link(found.expression)) is not None:
            ends = (None if x is None else family.link(x) for x in (equation.low, equation.high))
            sums = replace(equation, scale="linear", exposure=None).clipped(*ends)
            centre, reach = sums.predict(cells, rows), spanned * self._errors(total, cells, rows)
            return unit * family.mean(centre - reach), unit * family.mean(centre + reach)
        centre = equation.predict(cells, rows)
        with np.errstate(all="ignore"):
            reach = spanned * self._errors(found.expression, cells, rows)
            if found.in_logs:
                return centre * np.exp(-reach / centre), centre * np.exp(reach / centre)
            low, high = centre - reach, centre + reach
        if family.is_discrete:
            return np.clip(low, *family.possible), np.clip(high, *family.possible)
        return low, high

    def between_groups(self, cells: Cells, rows: int) -> Floats:
        """The deviation that random constants give to a new group's curve."""
        if not (estimates := self.constants.estimates).random:
            return np.zeros(rows)
        _, gradient, places = self._linearised(estimates.expression, cells, rows)
        values, parts = self.constants.at(places), np.zeros((rows, len(estimates.random)))
        for place, each in enumerate(estimates.random):
            symbol = Symbol(each.name)
            unit = values[symbol] if each.scale == "log" else 1.0
            parts[:, place] = gradient[symbol] * unit * each.deviation
        return lengths(parts)

    def _linearised(
        self, expression: Expression, cells: Cells, rows: int
    ) -> tuple[Any, Gradient, Places]:
        by = self.constants.estimates.by
        codes, levels = pd.factorize(cells[by] if by and by in cells else np.zeros(rows))
        # A blank has the code −1, and so takes the last level, which is none.
        places = {s: x[codes] for s, x in self.constants.places([*levels, None]).items()}
        read = FeatureValues(self.equation.columns_by_name, cells)
        features: dict[Any, Floats] = {each: read[each] for each in features_in(expression)}
        return *differentiate(expression, features | self.constants.at(places)), places

    def _errors(self, expression: Expression, cells: Cells, rows: int) -> Floats:
        """The standard error of the expression at each row, by the delta method.

        It is NaN where the expression is undefined, or the row's level has no reliable constants.
        """
        constants = self.constants
        value, gradient, places = self._linearised(expression, cells, rows)
        is_known = np.full(rows, np.isfinite(value))
        is_lost = constants.is_unknown & constants.is_of_a_level & constants.root.any(axis=1)
        for own in places.values():
            is_known &= (own >= 0) & ~is_lost[own]
        return np.where(is_known, lengths(constants.root_of(gradient, places, rows)), np.nan)

    def free_column(self, name: str, at: Mapping[str, Any]) -> NumericColumn:
        """The numeric column `name`, along which a question is asked. Any other is refused."""
        equation = self.equation
        column = equation.columns_by_name.get(name)
        if isinstance(column, CategoryColumn):
            raise SteadfitError(f"{name!r} holds levels, and this takes a column of numbers.")
        if column is None or Numeric(name) not in equation.features:
            used = listed(repr(x.column) for x in equation.features if isinstance(x, Numeric))
            raise SteadfitError(
                f"The formula does not depend on {name!r}. "
                f"It uses {used or 'no column of numbers'}."
            )
        if name in at:
            raise SteadfitError(
                f"{name!r} is solved for or summed over, so it cannot be held at a value too."
            )
        return column

    def held(self, at: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """One row with the values at which `at` holds columns. An exposure is 1 unless given."""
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

    def held_or_typical(self, at: Mapping[str, Any], free: str) -> dict[str, np.ndarray]:
        """A one-row table of all columns but `free`: at their values in `at`, or else at their
        median or commonest level."""
        held = self.held(at)
        others = (each for each in self.equation.columns if each.name not in {free, *held})
        return held | {each.name: _typical(each) for each in others}


def _typical(column: Column) -> np.ndarray:
    if isinstance(column, NumericColumn):
        return np.array([column.fill])
    if column.commonest is None:
        levels = listed(map(text_of, column.labels))
        raise refusal(
            *(f"Say which level of {column.name!r} is meant, with ", Mention("at")),
            f": this model does not record the commonest of {levels}.",
            kind="missing option",
            column=column.name,
        )
    return np.array([column.commonest], object)


def _under_link(prediction: Expression) -> Expression | None:
    """The part of a prediction inside its inverse link, such as a chance's log odds; or None."""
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
    """Points from `low` to `high`: evenly spaced ones, and others that crowd towards `low`."""
    shares = np.union1d(np.linspace(0, 1, count), np.geomspace(1e-12, 1, count // 2))
    return np.unique(np.clip(low * (1 - shares) + high * shares, low, high))
