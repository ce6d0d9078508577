"""The student's vocabulary: readable functions of one column, in its own units."""

import calendar
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import NumericColumn, bulk_spread, spread
from steadfit._expression.digits import round_within
from steadfit._expression.operators import Values
from steadfit._expression.tree import ONE, Expression, Feature, Level, Numeric, call, plus
from steadfit._model.family import Scale
from steadfit._search.settings import Settings

# In the order in which they stand in a product.
Shape = Literal[
    "plain",
    "binary",
    "centred",
    "trend",
    "log",
    "difference",
    "sqrt",
    "inverse",
    "either",
    "square",
    "decay",
    "step",
    "above",
    "below",
    "capped",
]

UNBENT: tuple[Shape, ...] = ("plain", "binary", "centred")
HINGES: tuple[Shape, ...] = ("above", "below", "capped")
CURVED: tuple[Shape, ...] = ("square", "decay", "step")  # smooth, with a constant inside

# Knots may stand where a column's rows divide into so many equal parts. The search starts from
# every sixth, and moves a knot once its factor is chosen.
_PARTS, _STRIDE = 20, 6
# A step rises over about this many standard deviations to each side.
_STEP_WIDTH = 0.7
# Knots and centres are rounded by up to these shares of the column's standard deviation.
_KNOT_PRECISION, _CENTRE_PRECISION = 0.04, 0.2
# Over a narrower ratio of largest to least, a root or a logarithm is only a slightly bent line.
_LEAST_RATIO = 2.5
# A column this many deviations from zero, like a year, is only ever shown centred.
_FAR_FROM_ZERO = 20.0
# Two columns are nearly equal where their difference has under this share of their spread.
_NEARLY_EQUAL = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Factor:
    """One readable function of a column. A vocabulary makes each once, so identity compares."""

    feature: Feature
    shape: Shape = "plain"
    knot: float = 0.0
    others: tuple[Feature, ...] = ()  # what a difference subtracts; or the levels that act alike
    width: float = 1.0  # of a decay or a step

    @property
    def expression(self) -> Expression:
        x = self.feature
        shifted = plus(x, -self.knot, ONE) if self.knot else x
        match self.shape:
            case "plain" | "binary" | "centred" | "trend":
                return shifted
            case "either":
                total: Expression = x
                for level in self.others:
                    total = call("add", total, level)
                return total
            case "difference":
                return call("sub", x, *self.others)
            case "square":
                return call("pow", shifted, 2)
            case "decay":
                return call("exp", call("div", call("neg", x), self.width))
            case "step":
                return call("tanh", call("div", shifted, self.width))
            case "sqrt" | "log":
                return call(self.shape, x)
            case "inverse":
                return call("div", 1, x)
            case "above":
                return call("max", 0, shifted)
            case "below":
                return call("max", 0, call("sub", self.knot, x) if self.knot else call("neg", x))
            case "capped":
                return call("min", x, self.knot)


def trend_factor(time: NumericColumn) -> Factor:
    """The time since a round origin near the first row: for dates, a new year or a midnight."""
    origin = round_within(time.low, (time.high - time.low) / 4)
    if time.written.kind == "date":
        year = math.floor(time.low)
        days = 365 + calendar.isleap(year)
        origin = year + (
            math.floor((time.low - year) * days + 1e-6) / days if time.high - time.low < 1 else 0
        )
    return Factor(Numeric(time.name), "trend", float(origin))


_Variant: TypeAlias = tuple[float, float]  # a knot and a width


