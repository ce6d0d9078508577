"""Plots of a fit, as Matplotlib figures that owe nothing to pyplot's global state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import Column
from steadfit._columns.dates import to_datetimes
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, unknown
from steadfit._export.text import printable
from steadfit._export.time_words import is_dated
from steadfit._expression.tree import Label
from steadfit._model.family import FAMILIES
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._report import wording
from steadfit._report.chances import calibration
from steadfit._report.curve import Curves, curves
from steadfit._report.effects import Effect, effects
from steadfit._report.figures import OwnStyleFigure, add_fonts, own_style
from steadfit._report.timeline import Timeline, timeline

_CAPTIONS = {
    "predictions": "Observed values against predictions, {seen}.{limits}",
    "residuals": "What those predictions missed by. A pattern here is something the formula lacks.",
    "calibration": "How often the event happened, with 95% intervals, among rows of like chances, "
    "{seen}. True chances lie on the diagonal.",
    "roc": "Events caught against false alarms at each cut-off (ROC). Guessing is the diagonal.",
    "ladder": "Held-out {measure} of the best formula of each size. The ring marks this one.",
    "history": "The result so far in each generation, in standardised units.",
    "front": "The last generation's best trade-offs.",
    "source_weights": "The weight of each source row.",
}
_LIMITS = " A triangle is only a limit, and points to where the true value lies."
KINDS = (*_CAPTIONS, "effects", "curve", "time")

_INK, _ACCENT, _FAINT = "#1f5a8a", "#c2562b", "#9aa5ae"
_PANEL, _WIDE_PANEL = (3.7, 2.9), (7.0, 4.2)  # inches
_MOST_POINTS, _MOST_EFFECTS, _LONGEST_LABEL = 1000, 12, 36


@dataclass(frozen=True)
class Panel:
    caption: str
    draw: Callable[[Any], None]  # on some axes
    size: tuple[float, float] = _PANEL


def figure(panels: list[Panel]) -> Figure:
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    width, height = panels[0].size
    with own_style():
        result = OwnStyleFigure(figsize=(width * across, height * down), layout="constrained")
        for place, panel in enumerate(panels, 1):
            axes = result.add_subplot(down, across, place)
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=9)
            panel.draw(axes)
        add_fonts(result)
    return result


def _short(text: str, longest: int = _LONGEST_LABEL) -> str:
    text = printable(text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _level_name(label: Label | None) -> str:
    return "blank" if label is None else _short(text_of(label), 12)


def _label(axes: Any, x: str, y: str) -> None:
    axes.set_xlabel(_short(x), parse_math=False)
    axes.set_ylabel(_short(y), parse_math=False)


def _dots(
    axes: Any, x: Floats, y: Floats, colour: Any = _INK, sides: Integers | None = None
) -> None:
    some = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
    measured = some if sides is None else some[sides[some] == 0]
    axes.plot(
        x[measured], y[measured], "o", markersize=3.5, markeredgewidth=0, alpha=0.55, color=colour
    )
    if sides is not None:
        for side, marker in ((-1, "v"), (1, "^")):
            limits = some[sides[some] == side]
            axes.plot(x[limits], y[limits], marker, markersize=5, fillstyle="none", color=colour)


def _along(axes: Any, column: Column) -> Callable[[Floats], np.ndarray]:
    """Ready the horizontal axis for a column, and give what places its values there."""
    if not is_dated(column):
        return np.asarray
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return to_datetimes


class Plots:
    """The panels of each kind that a result has what it takes for."""

    def __init__(self, result: Result) -> None:
        self._result, self._equation = result, result.model.equation
        self._ladder = result.model.ladder
        self._held_out = None if self._ladder is None else self._ladder.chosen.held_out
        self._is_yes_or_no = wording.is_yes_or_no(result.model)
        self._predicted = wording.predicted(result.model)
        self._measure = FAMILIES[self._equation.family].measure

    @cached_property
    def effects(self) -> list[Effect]:
        rows, folds = (
            self._result.rows,
            () if self._held_out is None else self._held_out.fold_equations,
        )
        return [] if rows is None else effects(self._equation, rows, folds)

    @cached_property
    def panels(self) -> dict[str, list[Panel]]:
        result, has_rows = self._result, self._result.rows is not None
        available = {
            "predictions": has_rows and not self._is_yes_or_no,
            "residuals": has_rows and not self._is_yes_or_no,
            "calibration": has_rows and self._is_yes_or_no,
            "roc": has_rows and self._is_yes_or_no,
            "ladder": self._ladder is not None,
            "history": result.history is not None,
            "front": result.front is not None and len(result.front),
            "source_weights": result.source_weights is not None and len(result.source_weights),
        }
        seen = (
            "each made without its row" if self._held_out else "on the rows that it was fitted to"
        )
        if self._held_out and self._equation.horizon:
            seen = "each made from earlier rows"
        limits = _LIMITS * (result.rows is not None and result.rows.censored is not None)
        words = {"seen": seen, "limits": limits, "measure": self._measure}
        found = {
            kind: [Panel(caption.format(**words), getattr(self, f"_draw_{kind}"))]
            for kind, caption in _CAPTIONS.items()
            if available[kind]
        }
        estimates = None if self._ladder is None else self._ladder.chosen.estimates
        if result.rows is not None and (lines := curves(self._equation, estimates, result.rows)):
            found["curve"] = [
                Panel(lines.caption + limits, partial(self._draw_curve, lines), _WIDE_PANEL)
            ]
        if result.rows is not None and (
            series := timeline(self._equation, result.rows, self._held_out)
        ):
            found["time"] = [Panel(series.caption, partial(self._draw_time, series), _WIDE_PANEL)]
        drawn = [
            Panel(printable(e.column.name), partial(self._draw_effect, e)) for e in self.effects
        ]
        return found | ({"effects": drawn[:_MOST_EFFECTS]} if drawn else {})

    def figure(self, kind: str) -> Figure:
        if kind not in KINDS:
            raise unknown("plot", kind, KINDS)
        if self._is_yes_or_no and kind == "predictions":
            kind = "calibration"
        if self._is_yes_or_no and kind == "residuals":
            raise SteadfitError(
                'Residuals of a yes or a no show nothing. Try plot("calibration") or plot("roc").'
            )
        if kind in {"calibration", "roc"} and not self._is_yes_or_no:
            raise SteadfitError(f'The {kind} plot is for yes or no. Try plot("predictions").')
        if kind == "time" and self._equation.horizon is None:
            raise SteadfitError("The time plot is for a model that was fitted with time=.")
        if kind == "curve" and kind not in self.panels and self._result.rows is not None:
            raise SteadfitError(
                "A curve needs a formula of one column of numbers, and at most one of levels. "
                'Try plot("effects").'
            )
        if kind not in self.panels:
            raise SteadfitError(
                f"This model has no {kind} plot (a loaded one keeps no training rows). "
                f"It has: {', '.join(self.panels) or 'none'}."
            )
        return figure(self.panels[kind])

    def _observed_and_predicted(self) -> tuple[Floats, Floats]:
        rows = self._result.rows
        assert rows is not None
        if self._held_out is not None:
            return self._held_out.observed, self._held_out.predicted
        return rows.target, self._equation.predict(rows.cells, len(rows))

    def _scored_rows(self) -> Rows | None:
        """Those behind the held-out predictions, unless only a part of the table was scored."""
        rows, (observed, _) = self._result.rows, self._observed_and_predicted()
        return rows if rows is not None and np.array_equal(rows.target, observed) else None

    def _sides(self) -> Integers | None:
        return None if (rows := self._scored_rows()) is None else rows.censored

    def _outcomes(self) -> tuple[Floats, Floats, Floats]:
        """The events, their chances and their weights."""
        rows, (events, chances) = self._scored_rows(), self._observed_and_predicted()
        return events, chances, np.ones(len(events)) if rows is None else rows.weights

    def _draw_calibration(self, axes: Any) -> None:
        bins = calibration(*self._outcomes())
        top = min(1.0, 1.05 * max(bins.high.max(), bins.predicted.max()))
        axes.plot([0, top], [0, top], color=_FAINT, linewidth=1)
        axes.vlines(bins.predicted, bins.low, bins.high, _INK, linewidth=1, alpha=0.5)
        axes.plot(bins.predicted, bins.observed, "o", markersize=5, color=_INK)
        _label(axes, self._predicted, "observed share")

    def _draw_roc(self, axes: Any) -> None:
        events, chances, weights = self._outcomes()
        false_alarms, caught, _ = roc_curve(events, chances, sample_weight=weights)
        axes.plot([0, 1], [0, 1], color=_FAINT, linewidth=1)
        axes.plot(false_alarms, caught, color=_INK, linewidth=1.6)
        _label(axes, "false positive rate", "true positive rate")

    def _draw_predictions(self, axes: Any) -> None:
        observed, predicted = self._observed_and_predicted()
        ends = [observed.min(), observed.max()]
        axes.plot(ends, ends, color=_FAINT, linewidth=1)
        _dots(axes, predicted, observed, sides=self._sides())
        _label(axes, "predicted", self._equation.target)

    def _draw_residuals(self, axes: Any) -> None:
        observed, predicted = self._observed_and_predicted()
        axes.axhline(0, color=_FAINT, linewidth=1)
        _dots(axes, predicted, observed - predicted, sides=self._sides())
        _label(axes, "predicted", "observed − predicted")

    def _draw_time(self, found: Timeline, axes: Any) -> None:
        at = _along(axes, found.column)
        _dots(axes, at(found.rows[0]), found.rows[1], _FAINT)
        for series, label, style in (
            (found.fitted, "formula", {"color": _INK}),
            (found.forecasts, "held-out forecasts", {"color": _ACCENT}),
            (found.ahead, "continued", {"color": _INK, "linestyle": "--"}),
        ):
            if series is not None:
                axes.plot(at(series[0]), series[1], linewidth=1.2, label=label, **style)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9)
        _label(axes, found.column.name, self._predicted)

    def _draw_curve(self, found: Curves, axes: Any) -> None:
        shades = colormaps["tab20"](np.r_[0:20:2, 1:20:2])  # the dark ones first
        handles, at = [], _along(axes, found.column)
        for line, colour in zip(found.lines, shades, strict=False):
            _dots(axes, at(line.points[0]), line.points[1], colour, line.sides)
            handles += axes.plot(at(found.grid), line.curve, color=colour, linewidth=1.6)
            if line.band is not None:
                axes.fill_between(at(found.grid), *line.band, color=colour, alpha=0.15, linewidth=0)
        if found.least_dose is not None:
            if found.column.low > 0:
                axes.set_xscale("log")
            else:  # a short straight stretch makes room for a dose of zero
                decade = 10 ** np.floor(np.log10(found.least_dose))
                axes.set_xscale("symlog", linthresh=decade, linscale=0.4, subs=range(2, 10))
                axes.set_xlim(-0.15 * decade, 1.2 * found.column.high)
            axes.xaxis.set_major_formatter("{x:g}")
        if found.by is not None:
            names = [_level_name(line.level) for line in found.lines]
            beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
            # The names come later, since a legend may leave out one that starts with "_".
            blanks = [" "] * len(names)
            legend = axes.legend(handles, blanks, title=_short(found.by, 16), fontsize=8, **beside)
            for text, name in zip(legend.get_texts(), names, strict=True):
                text.set_text(name)
            for text in (legend.get_title(), *legend.get_texts()):
                text.set_parse_math(False)
        per = "" if self._equation.exposure is None else f" / {self._equation.exposure}"
        _label(axes, found.column.name, self._predicted + per)

    def _draw_effect(self, effect: Effect, axes: Any) -> None:
        at = _along(axes, effect.column)
        if not self._is_yes_or_no:
            _dots(axes, at(effect.points[0]), effect.points[1], _FAINT, effect.sides)
        if effect.grid.dtype == object:
            places = np.arange(len(effect.grid))
            for curve in effect.fold_curves:
                axes.hlines(curve, places - 0.3, places + 0.3, _INK, linewidth=0.7, alpha=0.4)
            axes.hlines(effect.curve, places - 0.3, places + 0.3, _ACCENT, linewidth=2.2, zorder=3)
            names = list(map(_level_name, effect.grid))
            slant = {"rotation": 40, "ha": "right"} if len(names) > 3 else {}
            axes.set_xticks(places, names, parse_math=False, **slant)
        else:
            for curve in effect.fold_curves:
                axes.plot(at(effect.grid), curve, color=_INK, linewidth=0.7, alpha=0.4)
            axes.plot(at(effect.grid), effect.curve, color=_ACCENT, linewidth=2.2)
        _label(axes, effect.column.name, self._predicted)

    def _draw_ladder(self, axes: Any) -> None:
        assert self._ladder is not None
        r2, chosen = (
            {f.terms: max(f.r2, -0.5) for f in self._ladder.formulas},
            self._ladder.chosen_terms,
        )
        axes.plot(list(r2), list(r2.values()), "o-", markersize=4, color=_INK)
        axes.plot(chosen, r2[chosen], "o", markersize=11, fillstyle="none", color=_ACCENT)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        _label(axes, "terms", self._measure)

    def _draw_history(self, axes: Any) -> None:
        history: Any = self._result.history
        for name, colour in (("error", _INK), ("control", _ACCENT)):
            if name in history:
                axes.plot(history["generation"], history[name], color=colour, label=name)
        axes.legend(frameon=False)
        _label(axes, "generation", "")

    def _draw_front(self, axes: Any) -> None:
        front: Any = self._result.front
        _dots(axes, front["error"].to_numpy(), front["control"].to_numpy())
        _label(axes, "error", "control")

    def _draw_source_weights(self, axes: Any) -> None:
        weights: Any = self._result.source_weights
        _dots(axes, np.arange(1.0, len(weights) + 1), weights)
        _label(axes, "source row", "weight")
