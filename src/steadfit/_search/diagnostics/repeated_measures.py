"""Notes on a plate's doubtful levels, and on random constants that the groups do not bear out."""

from collections.abc import Iterator

import numpy as np

from steadfit._columns.numerals import text_of
from steadfit._errors import counted, listed
from steadfit._expression.digits import roughly
from steadfit._expression.tree import Numeric
from steadfit._fitting.mixed import MixedFit
from steadfit._fitting.mixed_checks import chance_of_pattern, power_of_noise
from steadfit._model.estimates import Estimates
from steadfit._model.levels_table import LEVEL_NOTES, level_notes, levels_without_curve
from steadfit._notes import Mention, Note
from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.forms import FormCandidate
from steadfit._search.evidence import UNLIKELY
from steadfit._search.validation.plan import CrossValidation

_MOST_NAMED = 5


def repeated_measure_notes(
    estimates: Estimates, candidate: Candidate, plan: CrossValidation
) -> Iterator[str]:
    # A few levels have their constants printed, which show the other doubts.
    doubted = level_notes(estimates) if estimates.is_plate else levels_without_curve(estimates)
    for note in LEVEL_NOTES:
        if labels := [
            text_of(each.level) for each in estimates.levels if doubted.get(each.level) == note
        ]:
            named = labels[:_MOST_NAMED]
            named += [f"{len(labels) - len(named):,} more"] * (len(labels) > len(named))
            text = f'{counted(len(labels), "level")} marked "{note}" ({LEVEL_NOTES[note]})'
            yield Note(f"{text}: {listed(named)}.", kind="doubtful levels", column=estimates.by)
    fit = candidate.fits[plan.final.split] if isinstance(candidate, FormCandidate) else None
    if isinstance(fit, MixedFit):
        yield from _on_random_constants(estimates, fit.linear.model.groups.sizes)
        yield from () if fit.is_exact else _on_residuals(fit)
    elif plan.settings.form_options.random != ():
        yield Note(
            "No constant is random, since none that was tried made the fit better by BIC. The "
            "errors still allow for the groups.",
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


def _on_residuals(fit: MixedFit) -> Iterator[str]:
    for x, column in fit.data.values.items():
        if isinstance(x, Numeric) and chance_of_pattern(fit, column) < UNLIKELY:
            yield Note(
                f"The groups' own curves miss in a pattern along {x.column}, so this form does not "
                "quite fit.",
                kind="pattern",
                column=x.column,
            )
    likelihood = fit.data.likelihood
    if fit.options.variance == "auto" and likelihood.has_plain_variance:
        power, chance = power_of_noise(fit)
        if chance < UNLIKELY and not likelihood.family.in_logs:
            yield Note(
                f"Within groups the noise follows the curve to the power {roughly(power, 2)}, and "
                "this fit takes it as even.",
                kind="uneven noise",
                remedy=("To weight the fit by it, set ", Mention("variance", "power"), "."),
            )
