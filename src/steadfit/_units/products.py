"""The products of powers of some columns that have a given dimension (Buckingham's theorem)."""

from collections.abc import Sequence

import numpy as np

from steadfit._arrays import Floats
from steadfit._units.unit import TOLERANCE, Unit

# The exponents that the dimension leaves free are whole numbers up to the first figure, or up to
# less where that would give more combinations than the second.
_LARGEST_EXPONENT, _MOST_COMBINATIONS = 4, 80_000
# A root makes a product as unlikely as this much more of its exponents would.
_ROOT_PRICE = 1.5


def products_with(units: Sequence[Unit], wanted: Unit, power: int = 1) -> Floats:
    """The exponents, in shape (products, columns), of those that have the dimension of `wanted` to
    that power. The simplest come first. There are none if too many exponents are free."""
    bases = sorted({base for unit in (*units, wanted) for base in unit.dimension})
    matrix = np.array([[unit.dimension.get(base, 0.0) for unit in units] for base in bases])
    matrix = matrix.reshape(len(bases), len(units))
    goal = power * np.array([wanted.dimension.get(base, 0.0) for base in bases])
    bound = _independent_columns(matrix)
    free = [place for place in range(len(units)) if place not in bound]

    choices = _small_whole_numbers(len(free))
    exponents = np.zeros((len(choices), len(units)))
    exponents[:, free] = choices
    if bound:
        lacking = goal - exponents @ matrix.T
        exponents[:, bound] = np.round(lacking @ np.linalg.pinv(matrix[:, bound]).T * 12) / 12
    exponents = exponents[(np.abs(exponents @ matrix.T - goal) < TOLERANCE).all(axis=1)]
    sizes = np.abs(exponents).sum(axis=1) + _ROOT_PRICE * (exponents % 1 != 0).sum(axis=1)
    return exponents[np.argsort(sizes, kind="stable")]


def _independent_columns(matrix: Floats) -> list[int]:
    found: list[int] = []
    for place in range(matrix.shape[1] if matrix.size else 0):
        if np.linalg.matrix_rank(matrix[:, [*found, place]]) > len(found):
            found.append(place)
    return found


def _small_whole_numbers(count: int) -> Floats:
    """Every choice of that many, in shape (choices, count)."""
    if not count:
        return np.zeros((1, 0))
    largest = min(_LARGEST_EXPONENT, int((_MOST_COMBINATIONS ** (1 / count) - 1) / 2))
    if not largest:
        return np.zeros((0, count))
    return np.indices([2 * largest + 1] * count, float).reshape(count, -1).T - largest
