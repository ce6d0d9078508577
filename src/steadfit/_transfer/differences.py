"""What differs between the user's table and a source, in the terms of the source's formula.

That formula is fitted to the source, and then corrected on the user's rows: always by an offset,
and by one term at a time for as long as that term's correction is clear. The terms on offer are the
formula's own, and each column. A correction's error has a part from each table.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import read, spread
from steadfit._export.text import term_names
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.solver import Precision, descend
from steadfit._likelihood.choosing import likelihood_of
from steadfit._likelihood.dependence import widest
from steadfit._likelihood.likelihood import Likelihood, Linearised
from steadfit._model.equation import Equation, Term
from steadfit._model.family import Scale
from steadfit._model.limits import with_limits
from steadfit._model.rows import Rows
from steadfit._model.transfer import OFFSET, Difference

# The chance of naming any term where none differs. It is shared among the terms (Bonferroni).
_LEVEL = 0.05
# A correction must leave this many of the user's rows to spare.
_SPARE_ROWS = 4
# Smaller shares than this are rounding: of a column's size, and of the target's.
_NEGLIGIBLE = 1e-7
_PRECISION = Precision(30, 1e-9)


class _Fit(NamedTuple):
    coefficients: Floats
    root: Floats  # times its transpose, their covariance
    freedom: float
    residuals: Floats  # weighted
    solution: Floats  # turns weighted residuals into changes in the coefficients


@dataclass(frozen=True)
class _Regression:
    """A generalised linear model that starts from known sums, as a problem for the solver."""

    likelihood: Likelihood
    known: Floats
    columns: Floats  # (columns, rows)

    def _means(self, sets: Floats) -> Floats:
        return self.likelihood.family.mean(self.known + sets @ self.columns)

    def evaluate(self, sets: Floats, which: Integers) -> tuple[Floats, Floats]:
        return self.likelihood.evaluate(self._means(sets))

    def linearise(self, sets: Floats, which: Integers) -> Linearised:
        return self.likelihood.linearise(self._means(sets), self.columns[None], of_link=True)

    def weighted(self, columns: Floats, coefficients: Floats) -> Floats:
        """Any columns, with the weights that the rows have at these coefficients."""
        return self.likelihood.linearise(self._means(coefficients), columns, of_link=True).jacobian

    def fit(self) -> _Fit:
        (found,) = descend(self, np.zeros((1, len(self.columns))), _PRECISION).constants
        means = self._means(found)
        _, jacobian, residuals = self.likelihood.linearise(means, self.columns, of_link=True)
        lengths, left, singular, right = scaled_svd(jacobian)
        kept = singular > _NEGLIGIBLE
        root, basis = left[:, kept] / singular[kept] / lengths, right[kept]
        scatter = self.likelihood.scatter(means, len(basis))
        deviation = max(self.likelihood.residual_deviation(scatter), _NEGLIGIBLE)
        fit = _Fit(found, deviation * root, scatter.freedom or np.inf, residuals, root @ basis)
        if dependence := widest(self.likelihood.dependence, basis, residuals / deviation):
            covariance, freedom = dependence[1]
            variances, directions = np.linalg.eigh(covariance)
            widened = fit.root @ directions * np.sqrt(variances.clip(0))
            return fit._replace(root=widened, freedom=freedom)
        return fit


class _Correction(NamedTuple):
    """The offset, and then the coefficients of some terms. A figure's error is a vector, with one
    part for each independent cause in either table, so errors combine as their figures do."""

    estimates: Floats
    errors: Floats
    freedom: float
    in_source: Floats  # each of the formula's coefficients, as refitted to the source
    source_errors: Floats
    promise: Floats  # of each term on offer: how much of the residuals it would take up

    def _reach(self, error: Floats, level: float = 0.05) -> float:
        return float(stdtrit(self.freedom, 1 - level / 2) * np.hypot.reduce(error))

    def is_clear(self, place: int, level: float) -> bool:
        return bool(abs(self.estimates[place]) > self._reach(self.errors[place], level))

    def difference(self, name: str, place: int) -> Difference:
        estimate, reach = float(self.estimates[place]), self._reach(self.errors[place])
        return Difference(name, estimate, estimate - reach, estimate + reach)

    def of_term(self, name: str, place: int, term: int, *, as_a_whole: bool = False) -> Difference:
        """For a `term` of the formula, whose ratio gets an interval too, by the delta method.
        With `as_a_whole`, the estimate at `place` is a share of the term's coefficient."""
        slope, slope_error = float(self.in_source[term]), self.source_errors[term]
        estimate, error = float(self.estimates[place]), self.errors[place]
        if as_a_whole:
            estimate, error = estimate * slope, error * slope + estimate * slope_error
        reach = self._reach(error)
        ratio_reach = self._reach((error - estimate / slope * slope_error) / slope) if slope else 0
        return Difference(name, estimate, estimate - reach, estimate + reach, slope, ratio_reach)


