"""The default method as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.limited_columns import without_signs
from steadfit._errors import UnavailableError
from steadfit._estimators.base import Regressor
from steadfit._estimators.forms import per_row
from steadfit._estimators.searching import SearchingEstimator
from steadfit._model.constants_table import variance_figures
from steadfit._model.levels_table import random_table, subjects_table
from steadfit._options.values import check_choice


@dataclass(kw_only=True, repr=False, eq=False)
class FormulaRegressor(Regressor, SearchingEstimator):
    """Finds one short formula, and says how far to trust it.

    The mean, a straight line, a law and a sum of readable terms compete on held-out rows, and the
    one of least expected error wins. docs/reference.md describes every parameter.

    After `fit`: `formula_`, `assessment_` and `ladder_`.
    """

    family: str = "gaussian"
    exposure: str | int | None = None
    variance: str = "auto"
    random: str | Iterable[str] | Mapping[str, str] = ()
    scale: str = "auto"
    clip: str | bool | tuple[float | None, float | None] = "auto"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        source: Any = None,
        groups: Any = None,
        sigma: Any = None,
        censored: Any = None,
    ) -> Self:
        """Search for a formula. `X` is a DataFrame or an array, and may hold text and blanks.

        `source` is a related table as a pair (X, y), or a list of such pairs. `groups` labels the
        rows that come from one subject, so that they are held out together. `sigma` is each row's
        known standard deviation. `censored` is −1 for a target that is only an upper limit, 1 for
        a lower one, and else 0. A Series with cells such as "<2", or from `read_table`, needs none.
        """
        if isinstance(y, pd.Series):
            bare, sides = without_signs(y)
            if sides.any():
                y, censored = bare, sides if censored is None else censored
        options = self._options(
            sample_weight=sample_weight,
            source=source,
            groups=groups,
            sigma=sigma,
            censored=censored,
        )
        return self._fit(X, y, options)

    def predict_interval(
        self, X: Any, level: float = 0.9, of: str = "value", sigma: Any = None, trials: Any = None
    ) -> tuple[Floats, Floats]:
        """The ends of a range that holds about `level` of new targets, for rows like training's.

        `sigma` is each new row's known deviation, and `trials` its number of trials, for a model
        that was fitted with those; the training rows' median stands in for them. With
        `of="curve"`, the confidence band for the curve itself.
        """
        if check_choice("of", of, ("value", "curve")) == "curve":
            return self._band(X, level)
        cells, rows = self._read(X)
        figures = {"sigma": sigma, "trials": trials}
        by_row = {name: per_row(name, x, rows) for name, x in figures.items() if x is not None}
        return self._ladder.chosen.interval(cells, rows, level, **by_row)

    @property
    def variance_(self) -> dict[str, Any]:
        """How the noise varies: its `model`, its `deviation`, and any `power` or `levels`.

        With a power, a row's deviation is `deviation` times its prediction to that power.
        """
        return variance_figures(self._estimates())

    @property
    def random_(self) -> pd.DataFrame:
        """Each random constant's `name`, `scale` and `deviation` between groups."""
        return random_table(self._estimates())

    @property
    def subjects_(self) -> pd.DataFrame:
        """Each `group`'s own `estimate` for each random constant's `name`."""
        estimates = self._estimates()
        if self._rows is None:
            raise UnavailableError("A model file holds no subjects, so a loaded model has none.")
        return subjects_table(estimates, self._rows)
