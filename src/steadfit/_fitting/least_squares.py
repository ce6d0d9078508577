"""Linear least squares, for one problem or a batch, in any units."""

from typing import Any

import numpy as np

from steadfit._arrays import Floats

_FLAT = 1e-13  # a direction this short, among columns of size one, is rounding


def regress(
    columns: Floats,
    target: Floats,
    weights: Floats | None = None,
    *,
    intercept: bool = True,
    ridge: float = 0.0,
) -> tuple[Any, Floats]:
    """The least-squares intercept and slopes, for `columns` of shape (..., columns, rows).

    Both are NaN where a column is not finite. `ridge` is added to each column's variance.
    """
    shares = np.ones(target.shape[-1]) if weights is None else weights
    shares = shares / shares.sum()
    finite = np.asarray(np.isfinite(columns).all(axis=(-2, -1)))
    columns = np.where(finite[..., None, None], columns, 0)
    units = np.ones(1) if ridge else _largest(columns)
    columns = columns / units
    means, mean = intercept * (columns @ shares), np.asarray(intercept * (target @ shares))
    roots = np.sqrt(shares)
    left, singular, right = _svd((columns - means[..., None]) * roots)
    pulls = singular * (right @ ((target - mean[..., None]) * roots)[..., None])[..., 0]
    steps = pulls / np.where(singular > _FLAT, singular**2 + ridge, np.inf)
    slopes = np.where(finite[..., None], (left @ steps[..., None])[..., 0], np.nan)
    return mean - (slopes * means).sum(axis=-1), slopes / units[..., 0]


def slopes_of_last(columns: Floats) -> Floats:
    """The slopes of the last column on the others, with no intercept, for a batch of problems.

    `columns` has the shape (..., columns, rows). This is the modified Gram-Schmidt method, which on
    a few columns is several times cheaper than LAPACK's. A column that adds nothing gets no slope.
    """
    units = _largest(columns)
    left, count = columns / units, columns.shape[-2] - 1
    loadings = []  # for each column, those of the later ones on its own part
    for _ in range(count):
        own, later = left[..., :1, :], left[..., 1:, :]
        squares = np.vecdot(own, own)
        loadings.append(np.vecdot(later, own) / np.where(squares < _FLAT**2, np.inf, squares))
        left = later - loadings[-1][..., None] * own
    slopes = np.empty((*columns.shape[:-2], count))
    for place, own in reversed(list(enumerate(loadings))):
        slopes[..., place] = own[..., -1] - np.vecdot(own[..., :-1], slopes[..., place + 1 :])
    return slopes / units[..., :-1, 0] * np.abs(columns[..., -1:, :]).max(axis=-1)


def _largest(rows: Floats) -> Floats:
    """The largest size in each row; infinity for zeros, so that dividing by it gives zero."""
    tops = np.abs(rows).max(axis=-1, keepdims=True)
    return np.where(tops > 1e-290, tops, np.inf)


def unit_rows(slopes: Floats) -> tuple[Floats, Floats]:
    """The lengths of a Jacobian's rows, infinite for zeros; and the rows divided by them."""
    tops = _largest(slopes)
    scaled = slopes / tops
    lengths = np.sqrt(np.maximum(np.vecdot(scaled, scaled), 1))[..., None]
    return tops * lengths, scaled / lengths


def scaled_svd(slopes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The lengths of a Jacobian's rows, and the SVD of the Jacobian with rows of length one."""
    lengths, rows = unit_rows(slopes)
    return lengths, *_svd(rows)


def _svd(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin SVD of a batch of matrices. Those of one row skip LAPACK's large overhead."""
    if matrices.shape[-2] != 1:
        return np.linalg.svd(matrices, full_matrices=False)
    lengths = np.sqrt((matrices * matrices).sum(axis=-1, keepdims=True))
    return np.ones_like(lengths), lengths[..., 0], matrices / (lengths + 1e-300)
