"""The figure on screen. It is drawn once, and a download is that same figure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from steadfit._app.bench import Bench
from steadfit._app.controls import READING_FLAGS
from steadfit._columns.columns import NumericColumn
from steadfit._columns.dates import to_datetimes
from steadfit._errors import SteadfitError
from steadfit._model.rows import Rows
from steadfit._options.typed import typed_options
from steadfit._report.curve import curve_columns, measured_points
from steadfit._report.curve_plot import curve_panel
from steadfit._report.drawing import Panel, RowPlace, figure, places_on_the_edge, row_places
from steadfit._report.figure_settings import (
    FigureSettings,
    checked_settings,
    settings_of,
    typed_settings,
)
from steadfit._report.plots import Plots
from steadfit._report.printing import image_file
from steadfit._report.subject_lines import traits
from steadfit._service.preview import plain_points

POINTS = "points"  # the plot of the rows alone
_WORDS = {
    POINTS: "The points alone",
    "curve": "The curve",
    "time": "Along time",
    "effects": "Each column's effect",
    "predictions": "Observed against predicted",
    "roc": "ROC",
    "ladder": "Score against size",
}
_EFFECTS = (
    "The thick line is the mean prediction as one column changes and the others stay as they were. "
    "Any thin lines are from fits to parts of the rows. Dots have the other columns' effects "
    "taken off."
)
_EFFECTS_ON_CLASSES = "Each class's mean chance as one column changes and the others stay."
# The flags that decide where a row's point lies.
_OF_POINTS = {*READING_FLAGS, "target", "by", "trials", "event", "family"}


@dataclass(frozen=True)
class Picture:
    figure: Figure
    svg: bytes
    caption: str
    points: list[RowPlace]
    left_out: list[RowPlace]  # which the screen marks on top of the figure

    def file(self, extension: str) -> bytes:
        return self.svg if extension == "svg" else image_file(self.figure, extension)


@dataclass
class Easel:
    """The plots that a bench offers, and the one that it shows."""

    bench: Bench

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The kinds of plot on offer, each with its words, the most telling first."""
        result, has_table = self.bench.result, not self.bench.fit.saved_model
        kinds = [] if result is None else Plots(result).kinds
        if result is None or not result.model.ladder or len(result.model.ladder.formulas) < 2:
            kinds = [each for each in kinds if each != "ladder"]
        if has_table:
            kinds.insert(len(kinds) if result and result.model.equation.columns else 0, POINTS)
        return {kind: _WORDS.get(kind, kind.replace("_", " ").capitalize()) for kind in kinds}

    @property
    def kind(self) -> str:
        chosen = self.bench.fit.plot
        return chosen if chosen in self.kinds else next(iter(self.kinds), "")

    @property
    def edited(self) -> str:
        """The kind whose settings apply. The points keep theirs when a curve is added."""
        return "curve" if self.kind == POINTS else self.kind

    @property
    def texts(self) -> dict[str, list[str]]:
        found = self.bench.fit.figures.get(self.edited, {})
        return {name: texts for name, texts in found.items() if name in settings_of(self.edited)}

    @cached_property
    def picture(self) -> Picture | None:
        """The figure to show. If a setting is refused, the bench has that fault, and none apply."""
        bench, fit = self.bench, self.bench.fit
        if not self.kind or not (fit.saved_model or (bench.preview and "target" in fit.choices)):
            return None

        def drawn(texts: dict[str, list[str]]) -> Picture:
            key = ["picture", bench.model_key, self.kind, fit.x, texts]
            settings = checked_settings(self.edited, typed_settings(texts))
            return bench.remembered(key, lambda: self._draw(settings))

        return bench.attempt(lambda: drawn(self.texts)) or bench.attempt(lambda: drawn({}))

    def _all_points(self, x: str) -> tuple[NumericColumn, str | None, Rows]:
        bench, table = self.bench, self.bench.project.table
        assert table is not None
        choices = bench.choices_of(_OF_POINTS)
        return bench.remembered(
            ["points", choices, x],
            lambda: plain_points(bench.path(table), typed_options(choices), x),
        )

    def _is_skipped(self, rows: Rows) -> np.ndarray:
        skipped = set(self.bench.fit.choices.get("skip-row", ()))
        labels = map(str, rows.labels)
        return np.array([bool({each, each.split()[0]} & skipped) for each in labels], bool)

    def _panels(self, settings: FigureSettings) -> list[Panel]:
        if self.kind != POINTS and self.bench.result:
            return Plots(self.bench.result, settings).panels(self.kind)
        column, by, rows = self._all_points(self.bench.fit.x)
        found = measured_points(column, by, rows.take(~self._is_skipped(rows)), settings)
        return [curve_panel(found, rows.target_name, settings)]

    def _draw(self, settings: FigureSettings) -> Picture:
        panels = self._panels(settings)
        drawn = figure(panels, settings)
        svg = image_file(drawn, "svg")
        drawn.set_layout_engine("none")  # so that every format has the screen's layout
        caption, result = panels[0].caption, self.bench.result
        if self.kind == "effects" and result:
            caption = _EFFECTS_ON_CLASSES if len(result.model.classes) > 2 else _EFFECTS
        points = [each._replace(row=str(each.row)) for each in row_places(drawn)]
        return Picture(drawn, svg, caption, points, self._left_out(drawn))

    def _left_out(self, drawn: Figure) -> list[RowPlace]:
        """The rows that the user left out or the fit set aside, where the axes are a row's own."""
        fit, result = self.bench.fit, self.bench.result
        is_any_out = "skip-row" in fit.choices or (fit.outcome and fit.outcome.unfitted)
        if fit.saved_model or not is_any_out or not (x := self._horizontal_column()):
            return []
        try:
            column, _, rows = self._all_points(x)
        except SteadfitError:  # a row was left out because it cannot be read
            return []
        is_out = self._is_skipped(rows)
        if self.kind != POINTS and result and result.rows:
            fitted = set(result.rows.labels)
            is_out = np.array([each not in fitted for each in rows.labels], bool)
        rows = rows.take(is_out & ~np.isnan(rows.cells[x]))
        at: Any = to_datetimes if column.is_date else np.asarray
        labels = list(map(str, rows.labels))
        return list(places_on_the_edge(drawn, at(rows.cells[x]), rows.target, labels))

    def _horizontal_column(self) -> str | None:
        if self.kind == POINTS or self.bench.result is None:
            return self.bench.fit.x
        model, rows = self.bench.result.model, self.bench.result.rows
        equation = model.equation
        if self.kind == "time" and equation.horizon:
            return equation.horizon.column.name
        if self.kind != "curve" or equation.exposure is not None or rows is None:
            return None
        columns = curve_columns(equation, traits(model, rows))
        return columns[0].name if columns else None
