"""From rows of several classes to an assessed ladder of formulas."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from steadfit._columns.numerals import text_of
from steadfit._errors import counted, listed
from steadfit._expression.tree import ONE
from steadfit._model.assessment import Assessment
from steadfit._model.decisions import Confusion
from steadfit._model.estimates import Estimates
from steadfit._model.family import Multinomial
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula, HeldOut, Ladder
from steadfit._model.limits import with_limits
from steadfit._model.rows import Rows
from steadfit._notes import Note
from steadfit._search.classes.lines import outcomes
from steadfit._search.classes.selection import held_out_chances, select_class_model
from steadfit._search.diagnostics import TABLE_NOTES
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.diagnostics.row_count import sampling_notes
from steadfit._search.diagnostics.stability import column_stability, stability_notes
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.selection.model_selection import ScoredCandidate
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score
from steadfit._search.verdicts import other_size, verdict

# Under so many rows, even one constant of a class is hardly known.
_FEW_ROWS = 10
# The constants of several classes have no errors.
_NO_ESTIMATES = Estimates("refit", ONE, (), None, (), None, 1.0)
# Nor has a class an interval: all that holds is that a chance misses by at most 1.
_NO_INTERVALS = Intervals(relative=False, ranks=(1,), errors=(1.0,), possible=(0.0, 1.0))


def class_findings(plan: CrossValidation, table: Rows) -> Findings:
    """The search of the plan's rows, which may be a sample of the `table`."""
    plan.has_subjects = False  # they share folds, but a class has no level for each to offset
    selection = select_class_model(plan)
    return Findings(selection, _final(selection.chosen, plan), table)


def class_ladder(findings: Findings, notes: Sequence[str]) -> Ladder:
    selection = findings.selection
    notes = [*notes, *_rare_class_notes(findings.table)]
    notes += (note for find in TABLE_NOTES for note in find(findings))
    kind, conclusion = verdict(selection.context, findings.formula)
    baselines = {name: findings.r2(each) for name, each in selection.context.baselines.items()}
    shared = Assessment(0.0, 0.0, 0.0, baselines, kind, None, [], list(notes), conclusion)
    chosen = _assessed(findings.formula, findings, shared)
    shared = replace(shared, conclusion=other_size(chosen))
    formulas = (
        chosen if size == chosen.terms else _assessed(_final(x, selection.plan), findings, shared)
        for size, x in sorted(selection.by_size.items())
    )
    return Ladder(tuple(formulas), chosen.terms)


def _final(scored: ScoredCandidate, plan: CrossValidation) -> FinalFormula:
    equation = with_limits(scored.equation, plan.final.sample.values)
    return FinalFormula(equation, scored, scored.predictions, False, _NO_ESTIMATES)


def _assessed(formula: FinalFormula, findings: Findings, shared: Assessment) -> AssessedFormula:
    """`shared` has what is the same for every formula of the ladder."""
    plan, folds = findings.selection.plan, formula.scored.fold_equations
    rows, chances = plan.rows, held_out_chances(plan, folds)
    assert isinstance(rows.family, Multinomial)
    r2, spread, _ = score(rows, plan.splits, formula.predictions)
    brier = float(np.average(((chances - outcomes(rows)) ** 2).sum(axis=1), weights=rows.weights))
    notes = [*sampling_notes(findings, formula), *stability_notes(findings, formula)]
    assessment = replace(
        shared,
        r2=r2,
        r2_spread=spread,
        rmse=math.sqrt(brier),
        brier=brier,
        measure=rows.family.measure,
        notes=[*shared.notes, *notes],
        stability=column_stability(formula),
        confusions=Confusion.of(rows.family.classes, rows.target.astype(int), chances.argmax(1)),
    )
    held_out = HeldOut(rows.target, chances, folds)
    return AssessedFormula(
        formula.equation, r2, assessment.rmse, assessment, _NO_INTERVALS, held_out=held_out
    )


def _rare_class_notes(table: Rows) -> Iterator[str]:
    assert isinstance(table.family, Multinomial)
    counts = zip(table.family.classes, outcomes(table).sum(axis=0).astype(int), strict=True)
    if rare := [f"{text_of(x)} ({counted(n, 'row')})" for x, n in counts if n < _FEW_ROWS]:
        yield Note(
            f"Very few rows are of the {'classes' if rare[1:] else 'class'} {listed(rare)}, so "
            "those chances are rough guesses. Add rows, or merge a rare class with one like it.",
            kind="rare class",
        )
