"""All that a finished search has found, for the notes and the assessment to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from steadfit._arrays import Floats
from steadfit._model.rows import Rows, Sample
from steadfit._model.transfer import Transfer
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.selection.model_selection import Selection
from steadfit._search.validation.scores import score


@dataclass(frozen=True)
class Findings:
    selection: Selection
    formula: FinalFormula  # the chosen one
    table: Rows  # the selection may have seen only a sample
    transfer: Transfer | None = None
    source_notes: Sequence[str] = ()
    whole: Sample | None = None  # all rows, where the coefficients are refitted to them
    source_weights: Floats | None = None

    def r2(self, predictions: Floats) -> float:
        return score(self.selection.plan.rows, self.selection.plan.splits, predictions).r2


def source_notes(findings: Findings) -> Iterator[str]:
    return iter(findings.source_notes)
