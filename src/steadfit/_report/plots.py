"""Plots of a fit, as Matplotlib figures that owe nothing to pyplot's global state."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from steadfit._arrays import Floats
from steadfit._errors import SteadfitError, unknown
from steadfit._export.text import printable
from steadfit._model.family import FAMILIES
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._report import wording
from steadfit._report.chances import calibration, observed_shares
from steadfit._report.curve import curve_columns, curves
from steadfit._report.curve_plot import LIMITS, curve_panel
from steadfit._report.drawing import (
    ACCENT,
    FAINT,
    INK,
    WIDE_PANEL,
    Panel,
    along,
    dots,
    figure,
    label,
    level_name,
    name_in_legend,
)
from steadfit._report.effects import Effect, effects
from steadfit._report.figure_settings import FigureSettings
from steadfit._report.subject_lines import traits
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
    "source_weights": "The weight of each source row: how well it agrees with this table.",
}
KINDS = (*_CAPTIONS, "effects", "curve", "time")
_MOST_EFFECTS = 12


def _name_levels(axes: Any, levels: np.ndarray) -> None:
    slant = {"rotation": 40, "ha": "right"} if len(levels) > 3 else {}
    axes.set_xticks(
        range(len(levels)), [printable(level_name(x)) for x in levels], parse_math=False, **slant
    )


class Plots:
    """The plots that can be drawn of a result."""

    def __init__(self, result: Result, settings: FigureSettings | None = None) -> None:
        self._settings = settings or FigureSettings()
        self._result, self._equation = result, result.model.equation
        self._ladder = result.model.ladder
        self._held_out = None if self._ladder is None else self._ladder.chosen.held_out
        self._is_yes_or_no = wording.is_yes_or_no(result.model)
        self._classes = result.model.classes if len(result.model.classes) > 2 else ()
        self._predicted = wording.predicted(result.model)
        self._measure = FAMILIES[self._equation.family].measure

    @cached_property
    def effects(self) -> list[Effect]:
        rows = self._result.rows
        folds = () if self._held_out is None else self._held_out.fold_equations
        return [] if rows is None else effects(self._equation, rows, folds)

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of plot that this result allows, the most telling first."""
        result, has_rows = self._result, self._result.rows is not None
        available = {
            "time": has_rows and self._timeline is not None,
            "curve": result.rows is not None
            and not self._classes
            and curve_columns(self._equation, traits(result.model, result.rows)) is not None,
            "effects": has_rows and self._equation.columns,
            "predictions": has_rows and not self._is_yes_or_no,
            "residuals": has_rows and not self._is_yes_or_no,
            "calibration": has_rows and self._is_yes_or_no,
            "roc": has_rows and self._is_yes_or_no and not self._classes,
            "ladder": self._ladder is not None,
            "history": result.history is not None,
            "front": result.front is not None and len(result.front),
            "source_weights": result.source_weights is not None and len(result.source_weights),
        }
        return [kind for kind, is_available in available.items() if is_available]

    @cached_property
    def _timeline(self) -> Timeline | None:
        rows = self._result.rows
        return None if rows is None else timeline(self._equation, rows, self._held_out)

    def panels(self, kind: str) -> list[Panel]:
        """The panels of a plot of that kind."""
        rows = self._result.rows
        if kind == "effects":
            shown = self.effects[:_MOST_EFFECTS]
            draw = self._draw_class_effect if self._classes else self._draw_effect
            return [Panel(printable(e.column.name), partial(draw, e)) for e in shown]
        if kind == "time" and (series := self._timeline):
            return [Panel(series.caption, partial(self._draw_time, series), WIDE_PANEL)]
        if kind == "curve" and rows is not None:
            per = "" if self._equation.exposure is None else f" / {self._equation.exposure}"
            lines = curves(self._result.model, rows, self._settings)
            return [curve_panel(lines, self._predicted + per, self._settings)]
        seen = "on the rows that it was fitted to"
        if self._result.is_beside_a_table:
            seen = "on the rows of this table"
        if self._held_out:
            seen = "each made " + (
                "from earlier rows" if self._equation.horizon else "without its row"
            )
        limits = LIMITS * (rows is not None and rows.censored is not None)
        caption = _CAPTIONS[kind].format(seen=seen, limits=limits, measure=self._measure)
        return [Panel(caption, getattr(self, f"_draw_{kind}"))]

    def figure(self, kind: str) -> Figure:
        if kind not in KINDS:
            raise unknown("plot", kind, KINDS)
        if self._classes and kind in {"residuals", "roc", "curve"}:
            raise SteadfitError(
                f'Several classes have no {kind} plot. Try plot("calibration") or plot("effects").'
            )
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
        if kind == "curve" and kind not in self.kinds and self._result.rows is not None:
            raise SteadfitError(
                "A curve needs a formula of one column of numbers, and at most one of levels. "
                'Try plot("effects").'
            )
        if kind not in self.kinds:
            raise SteadfitError(
                f"This model has no {kind} plot (a loaded one keeps no training rows). "
                f"It has: {', '.join(self.kinds) or 'none'}."
            )
        return figure(self.panels(kind), self._settings)

    def _observed_and_predicted(self) -> tuple[Floats, Floats]:
        rows = self._result.rows
        assert rows is not None
        if self._held_out is not None:
            return self._held_out.observed, self._held_out.predicted
        return rows.target, self._equation.predict(rows.cells, len(rows))

    def _scored_rows(self) -> Rows | None:
        """The rows behind the plotted predictions; None if only a part of the table was scored."""
        rows, (observed, _) = self._result.rows, self._observed_and_predicted()
        return rows if rows is not None and np.array_equal(rows.target, observed) else None

    def _scored_dots(self, axes: Any, x: Floats, y: Floats) -> None:
        rows = self._scored_rows()
        known: dict[str, Any] = (
            {} if rows is None else {"sides": rows.censored, "rows": rows.labels}
        )
        dots(axes, x, y, **known)

    def _outcomes(self) -> tuple[Floats, Floats, Floats]:
        """The events, their chances and their weights. Each class of a row counts as one."""
        rows, (events, chances) = self._scored_rows(), self._observed_and_predicted()
        weights = np.ones(len(events)) if rows is None else rows.weights
        if count := len(self._classes):
            return np.eye(count)[events.astype(int)].ravel(), chances.ravel(), weights.repeat(count)
        return events, chances, weights

    def _draw_calibration(self, axes: Any) -> None:
        bins = calibration(*self._outcomes())
        top = min(1.0, 1.05 * max(bins.high.max(), bins.predicted.max()))
        axes.plot([0, top], [0, top], color=FAINT, linewidth=1)
        axes.vlines(bins.predicted, bins.low, bins.high, INK, linewidth=1, alpha=0.5)
        axes.plot(bins.predicted, bins.observed, "o", markersize=5, color=INK)
        label(axes, self._predicted, "observed share")

    def _draw_roc(self, axes: Any) -> None:
        events, chances, weights = self._outcomes()
        false_alarms, caught, _ = roc_curve(events, chances, sample_weight=weights)
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1)
        axes.plot(false_alarms, caught, color=INK, linewidth=1.6)
        label(axes, "false positive rate", "true positive rate")

    def _draw_predictions(self, axes: Any) -> None:
        observed, predicted = self._observed_and_predicted()
        ends = [observed.min(), observed.max()]
        axes.plot(ends, ends, color=FAINT, linewidth=1)
        self._scored_dots(axes, predicted, observed)
        label(axes, "predicted", self._equation.target)

    def _draw_residuals(self, axes: Any) -> None:
        observed, predicted = self._observed_and_predicted()
        axes.axhline(0, color=FAINT, linewidth=1)
        self._scored_dots(axes, predicted, observed - predicted)
        label(axes, "predicted", "observed − predicted")

    def _draw_time(self, found: Timeline, axes: Any) -> None:
        at = along(axes, found.column)
        labels = None if self._result.rows is None else self._result.rows.labels
        dots(axes, at(found.rows[0]), found.rows[1], FAINT, rows=labels)
        for series, name, style in (
            (found.fitted, "formula", {"color": INK}),
            (found.forecasts, "held-out forecasts", {"color": ACCENT, "linestyle": ":"}),
            (found.ahead, "continued", {"color": INK, "linestyle": "--"}),
        ):
            if series is not None:
                axes.plot(at(series[0]), series[1], linewidth=1.3, label=name, **style)
        name_in_legend(axes, *axes.get_legend_handles_labels())
        label(axes, found.column.name, self._predicted)

    def _draw_effect(self, effect: Effect, axes: Any) -> None:
        assert effect.points is not None
        at, (x, y) = along(axes, effect.column), effect.points
        if self._is_yes_or_no:
            is_known = ~np.isnan(x)
            with np.errstate(invalid="ignore"):  # only the bins' means are wanted
                shares = observed_shares(y[is_known], x[is_known], np.ones(is_known.sum()))
            dots(axes, at(shares.predicted), shares.observed.clip(0, 1), FAINT)
        else:
            dots(axes, at(x), y, FAINT, effect.sides, effect.labels)
        if effect.grid.dtype == object:
            places = np.arange(len(effect.grid))
            for curve in effect.fold_curves:
                axes.hlines(curve, places - 0.3, places + 0.3, INK, linewidth=0.7, alpha=0.4)
            axes.hlines(effect.curve, places - 0.3, places + 0.3, ACCENT, linewidth=2.2, zorder=3)
            _name_levels(axes, effect.grid)
        else:
            for curve in effect.fold_curves:
                axes.plot(at(effect.grid), curve, color=INK, linewidth=0.7, alpha=0.4)
            axes.plot(at(effect.grid), effect.curve, color=ACCENT, linewidth=2.2)
        label(axes, effect.column.name, self._predicted)

    def _draw_class_effect(self, effect: Effect, axes: Any) -> None:
        """The classes' chances, stacked, since they add up to one."""
        chances, shades = effect.curve.T, colormaps["tab20"](np.r_[0:20:2, 1:20:2])
        if effect.grid.dtype == object:
            places, bottoms = np.arange(len(effect.grid)), chances.cumsum(axis=0) - chances
            bars = zip(chances, bottoms, shades, strict=False)
            handles = [axes.bar(places, x, bottom=below, color=shade) for x, below, shade in bars]
            _name_levels(axes, effect.grid)
        else:
            at = along(axes, effect.column)
            handles = axes.stackplot(at(effect.grid), chances, colors=shades)
        axes.margins(0)
        name_in_legend(axes, handles, list(map(level_name, self._classes)))
        label(axes, effect.column.name, self._predicted)

    def _draw_ladder(self, axes: Any) -> None:
        assert self._ladder is not None
        r2 = {f.terms: max(f.r2, -0.5) for f in self._ladder.formulas}
        chosen = self._ladder.chosen_terms
        axes.plot(list(r2), list(r2.values()), "o-", markersize=4, color=INK)
        axes.plot(chosen, r2[chosen], "o", markersize=11, fillstyle="none", color=ACCENT)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        label(axes, "terms", self._measure)

    def _draw_history(self, axes: Any) -> None:
        history: Any = self._result.history
        for name, colour in (("error", INK), ("control", ACCENT)):
            if name in history:
                axes.plot(history["generation"], history[name], color=colour, label=name)
        name_in_legend(axes, *axes.get_legend_handles_labels())
        label(axes, "generation", "")

    def _draw_front(self, axes: Any) -> None:
        front: Any = self._result.front
        dots(axes, front["error"].to_numpy(), front["control"].to_numpy())
        label(axes, "error", "control")

    def _draw_source_weights(self, axes: Any) -> None:
        weights: Any = self._result.source_weights
        dots(axes, np.arange(1.0, len(weights) + 1), weights)
        label(axes, "source row", "weight")
