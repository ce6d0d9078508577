"""Estimating how the noise varies from row to row, by restricted maximum likelihood (REML)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.linalg import lapack, orth
from scipy.optimize import minimize_scalar
from scipy.special import chdtri, fdtrc

from steadfit._arrays import Floats
from steadfit._likelihood.blocks import Blocks
from steadfit._model.noise import EVEN, Noise, NoiseModel

_POWERS = (-1.0, 2.0)  # counts have a half, and a constant relative error has one
_LEVEL_ROUNDS = 8
# A level with fewer spare degrees of freedom than this cannot show its own noise.
_LEAST_SPARE = 0.9
# On very few rows BIC asks too little of a constant, so each must also pass a test at about 5%.
_LEAST_PRICE = 4.0
# Of hundreds of levels BIC asks far too much, so theirs need only pass a test at this chance.
_PLATE_CHANCE = 1e-3
# The residuals bend if a polynomial of this degree in the fitted means takes up more of them than
# it would by this chance.
_BEND_DEGREE, _BEND_CHANCE = 3, 0.002
_DEPENDENT = 1e-8  # a regressor adds nothing if the others leave under this share of it


class _Weighted(NamedTuple):
    residuals: Floats
    leverages: Floats


@dataclass(frozen=True)
class NoiseEstimator:
    """Estimates how the noise varies, from a fit that is made linear about its optimum."""

    basis: Floats  # orthonormal, of the Jacobian: (constants, rows)
    residuals: Floats
    means: Floats
    target: Floats
    by: str | None
    levels: np.ndarray | None

    @property
    def spare(self) -> int:
        return len(self.residuals) - len(self.basis)

    def likeliest(self) -> Noise:
        """The noise model that BIC prefers: even, a power of the curve, or a size by level."""
        if self.spare < 2 or not self.residuals.any():
            return EVEN
        options = [EVEN, self.fitted("power"), self.fitted("level")]
        return min(options, key=lambda x: self._criterion(x) + self._price(x))

    def likeliest_beside_misfit(self, row_factors: Floats) -> Noise:
        """The noise model that BIC prefers once any clear bend is taken from the residuals.

        A form that misses a bend has large residuals at one end, which would pass for uneven
        noise. The bend still adds to the noise's overall size, as it does for even noise.
        """
        if (bent := self.with_clear_bend(row_factors)) is None:
            return self.likeliest()
        noise = bent.likeliest()
        return noise if noise is EVEN else noise.times(self._deviation() / bent._deviation())

    def with_clear_bend(self, row_factors: Floats) -> Self | None:
        """The fit with a polynomial in its own means added, if that is significant; else None.

        This is Ramsey's RESET test. It must pass under both the likeliest noise and a fitted
        power, since a polynomial also takes up the few noisiest rows. `row_factors` are what each
        residual was multiplied by.
        """
        if not (span := np.ptp(self.means)):
            return None
        places = 2 * (self.means - self.means.min()) / span - 1
        bent = self.with_terms(legvander(places, _BEND_DEGREE).T * row_factors)
        if bent.spare < 2 or self.chance_of_gain(bent, bent.fitted("power")) > _BEND_CHANCE:
            return None
        return bent if self.chance_of_gain(bent, bent.likeliest()) < _BEND_CHANCE else None

    def with_terms(self, terms: Floats) -> Self:
        """The linear fit with further regressors, given in shape (terms, rows)."""
        terms = terms / np.abs(terms).max()
        return replace(self, basis=orth(np.vstack([self.basis, terms]).T, _DEPENDENT).T)

    def chance_of_gain(self, wider: Self, noise: Noise) -> float:
        """The p-value of the F test that `wider` fits no better than this fit, under that noise."""
        if (added := self.spare - wider.spare) < 1 or wider.spare < 1:
            return 1.0
        before, after = (np.sum(each._weighted(noise).residuals ** 2) for each in (self, wider))
        ratio = max(float(before / (after + 1e-300)) - 1, 0) * wider.spare / added
        return float(fdtrc(added, wider.spare, ratio))

    def _deviation(self, noise: Noise = EVEN) -> float:
        """The standard deviation of the residuals, each divided by its factor of `noise`."""
        left = self._weighted(noise).residuals
        return math.sqrt(left @ left / self.spare) or 1.0

    def _price(self, noise: Noise) -> float:
        return max(math.log(self.spare), _LEAST_PRICE) * noise.constants

    def fitted(self, model: NoiseModel) -> Noise:
        """That model of the noise, fitted by REML. Its factors give each residual's deviation."""
        if self.spare < 1 or not self.residuals.any():
            return EVEN
        if model == "level":
            return EVEN if self.levels is None else self._by_level()
        return self._power if model == "power" else self._following_the_curve(model)

    @cached_property
    def _power(self) -> Noise:
        """Each test asks for it again, and on many rows it is slow."""
        return self._following_the_curve("power")

    def _following_the_curve(self, model: NoiseModel) -> Noise:
        noise = Noise(model, power=1.0, floor=noise_floor(self.means, self.target))
        if model == "power":
            best = minimize_scalar(
                lambda power: self._criterion(replace(noise, power=power)),
                bounds=_POWERS,
                options={"xatol": 1e-3},
            )
            noise = replace(noise, power=float(best.x))
        return replace(noise, scale=self._deviation(noise))

    def _by_level(self) -> Noise:
        codes, labels = pd.factorize(self.levels)
        pooled = math.sqrt(self.residuals @ self.residuals / self.spare)
        noise, sizes = EVEN, np.ones(len(labels))
        for _ in range(_LEVEL_ROUNDS):
            left, leverages = self._weighted(noise)
            spare, squares = np.bincount(codes, 1 - leverages), np.bincount(codes, left**2)
            own = sizes * np.sqrt(squares / np.maximum(spare, _LEAST_SPARE))
            before, sizes = sizes, np.where((spare > _LEAST_SPARE) & (own > 0), own, pooled)
            levels = tuple(zip(labels.tolist(), sizes.tolist(), strict=True))
            noise = Noise("level", pooled, by=str(self.by), levels=levels)
            if np.allclose(sizes, before, rtol=1e-3, atol=0):
                break
        return noise

    def _weighted(self, noise: Noise) -> _Weighted:
        """Refit the linear model with each row divided by its factor of `noise`."""
        factors = noise.factors(self.means, self.levels)
        basis, weighted = np.linalg.qr((self.basis / factors).T).Q, self.residuals / factors
        return _Weighted(weighted - basis @ (weighted @ basis), (basis**2).sum(axis=1))

    def _criterion(self, noise: Noise) -> float:
        """−2 × the restricted log-likelihood."""
        factors = noise.factors(self.means, self.levels)
        log_determinant, squares = self._determinant_and_squares(factors)
        misfit = self.spare * math.log(squares + 1e-300)
        return float(2 * np.log(factors).sum() + log_determinant + misfit)

    def _determinant_and_squares(self, factors: Floats) -> tuple[float, float]:
        """With each row divided by its factor: the log determinant of the information, and the
        residuals' sum of squares. Both stand on the diagonal of one QR factorisation."""
        rows = np.vstack([self.basis, self.residuals]) / factors
        diagonal = np.abs(lapack.dgeqrf(rows.T, overwrite_a=True)[0].diagonal())
        return 2 * np.log(diagonal[:-1]).sum(), diagonal[-1] ** 2


