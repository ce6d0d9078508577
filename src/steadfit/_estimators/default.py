"""The default method as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from steadfit._arrays import Floats
from steadfit._estimators.base import Regressor
from steadfit._estimators.checks import (
    check_choice,
)
from steadfit._estimators.response import Response
from steadfit._estimators.searching import SearchingEstimator
from steadfit._model.family import FAMILIES


class FormulaRegressor(Regressor, SearchingEstimator):
    """Finds one short formula, and says how far to trust it.

    The mean, a straight line, a law and a sum of readable terms compete on held-out rows, and the
    simplest that is not clearly worse wins. docs/reference.md describes every parameter.

    After `fit`: `formula_`, `assessment_` and `ladder_`.
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        exposure: str | int | None = None,
        time: str | int | None = None,
        form: str | Sequence[str] | None = None,
        constants: Mapping[str, float | tuple[float | None, float | None]] | None = None,
        start: Mapping[str, float] | None = None,
        by: str | int | None = None,
        shared: str | Iterable[str] = (),
        smooth: bool = False,
        max_terms: int | None = None,
        effort: float = 1.0,
        scale: str = "auto",
        monotonic: Mapping[Any, int] | None = None,
        require: Iterable[str | int] = (),
        exclude: Iterable[str | int] = (),
        categorical: Iterable[str | int] = (),
        clip: str | bool | tuple[float | None, float | None] = "auto",
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.family = family
        self.exposure = exposure
        self.time = time
        self.form = form
        self.constants = constants
        self.start = start
        self.by = by
        self.shared = shared
        self.smooth = smooth
        self.max_terms = max_terms
        self.effort = effort
        self.scale = scale
        self.monotonic = monotonic
        self.require = require
        self.exclude = exclude
        self.categorical = categorical
        self.clip = clip
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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
        a lower one, and else 0.
        """
        family = FAMILIES[check_choice("family", self.family, FAMILIES)]
        return self._fit(
            X, y, sample_weight, Response(family, self.exposure, sigma, censored), source, groups
        )

    def predict_interval(
        self, X: Any, level: float = 0.9, of: str = "value"
    ) -> tuple[Floats, Floats]:
        """The ends of a range that holds about `level` of new targets, for rows like training's.

        With `of="curve"`, the confidence band for the curve itself.
        """
        if check_choice("of", of, ("value", "curve")) == "curve":
            return self._band(X, level)
        predictions = self.predict(X)
        return self._ladder.chosen.intervals.around(predictions, level)
