"""A note on each level of `by` whose curve is doubtful: flat, incomplete or not settled."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from steadfit._arrays import Flags, Floats
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Label
from steadfit._fitting.curves import HEIGHTS
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.mixed import MixedFit
from steadfit._fitting.plate import PlateFit
from steadfit._likelihood.blocks import Blocks
from steadfit._model.estimates import AT_BOUND, NOT_SETTLED, TOO_FEW_ROWS, Estimates, FittedLevel
from steadfit._model.levels_table import FLAT, INCOMPLETE, NOT_CONVERGED
from steadfit._model.noise import EVEN

# A curve is flat unless it beats its level's mean in an F test at this chance.
_FLAT_CHANCE = 0.01
# A plateau is out of reach if it lies further from the curve than this share of the curve's range.
_OUT_OF_REACH = 1 / 3


def level_sizes(fit: FormFit, freedom: Mapping[Label, int]) -> tuple[FittedLevel, ...]:
    """Each level with its number of rows, and with any degrees of freedom of its own."""
    sizes = Counter(() if fit.data.levels is None else fit.data.levels)
    labels = dict.fromkeys([*(p.level for p in fit.parameters if p.level is not None), *sizes])
    return tuple(FittedLevel(x, sizes[x], freedom=freedom.get(x)) for x in labels)


def with_level_notes(fit: FormFit, estimates: Estimates) -> Estimates:
    """The estimates with each level's residual sum of squares, and the first note that applies."""
    if not estimates.levels:
        return estimates
    index = pd.Index([each.level for each in estimates.levels], dtype=object)
    blocks = Blocks(index.get_indexer(fit.data.levels))
    own = [vars(each) for each in estimates.parameters if each.level is not None]
    table = pd.DataFrame(own, columns=["name", "level", "estimate", "error", "note"])
    table["code"] = index.get_indexer(table["level"])
    means = fit.linear.means if isinstance(fit, MixedFit) else fit.means()
    plain, count = fit.data.likelihood.without_noise(), table["name"].nunique()
    squares = blocks.sums(plain.residuals(means) ** 2)
    settings = fit.data.distinct_inputs[pd.Index(fit.data.level_codes[1]).get_indexer(index)]
    is_moving = index.isin(fit.unconverged if isinstance(fit, PlateFit) else ())
    doubts = {
        TOO_FEW_ROWS: index.isin(fit.short_levels),
        FLAT: _is_flat(fit, estimates, blocks, squares, count) & (settings > 1),
        INCOMPLETE: _is_incomplete(fit, blocks, table),
        NOT_SETTLED: _is_unsettled(fit, table, is_moving),
        NOT_CONVERGED: is_moving,
    }
    notes = np.select(list(doubts.values()), list(doubts), "").tolist()
    with np.errstate(over="ignore"):
        sums = (squares * np.square(plain.unit)).tolist()
    levels = (
        replace(each, rss=rss if math.isfinite(rss) else None, note=note)
        for each, rss, note in zip(estimates.levels, sums, notes, strict=True)
    )
    return replace(estimates, levels=tuple(levels))


def _is_flat(
    fit: FormFit, estimates: Estimates, blocks: Blocks, squares: Floats, count: int
) -> Flags:
    """For each level, whether its curve fails to beat the level's mean in an F test.

    Among a few levels of even noise, it may also pass by the scatter of them all.
    """
    plain, added = fit.data.likelihood.without_noise(), max(count - 1, 1)
    spare = blocks.sizes - max(count, 2)
    centres = blocks.sums(plain.weights * plain.target) / blocks.sums(plain.weights)
    with np.errstate(all="ignore"):
        total = blocks.sums(plain.residuals(centres[blocks.codes]) ** 2)
        chances = fdtrc(added, spare, np.maximum(total / squares - 1, 0) * spare / added)
        if not estimates.is_plate and estimates.noise == EVEN and estimates.freedom:
            gains = np.maximum(total - squares, 0) / np.square(estimates.deviation / plain.unit)
            chances = np.minimum(chances, fdtrc(added, estimates.freedom, gains / added))
    low, high = blocks.ranges(plain.target)
    return (chances > _FLAT_CHANCE) | (low == high)


def _is_unsettled(fit: FormFit, table: pd.DataFrame, is_moving: Flags) -> Flags:
    """For each level, whether a constant has no error or an open interval; or an error above its
    own value, if it is a size such as a rate, or has not converged."""
    sizes = [name for name, hint in fit.form.hints.items() if hint.kind not in ("place", "phase")]
    is_size = table["name"].isin(sizes) | is_moving[table["code"].to_numpy()]
    is_open = ~table["note"].isin(["", AT_BOUND])
    is_open |= is_size & (table["error"].astype(float) > table["estimate"].abs())
    return np.isin(np.arange(len(is_moving)), table["code"][is_open])


def _is_incomplete(fit: FormFit, blocks: Blocks, table: pd.DataFrame) -> Flags:
    """For each level, whether its rows stop short of the midpoint, or well short of a plateau."""
    found = np.zeros(len(blocks), bool)
    for name, own in table.groupby("name"):
        if str(name).lower() in HEIGHTS:
            low, high = blocks.ranges(fit.means())
            low, high = low - _OUT_OF_REACH * (high - low), high + _OUT_OF_REACH * (high - low)
        elif (hint := fit.form.hints.get(str(name))) and hint.kind in ("dose", "place"):
            low, high = blocks.ranges(evaluate(hint.x, fit.data.values))
        else:
            continue
        codes, values = own["code"].to_numpy(), own["estimate"].to_numpy()
        found[codes] |= (values < low[codes]) | (values > high[codes])
    return found
