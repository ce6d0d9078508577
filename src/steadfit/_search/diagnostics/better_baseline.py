"""A baseline that predicts clearly better than the chosen formula."""

from collections.abc import Iterator

from steadfit._model.assessment import CLEAR, two_places
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.scores import score

_LEAST_GAP = 0.02  # in R²; with many rows, far less is "clear"
_DESCRIPTIONS = {
    "straight line": "The straight line, which uses every column,",
    "random forest": "The random forest",
}


def better_baseline_notes(findings: Findings) -> Iterator[str]:
    context, ours = findings.selection.context, findings.formula.predictions
    comparison = Comparison(context.plan)
    tried = [name for name in _DESCRIPTIONS if name in context.baselines]
    name = max(tried, key=lambda name: findings.r2(context.baselines[name]))
    theirs, stated = context.baselines[name], score(context.plan.rows, context.plan.splits, ours)
    if (
        context.is_credible(theirs)
        and comparison.lead(theirs, ours) > CLEAR
        and findings.r2(theirs) > max(stated.r2, 0) + max(_LEAST_GAP, stated.r2_spread / 2)
    ):
        cause = (
            "the form lacks something, or has more constants than these rows settle"
            if context.settings.forms
            else "the search failed to put all of the signal in a few terms"
        )
        r2 = two_places(findings.r2(theirs))
        yield (
            f"{_DESCRIPTIONS[name]} predicts clearly better ({findings.table.family.measure} "
            f"{r2}) than the chosen formula: "
            f"{cause}."
        )
