"""Dates as years with a fraction, and times of day as hours."""

import calendar
import re
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_CLOCK = (
    r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
)
_TIME = rf"(?:(?:t|,? ){_CLOCK}(?: ?z| ?[-+]\d\d:?\d\d)?)?"
_WORD = rf"(?P<word>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(pattern + _TIME, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark){_YEAR}",
        rf"(?P<day>\d\d?)[-. ]+{_WORD}[-, ]+{_YEAR}",
        rf"{_WORD} (?P<day>\d\d?),? {_YEAR}",
    )
]
# Two-digit years up to this are in the 2000s, as POSIX has it.
_LAST_OF_THIS_CENTURY = 68


class Moment(NamedTuple):
    """Its value if the day comes first, and if the month does; None where it cannot."""

    day_first: float | None
    month_first: float | None
    is_date: bool = True  # or else a time of day


def moment(text: str) -> Moment | None:
    text = text.strip().lower()
    if clock := re.fullmatch(_CLOCK, text, re.ASCII):
        return Moment(_hours(clock.groupdict()), _hours(clock.groupdict()), is_date=False)
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if found is None:
        return None
    parts = found.groupdict()
    year, hours = int(parts["year"]), _hours(parts)
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_OF_THIS_CENTURY else 1900
    if "first" in parts:
        first, other = int(parts["first"]), int(parts["other"])
        day_first = _years(year, other, first, hours)
        # Nobody who writes dates with points puts the month first.
        result = Moment(
            day_first, day_first if parts["mark"] == "." else _years(year, first, other, hours)
        )
    else:
        month = _MONTHS.index(parts["word"]) + 1 if "word" in parts else int(parts["month"])
        value = _years(year, month, int(parts["day"]), hours)
        result = Moment(value, value)
    return None if result[:2] == (None, None) else result


def from_serial(days: float) -> float | None:
    """A spreadsheet's count of days."""
    day = date(1899, 12, 30) + timedelta(int(days))
    return _years(day.year, day.month, day.day, 24 * (days % 1))


def _hours(parts: dict[str, str]) -> float:
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    return hour + int(parts["minute"] or 0) / 60 + float(parts["second"] or 0) / 3600


def _years(year: int, month: int, day: int, hours: float) -> float | None:
    try:
        days = (date(year, month, day) - date(year, 1, 1)).days
    except ValueError:
        return None
    return year + (days + hours / 24) / (365 + calendar.isleap(year))
