"""Formulas that the searches on other rows did not find."""

from collections.abc import Iterator

from steadfit._errors import listed
from steadfit._model.assessment import two_places
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula


def stability_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    folds = [{column.name for column in each.columns} for each in formula.scored.fold_equations]
    counts = {c.name: sum(c.name in fold for fold in folds) for c in formula.equation.columns}
    if rare := [f"{name} (in {count})" for name, count in counts.items() if 2 * count < len(folds)]:
        yield (
            f"Few of the {len(folds)} folds, each searched by itself, found {listed(rare)}. "
            "Other rows might well give a formula without that."
        )
    if formula.is_rescored:
        yield (
            "The folds found other formulas than this one, which scored "
            f"{findings.table.family.measure} "
            f"{two_places(findings.r2(formula.scored.predictions))}. The score given is estimated "
            "from this formula's own misses instead, and is the less certain for it."
        )
