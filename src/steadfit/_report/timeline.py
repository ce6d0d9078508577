"""The rows and the formula along time, and dates as the page and the workbook take them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import NumericColumn
from steadfit._columns.dates import are_whole_days, floored, from_date, to_datetimes
from steadfit._export.time_words import cycles_in
from steadfit._expression.seasons import HOURS
from steadfit._model.equation import Equation
from steadfit._model.ladder import HeldOut
from steadfit._model.rows import Rows

_MOST_STEPS_AHEAD = 5000
# Steps of about so many years are whole months, whose lengths differ.
_MONTH, _NEARLY = 1 / 12, 0.1

Series = tuple[Floats, Floats]  # times, and a value at each


@dataclass(frozen=True)
class Timeline:
    column: NumericColumn
    rows: Series
    fitted: Series
    forecasts: Series | None  # of held-out rows
    ahead: Series | None

    @property
    def caption(self) -> str:
        shared = len(self.fitted[0]) < len(self.rows[0])
        return (
            "The rows and the formula along time."
            + " Lines are means over the rows of each time." * shared
            + " Held-out forecasts come from fits to earlier rows only." * bool(self.forecasts)
            + " The formula is continued as far as its score reaches." * bool(self.ahead)
        )


def _means(times: Floats, values: Floats) -> Series:
    distinct, places = np.unique(times, return_inverse=True)
    return distinct, np.bincount(places, values) / np.bincount(places)


def _continued(column: NumericColumn, times: Floats, reach: float) -> Floats:
    step = max(float(np.median(np.diff(times))), reach / _MOST_STEPS_AHEAD)
    return later_times(column, times, step, round(reach / step))


def later_times(column: NumericColumn, times: Floats, step: float, count: int) -> Floats:
    """The last of these rising times, and so many steps after it. Months stay whole."""
    steps = np.arange(count + 1)
    if not column.is_date:
        return np.asarray(times[-1] + step * steps)
    months = round(step / _MONTH)
    if months and abs(step / _MONTH - months) < _NEARLY:
        pace = pd.DateOffset(months=months)
    else:
        gap = np.median(np.diff(to_datetimes(times)).astype(float))
        pace = pd.DateOffset(seconds=round(gap * round(step / np.median(np.diff(times)))))
    last = pd.Timestamp(to_datetimes(times)[-1])
    return np.array([from_date(last + pace * int(each)) for each in steps])


def timeline(equation: Equation, rows: Rows, held_out: HeldOut | None) -> Timeline | None:
    if equation.horizon is None or rows.times is None:
        return None
    column, times = equation.horizon.column, rows.times
    fitted = _means(times, equation.predict(rows.cells, len(rows)))
    forecasts = ahead = None
    if held_out is not None:
        # The latest rows were held out, unless only a part of the table was scored.
        late = times >= np.sort(times)[-len(held_out.observed)]
        if np.array_equal(rows.target[late], held_out.observed):
            forecasts = _means(times[late], held_out.predicted)
    if all(each.name == column.name for each in equation.columns):
        later = _continued(column, fitted[0], equation.horizon.reach)
        ahead = later, equation.predict({column.name: later}, len(later))
    return Timeline(column, (times, rows.target), fitted, forecasts, ahead)


def latest(equation: Equation, column: NumericColumn) -> float:
    """The column's greatest value that counts as in range: for the time, the score's horizon."""
    horizon = equation.horizon
    is_time = horizon is not None and horizon.column.name == column.name
    return horizon.column.high + horizon.reach if horizon and is_time else column.high


def known_range(equation: Equation, column: NumericColumn) -> str:
    text = f"{column.shown(column.low, 5)} to {column.shown(column.high, 5)}"
    if (end := latest(equation, column)) == column.high:
        return text
    return f"{text}, scored up to {column.shown(as_typed(equation, column, end), 5)}"


def has_clock(equation: Equation, column: NumericColumn) -> bool:
    """Whether a column of dates is to be shown with times of day."""
    has_hours = (column.name, HOURS) in cycles_in(equation)
    return has_hours or not are_whole_days(np.array([column.low, column.high]))


def as_typed(equation: Equation, column: NumericColumn, value: float) -> float:
    """A value as a user would type it: a date is cut to the day, or else to the second."""
    if not column.is_date:
        return value
    return float(floored(np.array([value]), "s" if has_clock(equation, column) else "D")[0])


def accepted_range(equation: Equation, column: NumericColumn) -> tuple[float, float]:
    """The values that count as in range, with a margin for another program's rounding of dates."""
    slack = 1e-9 if column.is_date else 0.0
    return column.low - slack, latest(equation, column) + slack
