"""Cross-conformal prediction intervals, from the errors on held-out rows."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import numpy as np
from scipy.special import stdtrit

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError
from steadfit._expression.digits import roughly
from steadfit._model.clipping import Bounds

USUAL_LEVEL = 0.9

# Of more errors than twice this, the largest so many are kept, and so many evenly spaced others.
_KEPT = 200


@dataclass(frozen=True)
class Intervals:
    relative: bool  # whether errors are logarithms of ratios, rather than differences
    ranks: tuple[int, ...]  # rising; the last is the number of rows
    errors: tuple[float, ...]  # the absolute error at each of those ranks
    possible: Bounds = (None, None)  # the values that the target can take
    # Where a curve has too few rows for ranks to serve: a deviation, and its degrees of freedom.
    student: tuple[float, int] | None = None
    counts: bool = False  # whether errors are differences of square roots, and the ends whole

    def __post_init__(self) -> None:
        rising = all(a < b for a, b in pairwise((0, *self.ranks, 2**53)))
        if not (rising and 0 < len(self.ranks) == len(self.errors)):
            raise ValueError("the intervals' ranks do not rise, or do not match their errors")

    @classmethod
    def of(
        cls,
        target: Floats,
        predictions: Floats,
        weights: Floats | None = None,
        possible: Bounds = (None, None),
        *,
        counts: bool = False,
    ) -> "Intervals":
        """Relative where errors grow with the prediction, judged by Laplace likelihood."""
        errors, relative = np.abs(target - predictions), False
        weights = np.ones(len(target)) if weights is None else weights / weights.mean()
        if counts:  # the root evens out a variance that grows with the mean
            errors = np.abs(np.sqrt(target) - np.sqrt(predictions))
        elif target.min() > 0 and predictions.min() > 0:
            ratios = np.abs(np.log(target / predictions))
            if (weights @ ratios) * np.exp(np.mean(weights * np.log(target))) < weights @ errors:
                errors, relative = ratios, True
        count = len(errors)
        spaced = np.ceil(np.arange(1, _KEPT + 1) * count / _KEPT).astype(int)
        ranks = np.union1d(spaced, np.arange(max(count - _KEPT, 0), count) + 1)
        order = np.argsort(errors)
        # A row takes up as many ranks as its weight.
        places = order[np.searchsorted(np.cumsum(weights[order])[:-1], ranks - 1e-6)]
        return cls(
            relative, tuple(ranks.tolist()), tuple(errors[places].tolist()), possible, counts=counts
        )

    @property
    def usual_level(self) -> float:
        """Or as near as so few rows allow."""
        count = self.ranks[-1] if self.student is None else 100
        return min(USUAL_LEVEL, math.floor(100 * count / (count + 1)) / 100)

    def width(self, level: float) -> float:
        if not isinstance(level, Real) or not 0 < level < 1:
            raise SteadfitError(f"level must lie between 0 and 1, like 0.9, not {level!r}.")
        if self.student is not None:
            deviation, freedom = self.student
            return deviation * float(stdtrit(freedom, (1 + level) / 2))
        count = self.ranks[-1]
        rank = math.ceil(level * (count + 1) - 1e-9)
        if rank > count:
            raise SteadfitError(
                f"{count} rows support a level of at most {count}/{count + 1} = "
                f"{count / (count + 1):.3f}, not {level}: a wider interval would rest on no data."
            )
        return self.errors[bisect_left(self.ranks, rank)]

    def __str__(self) -> str:
        width = self.width(self.usual_level)
        reach = roughly(width)
        if self.counts:
            low, high = self.around(np.array([1.0, 10.0]), self.usual_level)
            ranges = [f"{a:.0f} to {b:.0f}" for a, b in zip(low, high, strict=True)]
            return (
                f"{self.usual_level:.0%} of new counts to lie within {ranges[0]} where 1 is "
                f"predicted, and {ranges[1]} where 10 is"
            )
        if self.relative:
            factor = math.exp(min(width, 700))
            reach = f"a factor of {roughly(factor, 2)}"
            if factor < 1.3:  # where "20% more or less" is still about symmetric
                reach = f"{roughly(100 * (factor - 1), 2)}%"
        return f"{self.usual_level:.0%} of new values to lie within {reach} of the prediction"

    def around(self, predictions: Floats, level: float) -> tuple[Floats, Floats]:
        width = self.width(level)
        if self.counts:
            roots = np.sqrt(np.maximum(predictions, 0))
            low, high = np.ceil(np.maximum(roots - width, 0) ** 2), np.floor((roots + width) ** 2)
            return np.minimum(low, np.floor(predictions)), np.maximum(high, np.ceil(predictions))
        ends = predictions - width, predictions + width
        if self.relative:
            ends = predictions * np.exp(-width), predictions * np.exp(width)
        low, high = np.minimum(*ends), np.maximum(*ends)
        # An interval that lies wholly beyond the range shows that it does not hold out there.
        least, most = self.possible
        if least is not None:
            low = np.where(high > least, np.maximum(low, least), low)
        return low, high if most is None else np.where(low < most, np.minimum(high, most), high)
