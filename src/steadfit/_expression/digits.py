"""Short numbers: finding them and writing them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import repeat

# Hides the last bits of a constant that is stored as its logarithm, and changes no other.
_MOST_DIGITS = 13
_FORMATS = [f".{digits}g" for digits in range(1, _MOST_DIGITS + 1)]
# An estimate that has no error is printed to so many digits, and one that has, to at most so many.
_WITHOUT_ERROR, _BESIDE_ERROR = 6, 12


# Multiples of 1/n up to this are "simple": they are not counted as fitted.
DENOMINATORS, _LARGEST_SIMPLE = (1, 2, 3, 4), 12


def is_simple(value: float) -> bool:
    return abs(value) <= _LARGEST_SIMPLE and any((value * n).is_integer() for n in DENOMINATORS)


def is_absolute_zero(value: float) -> bool:
    """Whether it converts °C or °F to an absolute scale, and so is neither fitted nor rounded."""
    return abs(value) in {273.15, 459.67}


def is_fitted(value: float) -> bool:
    return not (is_simple(value) or is_absolute_zero(value))


def roundings(value: float) -> Iterator[float]:
    """The value at 1, 2, 3... significant digits."""
    return map(float, map(format, repeat(value), _FORMATS))


def shortened(
    values: Sequence[float],
    options: Callable[[int], Iterable[float]],
    distances: Callable[[list[list[float]]], Iterable[float]],
    allowance: float,
) -> list[float]:
    """A formula's constants, each in turn replaced by the first of its `options` that keeps the
    predictions close. `distances` says how far each of several sets of constants moves them. Each
    constant may use up an equal share of the squared `allowance`, and what earlier ones left."""
    values = list(values)
    for place in range(len(values)):
        allowed = allowance * math.sqrt((place + 1) / len(values))
        trials = [[*values[:place], option, *values[place + 1 :]] for option in options(place)]
        moves = zip(trials, distances(trials) if trials else (), strict=True)
        values = next((trial for trial, move in moves if move <= allowed), values)
    return values


def round_within(value: float, tolerance: float) -> float:
    """The shortest number that is no further than `tolerance` from the value."""
    if abs(value) <= tolerance:
        return 0.0
    for near in roundings(value):
        if abs(near - value) <= tolerance:
            return near
    return value


def round_outwards(low: float, high: float, digits: int) -> tuple[float, float]:
    down, up = Context(digits, ROUND_FLOOR), Context(digits, ROUND_CEILING)
    return float(down.create_decimal(repr(float(low)))), float(up.create_decimal(repr(float(high))))


def without_dust(value: float) -> float:
    """The value without the error in its last bits that a trip through log and exp leaves."""
    return round_within(value, abs(value) * 10.0**-_MOST_DIGITS)


def number(value: float) -> str:
    """Every digit of the value, and no more: 41.2, −3, 1.5e-7, 2e9."""
    text = repr(float(value) + 0.0).removesuffix(".0")
    if text.endswith("000000"):
        text = f"{value:.{len(text.strip('-0')) - 1}e}"
    mantissa, _, exponent = text.partition("e")
    return mantissa.replace("-", "−") + (f"e{int(exponent)}" if exponent else "")


def roughly(value: float, digits: int = 3) -> str:
    return number(float(f"{value:.{digits}g}"))


def figure_text(value: float | None, digits: int = 4) -> str:
    """A table's cell: the value to so many digits, with ∞ for infinity, and empty if missing."""
    if value is None or math.isnan(value):
        return ""
    return roughly(value, digits).replace("inf", "∞")


def rounded_to_error(value: float, error: float) -> str:
    """`value` as text, rounded to the place of the second digit of `error`."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return figure_text(value, _WITHOUT_ERROR)
    place = math.floor(math.log10(float(f"{error:.1e}"))) - 1
    size = math.floor(math.log10(max(abs(value), error)))
    if size - place >= _BESIDE_ERROR:
        return roughly(value, _BESIDE_ERROR)
    if -5 < size < 7:
        return f"{round(value, -place) + 0.0:.{max(-place, 0)}f}".replace("-", "−")
    mantissa = f"{value / 10.0**size:.{max(size - place, 0)}f}"
    if not float(mantissa):
        return "0"
    return f"{mantissa.replace('-', '−')}e{size}"