class _Tables:
    """Both tables in the terms on offer: the formula's own, and then the other columns."""

    def __init__(self, own: Rows, source: Rows, formula: Equation) -> None:
        sample, known = own.encoded(), [term.expression for term in formula.terms]
        extra = [feature for feature in sample.values if feature not in known]
        self.size, self.own, self.source = len(known), own, source
        self.names = term_names(formula)[: self.size]
        self.names += [term_names(sample.equation(0, [Term(1, each)]))[0] for each in extra]
        # A column that the source lacks may explain the user's rows, but cannot be compared.
        self.is_shared = [True] * self.size + [each.column in source.cells for each in extra]
        self.formula = formula
        self.in_own = np.vstack([self._terms(own), *(sample.values[each] for each in extra)])
        in_source = (
            read(each, sample.columns, source.cells) if is_shared else np.zeros(len(source))
            for each, is_shared in zip(extra, self.is_shared[self.size :], strict=True)
        )
        self.in_source = np.vstack([self._terms(source), *in_source])

    def _terms(self, rows: Rows) -> Floats:
        values = self.formula.values(rows.cells)
        return self.formula.transform(values, len(rows)).T[: self.size]

    def corrected(self, chosen: list[int], *, as_a_whole: bool = False) -> _Correction:
        """With the `chosen` terms; `as_a_whole` puts the formula's whole sum before them."""
        formula, own = self.formula, self.own
        fitted = sorted({*range(self.size), *chosen})
        start = np.array([formula.intercept, *(term.coefficient for term in formula.terms)])
        start = np.append(start, np.zeros(len(fitted) - self.size))
        theirs, mine = (_with_ones(each[fitted]) for each in (self.in_source, self.in_own))
        source = _Regression(_on_link(self.source, formula.scale), start @ theirs, theirs).fit()
        coefficients = start + source.coefficients

        sums = coefficients @ mine
        terms = np.vstack([*([sums] if as_a_whole else []), self.in_own[chosen]])
        likelihood = _on_link(replace(own, sigma=None), formula.scale)
        regression = _Regression(likelihood, sums, _with_ones(_centred(terms, own.weights)))
        fit = regression.fit()
        if as_a_whole:  # the factor on the sum applies to the source's errors too
            mine = mine + fit.coefficients[1] * _centred(mine, own.weights)
        passed_on = fit.solution @ regression.weighted(mine, fit.coefficients).T @ source.root
        errors = np.hstack([fit.root, -passed_on])
        source_errors = np.pad(source.root[1:], ((0, 0), (fit.root.shape[1], 0)))

        offered, taken = (
            regression.weighted(each, fit.coefficients)
            for each in (self.in_own, regression.columns)
        )
        offered = offered / np.abs(offered).max(axis=1, keepdims=True).clip(1e-300)
        rest = offered - offered @ fit.solution.T @ taken
        lengths = np.linalg.norm(rest, axis=1)
        promise = np.abs(rest @ fit.residuals) / np.where(lengths > _NEGLIGIBLE, lengths, np.inf)
        return _Correction(
            fit.coefficients, errors, fit.freedom, coefficients[1:], source_errors, promise
        )

    def clear_terms(self, *, as_a_whole: bool = False) -> list[int]:
        """Forward selection, until the most promising term's correction is not clear."""
        chosen: list[int] = []
        found = self.corrected(chosen, as_a_whole=as_a_whole)
        while found.promise.any() and len(self.own) - len(found.estimates) > _SPARE_ROWS:
            best = int(found.promise.argmax())
            found = self.corrected([*chosen, best], as_a_whole=as_a_whole)
            if not found.is_clear(-1, _LEVEL / len(self.names)):
                break
            chosen.append(best)
        return chosen

    def differ_in_proportion(self, chosen: list[int]) -> bool:
        """Whether all terms differ by one factor, as with other units: the whole sum then says
        more than the first of the `chosen` terms, and no term says more than the sum."""
        whole = self.corrected(chosen[:1], as_a_whole=True)
        return whole.is_clear(1, _LEVEL / len(self.names)) and not any(
            self.is_shared[each] for each in self.clear_terms(as_a_whole=True)
        )


def _with_ones(columns: Floats) -> Floats:
    return np.vstack([np.ones(columns.shape[1]), columns])


def _centred(columns: Floats, weights: Floats) -> Floats:
    return columns - (columns @ weights / weights.sum())[:, None]


def _on_link(rows: Rows, scale: Scale) -> Likelihood:
    """The likelihood of counts and shares, or else that of the target on the formula's scale."""
    if rows.family.is_discrete:
        return likelihood_of(rows, scale)
    return likelihood_of(replace(rows, target=rows.family.on(scale).link(rows.target)), "linear")


def differences(own: Rows, source: Rows, formula: Equation) -> tuple[Difference, ...] | None:
    """Only the clear ones. None if the user's target cannot be put on the formula's scale."""
    family = own.family.on(formula.scale)
    is_possible = family.scale == formula.scale and not (family.in_logs and own.target.min() <= 0)
    if not (is_possible and spread(own.target)):
        return None
    # An input that was held to the source's range would look like a change of slope beyond it.
    formula = with_limits(formula.without_limits(), formula.values(source.cells))
    tables = _Tables(own, source, formula)
    chosen = tables.clear_terms()
    in_proportion = tables.differ_in_proportion(chosen)
    if in_proportion:
        chosen = [each for each in chosen if not tables.is_shared[each]]
    found = tables.corrected(chosen, as_a_whole=in_proportion)
    listed = [found.difference(OFFSET, 0)] if found.is_clear(0, _LEVEL) else []
    if in_proportion:
        terms = enumerate(tables.names[: tables.size])
        return *listed, *(found.of_term(name, 1, term, as_a_whole=True) for term, name in terms)
    for place, term in enumerate(chosen, 1):
        if tables.is_shared[term] and found.is_clear(place, _LEVEL):
            name, is_extra = tables.names[term], term >= tables.size
            listed.append(
                found.difference(name, place) if is_extra else found.of_term(name, place, term)
            )
    return tuple(listed)
