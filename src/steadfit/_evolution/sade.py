"""Self-adaptive differential evolution (Qin, Huang and Suganthan, 2009) in the unit cube."""

from collections import deque
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Flags, Floats, Integers

STRATEGIES = ("rand/1", "rand-to-best/2", "rand/2", "current-to-rand/1")
# A vector and the five distinct others that a strategy may draw.
LEAST_VECTORS = 6

_SCALE_MEAN, _SCALE_SPREAD = 0.5, 0.3
_FIRST_CROSSOVER_MEAN, _CROSSOVER_SPREAD = 0.5, 0.1
# Added to each success rate, so that no strategy dies out.
_LEAST_RATE = 0.01


class _Round(NamedTuple):
    strategies: Integers
    crossover_rates: Floats
    succeeded: Flags


class SaDE:
    """Call `propose` for trial vectors, score them, and hand the scores to `select`.

    The caller gives the parents' scores each time, so the function may change between rounds.
    """

    def __init__(
        self, vectors: Floats, rng: np.random.Generator, learning_period: int = 50
    ) -> None:
        self.vectors = vectors.copy()
        self.probabilities = np.full(len(STRATEGIES), 1 / len(STRATEGIES))
        self.crossover_means = np.full(len(STRATEGIES), _FIRST_CROSSOVER_MEAN)
        self._rng = rng
        self._rounds: deque[_Round] = deque(maxlen=learning_period)

    def propose(self, scores: Floats) -> Floats:
        """One trial for each vector. Lower scores are better."""
        rng, x, (count, length) = self._rng, self.vectors, self.vectors.shape
        self._strategies = rng.choice(np.arange(len(STRATEGIES)), (count,), p=self.probabilities)
        self._crossover_rates = self._draw_crossover_rates()

        crossed = rng.random(x.shape, np.float32) < self._crossover_rates[:, None]
        crossed[np.arange(count), rng.integers(length, size=count)] = True
        crossed[self._strategies == STRATEGIES.index("current-to-rand/1")] = True
        trials = np.where(crossed, self._mixtures(int(scores.argmin())).astype(x.dtype) @ x, x)

        outside = (trials < 0) | (trials > 1)
        trials[outside] = rng.random(np.count_nonzero(outside))
        self._trials = trials
        return trials

    def select(self, scores: Floats, trial_scores: Floats) -> Flags:
        """A trial that is no worse replaces its parent. Returns which did."""
        succeeded = trial_scores <= scores
        self.vectors[succeeded] = self._trials[succeeded]
        self._rounds.append(_Round(self._strategies, self._crossover_rates, succeeded))
        if len(self._rounds) == self._rounds.maxlen:
            self._learn()
        return succeeded

    def _mixtures(self, best: int) -> Floats:
        """The matrix that turns the vectors into their mutants, each a weighted sum of them."""
        rng, count = self._rng, len(self.vectors)
        x = np.eye(count)
        r1, r2, r3, r4, r5 = x[np.argsort(rng.random((count, count)) + x)[:, :5].T]
        F, K = rng.normal(_SCALE_MEAN, _SCALE_SPREAD, (count, 1)), rng.random((count, 1))
        mutants = (
            r1 + F * (r2 - r3),
            x + F * (x[best] - x) + F * (r1 - r2) + F * (r3 - r4),
            r1 + F * (r2 - r3) + F * (r4 - r5),
            x + K * (r1 - x) + F * (r2 - r3),
        )
        return np.array(mutants)[self._strategies, np.arange(count)]

    def _draw_crossover_rates(self) -> Floats:
        means = self.crossover_means[self._strategies]
        rates = np.full(len(means), -1.0)
        while (outside := (rates < 0) | (rates > 1)).any():
            rates[outside] = self._rng.normal(means[outside], _CROSSOVER_SPREAD)
        return rates

    def _learn(self) -> None:
        strategies, rates, succeeded = map(np.concatenate, zip(*self._rounds, strict=True))
        shares = np.full(len(STRATEGIES), _LEAST_RATE)
        for strategy in range(len(STRATEGIES)):
            tried = strategies == strategy
            if succeeded[tried].any():
                shares[strategy] += succeeded[tried].mean()
                self.crossover_means[strategy] = np.median(rates[tried & succeeded])
        self.probabilities = shares / shares.sum()
