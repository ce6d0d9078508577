"""What a score in time covers, and whether simply repeating the last value does better."""

import math
from collections.abc import Iterator

from steadfit._columns.columns import NumericColumn
from steadfit._expression.digits import roughly
from steadfit._model.assessment import two_places
from steadfit._search.candidates.trend_and_season import TrendAndSeason
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.time.forward_splits import reach
from steadfit._search.validation.baselines import LAST_VALUE


def horizon_notes(findings: Findings) -> Iterator[str]:
    plan, time = findings.selection.plan, findings.selection.plan.settings.time
    if time is None:
        return
    yield (
        f"The score and the intervals come from predicting later rows from earlier ones, up to "
        f"{_duration(reach(plan.splits), time)} ahead. They say nothing of rows further ahead."
    )
    ours, last = map(
        findings.r2,
        (findings.formula.predictions, findings.selection.context.baselines[LAST_VALUE]),
    )
    if round(last, 2) > round(ours, 2):
        yield (
            f"Repeating the last known value predicts better ({plan.rows.family.measure} "
            f"{two_places(last)}) than the chosen formula, which sees only one row at a time."
        )


def recency_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    candidate, time = formula.scored.candidate, findings.selection.plan.settings.time
    if formula.estimates.kind == "shape":  # a plain fit weighs all rows alike
        return
    if time and isinstance(candidate, TrendAndSeason) and math.isfinite(candidate.half_life):
        yield (
            "The series drifts, so a row counts half as much as one "
            f"{_duration(candidate.half_life, time)} later. The formula describes the recent "
            "rows, and may miss the early ones."
        )


def _duration(length: float, time: NumericColumn) -> str:
    if time.written.kind != "date":
        return f"{roughly(length, 2)} units of {time.name}"
    units = {"year": 1, "month": 12, "day": 365.25, "hour": 365.25 * 24, "minute": 365.25 * 1440}
    unit = next((name for name, count in units.items() if length * count >= 1.5), "minute")
    return f"{roughly(length * units[unit], 2)} {unit}s"
