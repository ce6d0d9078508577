"""The search for a law whose constants are all pure numbers.

Units leave so few products of powers that all the simple ones can be tried: each product with the
target's dimension times a function of one or two dimensionless groups, and short sums of such
products. A part pays twice the logarithm of its place among its like, as in a shortest description.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.operators import evaluate
from steadfit._expression.simplify import simplify
from steadfit._expression.tree import (
    ONE,
    Expression,
    Feature,
    Numeric,
    call,
    plus,
    product,
    substituted,
    times,
)
from steadfit._search.criterion import ROWS_A_CONSTANT
from steadfit._search.evidence import NEGLIGIBLE
from steadfit._search.laws.sample import Law, LawSample
from steadfit._search.laws.smearing import smeared
from steadfit._search.laws.tuning import loosened, polished
from steadfit._units.products import products_with
from steadfit._units.unit import PURE, TableUnits

# Only the simplest so many are tried, which keeps a search to a small part of a second.
_MOST_PRODUCTS, _MOST_GROUPS = 300, 40
# In a sum, the first `_MOST_GROUPS` products may also take a wave in one of so many groups.
_WAVY_GROUPS = 4
# So many of the best are extended by another factor, or by another addend.
_BEAM = 8
_MOST_ADDENDS = 4
# The powers of the target that may be a sum.
_POWERS = (1, 2, -1)
# What a group is multiplied by inside a function, before that is tuned.
_MULTIPLES = (1.0, 0.5, 2.0, 2 * math.pi, 0.5 / math.pi)
_GROUP = Numeric("group")


def _shapes() -> Iterator[Expression]:
    """Functions of a group, from the commonest."""
    yield from (_GROUP, call("sqrt", _GROUP), call("log", _GROUP))
    for multiple in _MULTIPLES:
        x = times(multiple, _GROUP)
        sine, cosine, growth = call("sin", x), call("cos", x), call("sub", call("exp", x), 1)
        yield from (call("exp", call("neg", x)), sine, cosine, call("exp", x), call("tanh", x))
        yield from (growth, call("sub", 1, call("exp", call("neg", x))), call("sub", 1, cosine))
        yield from (call("div", 1, each) for each in (growth, sine))
        yield from (call("pow", sine, 2), call("pow", sine, -2), call("pow", cosine, 2))
        for base in (call("add", 1, x), call("sub", 1, x)) if multiple <= 2 else ():
            root = call("sqrt", base)
            yield from (base, call("div", 1, base), root, call("div", 1, root))
            yield from (call("pow", base, 2), call("pow", base, -2))


_SHAPES = tuple(_shapes())


@dataclass(frozen=True)
class Dimensions:
    """The products of a table's columns that its units allow. They owe nothing to the target."""

    units: TableUnits
    columns: tuple[Numeric, ...]
    groups: Floats  # exponents, in shape (products, columns)
    by_power: dict[int, Floats]  # those with the dimension of each power of the target

    @classmethod
    def of(cls, units: TableUnits, columns: tuple[Numeric, ...]) -> Self:
        own = [units.of(x.column) for x in columns]
        groups = products_with(own, PURE)[1 : 1 + _MOST_GROUPS]  # the first is the number 1
        by_power = {p: products_with(own, units.target, p)[:_MOST_PRODUCTS] for p in _POWERS}
        return cls(units, columns, groups, by_power)

    @property
    def freedom(self) -> int:
        """How many of the dimensionless groups are independent."""
        return int(np.linalg.matrix_rank(self.groups)) if len(self.groups) else 0

    def monomial(self, exponents: Floats, power: int) -> Expression:
        """The product in the columns' own units, converted to that power of the target's."""
        factor, parts = self.units.target.factor**-power, list[Expression]()
        for x, exponent in zip(self.columns, exponents.tolist(), strict=True):
            if exponent:
                unit = self.units.of(x.column)
                factor *= unit.factor**exponent
                parts.append(
                    call("pow", call("add", x, unit.offset) if unit.offset else x, exponent)
                )
        return call("mul", float(f"{factor:.13g}"), product(parts))

    def values(self, exponents: Floats, power: int, sample: LawSample) -> Floats:
        """The values of each such monomial, in shape (products, rows)."""
        values = np.full((len(exponents), len(sample)), self.units.target.factor**-power)
        for x, own in zip(self.columns, exponents.T, strict=True):
            unit = self.units.of(x.column)
            values *= (unit.factor * (sample.values[x] + unit.offset)) ** own[:, None]
        return values


