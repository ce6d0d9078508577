"""From a finished search to a ladder: the chosen formula and the best of each other size."""

from dataclasses import replace

from steadfit._model.assessment import Assessment
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula, HeldOut, Ladder
from steadfit._model.rounding import finished
from steadfit._search.diagnostics import FORMULA_NOTES, TABLE_NOTES
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.large_tables import refitted
from steadfit._search.selection.model_selection import Selection
from steadfit._search.validation.scores import score


def assessed_ladder(findings: Findings) -> Ladder:
    selection = findings.selection
    notes = [note for find in TABLE_NOTES for note in find(findings)]
    chosen = _assessed(selection, findings, notes)
    by_size = {chosen.terms: chosen}
    for size in sorted({each.size for each in selection.options if each.size is not None}):
        if size != chosen.terms:
            found = _assessed(
                Selection.among(selection.context, selection.options, size), findings, notes
            )
            by_size.setdefault(found.terms, found)  # rounding may have taken a term to zero
    return Ladder(tuple(by_size[size] for size in sorted(by_size)), chosen.terms)


def _assessed(selection: Selection, findings: Findings, notes: list[str]) -> AssessedFormula:
    plan, chosen, scored = selection.plan, selection.chosen, selection.plan.splits.scored
    draft, sample = chosen.equation, plan.final.sample
    if findings.whole is not None:
        draft = refitted(draft, findings.whole, plan.settings)
        sample = replace(sample, columns=findings.whole.columns)
    equation = finished(draft, sample, keep_terms=bool(plan.settings.constraints.required))
    assessment = Assessment(
        *score(plan.rows, plan.splits, selection.predictions),
        baselines=findings.baselines,
        verdict="no signal"
        if not equation.terms
        else "linear"
        if equation.is_straight
        else "formula",
        transfer=findings.transfer,
        suspect_rows=plan.rows.positions[findings.outliers.rows].tolist(),
        notes=[*notes, *(note for find in FORMULA_NOTES for note in find(findings, equation))],
    )
    r2, _, rmse = score(plan.rows, plan.splits, chosen.predictions)
    held_out = HeldOut(
        plan.rows.target[scored], selection.predictions[scored], chosen.fold_equations
    )
    intervals = Intervals.of(held_out.observed, held_out.predicted)
    return AssessedFormula(equation, r2, rmse, assessment, intervals, held_out)
