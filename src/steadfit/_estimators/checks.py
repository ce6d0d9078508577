"""Checks of parameters, with messages that say what would be right."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from steadfit._errors import SteadfitError, unknown
from steadfit._model.clipping import Clip


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and least <= value <= most):
        raise SteadfitError(f"{name} must be a whole number {_range(least, most)}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most or math.isinf(value):
        raise SteadfitError(f"{name} must be a number {_range(least, most)}, not {value!r}.")
    return float(value)


def _range(least: float, most: float) -> str:
    return f"of at least {least}" if most == math.inf else f"from {least} to {most}"


def check_choice(kind: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise unknown(kind, value, options)
    return value


def check_columns(parameter: str, wanted: Any, names: list[str]) -> list[str]:
    """The names of the columns that a parameter gives by name or by position."""
    found = []
    single = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    for column in [] if wanted is None else [wanted] if single else wanted:
        if isinstance(column, Integral) and 0 <= int(column) < len(names):
            found.append(names[int(column)])
        elif column in names:
            found.append(column)
        else:
            raise unknown("column", column, names, f"the table, as `{parameter}` asks")
    return found


def check_clip(clip: Any) -> Clip:
    """None stands for "auto". Either end of a range may be None or infinite."""
    if isinstance(clip, bool | np.bool_):
        return bool(clip)
    if isinstance(clip, str) and clip == "auto":
        return None
    match list(clip) if isinstance(clip, tuple | list | np.ndarray) else None:
        case [Real() | None as first, Real() | None as second]:
            low = -math.inf if first is None else float(first)
            high = math.inf if second is None else float(second)
            if low < high:
                return (None if math.isinf(low) else low), (None if math.isinf(high) else high)
    raise SteadfitError(f'clip must be "auto", True, False or a rising pair, not {clip!r}.')


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise SteadfitError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def check_seed(random_state: Any) -> np.random.Generator:
    """A generator of our own: the global one is neither read nor changed."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)
