"""Which part of its cycle a time is in, as plain arithmetic that every export can spell."""

from functools import cache, partial

from steadfit._expression.tree import Cycle, Expression, Numeric, Season, call

# Years with a fraction round a little, so a moment this many days short of midnight is past it.
_SLACK = 1e-6
# No time is larger, and sums of it cannot overflow.
_LARGEST = 1e15

MONTHS = Cycle("month")
WEEKDAYS = Cycle("weekday", 7 / 365.25, 7)
HOURS = Cycle("hour", 1 / 365.25, 24)

_add, _sub, _mul, _floor = (partial(call, name) for name in ("add", "sub", "mul", "floor"))


def _quotient(a: Expression, b: float) -> Expression:
    return _floor(call("div", a, b))


def _remainder(a: Expression, b: float) -> Expression:
    return _sub(a, _mul(b, _quotient(a, b)))


def _leap_days(years: Expression) -> Expression:
    return _add(_sub(_quotient(years, 4), _quotient(years, 100)), _quotient(years, 400))


@cache
def part_of(column: str, cycle: Cycle) -> Expression:
    time = call("min", call("max", Numeric(column), -_LARGEST), _LARGEST)
    if cycle.unit == "part":
        steps = _quotient(_sub(time, cycle.origin), cycle.period / cycle.parts)
        return _add(_remainder(steps, cycle.parts), 1)
    year = _floor(_add(time, _SLACK / 366 / 2))
    leap = _sub(_leap_days(year), _leap_days(_sub(year, 1)))
    days = _add(_mul(_sub(time, year), _add(leap, 365)), _SLACK)
    if cycle.unit == "hour":
        return _remainder(_floor(_mul(days, 24)), 24)
    if cycle.unit == "weekday":  # the year 1 began on a Monday, and 365 days are 52 weeks and one
        past = _sub(year, 1)
        return _add(_remainder(_add(_add(past, _leap_days(past)), _floor(days)), 7), 1)
    # With a February of 30 days, the months' lengths follow from one division.
    is_past_february = call("min", call("max", _sub(_floor(days), _add(leap, 58)), 0), 1)
    evened = _add(_floor(days), _mul(is_past_february, _sub(2, leap)))
    return _quotient(_add(_mul(12, evened), 373), 367)


def indicator(season: Season) -> Expression:
    distance = call("abs", _sub(part_of(season.column, season.cycle), season.part))
    return call("max", _sub(1, distance), 0)
