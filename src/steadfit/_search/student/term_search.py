"""Forward selection among products of factors, which are proposed as the sum grows."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np

from steadfit._arrays import Floats, Floats32
from steadfit._columns.columns import spread
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Call, Level, Numeric, call
from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._model.equation import Term
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.settings import FINISH_SHARE, Settings
from steadfit._search.student.factors import UNBENT, Factor, Vocabulary
from steadfit._search.student.products import (
    ALONE,
    MOST_FACTORS,
    Product,
    columns,
    cost,
    exclusion_key,
    expression,
    is_readable,
    kinks,
)
from steadfit._search.validation.subjects import RandomOffsets

# A unit of a term's cost must cut the error by this many parts in the number of rows: for the
# teachers' labels, and for real targets, which still hold their noise.
_USUAL_PRICE, _NOISY_PRICE = 0.4, 5.0
# However many rows there are, a term or a unit of cost must cut the error by this share.
LEAST_GAIN = 0.001
# What a reader minds, in units of cost: a kink, and a column that has no term of its own beside a
# product. Noise does not make these worse, so they are always paid at the usual price.
_KINK_COST, _ORPHAN_COST = 2.0, 12.0
# One odd target can earn a product that only its row shows, and that is far larger on other rows.
# So a product costs this, at the usual price, over the square of the real rows that it rests on.
_LONE_ROW_COST = 60.0
# A term must keep this share of its variance beside the others, over the root of the number of
# rows. Otherwise it enters with a large coefficient that another one cancels.
_OWN_SHARE = 0.3
# How many new products are scored exactly in each step; a cheap estimate picks them.
_SHORTLIST = 40
_CAPACITY = 1500
# Even under a time limit, a path may grow to so many terms.
_LEAST_TERMS = 3
# A term whose size is beyond this, or its inverse, would overflow in the user's units.
_LARGEST_UNIT = 1e200


@dataclass(frozen=True)
class LabelledRows:
    """What a sum of terms is fitted to: the teachers' labels, or else real targets."""

    values: Values
    labels: Floats
    weights: Floats
    real_rows: int
    noise: float | None = None  # the teachers' error on new rows, as a standard deviation
    offsets: RandomOffsets | None = None  # where real targets come from subjects

    def whitened(self, values: Floats) -> Floats:
        return values if self.offsets is None else self.offsets.whitened(values)


