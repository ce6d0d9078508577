"""One level's constant against another's, and one form against another."""

import math
from dataclasses import astuple, fields
from itertools import combinations

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, refusal, unknown
from steadfit._model.constants_table import errors_spanned
from steadfit._model.estimates import ComparedForm, Estimates
from steadfit._notes import Mention

_FIGURES = [name + end for name in ("difference", "ratio") for end in ("", "_low", "_high")]


def comparison_table(estimates: Estimates) -> pd.DataFrame:
    names = [each.name for each in fields(ComparedForm)]
    table = pd.DataFrame(map(astuple, estimates.comparison), columns=names)
    return table.astype(
        {"constants": int, "bic": float, "aicc": float, "r2": float, "chosen": bool}
    )


def compare_levels(estimates: Estimates, name: str) -> pd.DataFrame:
    """For each pair, `level` minus `other`, and `level` over `other`."""
    if estimates.by is None:
        parts = "compare needs a model that was fitted with ", Mention("by"), "."
        raise refusal(*parts, kind="missing option")
    pairs = zip(estimates.parameters, np.array(estimates.covariance_root), strict=True)
    own = [(each, root) for each, root in pairs if each.name == name]
    if not own:
        raise unknown("constant", name, (each.name for each in estimates.parameters))
    if own[0][0].level is None:
        raise SteadfitError(f"All levels of {estimates.by!r} share {name}, so it cannot differ.")
    spanned, rows = errors_spanned(estimates), []
    for (a, first), (b, second) in combinations(own, 2):
        root_a, root_b = estimates.pair_root(first, second)
        is_known = a.error is not None and b.error is not None
        reach = spanned * math.hypot(*(root_a - root_b)) if is_known else math.nan
        gap, ratio = a.estimate - b.estimate, a.estimate / (b.estimate or math.nan)
        ends = math.nan, math.nan
        if is_known and b.estimate:
            ends = _fieller(ratio, spanned * root_a / b.estimate, spanned * root_b / b.estimate)
        rows.append((a.level, b.level, gap, gap - reach, gap + reach, ratio, *ends))
    return pd.DataFrame(rows, columns=["level", "other", *_FIGURES])


def _fieller(ratio: float, above: Floats, below: Floats) -> tuple[float, float]:
    """Every r for which a − r b may be zero. The covariance roots are scaled so that b is 1."""
    if (square := 1 - float(below @ below)) <= 0:  # b itself may be zero
        return -math.inf, math.inf
    own = above - ratio * below
    shift = float(own @ below)
    reach = math.sqrt(shift**2 + square * (own @ own))
    return ratio - (shift + reach) / square, ratio - (shift - reach) / square
