"""Notes on a plate's doubtful levels, and on random constants that the groups do not bear out."""

from collections.abc import Iterator

import numpy as np

from steadfit._columns.numerals import text_of
from steadfit._errors import counted, listed
from steadfit._model.estimates import FEW_LEVELS, Estimates
from steadfit._model.levels_table import LEVEL_NOTES, TOO_FEW_ROWS
from steadfit._notes import Mention, Note
from steadfit._search.validation.plan import CrossValidation

_MOST_NAMED = 5


def repeated_measure_notes(estimates: Estimates, plan: CrossValidation) -> Iterator[str]:
    # A few levels have their constants printed, which show the other doubts.
    for note in LEVEL_NOTES if len(estimates.levels) > FEW_LEVELS else [TOO_FEW_ROWS]:
        if labels := [text_of(each.level) for each in estimates.levels if each.note == note]:
            named = labels[:_MOST_NAMED]
            named += [f"{len(labels) - len(named):,} more"] * (len(labels) > len(named))
            text = f'{counted(len(labels), "level")} marked "{note}" ({LEVEL_NOTES[note]})'
            yield Note(f"{text}: {listed(named)}.", kind="doubtful levels", column=estimates.by)
    if estimates.random and plan.rows.groups is not None:
        yield from _on_random_constants(estimates, np.bincount(plan.rows.groups))
    elif plan.settings.form_options.random != ():
        yield Note(
            "No constant is random: by BIC, the fit is better without. The errors still allow for "
            "the groups.",
            kind="nothing random",
        )


def _on_random_constants(estimates: Estimates, sizes: np.ndarray) -> Iterator[str]:
    if alike := [each.name for each in estimates.random if not each.deviation]:
        yield Note(
            f"The groups differ in {listed(alike)} no more than their noise explains, so the "
            "deviation between them is zero.",
            kind="zero deviation",
            remedy=("The fit is the same with that left out of ", Mention("random"), "."),
        )
    if single := int((sizes == 1).sum()):
        yield Note(
            f"{counted(single, 'group')} {'has' if single == 1 else 'have'} only one row. Such a "
            "group counts in the fit, but its own constants lean on the population's.",
            kind="group of one row",
        )