class TermSearch:
    """Grows a sum of terms that fits labelled rows, by forward selection and replacement."""

    def __init__(self, rows: LabelledRows, vocabulary: Vocabulary, check: ConstraintCheck) -> None:
        self._rows, self._vocabulary = rows, vocabulary
        self._weights = (rows.weights / rows.weights.sum()).astype(np.float32)
        self._roots = np.sqrt(self._weights)
        self._mean = float(np.average(rows.labels, weights=rows.weights))
        self._spread = spread(rows.labels, rows.weights)
        self._outputs: dict[Factor, Floats32] = {}  # each divided by its largest size
        self._units: dict[Factor, float] = {}  # those sizes
        self._factors = vocabulary.factors
        self._table = self._evaluated(self._factors)
        self._squares = self._table**2
        self._price = (
            _NOISY_PRICE if rows.noise is None else _USUAL_PRICE
        ) / rows.real_rows + LEAST_GAIN
        self._reading = min(1.0, (_USUAL_PRICE / rows.real_rows + LEAST_GAIN) / self._price)
        self._factor_costs = np.array([self._cost((factor,)) for factor in self._factors])
        self._is_alone = np.array([factor.shape in ALONE for factor in self._factors])
        self._costs = np.empty(0)
        self._column_sets: dict[frozenset[str], int] = {}  # numbered as they come
        self._set_numbers = np.empty(0, int)  # of each offered term
        singles = list(vocabulary.about_centre.values())
        centred = np.array([self._outputs[factor] for factor in singles])
        centred -= (centred @ self._weights)[:, None]
        self._standardised = singles, centred / np.sqrt(centred**2 @ self._weights + 1e-20)[:, None]
        self._variances: dict[Product, Floats] = {}
        self._offered: list[tuple[Product, float, float]] = []  # with its mean and deviation
        self._known: set[frozenset[Factor] | Product] = set()
        self._exclusive: dict[object, int] = {}
        target = self._whitened(self._roots * (rows.labels - self._mean) / (self._spread or 1))
        if length := float(np.linalg.norm(target)):
            target, self._spread = target / length, self._spread * length
        own_share = _OWN_SHARE / math.sqrt(rows.real_rows)
        self._selection = ForwardSelection(target, _CAPACITY, least_own_share=own_share)
        self._check = check
        self._signs: list[int] = []  # that each offered term's coefficient must have, or 0

    def path(self, settings: Settings, support: int) -> Iterator[tuple[float, list[Term], float]]:
        """For one term, then two, up to the most that `support` rows allow: the intercept, the
        terms, and the share of the variance that they leave. Each has the required columns."""
        selection, rows = self._selection, self._rows
        noise = ((rows.noise or 0) / (self._spread or 1)) ** 2
        residuals, required = selection.residuals(), self._check.constraints.required
        singles = ((f,) for f in self._factors if f.feature.column in required)
        self._offer(filter(self._is_new, singles))
        while len(selection.chosen) < settings.most_terms(support) and self._spread:
            unexplained = float(residuals @ residuals + noise)
            price = unexplained * self._price
            pulls = rows.whitened(residuals)
            self._offer(chain(self._promising(pulls, price), self._best_pair(pulls)))
            among = None
            if missing := required - columns(self._chosen()):
                among = np.array(
                    [bool(missing & columns([term])) for term, *_ in self._offered], bool
                )
            self._reprice()
            if not selection.grow(price, self._is_allowed, among):
                return
            for _ in range(2 * len(selection.chosen)):
                self._offer(self._with_moved_knots())
                self._reprice()
                if not selection.replace(price, self._is_allowed):
                    break
            residuals = selection.residuals()
            if required <= columns(self._chosen()):
                yield *self._result(), float(residuals @ residuals + noise) / (1 + noise)
                if len(selection.chosen) >= _LEAST_TERMS and settings.deadline.has_spent(
                    FINISH_SHARE
                ):
                    return

    def _whitened(self, centred: Floats) -> Floats:
        """Weighted values with the subjects' offsets allowed for, and the intercept's part out."""
        if self._rows.offsets is None:
            return centred
        values, ones = map(self._rows.whitened, (centred, self._roots))
        return (values - np.multiply.outer(values @ ones, ones / (ones @ ones))).astype(
            centred.dtype
        )

    def _cost(self, term: Product) -> float:
        return cost(term) + self._reading * _KINK_COST * kinks(term)

    def _reprice(self) -> None:
        """Charge a product for each column with no term of its own, and credit such a term."""
        chosen = [columns([term]) for term in self._chosen()]
        alone = Counter(name for names in chosen if len(names) == 1 for name in names)
        joint = {name for names in chosen if len(names) > 1 for name in names}
        needed, own = {name for name in joint if alone[name] < 2}, set(alone)
        orphans = [len(s - own) if len(s) > 1 else -(s <= needed) for s in self._column_sets]
        counts = np.array(orphans)[self._set_numbers]
        self._selection.set_costs(self._costs + self._reading * _ORPHAN_COST * counts)

    def _is_allowed(self, chosen: list[int], slopes: Floats) -> bool:
        """Whether these terms have the right signs and required columns, and no level twice."""
        terms = [self._offered[index][0] for index in chosen]
        levels = [
            x
            for f, *rest in terms
            if not rest and isinstance(f.feature, Level)
            for x in (f.feature, *f.others)
        ]
        if len(set(levels)) < len(levels):
            return False
        kept = columns(terms)
        lost = self._check.constraints.required & (columns(self._chosen()) - kept)
        return not lost and all(
            self._signs[i] * slope >= 0 for i, slope in zip(chosen, slopes, strict=True)
        )

    def _evaluated(self, factors: list[Factor]) -> Floats32:
        """Work out these factors' outputs, and keep them with their units."""
        values = np.array([evaluate(factor.expression, self._rows.values) for factor in factors])
        units = np.abs(values).max(axis=1)
        units[units == 0] = 1.0
        with np.errstate(invalid="ignore"):  # a factor that overflows is never offered
            outputs = (values / units[:, None]).astype(np.float32)
        self._outputs.update(zip(factors, outputs, strict=True))
        self._units.update(zip(factors, units.tolist(), strict=True))
        return outputs

    def _multiplied(self, terms: list[Product]) -> Floats32:
        factors = dict.fromkeys(chain.from_iterable(terms))
        if new := [each for each in factors if each not in self._outputs]:
            self._evaluated(new)
        results = np.ones((len(terms), len(self._weights)), np.float32)
        for result, term in zip(results, terms, strict=True):
            for factor in term:
                result *= self._outputs[factor]
        return results

    def _chosen(self) -> list[Product]:
        return [self._offered[index][0] for index in self._selection.chosen]

    def _promising(self, residuals: Floats, price: float) -> Iterator[Product]:
        """The new terms of most likely gain, among parts of chosen terms times any factor."""
        parents: dict[Product, None] = {(): None}
        for term in [] if self._vocabulary.straight else self._chosen():
            for length in range(1, MOST_FACTORS):
                parents |= dict.fromkeys(combinations(term, length))
            parents[self._vocabulary.about_centre[term[0].feature],] = None
        parents = {each: None for each in parents if not any(f.shape in ALONE for f in each)}
        outputs = self._multiplied(list(parents))
        pulls = (outputs * (self._roots * residuals).astype(np.float32)) @ self._table.T
        variances = [self._own_variances(*pair) for pair in zip(parents, outputs, strict=True)]
        costs = np.add.outer(
            [self._cost(parent) + bool(parent) for parent in parents],
            self._factor_costs,
        )
        costs[1:, self._is_alone] = np.inf
        order = np.argsort((price * costs - pulls**2 / np.array(variances)).ravel())
        listed, found = list(parents), 0
        for parent, factor in (divmod(index, len(self._factors)) for index in map(int, order)):
            term = (*listed[parent], self._factors[factor])
            if is_readable(term, self._vocabulary.scale) and self._is_new(term):
                yield term
                if (found := found + 1) == _SHORTLIST:
                    return

    def _best_pair(self, residuals: Floats) -> Iterator[Product]:
        """Yield the products of the two columns whose interaction best explains the residuals."""
        singles, centred = self._standardised
        pulls = (centred * (self._roots * residuals).astype(np.float32)) @ centred.T
        first, second = (
            self._vocabulary.unbent[singles[place].feature]
            for place in divmod(int(np.abs(pulls).argmax()), len(singles))
        )
        pairs = [] if self._vocabulary.straight else itertools.product(first, second)
        return (t for t in pairs if is_readable(t, self._vocabulary.scale) and self._is_new(t))

    def _own_variances(self, parent: Product, output: Floats32) -> Floats:
        """For each factor, the variance of `parent` times it that `parent` does not explain."""
        if parent not in self._variances:
            centred = output - self._weights @ output
            direction = centred / (np.sqrt(self._weights @ centred**2) + 1e-20)
            weighted = self._weights * output
            means, along = np.array([weighted, weighted * direction]) @ self._table.T
            squares = self._squares @ (weighted * output)
            self._variances[parent] = np.maximum(
                squares - means**2 - along**2, 1e-4 * squares + 1e-20
            )
        return self._variances[parent]

    def _with_moved_knots(self) -> Iterator[Product]:
        for term in self._chosen():
            if term not in self._known:
                self._known.add(term)
                for place, factor in enumerate(term):
                    others = (*term[:place], *term[place + 1 :])
                    options: list[Product] = [
                        (*others, moved) for moved in self._vocabulary.moved(factor)
                    ]
                    options = [
                        each for each in options if is_readable(each, self._vocabulary.scale)
                    ]
                    yield from filter(self._is_new, options + [others] * bool(others))

    def _is_new(self, term: Product) -> bool:
        key = frozenset(term)
        if key in self._known:
            return False
        self._known.add(key)
        return True

    def _offer(self, proposals: Iterator[Product]) -> None:
        terms = list(proposals)[: _CAPACITY - len(self._offered)]
        if not terms:
            return
        outputs = self._multiplied(terms)
        means = outputs @ self._weights
        outputs -= means[:, None]
        outputs = self._whitened(outputs * self._roots)
        deviations = np.sqrt(np.einsum("ij,ij->i", outputs, outputs))
        units = np.array([self._unit(term) / self._spread for term in terms])
        usable = deviations > 1e-4 * np.abs(means) + 1e-12
        usable &= (units < _LARGEST_UNIT) & (units > 1 / _LARGEST_UNIT)
        signs: list[int | None] = [0] * len(terms)
        if self._check.constraints.monotonic:
            signs = [self._check.needed_sign(expression(term)) for term in terms]
            usable &= [sign is not None for sign in signs]
        self._signs += [sign or 0 for sign, kept in zip(signs, usable, strict=True) if kept]
        terms = [term for term, kept in zip(terms, usable, strict=True) if kept]
        self._offered += zip(
            terms, means[usable].tolist(), deviations[usable].tolist(), strict=True
        )
        outputs = outputs[usable] / deviations[usable, None]
        exclusive = [
            self._exclusive.setdefault(exclusion_key(term), len(self._exclusive)) for term in terms
        ]
        is_product = np.array([len(term) > 1 for term in terms], bool)
        lone = is_product * _concentration(outputs[:, : self._rows.real_rows]) ** 2
        costs = [self._cost(term) for term in terms] + self._reading * _LONE_ROW_COST * lone
        self._costs = np.append(self._costs, costs)
        numbers = [
            self._column_sets.setdefault(frozenset(columns([term])), len(self._column_sets))
            for term in terms
        ]
        self._set_numbers = np.append(self._set_numbers, np.array(numbers, int))
        self._selection.offer(outputs, exclusive)

    def _unit(self, term: Product) -> float:
        return math.prod(self._units[factor] for factor in term)

    def _result(self) -> tuple[float, list[Term]]:
        chosen, intercept, found = self._selection.chosen, self._mean, {}
        slopes = self._selection.coefficients()
        for place in np.argsort(-np.abs(slopes), kind="stable"):
            factors, mean, deviation = self._offered[chosen[place]]
            slope = float(slopes[place]) * self._spread / deviation
            intercept -= slope * mean
            found[factors] = slope / self._unit(factors)
        for term in list(found):
            if term[0].shape == "square" and not self._check.constraints.monotonic.get(
                term[0].feature.column
            ):
                intercept += self._complete_square(term[0], found)
        return intercept, [_turned_positive(Term(b, expression(t))) for t, b in found.items()]

    def _complete_square(self, square: Factor, found: dict[Product, float]) -> float:
        """In `found`, merge a square and its plain column into one square, if the new vertex is
        near the rows. Returns what this adds to the intercept."""
        values, curvature = self._rows.values[square.feature], found[square,]
        for plain, *others in list(found):
            if not others and plain.feature == square.feature and plain.shape in UNBENT:
                slope = found[plain,]
                vertex = square.knot - slope / (2 * curvature)
                if abs(vertex - values.mean()) < np.ptp(values):
                    del found[plain,], found[square,]
                    found[replace(square, knot=vertex),] = curvature
                    old = curvature * (values - square.knot) ** 2 + slope * (values - plain.knot)
                    return float(self._weights @ (old - curvature * (values - vertex) ** 2))
        return 0.0


def _concentration(outputs: Floats32) -> Floats:
    """For each centred term, one over the effective number of rows that its variance comes from."""
    squares = outputs**2
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return np.vecdot(shares, shares)


def _turned_positive(term: Term) -> Term:
    match term.expression:
        case Call("sub", (Numeric() as a, Numeric() as b)) if term.coefficient < 0:
            return Term(-term.coefficient, call("sub", b, a))
    return term
