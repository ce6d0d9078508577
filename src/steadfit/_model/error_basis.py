"""Sentences on what a table of constants' errors and intervals rest on."""

from steadfit._errors import counted
from steadfit._expression.digits import roughly
from steadfit._model.estimates import Estimates
from steadfit._model.family import Family


def error_basis(estimates: Estimates, family: Family) -> str:
    """For the terminal and for a methods paragraph alike."""
    sentences = _scatter(estimates, family), _unevenness(estimates), _dependence(estimates)
    return " ".join(filter(None, [*sentences, _intervals(estimates)]))


def _is_plain(estimates: Estimates) -> bool:
    return estimates.dependence is None and estimates.noise.model == "constant"


def _scatter(estimates: Estimates, family: Family) -> str:
    is_plain = _is_plain(estimates)
    if estimates.freedom is None:
        source = f"the {family.name} family" if family.is_discrete else "the rows' known deviations"
        return f"The errors follow from {source}."
    freedom = f" on {_freedom(estimates)}" * is_plain
    if family.is_discrete:
        dispersion = f"a dispersion of {estimates.deviation**2:.2f}{freedom}"
        return f"The errors allow for {dispersion}, by quasi-likelihood." * is_plain
    scale = " (in natural logs of the target)" * estimates.in_logs
    return f"Residual standard error {roughly(estimates.deviation)}{scale}{freedom}."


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
        law = "Student's t" if _is_plain(estimates) else f"Student's t on {_freedom(estimates)}"
    in_logs = any(each.interval for each in estimates.parameters)
    return f"Intervals use {law}{', in logs for what must be positive' * in_logs}."


def _freedom(estimates: Estimates) -> str:
    return f"{counted(estimates.freedom or 0, 'degree')} of freedom"
