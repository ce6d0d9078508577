"""The verdict on a table, and the sentence that says what the scores show."""

from steadfit._errors import counted
from steadfit._model.assessment import CLEAR, Verdict, two_places
from steadfit._model.ladder import AssessedFormula
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.scores import score


def verdict(findings: Findings, chosen: FinalFormula) -> tuple[Verdict, str]:
    context, plan = findings.selection.context, findings.selection.plan
    comparison = Comparison(plan, plan.final)
    over_mean, over_line = (
        comparison.lead(chosen.predictions, context.baselines[name])
        for name in ("mean", "straight line")
    )
    if not chosen.equation.terms and context.has_signal:
        return "no signal", "No formula of the kind asked for was found, so this is the mean."
    if not chosen.equation.terms and plan.settings.time is not None:
        return (
            "no signal",
            "No signal: no formula predicts later rows well enough to be told from chance drift.",
        )
    if not chosen.equation.terms or (over_mean <= 0 and not context.has_signal):
        return "no signal", "No signal: nothing predicts clearly better than the mean."
    kind: Verdict = "linear" if chosen.equation.is_straight else "formula"
    if plan.settings.forms:
        if over_mean <= 0:
            return kind, "This form predicts no better than the mean."
        rival = "a straight line" if kind == "formula" else "the mean"
        is_clear = (over_line if kind == "formula" else over_mean) > CLEAR
        return (
            kind,
            f"This form {'is' if is_clear else 'is not'} clearly better than {rival}.",
        )
    if score(plan.rows, plan.splits, chosen.predictions).r2 <= 0:
        return kind, "The table has some signal, but this formula does not show it reliably."
    if kind == "linear":
        bent = (o for o in findings.selection.options if not o.size and not o.equation.is_straight)
        if any(comparison.lead(each.predictions, chosen.predictions) > CLEAR for each in bent):
            return kind, "A line is likely to serve best, though a curve led it on held-out rows."
        return kind, "No formula with a curve or an interaction did clearly better than this line."
    if over_line > CLEAR:
        return (
            kind,
            "The relation is not straight: this predicts clearly better than a straight line.",
        )
    return (
        kind,
        "This has a curve or an interaction, but is not clearly better than a straight line.",
    )


def other_size(chosen: AssessedFormula) -> str:
    return (
        f"This is not the formula that was chosen, which has {counted(chosen.terms, 'term')} and "
        f"{chosen.assessment.measure} {two_places(chosen.r2)}."
    )
