"""What an estimator with a ladder can say of its constants, and of the inputs behind a value."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, UnavailableError
from steadfit._estimators.base import FormulaEstimator
from steadfit._estimators.checks import column_name
from steadfit._inference.area import area
from steadfit._inference.comparisons import compare_levels, comparison_table, tests_table
from steadfit._inference.curve import LACKS_ESTIMATES, Curve
from steadfit._inference.derived import derive, derived_table
from steadfit._inference.optimum import optimum
from steadfit._inference.solving import checked_readings, solve
from steadfit._model.constants_table import caveat, constants_table
from steadfit._model.estimates import Estimates
from steadfit._model.ladder import Ladder
from steadfit._model.levels_table import levels_table
from steadfit._notes import Mention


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
    def levels_(self) -> pd.DataFrame:
        """With `by`, a row for each level: its constants with their errors and 95% intervals, its
        residual sum of squares, and any doubt about it in `note`."""
        return levels_table(self._estimates())

    @property
    def comparison_(self) -> pd.DataFrame:
        """The forms or curves that were fitted, best first."""
        return comparison_table(self._estimates())

    @property
    def derived_(self) -> pd.DataFrame:
        """What a named curve's field reports, such as `EC50`, in the columns of `derive`."""
        return derived_table(self._estimates())

    @property
    def tests_(self) -> pd.DataFrame:
        """A form's "lack of fit", and "same NAME" for each constant that levels do not share."""
        return tests_table(self._estimates())

    def derive(self, expression: str) -> pd.DataFrame:
        """Any expression of the constants and the derived quantities, for each level of `by`.

        The columns are `name`, `level`, `estimate`, `error`, the 95% interval's `low` and `high`,
        and a `note` that explains any blank.
        """
        return derive(self._estimates(), expression)

    def area(
        self, column: str | int, start: Any, end: Any, at: Mapping[Any, Any] | None = None
    ) -> pd.DataFrame:
        """The area under the curve, as `derive` gives it. An end may be infinite.

        Other columns are held as in `solve`, but each level of `by` has a row, unless it is held.
        """
        curve = self._curve()
        name = column_name(self._inputs, Mention("area"), column)
        return area(curve, name, start, end, self._by_name(at))

    def compare(self, name: str) -> pd.DataFrame:
        """A constant or a derived quantity for each pair of levels of `by`: their difference and
        ratio, with 95% intervals, and `p`, corrected for the number of pairs."""
        return compare_levels(self._estimates(), name)

    def solve(
        self,
        column: str | int,
        equals: Any,
        at: Mapping[Any, Any] | None = None,
        of: str = "curve",
        readings: int = 1,
    ) -> pd.DataFrame:
        """Each `value` in the column's training range where the formula gives `equals`.

        `low` and `high` are its 95% interval: for the curve, or with `of="value"` for an unknown
        whose mean of so many `readings` was measured. A list of values adds the columns `equals`
        and `note`. Another column is held at its value in `at`, or else at its median or commonest
        level. An exposure is held at 1.
        """
        curve = self._curve()
        name = column_name(self._inputs, Mention("solve"), column)
        measured = checked_readings(of, readings, self._ladder.chosen.intervals)
        return solve(curve, name, equals, self._by_name(at), measured)

    def optimum(self, goal: str = "max", at: Mapping[Any, Any] | None = None) -> pd.Series:
        """The inputs within their training ranges that give the "max" or "min", then `prediction`
        and its 95% band, `low` and `high`. `attrs["note"]` says if that is on an edge.

        `at` holds some columns at given values. An exposure is held at 1 unless it is given.
        """
        return optimum(self._curve(), goal, self._by_name(at), self._inputs)

    def _band(self, X: Any, level: float) -> tuple[Floats, Floats]:
        return self._curve().band(*self._read(X), level)

    def _curve(self) -> Curve:
        self._require_fitted()
        return Curve(self._ladder.chosen.equation, self._ladder.chosen.estimates)

    def _estimates(self) -> Estimates:
        if (found := self._curve().estimates) is None:
            raise UnavailableError(LACKS_ESTIMATES)
        return found

    def _by_name(self, at: Any) -> dict[str, Any]:
        if at is not None and not isinstance(at, Mapping | pd.Series):
            raise SteadfitError(f"at must map columns to values, not be {at!r}.")
        given = {} if at is None else dict(at)
        return {
            column_name(self._inputs, Mention("at"), key): value for key, value in given.items()
        }
