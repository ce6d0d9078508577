"""From training rows to an assessed ladder of formulas."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadfit._export.text import headline
from steadfit._model.family import Multinomial
from steadfit._model.ladder import Ladder
from steadfit._model.rows import Rows
from steadfit._search.candidates.response_surface import design_factors
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.ladder_building import assessed_ladder
from steadfit._search.large_tables import searched_rows
from steadfit._search.selection.final_formula import final_formula
from steadfit._search.selection.model_selection import select_model
from steadfit._search.settings import Settings
from steadfit._search.time.forward_splits import forward_splits
from steadfit._search.time.seasons import find_seasons
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.splits import random_splits
from steadfit._transfer.given import GivenSource

# With sources, the search without them gets this share of the time.
_ALONE = 0.4


def find_formulas(
    table: Rows, related: Sequence[GivenSource], settings: Settings, seed: int
) -> Ladder:
    """Run the default method on a table, and return its best formula of each size."""
    plan, notes = _plan(table, settings, seed, _ALONE if related else 1.0), []
    if isinstance(table.family, Multinomial):
        # This brings in Numba, which a form does not need.
        from steadfit._search.classes.ladder import class_findings, class_ladder

        findings, assess = class_findings(plan, table), class_ladder
    else:
        findings, assess = _search(plan, table, related, settings), assessed_ladder
    if settings.monitor.stop.is_set():
        notes.append("The search was stopped early. A whole one may find a better formula.")
    ladder = assess(findings, notes)
    settings.monitor.report("Done", 1.0, headline(ladder.chosen.equation))
    return replace(ladder, source_weights=findings.source_weights)


def _plan(table: Rows, settings: Settings, seed: int, share: float) -> CrossValidation:
    """The rows to search and their splits, with that `share` of the time."""
    searched = searched_rows(len(table), settings.deadline, np.random.default_rng([seed, 2]))
    searched |= bool(settings.forms) and not any(form.is_open for form in settings.forms)
    rows = table.take(searched)
    rng = np.random.default_rng(seed)
    if design_factors(rows.cells):  # so few settings cannot tell where a kink would be
        settings = replace(settings, smooth=True)
    if settings.time is None or rows.times is None:
        splits = random_splits(rows, rows.groups, rng)
    else:
        is_free = (
            not settings.fits_forms and settings.time.name not in settings.constraints.monotonic
        )
        settings = replace(
            settings, seasons=find_seasons(rows, settings.time, settings.scales) if is_free else ()
        )
        splits = forward_splits(
            rows.times, rows.groups, max([0, *(s.period for s in settings.seasons)]), rng
        )
    return CrossValidation(rows, splits, settings.part(0.0, share), seed)


def _search(
    plan: CrossValidation, table: Rows, related: Sequence[GivenSource], asked: Settings
) -> Findings:
    """Select a formula, with the `related` sources if they help, and finish the chosen one.

    The plan has only a part of the time and the progress that were `asked` for.
    """
    settings = replace(plan.settings, deadline=asked.deadline, monitor=asked.monitor)
    selection, transfer, weights, notes = select_model(plan), None, None, list[str]()
    if related:
        # This brings in Numba, which a form does not need.
        from steadfit._search.selection.transfer import with_sources

        selection, transfer, weights, notes = with_sources(
            selection, related, settings.part(_ALONE, 1.0)
        )
    # A plain refit to all rows would lose what a source taught, what limits say, or which rows
    # are recent.
    is_plain = not (selection.plan.sources or settings.time) and table.censored is None
    whole = table.encoded() if is_plain and len(plan.rows) < len(table) else None
    formula = final_formula(selection.chosen, selection.plan, table, whole)
    return Findings(selection, formula, table, transfer, notes, whole, weights)
