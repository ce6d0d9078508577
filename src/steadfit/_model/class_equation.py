"""The model of three or more classes: each one's log odds against one of them, in shared terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import softmax

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells
from steadfit._columns.numerals import text_of
from steadfit._expression.tree import ONE, Constant, Expression, call
from steadfit._model.decisions import ClassLabel
from steadfit._model.equation import LARGEST, Equation, held, linear_sum

MOST_CLASSES = 12


@dataclass(frozen=True, kw_only=True)
class ClassEquation(Equation):
    """The equation of three or more classes, whose log odds share their terms.

    The inherited intercept is 0 and each term's coefficient 1: `coefficients` takes their place.
    """

    classes: tuple[ClassLabel, ...]
    reference: int  # the place of the class whose log odds are zero
    coefficients: tuple[tuple[float, ...], ...]  # for each class: its intercept, then each term's

    def __post_init__(self) -> None:
        count, lengths = len(self.classes), set(map(len, self.coefficients))
        if len(self.coefficients) != count or lengths != {len(self.terms) + 1}:
            raise ValueError("the coefficients do not match the classes and the terms")
        if not 0 <= self.reference < count or any(self.coefficients[self.reference]):
            raise ValueError("the reference is not a class whose coefficients are all zero")

    def predict(self, cells: Cells, rows: int) -> Floats:
        """Each class's chance for each row, in shape (rows, classes)."""
        intercepts, *slopes = np.transpose(self.coefficients)
        terms = self.transform(self.values(cells), rows)
        sums = terms @ slopes if slopes else np.zeros((rows, 1))
        with np.errstate(invalid="ignore"):
            return np.asarray(softmax(intercepts + sums, axis=1))

    def log_odds(self, parts: Sequence[Expression]) -> list[Expression]:
        """Each class's log odds as an expression, given `parts` that stand for the
        `limited_terms`."""
        return [
            linear_sum(intercept, [(b, part) for b, part in zip(slopes, parts, strict=True) if b])
            for intercept, *slopes in self.coefficients
        ]

    def chances(self, log_odds: Sequence[Expression]) -> list[Expression]:
        """Each class's chance, as 1 / Σ exp(another's log odds − its own) against underflow."""
        reach = math.log(LARGEST)

        def odds(other: Expression, own: Expression) -> Expression:
            lead = other if own == Constant(0.0) else call("sub", other, own)
            return call("exp", lead if self.is_bare else held(lead, -reach, reach))

        def chance(place: int, own: Expression) -> Expression:
            rivals = (odds(x, own) for other, x in enumerate(log_odds) if other != place)
            total: Expression = ONE
            return call("div", 1, reduce(lambda a, b: call("add", a, b), rivals, total))

        return [chance(*each) for each in enumerate(log_odds)]

    @property
    def shared_parts(self) -> list[Expression]:
        return self.log_odds(self.limited_terms)

    @property
    def outputs(self) -> dict[str, Expression]:
        names = (f"chance of {text_of(label)}" for label in self.classes)
        return dict(zip(names, self.chances(self.shared_parts), strict=True))
