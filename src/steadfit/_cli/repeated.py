"""Random constants, and the summary of a plate, as the terminal shows them."""

import numpy as np

from steadfit._cli.console import wrapped
from steadfit._cli.tables import constants_text
from steadfit._export.aligning import aligned
from steadfit._expression.digits import roughly
from steadfit._model.estimates import Estimates
from steadfit._model.family import Family


def random_text(estimates: Estimates) -> str:
    """How much each random constant varies between groups."""
    rows = [
        [each.name, roughly(each.deviation), "of its natural logarithm" * (each.scale == "log")]
        for each in estimates.random
    ]
    groups = f"{len(estimates.subjects):,} groups" if estimates.subjects else "groups"
    table = aligned([["Random", f"Deviation between {groups}", ""], *rows], "<><")
    return f"{table}\nThe formula is the typical group's. Its score and range are for a new group."


def plate_text(estimates: Estimates, family: Family) -> str:
    """The shared constants, and the spread of each other one over the levels that have no note."""
    sound = {each.level for each in estimates.levels if not each.note}
    shown = sound or {each.level for each in estimates.levels}
    by_name: dict[str, list[float]] = {}
    for each in (each for each in estimates.parameters if each.level in shown):
        by_name.setdefault(each.name, []).append(each.estimate)
    rows = [
        [name, *map(roughly, np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist())]
        for name, values in by_name.items()
    ]
    count = len(estimates.levels)
    which = "all" if len(shown) == count else f"the {len(shown):,} that have no note"
    opening = (
        f"{count:,} curves, one for each {estimates.by}. --out writes each one's constants and "
        f"intervals to levels.csv, and plots it in the report. Over {which}:"
    )
    heading = ["Constant", "Least", "Lower quartile", "Median", "Upper quartile", "Greatest"]
    parts = [f"{wrapped([opening])}\n{aligned([heading, *rows], '<>>>>>')}"] * bool(rows)
    if any(each.level is None for each in estimates.parameters):
        parts.append(constants_text(estimates, family, only_shared=True))
    return "\n\n".join(parts)
