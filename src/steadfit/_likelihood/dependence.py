"""Rows that are not independent: those of one subject, and those that follow one another in time.

Each kind says how it widens the constants' covariance. It works in whitened coordinates, where
`basis` (constants, rows) is an orthonormal basis of the Jacobian, and independent rows would give
the identity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from steadfit._arrays import Floats, Integers

# A group with this share of the information in some direction is alone in settling it.
_ALONE = 1 - 1e-6
# With more carry-over than this, a series has no level to estimate.
_MOST_CORRELATION = 0.98
# However closely rows follow one another, they leave this many degrees of freedom, and the
# constants take up at most this share of their variance.
_LEAST_FREEDOM, _MOST_TAKEN_UP = 3, 0.8


class Widening(NamedTuple):
    covariance: Floats
    freedom: int


class Dependence(Protocol):
    name: ClassVar[Literal["groups", "time"]]

    @property
    def units(self) -> np.ndarray:
        """Each row's group, or its time."""

    def take(self, rows: np.ndarray) -> Self: ...

    def widening(self, basis: Floats, residuals: Floats) -> Widening | None:
        """The constants' covariance and its freedom; None if independence gives the same.

        `residuals` are in units of their deviation.
        """

    def correlated(self, noise: Floats, rng: np.random.Generator) -> Floats:
        """Independent standard normal noise, made as dependent as these rows are."""


@dataclass(frozen=True)
class Groups:
    """Rows in independent groups, such as subjects, within which they may depend in any way."""

    codes: Integers
    correlation: float = 0.0  # between two rows of a subject; only a draw needs it

    name: ClassVar[Literal["groups", "time"]] = "groups"

    @property
    def units(self) -> np.ndarray:
        return self.codes

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows])

    def widening(self, basis: Floats, residuals: Floats) -> Widening | None:
        """The constants' covariance by the jackknife over groups, with one Gauss-Newton step each.

        What one group settles alone, such as its own constants, keeps the rows' variance.
        """
        order = np.argsort(self.codes, kind="stable")
        shifts, own = [], np.zeros((len(basis), len(basis)))
        for rows in np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1):
            directions, sizes, patterns = np.linalg.svd(basis[:, rows], full_matrices=False)
            is_own = sizes**2 > _ALONE
            steps = sizes * (patterns @ residuals[rows]) / np.where(is_own, np.inf, 1 - sizes**2)
            shifts.append(directions @ steps)
            own += directions[:, is_own] @ directions[:, is_own].T
        if np.trace(own) > len(basis) - 0.5:
            return None
        count, centred = len(shifts), shifts - np.mean(shifts, axis=0)
        return Widening((count - 1) / count * centred.T @ centred + own, count - 1)

    def correlated(self, noise: Floats, rng: np.random.Generator) -> Floats:
        shared = rng.normal(size=self.codes.max() + 1)[self.codes]
        return np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * noise


@dataclass(frozen=True)
class Serial:
    """Rows in time. A row's noise is its own, plus a part that all rows of its time share and that
    carries over to the next time (a first-order autoregression)."""

    times: Floats
    correlation: float = 0.0  # from one time to the next; only a draw needs it

    name: ClassVar[Literal["groups", "time"]] = "time"

    @property
    def units(self) -> np.ndarray:
        return self.times

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, times=self.times[rows])

    def widening(self, basis: Floats, residuals: Floats) -> Widening | None:
        places, count = np.unique(self.times, return_inverse=True)[1], len(residuals)
        if not (places.max() and residuals.any()):
            return None
        share, carried = _shared_and_carried(places, residuals)
        if not share:
            return None
        by_time = np.array([np.bincount(places, row) for row in basis], float)
        onward = by_time @ _carried_over(by_time, carried).T
        covariance = (1 - share) * np.eye(len(basis)) + share * (
            onward + onward.T - by_time @ by_time.T
        )
        # The residuals are smaller than the noise by what the constants took up of it.
        spare = max(count - len(basis), 1)
        left = count - min(np.trace(covariance), _MOST_TAKEN_UP * count)
        # The variance of an estimated long-run variance is mostly that of the carry-over.
        independent = spare * (1 - carried) / (1 + carried)
        freedom = max(round(independent), min(spare, _LEAST_FREEDOM))
        return Widening(covariance * spare / left, freedom)

    def correlated(self, noise: Floats, rng: np.random.Generator) -> Floats:
        _, firsts, places = np.unique(self.times, return_index=True, return_inverse=True)
        shocks = noise[firsts]
        shocks[1:] *= np.sqrt(1 - self.correlation**2)
        return _carried_over(shocks, self.correlation)[places]


def _shared_and_carried(places: Integers, residuals: Floats) -> tuple[float, float]:
    """The share of the variance that the rows of one time have in common, and its correlation
    from one time to the next."""
    counts, totals = np.bincount(places), np.bincount(places, residuals)
    variance, pairs = float(np.mean(residuals**2)), counts @ (counts - 1)
    shared = variance
    if pairs >= len(counts):
        within = (totals @ totals - residuals @ residuals) / pairs
        if within <= 0:
            return 0.0, 0.0
        shared = min(float(within), variance)
    carried = totals[1:] @ totals[:-1] / (counts[1:] @ counts[:-1]) / shared
    # Fitting takes up part of the carry-over: about this much, by Kendall's formula.
    carried += (2 + 4 * carried) / len(counts)
    return shared / variance, float(np.clip(carried, 0, _MOST_CORRELATION))


def _carried_over(series: Floats, correlation: float) -> Floats:
    from scipy.signal import lfilter  # slow to import, and only rows in time need it

    return lfilter([1], [1, -correlation], series)


def widest(
    kinds: Sequence[Dependence], basis: Floats, residuals: Floats
) -> tuple[Dependence, Widening] | None:
    """The kind of dependence that widens the errors most, and its covariance; None if none does.

    The other still counts for any constants that it widens more.
    """
    found = [(kind, own) for kind in kinds if (own := kind.widening(basis, residuals))]
    if not found:
        return None
    *others, (kind, widening) = sorted(found, key=lambda pair: np.trace(pair[1].covariance))
    for _, other in others:
        excess, directions = np.linalg.eigh(other.covariance - widening.covariance)
        added = directions * np.maximum(excess, 0) @ directions.T
        widening = widening._replace(covariance=widening.covariance + added)
    return kind, widening
