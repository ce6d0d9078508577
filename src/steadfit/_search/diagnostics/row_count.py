"""Very few rows, or more than the search could use."""

from collections.abc import Iterator

from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula

_FEW_ROWS = 20


def few_rows_notes(findings: Findings) -> Iterator[str]:
    if (count := findings.table_rows) < _FEW_ROWS:
        yield f"With only {count} rows, both the formula and its score are rough guesses."


def sampling_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    searched, given = len(findings.selection.plan.rows), findings.table_rows
    if searched < given:
        refit = " The factor of each term was then fitted to all." if formula.is_refitted else ""
        yield f"The search and its score used {searched:,} of the {given:,} rows.{refit}"
