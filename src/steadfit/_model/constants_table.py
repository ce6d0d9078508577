"""A formula's constants as a table, with their intervals."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from steadfit._arrays import Floats
from steadfit._expression.tree import features_in
from steadfit._model.estimates import TOO_FEW_ROWS, Estimates
from steadfit._notes import Mention, Note

# Of the intervals for constants, and for what is derived from them.
CONFIDENCE = 0.95

_SHAPE = "The shape was searched, and these errors take it as given."
_MEDIAN = " It was fitted in logarithms, so the formula gives the median."
_REFIT = (
    "These constants are a plain refit of the formula's shape to the real rows, so they may differ "
    "from the printed ones, and their errors take that shape as given."
)


def errors_spanned(estimates: Estimates, level: float = CONFIDENCE) -> float:
    """How many standard errors an interval reaches to each side."""
    share, freedom = (1 + level) / 2, estimates.freedom
    return float(ndtri(share) if freedom is None else stdtrit(freedom, share))


def constants_table(estimates: Estimates) -> pd.DataFrame:
    """The constants' `name`, `level`, `estimate`, `error`, `low`, `high`, `note` and `printed`.

    Where some constants are logarithms of odds or rate ratios, also `ratio`, `ratio_low` and
    `ratio_high`. For a form, also `p`, against zero.

    A missing level is None, and a missing number NaN. Intervals stop at a constant's bounds. A
    level with too few rows has blanks.
    """
    parameters = estimates.parameters
    estimate = np.array([p.estimate for p in parameters], float)
    error = np.array([p.error for p in parameters], float)
    least = [-math.inf if p.least is None else p.least for p in parameters]
    most = [math.inf if p.most is None else p.most for p in parameters]
    reach = errors_spanned(estimates) * error
    low, high = estimate - reach, estimate + reach
    for place, each in enumerate(parameters):
        if each.interval is not None:
            low[place] = -math.inf if each.interval[0] is None else each.interval[0]
            high[place] = math.inf if each.interval[1] is None else each.interval[1]
    table = pd.DataFrame(
        {
            "name": [p.name for p in parameters],
            "level": pd.Series([p.level for p in parameters], dtype=object),
            "estimate": estimate,
            "error": error,
            "low": np.maximum(low, least),
            "high": np.minimum(high, most),
            "note": [p.note for p in parameters],
            "printed": np.array([p.printed for p in parameters], float),
        }
    )
    short = [each.level for each in estimates.levels if each.note == TOO_FEW_ROWS]
    table.loc[table["level"].isin(short), "estimate":"note"] = [*[np.nan] * 4, TOO_FEW_ROWS]
    if estimates.ratios:
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["estimate", "low", "high"]])
        table[["ratio", "ratio_low", "ratio_high"]] = ratios[table["name"].isin(estimates.ratios)]
    if estimates.kind == "form":
        table["p"] = _chances_of_zero(estimates, table["estimate"].to_numpy(), error)
    return with_unit_column(table, estimates)


def with_unit_column(table: pd.DataFrame, estimates: Estimates) -> pd.DataFrame:
    """A table of quantities with the `unit` of each `name`, if the fit was given units."""
    units = dict(estimates.units)
    return table.assign(unit=[units.get(name, "") for name in table["name"]]) if units else table


def shown_unit(row: Any) -> str:
    """The unit to print for a row of a table of quantities; "" for a pure number or none."""
    unit = row.get("unit", "") if isinstance(row, dict) else getattr(row, "unit", "")
    return "" if unit == "1" else unit


def _chances_of_zero(estimates: Estimates, values: Floats, errors: Floats) -> Floats:
    """Each constant's p-value against zero by Wald's test; NaN after a search or a separation."""
    if estimates.is_searched or estimates.is_separated:
        return np.full(len(values), np.nan)
    with np.errstate(all="ignore"):
        below = -np.abs(values) / errors
    return 2 * (ndtr(below) if estimates.freedom is None else stdtr(estimates.freedom, below))


def uncertainty(row: Any) -> float:
    """The size of a constant's uncertainty, which decides how many digits are printed.

    It is the standard error in a row of `constants_table`, or the interval's reach if that is less.

    Its error overstates that where the loss is flat at the estimate, and steep further off.
    """
    ends = [abs(end - row.estimate) for end in (row.low, row.high) if math.isfinite(end)]
    sizes = [max(ends)] if len(ends) == 2 else [abs(row.estimate), *ends]
    if math.isnan(row.low):
        return row.error
    return float(np.fmin.reduce([row.error, *filter(None, sizes)]))


def variance_figures(estimates: Estimates) -> dict[str, Any]:
    """The model of the noise by name, with its deviation and any power or deviations by level."""
    noise, deviation = estimates.noise, estimates.deviation
    figures: dict[str, Any] = {"model": noise.model, "deviation": deviation * noise.scale}
    if noise.levels:
        return figures | {"levels": {label: deviation * own for label, own in noise.levels}}
    if noise.model == "constant":
        return figures | ({"model": "proportional", "power": 1.0} if estimates.in_logs else {})
    figures["deviation"] /= noise.floor**noise.power
    return figures | {"power": noise.power + estimates.in_logs}


def shown_estimates(estimates: Estimates | None) -> Estimates | None:
    """The estimates, or None if they are of a refit whose constants differ from the formula's."""
    return None if estimates is None or estimates.kind == "refit" else estimates


def refit_advice(estimates: Estimates | None) -> Note | None:
    """A note on how to get errors, if the formula is a searched one whose constants have none."""
    if estimates is None or estimates.kind != "refit" or not any(features_in(estimates.expression)):
        return None
    remedy = "For plainly fitted ones with their errors, set ", Mention("refit", True), "."
    return Note("These constants have no errors.", kind="no errors", remedy=remedy)


def caveat(estimates: Estimates) -> str:
    """The caution to show with a searched formula's constants; "" for a form or a curve."""
    if estimates.kind == "shape":
        return _SHAPE + _MEDIAN * estimates.in_logs
    return _REFIT if estimates.kind == "refit" else ""
