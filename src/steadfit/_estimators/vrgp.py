"""VR-GP as a scikit-learn estimator."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from steadfit._columns.columns import require_usable
from steadfit._estimators.evolved import EvolvedEstimator
from steadfit._estimators.record import Record, Run
from steadfit._model.rows import Rows
from steadfit._options.values import check_choice, check_count, check_number, wrong_value

if TYPE_CHECKING:
    from steadfit._evolution.vrgp import Settings


@dataclass(kw_only=True, repr=False, eq=False)
class VRGPRegressor(EvolvedEstimator):
    """Evolves features for a ridge model, with a second objective against overfitting.

    The defaults are those of Zhang, Chen, Xue, Banzhaf and Zhang (GECCO 2024). `control` is the
    second objective, by name or as a function. `noise`, `noise_copies` and `fresh_noise` say how
    inputs are perturbed for it. `noise` and `generations` may be "auto". docs/reference.md
    describes every parameter.

    After `fit`: `formula_`, `history_`, `front_` and `noise_`.
    """

    _method = "vrgp"

    control: str | Callable[[Any], float] = "variance"
    population_size: int = 200
    generations: int | str = 200
    noise: float | str = 0.5
    noise_copies: int = 5
    fresh_noise: bool = False
    addition_rate: float = 0.5
    deletion_rate: float = 0.5
    max_trees: int = 20

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search for a formula. `X` is a DataFrame or an array, and may hold text and blanks.

        `groups` labels the rows of one subject, which an assessment holds out together.
        """
        evolve = partial(self._evolve, self._settings())
        self._fit(X, self._design(X, y, sample_weight, groups), evolve)
        return self

    @property
    def front_(self) -> pd.DataFrame:
        """The last generation's best trade-offs of error and control. A loaded model has none."""
        return self._recorded("front_").front_table

    @property
    def noise_(self) -> float:
        """The noise's level, which "auto" scales for each column. A loaded model has none."""
        return self._recorded("noise_").noise

    def _evolve(self, settings: "Settings", rows: Rows, run: Run) -> Record:
        from steadfit._evolution.noise import automatic_noise
        from steadfit._evolution.standardising import Standardiser
        from steadfit._evolution.vrgp import Search

        sample = rows.encoded()
        require_usable(sample.values)
        units = Standardiser.of(sample)
        data = units.data(sample)
        if self.noise == "auto":
            level, spreads = automatic_noise(data, run.rng)
            settings = replace(settings, noise=replace(settings.noise, spread=spreads))
        else:
            level = float(self.noise)
        search = Search(*data, settings, run.rng)
        results = run.follow((search.best for _ in search.run()), settings.generations)
        history, front = (
            [(model, {"control": objective}) for model, objective in scored]
            for scored in (results, search.front())
        )
        return Record(
            sample=sample,
            standardiser=units,
            definitions=settings.breeding.definitions,
            clip=run.clip,
            history=history,
            front=front,
            noise=level,
        )

    def _settings(self) -> "Settings":
        from steadfit._evolution.controls import Noise
        from steadfit._evolution.own_control import own_control
        from steadfit._evolution.rivals import CONTROLS
        from steadfit._evolution.vrgp import PAPER_BREEDING, Settings

        if callable(self.control):
            control = own_control(self.control)
        else:
            control = CONTROLS[check_choice("control", self.control, CONTROLS)]
        stops_early = _is_auto("generations", self.generations)
        generations = Settings.generations if stops_early else self.generations
        spread = Settings.noise.spread if _is_auto("noise", self.noise) else self.noise
        return Settings(
            control=control,
            population_size=check_count("population_size", self.population_size, 2),
            generations=check_count("generations", generations),
            stops_early=stops_early,
            noise=Noise(
                check_number("noise", spread),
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


def _is_auto(name: str, value: object) -> bool:
    if isinstance(value, str) and value != "auto":
        raise wrong_value(name, 'must be a number or "auto"', value)
    return isinstance(value, str)
