"""Random numbers in kernels: SplitMix64 (Steele, Lea and Flood, 2014) on a one-word state."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from steadfit._engine.compiling import helper

State: TypeAlias = NDArray[np.uint64]

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def new_state(rng: np.random.Generator) -> State:
    return rng.integers(2**63, size=1, dtype=np.uint64)


@helper
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return word ^ (word >> np.uint64(31))


@helper
def uniform(state: State) -> float:
    """A number from [0, 1)."""
    state[0] += _STEP
    return float(scramble(state[0]) >> np.uint64(11)) * 2.0**-53


@helper
def below(state: State, count: int) -> int:
    """A whole number from 0 to count - 1."""
    return int(uniform(state) * count)
