"""With sources and without them: two selections on one set of splits of the user's own rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._evolution.features import Data
from steadfit._evolution.mixture import correlation
from steadfit._fitting.glm import ridge_in
from steadfit._model.family import GAUSSIAN
from steadfit._model.transfer import SourceComparison, Transfer
from steadfit._search.evidence import BEYOND_DOUBT, SURE
from steadfit._search.selection.model_selection import Selection, select_model
from steadfit._search.settings import Settings
from steadfit._search.teachers.sources import Source, prepare_sources
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.scores import score
from steadfit._transfer.differences import differences
from steadfit._transfer.given import GivenSource, SourceTable
from steadfit._transfer.marks import rows_sentence


class Borrowing(NamedTuple):
    selection: Selection  # the one that stands
    transfer: Transfer
    weights: Floats  # of each source's rows in turn
    notes: list[str]


def with_sources(alone: Selection, given: Sequence[GivenSource], settings: Settings) -> Borrowing:
    """The sources are kept if one is related, unless the formula is plainly worse with them."""
    plan, rows = alone.plan, alone.plan.rows
    rng = np.random.default_rng([plan.seed, 1])
    sources, notes = prepare_sources(given, rows, settings.scales, rng)
    weights = [np.zeros(each.length if isinstance(each, SourceTable) else 0) for each in given]
    rmse_alone = score(rows, plan.splits, alone.chosen.predictions).rmse
    if not sources or plan.is_empty:
        transfer = Transfer("did not help", rmse_alone, rmse_alone)
        return Borrowing(alone, transfer, np.concatenate(weights), notes)
    evidence = [_correlation(source, plan.final) for source in sources]
    related = [each for each, sign in zip(sources, evidence, strict=True) if sign > SURE]
    # A source's many rows tell the scales apart better than the user's few.
    scale = sources[int(np.argmax(evidence))].formula.scale
    if scale in settings.scales:
        settings = replace(settings, scales=(scale,))
    helped = select_model(
        CrossValidation(rows, plan.splits, settings, plan.seed, related or sources)
    )

    # Few rows often rank two formulas by luck, so only a wide lead drops a related source:
    # in standard errors, or in size, since a few large misses also swell the standard error.
    rmse = score(rows, plan.splits, helped.chosen.predictions).rmse
    lead_alone = Comparison(plan).lead(alone.chosen.predictions, helped.chosen.predictions)
    is_kept = bool(related) and lead_alone < BEYOND_DOUBT and rmse <= 2 * rmse_alone

    compared = []
    for source, sign in zip(sources, evidence, strict=True):
        table, sentence = given[source.number - 1], ""
        if isinstance(table, SourceTable) and source.chances is not None:
            chance_related = expit((sign**2 - SURE**2) / 2)
            weights[source.number - 1] = chance_related * np.nan_to_num(source.chances)
            sentence = rows_sentence(table, source.chances)
        found = differences(rows, source.rows, source.formula)
        compared.append(SourceComparison(source.number, source.formula.scale, found, sentence))
    verdict: Literal["helped", "unclear"] = "helped" if rmse < rmse_alone else "unclear"
    transfer = Transfer(verdict if is_kept else "did not help", rmse_alone, rmse, tuple(compared))
    return Borrowing(helped if is_kept else alone, transfer, np.concatenate(weights), notes)


def _correlation(source: Source, own: TrainingSet) -> float:
    """The size of a source's rank correlation with the user's targets, in standard errors. The
    effects of any columns that it lacks are taken off the targets first."""
    if not source.formula.terms:  # a model of noise is still a function of the columns
        return 0.0
    sample, theirs = own.sample, source.model.predict(own.rows.cells)
    target = sample.target / spread(sample.target)
    is_lacking = np.array([each.column not in source.rows.cells for each in sample.values])
    if is_lacking.any():
        columns = own.scaler()(own.rows.cells)[is_lacking]
        target = target - ridge_in(GAUSSIAN, columns, target, sample.weights)[1] @ columns
    ranks = Data(theirs[None], rankdata(target), sample.weights)
    return abs(correlation(rankdata(theirs), ranks)) * math.sqrt(len(target) - 1)
