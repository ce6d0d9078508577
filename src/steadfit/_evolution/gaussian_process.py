"""A Gaussian process on standardised data: Matérn 5/2, with a length a column, plus a line."""

from dataclasses import dataclass
from typing import NamedTuple, Self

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
    first = np.vstack([-10 * a, 5 * np.vecdot(a.T, a.T), np.ones_like(a[0])])
    squares = first.T @ np.vstack([b, np.ones_like(b[0]), 5 * np.vecdot(b.T, b.T)])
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
        inverse = np.linalg.inv(_Kernel.at(self.logs, columns, weights).covariance)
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
    covariance = _Kernel.at(logs, columns, weights[most]).covariance
    dual = lapack.dposv(covariance.T, target[most], overwrite_a=True)[1]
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


class _Kernel(NamedTuple):
    """The rows' covariance at some parameters, and the parts of it that the gradient needs."""

    covariance: Floats
    curved: Floats  # the Matérn part
    steepness: Floats  # 3/5 of its derivative in minus half the squared distance

    @classmethod
    def at(cls, logs: Floats, columns: Floats, weights: Floats) -> Self:
        scaled = columns / np.exp(logs[3:, None])
        r = _distances(scaled, scaled)
        decay = np.exp(logs[0] - r)
        spread_decay = r * decay
        steepness = np.add(decay, spread_decay, out=decay)
        curved = r * spread_decay / 3 + steepness
        line = np.vstack([np.exp(logs[1] / 2) / len(columns) ** 0.5 * columns, np.ones(len(r))])
        covariance = line.T @ line.copy() + curved  # NumPy's symmetric product is slower here
        covariance.flat[:: len(r) + 1] += np.exp(logs[2]) / weights
        return cls(covariance, curved, steepness)


def _negative_log_posterior(
    logs: Floats, prior: Floats, columns: Floats, target: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Its value at the kernel's parameters, and its gradient in their logarithms."""
    covariance, curved, steepness = _Kernel.at(logs, columns, weights)
    factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    root = lapack.dtrtri(factor, lower=True)[0]
    slack = root.T @ root
    dual = slack @ target
    slack -= dual[:, None] * dual
    scaled, pull = columns / np.exp(logs[3:, None]), slack * steepness
    by_length = scaled**2 @ pull.sum(axis=1) - np.vecdot(scaled @ pull, scaled)
    by_variance = (
        np.vdot(slack, curved),
        np.exp(logs[1]) / len(columns) * np.vdot(columns @ slack, columns),
        np.exp(logs[2]) * slack.diagonal() @ (1 / weights),
    )
    gradient = np.concatenate([np.divide(by_variance, 2), 5 / 3 * by_length])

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
