"""The verdict on a table, and the sentence that says what the scores show."""

from steadfit._errors import counted
from steadfit._model.assessment import CLEAR, Verdict, two_places
from steadfit._model.ladder import AssessedFormula
from steadfit._search.candidates.context import SearchContext
from steadfit._search.selection.final_formula import FinalFormula
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.scores import score

# Where a plain test gives a p-value under this, the table is not said to have no signal.
_SIGNIFICANT = 0.05
_TOO_WEAK = "The table has some signal, but it is too weak to predict from reliably."


def verdict(context: SearchContext, chosen: FinalFormula) -> tuple[Verdict, str]:
    """The kind of the chosen formula, and the sentence that says what its scores show."""
    if not chosen.equation.terms:
        return "no signal", _why_the_mean(context)
    plan, kind = context.plan, _kind(chosen)
    comparison, mean = Comparison(plan), context.baselines["mean"]
    over_mean = comparison.lead(chosen.predictions, mean)
    over_line = comparison.lead(chosen.predictions, context.baselines["straight line"])
    stated = score(plan.rows, plan.splits, chosen.predictions)
    line = score(plan.rows, plan.splits, context.baselines["straight line"])
    if two_places(stated.r2) == two_places(line.r2):  # however steady, that lead does not show
        over_line = 0.0
    is_useless = over_mean <= 0 or stated.r2 <= 0
    if plan.has_subjects and (is_useless or over_mean <= CLEAR):
        within = Comparison(plan, within_subjects=True).lead(chosen.predictions, mean)
        if within > CLEAR:
            return kind, (
                "This follows the changes within a subject. But subjects differ so much that for "
                "a new one it is not clearly better than the mean."
            )
    if is_useless and plan.settings.forms:
        kind = kind if context.has_signal or context.p_value < _SIGNIFICANT else "no signal"
        return kind, "This form predicts no better than the mean."
    if is_useless:
        return kind, _TOO_WEAK if context.has_signal else "This predicts no better than the mean."
    if plan.settings.forms:
        rival, lead = (
            ("the mean", over_mean) if kind == "linear" else ("a straight line", over_line)
        )
        is_clear = min(lead, over_mean) > CLEAR and stated.r2 > stated.r2_spread
        rival = "the mean" if lead > CLEAR and not is_clear else rival
        return kind, f"This form {'is' if is_clear else 'is not'} clearly better than {rival}."
    if kind == "linear":
        return kind, "No formula with a curve or an interaction is expected to beat this line."
    if over_line > CLEAR:
        return (
            kind,
            "The relation is not straight: this predicts clearly better than a straight line.",
        )
    return (
        kind,
        "This has a curve or an interaction, but is not clearly better than a straight line.",
    )


def _kind(chosen: FinalFormula) -> Verdict:
    return "linear" if chosen.equation.is_straight else "formula"


def _why_the_mean(context: SearchContext) -> str:
    if context.has_signal:
        return "No formula of the kind asked for was found, so this is the mean."
    if context.settings.time is not None:
        return "No signal: no formula predicts later rows well enough to be told from chance drift."
    if context.p_value < _SIGNIFICANT:
        return (
            "A plain test sees some signal, but it is too weak to predict from: this is the mean."
        )
    return "No signal: nothing predicts clearly better than the mean."


def other_size(chosen: AssessedFormula) -> str:
    """The sentence for every formula of the ladder but the chosen one."""
    return (
        f"This is not the formula that was chosen, which has {counted(chosen.terms, 'term')} and "
        f"{chosen.assessment.measure} {two_places(chosen.r2)}."
    )
