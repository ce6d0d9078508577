"""How a target scatters about its prediction. Other code asks the family, and never its name.

A formula's terms add up to a *sum*, which the family's link turns into a *mean*. A count is taken
as a rate with its exposure for a weight, and successes as a share with their trials.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from scipy.special import expit, logit, ndtr, xlogy

from steadfit._arrays import Floats

Scale: TypeAlias = Literal["linear", "log", "logit"]
FamilyName: TypeAlias = Literal["gaussian", "poisson", "binomial", "multinomial"]

# No chance or rate is taken to be nearer than this to its end, so that every deviance is finite.
_TINY = 1e-15
# A least-squares model's chances and rates are moved this share of the way to the typical one.
_DOUBT = 0.04


@dataclass(frozen=True)
class Family:
    """A distribution of the target, with its link. This base class is normal errors of one size."""

    name: ClassVar[FamilyName] = "gaussian"
    scale: ClassVar[Scale] = "linear"
    # Whether targets count events. Their variance then follows from the mean, they can be equal by
    # chance, and their link may be infinite, so that fits must iterate.
    is_discrete: ClassVar[bool] = False
    in_logs: ClassVar[bool] = False  # whether residuals are those of the target's logarithm
    possible: ClassVar[tuple[float | None, float | None]] = (None, None)
    measure: ClassVar[str] = "R²"  # what the score is called
    ratio: ClassVar[str] = ""  # what exp of a coefficient is called

    def on(self, scale: Scale) -> "Family":
        """The family in which a formula on that scale is fitted."""
        return LogNormal() if scale == "log" and not self.is_discrete else self

    def link(self, means: Any) -> Any:
        return means

    def mean(self, sums: Any) -> Any:
        return sums

    def residuals(self, target: Floats, means: Any) -> Floats:
        """The deviance residuals, whose squares add up to the deviance."""
        return means - target

    def constant_prediction(self, target: Floats, shares: Floats) -> Any:
        """The best prediction that uses no input, for rows whose weights are `shares` of one."""
        return shares @ target

    def contrasts(self, target: Floats) -> list[Floats]:
        """The numbers that a column may predict: the target, or an indicator of each class."""
        return [target]

    def pearson_residuals(self, target: Floats, means: Floats) -> Floats:
        return self.residuals(target, means)

    def deviation(self, means: Floats) -> Any:
        """The standard deviation of a target about each mean, up to a common factor."""
        return 1.0

    def information(self, means: Floats) -> Floats:
        """A row's working weight: one over the variance of its working response."""
        return np.ones_like(means)

    def working_response(self, target: Floats, sums: Floats) -> Floats:
        """The target on the link's scale, to first order about `sums`."""
        return self.link(target)

    def first_means(self, target: Floats) -> Floats:
        """Means from which a fit can start: near the targets, and with a finite link."""
        return target

    def softened(self, means: Floats, typical: float) -> Floats:
        """The means of a model that ignores the family, made possible and a little less sure."""
        return means

    def credible(self, weights: Floats) -> tuple[float | None, float | None]:
        """The least and greatest mean that rows of these weights can show; None for no limit."""
        return None, None

    def bias(self, target: Floats, sums: Floats, weights: Floats) -> float:
        """What to add to least-squares sums on the link's scale, for their means to be unbiased."""
        return 0.0

    def normalisers(self, target: Floats, weights: Floats) -> Floats:
        """What each row adds to −2 × the log-likelihood, whatever its mean."""
        return math.log(2 * math.pi) + 2 * np.log(self.deviation(target) / np.sqrt(weights))

    def skewness(self, means: Floats) -> Any:
        """The skewness of a single count or trial with each mean."""
        return 0.0

    def draw(self, means: Floats, weights: Floats, deviation: float, scores: Floats) -> Floats:
        """Random targets about the means, at the quantiles of the standard normal `scores`."""
        return self.mean(self.link(means) + deviation * scores / np.sqrt(weights))


class LogNormal(Family):
    """Errors that are a share of the prediction, so that they are even on the log scale."""

    scale, in_logs = "log", True

    def link(self, means: Any) -> Any:
        return np.log(means)

    def mean(self, sums: Any) -> Any:
        return np.exp(sums)

    def residuals(self, target: Floats, means: Any) -> Floats:
        return np.log(np.maximum(means / target, 1e-30))

    def deviation(self, means: Floats) -> Any:
        return np.abs(means)

    def bias(self, target: Floats, sums: Floats, weights: Floats) -> float:
        """Duan's smearing factor, as a logarithm."""
        top = float((residuals := np.log(target) - sums).max())
        return top + math.log(np.average(np.exp(residuals - top), weights=weights))


