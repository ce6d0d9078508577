"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Floats32: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def within(values: Any, low: Any, high: Any) -> Any:
    """`np.clip` without its checks, which on short arrays take longer than the work."""
    return np.minimum(np.maximum(values, low), high)
