"""What an estimator with a ladder can say of its constants, and of the inputs behind a value."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError
from steadfit._estimators.base import FormulaEstimator
from steadfit._estimators.checks import check_columns
from steadfit._inference.comparisons import compare_levels, comparison_table
from steadfit._inference.curve import LACKS_ESTIMATES, Curve
from steadfit._inference.optimum import optimum
from steadfit._inference.solving import solve
from steadfit._model.constants_table import caveat, constants_table
from steadfit._model.estimates import Estimates
from steadfit._model.ladder import Ladder


class NotSavedError(SteadfitError, AttributeError):
    """An AttributeError too, so that `hasattr` can tell."""


class InferenceMixin(FormulaEstimator):
    _ladder: Ladder

    @property
    def constants_(self) -> pd.DataFrame:
        """Each constant and level, with its standard error and 95% interval.

        For a searched formula they are a plain refit of its shape to the real rows, and their
        errors take that shape as given. `attrs["caveat"]` then says so.
        """
        table = constants_table(self._estimates())
        table.attrs["caveat"] = caveat(self._estimates())
        return table

    @property
    def comparison_(self) -> pd.DataFrame:
        """The forms or curves that were fitted, best first."""
        return comparison_table(self._estimates())

    def compare(self, name: str) -> pd.DataFrame:
        """A constant's difference and ratio for each pair of levels of `by`, with 95% intervals."""
        return compare_levels(self._estimates(), name)

    def solve(
        self, column: str | int, equals: float, at: Mapping[Any, Any] | None = None
    ) -> pd.DataFrame:
        """Each `value` in the column's training range where the formula gives `equals`.

        `low` and `high` are its 95% interval. Another column is held at its value in `at`, or else
        at its median or commonest level. An exposure is held at 1.
        """
        curve = self._curve()
        (name,) = check_columns("solve", [column], self._inputs)
        return solve(curve, name, equals, self._by_name(at))

    def optimum(self, goal: str = "max", at: Mapping[Any, Any] | None = None) -> pd.Series:
        """The inputs within their training ranges that give the "max" or "min", and `prediction`.

        `at` holds some columns at given values. An exposure is held at 1 unless it is given.
        """
        return optimum(self._curve(), goal, self._by_name(at))

    def _band(self, X: Any, level: float) -> tuple[Floats, Floats]:
        return self._curve().band(*self._read(X), level)

    def _curve(self) -> Curve:
        self._require_fitted()
        return Curve(self._ladder.chosen.equation, self._ladder.chosen.estimates)

    def _estimates(self) -> Estimates:
        if (found := self._curve().estimates) is None:
            raise NotSavedError(LACKS_ESTIMATES)
        return found

    def _by_name(self, at: Any) -> dict[str, Any]:
        if at is not None and not isinstance(at, Mapping | pd.Series):
            raise SteadfitError(f"at must map columns to values, not be {at!r}.")
        given = {} if at is None else dict(at)
        return {check_columns("at", [key], self._inputs)[0]: value for key, value in given.items()}
