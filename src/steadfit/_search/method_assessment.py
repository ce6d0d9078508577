"""The assessment of a published method, from its runs on the default method's folds."""

import numpy as np

from steadfit._likelihood.new_rows import new_row_intervals
from steadfit._model.assessment import CLEAR, FEW_ROWS, Assessment, Verdict
from steadfit._model.clipping import Clip, possible_range
from steadfit._model.equation import Equation
from steadfit._model.ladder import AssessedFormula, HeldOut, Ladder
from steadfit._model.rows import Rows
from steadfit._search.settings import Settings
from steadfit._search.validation.baselines import baseline_predictions
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score
from steadfit._search.validation.splits import random_splits


def folds_for(rows: Rows, rng: np.random.Generator, clip: Clip) -> CrossValidation:
    """The folds that the default method makes of these rows, from the same generator."""
    seed = int(rng.integers(2**63))
    splits = random_splits(rows, rows.groups, np.random.default_rng(seed))
    return CrossValidation(rows, splits, Settings(clip=clip), seed)


def assessed_method(plan: CrossValidation, equation: Equation, refits: list[Equation]) -> Ladder:
    """The score and verdict of a VR-GP or TLGP formula, as a ladder of that one formula.

    `refits` are the method's results on each fold's training rows.
    """
    rows, baselines = plan.rows, baseline_predictions(plan)
    held_out = map(plan.held_out, plan.folds)
    predictions = plan.splits.gather(
        refit.predict(new.cells, len(new)) for refit, new in zip(refits, held_out, strict=True)
    )
    comparison = Comparison(plan)
    over_mean, over_line = (
        comparison.lead(predictions, baselines[name]) for name in ("mean", "straight line")
    )
    verdict, conclusion = _verdict(equation, over_mean, over_line)
    notes = ["The score is the method's: each fold evolved a formula of its own."]
    if len(rows) < FEW_ROWS:
        notes.append(f"With only {len(rows)} rows, the formula is a rough guess.")
    assessment = Assessment(
        *score(rows, plan.splits, predictions),
        baselines={name: score(rows, plan.splits, each).r2 for name, each in baselines.items()},
        verdict=verdict,
        transfer=None,
        suspect_rows=[],
        notes=notes,
        conclusion=conclusion,
    )
    possible = possible_range(rows.target, plan.settings.clip)
    formula = AssessedFormula(
        equation,
        assessment.r2,
        assessment.rmse,
        assessment,
        new_row_intervals(rows, predictions, possible),
        held_out=HeldOut(rows.target, predictions, refits),
    )
    return Ladder((formula,), formula.terms)


def _verdict(equation: Equation, over_mean: float, over_line: float) -> tuple[Verdict, str]:
    """The verdict and its sentence, from leads over the mean and a line in standard errors."""
    if over_mean <= CLEAR:
        return "no signal", "This method is not clearly better than the mean."
    kind: Verdict = "linear" if equation.is_straight else "formula"
    if over_line < -CLEAR:
        return kind, "A straight line predicts clearly better than this method."
    verb = "is" if over_line > CLEAR else "is not"
    return kind, f"This method {verb} clearly better than a straight line."