class _Found(NamedTuple):
    cost: float
    expression: Expression


def dimensional_law(dimensions: Dimensions, sample: LawSample) -> Law | None:
    """The best one in the user's own units, if any has a value on all rows."""
    if not set(dimensions.columns) <= set(sample.values):
        return None
    with np.errstate(all="ignore"):
        search = _Search(dimensions, sample)
        found = [*search.products(), *(each for p in _POWERS for each in search.sums(p))]
    if not (found := [each for each in found if math.isfinite(each.cost)]):
        return None
    best = min(found, key=lambda each: each.cost).expression
    plain, loose = (search.sample.score(x, searched=False) for x in (best, loosened(best)))
    tuned = polished(loose, search.sample), polished(plain, search.sample)
    law = smeared(min(*tuned, plain, key=lambda each: each.cost), search.sample)
    expression = call("sub", search.in_columns(law.expression), dimensions.units.target.offset)
    return sample.score(simplify(expression, sample.is_positive), searched=True)


class _Search:
    """Each product is one leaf of its expressions, so that tuning cannot change a dimension."""

    def __init__(self, dimensions: Dimensions, sample: LawSample) -> None:
        self._dimensions = dimensions
        self._exponents = {0: dimensions.groups, **dimensions.by_power}
        self._values = {p: dimensions.values(x, p, sample) for p, x in self._exponents.items()}
        self._leaves: dict[Feature, tuple[int, int]] = {}  # each one's power and place
        self._leaf_values: dict[Feature, Floats] = {}
        self._target = target = sample.target + dimensions.units.target.offset
        self._weights = sample.weights / target**2 if sample.scale == "log" else sample.weights
        self.sample = LawSample(self._leaf_values, target, sample.weights, sample.scale)

    def in_columns(self, expression: Expression) -> Expression:
        monomials = {
            leaf: self._dimensions.monomial(self._exponents[power][place], power)
            for leaf, (power, place) in self._leaves.items()
        }
        return substituted(expression, monomials)

    def _leaf(self, power: int, place: int) -> Expression:
        if not self._exponents[power][place].any() and self._values[power][place, 0] == 1:
            return ONE
        leaf = Numeric(f"{power}: {place}")
        self._leaves[leaf], self._leaf_values[leaf] = (power, place), self._values[power][place]
        return leaf

    def _found(self, expression: Expression, price: float) -> _Found:
        unexplained = float(np.sum(self.sample.misses(self.sample.output(expression)) ** 2))
        if not math.isfinite(unexplained):
            return _Found(math.inf, expression)
        return _Found(self.sample.deviance(unexplained) + price, expression)

    def _costs(self, left: Floats, prices: Floats) -> Floats:
        """For the shares of the sum of squares that some fits leave."""
        costs = len(self.sample) * np.log(np.maximum(left, NEGLIGIBLE)) + prices
        return np.where(np.isfinite(costs), costs, np.inf)

    def products(self) -> Iterator[_Found]:
        """A product alone, times the best functions of a group, and times a second such."""
        groups, rows = self._values[0], len(self.sample)
        shapes = [evaluate(shape, {_GROUP: groups}) for shape in _SHAPES]
        functions = np.vstack([np.ones((1, rows)), *shapes])
        by_shape = _prices(len(_SHAPES))[:, None] + _prices(len(groups))
        prices = np.append(0.0, by_shape + self.sample.constant_price)

        def function(place: int) -> Expression:
            if not place:
                return ONE
            shape, group = divmod(place - 1, len(groups))
            return substituted(_SHAPES[shape], {_GROUP: self._leaf(0, group)})

        def best_beside(first: int) -> Iterator[tuple[int, _Found]]:
            leading = self._values[1] * functions[first]
            overlaps = (leading * self._weights * self._target) @ functions.T
            factors = overlaps / ((leading**2 * self._weights) @ (functions**2).T)
            left = 1 - factors * overlaps / (self._weights @ self._target**2)
            total = _prices(len(leading))[:, None] + prices + prices[first]
            costs = self._costs(left, total)
            for second in np.argsort(costs.min(axis=0), kind="stable").tolist():
                place = int(costs[:, second].argmin())
                shape = product([self._leaf(1, place), function(first), function(second)])
                expression = call("mul", float(factors[place, second]), shape)
                yield second, self._found(expression, total[place, second])

        for first, found in islice(best_beside(0), _BEAM if len(self._values[1]) else 0):
            yield found
            yield next(best_beside(first))[1]

    def sums(self, power: int) -> Iterator[_Found]:
        """The best sum of each length, from two, that gives this power of the target."""
        if len(self._values[power]) < 1 or (power != 1 and not self.sample.sign):
            return
        addends, values, prices = self._addends(power)
        # These weights make a miss in the power count as the miss in the target that it causes.
        roots = np.sqrt(self._weights) * np.abs(self._target) ** (1 - power)
        goal, columns = self._target**power * roots, values * roots
        sizes = np.linalg.norm(columns, axis=1)
        directions = np.nan_to_num(columns / sizes[:, None], nan=0.0, posinf=0.0, neginf=0.0)
        if not np.isfinite(goal).all():
            return
        beam: list[tuple[int, ...]] = [()]
        room = int(len(goal) / ROWS_A_CONSTANT / 2)  # choosing an addend is like a second constant
        for length in range(1, 1 + min(_MOST_ADDENDS, room)):
            costs: dict[tuple[int, ...], float] = {}
            for chosen in beam:
                costs |= self._extensions(chosen, directions, goal, prices)
            # The best single products are seldom parts of the best sum, so more of them go on.
            beam = sorted(costs, key=costs.__getitem__)[: _BEAM * (4 if length == 1 else 1)]
            if length == 1 or not beam:
                continue
            best, total = list(beam[0]), None
            slopes = np.linalg.lstsq(directions[best].T, goal)[0] / sizes[best]
            for slope, place in zip(slopes.tolist(), best, strict=True):
                own, wave, group = addends[place]
                waves = [call(wave, self._leaf(0, group))] if wave else []
                total = plus(total, slope, product([self._leaf(power, own), *waves]))
            assert total is not None
            price = prices[best].sum() + (length - 1 + (power != 1)) * self.sample.constant_price
            yield self._found(self._target_from(total, power), price)

    def _addends(self, power: int) -> tuple[list[tuple[int, str, int]], Floats, Floats]:
        """Each one's product, wave and the wave's group; their values; and their prices."""
        products = self._values[power]
        addends = [(place, "", 0) for place in range(len(products))]
        values, prices = [products], [_prices(len(products))]
        for group, angles in enumerate(self._values[0][:_WAVY_GROUPS]):
            for wave in ("cos", "sin"):
                values.append(
                    products[:_MOST_GROUPS] * evaluate(call(wave, _GROUP), {_GROUP: angles})
                )
                prices.append(prices[0][:_MOST_GROUPS] + 2 * math.log(4 * (group + 1)))
                addends += [(place, wave, group) for place in range(len(values[-1]))]
        return addends, np.vstack(values), np.concatenate(prices)

    def _extensions(
        self, chosen: tuple[int, ...], directions: Floats, goal: Floats, prices: Floats
    ) -> dict[tuple[int, ...], float]:
        """The costs of the best sums that have one addend more."""
        basis = np.linalg.qr(directions[list(chosen)].T)[0]
        rest, lacking = directions - directions @ basis @ basis.T, goal - basis @ (goal @ basis)
        squares = np.einsum("ij,ij->i", rest, rest)
        gains = np.where(squares > NEGLIGIBLE, (rest @ lacking) ** 2 / squares, np.nan)
        left = (lacking @ lacking - gains) / (goal @ goal)
        costs = self._costs(left, prices + prices[list(chosen)].sum())
        best = np.argsort(costs, kind="stable")[: _BEAM * (1 if chosen else 4)].tolist()
        return {tuple(sorted((*chosen, x))): costs[x] for x in best if math.isfinite(costs[x])}

    def _target_from(self, total: Expression, power: int) -> Expression:
        if power == 2:
            return times(self.sample.sign, call("sqrt", total))
        return total if power == 1 else call("div", 1, total)


def _prices(count: int) -> Floats:
    return 2 * np.log(np.arange(1, count + 1))
