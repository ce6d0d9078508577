"""Rows that the splits held out together, because they look like copies of one another."""

from collections.abc import Iterator

from steadfit._errors import listed
from steadfit._notes import Mention, Note
from steadfit._search.diagnostics.findings import Findings


def near_copy_notes(findings: Findings) -> Iterator[str]:
    rows, splits = findings.selection.plan.rows, findings.selection.plan.splits
    if splits.copied_columns:
        yield Note(
            f"{listed(splits.copied_columns)} repeat together: the {len(rows):,} rows look like "
            f"measurements of {splits.groups.max() + 1:,} samples. Such near copies were held out "
            "together, so the score is for new samples.",
            kind="near copies",
            remedy=("To name the samples yourself, give ", Mention("groups"), "."),
        )
