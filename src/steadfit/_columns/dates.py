"""Dates as years with a fraction, and times of day as hours."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from dateutil.parser import parse, parserinfo

from steadfit._arrays import Floats

DATE_TYPES = (date, np.datetime64, pd.Period)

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
_MONTH_ALONE = re.compile(rf"\d{{4}}[-/]\d\d|\d\d?/\d{{4}}|{_MONTH}[- ]\d{{4}}", re.ASCII)
_QUARTER = re.compile(r"\d{4}[- ]?q[1-4]|q[1-4][- ]\d{4}", re.ASCII)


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


def period_start(text: str) -> Moment | None:
    """The first day of a month such as 2024-03 or Mar 2024, or of a quarter such as 2024-Q1.

    Such cells may as well be labels, so this is only for a column that must hold times.
    """
    text = text.strip().lower()
    with suppress(ValueError, OverflowError):
        if _QUARTER.fullmatch(text):
            quarter = int(text[text.index("q") + 1])
            year = int(re.sub(r"q.|[- ]", "", text))
            start = datetime(year, 3 * quarter - 2, 1)
        elif _MONTH_ALONE.fullmatch(text):
            # Where dateutil takes a part for a day, the two readings differ, or miss the first.
            start, other = (_parse(text, default=datetime(2000, month, 1)) for month in (1, 3))
            if start != other or start.day != 1:
                return None
        else:
            return None
        return Moment(_years(start), _years(start))
    return None


def from_date(when: date | np.datetime64 | pd.Period) -> float:
    """A period counts as its start, and a date with a zone in UTC."""
    stamp = when.start_time if isinstance(when, pd.Period) else pd.Timestamp(when)
    if stamp.tzinfo is not None:
        stamp = stamp.tz_convert(UTC).tz_localize(None)
    return _years(stamp.to_pydatetime(warn=False))


def to_datetimes(years: Floats) -> np.ndarray:
    """To the nearest second; NaT for a blank, or beyond the years 1 to 9999."""
    is_date = (years >= 1) & (years < 10_000)
    years = np.where(is_date, years, 1970)
    start, length = _year_spans((np.floor(years) - 1970).astype(int).astype("datetime64[Y]"))
    seconds = np.round(years % 1 * length.astype(float)).astype("timedelta64[s]")
    return np.where(is_date, start + seconds, np.datetime64("NaT", "s"))


def to_datetime(years: float) -> datetime | None:
    """To the nearest second; None for a blank, or beyond the years 1 to 9999."""
    when = to_datetimes(np.array([years]))[0].item()
    return when if isinstance(when, datetime) else None


def date_text(years: float) -> str:
    """ISO text, as short as it can be: 2024-03-01, 2024-03-01 06:30 or 2024-03-01 06:30:15."""
    when = to_datetime(years)
    return f"{years:g}" if when is None else iso_text(when)


def iso_text(when: datetime) -> str:
    return when.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")


def floored(years: Floats, unit: Literal["D", "s"]) -> Floats:
    """The start of each one's day, or its nearest second. What is no date stays as it is."""
    moments = to_datetimes(years).astype(f"datetime64[{unit}]")
    year = moments.astype("datetime64[Y]")
    start, length = _year_spans(year)
    return np.where(np.isnat(moments), years, year.astype(int) + 1970 + (moments - start) / length)


def are_whole_days(years: Floats) -> bool:
    return bool((floored(years, "D") == years).all())


def _year_spans(years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each one's start and length, in seconds."""
    start = years.astype("datetime64[s]")
    return start, (years + np.timedelta64(1, "Y")).astype("datetime64[s]") - start


def from_serial(days: float) -> float:
    """A spreadsheet's count of days."""
    return _years(datetime(1899, 12, 30) + timedelta(days))


def _years(when: datetime) -> float:
    days = (when - datetime(when.year, 1, 1)) / timedelta(days=1)
    return when.year + days / (365 + calendar.isleap(when.year))
