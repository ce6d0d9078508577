"""Which rows of a source follow the user's own relation, by a mixture of two regressions."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import rankdata, spearmanr

from steadfit._arrays import Floats, Integers
from steadfit._engine.decision_trees import Growth, grow
from steadfit._evolution.features import Data
from steadfit._evolution.gaussian_process import fit_gaussian_process

Predict: TypeAlias = Callable[[Floats], Floats]
Regress: TypeAlias = Callable[[Data], Predict]

# Each round refits both regressions in every fold. The groups have settled after so many.
_ROUNDS, _FOLDS = 8, 4
# With fewer rows than this, a source is not divided.
_LEAST_ROWS = 40
# A regression learns from at most this many rows, which bounds the time.
_MOST_ROWS = 600
# A regression is a ridge with this penalty, and then a few trees on its residuals.
_PENALTY = 3.0
_TREES = Growth(
    trees=25, max_depth=3, least_leaf=5, column_share=0.5, row_share=0.7, learning_rate=0.15
)
# What the user's rows expect is scaled by this as a column, so that the penalty hardly shrinks it.
_EMPHASIS = 3.0
# Residuals follow Student's t with so many degrees of freedom, so that no stray row makes a group.
_FREEDOM = 4
# No group claims to be exact: its residuals count as at least this share of the target's spread.
_LEAST_SCALE = 0.02
# Two groups must explain held-out rows better than one by so many standard errors.
_CLEAR = 2.0
# Pure noise makes two groups too, if it is skewed or flat. So the source's target must first depend
# on what the user's rows expect, at this level. Few rows may expect the wrong thing, so it is also
# enough to depend on a column, at the second level for all columns together.
_EXPECTED_LEVEL, _COLUMNS_LEVEL = 0.02, 0.005
# Uneven noise alone makes two such groups, but then both follow the user's rows. So their
# rank correlations with those must also differ by this much.
_LEAST_GAP = 0.3
# Two groups are one relation at two levels if their lines correlate so well.
_PARALLEL = 0.8
# Levels are told apart if the gap between them is so many times the sum of their deviations.
# Cutting any noise in two leaves a gap too: 1.3 if it is normal, and 1.7 if it is flat.
_APART = 2.0


class Agreement(NamedTuple):
    chances: Floats  # for each source row, that it follows the user's relation
    predictions: Floats  # of the user's rows by a model of those, in the source's units


def agreeing_rows(own: Data, source: Data, rng: np.random.Generator) -> Agreement:
    """Both tables have the same standardised columns; their targets may be in any units.

    Every chance is 1 unless the source holds two relations, of which one follows the user's rows
    far better than the other, or one relation at two distinct levels. Whether the chosen rows
    follow the user's well enough is for the caller to judge.
    """
    centre, unit = source.target.mean(), source.target.std()
    scores = source._replace(target=(source.target - centre) / (unit or 1.0))

    def agreement(chances: Floats) -> Agreement:
        rows = _weighted(scores, chances).take(chances >= chances.max() / 10)
        model = fit_gaussian_process(*rows.sample(_MOST_ROWS, rng), rng)
        return Agreement(chances, centre + unit * model.predict(own.columns))

    def fit(each: Agreement) -> float:
        # By ranks, or one stray row of the user's could choose the group.
        return correlation(rankdata(each.predictions), own._replace(target=rankdata(own.target)))

    may_divide = unit and len(source.target) >= _LEAST_ROWS
    if may_divide and (levels := _two_levels(scores, rng.spawn(1)[0])):
        # The smaller group is taken only if the user's rows are plainly at its level.
        smaller, larger = sorted(map(agreement, levels), key=lambda each: each.chances.sum())
        misses = [abs(np.mean(each.predictions - own.target)) for each in (smaller, larger)]
        return smaller if 2 * misses[0] < misses[1] else larger
    if may_divide and (groups := _two_groups(own, scores, rng)):
        worse, better = sorted(map(agreement, groups), key=fit)
        if fit(better) - fit(worse) > _LEAST_GAP:
            return better
    return agreement(np.ones(len(source.target)))


def correlation(predictions: Floats, data: Data) -> float:
    """The weighted correlation of `predictions` with the target, or 0 if either is constant."""
    (first, shared), (_, second) = np.cov(predictions, data.target, aweights=data.weights)
    return float(shared / np.sqrt(first * second)) if first * second > 0 else 0.0


def _two_levels(source: Data, rng: np.random.Generator) -> list[Floats]:
    """Each row's chance of being in either group, if the residuals of one regression form two that
    lie well apart and have the same slopes; or else nothing."""
    folds = rng.permutation(len(source.target)) % _FOLDS
    regress = partial(_regression, rng=rng)
    residuals = _residuals(source, folds, regress)
    is_high = residuals > residuals.mean()
    for _ in range(_ROUNDS):  # k-means
        if min(is_high.sum(), (~is_high).sum()) < _LEAST_ROWS / 2:
            return []
        high, low = residuals[is_high], residuals[~is_high]
        chances, is_high = 1.0 * is_high, residuals > (high.mean() + low.mean()) / 2
    are_apart = high.mean() - low.mean() > _APART * (high.std() + low.std())
    if not (are_apart and _are_parallel(source, chances)):
        return []
    chances = _divided(source, chances, folds, regress)[0]
    return [chances, 1 - chances]


def _are_parallel(source: Data, chances: Floats) -> bool:
    first, second = (
        _ridge(_weighted(source, each))(source.columns) for each in (chances, 1 - chances)
    )
    return correlation(first, source._replace(target=second)) > _PARALLEL


def _two_groups(own: Data, source: Data, rng: np.random.Generator) -> list[Floats]:
    """Each row's chance of being in either group; or nothing, if one regression does as well."""
    # A long tail would draw both regressions to its few rows.
    own, source = (each._replace(target=_normal_scores(each.target)) for each in (own, source))
    expected = _ridge(own)(source.columns)
    if not _has_signal(source, expected):
        return []
    folds = rng.permutation(len(source.target)) % _FOLDS
    expected = (expected - expected.mean()) / (expected.std() or 1.0)
    start = np.where(expected * source.target > 0, 0.9, 0.1)
    # Where the source has few rows for its columns, two curves of that one column divide it better.
    along = source._replace(columns=_EMPHASIS * expected[None])
    regress = partial(_regression, rng=rng)
    divisions = [_divided(each, start, folds, regress) for each in (source, along)]
    chances, log_densities = max(divisions, key=lambda division: division[1].mean())
    gains = log_densities - _log_densities(source, folds, regress)
    is_clear = gains.mean() > _CLEAR * gains.std() / np.sqrt(len(gains))
    return [chances, 1 - chances] if is_clear and not _is_spliced(source, chances, folds) else []


