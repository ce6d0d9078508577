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
    numbers = {x.column: values for x, values in sample.values.items() if isinstance(x, Numeric)}
    table = np.array([values / np.abs(values).max() for values in numbers.values()])
    correlations = (
        dict(zip(numbers, np.atleast_2d(np.corrcoef(table)), strict=True)) if numbers else {}
    )
    mentioned: set[str] = set()
    used = formula.equation.fills  # of two that it needs both, neither replaces the other
    for name in (column.name for column in formula.equation.columns):
        if name not in numbers or name in mentioned:
            continue
        twins = [
            other
            for other, correlation in zip(numbers, correlations[name], strict=True)
            if other not in used and abs(correlation) > _INTERCHANGEABLE
        ]
        if twins:
            mentioned.update(twins)
            yield Note(
                f"{listed([name, *twins])} are nearly interchangeable (correlation over "
                f"{_INTERCHANGEABLE}), so this table cannot say which of them matters.",
                kind="interchangeable columns",
                column=name,
            )
