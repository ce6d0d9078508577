"""Starting values, drawn at random in the units of the table."""

import math
from functools import partialmethod

import numpy as np

from steadfit._arrays import Floats, Integers

_LIKELY_CENTRES = 3


def standing_out(x: Floats, target: Floats) -> Integers:
    """The rows in the order of their distance from a straight line, the furthest first."""
    x, target = (np.nan_to_num(each, posinf=0, neginf=0) for each in (x, target))
    x, target = (
        each / (np.abs(each).max() or 1.0) for each in (x - x.mean(), target - target.mean())
    )
    return np.argsort(-np.abs(target - x * (x @ target) / (x @ x or 1.0)), kind="stable")


class CurveGuesses:
    """Random starting values for a named curve of `x`. Each method draws one kind of constant."""

    def __init__(self, x: Floats, target: Floats, rng: np.random.Generator, count: int) -> None:
        self._rows = x, target
        self._x, self._rng, self._count = np.unique(x[np.isfinite(x)]), rng, count
        self._span = float(np.ptp(self._x)) or 1.0
        self._step = max(float(np.diff(self._x).min(initial=self._span)), self._span / 1e4)
        # Doses and times that are spaced by ratio crowd into a small part of their span.
        self._bulk = min(self._span, 4 * float(np.median(abs(self._x - np.median(self._x)))) or 1.0)
        self._periods = np.full(count, self._span)

    def _between(self, low: float, high: float) -> Floats:
        return np.exp(self._rng.uniform(math.log(low), math.log(high), self._count))

    def _signs(self) -> Floats:
        return self._rng.choice([-1.0, 1.0], self._count)

    def decay(self) -> Floats:
        return self._between(0.1 / self._span, max(1 / self._step, 30 / self._span))

    def rate(self) -> Floats:
        return self._signs() * self._between(0.1 / self._span, 40 / self._bulk)

    def place(self) -> Floats:
        return np.quantile(self._x, self._rng.random(self._count)) + self._rng.normal(
            0, self._bulk / 20, self._count
        )

    def centre(self) -> Floats:
        """Centres of a peak: half at the rows that stand out, as a narrow one is hard to hit."""
        x, target = self._rows
        at_rows = self._rng.choice(x[standing_out(x, target)[:_LIKELY_CENTRES]], self._count)
        return np.where(self._rng.random(self._count) < 0.5, at_rows, self.place())

    def width(self) -> Floats:
        return self._between(min(self._step, self._span / 100), 0.6 * self._span)

    def dose(self) -> Floats:
        sizes = np.abs(self._x[self._x != 0])
        return self._between(sizes.min() / 2, 3 * sizes.max())

    def shift(self) -> Floats:
        """Offsets that, added to x, keep it above zero in every row."""
        return self._between(0.02, 20) * self._span - self._x[0]

    def shape(self) -> Floats:
        return self._between(0.3, 6)

    def exponent(self) -> Floats:
        return self._signs() * self.shape()

    def period(self) -> Floats:
        """Periods, even in frequency, from about one cycle in all rows to one in every three."""
        most = min(len(self._x), self._span / float(np.median(np.diff(self._x)))) / 3
        self._periods = self._span / self._rng.uniform(0.7, max(most, 1.5), self._count)
        return self._periods

    def phase(self) -> Floats:
        """Places of a crest, within half of the periods drawn last from the middle of the rows."""
        return self._x.mean() + self._periods * self._rng.uniform(-0.5, 0.5, self._count)

    def _per(self, power: int) -> Floats:
        return self._signs() * (self._between(0.3, 30) / np.abs(self._x).max()) ** power

    per_x = partialmethod(_per, 1)
    per_square = partialmethod(_per, 2)
    per_cube = partialmethod(_per, 3)


def blind_guesses(
    columns: list[Floats], target: Floats, rng: np.random.Generator, count: int
) -> Floats:
    """Random starting values for a constant of which nothing is known.

    Each is a value of a column; or a power of a column's size, at times with the target's, times a
    wide factor of either sign.
    """
    table = np.array(columns or [np.ones(1)])
    sizes = np.concatenate([np.abs(table).mean(axis=1), np.ptp(table, axis=1)])
    powers = rng.choice([-3, -2, -1, 0, 1], count, p=[0.08, 0.12, 0.3, 0.25, 0.25])
    of_target = (np.abs(target).mean() or 1.0) ** rng.choice([-1.0, 0, 1], count, p=[0.1, 0.8, 0.1])
    with np.errstate(all="ignore"):
        guesses = rng.choice(np.where(sizes > 0, sizes, 1.0), count) ** powers * of_target
        guesses *= rng.lognormal(0, 1.5, count) * rng.choice([1, -1], count, p=[0.65, 0.35])
    values = rng.choice(table.ravel(), count) * rng.normal(1, 0.02, count)
    return np.where(rng.random(count) < 0.3, values, guesses)
