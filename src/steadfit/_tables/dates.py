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
_ZONE = (
    r"(?:utc|gmt)?(?P<sign>[-+])(?P<ahead>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
    r"|(?P<utc>z|utc|gmt)|(?P<zone>[a-z]{3,5})"
)
_DATE = re.compile(
    rf"(?P<local>(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)(?P<mark>[-/.])\d\d?(?P=mark){_YEAR}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+{_YEAR}|{_MONTH} \d\d?,? {_YEAR})"
    rf"(?:(?:t|,? ){_CLOCK})?)(?(hours)(?: ?(?:{_ZONE}))?)",
    re.ASCII,
)


class _PosixYears(parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own century depends on today's date."""
        return year if century_specified or year > 99 else year + (2000 if year <= 68 else 1900)


_parse = partial(parse, parserinfo=_PosixYears())


class Moment(NamedTuple):
    """Its value if the day comes first, and if the month does; None where it cannot."""

    day_first: float | None
    month_first: float | None
    is_date: bool = True  # or else a time of day
    zone: str = ""  # "UTC" once an offset is taken off, or a name such as "CST", which fixes none


def moment(text: str) -> Moment | None:
    text = text.strip().lower()
    with suppress(ValueError, OverflowError):
        if clock := re.fullmatch(_CLOCK, text, re.ASCII):  # a duration may pass 24 hours
            hours = _parse(text).hour if clock["half"] else int(clock["hours"])
            past = _parse(f"0:{clock['rest']}", default=datetime.min) - datetime.min
            value = hours + past / timedelta(hours=1)
            return Moment(value, value, is_date=False)
        if found := _DATE.fullmatch(text):
            return _dated(found)
    return None


def _dated(found: re.Match[str]) -> Moment:
    # Nobody who writes dates with points puts the month first.
    when = _parse(found["local"], dayfirst=found["mark"] == ".")
    # dateutil would read UTC+2 as two hours behind, and some names by this machine's own zone.
    ahead = timedelta(hours=int(found["ahead"] or 0), minutes=int(found["minutes"] or 0))
    offset = -ahead if found["sign"] == "-" else ahead
    zone = "UTC" if found["sign"] or found["utc"] else (found["zone"] or "").upper()
    years = _years(when - offset)
    if found["mark"] in {None, "."}:
        return Moment(years, years, zone=zone)
    if when.month != int(found["first"]):
        return Moment(years, None, zone=zone)
    if when.day > 12:
        return Moment(None, years, zone=zone)
    return Moment(_years(when.replace(month=when.day, day=when.month) - offset), years, zone=zone)


def from_serial(days: float) -> float:
    """A spreadsheet's count of days."""
    return _years(datetime(1899, 12, 30) + timedelta(days))


def _years(when: datetime) -> float:
    days = (when - datetime(when.year, 1, 1)) / timedelta(days=1)
    return when.year + days / (365 + calendar.isleap(when.year))
