"""Very few rows, or more than the search could use."""

from collections.abc import Iterator

from steadfit._search.diagnostics.findings import Findings

_FEW_ROWS = 20


def row_count_notes(findings: Findings) -> Iterator[str]:
    searched, given = len(findings.selection.plan.rows), findings.table_rows
    if given < _FEW_ROWS:
        yield f"With only {given} rows, both the formula and its score are rough guesses."
    if searched < given:
        refit = "" if findings.whole is None else " The coefficients were then fitted to all."
        yield f"The search and its score used {searched:,} of the {given:,} rows.{refit}"
