"""What kind of target a table has, checked against its rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from steadfit._arrays import Integers
from steadfit._columns.cells import as_numbers
from steadfit._errors import SteadfitError, prefaced, refusal, rows_named
from steadfit._estimators.sources import matched
from steadfit._model.family import FAMILIES, GAUSSIAN, Family, Multinomial
from steadfit._model.rows import Rows
from steadfit._options.table import Options

_LEAST_MEASURED = 3


def with_family(rows: Rows, frame: pd.DataFrame, options: Options) -> Rows:
    """Rows of `frame` with their family and censoring. Counts over an exposure become rates."""
    family = FAMILIES[options.family] if options.family else GAUSSIAN
    if isinstance(family, Multinomial):
        raise SteadfitError("A regressor predicts a number. For classes, use FormulaClassifier.")
    _require_possible(rows, family)
    rows = replace(rows, family=family, censored=_sides(options.censored, rows, len(frame)))
    if options.exposure is None:
        return rows
    exposure = as_numbers(frame[options.exposure].iloc[rows.positions])
    if (bad := ~(exposure > 0)).any():
        raise refusal(
            f"An exposure must be above zero, but {options.exposure} is not in "
            f"{rows_named(rows.labels[bad])}. Leave that out.",
            kind="impossible value",
            column=options.exposure,
            rows=rows.labels[bad],
        )
    return replace(
        rows, target=rows.target / exposure, weights=rows.weights * exposure, exposure=exposure
    )


def with_weights_explained(rows: Rows, options: Options, *, are_classes: bool) -> Rows:
    """The rows with their weights told apart: known deviations, the trials of shares, or else
    plain weights, whose unit must not matter."""
    given = {"sigma": options.sigma, "trials": options.sample_weight}
    names = {role: x.name for role, x in given.items() if isinstance(getattr(x, "name", 0), str)}
    if options.sigma is not None:
        return replace(rows, sigma=rows.weights**-0.5, columns_of=names)
    if rows.family.possible == (0, 1) and not are_classes and (rows.weights != 1).any():
        return replace(rows, trials=rows.weights, columns_of=names)
    exposure = 1.0 if rows.exposure is None else rows.exposure
    return replace(rows, weights=rows.own_weights * exposure)


def with_family_of_source(rows: Rows, X: Any, names: list[str], options: Options) -> Rows:
    """A source's rows with the fit's family, and with any exposure from its table `X`."""
    frame = matched(X, names, "The source")
    if options.exposure is not None and options.exposure not in frame:
        raise SteadfitError(f"The source lacks the exposure {options.exposure!r}.")
    try:
        return with_family(rows, frame, replace(options, censored=None))
    except SteadfitError as error:
        raise prefaced(error, "In the source: ") from None


def as_given(rows: Rows, options: Options) -> Rows:
    """The rows with counts in place of rates, and the exposure among the columns again."""
    if rows.exposure is None or options.exposure is None:
        return rows
    return replace(rows.as_counts(), cells={**rows.cells, options.exposure: rows.exposure})


def _require_possible(rows: Rows, family: Family) -> None:
    low, high = family.possible
    bad = (rows.target < (-np.inf if low is None else low)) | (rows.target > (high or np.inf))
    if bad.any():
        rule = "A count cannot be negative" if high is None else "A share must lie between 0 and 1"
        raise refusal(
            f"{rule}, but {rows.target_name} is {rows.target[bad][0]:g} in row "
            f"{rows.labels[bad][0]}.",
            kind="impossible target",
            rows=rows.labels[bad],
        )
    if family.is_discrete and rows.target[0] in (low, high) and not np.ptp(rows.target):
        raise SteadfitError(
            f"{rows.target_name} is {rows.target[0]:g} in every row, which is one class only: "
            "there is nothing to predict."
        )


def _sides(censored: Any, rows: Rows, count: int) -> Integers | None:
    """The side on which each of `rows` is censored: −1, 0 or 1. None if none is censored."""
    if censored is None:
        return None
    sides = np.asarray(censored)
    is_numeric = sides.dtype.kind in "iuf"
    if sides.shape != (count,) or not is_numeric or not np.isin(sides, (-1, 0, 1)).all():
        raise SteadfitError("censored must give each row −1 (for <), 1 (for >) or 0.")
    sides = sides[rows.positions].astype(int)
    if np.sum(sides == 0) < _LEAST_MEASURED:
        raise SteadfitError(
            f"Nearly every target is censored: at least {_LEAST_MEASURED} must be values."
        )
    return sides if sides.any() else None
