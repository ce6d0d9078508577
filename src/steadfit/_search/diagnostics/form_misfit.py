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
from steadfit._fitting.objective import Objective
from steadfit._likelihood.variance import NoiseEstimator
from steadfit._model.estimates import Estimates
from steadfit._model.family import Scale
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.evidence import UNLIKELY
from steadfit._search.forms.fitting import observations
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.validation.plan import CrossValidation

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
            if chance < UNLIKELY
            else "the errors are smaller than stated"
            if chance > 1 - UNLIKELY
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
    """The columns along which the residuals have a pattern, or else "the prediction"."""
    data = observations(plan.rows, plan.final.sample, [Form("", found.expression)], scale, found.by)
    objective = Objective(found.expression, found.parameters, replace(data, is_linked=False))
    residuals = objective.linearise(objective.start).residuals
    if np.linalg.norm(residuals) < 1e-9:
        return []
    basis, means = objective.basis(objective.start), objective.means(objective.start)
    fit = NoiseEstimator(basis, residuals, means, data.target, found.by, data.levels)
    factors = data.likelihood.row_factors

    def chance_of_pattern(column: Floats) -> float:
        degree = min(_MOST_DEGREE, fit.spare // 2 - 1, len(np.unique(column)) - 1)
        if degree < 1:
            return 1.0
        shapes = legvander(2 * stats.rankdata(column) / len(column) - 1, degree).T
        return fit.chance_of_gain(fit.with_terms(shapes * factors), found.noise)

    numeric = {x.column: column for x, column in data.values.items() if isinstance(x, Numeric)}
    names = [name for name, x in numeric.items() if chance_of_pattern(x) < UNLIKELY / len(numeric)]
    if names or not data.likelihood.has_plain_variance or fit.with_clear_bend(factors) is None:
        return names
    return list(numeric) if len(numeric) == 1 else ["the prediction"]
