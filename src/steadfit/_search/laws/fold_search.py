"""The search for a law in the folds, for as long as it may pay."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._evolution.gaussian_process import fit_gaussian_process
from steadfit._export.text import headline
from steadfit._expression.operators import evaluate, in_core_operators
from steadfit._fitting.form_fit import FormFit
from steadfit._model.family import Scale
from steadfit._model.naming import in_numbers
from steadfit._model.rounding import finished
from steadfit._search.evidence import SURE
from steadfit._search.forms.curve_search import leaves_a_pattern
from steadfit._search.laws.law_search import evolve_laws
from steadfit._search.laws.products import (
    MOST_COLUMNS,
    MOST_ROWS,
    fit_product,
    law_sample,
    own_sample,
)
from steadfit._search.laws.sample import (
    AGREEMENT,
    CLEAN,
    EXACT,
    FEW_CONSTANTS,
    NOISY,
    Law,
    LawSample,
)
from steadfit._search.settings import START_SHARE
from steadfit._search.validation.plan import CrossValidation, TrainingSet
from steadfit._search.validation.splits import Split
from steadfit._search.workers import run_jobs

Laws: TypeAlias = dict[Split, Law | None]

# Errors here are shares of the target's spread.
# Where the rows are not clean, two folds get a brief search, if the teachers' error is under this
# (R² 0.65). It goes on if that cuts their error to the same share: then the error was no noise.
_BREAKTHROUGH, _PROBE_RUNS = 0.6, 4
_LEAST_NOISE = 1e-3  # a smaller error is too small to be taken for noise
_MOST_ROUNDS = 3
# Less effort than this asks for a quick answer, and gets only the standard products.
_LEAST_EFFORT = 0.25
# With fewer rows, the search finds only coincidences.
_LEAST_ROWS = 16


def _is_searchable(sample: LawSample) -> bool:
    narrow = 0 < len(sample.values) <= MOST_COLUMNS
    return narrow and len(sample) >= _LEAST_ROWS and bool(np.ptp(sample.target))


def _is_computed(target: Floats) -> bool:
    """Whether the target has more digits than any measurement, and so may well be free of noise."""
    return any(float(f"{value:.12g}") != value != float(np.float32(value)) for value in target)


def _round(
    fold: TrainingSet, scale: Scale, start: Law | None, number: int, most_error: float
) -> Law | None:
    """The best law of a fold after one more round of search. Round 0 is the probe."""
    sample = law_sample(fold, scale, MOST_ROWS)
    if not _is_searchable(sample):
        return start
    best = None if start is None else sample.score(start.expression, searched=start.searched)
    runs = evolve_laws(sample, best, most_error, fold.rng(f"law {number}"))
    for best in islice(runs, None if number or _is_computed(fold.rows.target) else _PROBE_RUNS):
        if (best is not None and best.is_exact) or fold.settings.deadline.has_spent(START_SHARE):
            break
    return best


def _leaves_only_noise(law: Law, sample: LawSample, rng: np.random.Generator) -> bool:
    """Whether a Gaussian process finds no pattern in the ranks of a law's residuals."""
    output = sample.output(law.expression)
    ranks = pd.DataFrame([sample.misses(output), output, *sample.values.values()]).rank(axis=1)
    misses, *columns = (ranks.fillna(0).to_numpy() / len(sample) - 0.5) * math.sqrt(12)
    process = fit_gaussian_process(np.array(columns), misses, np.ones(len(sample)), rng)
    return 2 * process.evidence < SURE**2  # twice a log likelihood ratio is a chi-squared


