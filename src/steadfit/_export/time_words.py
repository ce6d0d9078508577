"""Dates and seasons in plain words."""

import math

from steadfit._columns.columns import NumericColumn
from steadfit._columns.dates import date_text, from_date, to_datetime
from steadfit._expression.digits import number
from steadfit._expression.tree import Cycle, Season
from steadfit._model.equation import Equation

# The standard library's names follow the locale.
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_PARTS_OF_A_YEAR = {12: "month", 4: "quarter"}
# Plain numbers in this range, with a period of one, are taken for years.
_YEARS = (1000, 3000)

LEAP_RULE = "a day is 1/365 of a year, or 1/366 of a leap year"


def cycles_in(equation: Equation) -> list[tuple[str, Cycle]]:
    seasons = (node for node in equation.nodes if isinstance(node, Season))
    return list(dict.fromkeys((each.column, each.cycle) for each in seasons))


def exact_date(years: float) -> str | None:
    """Years with a fraction as ISO text; None unless they are a whole second of the calendar."""
    when = to_datetime(years)
    is_exact = when is not None and abs(from_date(when) - years) <= math.ulp(years)
    return date_text(years) if is_exact else None


def _noun(cycle: Cycle, column: NumericColumn) -> str:
    is_yearly = cycle.period == 1 and _YEARS[0] <= column.low <= column.high <= _YEARS[1]
    # The first part must be the one in which the year begins.
    is_aligned = -0.75 < cycle.origin * cycle.parts < 0.25
    return _PARTS_OF_A_YEAR.get(cycle.parts, "part") if is_yearly and is_aligned else "part"


def season_words(season: Season, column: NumericColumn, *, with_period: bool) -> str:
    """The words for a season that follow its column's name, such as "is in December"."""
    cycle, part = season.cycle, season.part
    if cycle.unit == "month" and 1 <= part <= 12:
        return f"is in {_MONTHS.split()[part - 1]}"
    if cycle.unit == "weekday" and 1 <= part <= 7:
        return f"is a {_WEEKDAYS.split()[part - 1]}"
    if cycle.unit != "part":
        return f"is in {cycle.unit} {part}"
    period = f" of period {number(cycle.period)}" * with_period
    return f"is in {_noun(cycle, column)} {part} of {cycle.parts}{period}"


def cycle_words(cycle: Cycle, column: NumericColumn) -> str:
    """The words that follow a column's name to define the parts of its period."""
    noun = _noun(cycle, column)
    return (
        f"repeats every {number(cycle.period)} in {cycle.parts} equal {noun}s, "
        f"with {noun} 1 starting at {number(cycle.origin)}"
    )
