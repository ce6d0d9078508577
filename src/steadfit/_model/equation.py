"""The model that every method returns: an intercept plus coefficients times expressions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells, Column, NumericColumn, read
from steadfit._expression.operators import Values, evaluate, in_core_operators
from steadfit._expression.tree import (
    ONE,
    Call,
    Constant,
    Expression,
    Feature,
    Numeric,
    Standardised,
    Symbol,
    alternatives,
    call,
    factors,
    features_in,
    size,
    spelled_out,
    symbols_in,
    walk,
)
from steadfit._model.family import FAMILIES, FamilyName, Scale

# Those that a measured target may be fitted on.
SCALES: tuple[Scale, ...] = ("linear", "log")

# A prediction on the log scale stays between this and its inverse, or it could overflow.
LARGEST = 1e300
# Rows at a time, so that the parts of a formula stay in the cache.
_BATCH = 16_384


def inverse_link(total: Expression, scale: Scale) -> Expression:
    if scale == "logit":
        return call("div", 1, call("add", 1, call("exp", call("neg", total))))
    return call("exp", total) if scale == "log" else total


def linear_sum(intercept: float, parts: Iterable[tuple[float, Expression]]) -> Expression:
    """The intercept plus each coefficient times its part."""
    total: Expression = Constant(intercept)
    for coefficient, part in parts:
        operator = "add" if coefficient >= 0 else "sub"
        total = call(operator, total, call("mul", abs(coefficient), part))
    return total


@dataclass(frozen=True)
class Term:
    coefficient: float
    expression: Expression

    @property
    def is_condition(self) -> bool:
        return all(map(alternatives, factors(self.expression)))


@dataclass(frozen=True)
class Limit:
    """Wherever `subject` occurs, it is held within these bounds, and `gap` away from zero."""

    subject: Expression
    low: float | None = None
    high: float | None = None
    gap: float = 0.0
    # Whether its only purpose is to keep absurdly large inputs from overflowing a float.
    against_overflow: bool = False
    # If given, it holds only where the subject is an argument of this operation.
    within: Expression | None = None
    # Whether the subject is rounded, as the exponent of a negative base must be.
    whole: bool = False
    # Whether the subject is a power that is kept under `high` by shrinking its exponent.
    by_exponent: bool = False

    def holds(self, node: Expression, parent: Expression | None) -> bool:
        return self.subject == node and self.within in (None, parent)

    def apply(self, value: Expression) -> Expression:
        if self.by_exponent and isinstance(value, Call) and self.high:
            base, exponent = value.arguments[0], value.arguments[-1]
            size = call("div", call("log", call("max", base, 1 / LARGEST)), math.log(self.high))
            # Also from below, since LibreOffice takes an underflow for an error.
            excess = call("max", call("abs", call("mul", exponent, size)), 1)
            return call("pow", base, call("div", exponent, excess))
        if self.whole:
            return call("floor", call("add", value, 0.5))
        if self.gap:
            value = call("mul", call("sign", value), call("max", call("abs", value), self.gap))
        return held(value, self.low, self.high)


def held(value: Expression, low: float | None, high: float | None) -> Expression:
    if low is not None:
        value = call("max", value, low)
    return value if high is None else call("min", value, high)


@dataclass(frozen=True)
class Horizon:
    """The column that ordered the rows, and how far past its end the score reaches."""

    column: NumericColumn
    reach: float

    def unfamiliar_rows(self, cells: np.ndarray) -> dict[str, Flags]:
        time, end = self.column, self.column.high + self.reach
        if time.is_date:  # months and years differ in length, so part of a day is no further
            end = max(time.high, time.rounded_date(end), time.rounded_date(end + self.reach / 100))
        ahead = f"further ahead than the score reaches: after {time.shown(end)}"
        return {
            f"{time.name} is {ahead}": cells > end,
            f"{time.name} is before training began, at {time.shown(time.low)}": cells < time.low,
            f"{time.name} is blank": np.isnan(cells),
        }


@dataclass(frozen=True)
class Equation:
    """A fitted formula: an intercept plus terms, with limits on its inputs and its result.

    The sum is the prediction itself, its logarithm or its log odds, according to `scale`.
    """

    target: str
    intercept: float
    terms: tuple[Term, ...]
    columns: tuple[Column, ...]  # those that the terms use
    scale: Scale = "linear"
    limits: tuple[Limit, ...] = ()
    low: float | None = None  # of the predictions
    high: float | None = None
    is_bare: bool = False  # see `bare`
    form: str = ""  # that it was fitted as, if any
    family: FamilyName = "gaussian"
    exposure: str | None = None  # a column that multiplies the rate, once that is clipped
    horizon: Horizon | None = None  # where the rows were in time
    # Where units were given: the target, columns and constants that have one, each with it.
    units: tuple[tuple[str, str], ...] = ()
    is_dimensionless: bool | None = None  # whether all its constants are then pure numbers

    @property
    def node_count(self) -> int:
        return sum(size(term.expression) for term in self.terms)

    @property
    def features(self) -> list[Feature]:
        found = [each for term in self.terms for each in features_in(term.expression)]
        return list(dict.fromkeys(found + ([Numeric(self.exposure)] if self.exposure else [])))

    @property
    def nodes(self) -> list[Expression]:
        """Every part of every term."""
        return [node for term in self.terms for node in walk(term.expression)]

    @property
    def columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def columns_with_time(self) -> list[Column]:
        """The formula's columns, and any column of time, which says how far ahead a row is."""
        time = [] if self.horizon is None else [self.horizon.column]
        return list({each.name: each for each in (*self.columns, *time)}.values())

    @property
    def named_constants(self) -> dict[str, Symbol]:
        """A form's constants, by name. A searched formula has only plain numbers."""
        return {each.name: each for term in self.terms for each in symbols_in(term.expression)}

    @property
    def is_straight(self) -> bool:
        def is_plain(term: Expression) -> bool:
            match term:
                case Call("add" | "sub", (Numeric(), Constant() | Numeric())):
                    return True
                case Call("mul", (Symbol(), x) | (x, Symbol())):
                    return is_plain(x)
            return isinstance(term, Feature | Symbol) or (
                isinstance(term, Call) and bool(alternatives(term))
            )

        is_natural = self.scale == FAMILIES[self.family].scale
        return is_natural and all(is_plain(term.expression) for term in self.terms)

    @property
    def fills(self) -> dict[str, float]:
        """What a blank counts as, for each column of numbers."""
        filled = () if self.is_bare else self.columns
        return {c.name: c.fill for c in filled if isinstance(c, NumericColumn)}

    def bare(self) -> "Equation":
        """The equation alone, for export: it has no limits, and no value at a blank number."""
        return replace(self, limits=(), low=None, high=None, is_bare=True)

    def limited(self, expression: Expression) -> Expression:
        """A part of this equation with the limits written in, in core operators."""

        def visit(node: Expression, parent: Expression | None = None) -> Expression:
            value = node
            if isinstance(node, Call):
                value = Call(node.operator, tuple(visit(each, node) for each in node.arguments))
            elif isinstance(node, Standardised):
                value = visit(spelled_out(node))
            for limit in self.limits:
                if limit.holds(node, parent):
                    value = limit.apply(value)
            return value

        return in_core_operators(visit(expression) if self.limits else expression)

    @cached_property
    def limited_terms(self) -> tuple[Expression, ...]:
        """Each term without its coefficient, ready to evaluate."""
        return tuple(self.limited(term.expression) for term in self.terms)

    def total(self, parts: tuple[Expression, ...]) -> Expression:
        """The prediction, given expressions that stand for the `limited_terms`."""
        coefficients = (term.coefficient for term in self.terms)
        return self.from_sum(linear_sum(self.intercept, zip(coefficients, parts, strict=True)))

    def from_sum(self, total: Expression) -> Expression:
        if self.scale != "linear" and not self.is_bare:
            total = held(total, -math.log(LARGEST), math.log(LARGEST))
        mean = held(inverse_link(total, self.scale), self.low, self.high)
        return mean if self.exposure is None else call("mul", Numeric(self.exposure), mean)

    @cached_property
    def prediction(self) -> Expression:
        """The whole model as one tree."""
        return self.total(self.limited_terms)

    @cached_property
    def checked_prediction(self) -> Expression:
        """The prediction, but NaN at a negative exposure. `predict` and all exports use it."""
        if self.exposure is None:
            return self.prediction
        return call("ifelse", call("lt", Numeric(self.exposure), 0), math.nan, self.prediction)

    @property
    def outputs(self) -> dict[str, Expression]:
        """The expressions that an export computes, by name: the prediction, or each chance."""
        return {"prediction": self.checked_prediction}

    @property
    def shared_parts(self) -> list[Expression]:
        """What several outputs have in common, and an export should work out once."""
        return []

    def clipped(self, low: float | None, high: float | None) -> "Equation":
        return replace(self, low=low, high=high)

    def values(self, cells: Cells) -> Values:
        by_name = self.columns_by_name
        return {feature: read(feature, by_name, cells) for feature in self.features}

    def predict(self, cells: Cells, rows: int) -> Floats:
        predictions = np.empty(rows)
        for start in range(0, rows, _BATCH):
            batch = slice(start, start + _BATCH)
            values = self.values({c.name: cells[c.name][batch] for c in self.columns})
            predictions[batch] = evaluate(self.checked_prediction, values)
        return predictions

    @property
    def has_limits(self) -> bool:
        """Whether it has a clip, or a limit that is more than a guard against overflow."""
        is_clipped = (self.low, self.high) != (None, None)
        return is_clipped or not all(limit.against_overflow for limit in self.limits)

    def without_limits(self) -> "Equation":
        return replace(self, limits=(), low=None, high=None)

    def unlimited(self, cells: Cells, rows: int) -> Floats:
        """The predictions with no clip and no input held, wherever those are finite."""
        free = self.without_limits().predict(cells, rows)
        is_finite = np.isfinite(free)
        return free if is_finite.all() else np.where(is_finite, free, self.predict(cells, rows))

    def transform(self, values: Values, rows: int) -> Floats:
        parts = self.limited_terms or (ONE,)
        return np.column_stack([np.full(rows, evaluate(part, values), float) for part in parts])

    def unfamiliar_rows(self, cells: Cells) -> dict[str, Flags]:
        """The rows that are unlike any in training, or on which a limit acts, by reason."""
        known: dict[str, Column | Horizon] = {**self.columns_by_name}
        if self.horizon is not None:
            known[self.horizon.column.name] = self.horizon
        found = (each.unfamiliar_rows(cells[name]) for name, each in known.items() if name in cells)
        reasons = {reason: rows for each in found for reason, rows in each.items()}
        if self.exposure is not None and self.exposure in cells:
            reasons[f"{self.exposure} is negative, so there is no count"] = cells[self.exposure] < 0
        reasons["a limit holds the prediction back"] = self._limited_rows(cells)
        return {reason: rows for reason, rows in reasons.items() if rows.any()}

    def _limited_rows(self, cells: Cells) -> Flags:
        """Flags for the rows whose prediction a limit moves; empty unless every column is given."""
        if not (self.has_limits and self.columns and all(c.name in cells for c in self.columns)):
            return np.zeros(0, bool)
        rows = len(cells[self.columns[0].name])
        limited, free = self.predict(cells, rows), self.unlimited(cells, rows)
        is_moved = ~np.isclose(limited, free, atol=0, equal_nan=True)
        return is_moved if is_moved.ndim == 1 else np.any(is_moved, axis=1)
