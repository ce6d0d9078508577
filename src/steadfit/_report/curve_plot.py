"""The plot of points and curves along one column, with a marker and a colour for each level."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.special import stdtrit

from steadfit._model.constants_table import CONFIDENCE
from steadfit._report.chances import observed_shares
from steadfit._report.curve import Curves, Line
from steadfit._report.drawing import (
    FAINT,
    WIDE_PANEL,
    Panel,
    along,
    dots,
    label,
    level_name,
    name_in_legend,
    set_log_scale,
)
from steadfit._report.figure_settings import FigureSettings

# Okabe and Ito's, which stay apart for every common kind of colour blindness; less their yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# One more than the colours, so that no pair comes twice. Upright triangles stand for limits.
_MARKERS = "osDPX<p>"
_DASHES = ("-", "--", ":")
_BARS = {
    "sd": "one standard deviation",
    "sem": "one standard error",
    "ci": "their 95% intervals",
}
LIMITS = " A triangle is only a limit, and points to where the true value lies."


def curve_panel(found: Curves, y_title: str, settings: FigureSettings) -> Panel:
    caption = found.caption + LIMITS * any(line.rows.censored is not None for line in found.lines)
    if found.is_yes_or_no and settings.points != "none":
        caption += " The large points are observed shares of nearby rows, with 95% intervals."
    elif settings.points in _BARS:
        caption += f" Replicates are drawn as means, with bars of {_BARS[settings.points]}."
    has_residuals = settings.residuals and found.is_fitted and not found.is_yes_or_no
    beneath = partial(_draw_residuals, found) if has_residuals else None
    return Panel(caption, partial(_draw, found, y_title, settings), WIDE_PANEL, beneath)


def _style(place: int) -> tuple[str, str, str]:
    """The colour, the marker and the dashes of the level in that place."""
    turn, own = divmod(place, len(_COLOURS))
    return _COLOURS[own], _MARKERS[place % len(_MARKERS)], _DASHES[turn % len(_DASHES)]


def _draw(found: Curves, y_title: str, settings: FigureSettings, axes: Any) -> None:
    at, handles = along(axes, found.column), []
    for place, line in enumerate(found.lines):
        (colour, marker, dashes), rows = _style(place), line.rows
        is_alone = np.full(len(rows), settings.points != "none")
        if settings.points in _BARS or (found.is_yes_or_no and settings.points == "all"):
            bars, is_in_a_bar = _bars(line, settings.points, is_yes_or_no=found.is_yes_or_no)
            is_alone &= ~is_in_a_bar | (settings.points == "all")
            reaches = np.maximum([bars["y"] - bars["low"], bars["high"] - bars["y"]], 0)
            style = {"color": colour, "markersize": 5, "elinewidth": 1, "capsize": 2}
            axes.errorbar(at(bars["x"].to_numpy()), bars["y"], reaches, fmt=marker, **style)
        own, x = rows.take(is_alone), at(line.x[is_alone])
        dots(axes, x, own.target, colour, own.censored, own.labels, marker)
        for subject in line.subjects:
            axes.plot(at(subject.x), subject.curve, color=colour, linewidth=0.5, alpha=0.5)
        if line.curve is not None:
            width = 2.2 if line.subjects else 1.4
            axes.plot(at(found.grid), line.curve, color=colour, linewidth=width, linestyle=dashes)
        if line.band is not None:
            axes.fill_between(at(found.grid), *line.band, color=colour, alpha=0.15, linewidth=0)
        key: dict[str, Any] = {
            "marker": marker if settings.points != "none" else "",
            "linestyle": dashes if found.is_fitted else "",
        }
        handles.append(Line2D([], [], color=colour, markersize=4.5, **key))
    if found.is_log:
        set_log_scale(axes, "x", np.concatenate([line.x for line in found.lines]))
    if found.by is not None:
        name_in_legend(axes, handles, [level_name(line.level) for line in found.lines], found.by)
    label(axes, found.column.name, y_title)


def _bars(line: Line, kind: str, *, is_yes_or_no: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """Each bar's `x`, `y`, `low` and `high`; and which rows are in one.

    A row with no replicate is in none, and nor are those beside a limit, whose mean is unknown.
    """
    rows = line.rows
    if is_yes_or_no:
        shares = observed_shares(rows.target, line.x, rows.weights)
        table = dict(zip(("x", "y", "low", "high"), shares, strict=True))
        return pd.DataFrame(table), np.ones(len(rows), bool)
    is_limit = np.zeros(len(rows), bool) if rows.censored is None else rows.censored != 0
    alike = pd.Series(is_limit).groupby(line.x)
    is_in_a_bar = (~alike.transform("any") & (alike.transform("size") > 1)).to_numpy(bool)
    replicates = pd.Series(rows.target[is_in_a_bar]).groupby(line.x[is_in_a_bar])
    mean, reach = replicates.mean(), replicates.std() if kind == "sd" else replicates.sem()
    if kind == "ci":
        reach *= stdtrit(replicates.size() - 1, (1 + CONFIDENCE) / 2)
    ends = {"x": mean.index, "y": mean, "low": mean - reach, "high": mean + reach}
    return pd.DataFrame(ends), is_in_a_bar


def _draw_residuals(found: Curves, axes: Any) -> None:
    at = along(axes, found.column)
    axes.axhline(0, color=FAINT, linewidth=0.8)
    for place, line in enumerate(found.lines):
        (colour, marker, _), rows = _style(place), line.rows
        assert line.fitted is not None
        residuals = rows.target - line.fitted
        dots(axes, at(line.x), residuals, colour, rows.censored, rows.labels, marker)
    axes.set_ylabel("residual")
