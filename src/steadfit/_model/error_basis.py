"""Sentences on what a table of constants' errors and intervals rest on."""

import math

from steadfit._errors import counted
from steadfit._expression.digits import roughly
from steadfit._model.constants_table import variance_figures
from steadfit._model.estimates import Estimates, Parameter
from steadfit._model.family import Family


def error_basis(estimates: Estimates, family: Family) -> str:
    """Sentences on what the constants' errors and intervals assume, and how they were found."""
    sentences = _scatter(estimates, family), _unevenness(estimates), _dependence(estimates)
    return " ".join(filter(None, [*sentences, _intervals(estimates)]))


def _scatter(estimates: Estimates, family: Family) -> str:
    if estimates.freedom is None:
        source = f"the {family.name} family" if family.is_discrete else "the rows' known deviations"
        return f"The errors follow from {source}."
    freedom = f" on {_freedom(estimates)}" * estimates.is_plain
    if family.is_discrete:
        dispersion = f"a dispersion of {estimates.deviation**2:.2f}{freedom}"
        return f"The errors allow for {dispersion}, by quasi-likelihood." * estimates.is_plain
    if estimates.random:
        return f"Residual deviation within groups {_size_of_noise(estimates)}."
    return f"Residual standard error {_size_of_noise(estimates)}{freedom}."


def _size_of_noise(estimates: Estimates) -> str:
    """The residual deviation as text: a number, or for a weighted fit, a multiple of the curve."""
    if not (estimates.is_weighted and estimates.noise.power):
        return roughly(estimates.deviation) + " (in natural logs of the target)" * estimates.in_logs
    figures = variance_figures(estimates)
    if figures["power"] == 1:
        return f"{roughly(100 * figures['deviation'])}% of the curve"
    return f"{roughly(figures['deviation'])} × curve^{roughly(figures['power'], 2)}"


def _unevenness(estimates: Estimates) -> str:
    noise = estimates.noise
    if noise.model == "constant":
        return ""
    how = {
        "proportional": "is in proportion to the curve",
        "power": f"follows the curve to the power {roughly(noise.power + estimates.in_logs, 2)}",
        "level": f"differs by {noise.by}",
    }[noise.model]
    if estimates.is_weighted:
        return f"The noise {how}, and the fit is weighted by it."
    return f"The noise {how}, and the errors allow for that."


def _dependence(estimates: Estimates) -> str:
    if estimates.dependence == "random":
        return "The errors allow for how the groups differ, by restricted likelihood."
    if estimates.dependence == "groups" and estimates.level_directions:
        return "The errors come from leaving out each of a level's groups in turn."
    if estimates.dependence == "groups":
        groups = (estimates.freedom or 0) + 1
        return f"The errors come from leaving out each of the {groups:,} groups in turn."
    return "The errors allow for rows that follow one another in time." * (
        estimates.dependence == "time"
    )


def _intervals(estimates: Estimates) -> str:
    if estimates.is_profiled:
        kind = "penalised likelihood" if estimates.is_penalised else "likelihood"
        return f"Intervals are from the profile {kind}."
    law = "the normal distribution"
    if estimates.freedom is not None:
        law = "Student's t" if estimates.is_plain else f"Student's t on {_freedom(estimates)}"
    if any(each.freedom for each in estimates.levels):
        law = "Student's t on each level's own degrees of freedom"
    in_logs = any(map(_is_in_logs, estimates.parameters))
    return f"Intervals use {law}{', in logs for what must be positive' * in_logs}."


def _is_in_logs(constant: Parameter) -> bool:
    """Whether a constant's interval is lopsided about its estimate, as one taken in logs is."""
    low, high = constant.interval or (constant.estimate,) * 2
    return low is None or high is None or not math.isclose(low + high, 2 * constant.estimate)


def _freedom(estimates: Estimates) -> str:
    return f"{counted(estimates.freedom or 0, 'degree')} of freedom"
