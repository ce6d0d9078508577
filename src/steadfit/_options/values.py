"""Single values, checked or read from text. `what` names the value in a refusal."""

import ast
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

from steadfit._errors import SteadfitError, refusal, unknown
from steadfit._notes import Part

Range: TypeAlias = tuple[float | None, float | None]  # None is an open end


def wrong_value(what: Part, expected: str, value: object) -> SteadfitError:
    return refusal(what, f" {expected}, not {value!r}.", kind="wrong value")


def check_count(what: Part, value: Any, least: int = 1, most: float = math.inf) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and least <= value <= most):
        raise wrong_value(what, f"must be a whole number{_limits_text(least, most)}", value)
    return int(value)


def check_number(what: Part, value: Any, least: float = 0, most: float = math.inf) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most or math.isinf(value):
        raise wrong_value(what, f"must be a number{_limits_text(least, most)}", value)
    return float(value)


def _limits_text(least: float, most: float) -> str:
    if most < math.inf:
        return f" from {least} to {most}"
    return f" of at least {least}" if least > -math.inf else ""


def check_choice(noun: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(noun, value, choices)
    return value


def as_python(value: Any) -> Any:
    """A NumPy array or scalar as a list or a number; anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def rising_range(value: Any, *, may_be_point: bool = False) -> Range | None:
    """A pair (low, high) with None for an infinite end. None if `value` is no such pair."""
    match as_python(value):
        case [Real() | None as first, Real() | None as second]:
            low = -math.inf if first is None else float(first)
            high = math.inf if second is None else float(second)
            if low < high or (may_be_point and low == high and math.isfinite(low)):
                return (None if math.isinf(low) else low), (None if math.isinf(high) else high)
    return None


def as_number(what: Part, text: str) -> float:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise wrong_value(what, "needs a number", text)
    return value


def as_whole_number(what: Part, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise wrong_value(what, "needs a whole number", text) from None


def as_range(what: Part, text: str) -> Range:
    if text.count("..") != 1 or "..." in text:
        raise wrong_value(what, "needs a range such as 0..1.5, 0.. or ..10", text)
    low, high = (as_number(what, end) if end.strip() else None for end in text.split(".."))
    return low, high


def as_parameter(text: str) -> Any:
    """A value as Python writes it, or else bare words: one, or a tuple of those between commas."""
    text = text.strip()
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError, TypeError):
        parts: list[str] = []
        for piece in text.removeprefix("[").removesuffix("]").split(","):
            is_inside_brackets = parts and parts[-1].count("(") > parts[-1].count(")")
            parts.append(f"{parts.pop()},{piece}" if is_inside_brackets else piece.strip())
        return parts[0] if len(parts) == 1 else tuple(parts)
