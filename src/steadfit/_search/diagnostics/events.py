"""What makes a chance or a rate hard to estimate; and how many targets were only limits."""

from collections.abc import Iterator

import numpy as np

from steadfit._errors import counted, listed
from steadfit._expression.digits import roughly
from steadfit._likelihood.new_rows import OVERDISPERSED
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula

# The usual rule of thumb: about ten events for each constant.
EVENTS_A_CONSTANT = 10


def event_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    rows, estimates = findings.table, formula.estimates
    if not rows.family.is_discrete:
        return
    events, most = rows.events, rows.family.possible[1]
    constants = max(1, sum(not each.is_fixed for each in estimates.parameters) - 1)
    if events < EVENTS_A_CONSTANT * constants:
        which = "events" if most is None else "events of the rarer kind"
        yield (
            f"There are too few {which} ({events:,.0f}) for {counted(constants, 'term')}: about "
            f"{EVENTS_A_CONSTANT} for each are needed. The constants and the score are rough."
        )
    if estimates.is_separated:
        remedy = (
            "The table of constants has Firth's penalised ones."
            if estimates.is_penalised
            else "Only their intervals mean anything."
        )
        yield (
            "The rows show separation: some outcomes are predicted without fail, so plain "
            f"estimates would be infinite. {remedy}"
        )
    if (dispersion := estimates.deviation**2) > OVERDISPERSED:
        yield (
            f"The rows vary {roughly(dispersion)} times as much as chance alone would give "
            "(overdispersion). Errors and intervals are widened to allow for it."
        )


def censoring_notes(findings: Findings) -> Iterator[str]:
    if (sides := findings.table.censored) is not None:
        counts = {"below": int((sides < 0).sum()), "above": int((sides > 0).sum())}
        kinds = listed(f"{count:,} {side} a limit" for side, count in counts.items() if count)
        yield (
            f"{np.count_nonzero(sides):,} of the {len(sides):,} targets are censored ({kinds}), "
            "and "
            "were fitted as such. In the score, a prediction beyond its row's limit is no miss."
        )
