"""The one statement of how a table's rows scatter about their means."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._likelihood.dependence import Dependence
from steadfit._likelihood.dispersion import Dispersion, Scatter
from steadfit._model.family import GAUSSIAN, Family
from steadfit._model.noise import EVEN, Noise


class Linearised(NamedTuple):
    """A weighted least-squares problem with the likelihood's own gradient and information."""

    loss: Floats
    jacobian: Floats  # (..., constants, rows)
    residuals: Floats


@dataclass(frozen=True)
class Likelihood:
    """A distribution with its link, a variance, and any dependence between the rows.

    The loss is the deviance, and with the residuals it is in units of `unit`, so that no square
    overflows. Means may have leading axes, for many sets of constants at once.
    """

    family: Family
    target: Floats
    # Each row's precision: its weight, times its trials or exposure, over its known variance.
    weights: Floats
    dispersion: Dispersion = field(default_factory=Dispersion)
    dependence: tuple[Dependence, ...] = ()
    noise: Noise = EVEN
    noise_factors: Floats | None = None  # what `noise` gives for these rows
    common_unit: float | None = None  # for parts of a table whose losses are to be added up

    def __len__(self) -> int:
        return int(self.target.shape[-1])

    def take(self, rows: np.ndarray) -> Self:
        by_row: dict[str, Any] = {
            name: value[rows]
            for name in self.__dataclass_fields__
            if isinstance(value := getattr(self, name), np.ndarray)
        }
        return replace(self, dependence=tuple(x.take(rows) for x in self.dependence), **by_row)

    def with_noise(self, noise: Noise, means: Floats, levels: np.ndarray | None = None) -> Self:
        return replace(self, noise=noise, noise_factors=noise.factors(means, levels))

    def without_noise(self) -> Self:
        """The likelihood with even noise, in place of any model of how the noise varies."""
        return replace(self, noise=EVEN, noise_factors=None)

    @cached_property
    def precisions(self) -> Floats:
        return self.weights if self.noise_factors is None else self.weights / self.noise_factors**2

    @cached_property
    def unit(self) -> float:
        if self.common_unit is not None:
            return self.common_unit
        means = self.family.first_means(self.target)
        sizes = np.abs(means) / self.family.deviation(means) * np.sqrt(self.precisions)
        return float(sizes.max()) or 1.0

    @cached_property
    def row_factors(self) -> Floats:
        """What each row's residual is multiplied by."""
        return np.sqrt(self.precisions) / self.unit

    @property
    def estimated_constants(self) -> int:
        """How many constants the dispersion and the noise model add to the curve's."""
        return self.dispersion.constants + self.noise.constants

    @property
    def has_plain_variance(self) -> bool:
        """Whether nothing is known of the variance, so that the residuals may show its shape."""
        return bool(self.dispersion.constants)

    @property
    def is_least_squares(self) -> bool:
        """Whether the loss is a weighted sum of squared differences from the target."""
        return self.family == GAUSSIAN

    def residuals(self, means: Floats) -> Floats:
        """The weighted deviance residuals, with a censored target taken as if it were measured."""
        return self.family.residuals(self.target, means) * self.row_factors

    def evaluate(self, means: Floats) -> tuple[Floats, Floats]:
        """The loss, and the residuals that a step should remove."""
        residuals = self.residuals(means)
        return (residuals**2).sum(axis=-1), residuals

    def linearise(self, means: Floats, slopes: Floats, *, of_link: bool) -> Linearised:
        """The weighted least-squares problem of one step of Fisher scoring.

        `slopes` is the Jacobian of the means, or with `of_link`, of their link.
        """
        factors = self.row_factors * self.family.deviation(means) ** (1 if of_link else -1)
        residuals = self.family.pearson_residuals(self.target, means) * self.row_factors
        return Linearised(self.evaluate(means)[0], slopes * factors[..., None, :], residuals)

    def residual_norm(self, means: Floats) -> float:
        """The root of the deviance, in the target's own units."""
        return self.unit * float(np.fmin(np.linalg.norm(self.residuals(means)), np.inf))

    def misfit(self, means: Floats, residual_norm: float) -> float:
        """−2 × the log-likelihood; for counts and shares, less that of a perfect fit."""
        constant = self.family.normalisers(self.target, self.precisions).sum()
        return self.dispersion.misfit(residual_norm, len(self)) + float(constant)

    def scatter(self, means: Floats, constants: int) -> Scatter:
        """The rows' scatter about a fit of so many constants, by Pearson's residuals."""
        freedom = max(len(self) - constants, 1)
        residuals = self.family.pearson_residuals(self.target, means) * self.row_factors
        deviation = self.unit * math.sqrt(residuals @ residuals / freedom)
        return self.dispersion.scatter(deviation, freedom)

    def residual_deviation(self, scatter: Scatter) -> float:
        """The deviation of the residuals that `linearise` gives, were the model right."""
        return scatter.assumed / self.unit

    def profile_rise(self, scatter: Scatter, quantile: float) -> float:
        """By how many residual deviations the root of the loss rises where t is `quantile`."""
        return quantile

    def completed_target(self, means: Floats) -> Floats:
        """The target, with its expected value in place of each limit."""
        return self.target

    def draw(self, means: Floats, deviation: float, rng: np.random.Generator) -> Self:
        """The same rows with a random target. For counts and shares, `deviation` is the root of
        the dispersion."""
        scores: Floats = rng.normal(size=len(self))
        for each in self.dependence:
            scores = each.correlated(scores, rng)
        return replace(self, target=self.family.draw(means, self.precisions, deviation, scores))
