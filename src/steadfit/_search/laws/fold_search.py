"""The search for a law in each fold, for as long as it may pay."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from steadfit._expression.operators import evaluate, in_core_operators
from steadfit._expression.tree import Numeric
from steadfit._fitting.form_fit import FormFit
from steadfit._model.family import Scale
from steadfit._search.forms.curve_search import leaves_a_pattern
from steadfit._search.laws.law_search import evolve_laws
from steadfit._search.laws.products import best_product
from steadfit._search.laws.sample import EXACT, Law, LawSample
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.splits import Split
from steadfit._search.workers import run_jobs

Laws: TypeAlias = dict[Split, Law | None]

# Errors here are shares of the target's spread.
# Two folds get a brief search where the teachers' error is under this (R² 0.65).
_WORTH_A_PROBE, _PROBE_RUNS = 0.6, 4
# All folds get a full one where it is under the first figure (R² 0.98), or where the probe cuts it
# by the second: then the error was the teachers' own, and not noise.
_CLEAN, _BREAKTHROUGH = 0.15, 0.6
# Folds whose laws' errors are within this ratio have reached the noise, and stop; but an error
# under the second figure is too small to be taken for noise.
_AGREEMENT, _LEAST_NOISE = 1.25, 2e-3
_MOST_ROUNDS = 2
# Less effort than this asks for a quick answer, and gets only the standard products.
_LEAST_EFFORT = 0.25
# With more columns, or fewer rows, the search finds only coincidences.
_MOST_COLUMNS, _LEAST_ROWS = 12, 16
# A law needs few rows, and its search is slow on many. The final tuning uses them all.
_MOST_ROWS = 256
# Under a time limit, the search stops once this share of it has gone.
_TIME_SHARE = 0.35


def law_sample(training: TrainingSet, scale: Scale, most_rows: int | None = None) -> LawSample:
    sample = training.sample
    rows = np.sort(training.rng("law rows").permutation(len(training.rows))[:most_rows])
    values = {x: v[rows] for x, v in sample.values.items() if np.ptp(v[rows])}
    if len(values) > _MOST_COLUMNS:  # levels take part only where there is room
        values = {x: v for x, v in values.items() if isinstance(x, Numeric)}
    weights = sample.weights[rows] / sample.weights[rows].mean()
    return LawSample(values, sample.target[rows], weights, scale)


def fit_product(scale: Scale, training: TrainingSet) -> Law | None:
    sample = law_sample(training, scale)
    return best_product(sample) if sample.values else None


def _is_searchable(sample: LawSample) -> bool:
    narrow = 0 < len(sample.values) <= _MOST_COLUMNS
    return narrow and len(sample) >= _LEAST_ROWS and bool(np.ptp(sample.target))


def _round(fold: TrainingSet, scale: Scale, start: Law | None, number: int) -> Law | None:
    """Round 0 is the probe."""
    sample = law_sample(fold, scale, _MOST_ROWS)
    if not _is_searchable(sample):
        return start
    best = None if start is None else sample.score(start.expression, searched=start.searched)
    runs = evolve_laws(sample, best, fold.rng(f"law {number}"))
    for best in islice(runs, None if number else _PROBE_RUNS):
        if (best is not None and best.is_exact) or fold.settings.deadline.has_spent(_TIME_SHARE):
            break
    return best


class LawSearch:
    """Each fold searches alone. They share only a law that is exact on rows it has not seen."""

    def __init__(self, plan: CrossValidation, products: Mapping[Scale, Laws]) -> None:
        self._plan, self._products, first = plan, products, plan.folds[0]
        self.found: Laws = {}  # for every fold, once a full search has run
        self.is_exact = any(self._is_exact(first, each[first.split]) for each in products.values())

    def run(self, scale: Scale, noise: float, curve: FormFit | None) -> None:
        """`noise` is the teachers' error, and `curve` the best named one."""
        folds, effort = self._plan.folds, self._plan.settings.effort
        best = {fold.split: self._products[scale][fold.split] for fold in folds}

        def errors() -> list[float]:
            return [math.inf if law is None else law.error for law in best.values()]

        if curve is not None:
            law = in_core_operators(curve.expression())
            known = law_sample(self._plan.final, scale).score(law, searched=False)
            self.is_exact |= known.error < EXACT and len(curve.data) > 2 * curve.count
            # A longer law has nothing left to explain where its misses show no pattern, and the
            # other columns do not cut them.
            is_whole = known.error < _AGREEMENT * min(noise, *errors())
            if self.is_exact or (is_whole and not leaves_a_pattern(curve)):
                return

        if (
            min(noise, *errors()) > _WORTH_A_PROBE
            or effort < _LEAST_EFFORT
            or not any(_is_searchable(law_sample(fold, scale)) for fold in folds)
        ):
            return
        self._advance(best, folds[:2], scale, 0)
        if noise > _CLEAN and min(errors()) > _BREAKTHROUGH * noise:
            return
        for number in range(1, 1 + (rounds := math.ceil(effort * _MOST_ROUNDS))):
            self._plan.settings.monitor.report("Searching for a law", 0.2 + 0.2 * number / rounds)
            # Two at a time on any machine, so that where it stops does not depend on the cores.
            for first in range(0, len(folds), 2):
                self._advance(best, folds[first : first + 2], scale, number)
            if not self.is_exact:
                self.found = best
            if _LEAST_NOISE < max(errors()) < _AGREEMENT * min(errors()):
                return

    def _advance(self, best: Laws, folds: list[TrainingSet], scale: Scale, number: int) -> None:
        settings = self._plan.settings
        if self.is_exact or settings.deadline.has_spent(_TIME_SHARE):
            return
        jobs = [partial(_round, fold, scale, best[fold.split], number) for fold in folds]
        for fold, law in zip(folds, list(run_jobs(jobs, settings)), strict=True):
            best[fold.split] = law
            if not self.is_exact and self._is_exact(fold, law):
                self.found, self.is_exact = dict.fromkeys(best, law), True

    def _is_exact(self, fold: TrainingSet, law: Law | None) -> bool:
        if law is None or not law.is_exact:
            return False
        rows = self._plan.held_out(fold)
        misses = evaluate(law.expression, fold.values(rows.cells)) - rows.target
        return bool(np.abs(misses).max() < EXACT * np.ptp(self._plan.rows.target))
