"""From a plain fit to a mixed model: its starts, and the choice of random constants by BIC."""

import math
from collections.abc import Sequence
from dataclasses import replace

from steadfit._fitting.form_fit import TIE, FormFit
from steadfit._fitting.mixed import MixedFit
from steadfit._model.estimates import Parameter, RandomConstant

# A constant varies on the log scale only if that lowers the BIC by this much.
_LOG_PRICE = 1.0


def with_random_constants(plain: FormFit) -> FormFit:
    """The mixed model that the options ask for, or the plain fit itself if they ask for none."""
    if (asked := plain.options.random) is None:
        return _chosen(replace(plain, options=replace(plain.options, random=())))
    if not any(each.name in plain.form.names for each in asked):
        return plain
    best = _mixed(plain, asked, plain.parameters)
    for start in plain.other_optima:  # the groups may favour another than their pooled rows do
        if (other := _mixed(plain, asked, start)).misfit < best.misfit - TIE:
            best = replace(other, other_optima=[best.parameters])
    return best


def _mixed(plain: FormFit, random: Sequence[RandomConstant], start: Sequence[Parameter]) -> FormFit:
    options = replace(plain.options, random=tuple(random))
    fit = MixedFit.solved(plain.form, options, plain.data, start)
    return replace(fit, pooled=plain.pooled, other_optima=plain.other_optima)


def _criterion(fit: FormFit) -> float:
    """The BIC with a price for each log scale; infinite if a mixed model has not converged."""
    logs = sum(each.scale == "log" for each in fit.options.random or ())
    is_sound = fit.converged or not fit.options.random
    return fit.bic + _LOG_PRICE * logs if is_sound else math.inf


def _chosen(plain: FormFit) -> FormFit:
    """The mixed model with the least BIC, found by changing one constant's kind at a time."""
    names = list(dict.fromkeys(each.name for each in plain.parameters if not each.is_fixed))
    best, tried = plain, {frozenset[RandomConstant]()}
    while True:
        before, random = best, {each.name: each for each in best.options.random or ()}
        changes = [
            {**random, name: choice}
            for name in names
            for choice in (None, RandomConstant(name, "linear"), RandomConstant(name, "log"))
        ]
        for change in changes:
            trial = [each for name in names if (each := change.get(name))]
            if frozenset(trial) not in tried and not plain.options.deadline.has_spent():
                tried.add(frozenset(trial))
                best = min(best, _mixed(plain, trial, before.parameters), key=_criterion)
        if best is before:
            return best
