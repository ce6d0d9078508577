"""The overall size of the scatter: estimated from the rows, known, or at least that of chance."""

import math
from typing import ClassVar, NamedTuple


class Scatter(NamedTuple):
    deviation: float  # of the weighted residuals, as they are
    assumed: float  # the deviation from which the constants' errors follow
    freedom: int | None  # the degrees of freedom of `assumed`, or None where it is known


class Dispersion:
    """A residual variance that is estimated from the residuals, as in ordinary least squares."""

    constants: ClassVar[int] = 1  # that it adds to an information criterion

    def scatter(self, deviation: float, freedom: int) -> Scatter:
        return Scatter(deviation, deviation, freedom)

    def misfit(self, residual_norm: float, rows: int) -> float:
        """−2 × the log-likelihood, but for its constant, given the root of the deviance."""
        return rows * (2 * math.log(residual_norm) - math.log(rows) + 1)


class Known(Dispersion):
    """A variance that is known: it is given for each row, or follows from its chance of a yes."""

    constants = 0

    def scatter(self, deviation: float, freedom: int) -> Scatter:
        return Scatter(deviation, 1.0, None)

    def misfit(self, residual_norm: float, rows: int) -> float:
        return residual_norm**2


class Quasi(Known):
    """The variance of Poisson or binomial chance, or more if the rows show more
    (quasi-likelihood)."""

    def scatter(self, deviation: float, freedom: int) -> Scatter:
        return Scatter(deviation, max(deviation, 1.0), freedom if deviation > 1 else None)

    def misfit(self, residual_norm: float, rows: int) -> float:
        if residual_norm**2 < rows:
            return residual_norm**2
        return Dispersion().misfit(residual_norm, rows)