@dataclass(frozen=True)
class BlockNoiseEstimator(NoiseEstimator):
    """Estimates how the noise varies across a plate, whose levels have their own constants.

    A row's column of `basis` holds its entries in its own level's basis.
    """

    blocks: Blocks
    rank: int  # of the whole Jacobian

    @property
    def spare(self) -> int:
        return len(self.residuals) - self.rank

    def _price(self, noise: Noise) -> float:
        if noise.levels:
            return float(chdtri(noise.constants, _PLATE_CHANCE))
        return super()._price(noise)

    def _weighted(self, noise: Noise) -> _Weighted:
        return self._by_blocks(noise.factors(self.means, self.levels))[1]

    def _determinant_and_squares(self, factors: Floats) -> tuple[float, float]:
        information, (left, _) = self._by_blocks(factors)
        return np.linalg.slogdet(information)[1].sum(), float(left @ left)

    def _by_blocks(self, factors: Floats) -> tuple[Floats, _Weighted]:
        """Each level's information, and the refit with each row divided by its factor."""
        blocks, basis, weighted = self.blocks, self.basis / factors, self.residuals / factors
        # A direction that a level cannot see is all zeros, and must add nothing.
        unseen = (blocks.sums(self.basis**2).T == 0)[..., None] * np.eye(len(basis))
        information = blocks.products(basis, basis) * (1 + 1e-12 * np.eye(len(basis))) + unseen
        spread = blocks.fitted(basis, np.linalg.inv(information))
        left = weighted - blocks.fitted(spread, blocks.products(basis, weighted[None]))[0]
        return information, _Weighted(left, (spread * basis).sum(axis=0))


def noise_floor(means: Floats, target: Floats) -> float:
    """The size of the curve below which noise that follows it stops shrinking.

    It is the curve's least size, or how far the targets or the curve reach beyond zero.
    """
    sizes = np.abs(means)
    side = np.sign(means[sizes.argmax()])
    beyond = -min((side * means).min(), (side * target).min())
    least = sizes[sizes > 0].min(initial=np.inf)
    return float(max(least, beyond, 1e-12 * sizes.max())) if sizes.any() else 1.0