def _is_spliced(source: Data, chances: Floats, folds: Integers) -> bool:
    """Whether each group only joins the low rows at one end to the high rows at the other. Trees
    follow such a jump, but lines do not, so two parallel lines then fit better than the groups'."""
    start = np.where(_residuals(source, folds, _ridge) > 0, 0.9, 0.1)
    levels, by_level = _divided(source, start, folds, _ridge)
    by_group = np.logaddexp(*_shares(source, chances, folds, _ridge))
    return _are_parallel(source, levels) and by_level.mean() > by_group.mean()


def _normal_scores(values: Floats) -> Floats:
    return ndtri(rankdata(values) / (len(values) + 1))


def _has_signal(source: Data, expected: Floats) -> bool:
    """Whether the source's target depends on the user's predictions for it, or on any column."""
    level = _COLUMNS_LEVEL / len(source.columns)
    return _are_dependent(expected, source.target, _EXPECTED_LEVEL) or any(
        _are_dependent(column, source.target, level) for column in source.columns
    )


def _are_dependent(first: Floats, second: Floats, level: float) -> bool:
    """By the rank correlation of the values, or of their distances from the middle. The second
    shows two relations that would cancel in the first."""
    scores = np.array([_normal_scores(first), _normal_scores(second)])
    pairs = (each for each in (scores, np.abs(scores).round(6)) if np.ptp(each, axis=1).all())
    return any(spearmanr(*pair).pvalue < level for pair in pairs)


def _divided(
    source: Data, chances: Floats, folds: Integers, regress: Regress
) -> tuple[Floats, Floats]:
    """By expectation-maximisation from those `chances` of being in the first of two groups: each
    row's final chance, and its log density under the mixture."""
    for _ in range(_ROUNDS):
        first, second = _shares(source, chances, folds, regress)
        chances = expit(first - second).clip(1e-4, 1 - 1e-4)
    return chances, np.logaddexp(first, second)


def _shares(source: Data, chances: Floats, folds: Integers, regress: Regress) -> list[Floats]:
    """The logarithm of what either group adds to each row's density."""
    return [
        np.log(each.mean()) + _log_densities(_weighted(source, each), folds, regress)
        for each in (chances, 1 - chances)
    ]


def _residuals(data: Data, folds: Integers, regress: Regress) -> Floats:
    """Each row's, from a regression that has not seen it."""
    residuals = data.target.copy()
    for fold in range(_FOLDS):
        predict = regress(data.take(folds != fold))
        residuals[folds == fold] -= predict(data.columns[:, folds == fold])
    return residuals


def _log_densities(data: Data, folds: Integers, regress: Regress) -> Floats:
    """Each row's log density under a regression that has not seen it, up to a constant."""
    squares, variance = _residuals(data, folds, regress) ** 2, 1.0
    for _ in range(10):  # expectation-maximisation for the scale of Student's t
        damped = squares * (_FREEDOM + 1) / (_FREEDOM + squares / variance)
        variance = max(np.average(damped, weights=data.weights), _LEAST_SCALE**2)
    return -np.log(variance) / 2 - (_FREEDOM + 1) / 2 * np.log1p(squares / variance / _FREEDOM)


def _weighted(data: Data, chances: Floats) -> Data:
    return data._replace(weights=data.weights * chances)


def _ridge(data: Data) -> Predict:
    columns, target, weights = data
    centres, mean = columns @ weights / weights.sum(), np.average(target, weights=weights)
    centred = columns - centres[:, None]
    gram = (centred * weights) @ centred.T + _PENALTY * np.eye(len(columns))
    slopes = np.linalg.solve(gram, centred @ (weights * (target - mean)))
    return lambda new: mean + slopes @ (new - centres[:, None])


def _regression(data: Data, rng: np.random.Generator) -> Predict:
    data = data.sample(_MOST_ROWS, rng)
    line = _ridge(data)
    trees = grow(data.columns, data.target - line(data.columns), data.weights, _TREES, rng)
    return lambda new: line(new) + trees.predict(new)
