"""Between a table's own units and the standardised ones in which the searches work."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._evolution.decoding import decode
from steadfit._evolution.features import Data, Model
from steadfit._expression.definitions import Definition
from steadfit._expression.digits import round_within
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Standardised
from steadfit._model.equation import Equation, Term
from steadfit._model.rounding import finished, simplified
from steadfit._model.rows import Sample

# Means and deviations are rounded before the search, by up to this share of the deviation, so
# that the printed ones are the ones that it used.
_PRECISION = 0.005


@dataclass(frozen=True)
class Standardiser:
    leaves: tuple[Standardised, ...]
    centre: float  # of the target
    spread: float

    @classmethod
    def of(cls, sample: Sample, target_rows: int | None = None) -> "Standardiser":
        """With `target_rows`, the target's mean and spread come from that many first rows."""
        leaves = []
        for feature, values in sample.values.items():
            deviation = spread(values, sample.weights)
            moments = (
                round_within(x, _PRECISION * deviation) for x in (sample.mean(values), deviation)
            )
            leaves.append(Standardised(feature, *moments))
        target, weights = sample.target[:target_rows], sample.weights[:target_rows]
        centre = target[0] + np.average(target - target[0], weights=weights)  # exact if constant
        return cls(tuple(leaves), float(centre), spread(target, weights))

    def columns(self, values: Values) -> Floats:
        return np.array([evaluate(leaf, values) for leaf in self.leaves])

    def target(self, target: Floats) -> Floats:
        return (target - self.centre) / (self.spread or 1.0)

    def data(self, sample: Sample) -> Data:
        return Data(self.columns(sample.values), self.target(sample.target), sample.weights)

    def equation(self, model: Model, sample: Sample, definitions: Sequence[Definition]) -> Equation:
        """The model in the table's names and units: simplified, rounded and limited."""
        pairs = zip(model.coefficients, decode(model.trees, self.leaves, definitions), strict=True)
        terms = [Term(self.spread * float(coefficient), tree) for coefficient, tree in pairs]
        return finished(
            simplified(self.centre + self.spread * model.intercept, terms, sample), sample
        )
