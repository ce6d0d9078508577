"""How well predicted chances match what happened."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from steadfit._arrays import Floats
from steadfit._model.constants_table import CONFIDENCE

# Fewer rows than this in a bin show mostly noise.
_ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS = 25, 3, 10


class Calibration(NamedTuple):
    """Predicted chances against observed shares, for each bin of rows with like chances."""

    predicted: Floats
    observed: Floats
    low: Floats  # of Wilson's interval for the observed share
    high: Floats


def calibration(events: Floats, chances: Floats, weights: Floats) -> Calibration:
    """Observed shares in bins of the chances. Bins are about even, and keep ties together."""
    count = int(np.clip(len(events) // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS))
    edges = np.quantile(chances, np.linspace(0, 1, count + 1)[1:-1])
    return _binned(events, chances, weights, np.searchsorted(edges, chances))


def observed_shares(events: Floats, x: Floats, weights: Floats) -> Calibration:
    """Observed shares in bins along `x`. A few distinct values have a bin each."""
    if len(np.unique(x)) <= _MOST_BINS:
        return _binned(events, x, weights, x)
    return calibration(events, x, weights)


def _binned(events: Floats, chances: Floats, weights: Floats, keys: np.ndarray) -> Calibration:
    bins = np.unique(keys, return_inverse=True)[1]
    trials = np.bincount(bins, weights)
    predicted, observed = (np.bincount(bins, weights * x) / trials for x in (chances, events))
    pull = ndtri((1 + CONFIDENCE) / 2) ** 2 / trials
    centre = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    return Calibration(predicted, observed, centre - reach, centre + reach)
