"""Intervals for a new row's target, as a function of its prediction."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import stdtrit

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells
from steadfit._errors import SteadfitError
from steadfit._expression.digits import roughly
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Constant, Expression, Numeric, call, substituted
from steadfit._model.clipping import Bounds
from steadfit._model.noise import EVEN, Noise

USUAL_LEVEL = 0.9
# The leaves of an interval's ends.
PREDICTION = Numeric("prediction")
_FACTOR, _TRIALS = Numeric("factor"), Numeric("trials")


@dataclass(frozen=True)
class RowFigure:
    """A known deviation, or a number of trials, that each training row came with."""

    column: str | None  # that held it, if it had a name
    median: float  # which stands in for a new row that has none


@dataclass(frozen=True)
class Intervals:
    """Prediction intervals for new rows. Each reaches `width` times the row's noise to each side:
    in the target's units, in logs if `relative`, in roots for `counts`, or in binomial
    deviations."""

    relative: bool
    ranks: tuple[int, ...]  # rising; the last is the number of held-out rows
    errors: tuple[float, ...]  # the absolute held-out error at each of those ranks
    possible: Bounds = (None, None)  # the values that the target can take
    # Where there are too few rows or groups for ranks to serve: a deviation, and its freedom.
    student: tuple[float, int] | None = None
    counts: bool = False
    noise: Noise = EVEN
    sigma: RowFigure | None = None
    trials: RowFigure | None = None
    slack: float = 0.0  # an end takes in a whole number of events that it misses by this much
    spans_limits: bool = False  # whether it also takes in what the formula gives without limits
    spans_blanks: bool = False  # and what it gives over the range of a number that is blank
    spans_levels: bool = False  # and at every level, for a row whose level training did not have
    has_floor: bool = False  # whether targets pile up at the least possible value
    examples: tuple[float, float] = (1.0, 10.0)  # a low and a high prediction, for the sentence

    def __post_init__(self) -> None:
        rising = all(a < b for a, b in pairwise((0, *self.ranks, 2**53)))
        if not (rising and 0 < len(self.ranks) == len(self.errors)):
            raise ValueError("the intervals' ranks do not rise, or do not match their errors")

    @property
    def usual_level(self) -> float:
        """The level to show unless another is asked for: 90%, or less for very few rows."""
        count = self.ranks[-1] if self.student is None else 100
        return min(USUAL_LEVEL, math.floor(100 * count / (count + 1)) / 100)

    def width(self, level: float) -> float:
        check_level(level)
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

    def around(
        self,
        predictions: Floats,
        level: float,
        cells: Cells | None = None,
        sigma: Floats | None = None,
        trials: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """The low and high end of the interval around each prediction.

        `cells` give each row's level, where the noise depends on that. A blank `sigma` or `trials`
        counts as the training rows' median.
        """
        factors = self.noise.factors(predictions, (cells or {}).get(self.noise.by))
        values: Values = {
            PREDICTION: predictions,
            _FACTOR: factors * _per_row("sigma", self.sigma, sigma),
            _TRIALS: _per_row("trials", self.trials, trials),
        }
        low, high = (evaluate(end, values) + 0.0 for end in self._ends(level))
        return low, high

    def ends(self, level: float) -> list[Expression]:
        """The low and the high end for the exports, as formulas in `PREDICTION` and in levels."""
        sigma, trials = (1.0 if x is None else x.median for x in (self.sigma, self.trials))
        factor = call("mul", sigma, self.noise.expression(PREDICTION))
        is_plain = self.noise == EVEN and self.sigma is None
        leaves = {_FACTOR: Constant(1.0) if is_plain else factor, _TRIALS: Constant(trials)}
        return [substituted(end, leaves) for end in self._ends(level)]

    def _ends(self, level: float) -> tuple[Expression, Expression]:
        width, centre = call("mul", self.width(level), _FACTOR), PREDICTION
        low: Expression
        high: Expression
        if self.counts:
            root = call("sqrt", call("max", centre, 0))
            if self.student is not None:  # squaring would skew these more than chance does
                reach = call("mul", 2, call("mul", width, root))
                low, high = call("max", call("sub", centre, reach), 0), call("add", centre, reach)
                return self._whole(low, centre, high)
            low, high = call("max", call("sub", root, width), 0), call("add", root, width)
            return self._whole(call("pow", low, 2), centre, call("pow", high, 2))
        if self.trials is not None:
            events = call("mul", centre, _TRIALS)
            variance = call("max", call("mul", events, call("sub", 1, centre)), 0)
            width = call("mul", width, call("sqrt", variance))
            low, high = call("sub", events, width), call("add", events, width)
            low, high = self._whole(low, events, high) if self.slack else (low, high)
            low, high = call("max", low, 0), call("min", high, _TRIALS)
            return call("div", low, _TRIALS), call("div", high, _TRIALS)
        if self.relative:
            ends = [call("mul", centre, call("exp", x)) for x in (call("neg", width), width)]
            return self._possible(call("min", *ends), call("max", *ends))
        floor = self.possible[0] if self.has_floor else None
        middle = centre if floor is None else call("max", centre, floor)
        return self._possible(call("sub", middle, width), call("add", middle, width))

    def _whole(
        self, low: Expression, centre: Expression, high: Expression
    ) -> tuple[Expression, Expression]:
        """A count's interval with its ends rounded inwards, but never past those of `centre`."""

        def ceiling(value: Expression) -> Expression:
            return call("neg", call("floor", call("neg", value)))

        low, high = call("sub", low, self.slack), call("add", high, self.slack)
        return (
            call("min", ceiling(low), call("floor", centre)),
            call("max", call("floor", high), ceiling(centre)),
        )

    def _possible(self, low: Expression, high: Expression) -> tuple[Expression, Expression]:
        """The ends cut to the target's possible range, unless the whole interval lies beyond it."""
        least, most = self.possible
        if least is not None:
            low = call("ifelse", call("gt", high, least), call("max", low, least), low)
        if most is not None:
            high = call("ifelse", call("lt", low, most), call("min", high, most), high)
        return low, high

    def __str__(self) -> str:
        level = self.usual_level
        if self.counts or self.trials is not None or self.noise.power:
            ends = zip(*self.around(np.array(self.examples), level), strict=True)
            first, second = (f"{roughly(low)} to {roughly(high)}" for low, high in ends)
            at, also_at = map(roughly, self.examples)
            reach = f"{first} where {at} is predicted, and {second} where {also_at} is predicted"
        else:
            reach = f"{self._reach(level)} of the prediction"
        kind = "counts" if self.counts else "values" if self.trials is None else "shares"
        text = f"{level:.0%} of new {kind} to lie within {reach}"
        if self.noise.levels:
            return f"{text}, according to {self.noise.by}"
        if self.sigma is not None:
            return f"{text}, at the median known deviation, {roughly(self.sigma.median)}"
        if self.trials is not None and self.trials.median != 1:
            return f"{text}, at the median number of trials, {self.trials.median:g}"
        return text

    def _reach(self, level: float) -> str:
        factors = [own for _, own in self.noise.levels] or [self.noise.scale]
        unit = self.width(level) * (1.0 if self.sigma is None else self.sigma.median)
        widths = unit * min(factors), unit * max(factors)
        return " to ".join(dict.fromkeys(map(_as_ratio if self.relative else roughly, widths)))


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise SteadfitError(f"level must lie between 0 and 1, like 0.9, not {level!r}.")


def _as_ratio(width: float) -> str:
    factor = math.exp(min(width, 700))
    if factor < 1.3:  # where "20% more or less" is still about symmetric
        return f"{roughly(100 * (factor - 1), 2)}%"
    return f"a factor of {roughly(factor, 2)}"


def _per_row(name: str, known: RowFigure | None, given: Floats | None) -> Any:
    if known is None and given is not None:
        raise SteadfitError(f"This model was not fitted with {name}, so its intervals take none.")
    if known is None or given is None:
        return 1.0 if known is None else known.median
    if (given <= 0).any() or np.isinf(given).any():
        raise SteadfitError(f"{name} must be a number above zero in every row.")
    return np.where(np.isnan(given), known.median, given)
