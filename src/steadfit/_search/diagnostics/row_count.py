"""Very few rows, or more than the search could use."""

from collections.abc import Iterator

from steadfit._model.assessment import FEW_ROWS
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula


def few_rows_notes(findings: Findings) -> Iterator[str]:
    if (count := len(findings.table)) < FEW_ROWS:
        what = (
            "the score is a rough guess"
            if findings.selection.plan.settings.forms
            else "both the formula and its score are rough guesses"
        )
        yield f"With only {count} rows, {what}."


def sampling_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    searched, given = len(findings.selection.plan.rows), len(findings.table)
    if searched < given:
        refit = " The factor of each term was then fitted to all." if formula.is_refitted else ""
        yield f"The search and its score used {searched:,} of the {given:,} rows.{refit}"
