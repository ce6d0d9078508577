"""Dates as years with a fraction, and times of day as hours."""

import calendar
import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from dateutil.parser import parse, parserinfo

# dateutil would make a date of "4" or "sat", so a cell must first have one of these shapes.
_CLOCK = r"(?P<hours>\d{1,4}):(?P<rest>[0-5]\d(?::[0-5]\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
_MONTH, _YEAR = r"[a-z]{3,9}\.?", r"(?:\d{4}|\d\d)"
_DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)(?P<mark>[-/.])\d\d?(?P=mark){_YEAR}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+{_YEAR}|{_MONTH} \d\d?,? {_YEAR})"
    rf"(?:(?:t|,? ){_CLOCK}(?: ?z| ?[-+]\d\d:?\d\d)?)?",
    re.ASCII,
)


class _PosixYears(parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own century depends on today's date."""
        return year if century_specified or year > 99 else year + (2000 if year <= 68 else 1900)


_parse = partial(parse, parserinfo=_PosixYears(), ignoretz=True)


class Moment(NamedTuple):
    """Its value if the day comes first, and if the month does; None where it cannot."""

    day_first: float | None
    month_first: float | None
    is_date: bool = True  # or else a time of day


def moment(text: str) -> Moment | None:
    text = text.strip().lower()
    with suppress(ValueError):
        if clock := re.fullmatch(_CLOCK, text, re.ASCII):  # a duration may pass 24 hours
            hours = _parse(text).hour if clock["half"] else int(clock["hours"])
            past = _parse(f"0:{clock['rest']}", default=datetime.min) - datetime.min
            value = hours + past / timedelta(hours=1)
            return Moment(value, value, is_date=False)
        if found := _DATE.fullmatch(text):
            # Nobody who writes dates with points puts the month first.
            when = _parse(text, dayfirst=found["mark"] == ".")
            if found["mark"] in {None, "."}:
                return Moment(_years(when), _years(when))
            if when.month != int(found["first"]):
                return Moment(_years(when), None)
            swapped = (
                _years(when.replace(month=when.day, day=when.month)) if when.day <= 12 else None
            )
            return Moment(swapped, _years(when))
    return None


def from_serial(days: float) -> float:
    """A spreadsheet's count of days."""
    return _years(datetime(1899, 12, 30) + timedelta(days))


def _years(when: datetime) -> float:
    days = (when - datetime(when.year, 1, 1)) / timedelta(days=1)
    return when.year + days / (365 + calendar.isleap(when.year))
