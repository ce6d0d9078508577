"""Likelihood-ratio tests of what a mixed model leaves within its groups."""

from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import stats

from steadfit._arrays import Floats
from steadfit._fitting.least_squares import scaled_svd
from steadfit._fitting.mixed import MixedFit
from steadfit._fitting.objective import FLAT
from steadfit._likelihood.variance import noise_floor
from steadfit._model.noise import Noise

_DEGREE = 4  # of the polynomial in a column's ranks that stands for any pattern


def chance_of_pattern(fit: MixedFit, column: Floats) -> float:
    """The p-value of the F test that a polynomial in the column adds nothing to a mixed model."""
    model, places = fit.linear.model, 2 * stats.rankdata(column) / len(column) - 1
    shapes = legvander(places, _DEGREE).T * fit.data.likelihood.without_noise().row_factors
    *_, singular, basis = scaled_svd(np.vstack([model.fixed, shapes]))
    wider = replace(model, fixed=basis[singular > FLAT])
    added, spare = len(wider.fixed) - len(model.fixed), len(column) - len(wider.fixed)
    spare -= fit.effects.size
    if added < 1 or spare < 1:
        return 1.0
    before, after = (each.solve(fit.variances).squares for each in (model, wider))
    return float(stats.f.sf((before / after - 1) * spare / added, added, spare))


def power_of_noise(fit: MixedFit) -> tuple[float, float]:
    """The power of the curve that a mixed model's noise follows, and its p-value against zero."""
    model, means = fit.linear.model, fit.linear.means
    noise = Noise("power", power=1.0, floor=noise_floor(means, fit.data.target))
    sizes = np.log(noise.factors(means))
    uneven = replace(model, noise_design=(sizes - sizes.mean())[None])
    even = model.likeliest(fit.variances, restricted=True)
    best = uneven.likeliest(even._replace(noise=np.zeros(1)), restricted=True)
    gain = model.solve(even, restricted=True).criterion
    gain -= uneven.solve(best, restricted=True).criterion
    return float(best.noise[0]), float(stats.chi2.sf(gain, 1))
