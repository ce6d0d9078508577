"""From rows of several classes to an assessed ladder of formulas."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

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
from steadfit._search.classes.context import ClassContext
from steadfit._search.classes.lines import outcomes
from steadfit._search.classes.student import ClassLine, ClassShares, ClassStudent
from steadfit._search.diagnostics.events import EVENTS_A_CONSTANT
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.diagnostics.row_count import sampling_notes
from steadfit._search.diagnostics.stability import stability_notes
from steadfit._search.ladder_building import ladder_of
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.selection.model_selection import ScoredCandidate, select_among
from steadfit._search.validation.plan import CrossValidation

# The constants of several classes have no errors.
_NO_ESTIMATES = Estimates("refit", ONE, (), None, (), None, 1.0)
# Nor has a class an interval: all that holds is that a chance misses by at most 1.
_NO_INTERVALS = Intervals(relative=False, ranks=(1,), errors=(1.0,), possible=(0.0, 1.0))


def class_findings(plan: CrossValidation, table: Rows) -> Findings:
    """The search of the plan's rows, which may be a sample of the `table`."""
    plan.has_subjects = False  # they share folds, but a class has no level for each to offset
    selection = select_among((ClassLine, ClassStudent), ClassShares, ClassContext(plan))
    return Findings(selection, _final(plan, selection.chosen), table)


def class_ladder(findings: Findings, notes: Sequence[str]) -> Ladder:
    notes = [*notes, *_rare_class_notes(findings.table)]
    return ladder_of(findings, notes, partial(_final, findings.selection.plan), _assessed)


def _final(plan: CrossValidation, scored: ScoredCandidate) -> FinalFormula:
    equation = with_limits(scored.equation, plan.final.sample.values)
    return FinalFormula(equation, scored, scored.predictions, False, _NO_ESTIMATES)


def _assessed(formula: FinalFormula, findings: Findings, assessment: Assessment) -> AssessedFormula:
    plan, folds = findings.selection.plan, formula.scored.fold_equations
    pairs, rows = zip(folds, map(plan.held_out, plan.folds), strict=True), plan.rows
    chances = plan.splits.gather(equation.predict(own.cells, len(own)) for equation, own in pairs)
    assert isinstance(rows.family, Multinomial)
    brier = float(np.average(((chances - outcomes(rows)) ** 2).sum(axis=1), weights=rows.weights))
    notes = [*sampling_notes(findings, formula), *stability_notes(findings, formula)]
    assessment = replace(
        assessment,
        rmse=math.sqrt(brier),
        brier=brier,
        notes=[*assessment.notes, *notes],
        confusions=Confusion.of(rows.family.classes, rows.target.astype(int), chances.argmax(1)),
    )
    r2, rmse, held_out = assessment.r2, assessment.rmse, HeldOut(rows.target, chances, folds)
    return AssessedFormula(formula.equation, r2, rmse, assessment, _NO_INTERVALS, held_out=held_out)


def _rare_class_notes(table: Rows) -> Iterator[str]:
    assert isinstance(table.family, Multinomial)
    counts = zip(table.family.classes, outcomes(table).sum(axis=0).astype(int), strict=True)
    if rare := [f"{text_of(x)} ({counted(n, 'row')})" for x, n in counts if n < EVENTS_A_CONSTANT]:
        yield Note(
            f"Very few rows are of the {'classes' if rare[1:] else 'class'} {listed(rare)}, so "
            "those chances are rough guesses. Add rows, or merge a rare class with one like it.",
            kind="rare class",
        )
