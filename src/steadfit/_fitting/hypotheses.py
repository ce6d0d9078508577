"""Tests of a fitted form: whether it misses its replicates, and whether levels share a constant."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.optimize import brentq

from steadfit._arrays import Flags, Floats, Integers
from steadfit._expression.tree import Label
from steadfit._fitting.confidence import has_profile
from steadfit._fitting.form_fit import SCORED, FormFit
from steadfit._fitting.objective import Objective
from steadfit._inference.comparisons import LACK_OF_FIT, SAME, chance_of_f
from steadfit._inference.constants import lengths
from steadfit._likelihood.dependence import widest
from steadfit._model.estimates import Estimates, FitTest
from steadfit._model.levels_table import levels_not_compared

# With fewer rows of yes or no for each setting, Pearson's statistic is far from χ².
_LEAST_TRIALS = 5
# The covariance of so many settings' means is more than any groups or times can show.
_MOST_DEPENDENT_SETTINGS = 100
# With fewer events, a setting's rows are often all zero, and its mean then seems to have no error.
_LEAST_EVENTS = 5
_LARGEST_T = 1e8


def same_constant_tests(fit: FormFit, estimates: Estimates) -> Iterator[FitTest]:
    """For each constant that differs by level, a test that all levels have one value of it.

    It refits with the constant shared, or uses Wald's test where the errors are corrected.

    Levels that have no curve take no part.
    """
    for name in dict.fromkeys(each.name for each in fit.parameters if each.level is not None):
        if has_profile(fit, estimates) and not fit.is_penalised:
            found = _by_sharing(fit, estimates, name)
        else:
            found = _by_wald(estimates, name)
        if found is not None and np.isfinite(found).all():
            yield FitTest(SAME + name, *map(float, found))


def _by_sharing(fit: FormFit, estimates: Estimates, name: str) -> tuple[float, float] | None:
    """The F statistic and p-value of the extra deviance when all levels share that constant."""
    likelihood, scatter = fit.data.likelihood, fit.scatter(len(estimates.covariance_root[0]))
    fit = _without(fit, left_out := levels_not_compared(estimates))
    if len(own := [p for p in fit.parameters if p.name == name]) < 2:
        return None
    typical = replace(own[0], level=None, estimate=float(np.median([p.estimate for p in own])))
    start = [typical, *(each for each in fit.parameters if each.name != name)]
    full, shared = fit.objective(), Objective(fit.form.expression, start, fit.data)
    with np.errstate(all="ignore"):
        constants, _ = shared.solved(SCORED._replace(steps=100), fit.options.deadline)
        # Without the levels that were left out, shared constants have another optimum.
        best = full.solved(SCORED, fit.options.deadline)[0] if left_out else full.start
        extra = shared.evaluate(constants)[0] - full.evaluate(best)[0]
    rise = float(np.sqrt(np.maximum(extra, 0))) / likelihood.residual_deviation(scatter)
    if not np.isfinite(rise) or fit.options.deadline.has_spent():
        return None
    rise = min(rise, likelihood.profile_rise(scatter, _LARGEST_T))
    t = brentq(lambda t: likelihood.profile_rise(scatter, t) - rise, 0, _LARGEST_T)
    count = len(own) - 1
    return t**2 / count, float(chance_of_f(t**2 / count, count, scatter.freedom))


def _without(fit: FormFit, levels: Collection[Label | None]) -> FormFit:
    """The fit without the rows and the constants of those levels. Its loss keeps its unit."""
    if not levels:
        return fit
    data = fit.data.take(~pd.Series(fit.data.levels, dtype=object).isin(levels).to_numpy())
    likelihood = replace(data.likelihood, common_unit=fit.data.likelihood.unit)
    kept = tuple(each for each in fit.parameters if each.level not in levels)
    return replace(fit, data=replace(data, likelihood=likelihood), parameters=kept)


def _by_wald(estimates: Estimates, name: str) -> tuple[float, float] | None:
    """The F statistic and p-value of Wald's test that the levels share that constant.

    It compares the levels in which the constant has an error, in logs where its intervals are.
    """
    pairs = zip(estimates.parameters, estimates.covariance_root, strict=True)
    left_out = levels_not_compared(estimates)
    own = [(p, root) for p, root in pairs if p.name == name and p.error and p.level not in left_out]
    if len(own) < 2:
        return None
    values, roots = np.array([each.estimate for each, _ in own]), np.array([x for _, x in own])
    if not estimates.is_profiled and all(p.interval and p.estimate > 0 for p, _ in own):
        values, roots = np.log(values), roots / values[:, None]
    common, errors = estimates.between_levels(roots)
    # The least that must have happened by chance, along the directions in common and in each level
    # alone, if the levels have one value. The floor serves where all directions are in common.
    errors = np.maximum(errors, 1e-6 * lengths(roots))
    design = np.column_stack([np.full(len(own), errors.min()), common]) / errors[:, None]
    design = np.vstack([design, np.eye(design.shape[1])[1:]])
    wanted = np.append((values - values[errors.argmin()]) / errors, np.zeros(common.shape[1]))
    left = wanted - design @ np.linalg.lstsq(design, wanted, rcond=1e-14)[0]
    return _f_of_wald(
        left @ left, len(own) - 1, estimates.freedom, estimates.dependence == "groups"
    )


def _f_of_wald(
    wald: float, count: int, freedom: float | None, is_from_groups: bool
) -> tuple[float, float] | None:
    """The F statistic and p-value for Wald's statistic of `count` contrasts.

    A covariance that is estimated from a few groups makes it Hotelling's T².
    """
    statistic = wald / count
    if is_from_groups and freedom is not None:
        statistic, freedom = statistic * (freedom - count + 1) / freedom, freedom - count + 1
        if freedom < 1:
            return None
    return statistic, float(chance_of_f(statistic, count, freedom))


def lack_of_fit_tests(fit: FormFit, estimates: Estimates) -> Iterator[FitTest]:
    """The test of the form against a free mean for each distinct input, if there are replicates."""
    if fit.data.levels is not None:  # a dead level's replicates would pass for degrees of freedom
        fit = _without(fit, set(fit.data.levels[~fit.live_rows]))
    data, rank = fit.data, sum(not each.is_at_bound for each in fit.parameters)
    columns = [*data.values.values(), *([] if data.levels is None else [data.levels])]
    table = pd.DataFrame(dict(enumerate([np.zeros(len(data)), *columns])))
    settings = table.groupby(list(table), dropna=False, sort=False).ngroup().to_numpy()
    count = settings.max() + 1
    is_yes_or_no = data.family.is_discrete and not any(data.target % 1) and data.family.possible[1]
    is_sparse = is_yes_or_no and data.weights.sum() < _LEAST_TRIALS * count
    if not rank < count < len(data) or is_sparse or fit.is_separated or estimates.random:
        return
    means = _Means(fit, settings)
    if not means.within > 1e-12 * (means.sums @ means.sums):  # the replicates are copies
        return
    found: tuple[float, float] | None
    if estimates.dependence is not None:
        found = _against_groups_or_times(fit, means)
    elif data.family.is_discrete:
        found = _against_chance(fit, means, rank)
    else:
        found = _against_replicates(fit, estimates, means, rank)
    if found is not None and np.isfinite(found).all():
        yield FitTest(LACK_OF_FIT, *map(float, found))


class _Means:
    """A fit's residuals, split into each setting's mean and the scatter about those."""

    def __init__(self, fit: FormFit, settings: Integers) -> None:
        self.settings, self._fit = settings, fit
        ones = np.ones((1, len(settings)))
        _, (slopes,), residuals = fit.data.likelihood.linearise(fit.means(), ones, of_link=False)
        slopes = slopes / np.abs(slopes).max()
        # Each setting's rows together have the length one.
        self.directions = slopes / np.sqrt(np.bincount(settings, slopes**2) + 1e-300)[settings]
        self.sums = np.bincount(settings, self.directions * residuals)
        self.scatter = residuals - self.directions * self.sums[settings]
        self.within = float(self.scatter @ self.scatter)

    def basis(self) -> Floats:
        """A basis of the changes that the constants can make to the settings' means, in shape
        (directions, settings)."""
        objective = self._fit.objective()
        rows = objective.basis(objective.start) * self.directions
        return np.reshape([np.bincount(self.settings, row) for row in rows], (-1, len(self.sums)))


def _against_replicates(
    fit: FormFit, estimates: Estimates, means: _Means, rank: int
) -> tuple[float, float]:
    """The F statistic and p-value of lack of fit against pure error.

    Uneven noise changes its null distribution (Box, 1954).
    """
    likelihood, between = fit.data.likelihood, float(means.sums @ means.sums)
    spare, variances = np.bincount(means.settings) - 1, np.ones(len(means.sums))
    if not estimates.is_weighted:
        variances[means.settings] = estimates.noise.factors(fit.means(), fit.data.levels) ** 2
    if estimates.level_directions or not np.ptp(variances):
        kept = 1 - rank / len(variances)
        expected, squares = kept * variances.sum(), kept * variances @ variances
    else:
        basis = means.basis()
        leverages = (basis**2).sum(axis=0)
        expected = variances @ (1 - leverages)
        squares = variances**2 @ (1 - 2 * leverages) + np.sum((basis * variances @ basis.T) ** 2)
    count = len(variances) - rank
    if not likelihood.dispersion.scatter(2.0, 1).freedom:  # the variance is known
        statistic = between * likelihood.unit**2 / count
        return statistic, float(chance_of_f(statistic, count, None))
    ratio = (between / expected) / (means.within / (variances @ spare))
    freedom = float((variances @ spare) ** 2 / (variances**2 @ spare))
    statistic = (between / count) / (means.within / spare.sum())
    # The unevenness was estimated from these same residuals, so it may only raise the p-value.
    plain = chance_of_f(statistic, count, spare.sum())
    return statistic, float(np.maximum(plain, chance_of_f(ratio, expected**2 / squares, freedom)))


def _against_chance(fit: FormFit, means: _Means, rank: int) -> tuple[float, float]:
    """The F statistic and p-value of lack of fit for counts and shares.

    The scatter is the family's own, or the replicates' if that is larger.
    """
    likelihood, settings, count = fit.data.likelihood, means.settings, len(means.sums) - rank
    weights, (least, most) = likelihood.precisions, likelihood.family.possible
    own = np.bincount(settings, weights * likelihood.target) / np.bincount(settings, weights)
    # Replicates that are all zero, or all successes, cannot differ, so they show no scatter.
    freedom = max(int((np.bincount(settings) - 1) @ ((own != least) & (own != most))), 1)
    within = likelihood.scatter(own[settings], len(settings) - freedom)
    deviance = likelihood.evaluate(fit.means())[0] - likelihood.evaluate(own[settings])[0]
    # One event where hardly any is expected inflates Pearson's statistic, and many small counts
    # inflate the deviance. A wrong form inflates both.
    between = np.clip(deviance, 0, means.sums @ means.sums)
    statistic = float(between / count / likelihood.residual_deviation(within) ** 2)
    return statistic, float(chance_of_f(statistic, count, within.freedom))


def _against_groups_or_times(fit: FormFit, means: _Means) -> tuple[float, float] | None:
    """The F statistic and p-value of lack of fit for dependent rows, by Wald's test of the
    settings' means. None where too few groups or times repeat a setting."""
    settings, dependence = means.settings, fit.data.likelihood.dependence
    count = len(means.sums)
    repeats = {x.name: pd.Series(x.units).groupby(settings).nunique() for x in dependence}
    if count > _MOST_DEPENDENT_SETTINGS or min(map(min, repeats.values())) < 2:
        return None
    deviation = np.sqrt(means.within / (len(settings) - count))
    free_means = (np.arange(count)[:, None] == settings) * means.directions
    if (found := widest(dependence, free_means, means.scatter / deviation)) is None:
        return None
    untested = np.vstack([means.basis(), np.eye(count)[_has_few_events(fit, settings)]])
    (kind, widening), missed = found, null_space(untested)
    covariance, sums = missed.T @ widening.covariance @ missed, means.sums @ missed / deviation
    if not len(sums) or np.linalg.matrix_rank(covariance) < len(sums):
        return None
    wald, freedom = float(sums @ np.linalg.solve(covariance, sums)), float(widening.freedom)
    if kind.name == "groups":
        left_by_means = 1 - 1 / repeats[kind.name].mean()
        # The jackknife overstates the variance of means that rest on only some of the groups.
        wald *= freedom / (freedom + 1) / left_by_means
        freedom = left_by_means * _effective_groups(missed.T @ free_means, kind.units)
    return _f_of_wald(wald, len(sums), freedom, kind.name == "groups")


def _has_few_events(fit: FormFit, settings: Integers) -> Flags:
    """Whether a setting has too few events, or failures, for its rows to show their variance."""
    family, weights = fit.data.family, fit.data.likelihood.precisions
    if not family.is_discrete:
        return np.zeros(settings.max() + 1, bool)
    totals = np.bincount(settings, weights)
    expected, seen = (
        totals * family.information(np.bincount(settings, weights * each) / totals)
        for each in (fit.means(), fit.data.target)
    )
    # Letting in a setting that has just enough by luck would bias the test.
    return (expected < _LEAST_EVENTS) & (seen < 3 * _LEAST_EVENTS)


def _effective_groups(directions: Floats, groups: Integers) -> float:
    """The effective number of groups behind a covariance of these directions of the rows.

    It is fewer than there are where each group has only some of the settings, such as one level's.
    """
    shares = (own.T @ own for _, own in pd.DataFrame(directions.T).groupby(groups))
    spread = sum(np.sum(each.to_numpy() ** 2) + np.trace(each) ** 2 for each in shares)
    return float(len(directions) * (len(directions) + 1) / spread)
