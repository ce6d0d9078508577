"""The measured points along one column of numbers, and a formula's line for each level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells, NumericColumn
from steadfit._columns.headers import names_a_time, words_of
from steadfit._errors import SteadfitError, listed, unknown
from steadfit._expression.tree import Label
from steadfit._inference.curve import Curve
from steadfit._model.constants_table import CONFIDENCE
from steadfit._model.equation import Equation
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows
from steadfit._notes import Mention
from steadfit._report import wording
from steadfit._report.drawing import level_name
from steadfit._report.figure_settings import FigureSettings
from steadfit._report.subject_lines import SubjectLine, subject_lines, traits

_GRID, _MOST_LEVELS = 200, 20
# More bands than this would hide one another.
_MOST_BANDS = 5
# Doses call for a log axis where they span this ratio, and are spaced more evenly in logs.
_LEAST_RATIO = 8
_BAND_WORDS = {
    "curve": ", with a 95% band for the curve that takes its shape as given",
    "rows": ", with a band that should hold 95% of new rows",
}

Band = tuple[Floats, Floats]


@dataclass(frozen=True)
class Line:
    level: Label | None
    rows: Rows
    x: Floats  # of the rows
    # These are None before a fit.
    fitted: Floats | None = None  # at the rows
    curve: Floats | None = None  # on the grid
    band: Band | None = None
    subjects: Sequence[SubjectLine] = ()  # their own curves, where constants vary between them


@dataclass(frozen=True)
class Curves:
    column: NumericColumn
    by: str | None
    is_log: bool  # whether the horizontal axis is
    grid: Floats
    lines: list[Line]
    levels: int  # of which only some may have a line
    is_yes_or_no: bool
    band_kind: str = "none"
    held: Sequence[NumericColumn] = ()  # the subjects' traits, which the formula has at their fills

    @property
    def is_fitted(self) -> bool:
        return self.lines[0].curve is not None

    @property
    def caption(self) -> str:
        text = "The measured points" + " and the formula" * self.is_fitted
        if self.held:
            text += f" at {listed(f'{each.name} = {each.shown(each.fill)}' for each in self.held)}"
        if any(line.band for line in self.lines):
            text += _BAND_WORDS[self.band_kind]
        if self.levels > len(self.lines):
            text += f", for {len(self.lines)} of {self.levels:,} levels"
        if any(line.subjects for line in self.lines):
            text += ". Thin lines are single groups' own curves"
        return f"{text}."


def least_dose_of(values: Floats) -> float | None:
    """The least value above zero, if the values call for a logarithmic axis."""
    doses = np.unique(values[values > 0])
    if np.nanmin(values) < 0 or len(doses) < 3 or doses[-1] < _LEAST_RATIO * doses[0]:
        return None

    def unevenness(places: Floats) -> float:
        shares = (places - places[0]) / np.ptp(places)
        return float(np.abs(shares - np.linspace(0, 1, len(places))).mean())

    return float(doses[0]) if 2 * unevenness(np.log(doses)) < unevenness(doses) else None


def _grid(column: NumericColumn, x: Floats, *, is_log: bool) -> Floats:
    if not is_log or x.max() <= 0 or column.high <= 0:
        return np.linspace(column.low, column.high, _GRID)
    least = min(x[x > 0].min(), column.high)
    below = np.linspace(column.low, least, _GRID // 4)
    return np.union1d(below, np.geomspace(least, column.high, _GRID))


def measured_points(
    column: NumericColumn, by: str | None, rows: Rows, settings: FigureSettings
) -> Curves:
    """The rows by level, with no formula yet."""
    rows = rows.take(~np.isnan(rows.cells[column.name]))
    if not len(x := rows.cells[column.name]):
        raise SteadfitError(f"No row has a value of {column.name!r} to plot.")
    # A time course is sampled unevenly too, but is read on a linear axis.
    is_time = names_a_time(column.name) or "t" in words_of(column.name)
    is_log = not is_time and least_dose_of(x) is not None
    if settings.x_scale != "auto":
        is_log = settings.x_scale == "log" and not column.is_date
    codes, labels = pd.factorize(rows.cells[by] if by else np.zeros(len(x)), use_na_sentinel=False)
    levels = [each if by and pd.notna(each) else None for each in labels]
    drawn = sorted(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS].tolist())
    if settings.levels:
        drawn = _codes_of(settings.levels, levels)
    lines = [Line(levels[code], rows.take(codes == code), x[codes == code]) for code in drawn]
    grid = _grid(column, x, is_log=is_log)
    return Curves(column, by, is_log, grid, lines, len(levels), rows.is_binary)


def _codes_of(wanted: tuple[Label, ...], levels: list[Label | None]) -> list[int]:
    codes = {level_name(level): code for code, level in enumerate(levels)}
    for name in map(level_name, wanted):
        if name not in codes:
            raise unknown("level", name, codes, "the rows, as ", Mention("levels"), " asks")
    return [codes[level_name(each)] for each in wanted]


def curve_columns(
    equation: Equation, held: Sequence[NumericColumn] = ()
) -> tuple[NumericColumn, str | None] | None:
    """A formula's one numeric column, beside the `held`, and any of levels; None if it has more."""
    inputs = [x for x in equation.columns if x.name != equation.exposure and x not in held]
    numeric = [each for each in inputs if isinstance(each, NumericColumn)]
    others = [each.name for each in inputs if not isinstance(each, NumericColumn)]
    return (numeric[0], next(iter(others), None)) if len(numeric) == 1 >= len(others) else None


def curves(model: SavedModel, rows: Rows, settings: FigureSettings) -> Curves:
    """The points and fitted lines of a formula that has `curve_columns`; as rates if exposed."""
    equation, exposure = model.equation, model.equation.exposure
    columns = curve_columns(equation, held := traits(model, rows))
    assert columns is not None
    column, by = columns
    if exposure is not None:
        rows = replace(rows, target=rows.target / rows.cells[exposure])
    found = measured_points(column, by, rows, settings)
    band_kind = settings.band
    if band_kind == "auto":
        band_kind = "curve" if len(found.lines) <= _MOST_BANDS else "none"

    def cells_at(x: Floats, level: Label | None) -> Cells:
        cells = {column.name: x} | ({} if by is None else {by: np.full(len(x), level, object)})
        cells |= {each.name: np.full(len(x), each.fill) for each in held}
        return cells | ({} if exposure is None else {exposure: np.ones(len(x))})

    lines, subjects = [], subject_lines(model, rows, column.name, found.grid)
    for line in found.lines:
        on_grid, count = cells_at(found.grid, line.level), len(found.grid)
        own = {each.name: line.rows.cells[each.name] for each in held}
        fitted = equation.predict({**cells_at(line.x, line.level), **own}, len(line.x))
        band = _band(model, band_kind, on_grid, count)
        curve = equation.predict(on_grid, count)
        thin = [x for x in subjects if x.level == line.level]
        lines.append(replace(line, fitted=fitted, curve=curve, band=band, subjects=thin))
    return replace(found, lines=lines, band_kind=band_kind, held=held)


def _band(model: SavedModel, kind: str, cells: Cells, count: int) -> Band | None:
    if model.ladder is None or kind == "none":
        return None
    chosen = model.ladder.chosen
    if kind == "rows":
        return None if wording.is_yes_or_no(model) else chosen.interval(cells, count, CONFIDENCE)
    if chosen.estimates is None:
        return None
    return Curve(model.equation, chosen.estimates).band(cells, count, CONFIDENCE)
