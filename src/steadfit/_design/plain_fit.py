"""Quick ridge regressions, whose residuals show how a table was made before any search."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import bulk_spread
from steadfit._model.rows import Rows

# A sample of this many rows shows a table's design as well as all of them.
MOST_ROWS = 1500
# A wide table is fitted on the columns and levels that follow the target best.
_MOST_FEATURES = 25
# Columns share this many bends, and the first few have products, so that a fit stays quick.
_BENDS, _MOST_BENDS, _MULTIPLIED = 30, 16, 5
# Straight effects are larger than bends, and are penalised less by this factor.
_STRAIGHT = 5.0
# A column counts towards nearness by its rank correlation with the target, and this much more.
_LEAST_STRENGTH = 0.05
_PENALTIES = np.geomspace(1e-6, 1e4, 21)


@dataclass(frozen=True)
class Fit:
    """A model fitted to some rows, with its expected value and residual for every row."""

    expected: Floats  # on the target's own scale
    residuals: Floats  # studentised up to a common factor, and positive where the target is higher
    log_likelihood: float  # of the fitted rows, as if each had been held out
    freedom: float


@dataclass(frozen=True)
class Transform:
    """asinh(y / knee), which is straight below the knee and a logarithm above it."""

    knee: float

    def forward(self, target: Floats) -> Floats:
        return np.arcsinh(target / self.knee)

    def backward(self, values: Floats) -> Floats:
        return self.knee * np.sinh(np.clip(values, -50, 50))

    def log_jacobian(self, target: Floats) -> float:
        return -float(np.log(np.hypot(self.knee, target)).sum())


def transforms(target: Floats) -> list[Transform]:
    """Three scales for the target, from linear to logarithmic."""
    sizes = np.abs(target[target != 0]) if target.any() else np.ones(1)
    smallest = sizes.min() / 100 if target.min() > 0 else np.quantile(sizes, 0.1)
    return [Transform(float(knee)) for knee in (100 * sizes.max(), np.median(sizes), smallest)]


class PlainFits:
    """Ridge regressions of a target on straight, logarithmic and bent effects of its columns."""

    def __init__(self, rows: Rows) -> None:
        self.target, self._transforms = rows.target, transforms(rows.target)
        self._weights = rows.weights / rows.weights.mean()
        numbers, levels, ranks = _features(rows)
        bends = _bends(ranks, levels)
        logs = [np.log(x) if x.min() > 0 else x for x in numbers]
        straight, logged, ranked = (
            _STRAIGHT * np.column_stack([np.zeros(len(rows)), *map(_standardised, each), *levels])
            for each in (numbers, logs, ranks)
        )
        bent = [np.column_stack([each, *bends]) for each in (straight, logged, ranked)]
        self._bases = [*bent, straight, logged]
        # Rows are neighbours if they are near in the columns that matter.
        own = pd.Series(rows.target).rank().to_numpy()
        strengths = np.abs((own - own.mean()) @ ranked) / (np.linalg.norm(ranked, axis=0) + 1e-300)
        self.places = ranked * (strengths + _LEAST_STRENGTH * own.std() * math.sqrt(len(own)))

    def bent(self, kept: Flags) -> Fit:
        """A ridge fit with smooth effects to the `kept` rows, flexible enough for most tables."""
        return next(self._fits(self._bases[0], kept, self._transforms[:1]))

    def power_law(self, kept: Flags) -> Fit:
        """A linear fit in logarithms to the `kept` rows, which is too stiff to bend to a slip."""
        return next(self._fits(self._bases[-1], kept, self._transforms[-1:]))

    def every(self, kept: Flags) -> list[Fit]:
        return [fit for basis in self._bases for fit in self._fits(basis, kept, self._transforms)]

    def _fits(self, basis: Floats, kept: Flags, scales: list[Transform]) -> Iterator[Fit]:
        """A ridge fit of the basis for each scale of the target.

        Its penalty has the least leave-one-out error among those that leave half the degrees of
        freedom.
        """
        weights, count = self._weights, int(kept.sum())
        shares = weights * kept / weights[kept].sum()
        centred = basis - shares @ basis
        weighted = centred[kept] * np.sqrt(weights[kept, None])
        variances, directions = np.linalg.eigh(weighted.T @ weighted)
        components = centred @ directions
        inverses = 1 / (np.maximum(variances, 0)[:, None] + _PENALTIES)
        leverages = weights[:, None] * (components**2 @ inverses + 1 / weights[kept].sum())
        spare = np.maximum(1 - leverages, 1e-9)
        constants = leverages[kept].sum(axis=0)
        is_modest = constants <= max(count / 2, constants[-1])
        for transform in scales:
            values = transform.forward(self.target)
            mean = shares @ values
            pulls = (weights * kept * (values - mean)) @ components
            fitted = mean + components @ (inverses * pulls[:, None])
            residuals = (values[:, None] - fitted) * np.sqrt(weights[:, None])
            errors = ((residuals / spare)[kept] ** 2).mean(axis=0)
            best = np.where(is_modest, errors, np.inf).argmin()
            variance = np.where(kept, spare[:, best], 1 + leverages[:, best])
            yield Fit(
                transform.backward(fitted[:, best]),
                residuals[:, best] / np.sqrt(variance),
                transform.log_jacobian(self.target[kept])
                - count / 2 * math.log(errors[best] + 1e-300),
                count - float(constants[best]),
            )


def likeliest(fits: list[Fit]) -> Fit:
    return max(fits, key=lambda fit: fit.log_likelihood)


def plain_residuals(rows: Rows) -> Floats:
    return likeliest(PlainFits(rows).every(np.ones(len(rows), bool))).residuals


def sampled(count: int) -> Flags:
    """Flags for a fixed random sample of at most `MOST_ROWS` among so many rows."""
    return np.random.default_rng(0).permutation(count) < MOST_ROWS


def _features(rows: Rows) -> tuple[list[Floats], list[Floats], list[Floats]]:
    """The numeric columns, the indicators of levels and the numeric columns' ranks, each list
    sorted by rank correlation with the target."""
    found: list[Floats] = []
    for cells in rows.cells.values():
        if cells.dtype == object:
            codes = pd.factorize(cells, use_na_sentinel=False)[0]
            (repeated,) = np.nonzero(np.bincount(codes) > 1)
            found += [(codes == code).astype(float) for code in repeated]
        elif not (blank := np.isnan(cells)).all():
            found.append(np.where(blank, np.median(cells[~blank]), cells))
    found = [x for x in found if x.min() < x.max()]
    ordinals = pd.DataFrame(np.array([rows.target, *found])).rank(axis=1).to_numpy()
    ranks = (ordinals - 0.5) / len(rows)
    centred = ranks - 0.5
    strengths = np.abs(centred[1:] @ centred[0]) / np.linalg.norm(centred[1:], axis=1)
    numbers, levels, their_ranks = [], [], []
    for place in np.argsort(-strengths, kind="stable")[:_MOST_FEATURES]:
        x = found[place]
        if ((x == x.min()) | (x == x.max())).all():
            levels.append(2.0 * (x == x.max()))
        else:
            numbers.append(x)
            their_ranks.append(ranks[1 + place])
    return numbers, levels, their_ranks


def _bends(ranks: list[Floats], levels: list[Floats]) -> list[Floats]:
    """Regressors for curves and interactions: cosines of each column's ranks, and products."""
    count = min(_BENDS // max(len(ranks), 1), _MOST_BENDS)
    waves = [
        4 / order**1.5 * np.cos(order * math.pi * x) for x in ranks for order in range(1, count + 2)
    ]
    factors = [*(3 * (x - 0.5) for x in ranks[:_MULTIPLIED]), *(x - 1 for x in levels[:3])]
    return waves + [first * second for first, second in combinations(factors, 2)]


def _standardised(values: Floats) -> Floats:
    """The values centred on their median, over a robust spread, and clipped at ±1,000."""
    return np.clip((values - np.median(values)) / (bulk_spread(values) or 1.0), -1e3, 1e3)
