"""Standard errors where misses follow one another in time.

A row's miss is taken as its own noise, plus a part that all rows of its time share and that
carries over to the next time (a first-order autoregression).
"""

import numpy as np

from steadfit._arrays import Floats

_MOST_CORRELATION = 0.98


def serial_inflation(design: Floats, misses: Floats, times: Floats) -> tuple[Floats, float]:
    """For a `design` of orthonormal rows: a root of the matrix that widens the constants'
    covariance, and the share of the rows that count as independent."""
    places = np.unique(times, return_inverse=True)[1]
    counts, totals = np.bincount(places), np.bincount(places, misses)
    variance, pairs = float(misses @ misses) / len(misses), counts @ (counts - 1)
    if not variance > 0:
        return np.eye(len(design)), 1.0
    lagged = float(totals[1:] @ totals[:-1] / (counts[1:] @ counts[:-1]))
    shared = variance
    if pairs >= len(counts):
        shared = float(
            np.clip((totals @ totals - misses @ misses) / pairs, 1e-9 * variance, variance)
        )
    carried = lagged / shared
    # Fitting takes up part of the carry-over: about this much, by Kendall's formula.
    carried = float(np.clip(carried + (2 + 4 * carried) / len(counts), 0, _MOST_CORRELATION))
    by_time = np.array([np.bincount(places, row) for row in design])
    from scipy.signal import lfilter  # slow to import, and only rows in time need it

    onward = by_time @ lfilter([1], [1, -carried], by_time).T
    share = shared / variance
    inflation = (1 - share) * np.eye(len(design)) + share * (
        onward + onward.T - by_time @ by_time.T
    )
    # The misses are smaller than the noise by what the constants took up of it.
    left = max(len(misses) - np.trace(inflation), 0.2 * len(misses))
    sizes, directions = np.linalg.eigh(inflation * max(len(misses) - len(design), 1) / left)
    return directions * np.sqrt(np.maximum(sizes, 0)), (1 - carried**2) / (1 + carried**2)
