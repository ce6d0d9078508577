"""The covariance of a plate's constants, as a small block for each level."""

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._fitting.covariance import Covariance, notes_on, square_root
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.objective import FLAT
from steadfit._fitting.plate import Factored, Plate, PlateFit
from steadfit._likelihood.dependence import widest


def plate_covariance(fit: PlateFit) -> Covariance:
    """The covariance of a plate's constants, allowing for uneven noise, groups or time."""
    plate, likelihood, means = fit.plate(), fit.data.likelihood, fit.means()
    found = plate.factored(plate.start)
    shared_root, shared_basis, is_seen = _shared(plate, found)
    live = fit.live_rows
    is_live = np.isin(np.arange(len(plate.blocks)), plate.blocks.codes[live])
    rank = int(found.ranks[is_live].sum()) + len(shared_basis)
    scatter = likelihood.take(live).scatter(means[live], rank)
    deviation, noise = likelihood.residual_deviation(scatter), likelihood.noise
    factors: Floats = np.ones(len(means))
    if fit.options.variance == "auto" and likelihood.has_plain_variance and not fit.is_exact:
        noise = fit.noise_estimator().likeliest()
        if noise.model != "constant":
            noise = noise.times(1 / deviation)
            factors = noise.factors(means, fit.data.levels)
    own = plate.blocks.products(found.basis * factors, found.basis * factors)
    freedoms = np.where(is_live & bool(noise.levels), plate.blocks.sizes - found.ranks, 0)
    dependence = None
    for level, rows in enumerate(plate.blocks.rows() if likelihood.dependence else ()):
        kinds = [each.take(rows) for each in likelihood.dependence]
        basis = found.basis[: found.ranks[level], rows]
        if widened := widest(kinds, basis, found.residuals[rows] / (deviation or 1)):
            dependence, (covariance, freedoms[level]) = widened[0].name, widened[1]
            own[level, : len(basis), : len(basis)] = covariance
    common = shared_root @ square_root((shared_basis * factors) @ (shared_basis * factors).T)
    by_level = [(found.drifts + np.diag(plate.is_shared)) @ common, found.roots @ square_root(own)]
    root = np.zeros((len(fit.parameters), common.shape[1] + own.shape[1]))
    root[plate.places] = deviation * np.concatenate(by_level, axis=2)
    seen = np.zeros(len(root), bool)
    seen[plate.places] = found.is_seen | is_seen
    notes = notes_on(fit.parameters, seen)
    level_freedom = {plate.labels[x]: int(freedoms[x]) for x in np.flatnonzero(freedoms > 0)}
    freedom = int(np.median(list(level_freedom.values()))) if level_freedom else scatter.freedom
    return Covariance(
        root, notes, freedom, scatter.deviation, noise, dependence, own.shape[1], level_freedom
    )


def _shared(plate: Plate, found: Factored) -> tuple[Floats, Floats, Flags]:
    """The shared constants' covariance root, their orthonormal basis, and which are determined."""
    is_free = (plate.start[0] != plate.bounds[0]) & (plate.start[0] != plate.bounds[1])
    lengths, left, singular, right = scaled_svd(found.shared * is_free[:, None])
    kept = singular > FLAT
    is_seen = (left[:, kept] ** 2).sum(axis=1) > 1 - FLAT
    return left[:, kept] / singular[kept] / lengths, right[kept], is_seen
