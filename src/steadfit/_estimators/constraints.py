"""`monotonic` and `require`, checked against the table before any search."""

from collections.abc import Mapping
from typing import Any

from steadfit._columns.columns import NumericColumn
from steadfit._errors import SteadfitError
from steadfit._estimators.checks import check_columns
from steadfit._model.rows import Sample


def check_required(
    require: Any, names: list[str], excluded: list[str], sample: Sample, max_terms: int | None
) -> frozenset[str]:
    required = frozenset(check_columns("require", require, names))
    usable = {feature.column for feature in sample.values}
    for name in sorted(required - usable):
        why = "also excluded" if name in excluded else "blank, constant, or text that never repeats"
        raise SteadfitError(f"The formula cannot be required to use {name!r}: it is {why}.")
    most = min(max_terms or len(names), len(sample.target) // 3)
    if len(required) > most:
        raise SteadfitError(
            f"{len(required)} required columns need as many terms, but max_terms or the number of "
            f"rows allows {most}."
        )
    return required


def check_monotonic(
    monotonic: Any, names: list[str], excluded: list[str], sample: Sample
) -> dict[str, int]:
    if monotonic is not None and not isinstance(monotonic, Mapping):
        raise SteadfitError(f"monotonic must map columns to 1 or -1, not be {monotonic!r}.")
    directions = {}
    for column, direction in (monotonic or {}).items():
        (name,) = check_columns("monotonic", [column], names)
        if direction not in (1, -1):
            raise SteadfitError(
                f"monotonic must give {name!r} 1 (rising) or -1 (falling), not {direction!r}."
            )
        if not isinstance(sample.columns.get(name), NumericColumn):
            why = "it is excluded" if name in excluded else "it does not hold numbers"
            raise SteadfitError(f"The formula cannot be made monotonic in {name!r}: {why}.")
        directions[name] = int(direction)
    return directions
