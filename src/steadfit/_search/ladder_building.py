"""From a finished search to a ladder: the chosen formula and the best of each other size."""

import math
from collections.abc import Sequence
from dataclasses import replace

from steadfit._model.assessment import Assessment, Verdict
from steadfit._model.clipping import possible_range
from steadfit._model.estimates import Estimates
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula, HeldOut, Ladder
from steadfit._model.rows import Rows
from steadfit._search.diagnostics import FORMULA_NOTES, TABLE_NOTES
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.forms.fitting import compared, refit_estimates, refitted_on
from steadfit._search.selection.final_formula import FinalFormula, final_formula
from steadfit._search.selection.model_selection import Selection
from steadfit._search.validation.scores import score
from steadfit._search.verdicts import other_size, verdict

# With fewer rows, a curve's intervals come from its residual deviation, not from ranked misses.
_ROWS_FOR_RANKS = 30


def assessed_ladder(findings: Findings, notes: Sequence[str] = ()) -> Ladder:
    selection, plan = findings.selection, findings.selection.plan
    baselines = {
        n: score(plan.rows, plan.splits, p).r2 for n, p in selection.context.baselines.items()
    }
    table_notes = [*notes, *(note for find in TABLE_NOTES for note in find(findings))]

    def assessed(formula: FinalFormula, kind: Verdict, conclusion: str) -> AssessedFormula:
        assessment = Assessment(
            *score(plan.rows, plan.splits, formula.predictions),
            baselines=baselines,
            verdict=kind,
            transfer=findings.transfer,
            suspect_rows=[each.position for each in findings.outliers.cases],
            notes=[
                *table_notes,
                *(note for find in FORMULA_NOTES for note in find(findings, formula)),
            ],
            conclusion=conclusion,
        )
        rows, predicted = (
            plan.rows.take(plan.splits.scored),
            formula.predictions[plan.splits.scored],
        )
        possible = possible_range(plan.rows.target, plan.settings.clip)
        intervals = Intervals.of(rows.target, predicted, rows.weights, possible)
        estimates = _estimates(formula, findings, assessment.r2)
        if estimates.kind != "refit" and len(rows) < _ROWS_FOR_RANKS:
            intervals = _from_deviation(intervals, estimates, formula, rows)
        held_out = HeldOut(rows.target, predicted, formula.scored.fold_equations)
        return AssessedFormula(
            formula.equation,
            assessment.r2,
            assessment.rmse,
            assessment,
            intervals,
            estimates,
            held_out,
        )

    chosen = assessed(findings.formula, *verdict(findings, findings.formula))
    by_size = {chosen.terms: chosen}
    for size in sorted(
        {each.size for each in selection.options if each.size is not None} - {chosen.terms}
    ):
        best = Selection.among(selection.context, selection.options, size).chosen
        found = assessed(
            final_formula(best, plan, findings.whole), chosen.assessment.verdict, other_size(chosen)
        )
        by_size.setdefault(found.terms, found)  # rounding may have taken a term to zero
    return Ladder(tuple(by_size[size] for size in sorted(by_size)), chosen.terms)


def _estimates(formula: FinalFormula, findings: Findings, r2: float) -> Estimates:
    context, plan, scale = (
        findings.selection.context,
        findings.selection.plan,
        formula.scored.candidate.scale,
    )
    if (found := formula.scored.estimates) is not None:
        return replace(
            found, comparison=(replace(found.comparison[0], r2=r2), *found.comparison[1:])
        )
    is_chosen, rows, sample = formula is findings.formula, plan.rows, plan.final.sample
    if is_chosen and findings.whole is not None:
        rows, sample = findings.table, findings.whole
    found = refit_estimates(formula.equation, rows, sample, scale, plan.settings.form_options)
    curves = context.named_curves[scale] if is_chosen else []
    tried = (compared(fit, [refitted_on(fit, fold) for fold in plan.folds], plan) for fit in curves)
    return replace(found, comparison=tuple(tried))


def _from_deviation(
    intervals: Intervals, estimates: Estimates, formula: FinalFormula, rows: Rows
) -> Intervals:
    """For a row of typical weight, and with the constants' own error as it is on average."""
    is_relative, freedom = formula.scored.candidate.scale == "log", estimates.freedom or 10**6
    fitted = len(estimates.covariance_root[0]) if estimates.parameters else 0
    deviation = 1.0 if estimates.freedom is None else estimates.deviation
    deviation *= math.sqrt((1 + fitted / len(rows)) / rows.weights.mean())
    return replace(intervals, relative=is_relative, student=(deviation, freedom))
