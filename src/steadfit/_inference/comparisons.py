"""One level's constant against another's, and one form against another."""

from dataclasses import astuple, fields

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, refusal
from steadfit._inference.constants import Constants, lengths
from steadfit._inference.derived import expression_of
from steadfit._model.constants_table import errors_spanned
from steadfit._model.estimates import ComparedForm, Estimates
from steadfit._model.levels_table import levels_not_compared
from steadfit._notes import Mention

LACK_OF_FIT, SAME = "lack of fit", "same "


def comparison_table(estimates: Estimates) -> pd.DataFrame:
    names = [each.name for each in fields(ComparedForm)]
    table = pd.DataFrame(map(astuple, estimates.comparison), columns=names)
    return table.astype(
        {"constants": int, "bic": float, "aicc": float, "r2": float, "chosen": bool}
    )


def tests_table(estimates: Estimates) -> pd.DataFrame:
    table = pd.DataFrame(map(astuple, estimates.tests), columns=["test", "statistic", "p"])
    return table.astype({"statistic": float, "p": float})


def chance_of_f(statistic: Floats | float, count: float, freedom: float | None) -> Floats:
    """The p-value of F on `count` and `freedom` degrees of freedom, or with a known variance."""
    if freedom is None:
        return chdtrc(count, count * statistic)
    return fdtrc(count, freedom, statistic)


def compare_levels(estimates: Estimates, name: str) -> pd.DataFrame:
    """A constant or derived quantity in each pair of levels: difference, ratio and p-value.

    With more than two levels, the p-values are corrected for the number of pairs by Holm's method.
    A pair is blank if one of its levels has no curve.
    """
    if estimates.by is None:
        parts = "compare needs a model that was fitted with ", Mention("by"), "."
        raise refusal(*parts, kind="missing option")
    found = expression_of(name, Constants(estimates))
    is_shared = found.inputs and estimates.varied.isdisjoint(each.name for each in found.inputs)
    if is_shared or len(found.levels) < 2:
        raise SteadfitError(f"All levels of {estimates.by!r} share {name}, so it cannot differ.")
    first, second = np.triu_indices(len(found.levels), 1)
    (common, own), none = estimates.between_levels(found.root), np.zeros(len(first))
    above = np.column_stack([common[first], own[first], none])
    below = np.column_stack([common[second], none, own[second]])
    left_out = levels_not_compared(estimates)
    values = np.where([level in left_out for level in found.levels], np.nan, found.values)
    a, b, spanned = values[first], values[second], errors_spanned(estimates)
    with np.errstate(all="ignore"):
        errors, ratios = lengths(above - below), a / np.where(b == 0, np.nan, b)
        ratio_ends = _fieller(ratios, spanned * above / b[:, None], spanned * below / b[:, None])
        scores = (a - b) / errors
        if _is_skewed(values, found.ends):
            scores = np.log(ratios) / lengths(above / a[:, None] - below / b[:, None])
        chances = _holm(chance_of_f(scores**2, 1, estimates.freedom))
    tested = {each.name: each.p for each in estimates.tests}
    if len(first) == 1 and len(found.inputs) == 1:  # then the fit has tested this very question
        chances[0] = tested.get(SAME + found.inputs[0].name, chances[0])
    levels = np.array(found.levels, object)
    return pd.DataFrame(
        {
            "level": levels[first].tolist(),
            "other": levels[second].tolist(),
            "difference": a - b,
            "difference_low": a - b - spanned * errors,
            "difference_high": a - b + spanned * errors,
            "ratio": ratios,
            "ratio_low": ratio_ends[0],
            "ratio_high": ratio_ends[1],
            "p": np.nan if estimates.is_searched else chances,
        }
    )


def _is_skewed(values: Floats, ends: Floats) -> bool:
    """Whether a quantity is positive, with intervals that reach further up than down."""
    low, high = ends.T
    reaches_up = high - values > 1.001 * (values - low)
    return bool(((low >= 0) & reaches_up)[~np.isnan(low) & ~np.isnan(values)].all())


def _fieller(ratios: Floats, above: Floats, below: Floats) -> tuple[Floats, Floats]:
    """The ends of Fieller's interval for each ratio a / b.

    `above` and `below` are the covariance roots of a and b, times Student's t, over b.
    """
    square, own = 1 - (below**2).sum(axis=1), above - ratios[:, None] * below
    shift = (own * below).sum(axis=1)
    reach = np.sqrt(shift**2 + square * (own**2).sum(axis=1))
    is_open = (square <= 0) & ~np.isnan(shift)  # b itself may be zero
    return (
        np.where(is_open, -np.inf, ratios - (shift + reach) / square),
        np.where(is_open, np.inf, ratios - (shift - reach) / square),
    )


def _holm(chances: Floats) -> Floats:
    """The p-values corrected for their number by Holm's method."""
    order, corrected = np.argsort(chances), np.empty(len(chances))  # any NaN comes last
    still_in = np.isfinite(chances).sum() - np.arange(len(chances))
    corrected[order] = np.minimum(np.maximum.accumulate(chances[order] * still_in), 1)
    return corrected
