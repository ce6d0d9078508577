"""From a finished search to a ladder: the chosen formula and the best of each other size."""

from steadfit._model.assessment import Assessment, Verdict
from steadfit._model.clipping import possible_range
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula, HeldOut, Ladder
from steadfit._search.diagnostics import FORMULA_NOTES, TABLE_NOTES
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula, final_formula
from steadfit._search.selection.model_selection import Selection
from steadfit._search.validation.scores import score
from steadfit._search.verdicts import other_size, verdict


def assessed_ladder(findings: Findings) -> Ladder:
    selection, plan = findings.selection, findings.selection.plan
    baselines = {
        n: score(plan.rows, plan.splits, p).r2 for n, p in selection.context.baselines.items()
    }
    table_notes = [note for find in TABLE_NOTES for note in find(findings)]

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
        held_out = HeldOut(rows.target, predicted, formula.scored.fold_equations)
        return AssessedFormula(
            formula.equation, assessment.r2, assessment.rmse, assessment, intervals, held_out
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
