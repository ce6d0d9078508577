"""TLGP as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from steadfit._columns.columns import require_usable
from steadfit._estimators.checks import check_choice, check_clip, check_count, check_seed
from steadfit._estimators.evolved import EvolvedEstimator, Record
from steadfit._estimators.sources import source_rows
from steadfit._estimators.training import as_table, training_rows
from steadfit._model.clipping import bounds
from steadfit._model.rows import stacked

if TYPE_CHECKING:
    from steadfit._evolution.tlgp import Settings


class TLGPRegressor(EvolvedEstimator):
    """Evolves one tree on a related table, whose rows' weights evolve to suit your own table.

    The method of Chen, Xue and Zhang (GECCO 2019). `weighting` is "informed" or "random" for
    where the weights start, or "pooled" for GP-Comb. Without a source this is GP-Tar.
    docs/reference.md describes every parameter.

    After `fit`: `formula_`, `history_` and `source_weights_`.
    """

    _method = "tlgp"

    def __init__(
        self,
        *,
        weighting: str = "informed",
        weight_vectors: int = 50,
        population_size: int = 512,
        generations: int = 100,
        crossover_rate: float = 0.9,
        mutation_rate: float = 0.1,
        max_depth: int = 10,
        functions: Iterable[str] | None = None,
        categorical: Iterable[str | int] = (),
        clip: str | bool | tuple[float | None, float | None] = "auto",
        max_time: float | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.weighting = weighting
        self.weight_vectors = weight_vectors
        self.population_size = population_size
        self.generations = generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.max_depth = max_depth
        self.functions = functions
        self.categorical = categorical
        self.clip = clip
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, source: Any = None) -> Self:
        """`source` is a pair (X, y) with every column of `X`, or a list of such pairs."""
        from steadfit._evolution.features import Data
        from steadfit._evolution.standardising import Standardiser
        from steadfit._evolution.tlgp import evolve

        settings, rng, frame = self._settings(), check_seed(self.random_state), as_table(X)
        own = training_rows(frame, y, sample_weight, self.categorical)
        sources = source_rows(source, own, list(frame.columns), whole=True)
        both = stacked([own, *(rows for rows, _ in sources)]).encoded()
        require_usable(both.values)
        limits = bounds(check_clip(self.clip), both.target)

        units = Standardiser.of(both, target_rows=len(own))
        data = units.columns(both.values), units.target(both.target), both.weights
        mine, theirs = zip(*(np.split(each, [len(own)], axis=-1) for each in data), strict=True)
        champions = self._follow(evolve(Data(*mine), Data(*theirs), settings, rng))
        self._keep_record(
            X, own, Record(both, units, limits, [(model, {}) for model, _ in champions], [])
        )

        has_target = [np.isin(np.arange(length), rows.positions) for rows, length in sources]
        used = np.concatenate([np.zeros(0, bool), *has_target])
        self.source_weights_ = np.zeros(len(used))
        self.source_weights_[used] = champions[-1].source_weights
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
