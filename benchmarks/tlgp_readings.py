"""Other ways to read TLGP's paper, which says neither how weights start nor how parents are chosen.

Each replaces one step of the search for the length of a run.
"""

from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np

from steadfit._evolution import tlgp
from steadfit._evolution.mixture import agreeing_rows

_tournaments = tlgp._tournaments
_SAMPLED_ROWS = 20


def _sparse_start(_: Any, source: Any, settings: Any, rng: np.random.Generator) -> np.ndarray:
    """Each vector samples a few rows, so that the champions differ."""
    draws = rng.random((settings.weight_vectors, len(source.target)))
    return (draws < _SAMPLED_ROWS / len(source.target)).astype(np.float32)


def _mixture_start(own: Any, source: Any, settings: Any, rng: np.random.Generator) -> np.ndarray:
    draws = rng.uniform(0.5, 1, (settings.weight_vectors, len(source.target)))
    return (draws * agreeing_rows(own, source, rng).chances).astype(np.float32)


def _champions_breed(fitness: np.ndarray, pairs: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(fitness.argmin(axis=1), (pairs, 2))


def _summed_fitness(fitness: np.ndarray, pairs: int, rng: np.random.Generator) -> np.ndarray:
    return _tournaments(fitness.sum(axis=0, keepdims=True), pairs, rng)


READINGS = {
    "sparse start": {"_first_vectors": _sparse_start},
    "mixture start": {"_first_vectors": _mixture_start},
    "champions breed": {"_tournaments": _champions_breed},
    "summed fitness": {"_tournaments": _summed_fitness},
}


def reading(name: str) -> AbstractContextManager[Any]:
    return patch.multiple(tlgp, **READINGS[name])
