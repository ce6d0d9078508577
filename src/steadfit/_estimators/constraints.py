"""`monotonic` and `require`, checked against the table before any search."""

from steadfit._columns.columns import NumericColumn
from steadfit._errors import refusal
from steadfit._model.rows import Sample
from steadfit._notes import Mention
from steadfit._options.table import Options
from steadfit._search.constraints import Constraints


def check_constraints(options: Options, sample: Sample, column_count: int) -> Constraints:
    required, directions = frozenset(options.require), dict(options.monotonic or {})
    if unusable := required - {feature.column for feature in sample.values}:
        raise refusal(
            f"The formula cannot be required to use {min(unusable)!r}: it is blank, constant, or "
            "text that never repeats.",
            kind="unusable column",
            column=min(unusable),
        )
    most = min(options.max_terms or column_count, len(sample.target) // 3)
    if len(required) > most:
        raise refusal(
            f"{len(required)} required columns need as many terms, but ",
            Mention("max_terms"),
            f" or the number of rows allows {most}.",
            kind="conflict",
        )
    for name in directions:
        if not isinstance(sample.columns.get(name), NumericColumn):
            raise refusal(
                f"The formula cannot be made monotonic in {name!r}: it does not hold numbers.",
                kind="unusable column",
                column=name,
            )
    return Constraints(required, directions)
