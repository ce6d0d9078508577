"""Splits that predict later rows from earlier ones. Rows of one time stay together."""

import math
from typing import Any

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._errors import SteadfitError
from steadfit._search.validation.splits import FOLDS, Split, Splits

# The first split trains on this share of the times; or more, for two periods of a season, up to
# the second share.
_FIRST_SHARE, LATEST_START = 0.5, 0.85
# Misses follow one another, so a standard error counts each of so many runs of them as one.
_RUNS = 20
# Where keeping a held-out row's group out of training leaves less than this share of it, the
# groups span all times. They are then dealt into this many parts, each held out by itself.
_LEAST_KEPT, _PARTS = 0.6, 3


def forward_splits(
    times: Floats, groups: Integers | None, period: float, rng: np.random.Generator
) -> Splits:
    distinct, places = np.unique(times, return_inverse=True)
    step = float(np.median(np.diff(distinct)))
    first = max(
        math.floor(_FIRST_SHARE * len(distinct)),
        np.searchsorted(distinct, distinct[0] + 2 * period - step / 2),
    )
    later = np.arange(min(first, len(distinct) - 1), len(distinct))

    def split(block: Integers, among: Any = True) -> Split:
        held_out = np.isin(places, block) & among
        seen = False if groups is None else np.isin(groups, groups[held_out])
        return Split((places < block[0]) & ~np.asarray(seen), held_out)

    blocks = np.array_split(later, min(FOLDS, len(later)))
    folds = list(map(split, blocks))
    if groups is not None and any(
        s.training.sum() < _LEAST_KEPT * np.sum(places < b[0])
        for s, b in zip(folds, blocks, strict=True)
    ):
        parts = rng.permutation(groups.max() + 1)[groups] % _PARTS
        blocks = np.array_split(later, min(_PARTS, len(later)))
        folds = [split(block, parts == part) for block in blocks for part in range(_PARTS)]
    folds = [each for each in folds if each.held_out.any() and each.training.sum() > 1]
    if not folds:
        raise SteadfitError(
            "No split can predict later rows from earlier ones: too few rows come first."
        )
    runs = np.maximum(places - later[0], 0) * _RUNS // len(later)
    return Splits(folds, runs, times=times)


def reach(splits: Splits) -> float:
    """The furthest that a held-out row lies past its split's training rows."""
    times = splits.times
    assert times is not None
    return max(float(times[s.held_out].max() - times[s.training].max()) for s in splits.folds)
