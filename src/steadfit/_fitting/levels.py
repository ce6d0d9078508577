"""From a pooled fit to one with constants for each level of `by`, and with random ones."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from steadfit._columns.cells import name_order
from steadfit._expression.tree import Label
from steadfit._fitting.form_fit import TIE, FormFit
from steadfit._fitting.global_search import QUICK, search_constants
from steadfit._fitting.objective import with_estimates
from steadfit._fitting.plate import Plate, PlateFit
from steadfit._fitting.plate_search import searched_levels
from steadfit._fitting.random_constants import with_random_constants
from steadfit._likelihood.censoring import CensoredLikelihood
from steadfit._model.estimates import FEW_LEVELS, MOST_JOINT_LEVELS, Parameter

# The choice of what is shared may take this share of a time limit. The folds need the rest.
_TIME_FOR_SHARING = 0.7


def fit_by_level(pooled: FormFit, rng: np.random.Generator | None) -> FormFit:
    """The fit with constants for each level of `by`, and with any random constants.

    If the options leave `shared` open, constants are shared one by one while the BIC falls.
    """
    options = pooled.options
    if options.by is None:
        return with_random_constants(pooled)
    fit = with_random_constants(fit_levels(pooled, options.shared or (), rng))
    pooled = replace(pooled, options=fit.options)  # the random constants are now chosen
    while options.shared is None:
        shared = {each.name for each in fit.parameters if each.level is None}
        trials = [
            with_random_constants(fit_levels(pooled, {*shared, name}, rng))
            for name in fit.form.names
            if name not in shared and not options.deadline.has_spent(_TIME_FOR_SHARING)
        ]
        if (best := min([fit, *trials], key=_bic_if_determined)) is fit:
            break
        fit = best
    return fit


def _bic_if_determined(fit: FormFit) -> tuple[int, float]:
    return max(0, fit.count + 1 - len(fit.data)), fit.bic


def fit_levels(
    pooled: FormFit, shared: Collection[str], rng: np.random.Generator | None
) -> FormFit:
    """Fit all levels of `by`, with constants of their own but for the `shared` ones.

    With `rng`, each level also searches for a start of its own.
    """
    data = pooled.data
    assert data.levels is not None
    levels = sorted(set(data.levels), key=lambda x: name_order(x) if isinstance(x, str) else x)
    own = [p.name for p in pooled.parameters if p.name not in shared and not p.is_fixed]
    start = _for_each_level(pooled.parameters, own, levels)
    joint = replace(pooled, pooled=pooled, other_optima=())
    # Censored rows tie the levels together, through the deviation that they all share.
    if own and len(levels) > FEW_LEVELS and not isinstance(data.likelihood, CensoredLikelihood):
        plate = _as_plate(
            pooled, start if rng is None else _plate_start(pooled, start, levels, rng)
        )
        needs_penalty = data.is_linked and plate.has_separated_level()
        if not needs_penalty or len(levels) > MOST_JOINT_LEVELS:
            return plate
    fit = joint.restarted(start)
    return fit if rng is None or not own else _searched_one_by_one(fit, own, levels, rng)


def _for_each_level(
    parameters: tuple[Parameter, ...], own: Collection[str], levels: list[Label]
) -> list[Parameter]:
    return [replace(p, level=x) for p in parameters for x in (levels if p.name in own else [None])]


def _as_plate(pooled: FormFit, start: list[Parameter]) -> PlateFit:
    return replace(PlateFit.solved(pooled.form, pooled.options, pooled.data, start), pooled=pooled)


def _plate_start(
    pooled: FormFit, start: list[Parameter], levels: list[Label], rng: np.random.Generator
) -> list[Parameter]:
    """Starting values for each level of a plate, from a search in all levels at once.

    A shared constant starts from the median of the levels' own, since unlike curves pool badly.
    """
    form, data, deadline = pooled.form, pooled.data, pooled.options.deadline
    plate = Plate(form.expression, start, data)
    if plate.is_shared.any():
        free = [each.name for each in pooled.parameters if not each.is_fixed]
        apart = Plate(form.expression, _for_each_level(pooled.parameters, free, levels), data)
        table = searched_levels(form, apart, rng, deadline)
        table = np.where(plate.is_shared, np.median(table, axis=0), table)
        plate = Plate(form.expression, with_estimates(start, plate.constants(table)), data)
    return list(with_estimates(start, plate.constants(searched_levels(form, plate, rng, deadline))))


def _searched_one_by_one(
    fit: FormFit, own: Collection[str], levels: list[Label], rng: np.random.Generator
) -> FormFit:
    best = {(each.name, each.level): each for each in fit.parameters}
    for level in levels:
        if fit.options.deadline.has_spent():
            break
        rows = fit.data.take(np.asarray(fit.data.levels == level))
        mine = [
            replace(p, level=None) if p.level is not None else p.fixed()
            for p in fit.parameters
            if p.level in (None, level)
        ]
        if len(rows) > len(own) and (found := search_constants(fit.form, mine, rows, QUICK, rng)):
            now, other = (FormFit.solved(fit.form, fit.options, rows, x) for x in (mine, found[0]))
            better = other if other.misfit < now.misfit - TIE else now
            best |= {
                (p.name, level): replace(p, level=level) for p in better.parameters if p.name in own
            }
    return fit.restarted(list(best.values()))
