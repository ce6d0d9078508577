"""The tests and derived quantities of a form, which need its rows and so are kept at its fit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats
from steadfit._export.form_text import form_text
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import substituted
from steadfit._fitting.confidence import profile_of
from steadfit._fitting.curves import CURVES, LD50
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.hypotheses import lack_of_fit_tests, same_constant_tests
from steadfit._fitting.mirrors import own_names
from steadfit._model.estimates import Definition, Estimates, Quantities
from steadfit._progress import Deadline


def with_answers(fit: FormFit, estimates: Estimates) -> Estimates:
    """The estimates with the curve's derived quantities, the fit's tests and a profiler added.

    A search that chose the terms, or what the levels share, leaves no test a meaning; and a curve
    that was chosen for fitting well cannot then be tested for that.
    """
    is_searched = fit.form.is_open or (fit.options.by is not None and fit.options.shared is None)
    estimates = replace(
        estimates,
        definitions=tuple(_definitions(fit)),
        is_searched=is_searched,
        common_noise=_common_noise(fit, estimates),
    )
    if not (is_searched or fit.is_exact):
        is_given = estimates.kind == "form"
        tests = (
            *(lack_of_fit_tests(fit, estimates) if is_given else ()),
            *same_constant_tests(fit, estimates),
        )
        estimates = replace(estimates, tests=tests)
    if not estimates.is_profiled:
        return estimates
    # Later questions have all the time that they need, and no use for the other fits.
    options = replace(fit.options, deadline=Deadline())
    alone = replace(fit, options=options, pooled=None, given=None, other_optima=())
    return replace(estimates, profiler=partial(_profile, alone, estimates))


def _definitions(fit: FormFit) -> Iterator[Definition]:
    """The quantities that a named curve derives, written in the form's own constants."""
    if fit.form.curve is None:
        return
    for each in CURVES[fit.form.curve].derived:
        if each.name != LD50 or fit.data.family.possible == (0, 1):
            formula = substituted(Parser(each.formula, (), {}).parse(), own_names(fit.form))
            yield replace(each, formula=form_text(formula))


def _profile(
    fit: FormFit, estimates: Estimates, quantities: Quantities
) -> tuple[Floats, Flags] | None:
    """The quantities' profile intervals and which ends are open; None if there is no profile."""
    found = profile_of(fit, estimates, quantities)
    return None if found is None or found.better is not None else (found.ends, found.is_open)


def _common_noise(fit: FormFit, estimates: Estimates) -> float:
    """The share of the residual variance that the rows of one group, or one time, share."""
    likelihood = fit.data.likelihood
    if (
        kind := next((x for x in likelihood.dependence if x.name == estimates.dependence), None)
    ) is None:
        return 0.0
    residuals = pd.Series(likelihood.residuals(fit.means()))
    by_unit = residuals.groupby(kind.units)
    within = ((residuals - by_unit.transform("mean")) ** 2).sum() / max(
        len(residuals) - by_unit.ngroups, 1
    )
    return float(np.clip(1 - within / ((residuals**2).mean() or 1.0), 0, 1))
