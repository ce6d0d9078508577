"""Formulas that the searches on other rows did not find."""

from collections.abc import Iterator

from steadfit._errors import listed
from steadfit._notes import Note
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula


def column_stability(formula: FinalFormula) -> dict[str, float]:
    """The share of folds that used each column: first those of the formula, then any other."""
    equations = formula.equation, *formula.scored.fold_equations
    names = dict.fromkeys(column.name for each in equations for column in each.columns)
    return {name: formula.scored.share_of_folds(name) for name in names}


def stability_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    shares, folds = column_stability(formula), formula.scored.fold_equations
    if rare := [c.name for c in formula.equation.columns if shares[c.name] < 0.5]:
        yield Note(
            f"Few of the {len(folds)} folds, each searched by itself, found {listed(rare)}. "
            "Other rows might well give a formula without that.",
            kind="unstable column",
            column=rare[0],
        )