class _Discrete(Family):
    """A family of counts or shares, with its canonical link."""

    is_discrete = True
    measure = "deviance explained"

    def _inside(self, means: Any) -> Any:
        return np.clip(means, _TINY, (self.possible[1] or np.inf) - _TINY)

    def _deviances(self, target: Floats, means: Floats) -> Floats:
        raise NotImplementedError

    def residuals(self, target: Floats, means: Any) -> Floats:
        deviances = self._deviances(target, self._inside(means))
        return np.sign(means - target) * np.sqrt(np.maximum(deviances, 0))

    def pearson_residuals(self, target: Floats, means: Floats) -> Floats:
        return (means - target) / self.deviation(means)

    def deviation(self, means: Floats) -> Any:
        return np.sqrt(self.information(means))

    def working_response(self, target: Floats, sums: Floats) -> Floats:
        means = self.mean(sums)
        return sums + (target - means) / self.information(means)

    def first_means(self, target: Floats) -> Floats:
        half_event = 0.5 / (len(target) + 1)
        return (target + target.mean() * (1 - 2 * half_event) + half_event) / 2

    def softened(self, means: Floats, typical: float) -> Floats:
        inside = np.clip(means, 0, self.possible[1])
        return inside + _DOUBT * (typical - inside)

    def normalisers(self, target: Floats, weights: Floats) -> Floats:
        return np.zeros(len(target))

    def _events(self, means: Floats, sizes: Floats, dispersion: float) -> Any:
        """SciPy's distribution of the number of events in so much exposure, or so many trials."""
        raise NotImplementedError

    def draw(self, means: Floats, weights: Floats, deviation: float, scores: Floats) -> Floats:
        return self._events(means, weights, deviation**2).ppf(ndtr(scores)) / weights


class Poisson(_Discrete):
    name, scale, possible, ratio = "poisson", "log", (0.0, None), "rate ratio"

    def link(self, means: Any) -> Any:
        return np.log(self._inside(means))

    def mean(self, sums: Any) -> Any:
        return np.exp(np.minimum(sums, 300))

    def information(self, means: Floats) -> Floats:
        return self._inside(means)

    def skewness(self, means: Floats) -> Any:
        return 1 / self.deviation(means)

    def _deviances(self, target: Floats, means: Floats) -> Floats:
        return 2 * (xlogy(target, target / means) - target + means)

    def _events(self, means: Floats, sizes: Floats, dispersion: float) -> Any:
        from scipy import stats  # slow to import

        if dispersion <= 1:
            return stats.poisson(means * sizes)
        return stats.nbinom(means * sizes / (dispersion - 1), 1 / dispersion)


class Binomial(_Discrete):
    name, scale, possible, ratio = "binomial", "logit", (0.0, 1.0), "odds ratio"

    def link(self, means: Any) -> Any:
        return logit(self._inside(means))

    def mean(self, sums: Any) -> Any:
        return expit(sums)

    def information(self, means: Floats) -> Floats:
        inside = self._inside(means)
        return inside * (1 - inside)

    def skewness(self, means: Floats) -> Any:
        return (1 - 2 * means) / self.deviation(means)

    def _deviances(self, target: Floats, means: Floats) -> Floats:
        rest = 1 - target
        return 2 * (xlogy(target, target / means) + xlogy(rest, rest / (1 - means)))

    def _events(self, means: Floats, sizes: Floats, dispersion: float) -> Any:
        from scipy import stats  # slow to import

        if dispersion <= 1:
            return stats.binom(sizes, means)
        concentration = (sizes - dispersion) / (dispersion - 1)
        return stats.betabinom(sizes, means * concentration, (1 - means) * concentration)

    def credible(self, weights: Floats) -> tuple[float | None, float | None]:
        """Chances from about 1 / n to 1 − 1 / n, since n trials cannot show any beyond those."""
        least = float(f"{1 / max(weights.sum(), len(weights), 20):.1g}")
        return least, round(1 - least, 15)


@dataclass(frozen=True)
class Multinomial(_Discrete):
    """Three or more classes. A target is its class's place, and a mean is that class's chance."""

    classes: tuple[Any, ...] = ()
    reference: int = 0  # the place of the class that the others' log odds are against

    name, scale, possible = "multinomial", "logit", (0.0, None)

    def residuals(self, target: Floats, means: Any) -> Floats:
        return np.sqrt(-2 * np.log(np.clip(means, _TINY, 1))) * np.ones_like(target)

    def constant_prediction(self, target: Floats, shares: Floats) -> Any:
        places = target.astype(int)
        return np.bincount(places, shares)[places]

    def contrasts(self, target: Floats) -> list[Floats]:
        return [(target == place).astype(float) for place in range(len(self.classes))]


GAUSSIAN = Family()
FAMILIES: dict[str, Family] = {
    each.name: each for each in (GAUSSIAN, Poisson(), Binomial(), Multinomial())
}
