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

from steadfit._arrays import Flags, Floats

DATE_TYPES = (date, np.datetime64, pd.Period)
# What most spreadsheets count their days from.
DAY_ZERO = datetime(1899, 12, 30)
_LONGEST_DATE = 48

# dateutil would make a date of "4" or "sat", so a cell must first have one of these shapes.
_CLOCK = r"(?P<hours>\d{1,4}):(?P<rest>[0-5]\d(?::[0-5]\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:\d{4}|\d\d)"
_ZONE = (
    r"(?:utc|gmt)?(?P<sign>[-+])(?P<ahead>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
    r"|z|[a-z]{3,5}"
)
_DATE = re.compile(
    rf"(?P<local>(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)(?P<mark>[-/.])\d\d?(?P=mark){_YEAR}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+{_YEAR}|{_MONTH} \d\d?,? {_YEAR})"
    rf"(?:(?:t|,? ){_CLOCK})?)(?(hours)(?P<zone> ?(?:{_ZONE}))?)",
    re.ASCII,
)
_MONTH_ALONE = re.compile(rf"\d{{4}}[-/]\d\d|\d\d?/\d{{4}}|{_MONTH}[- ]\d{{4}}", re.ASCII)
_QUARTER = re.compile(r"\d{4}[- ]?q[1-4]|q[1-4][- ]\d{4}", re.ASCII)


class _PosixYears(parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """A two-digit year in a fixed century, since dateutil's own depends on today's date."""
        return year if century_specified or year > 99 else year + (2000 if year <= 68 else 1900)


_parse = partial(parse, parserinfo=_PosixYears())


class Moment(NamedTuple):
    """A date cell's value if the day comes first, and if the month does; None if impossible."""

    day_first: float | None
    month_first: float | None
    is_date: bool = True  # or else a time of day
    has_zone: bool = False
    is_dotted: bool = False  # like 03.04.2024, where the day is first unless others show otherwise
    may_be_minutes: bool = False  # like 6:30, which is given here as hours and minutes


def moment(cell: object, *, utc: bool = False) -> Moment | None:
    """Read a cell as a date or a time. One with a zone keeps its local clock, unless `utc`."""
    if isinstance(cell, timedelta):
        hours = cell / timedelta(hours=1)
        return Moment(hours, hours, is_date=False)
    if isinstance(cell, DATE_TYPES):
        years = from_date(cell, utc=utc)
        return Moment(years, years, has_zone=getattr(cell, "tzinfo", None) is not None)
    if not isinstance(cell, str) or len(cell) > _LONGEST_DATE:
        return None
    text = cell.strip().lower()
    with suppress(ValueError, OverflowError):
        if found := re.fullmatch(_CLOCK, text, re.ASCII):
            return _timed(found)
        if found := _DATE.fullmatch(text):
            return _dated(found, utc=utc)
    return None


def _timed(found: re.Match[str]) -> Moment:
    """The time of day, or the duration, in a match. A duration may pass 24 hours."""
    whole = _parse(found[0]).hour if found["half"] else int(found["hours"])
    past = _parse(f"0:{found['rest']}", default=datetime.min) - datetime.min
    hours = whole + past / timedelta(hours=1)
    is_short = ":" not in found["rest"] and not found["half"]
    return Moment(hours, hours, is_date=False, may_be_minutes=is_short)


def _dated(found: re.Match[str], *, utc: bool) -> Moment:
    when, offset = _parse(found["local"]), timedelta()
    if utc and found["sign"]:  # dateutil would read UTC+2 as two hours behind
        ahead = timedelta(hours=int(found["ahead"]), minutes=int(found["minutes"] or 0))
        offset = -ahead if found["sign"] == "-" else ahead
    years = _years(when - offset)
    readings = partial(Moment, has_zone=bool(found["zone"]), is_dotted=found["mark"] == ".")
    if found["mark"] is None:
        return readings(years, years)
    if when.month != int(found["first"]):
        return readings(years, None)
    if when.day > 12:
        return readings(None, years)
    return readings(_years(when.replace(month=when.day, day=when.month) - offset), years)


def starts_in_minutes(hours: Floats, is_short: Flags) -> bool:
    """Whether cells like 56:00 lead up to those like 1:00:00, as an instrument's timer writes."""
    is_long = ~is_short & ~np.isnan(hours)
    if not (is_short.any() and is_long.any()):
        return False
    if hours[is_long].min() < 1 or hours[is_short].max() >= 60:
        return False
    falls_as_hours, falls_as_minutes = (
        (np.diff(reading[is_short | is_long]) < 0).sum()
        for reading in (hours, np.where(is_short, hours / 60, hours))
    )
    is_past_midnight = hours[is_short].max() >= 24 > hours[is_long].max()
    return bool(falls_as_minutes < falls_as_hours or (falls_as_hours and is_past_midnight))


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


def from_date(when: date | np.datetime64 | pd.Period, *, utc: bool = False) -> float:
    """A date in years with a fraction: a period by its start, a zoned date by its clock or UTC."""
    stamp = when.start_time if isinstance(when, pd.Period) else pd.Timestamp(when)
    if utc and stamp.tzinfo is not None:
        stamp = stamp.tz_convert(UTC)
    return _years(stamp.tz_localize(None).to_pydatetime(warn=False))


def to_datetimes(years: Floats) -> np.ndarray:
    """Years with a fraction as datetimes, to the second; NaT for a blank or an impossible year."""
    is_date = (years >= 1) & (years < 10_000)
    years = np.where(is_date, years, 1970)
    start, length = _year_spans((np.floor(years) - 1970).astype(int).astype("datetime64[Y]"))
    seconds = np.round(years % 1 * length.astype(float)).astype("timedelta64[s]")
    return np.where(is_date, start + seconds, np.datetime64("NaT", "s"))


def to_datetime(years: float) -> datetime | None:
    """Years with a fraction as a datetime, to the second; None if blank or impossible."""
    when = to_datetimes(np.array([years]))[0].item()
    return when if isinstance(when, datetime) else None


def date_text(years: float) -> str:
    """A date as the shortest ISO text: 2024-03-01, 2024-03-01 06:30 or 2024-03-01 06:30:15."""
    when = to_datetime(years)
    return f"{years:g}" if when is None else iso_text(when)


def iso_text(when: datetime) -> str:
    return when.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")


def floored(years: Floats, unit: Literal["D", "s"]) -> Floats:
    """Dates in years, each moved to the start of its day or to its nearest second."""
    moments = to_datetimes(years).astype(f"datetime64[{unit}]")
    year = moments.astype("datetime64[Y]")
    start, length = _year_spans(year)
    return np.where(np.isnat(moments), years, year.astype(int) + 1970 + (moments - start) / length)


def are_whole_days(years: Floats) -> bool:
    return bool((floored(years, "D") == years).all())


def _year_spans(years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each year, in seconds."""
    start = years.astype("datetime64[s]")
    return start, (years + np.timedelta64(1, "Y")).astype("datetime64[s]") - start


def from_serial(days: float, day_zero: datetime = DAY_ZERO) -> float:
    """The date that a spreadsheet's count of days from `day_zero` stands for."""
    return _years(day_zero + timedelta(days))


def _years(when: datetime) -> float:
    days = (when - datetime(when.year, 1, 1)) / timedelta(days=1)
    return when.year + days / (365 + calendar.isleap(when.year))
