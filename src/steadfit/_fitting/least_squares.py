"""Linear least squares, for one problem or a batch, in any units."""

from typing import Any

import numpy as np

from steadfit._arrays import Floats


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
    units = np.abs(columns).max(axis=-1, keepdims=True) if not ridge else np.ones(1)
    units = np.where(units > 1e-300, units, np.inf)  # a column of zeros gets no slope
    columns = columns / units
    means, mean = intercept * (columns @ shares), np.asarray(intercept * (target @ shares))
    roots = np.sqrt(shares)
    left, singular, right = _svd((columns - means[..., None]) * roots)
    pulls = singular * (right @ ((target - mean[..., None]) * roots)[..., None])[..., 0]
    steps = pulls / np.where(singular > 1e-13, singular**2 + ridge, np.inf)
    slopes = np.where(finite[..., None], (left @ steps[..., None])[..., 0], np.nan)
    return mean - (slopes * means).sum(axis=-1), slopes / units[..., 0]


def slopes_of_last(columns: Floats) -> Floats:
    """The slopes of the last column on the others, with no intercept, for a batch of problems.

    `columns` has the shape (..., columns, rows). A QR factorisation first shrinks the rows to as
    many as there are columns, which keeps the solution and makes it several times cheaper.
    """
    if columns.shape[-2] > 2:
        columns = np.swapaxes(np.linalg.qr(columns.swapaxes(-2, -1), mode="r"), -2, -1)
    return regress(columns[..., :-1, :], columns[..., -1, :], intercept=False)[1]


def scaled_svd(slopes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The lengths of a Jacobian's rows, and the SVD of the Jacobian with rows of length one.

    A row of zeros has an infinite length, so that dividing by it gives zero.
    """
    tops = np.abs(slopes).max(axis=-1, keepdims=True)
    tops = np.where(tops > 1e-290, tops, np.inf)
    lengths = tops * np.maximum(np.linalg.norm(slopes / tops, axis=-1, keepdims=True), 1)
    return lengths, *_svd(slopes / lengths)


def _svd(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin SVD of a batch of matrices. Those of one row skip LAPACK's large overhead."""
    if matrices.shape[-2] != 1:
        return np.linalg.svd(matrices, full_matrices=False)
    lengths = np.sqrt((matrices * matrices).sum(axis=-1, keepdims=True))
    return np.ones_like(lengths), lengths[..., 0], matrices / (lengths + 1e-300)
