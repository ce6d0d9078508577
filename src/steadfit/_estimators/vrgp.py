"""VR-GP as a scikit-learn estimator."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from steadfit._columns.columns import require_usable
from steadfit._estimators.checks import (
    check_choice,
    check_clip,
    check_count,
    check_number,
    check_seed,
)
from steadfit._estimators.evolved import EvolvedEstimator, Record
from steadfit._estimators.training import as_table, training_rows
from steadfit._model.clipping import bounds

if TYPE_CHECKING:
    from steadfit._evolution.vrgp import Settings


class VRGPRegressor(EvolvedEstimator):
    """Evolves features for a ridge model, with a second objective against overfitting.

    The defaults are those of Zhang, Chen, Xue, Banzhaf and Zhang (GECCO 2024). `control` names
    the second objective; `noise`, `noise_copies` and `fresh_noise` say how inputs are perturbed
    for it. docs/reference.md describes every parameter.

    After `fit`: `formula_`, `history_` and `front_`.
    """

    _method = "vrgp"

    def __init__(
        self,
        *,
        control: str = "variance",
        population_size: int = 200,
        generations: int = 200,
        noise: float = 0.5,
        noise_copies: int = 5,
        fresh_noise: bool = False,
        crossover_rate: float = 0.9,
        mutation_rate: float = 0.1,
        addition_rate: float = 0.5,
        deletion_rate: float = 0.5,
        max_trees: int = 20,
        max_depth: int = 10,
        functions: Iterable[str] | None = None,
        categorical: Iterable[str | int] = (),
        clip: str | bool | tuple[float | None, float | None] = "auto",
        max_time: float | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.control = control
        self.population_size = population_size
        self.generations = generations
        self.noise = noise
        self.noise_copies = noise_copies
        self.fresh_noise = fresh_noise
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.addition_rate = addition_rate
        self.deletion_rate = deletion_rate
        self.max_trees = max_trees
        self.max_depth = max_depth
        self.functions = functions
        self.categorical = categorical
        self.clip = clip
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a formula. `X` is a DataFrame or an array, and may hold text and blanks."""
        from steadfit._evolution.standardising import Standardiser
        from steadfit._evolution.vrgp import Search

        settings, rng = self._settings(), check_seed(self.random_state)
        rows = training_rows(as_table(X), y, sample_weight, self.categorical)
        sample = rows.encoded()
        require_usable(sample.values)
        limits = bounds(check_clip(self.clip), sample.target)

        units = Standardiser.of(sample)
        columns, target = units.columns(sample.values), units.target(sample.target)
        search = Search(columns, target, sample.weights, settings, rng)
        history, front = (
            [(model, {"control": objective}) for model, objective in scored]
            for scored in (self._follow(search.run()), search.front())
        )
        self._keep_record(X, rows, Record(sample, units, limits, history, front))
        return self

    @property
    def front_(self) -> pd.DataFrame:
        """The last generation's best trade-offs of error and control. A loaded model has none."""
        return self._recorded("front_").front_table

    def _settings(self) -> "Settings":
        from steadfit._evolution.controls import Noise
        from steadfit._evolution.rivals import CONTROLS
        from steadfit._evolution.vrgp import PAPER_BREEDING, Settings

        return Settings(
            control=CONTROLS[check_choice("control", self.control, CONTROLS)],
            population_size=check_count("population_size", self.population_size, 2),
            generations=check_count("generations", self.generations),
            noise=Noise(
                check_number("noise", self.noise),
                check_count("noise_copies", self.noise_copies),
                bool(self.fresh_noise),
            ),
            breeding=replace(
                self._breeding(PAPER_BREEDING),
                max_trees=check_count("max_trees", self.max_trees),
                addition_rate=check_number("addition_rate", self.addition_rate, 0, 1),
                deletion_rate=check_number("deletion_rate", self.deletion_rate, 0, 1),
            ),
        )
