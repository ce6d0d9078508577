"""All that a finished search has found, for the notes and the assessment to read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from steadfit._arrays import Integers
from steadfit._model.assessment import Transfer
from steadfit._model.rows import Sample
from steadfit._search.selection.model_selection import Selection

if TYPE_CHECKING:
    from steadfit._search.diagnostics.outliers import Outliers


@dataclass(frozen=True)
class Findings:
    selection: Selection
    groups: Integers | None  # as the user gave them
    table_rows: int  # the selection may have seen only a sample
    baselines: dict[str, float]
    outliers: "Outliers"
    transfer: Transfer | None = None
    source_notes: list[str] = field(default_factory=list)
    whole: Sample | None = None  # all rows, where the coefficients are refitted to them


def source_notes(findings: Findings) -> Iterator[str]:
    return iter(findings.source_notes)
