"""What kind of target a table has, checked against its rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit._arrays import Integers
from steadfit._columns.cells import as_numbers
from steadfit._errors import SteadfitError, rows_named
from steadfit._estimators.checks import check_columns
from steadfit._estimators.sources import matched
from steadfit._model.family import GAUSSIAN, Family
from steadfit._model.rows import Rows

_LEAST_MEASURED = 3


@dataclass(frozen=True)
class Response:
    family: Family = GAUSSIAN
    exposure: Any = None
    sigma: Any = None
    censored: Any = None

    def checked(self, names: list[str], scale: Any) -> Self:
        family = self.family
        for name, given in {
            "sigma": self.sigma,
            "censored": self.censored,
            "scale": None if scale == "auto" else scale,
        }.items():
            if given is not None and family.is_discrete:
                raise SteadfitError(
                    f"`{name}` is for a measured target, and not for the {family.name} family."
                )
        if self.sigma is not None and self.censored is not None:
            raise SteadfitError(
                "sigma cannot go with censored targets, whose deviation is estimated. Give "
                "weights instead."
            )
        if self.exposure is None:
            return self
        if not family.is_discrete or family.possible[1] is not None:
            raise SteadfitError(
                'An exposure is for counts, and needs family="poisson" (--family poisson).'
            )
        return replace(self, exposure=check_columns("exposure", [self.exposure], names)[0])

    def applied(self, rows: Rows, frame: pd.DataFrame) -> Rows:
        """`rows` were taken from `frame`."""
        low, high = self.family.possible
        if (
            bad := (rows.target < (-np.inf if low is None else low))
            | (rows.target > (high or np.inf))
        ).any():
            rule = (
                "A count cannot be negative" if high is None else "A share must lie between 0 and 1"
            )
            raise SteadfitError(
                f"{rule}, but {rows.target_name} is {rows.target[bad][0]:g} in row "
                f"{rows.labels[bad][0]}."
            )
        if self.family.is_discrete and rows.target[0] in (low, high) and not np.ptp(rows.target):
            raise SteadfitError(
                f"{rows.target_name} is {rows.target[0]:g} in every row, which is one class only: "
                "there is nothing to predict."
            )
        rows = replace(rows, family=self.family, censored=self._sides(rows, len(frame)))
        if self.exposure is None:
            return rows
        exposure = as_numbers(frame[self.exposure].iloc[rows.positions])
        if (bad := ~(exposure > 0)).any():
            raise SteadfitError(
                f"An exposure must be above zero, but {self.exposure} is not in "
                f"{rows_named(rows.labels[bad])}. Leave that out."
            )
        return replace(
            rows, target=rows.target / exposure, weights=rows.weights * exposure, exposure=exposure
        )

    def of_source(self, rows: Rows, X: Any, names: list[str]) -> Rows:
        frame = matched(X, names, "The source")
        if self.exposure is not None and self.exposure not in frame:
            raise SteadfitError(f"The source lacks the exposure {self.exposure!r}.")
        try:
            return replace(self, censored=None).applied(rows, frame)
        except SteadfitError as error:
            raise SteadfitError(f"In the source: {error}") from None

    def as_given(self, rows: Rows) -> Rows:
        """With counts for rates, and the exposure among the columns again."""
        if rows.exposure is None:
            return rows
        return replace(rows.as_counts(), cells={**rows.cells, self.exposure: rows.exposure})

    def _sides(self, rows: Rows, count: int) -> Integers | None:
        if self.censored is None:
            return None
        sides = np.asarray(self.censored)
        if (
            sides.shape != (count,)
            or sides.dtype.kind not in "iuf"
            or not np.isin(sides, (-1, 0, 1)).all()
        ):
            raise SteadfitError("censored must give each row −1 (for <), 1 (for >) or 0.")
        sides = sides[rows.positions].astype(int)
        if np.sum(sides == 0) < _LEAST_MEASURED:
            raise SteadfitError(
                f"Nearly every target is censored: at least {_LEAST_MEASURED} must be values."
            )
        return sides if sides.any() else None
