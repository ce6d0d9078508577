"""Estimating how the noise varies from row to row, by restricted maximum likelihood (REML)."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import chdtri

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


class _Weighted(NamedTuple):
    criterion: float  # −2 × the restricted log-likelihood
    residuals: Floats
    leverages: Floats


@dataclass(frozen=True)
class NoiseEstimator:
    """A fit made linear about its optimum, on which any model of the noise can be tried."""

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
        """Even noise, unless the rows clearly prefer a power of the curve or a size by level."""
        if self.spare < 2 or not self.residuals.any():
            return EVEN
        options = [EVEN, self.fitted("power"), self.fitted("level")]
        return min(options, key=lambda x: self._weighted(x).criterion + self._price(x))

    def _price(self, noise: Noise) -> float:
        return max(math.log(self.spare), _LEAST_PRICE) * noise.constants

    def fitted(self, model: NoiseModel) -> Noise:
        """Scaled so that its factors give each residual's deviation."""
        if self.spare < 1 or not self.residuals.any():
            return EVEN
        if model == "level":
            return EVEN if self.levels is None else self._by_level()
        noise = Noise(model, power=1.0, floor=noise_floor(self.means, self.target))
        if model == "power":
            best = minimize_scalar(
                lambda power: self._weighted(replace(noise, power=power)).criterion,
                bounds=_POWERS,
                options={"xatol": 1e-3},
            )
            noise = replace(noise, power=float(best.x))
        left = self._weighted(noise).residuals
        return replace(noise, scale=math.sqrt(left @ left / self.spare) or 1.0)

    def _by_level(self) -> Noise:
        codes, labels = pd.factorize(self.levels)
        pooled = math.sqrt(self.residuals @ self.residuals / self.spare)
        noise, sizes = EVEN, np.ones(len(labels))
        for _ in range(_LEVEL_ROUNDS):
            _, left, leverages = self._weighted(noise)
            spare, squares = np.bincount(codes, 1 - leverages), np.bincount(codes, left**2)
            own = sizes * np.sqrt(squares / np.maximum(spare, _LEAST_SPARE))
            before, sizes = sizes, np.where((spare > _LEAST_SPARE) & (own > 0), own, pooled)
            levels = tuple(zip(labels.tolist(), sizes.tolist(), strict=True))
            noise = Noise("level", pooled, by=str(self.by), levels=levels)
            if np.allclose(sizes, before, rtol=1e-3, atol=0):
                break
        return noise

    def _weighted(self, noise: Noise) -> _Weighted:
        """The linear fit again, with each row divided by its noise."""
        factors = noise.factors(self.means, self.levels)
        basis, triangle = np.linalg.qr((self.basis / factors).T)
        weighted = self.residuals / factors
        left = weighted - basis @ (weighted @ basis)
        determinants = np.log(factors).sum() + np.log(np.abs(triangle.diagonal())).sum()
        criterion = 2 * determinants + self.spare * math.log(left @ left + 1e-300)
        return _Weighted(float(criterion), left, (basis**2).sum(axis=1))


@dataclass(frozen=True)
class BlockNoiseEstimator(NoiseEstimator):
    """For levels that each have their own constants. A row's column of `basis` then holds its
    entries in its own level's basis."""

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
        factors, blocks = noise.factors(self.means, self.levels), self.blocks
        basis, weighted = self.basis / factors, self.residuals / factors
        # A direction that a level cannot see is all zeros, and must add nothing.
        unseen = (blocks.sums(self.basis**2).T == 0)[..., None] * np.eye(len(basis))
        information = blocks.products(basis, basis) * (1 + 1e-12 * np.eye(len(basis))) + unseen
        spread = blocks.fitted(basis, np.linalg.inv(information))
        left = weighted - blocks.fitted(spread, blocks.products(basis, weighted[None]))[0]
        determinants = 2 * np.log(factors).sum() + np.linalg.slogdet(information)[1].sum()
        criterion = determinants + self.spare * math.log(left @ left + 1e-300)
        return _Weighted(float(criterion), left, (spread * basis).sum(axis=0))


def noise_floor(means: Floats, target: Floats) -> float:
    """The curve's least size, or how far the noise or the curve reaches beyond zero."""
    sizes = np.abs(means)
    side = np.sign(means[sizes.argmax()])
    beyond = -min((side * means).min(), (side * target).min())
    least = sizes[sizes > 0].min(initial=np.inf)
    return float(max(least, beyond, 1e-12 * sizes.max())) if sizes.any() else 1.0