class LawSearch:
    """The search for a law in the folds of a cross-validation.

    Two folds search first. The others take over a law only if it has proved clean on rows that it
    had not seen, where choosing it cannot flatter the score. Otherwise they search alone.
    """

    def __init__(
        self,
        plan: CrossValidation,
        products: Mapping[Scale, Law | None],
        scale: Scale,
        noise: float,
    ) -> None:
        """`products` are those of powers for all rows, and `noise` is the teachers' error."""
        self._plan, self._product, self._noise = plan, products[scale], noise
        self._sample = law_sample(plan.final, scale, MOST_ROWS)
        self.found: Laws = {}  # for every fold, if the search has found something
        # Whether a law or a curve leaves nothing but noise, so that no slow teacher can add to it.
        self.is_settled = any(
            self._is_exact(plan.folds[0], fit_product(own, plan.folds[0]))
            for own, law in products.items()
            if law is not None and law.is_exact
        )

    def run(self, curves: Mapping[Scale, FormFit]) -> None:
        """Search, and set `found` and `is_settled`. `curves` are the best named ones by scale."""
        folds, effort, noise = self._plan.folds, self._plan.settings.effort, self._noise
        rival = min(noise, math.inf if self._product is None else self._product.error)
        pair, others = folds[:2], folds[2:]
        best: Laws = dict.fromkeys(self._plan.splits.folds)

        def least_error() -> float:
            return min((law.error for law in best.values() if law is not None), default=math.inf)

        if any(self._is_whole(*each, rival) for each in curves.items()):
            self.is_settled |= len(self._sample.values) == 1 or noise < CLEAN
            return
        if (
            rival > _BREAKTHROUGH
            or effort < _LEAST_EFFORT
            or not any(_is_searchable(law_sample(fold, self._sample.scale)) for fold in folds)
        ):
            return
        best |= {fold.split: fit_product(self._sample.scale, fold) for fold in pair}
        self._review(best, pair, 0)
        if noise > CLEAN and not (self.is_settled or self._is_late()):
            self._advance(best, pair, 0, _BREAKTHROUGH * noise)
            self._review(best, pair, 0)
            if least_error() > _BREAKTHROUGH * noise:
                return
        for number in range(1, 1 + math.ceil(effort * _MOST_ROUNDS)):
            if self.is_settled or self._is_late():
                break
            self._advance(best, pair, number)
            if self._review(best, pair, number):
                break
        if not (self.found or self.is_settled) and least_error() < noise:
            best |= {fold.split: fit_product(self._sample.scale, fold) for fold in others}
            self._advance(best, [] if self._is_late() else others, 1)
            self.found = best

    def _is_late(self) -> bool:
        return self._plan.settings.deadline.has_spent(START_SHARE)

    def _is_whole(self, scale: Scale, curve: FormFit, rival_error: float) -> bool:
        """Whether a curve is exact, or leaves no pattern and about the error of its best rival."""
        sample = own_sample(self._plan.final, scale)
        error = sample.score(in_core_operators(curve.expression()), searched=False).error
        is_exact = error < EXACT and len(curve.data) > 2 * curve.count
        return is_exact or (error < AGREEMENT * rival_error and not leaves_a_pattern(curve))

    def _advance(
        self, best: Laws, folds: list[TrainingSet], number: int, most_error: float = NOISY
    ) -> None:
        """Give each of these folds that round of search, and keep its best law in `best`."""
        scale = self._sample.scale
        jobs = [partial(_round, x, scale, best[x.split], number, most_error) for x in folds]
        best |= zip(
            [fold.split for fold in folds], list(run_jobs(jobs, self._plan.settings)), strict=True
        )

    def _review(self, best: Laws, folds: list[TrainingSet], rounds: int) -> bool:
        """Share the best law if it has proved itself. Returns whether it leaves only noise."""
        scored = [
            (self._sample.score(law.expression, searched=law.searched), law, fold)
            for fold in folds
            if (law := best[fold.split]) is not None and self._sample.has_columns_of(law)
        ]
        if not scored or self.is_settled:
            return False
        overall, law, fold = min(scored, key=lambda each: each[0].cost)
        is_exact = self._is_exact(fold, law)
        is_done = is_exact or (
            overall.error > _LEAST_NOISE
            and (law.fitted < FEW_CONSTANTS or rounds > 1)  # else it may only imitate a shorter one
            and _leaves_only_noise(law, self._sample, self._plan.final.rng("pattern"))
        )
        if is_exact or self._unseen_error(fold, law) < min(CLEAN, AGREEMENT * self._noise):
            self.found, self.is_settled = dict.fromkeys(best, law), is_done
        if math.isfinite(overall.error) and self._plan.settings.monitor.listener is not None:
            self._plan.settings.monitor.report(
                "Searching for a law", 0.4 - 0.2 / (1 + rounds), self._text(law)
            )
        return is_done

    def _text(self, law: Law) -> str:
        sample, units = self._plan.final.sample, self._plan.final.standard_units
        terms = in_numbers(units.in_own_units(law.expression))
        return headline(finished(sample.equation(*terms), sample))

    def _unseen_misses(self, fold: TrainingSet, law: Law) -> Floats:
        rows, own = self._plan.held_out(fold), fold.standard_units.in_own_units(law.expression)
        return evaluate(own, fold.values(rows.cells)) - rows.target

    def _unseen_error(self, fold: TrainingSet, law: Law) -> float:
        misses = self._unseen_misses(fold, law) / spread(self._plan.rows.target)
        with np.errstate(all="ignore"):
            return float(np.sqrt(np.mean(misses**2)))

    def _is_exact(self, fold: TrainingSet, law: Law | None) -> bool:
        if law is None or not law.is_exact:
            return False
        return bool(
            np.abs(self._unseen_misses(fold, law)).max() < EXACT * np.ptp(self._plan.rows.target)
        )
