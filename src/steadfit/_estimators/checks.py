"""Parameters that can be settled only with the table's names, or with NumPy."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from steadfit._errors import refusal, unknown
from steadfit._model.clipping import Clip
from steadfit._notes import Mention
from steadfit._options.table import OPTIONS
from steadfit._options.values import check_count


def column_name(names: list[str], asked_by: Mention, column: Any) -> str:
    """The name of a column that is given by name or by position."""
    if isinstance(column, bool | np.bool_):  # or it would pass for position 0 or 1
        raise refusal(
            asked_by, " takes names or positions of columns, not a mask.", kind="wrong value"
        )
    if isinstance(column, Integral) and 0 <= int(column) < len(names):
        return names[int(column)]
    if column in names:
        return column
    raise unknown("column", column, names, "the table, as ", asked_by, " asks")


def check_columns(parameter: str, wanted: Any, names: list[str]) -> list[str]:
    """The names of the columns that a parameter gives by name or by position."""
    is_single = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    columns = [] if wanted is None else [wanted] if is_single else wanted
    return [column_name(names, Mention(parameter), column) for column in columns]


def check_clip(clip: Any) -> Clip:
    """The option `clip`, checked, with None for "auto"."""
    checked = OPTIONS["clip"].kind.check(Mention("clip"), clip)
    return None if checked == "auto" else checked


def check_seed(random_state: Any) -> np.random.Generator:
    """A new generator for `random_state`. The global one is neither read nor changed."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)
