"""A plate's levels as the rows of a table, each with a small plot of its points and its curve."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import NumericColumn
from steadfit._likelihood.blocks import Blocks
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.levels_table import LEVEL_NOTES, levels_table, note_counts
from steadfit._model.rows import Rows
from steadfit._report.curve import least_dose_of

WIDTH, HEIGHT = 120, 36  # of a small plot, in pixels
_GRID, _MOST_POINTS = 25, 50
# A dose of zero stands at this share of the least other one.
_ZERO_DOSE = 0.1


class SmallPlot(NamedTuple):
    """One level's points and its curve, each as an SVG path."""

    points: str
    curve: str


def plate_values(
    equation: Equation, estimates: Estimates | None, rows: Rows | None
) -> dict[str, Any] | None:
    """What the page shows of a plate, with the doubtful levels first. None for few levels."""
    if estimates is None or not estimates.is_plate:
        return None
    plots = {} if rows is None else _small_plots(equation, rows, str(estimates.by))
    names, own = estimates.names, estimates.varied
    listed = []
    for level, count, *figures, rss, note in levels_table(estimates).itertuples(index=False):
        by_name = zip(names, np.reshape(figures, (-1, 4)).tolist(), strict=True)
        constants = [each for name, each in by_name if name in own]
        row = {"level": level, "rows": count, "constants": constants, "rss": rss, "note": note}
        listed.append(row | {"plot": plots.get(level)})
    return {
        "names": [name for name in names if name in own],
        "rows": sorted(listed, key=lambda row: not row["note"]),
        "notes": {note: LEVEL_NOTES[note] for note in note_counts(estimates)},
        "has_plots": bool(plots),
        "size": (WIDTH, HEIGHT),
    }


def _small_plots(equation: Equation, rows: Rows, by: str) -> dict[Any, SmallPlot]:
    """A small plot for each level, all on one scale; none unless there is one numeric column."""
    others = [each for each in equation.columns if each.name not in (by, equation.exposure)]
    if len(others) != 1 or not isinstance(others[0], NumericColumn):
        return {}
    name, (codes, labels) = others[0].name, pd.factorize(rows.cells[by])
    x, blocks = rows.cells[name], Blocks(codes)
    if (least := least_dose_of(x)) is not None:
        x = np.log(np.maximum(x, _ZERO_DOSE * least))
    low, high = blocks.ranges(x)
    shares = np.linspace(0, 1, _GRID)
    grid = (low[:, None] + (high - low)[:, None] * shares).ravel()
    cells = {name: grid if least is None else np.exp(grid), by: labels.repeat(_GRID)}
    target = rows.target
    if equation.exposure is not None:
        cells[equation.exposure] = np.ones(len(grid))
        target = target / rows.cells[equation.exposure]
    curves = equation.predict(cells, len(grid)).reshape(-1, _GRID)

    def path(step: str, across: Floats, values: Floats) -> str:
        down = np.clip((target_high - values) / (target_high - target_low or 1.0), -1, 2)
        pixels = np.nan_to_num([WIDTH * across, HEIGHT * down]).round().astype(int).T.tolist()
        return "".join(step.format(*each) for each in pixels)

    target_low, target_high = float(target.min()), float(target.max())
    across = (x - low[codes]) / np.where(high > low, high - low, 1)[codes]
    plots = {}
    for label, own, curve in zip(labels, blocks.rows(), curves, strict=True):
        some = own[:: math.ceil(len(own) / _MOST_POINTS)]
        points = path("M{} {}h0", across[some], target[some])
        plots[label] = SmallPlot(points, "M" + path(" {} {}", shares, curve))
    return plots
