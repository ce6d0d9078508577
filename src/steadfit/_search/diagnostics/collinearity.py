"""Columns of the formula that another column could replace."""

from collections.abc import Iterator

import numpy as np

from steadfit._errors import listed
from steadfit._expression.tree import Numeric
from steadfit._notes import Note
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula

_INTERCHANGEABLE = 0.95  # a correlation


def collinearity_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    sample = findings.selection.plan.final.pooled
    numbers = {
        r.column: v / np.abs(v).max() for r, v in sample.values.items() if isinstance(r, Numeric)
    }
    shapes = {name: (values - values.mean()) / values.std() for name, values in numbers.items()}
    mentioned: set[str] = set()
    used = formula.equation.fills  # of two that it needs both, neither replaces the other
    for name in (column.name for column in formula.equation.columns):
        if name not in shapes or name in mentioned:
            continue
        twins = [
            other
            for other, shape in shapes.items()
            if other not in used and abs(np.mean(shape * shapes[name])) > _INTERCHANGEABLE
        ]
        if twins:
            mentioned.update(twins)
            yield Note(
                f"{listed([name, *twins])} are nearly interchangeable (correlation over "
                f"{_INTERCHANGEABLE}), so this table cannot say which of them matters.",
                kind="interchangeable columns",
                column=name,
            )