class Vocabulary:
    """The factors that suit each column, given its values in the training rows."""

    def __init__(
        self,
        values: Values,
        scale: Scale,
        settings: Settings,
        *,
        straight: bool = False,
        differences: bool = False,
    ) -> None:
        self.scale, self.straight, self._smooth = scale, straight, settings.smooth
        self._variants: dict[tuple[Feature, Shape], list[_Variant]] = {}
        self._made: dict[object, Factor] = {}
        self._levels = [feature for feature in values if isinstance(feature, Level)]
        self._joined: dict[tuple[Level, ...], Factor] = {}
        trend = None if settings.time is None else trend_factor(settings.time)
        trends = [trend] if trend is not None and trend.feature in values else []
        values = {x: v for x, v in values.items() if not trends or x != trends[0].feature}
        self.factors = trends + [f for pair in values.items() for f in self._factors_of(*pair)]
        self.factors += _differences(values) if differences else []
        self.unbent: dict[Feature, list[Factor]] = defaultdict(list)
        for factor in (each for each in self.factors if each.shape in UNBENT):
            self.unbent[factor.feature].append(factor)
        # The centred factor, or the plain one of a column that needs no centring.
        self.about_centre = {
            f.feature: f for f in self.factors if f.shape in {"plain", "binary", "centred", "trend"}
        }

    def _factors_of(self, feature: Feature, values: Floats) -> Iterator[Factor]:
        if not isinstance(feature, Numeric):
            yield Factor(feature)
            return
        ordered, deviation = np.sort(values), spread(values)
        low, high = ordered[0], ordered[-1]
        centre = round_within(float(values.mean()), _CENTRE_PRECISION * deviation)
        is_far = abs(centre) > _FAR_FROM_ZERO * deviation
        if not ((ordered > low) & (ordered < high)).any():
            yield Factor(feature, "binary", float(low) if is_far else 0.0)
            return
        yield Factor(feature, "plain", centre if is_far else 0.0)
        if self.straight:
            return
        if centre and not is_far:
            yield Factor(feature, "centred", centre)
        wide, multiplied = high > _LEAST_RATIO * low, self.scale == "log"
        if low > 0 and (wide or (multiplied and not is_far)):  # in a product it prints as a power
            yield Factor(feature, "log")
        if low > 0 and wide:
            yield Factor(feature, "inverse")
        decays = low >= 0 and wide and not multiplied  # inside an exponential it would read badly
        if decays:
            yield Factor(feature, "sqrt")
        centres = [centre] if is_far else [centre, 0.0]
        yield from self._with_knots(feature, ordered, centres, decays=decays)

    def _with_knots(
        self, feature: Numeric, ordered: Floats, centres: list[float], *, decays: bool
    ) -> Iterator[Factor]:
        """Squares, decays, steps and kinks at a few first knots. `moved` offers the other knots."""
        low, high, size = float(ordered[0]), float(ordered[-1]), bulk_spread(ordered)
        quantiles = ordered[np.arange(1, _PARTS) * len(ordered) // _PARTS].tolist()
        least, *knots, most = (
            round_within(each, _KNOT_PRECISION * size) for each in (low, *quantiles, high)
        )
        inner = [knot for knot in knots if low < knot < high]
        middle = knots[len(knots) // 2]

        def offered(shape: Shape, first: list[_Variant], every: list[_Variant]) -> list[Factor]:
            self._variants[feature, shape] = every
            return [self._factor(feature, shape, *x) for x in dict.fromkeys(first) if x in every]

        vertices = [(x, 1.0) for x in (*centres, least, *knots, most)]
        yield from offered("square", vertices[: len(centres)], vertices)
        if decays and (lengths := [(0.0, x) for x in (*knots[::2], most) if x > 0]):
            yield from offered("decay", [lengths[len(lengths) // 2]], lengths)
        if self.scale != "log":
            width = round_within(_STEP_WIDTH * size, _KNOT_PRECISION * size)
            yield from offered("step", [(middle, width)], [(x, width) for x in inner])
        first, every = (
            [(x, 1.0) for x in each] for each in (knots[_STRIDE // 2 :: _STRIDE], inner)
        )
        for shape in () if self._smooth else HINGES:
            yield from offered(shape, first, every)

    def _factor(self, feature: Feature, shape: Shape, knot: float, width: float) -> Factor:
        key = feature, shape, knot, width
        return self._made.get(key) or self._made.setdefault(
            key, Factor(feature, shape, knot, (), width)
        )

    def moved(self, factor: Factor) -> list[Factor]:
        """Factors to try in place of a chosen one: its shape at other knots or widths, smooth
        shapes for a kink, or its levels with one more."""
        if not isinstance(factor.feature, Level):
            shapes = [factor.shape, *(CURVED if factor.shape in HINGES else ())]
            return [
                self._factor(factor.feature, shape, *variant)
                for shape in shapes
                for variant in dict.fromkeys(self._variants.get((factor.feature, shape), []))
            ]
        own = {factor.feature, *factor.others}
        levels = [each for each in self._levels if each.column == factor.feature.column]
        if len(own) >= len(levels) / 2 + 0.5:
            return []
        sets = (
            tuple(x for x in levels if x in own or x == new) for new in levels if new not in own
        )
        return [self._joined.setdefault(s, Factor(s[0], "either", others=s[1:])) for s in sets]


def _differences(values: Values) -> list[Factor]:
    """A factor for the difference of each pair of columns that are nearly equal."""
    numeric = [feature for feature in values if isinstance(feature, Numeric)]
    if len(numeric) < 2:
        return []
    columns = np.array([values[feature] for feature in numeric])
    covariance = np.cov(columns / np.abs(columns).max())
    variances = covariance.diagonal().copy()
    of_differences = variances + variances[:, None] - 2 * covariance
    np.fill_diagonal(of_differences, np.inf)
    pairs = {
        (min(own, other), max(own, other))
        for own, other in enumerate(of_differences.argmin(axis=1).tolist())
        if 0 < of_differences[own, other] < _NEARLY_EQUAL**2 * variances[own]
    }
    return [Factor(numeric[a], "difference", others=(numeric[b],)) for a, b in sorted(pairs)]
