"""From training rows to an assessed ladder of formulas."""

from dataclasses import replace

import numpy as np

from steadfit._arrays import Integers
from steadfit._export.text import headline
from steadfit._model.ladder import Ladder
from steadfit._model.rows import Rows
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.diagnostics.outliers import find_outliers
from steadfit._search.ladder_building import assessed_ladder
from steadfit._search.large_tables import searched_rows
from steadfit._search.selection.model_selection import select_model
from steadfit._search.selection.transfer import with_sources
from steadfit._search.settings import Settings
from steadfit._search.teachers.sources import prepare_sources
from steadfit._search.validation.baselines import baseline_scores
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.splits import random_splits

# With sources, the search without them gets this share of the time.
_ALONE = 0.4


def find_formulas(
    table: Rows, groups: Integers | None, related: list[Rows], settings: Settings, seed: int
) -> Ladder:
    searched = searched_rows(len(table), settings.deadline, np.random.default_rng([seed, 2]))
    rows, groups = table.take(searched), None if groups is None else groups[searched]

    splits = random_splits(rows, groups, np.random.default_rng(seed))
    plan = CrossValidation(rows, splits, settings.part(0.0, _ALONE if related else 1.0), seed)
    baselines, selection = baseline_scores(plan), select_model(plan)
    findings = Findings(selection, groups, len(table), baselines, find_outliers(selection, groups))
    if related:
        sources, notes = prepare_sources(related, rows, np.random.default_rng([seed, 1]))
        selection, transfer = with_sources(selection, sources, settings.part(_ALONE, 1.0))
        findings = replace(findings, selection=selection, transfer=transfer, source_notes=notes)
    # A formula that owes terms to a source cannot be refitted without it.
    if not searched.all() and not selection.plan.sources:
        findings = replace(findings, whole=table.encoded())
    ladder = assessed_ladder(findings)
    settings.monitor.report("Done", 1.0, headline(ladder.chosen.equation))
    return ladder
