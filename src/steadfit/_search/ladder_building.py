"""From a finished search to a ladder: the chosen formula and the best of each other size."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Numeric, call
from steadfit._likelihood.new_rows import new_row_intervals
from steadfit._model.assessment import Assessment
from steadfit._model.clipping import possible_range
from steadfit._model.decisions import Cutoffs
from steadfit._model.estimates import ComparedForm, Estimates
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula, HeldOut, Ladder
from steadfit._model.rows import Rows
from steadfit._search.diagnostics import FORMULA_NOTES, TABLE_NOTES
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.diagnostics.stability import column_stability
from steadfit._search.forms.fitting import compared, refitted_on
from steadfit._search.selection.final_formula import FinalFormula, final_formula
from steadfit._search.selection.model_selection import ScoredCandidate
from steadfit._search.settings import Settings
from steadfit._search.validation.scores import score
from steadfit._search.verdicts import other_size, verdict


def assessed_ladder(findings: Findings, notes: Sequence[str] = ()) -> Ladder:
    plan, table, whole = findings.selection.plan, findings.table, findings.whole
    return ladder_of(findings, notes, lambda x: final_formula(x, plan, table, whole), _assessed)


def ladder_of(
    findings: Findings,
    notes: Sequence[str],
    finish: Callable[[ScoredCandidate], FinalFormula],
    assess: Callable[[FinalFormula, Findings, Assessment], AssessedFormula],
) -> Ladder:
    """The chosen formula and the best of each other size, each with its score and notes.

    `assess` completes an assessment with what only one kind of target has.
    """
    selection, plan = findings.selection, findings.selection.plan
    notes = [*notes, *(note for find in TABLE_NOTES for note in find(findings))]
    kind, conclusion = verdict(selection.context, findings.formula)
    baselines = {name: findings.r2(each) for name, each in selection.context.baselines.items()}

    def assessed(formula: FinalFormula, conclusion: str) -> AssessedFormula:
        assessment = Assessment(
            *score(plan.rows, plan.splits, formula.predictions),
            baselines=baselines,
            verdict=kind,
            transfer=findings.transfer,
            suspect_rows=[],
            notes=list(notes),
            conclusion=conclusion,
            stability=column_stability(formula),
            measure=plan.rows.family.measure,
        )
        return assess(formula, findings, assessment)

    chosen = assessed(findings.formula, conclusion)
    by_size = {chosen.terms: chosen}
    for size, best in sorted(selection.by_size.items()):
        if best is selection.chosen or size == chosen.terms:
            continue
        found = assessed(finish(best), other_size(chosen))
        by_size.setdefault(found.terms, found)  # rounding may have taken a term to zero
    return Ladder(tuple(by_size[size] for size in sorted(by_size)), chosen.terms)


def _assessed(formula: FinalFormula, findings: Findings, assessment: Assessment) -> AssessedFormula:
    plan, estimates = findings.selection.plan, formula.estimates
    rows, predicted = plan.rows.take(plan.splits.scored), formula.predictions[plan.splits.scored]
    notes = (note for find in FORMULA_NOTES for note in find(findings, formula))
    assessment = replace(assessment, notes=[*assessment.notes, *notes])
    if rows.family.is_discrete and not rows.is_binary:
        assessment = replace(assessment, dispersion=estimates.deviation**2)
    if rows.is_binary and np.ptp(rows.target):
        from sklearn.metrics import roc_auc_score  # slow to import

        # The folds' constants differ, but that is no ranking of the rows.
        ranks = predicted if formula.equation.columns else np.zeros(len(rows))
        auc = float(roc_auc_score(rows.target, ranks, sample_weight=rows.weights))
        cutoffs = Cutoffs.of(rows.target, predicted, rows.weights)
        assessment = replace(assessment, auc=auc, brier=assessment.rmse**2, cutoffs=cutoffs)
    estimates = replace(estimates, comparison=_comparison(formula, findings, assessment.r2))
    equations = [formula.equation, *formula.scored.fold_equations]
    if (column := plan.settings.exposure) is not None and rows.exposure is not None:
        equations = [
            replace(e, exposure=column.name, columns=(*e.columns, column)) for e in equations
        ]
        estimates = replace(
            estimates, expression=call("mul", Numeric(column.name), estimates.expression)
        )
        predicted, rows = predicted * rows.exposure, rows.as_counts()
    held_out = HeldOut(rows.target, predicted, equations[1:])
    intervals = _intervals(rows, predicted, estimates, plan.settings)
    return AssessedFormula(
        equations[0], assessment.r2, assessment.rmse, assessment, intervals, estimates, held_out
    )


def _comparison(formula: FinalFormula, findings: Findings, r2: float) -> tuple[ComparedForm, ...]:
    if found := formula.estimates.comparison:
        return replace(found[0], r2=r2), *found[1:]
    context, plan = findings.selection.context, findings.selection.plan
    curves = (
        context.named_curves[formula.scored.candidate.scale]
        if formula is findings.formula and context.allows_curves
        else []
    )
    return tuple(
        compared(fit, [refitted_on(fit, fold) for fold in plan.folds], plan) for fit in curves
    )


def _intervals(
    rows: Rows, predicted: Floats, estimates: Estimates, settings: Settings
) -> Intervals:
    possible = rows.family.possible
    if possible == (None, None):
        possible = possible_range(rows.target, settings.clip)
    is_even = settings.form_options.variance == "constant"
    return new_row_intervals(rows, predicted, possible, estimates, is_even=is_even)
