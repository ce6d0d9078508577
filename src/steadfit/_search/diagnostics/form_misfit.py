"""A form whose misses have a pattern, or are larger than the rows' known errors allow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import stats

from steadfit._arrays import Floats
from steadfit._expression.digits import roughly
from steadfit._expression.tree import Numeric
from steadfit._fitting.forms import Form
from steadfit._fitting.least_squares import regress, scaled_svd
from steadfit._fitting.objective import Objective
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.forms.fitting import observations
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.validation.plan import CrossValidation

_UNLIKELY = 0.005  # a chance
# The misses are tested against polynomials in each column's ranks, up to this degree.
_MOST_DEGREE = 6


def form_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    found, plan = formula.scored.estimates, findings.selection.plan
    if found is None or plan.rows.censored is not None:
        return
    spare = len(plan.rows) - sum(not each.is_fixed for each in found.parameters)
    if plan.rows.sigma is not None:
        chance = stats.chi2.sf(found.deviation**2 * spare, spare)
        verdict = (
            "the form does not fit, or the errors are larger than stated"
            if chance < _UNLIKELY
            else "the errors are smaller than stated"
            if chance > 1 - _UNLIKELY
            else "the misses agree with the stated errors"
        )
        yield (
            f"The reduced χ² is {roughly(found.deviation**2)} on {spare} degrees of freedom: "
            f"{verdict}."
        )
    # The test of a pattern needs independent rows, and the whole Jacobian.
    if not (found.is_separated or found.dependence or found.level_directions or plan.settings.time):
        for name in _patterned_columns(found, plan, formula.scored.candidate.scale):
            yield (
                f"The misses rise and fall with {name}, so this {found.kind} does not quite fit, "
                "and the errors of its constants may mislead. Look at the residuals."
            )
    if any(each.is_open for each in plan.settings.forms) or found.comparison[0].form == "...":
        yield "Some terms were searched, and the errors of the constants take those as given."


def _patterned_columns(found: Estimates, plan: CrossValidation, scale: Scale) -> list[str]:
    """The columns along which the residuals have a pattern."""
    data = observations(plan.rows, plan.final.sample, [Form("", found.expression)], scale, found.by)
    if found.noise.model != "constant":
        means = Objective(found.expression, found.parameters, data).means(
            np.array([each.estimate for each in found.parameters])
        )
        data = replace(data, likelihood=data.likelihood.with_noise(found.noise, means, data.levels))
    objective = Objective(found.expression, found.parameters, replace(data, is_linked=False))
    _, slopes, misses = objective.linearise(objective.start)
    if np.linalg.norm(misses) < 1e-9:
        return []
    slopes = np.nan_to_num(slopes[[not p.is_fixed for p in found.parameters]], posinf=0, neginf=0)
    numeric = {x.column: column for x, column in data.values.items() if isinstance(x, Numeric)}
    factors, least = data.likelihood.row_factors, _UNLIKELY / max(len(numeric), 1)
    return [n for n, x in numeric.items() if _chance_of_pattern(x, slopes, misses, factors) < least]


def _chance_of_pattern(column: Floats, slopes: Floats, misses: Floats, factors: Floats) -> float:
    """An F test of what a polynomial adds to the form."""
    count = len(misses)
    degree = min(_MOST_DEGREE, (count - len(slopes)) // 2 - 1, len(np.unique(column)) - 1)
    if degree < 1:
        return 1.0
    shapes = legvander(2 * stats.rankdata(column) / count - 1, degree).T * factors
    columns = np.vstack([slopes, shapes])
    if len(slopes):  # a fit that was not weighted leaves some of what its own constants could take
        misses = misses - regress(slopes, misses, intercept=False)[1] @ slopes
    left = misses - regress(columns, misses, intercept=False)[1] @ columns
    singular = scaled_svd(columns)[2]
    rank = int((singular > 1e-8).sum())
    if (added := rank - len(slopes)) < 1:
        return 1.0
    ratio = (misses @ misses / (left @ left + 1e-300) - 1) * (count - rank) / added
    return float(stats.f.sf(ratio, added, count - rank))
