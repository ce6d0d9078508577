"""A column that is the target in disguise: in other units, or as its logarithm or a power."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.cells import MOST_CODES
from steadfit._fitting.forward_selection import normalised
from steadfit._notes import Mention, Note
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.evidence import SAME_QUANTITY


def _forms(values: Floats) -> list[Floats]:
    forms = [values, np.log(values)] if values.min() > 0 else [values]
    return [normalised(each, np.ones(len(each))) for each in forms]


def leak_notes(findings: Findings) -> Iterator[str]:
    plan = findings.selection.plan
    rows, names = plan.rows, {feature.column for feature in plan.final.sample.values}
    names -= {plan.settings.time.name} if plan.settings.time else set()
    # With one column, a close relation is the very thing that was sought.
    for name in sorted(names) if len(names) > 1 and not plan.settings.forms else ():
        column = rows.cells[name]
        known = pd.notna(column)
        if column.dtype == object or len(np.unique(column[known])) < MOST_CODES:
            continue  # so few values can line up by chance, or by design
        if (
            np.abs(np.inner(_forms(column[known]), _forms(rows.target[known]))).max()
            > SAME_QUANTITY
        ):
            yield Note(
                f"{name} gives {rows.target_name} almost exactly by itself. If it is the target in "
                "another form, or is only known afterwards, the score means nothing.",
                kind="leak",
                column=name,
                remedy=("Then leave it out with ", Mention("exclude", name), "."),
            )
