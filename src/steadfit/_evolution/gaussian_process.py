"""A Gaussian process on standardised data: Matérn 5/2, with a length a column, plus a line."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from steadfit._arrays import Floats

# The kernel's parameters are tuned on at most this many rows, since the cost is cubic.
_TUNING_ROWS = 200
_TUNING_STEPS = 14
# Beyond this many rows, the rest are left out altogether.
_MOST_ROWS = 1000
# New rows at a time, so that their distances stay in the cache.
_BATCH = 64
# Weak normal priors on the logarithms keep a few rows from overfitting many lengths.
_LENGTH_SPREAD = 1.0  # of each length about their mean
_MEAN_LENGTH_SPREAD = 1.0  # of that mean about the typical distance between rows
_VARIANCES = np.log([0.5, 0.2, 0.1])  # of the curved part, the line and the noise
_VARIANCE_SPREAD = 2.0
_LOG_BOUNDS = (-12.0, 8.0)


def _distances(a: Floats, b: Floats) -> Floats:
    """Between each row of `a` and each of `b`, times √5, as the Matérn kernel takes them."""
    squares = (-10 * a.T) @ b
    squares += 5 * (a * a).sum(axis=0)[:, None]
    squares += 5 * (b * b).sum(axis=0)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


@dataclass(frozen=True)
class GaussianProcess:
    columns: Floats  # (columns, rows)
    logs: Floats  # of the kernel's three variances, and then of each column's length
    curved: Floats  # each training row's weight in the curved part
    slopes: Floats
    intercept: float
    # On the tuning rows: the log of how much likelier it makes them than noise of variance one.
    evidence: float

    def predict(self, columns: Floats) -> Floats:
        lengths = np.exp(self.logs[3:, None])
        new, known = ((each / lengths).astype(np.float32) for each in (columns, self.columns))
        predictions = self.slopes @ columns + self.intercept
        for start in range(0, len(predictions), _BATCH):
            r = _distances(new[:, start : start + _BATCH], known)
            predictions[start : start + _BATCH] += (1 + r * (1 + r / 3)) * np.exp(-r) @ self.curved
        return predictions

    def leave_one_out_error(self, columns: Floats, target: Floats, weights: Floats) -> float:
        """The mean squared error of its kernel on these rows. The cost is cubic in their number."""
        inverse = np.linalg.inv(sum(_covariances(self.logs, columns, weights)[0]) + 1)
        return float(np.average((inverse @ target / np.diag(inverse)) ** 2, weights=weights))


def fit_gaussian_process(
    columns: Floats, target: Floats, weights: Floats, rng: np.random.Generator
) -> GaussianProcess:
    """Tuned by marginal likelihood. A row's noise is inversely proportional to its weight."""
    order = rng.permutation(len(target))
    few, most = order[:_TUNING_ROWS], order[:_MOST_ROWS]
    logs, loss = _tune(columns[:, few], target[few], weights[few])
    columns = columns[:, most]
    evidence = (target[few] @ target[few] + np.log(len(few))) / 2 - loss
    parts, _ = _covariances(logs, columns, weights[most])
    dual = lapack.dposv(sum(parts) + 1, target[most])[1]
    curved, straight = np.exp(logs[:2])
    slopes = straight / len(columns) * (columns @ dual)
    return GaussianProcess(
        columns,
        logs,
        (curved * dual).astype(np.float32),
        slopes,
        float(dual.sum()),
        float(evidence),
    )


def _tune(columns: Floats, target: Floats, weights: Floats) -> tuple[Floats, float]:
    """The logarithms of the kernel's parameters, and their negative log posterior."""
    start = np.concatenate([_VARIANCES, np.full(len(columns), np.log(2 * len(columns)) / 2)])
    tuned = minimize(
        _negative_log_posterior,
        start,
        (start, columns, target, weights),
        method="L-BFGS-B",
        jac=True,
        bounds=[_LOG_BOUNDS] * len(start),
        options={"maxfun": _TUNING_STEPS, "ftol": 1e-4},
    )
    return tuned.x, tuned.fun


def _covariances(logs: Floats, columns: Floats, weights: Floats) -> tuple[list[Floats], Floats]:
    """The Matérn, linear and noise covariances of the rows, and the first's derivative.

    That is in minus half the squared distance, from which the gradient in the lengths follows.
    """
    (curved, straight, noise), lengths = np.split(np.exp(logs), [3])
    scaled = columns / lengths[:, None]
    r = _distances(scaled, scaled)
    decay = curved * np.exp(-r)
    line = straight / len(columns) * (columns.T @ columns)
    return [(1 + r + r * r / 3) * decay, line, np.diag(noise / weights)], 5 / 3 * (1 + r) * decay


def _negative_log_posterior(
    logs: Floats, prior: Floats, columns: Floats, target: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Its value at the kernel's parameters, and its gradient in their logarithms."""
    parts, steepness = _covariances(logs, columns, weights)
    factor = lapack.dpotrf(sum(parts) + 1)[0]
    inverse = lapack.dpotri(factor)[0]
    inverse += np.triu(inverse, 1).T
    dual = inverse @ target
    slack = inverse - np.outer(dual, dual)
    scaled, pull = columns / np.exp(logs[3:, None]), slack * steepness
    by_length = scaled**2 @ pull.sum(axis=1) - (scaled @ pull * scaled).sum(axis=1)
    gradient = np.concatenate([[np.vdot(slack, part) / 2 for part in parts], by_length])

    offsets = logs - prior
    shared = offsets[3:].mean()
    by_prior = np.concatenate(
        [
            offsets[:3] / _VARIANCE_SPREAD**2,
            (offsets[3:] - shared) / _LENGTH_SPREAD**2
            + shared / len(columns) / _MEAN_LENGTH_SPREAD**2,
        ]
    )
    value = target @ dual / 2 + np.log(np.abs(np.diag(factor))).sum() + offsets @ by_prior / 2
    return float(value), gradient + by_prior
