"""Checked access to parsed JSON. Each function raises ValueError for a value of another kind."""

import math
from typing import Any, TypeVar

_Kind = TypeVar("_Kind")


def expect(value: Any, kind: type[_Kind]) -> _Kind:
    if type(value) is not kind:
        raise ValueError(f"{str(value)[:40]!r} stands where a {kind.__name__} belongs")
    if isinstance(value, str):
        value.encode()  # JSON can spell half a character, which nothing can print
    return value


def real(value: Any) -> float:
    number = float(value) if type(value) is int else expect(value, float)
    if not math.isfinite(number):
        raise ValueError("a number is not finite")
    return number


def real_or_none(value: Any) -> float | None:
    return None if value is None else real(value)


def texts(value: Any) -> tuple[str, ...]:
    return tuple(expect(item, str) for item in expect(value, list))


def one_of(value: Any, options: tuple[_Kind, ...]) -> _Kind:
    if value not in options:
        raise ValueError(f"{str(value)[:40]!r} is not one of {', '.join(map(str, options))}")
    return value
