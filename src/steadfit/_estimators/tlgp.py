"""TLGP as a scikit-learn estimator."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import require_usable
from steadfit._estimators.evolved import EvolvedEstimator
from steadfit._estimators.record import Record, Run
from steadfit._estimators.sources import whole_tables
from steadfit._estimators.training import as_table
from steadfit._model.rows import Rows, Sample, stacked
from steadfit._options.values import check_choice, check_count

if TYPE_CHECKING:
    from steadfit._evolution.features import Data
    from steadfit._evolution.standardising import Standardiser
    from steadfit._evolution.tlgp import Settings


@dataclass(kw_only=True, repr=False, eq=False)
class TLGPRegressor(EvolvedEstimator):
    """Evolves one tree with the help of a related table, whose rows are weighted to suit yours.

    After Chen, Xue and Zhang (GECCO 2019). `weighting` is "mixture" for weights that are estimated
    first, "random" or "informed" for the paper's evolving weights and where they start, or
    "pooled" for GP-Comb. Without a source this is GP-Tar. docs/reference.md describes every
    parameter.

    After `fit`: `formula_`, `history_` and `source_weights_`.
    """

    _method = "tlgp"

    weighting: str = "mixture"
    weight_vectors: int = 50
    population_size: int = 512
    generations: int = 100

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, source: Any = None, groups: Any = None
    ) -> Self:
        """Evolve a formula. `source` is a pair (X, y) with every column of `X`, or a list of pairs.

        `groups` labels the rows of one subject, which an assessment holds out together.
        """
        settings, design = self._settings(), self._design(X, y, sample_weight, groups)
        names = list(as_table(X).columns)
        sources = whole_tables(source, design.rows, names, keep_all=self.keep_all)
        record = self._fit(X, design, partial(_evolve, settings, [each.rows for each in sources]))

        has_target = [np.isin(np.arange(each.length), each.rows.positions) for each in sources]
        used = np.concatenate([np.zeros(0, bool), *has_target])
        self.source_weights_ = np.zeros(len(used))
        self.source_weights_[used] = record.source_weights
        return self

    def _settings(self) -> "Settings":
        from steadfit._evolution.sade import LEAST_VECTORS
        from steadfit._evolution.tlgp import BREEDING, WEIGHTINGS, Settings

        return Settings(
            weighting=check_choice("weighting", self.weighting, WEIGHTINGS),
            weight_vectors=check_count("weight_vectors", self.weight_vectors, LEAST_VECTORS),
            population_size=check_count("population_size", self.population_size, 2),
            generations=check_count("generations", self.generations),
            breeding=self._breeding(BREEDING),
        )


def _evolve(settings: "Settings", sources: list[Rows], own: Rows, run: Run) -> Record:
    from steadfit._evolution.tlgp import evolve

    if settings.weighting == "mixture":
        # A generator of its own, so that a source of no use leaves the run just as it is alone.
        sources = [_weighted(each, own, run.rng.spawn(1)[0]) for each in sources]
    weights = np.concatenate([[], *(each.weights for each in sources)])
    used = [each.take(each.weights > 0) for each in sources if each.weights.any()]
    both, units, mine, theirs = _standardised(own, used, weights[weights > 0])
    champions = run.follow(evolve(mine, theirs, settings, run.rng), settings.generations)
    weights[weights > 0] = champions[-1].source_weights
    return Record(
        sample=both,
        standardiser=units,
        definitions=settings.breeding.definitions,
        clip=run.clip,
        history=[(model, {}) for model, _ in champions],
        source_weights=weights,
    )


def _weighted(source: Rows, own: Rows, rng: np.random.Generator) -> Rows:
    """The source with its rows' weights, and with its target in the user's units."""
    from steadfit._evolution.borrowing import borrow

    _, units, mine, theirs = _standardised(own, [source], source.weights)
    weights, target = borrow(mine, theirs, rng)
    return replace(source, weights=weights, target=units.centre + units.spread * target)


def _standardised(
    own: Rows, sources: list[Rows], source_weights: Floats
) -> tuple[Sample, "Standardiser", "Data", "Data"]:
    """All rows as one sample, its units, and in those the user's rows and the sources'."""
    from steadfit._evolution.standardising import Standardiser

    both = stacked([own, *sources]).encoded()
    require_usable(both.values)
    units, is_own = Standardiser.of(both, len(own)), np.arange(len(both.target)) < len(own)
    data = units.data(both)
    return both, units, data.take(is_own), data.take(~is_own)._replace(weights=source_weights)
