"""The words that suit a model's kind of target, for the page, the workbook and the plots."""

from steadfit._export.text import printable
from steadfit._model.assessment import FEW_ROWS
from steadfit._model.family import FAMILIES
from steadfit._model.intervals import Intervals
from steadfit._model.ladder import AssessedFormula
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result


def is_yes_or_no(model: SavedModel) -> bool:
    """Whether the model gives the chances of single outcomes: of an event, or of classes."""
    has_auc = model.ladder is not None and model.ladder.chosen.assessment.auc is not None
    return has_auc or bool(model.classes)


def predicted(model: SavedModel) -> str:
    """The name of what the model predicts, such as "chance that fate is dead"."""
    target = model.equation.target
    if len(model.classes) > 2:
        return f"chances of {target}"
    if model.classes:
        return f"chance that {target}"
    return f"chance of {target}" if is_yes_or_no(model) else target


def title(model: SavedModel) -> str:
    return f"A formula for {'the ' * is_yes_or_no(model)}{predicted(model)}"


def shown_intervals(model: SavedModel) -> Intervals | None:
    """The model's intervals for new rows; None for a yes or no, where they say nothing."""
    return None if model.ladder is None or is_yes_or_no(model) else model.ladder.chosen.intervals


def ratio_name(model: SavedModel) -> str:
    """The heading for the constants' odds or rate ratios; empty where none has one."""
    has_ratios = model.estimates and model.estimates.ratios
    return FAMILIES[model.equation.family].ratio.capitalize() if has_ratios else ""


def stability_sentence(formula: AssessedFormula) -> str:
    """A sentence on how often refits used each column; empty for a typed form."""
    shares, own = formula.assessment.stability, [each.name for each in formula.equation.columns]
    if not (shares and own) or (formula.estimates and formula.estimates.kind == "form"):
        return ""
    used = ", ".join(f"{printable(name)} {shares[name]:.0%}" for name in own if name in shares)
    rivals = ", ".join(
        f"{printable(n)} {s:.0%}" for n, s in shares.items() if n not in own and s >= 0.5
    )
    return f"Share of refits on other rows that used each column: {used}" + (
        f"; and, not used here, {rivals}." if rivals else "."
    )


def cautions(result: Result) -> list[str]:
    """The warnings to show for a VR-GP or TLGP model that was not assessed."""
    found = [
        "This formula has not been scored on rows that it had not seen. Any plots show the rows "
        "that it was fitted to, which flatter it.",
        "It has no intervals, and holds only for rows like those in training. Its terms are "
        "associations, not causes.",
    ]
    if result.rows is not None and len(result.rows) < FEW_ROWS:
        found.append(f"With only {len(result.rows)} rows, the formula is a rough guess.")
    return found
